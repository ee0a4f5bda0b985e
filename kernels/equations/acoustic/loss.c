// Puts the fit of relaxation.h on the mesh.
#include "kernels/equations/acoustic/operations.def"
#include "kernels/equations/acoustic/stepping.h"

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
    acoustics_of(steps)->loss.over_mass = view_shifted(relaxation->scale, relaxation->gain_gap, precision);
}

void loss_open(Steps *steps) {
    const Problem *problem = steps->problem;
    Loss *loss = &acoustics_of(steps)->loss;
    if (!problem_loss_map(problem)) return;
    RelaxationFit fit = relaxation_fit(problem);
    memcpy(steps->wave.relaxation.kept, fit.kept, sizeof fit.kept);
    loss->law = (LossLaw){problem_loss_map(problem), relaxation_loss_unit(problem), fit.losses,
                          tables_add(&steps->workspace->tables, fit.table, sizeof fit.table)};
    if (loss_varies(problem)) loss->onto_mesh = medium_transform(steps, loss_is_sharp(problem));
}

static void move_onto_mesh(Steps *steps, bool has_loss, bool has_weight, View target) {
    Simulation *simulation = steps->simulation;
    const Loss *loss = &acoustics_of(steps)->loss;
    View work = steps->workspace->work;
    RUN(simulation, loss_on_grid, batch_rows(&simulation->batch, OVER_DOMAIN), loss->law, work, has_loss,
        has_weight);
    transform_into(simulation, &loss->onto_mesh, &steps->scratch, work, target);
}

// One row serves a uniform array.
static Rows rows_of(const Steps *steps, View array) {
    int samples = steps->simulation->batch.samples;
    return array.stride[0] ? mesh_rows(&steps->wave.mesh, samples, -1) : (Rows){samples, {1, 1}};
}

LossOnMesh loss_onto_mesh(Steps *steps, View product, View weight) {
    const Problem *problem = steps->problem;
    LossOnMesh job = {acoustics_of(steps)->loss.law,
                      steps->wave.relaxation,
                      weight,
                      steps->wave.mesh.axes[problem->dims - 1].lattice.cells,
                      loss_varies(problem),
                      loss_is_sharp(problem) && problem_is_sharp(problem, MAP_SPEED)};
    job.relaxation.scale = product;
    if (job.varies) move_onto_mesh(steps, true, job.has_weight, product);
    if (job.has_weight) move_onto_mesh(steps, false, true, weight);
    return job;
}

void loss_load(Steps *steps) {
    const Problem *problem = steps->problem;
    const Wave *wave = &steps->wave;
    const Acoustics *acoustics = acoustics_of(steps);
    if (!problem_loss_map(problem)) return;
    LossOnMesh job = loss_onto_mesh(steps, wave->relaxation.scale, acoustics->loss.over_mass);
    simulation_run(steps->simulation, relaxation_cells_operation, rows_of(steps, job.over_mass), &job);
    const View driven[] = {wave->factor, acoustics->rate};
    for (int n = 0; n < 1 + problem->starts_moving; n++)
        RUN(steps->simulation, combine, rows_of(steps, driven[n]), driven[n], job.cells, .y = driven[n],
            .y_weight = 1, .coefficient = job.over_mass);
}
