// From the stored medium to the mesh's coefficients.
//
// A smooth material is interpolated. A sharp one is constant over each stored cell, and the mesh gets its
// filtered values: those of 1 / c^2, which is what a wave sees of thin layers, and of the density.
#include "kernels/equations/acoustic/operations.def"
#include "kernels/equations/acoustic/stepping.h"
#include "kernels/steps/operations.def"

#define CUBIC_OVERSHOOT 0.042 // of a jump
#define MOST_OVERSHOOT 1.1    // of the speed; each per cent costs a per cent more steps

enum { FACE_RADIUS = 4 };

// Beside a jump in density the mesh's cells lie within the stored ones, so their means are exact.
static Filter filter_of(const Problem *problem) {
    return problem->scheme == SCHEME_AUTO && !problem_has_sharp_density(problem) ? FILTER_CUBIC : FILTER_MEAN;
}

static double overshoot_of(const Problem *problem) {
    if (!problem_is_sharp(problem, MAP_SPEED) || filter_of(problem) != FILTER_CUBIC) return 1;
    double contrast = problem_contrast(problem, &problem->bounds, MAP_SPEED);
    return 1 /
           sqrt(fmax(1 - CUBIC_OVERSHOOT * (contrast * contrast - 1), 1 / (MOST_OVERSHOOT * MOST_OVERSHOOT)));
}

bool medium_is_interpolated(const Problem *problem) {
    bool is_accurate =
        problem->scheme == SCHEME_AUTO || (problem->scheme == SCHEME_CHEBYSHEV && problem->order > 2);
    return is_accurate && problem_has_flux(problem) && !problem_has_sharp_density(problem);
}

// With one bulk modulus K, every term of the differences is sqrt(K / rho) for some face's density, so no
// contrast can raise it.
double medium_longest_step(const Problem *problem) {
    Mesh mesh = mesh_make(problem);
    bool has_one_modulus = problem->bounds.has_one_modulus && problem_has_sharp_density(problem);
    double norm =
        mesh_norm(&mesh, has_one_modulus ? 1 : problem_contrast(problem, &problem->bounds, MAP_DENSITY)) /
        (medium_is_interpolated(problem) ? LEAST_OF_MEAN : 1);
    return 2 * mesh.unit / (sqrt(norm) * problem->bounds.maps[MAP_SPEED].high * overshoot_of(problem));
}

typedef struct {
    Lattice grid;
    const MeshAxis *axis;
    bool is_sharp;
    Filter filter;
} MaterialRule;

static int material_nodes(const void *context, int cell, Node *nodes) {
    const MaterialRule *rule = context;
    double place = mesh_place(rule->axis, cell);
    return rule->is_sharp
               ? filter_cells(&rule->grid, rule->filter, place, fabs(rule->axis->lattice.step), nodes)
               : interpolate_within(&rule->grid, place, nodes);
}

void medium_open(Steps *steps) {
    const Problem *problem = steps->problem;
    for (MapNumber m = MAP_SPEED; m <= MAP_DENSITY; m++) {
        Transform *transform = &acoustics_of(steps)->materials[m];
        transform->dims = problem->dims;
        for (int a = 0; problem->variation[m] == VARIES_BY_CELL && a < problem->dims; a++) {
            const MeshAxis *axis = &steps->wave.mesh.axes[a];
            MaterialRule material = {lattice_of_material(lattice_of_grid(problem, a)), axis,
                                     problem_is_sharp(problem, m), filter_of(problem)};
            int most = max_int(MATERIAL_TAPS, filter_most_nodes(fabs(axis->lattice.step)));
            MatrixRule rule = {material.grid,  axis->lattice.cells, most,
                               material_nodes, &material,           .may_shift = true};
            transform->axes[a] = matrix_make(&steps->workspace->tables, a == problem->dims - 1, &rule);
        }
    }
}

static SpeedForm load_speed(Steps *steps) {
    Simulation *simulation = steps->simulation;
    if (steps->problem->variation[MAP_SPEED] != VARIES_BY_CELL) return HOLDS_NOTHING;
    bool is_sharp = problem_is_sharp(steps->problem, MAP_SPEED);
    View source = is_sharp ? steps->workspace->work : simulation->batch.maps[MAP_SPEED];
    if (is_sharp) RUN(simulation, square_slowness, batch_rows(&simulation->batch, OVER_DOMAIN), source);
    transform_into(simulation, &acoustics_of(steps)->materials[MAP_SPEED], &steps->scratch, source,
                   steps->wave.factor);
    return is_sharp ? HOLDS_SLOWNESS : HOLDS_SPEED;
}

void medium_load(Steps *steps) {
    Simulation *simulation = steps->simulation;
    const Problem *problem = steps->problem;
    const Mesh *mesh = &steps->wave.mesh;
    Acoustics *acoustics = acoustics_of(steps);
    int samples = simulation->batch.samples;
    Coefficients job = {steps->wave,
                        acoustics->work,
                        problem->plan.dt / mesh->unit,
                        load_speed(steps),
                        overshoot_of(problem),
                        .radius = medium_is_interpolated(problem) ? min_int(mesh->radius, FACE_RADIUS) : 1};
    for (int j = 1; j <= job.radius; j++)
        job.weights[j] = lagrange_weight(job.radius - 0.5, job.radius - j, 2 * job.radius);
    if (mesh->has_flux)
        transform_into(simulation, &acoustics->materials[MAP_DENSITY], &steps->scratch,
                       simulation->batch.maps[MAP_DENSITY], job.density);
    simulation_run(simulation, acoustic_cells_operation,
                   steps->wave.factor.stride[0] ? mesh_rows(mesh, samples, -1) : (Rows){samples, {1, 1}},
                   &job);
    for (job.axis = 0; job.axis < mesh->dims; job.axis++) {
        if (mesh->has_flux)
            simulation_run(simulation, acoustic_faces_operation, mesh_rows(mesh, samples, job.axis), &job);
        if (mesh->axes[job.axis].layer)
            RUN(simulation, tabulate_layer, ((Rows){samples, {1, 1}}), steps->wave, job.axis, job.density,
                (double)problem_steps_taken(problem) + 1);
    }
}
