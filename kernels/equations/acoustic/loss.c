// Puts the fit of relaxation.h on the mesh.
#include "kernels/equations/acoustic/acoustic.h"

bool loss_varies(const Problem *problem) {
    MapNumber map = problem_loss_map(problem);
    return map && (problem->variation[map] == VARIES_BY_CELL ||
                   (map == MAP_ATTENUATION && problem->variation[MAP_SPEED] == VARIES_BY_CELL));
}

static bool loss_is_sharp(const Problem *problem) {
    MapNumber map = problem_loss_map(problem);
    return problem_is_sharp(problem, map) || (map == MAP_ATTENUATION && problem_is_sharp(problem, MAP_SPEED));
}

void loss_lay_out(Steps *steps, Arena *arena) {
    Relaxation *relaxation = &steps->wave.relaxation;
    const Mesh *mesh = &steps->wave.mesh;
    int count = relaxation->terms + 2, pitch = row_pitch(mesh->axes[mesh->dims - 1].lattice.cells);
    if (!relaxation->terms) return;
    relaxation->gain_gap = pitch;
    relaxation->gain = loss_varies(steps->problem) ? mesh_arrays(mesh, arena, count, &relaxation->gain_gap)
                                                   : arena_view(arena, 1, NULL, count * pitch);
    NumberType precision = steps->problem->plan.precision;
    relaxation->scale = view_shifted(relaxation->gain, relaxation->terms * relaxation->gain_gap, precision);
    acoustics_of(steps)->over_mass = view_shifted(relaxation->scale, relaxation->gain_gap, precision);
}

void loss_open(Steps *steps) {
    const Problem *problem = steps->problem;
    Acoustics *own = acoustics_of(steps);
    if (!problem_loss_map(problem)) return;
    RelaxationFit fit = relaxation_fit(problem);
    memcpy(steps->wave.relaxation.kept, fit.kept, sizeof fit.kept);
    own->law = (LossLaw){problem_loss_map(problem), relaxation_loss_unit(problem), fit.losses,
                         tables_add(&steps->workspace->tables, fit.table, sizeof fit.table)};
    if (loss_varies(problem)) own->loss_onto_mesh = medium_transform(steps, loss_is_sharp(problem));
}

static void move_onto_mesh(Steps *steps, bool has_loss, bool has_weight, View target) {
    const Acoustics *own = acoustics_of(steps);
    RUN_ON(on_grid(steps->simulation), loss_on_grid, own->law, steps->workspace->work, has_loss, has_weight);
    steps_transform(steps, own->loss_onto_mesh, steps->workspace->work, target);
}

LossOnMesh loss_onto_mesh(Steps *steps, View product, View weight) {
    const Problem *problem = steps->problem;
    LossOnMesh job = {acoustics_of(steps)->law,
                      steps->wave.relaxation,
                      weight,
                      on_samples(steps).cells,
                      .varies = loss_varies(problem),
                      .has_weight = loss_is_sharp(problem) && problem_is_sharp(problem, MAP_SPEED)};
    job.relaxation.scale = product;
    if (job.varies) move_onto_mesh(steps, true, job.has_weight, product);
    if (job.has_weight) move_onto_mesh(steps, false, true, weight);
    return job;
}

void loss_load(Steps *steps) {
    const Acoustics *own = acoustics_of(steps);
    View factor = steps->wave.factor;
    if (!problem_loss_map(steps->problem)) return;
    LossOnMesh job = loss_onto_mesh(steps, steps->wave.relaxation.scale, own->over_mass);
    extent_run(on_coefficient(steps, own->over_mass), relaxation_cells_operation, &job);
    array_multiply(on_coefficient(steps, factor), factor, 1, factor, own->over_mass);
    if (steps->problem->starts_moving)
        array_multiply(on_samples(steps), own->rate, 1, own->rate, own->over_mass);
}
