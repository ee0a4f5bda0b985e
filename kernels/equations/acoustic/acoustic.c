#include "kernels/equations/acoustic/acoustic.h"

#include "kernels/chebyshev/chebyshev.h"
#include "kernels/equations/acoustic/operations.def"
#include "kernels/output/growth.h"
#include "kernels/render/renderer.h"
#include "kernels/survey/survey.h"

// Whether this material is interpolated onto the faces. The older schemes keep the mean of two cells.
static bool interpolates(const Problem *problem, MapNumber map) {
    return problem->scheme == SCHEME_CHEBYSHEV && problem->order > 2 &&
           problem->variation[map] == VARIES_BY_CELL && problem->is_smooth[map];
}

// The limit is a bound on the operator's norm, term by term. The nearest neighbours' is the same at any
// contrast of density, since a face's density is their mean; a farther term can grow by the contrast's root.
// With one bulk modulus K it cannot, since every term is sqrt(K / rho) for some face's density.
Stability acoustic_stability(const Problem *problem, const Bounds *bounds) {
    const double *weights = staggered_weights(problem->order);
    double sum = weights[0] / sqrt(interpolates(problem, MAP_DENSITY) ? LEAST_OF_MEAN : 1);
    double contrast = bounds->has_one_modulus ? 1 : problem_contrast(problem, bounds, MAP_DENSITY);
    for (int j = 1; j < problem->order / 2; j++) sum += sqrt(contrast) * fabs(weights[j]);
    return (Stability){bounds->maps[MAP_SPEED].high / problem->spacing, 1 / (sqrt(problem->dims) * sum)};
}

MediumBounds acoustic_medium(const Problem *problem, const Bounds *bounds) {
    double speed = problem_contrast(problem, bounds, MAP_SPEED);
    double density = problem_contrast(problem, bounds, MAP_DENSITY);
    return (MediumBounds){bounds->maps[MAP_SPEED].high, speed,
                          bounds->has_one_modulus ? sqrt(density) : speed * density};
}

void acoustic_probe(const Problem *problem, Recipe *recipe) {
    recipe->maps[MAP_SPEED].high = 0.41 * problem->spacing / problem->dt;
    recipe->maps[MAP_DENSITY].high = 1.3;
}

static bool is_absorbing(const Axis *axis) {
    return axis->cells > axis->size;
}

void acoustic_lay_out(const Problem *problem, Batch *batch, Arena *arena) {
    const Grid *grid = &batch->grid;
    if (!problem_has_side(problem, SIDE_OPEN)) return;
    const int tables[MAX_DIMS - 1] = {2 * grid->dims * LAYER_TABLES};
    batch->auxiliary[CPML_TABLES] = arena_view(arena, 2, tables, 2 * grid->layer_cells);
    for (int a = 0; a < grid->dims; a++) {
        if (!is_absorbing(&grid->axes[a])) continue;
        int sizes[MAX_DIMS] = {grid->axes[0].extent, grid->axes[1].extent, 0};
        sizes[grid->dims - 1] = grid->pitch;
        sizes[a] = 2 * grid->layer_cells;
        for (int i = 0; i < 2; i++)
            batch->auxiliary[CPML_MEMORY + 2 * a + i] =
                arena_view(arena, grid->dims, sizes, sizes[grid->dims - 1]);
    }
}

static void partial_kick(Simulation *simulation, int axis, double share, View target) {
    RUN(simulation, kick, batch_rows(&simulation->batch, OVER_EXTENT), axis, share, target);
}

// The weights that undo what acoustic_observe does. For a mode of k radians a cell and s = sin(k / 2), that
// multiplies by cos(k / 2) P, where P is the first terms of 1 / cos(k / 2) as a series in s^2. So these
// multiply by cos(k / 2) Q, for the first FACE_WEIGHTS terms Q of 1 / ((1 - s^2) P).
static void find_face_weights(const Problem *problem, double weights[FACE_WEIGHTS]) {
    int terms = problem->scheme == SCHEME_CHEBYSHEV ? problem->order / 2 : 1;
    double p[FACE_WEIGHTS] = {1}, q[FACE_WEIGHTS], taps[FACE_WEIGHTS + 1] = {0};
    for (int n = 1; n < terms; n++) p[n] = p[n - 1] * (n - 0.5) / n;
    for (int n = 0; n < FACE_WEIGHTS; n++) {
        q[n] = 1;
        for (int m = 1; m <= n; m++) q[n] -= p[m] * q[n - m];
    }
    // Horner's rule. Multiplying by s^2 is the stencil (-1, 2, -1) / 4, and by cos(k / 2) a mean of two.
    for (int n = FACE_WEIGHTS - 1; n >= 0; n--) {
        for (int j = 0; j < FACE_WEIGHTS; j++)
            weights[j] = (2 * taps[j] - taps[j ? j - 1 : 0] - taps[j + 1]) / 4 + (j ? 0 : q[n] / 2);
        for (int j = 0; j < FACE_WEIGHTS; j++) taps[j] = weights[j];
    }
}

void acoustic_render_motion(Simulation *simulation, Staggering staggering) {
    const Problem *problem = simulation->problem;
    const Batch *batch = &simulation->batch;
    bool is_smooth = !problem_has_interfaces(problem) &&
                     (interpolates(problem, MAP_SPEED) || interpolates(problem, MAP_DENSITY));
    for (int a = 0; a < batch->grid.dims; a++) {
        Rows rows = batch_rows(batch, OVER_DOMAIN);
        if (staggering == ON_FACES && a < batch->grid.dims - 1)
            rows.size[a] = moving_faces(&batch->grid.axes[a]);
        Motion motion = {a, staggering == ON_FACES, view_domain(batch->fields[1 + a], &batch->grid),
                         is_smooth && staggering == ON_FACES};
        find_face_weights(problem, motion.weights);
        simulation_run(simulation, render_motion_operation, rows, &motion);
    }
}

void acoustic_start(Simulation *simulation) {
    const Problem *problem = simulation->problem;
    const Batch *batch = &simulation->batch;
    RUN(simulation, acoustic_coefficients, batch_coefficient_rows(batch), 0);
    if (interpolates(problem, MAP_DENSITY))
        RUN(simulation, smooth_face_coefficients, batch_coefficient_rows(batch), 0);
    Rows sides = {batch->samples, {2 * problem->dims, 1}};
    if (problem_has_side(problem, SIDE_OPEN)) RUN(simulation, tabulate_layer, sides, 0);
    if (problem->starts_moving) acoustic_render_motion(simulation, ON_FACES);
    // Taking half a kick back makes the first kick a half one, so all schemes share every kernel.
    if (problem->scheme != SCHEME_LEAPFROG) partial_kick(simulation, -1, -0.5, (View){0});
}

static void absorb(Simulation *simulation, Operation operation) {
    const Grid *grid = &simulation->batch.grid;
    for (int a = 0; a < grid->dims; a++) {
        if (!is_absorbing(&grid->axes[a])) continue;
        Rows rows = batch_rows(&simulation->batch, OVER_CELLS);
        if (a < grid->dims - 1) rows.size[a] = 2 * grid->layer_cells;
        simulation_run(simulation, operation, rows, &(Strips){a});
    }
}

void acoustic_kick(Simulation *simulation) {
    Rows faces = batch_rows(&simulation->batch, OVER_EXTENT);
    if (simulation->problem->engine == ENGINE_REFERENCE)
        RUN(simulation, reference_kick, faces, 0);
    else
        RUN(simulation, kick, faces, .axis = -1, .share = 1);
    absorb(simulation, absorb_kick_operation);
}

void acoustic_drift(Simulation *simulation) {
    bool is_reference = simulation->problem->engine == ENGINE_REFERENCE;
    simulation_run(simulation, is_reference ? reference_drift_operation : drift_operation,
                   batch_rows(&simulation->batch, OVER_CELLS), &(NoArguments){0});
    absorb(simulation, absorb_drift_operation);
    if (simulation->problem->layer == LAYER_LONG)
        RUN(simulation, absorb_loss, batch_rows(&simulation->batch, OVER_EXTENT), 0);
}

void acoustic_step(Simulation *simulation) {
    acoustic_kick(simulation);
    acoustic_drift(simulation);
    survey_step(simulation);
}

// In p_tt / (rho c^2) - div(grad p / rho) = w delta, a cell's delta is 1 / h^D, and dt^2 rho c^2 is -cell
// rho0 h^2.
Emission acoustic_emission(const Problem *problem, const Recipe *recipe) {
    const Map *density = &recipe->maps[MAP_DENSITY];
    double reference = problem->precision == FLOAT32 ? (float)density->low : density->low;
    double courant = recipe->maps[MAP_SPEED].high * problem->dt / problem->spacing;
    return (Emission){-reference / (problem->dims == 3 ? problem->spacing : 1),
                      density->high / reference * courant * courant};
}

// The first frame is rendered again, and so is exact. Later, half a kick brings u to the pressure's time.
View acoustic_observe(Simulation *simulation, int field, int axis, const View work[2]) {
    (void)field;
    const Batch *batch = &simulation->batch;
    if (simulation->step == 0) {
        RUN(simulation, render_motion, batch_rows(batch, OVER_DOMAIN), axis, false, work[1]);
        return work[1];
    }
    bool is_summed = simulation->problem->scheme == SCHEME_CHEBYSHEV; // and so at that time already
    if (!is_summed) partial_kick(simulation, axis, 0.5, work[0]);
    simulation_run(simulation,
                   is_summed && batch->grid.radius > 1 ? interpolate_velocity_operation
                                                       : centre_velocity_operation,
                   batch_rows(batch, OVER_CELLS),
                   &(Centring){axis, is_summed ? batch->fields[1 + axis] : work[0], work[1]});
    return view_domain(work[1], &batch->grid);
}

// The sum of p^2 / -cell and of u^2 / face, with u at p's time.
void acoustic_add_energy(Simulation *simulation, const Energy *energy, View work) {
    const Batch *batch = &simulation->batch;
    energy_add(simulation, energy, 0, 0, batch->fields[0], batch->cell);
    for (int a = 0; a < batch->grid.dims; a++) {
        partial_kick(simulation, a, 0.5, work);
        energy_add(simulation, energy, 1, a, work, batch->face[a]);
    }
}

static const char *spectral_obstacle(const Problem *problem) {
    if (problem->variation[MAP_SPEED] == VARIES_BY_CELL || problem->variation[MAP_DENSITY] == VARIES_BY_CELL)
        return "a medium that is not uniform";
    return problem_has_side(problem, SIDE_OPEN) ? "an open boundary" : NULL;
}

static const SpectralSolution spectral = {
    .obstacle = spectral_obstacle,
    .follows_schemes = true,
    .propagate = &propagate_waves_operation,
    .tabulate = &tabulate_waves_operation,
    .table_map = MAP_SPEED,
};

const Equation acoustic_equation = {
    .name = "acoustic",
    .fields = {ACOUSTIC_FIELDS},
    .materials = {ACOUSTIC_MATERIALS},
    .sides = ACOUSTIC_SIDES,
    .schemes = 1U << SCHEME_VERLET | 1U << SCHEME_LEAPFROG | 1U << SCHEME_EXACT | 1U << SCHEME_CHEBYSHEV,
    .can_average = true,
    .evolving = (1U << COMPLIANCE_SUM) - (1U << CPML_MEMORY),
    .stability = acoustic_stability,
    .probe = acoustic_probe,
    .lay_out = acoustic_lay_out,
    .start = acoustic_start,
    .step = acoustic_step,
    .observe = acoustic_observe,
    .wave_medium = acoustic_medium,
    .render_motion = acoustic_render_motion,
    .emission = acoustic_emission,
    .add_energy = acoustic_add_energy,
    .spectral = &spectral,
};
