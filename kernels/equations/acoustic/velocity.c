// The velocity: how a moving start sets the pressure going, and how the pressure's integral changes it.
#include "kernels/equations/acoustic/stepping.h"
#include "kernels/steps/stencil.h"

enum { FACE_WEIGHTS = 8, ROOT_TERMS = 12 };

static bool has_momentum(const Problem *problem) {
    return problem->starts_moving || problem_stores_velocity(problem);
}

void velocity_lay_out(Steps *steps, Arena *arena) {
    Acoustics *acoustics = acoustics_of(steps);
    const Mesh *mesh = &steps->wave.mesh;
    if (has_momentum(steps->problem)) acoustics->work = mesh_array(mesh, arena, -1);
    if (steps->problem->starts_moving) acoustics->rate = mesh_array(mesh, arena, -1);
    for (int a = 0; has_momentum(steps->problem) && a < mesh->dims; a++)
        acoustics->momentum[a] = mesh_array(mesh, arena, -1);
}

// ---- Matrices

typedef struct {
    const Problem *problem;
    const MeshAxis *axis;
    Lattice grid;
    int radius;
    double weights[1 + MAX_RADIUS];
    bool from_faces;
} VelocityRule;

// Face i lies before cell i.
static int slope_nodes(const void *context, int output, Node *nodes) {
    const VelocityRule *rule = context;
    for (int j = 1; j <= rule->radius; j++) {
        *nodes++ = (Node){output + rule->from_faces + j - 1, rule->weights[j]};
        *nodes++ = (Node){output + rule->from_faces - j, -rule->weights[j]};
    }
    return 2 * rule->radius;
}

// Verlet's and leapfrog's stored velocity is the mean of a cell's two faces.
static int mean_nodes(const void *context, int output, Node *nodes) {
    const VelocityRule *rule = context;
    int count = interpolate(&rule->axis->lattice, mesh_interpolant(rule->problem, FRAME_TAPS),
                            rule->grid.origin + output, nodes);
    for (int n = 0; n < count; n++) {
        nodes[n].weight /= 2;
        nodes[count + n] = (Node){nodes[n].index + 1, nodes[n].weight};
    }
    return 2 * count;
}

// That mean multiplies a wave of k radians a cell by cos(k / 2). To go on from such a velocity, these weights
// undo it: they multiply by cos(k / 2) times the first terms of 1 / (1 - s^2), for s = sin(k / 2). By
// Horner's rule, where s^2 is the stencil (-1, 2, -1) / 4.
static void weigh_unmean(double weights[1 + MAX_RADIUS]) {
    double taps[FACE_WEIGHTS + 1] = {0};
    for (int term = 0; term < FACE_WEIGHTS; term++) {
        for (int j = 0; j < FACE_WEIGHTS; j++)
            weights[1 + j] = (2 * taps[j] - taps[j ? j - 1 : 0] - taps[j + 1]) / 4 + (j ? 0 : 0.5);
        for (int j = 0; j < FACE_WEIGHTS; j++) taps[j] = weights[1 + j];
    }
}

static int unmean_nodes(const void *context, int face, Node *nodes) {
    const VelocityRule *rule = context;
    int count = 0;
    for (int j = -FACE_WEIGHTS; j < FACE_WEIGHTS; j++) {
        double place = mesh_place(rule->axis, face) + j * rule->axis->lattice.step;
        int end = count + interpolate(&rule->grid, START_INTERPOLANT, place, nodes + count);
        for (; count < end; count++) nodes[count].weight *= rule->weights[j < 0 ? -j : j + 1];
    }
    return count;
}

static void open_axis(Steps *steps, int a) {
    const Problem *problem = steps->problem;
    Acoustics *acoustics = acoustics_of(steps);
    Tables *tables = &steps->workspace->tables;
    const Mesh *mesh = &steps->wave.mesh;
    Lattice cells = mesh->axes[a].lattice, faces = lattice_of_gradient(cells, true);
    VelocityRule rule = {problem, &mesh->axes[a], lattice_of_gradient(lattice_of_grid(problem, a), false),
                         problem->plan.radius};
    bool is_last = a == mesh->dims - 1, stores_means = !steps->timing.is_exact;
    stencil_staggered(rule.radius, problem->plan.band, rule.weights);
    for (int j = 1; j <= rule.radius; j++) rule.weights[j] *= mesh->axes[a].scale;
    if (problem_stores_velocity(problem)) {
        acoustics->gradient[a] =
            matrix_make(tables, is_last,
                        &(MatrixRule){cells, lattice_points(&faces), 2 * MAX_RADIUS, slope_nodes, &rule});
        acoustics->onto_grid[a] =
            stores_means
                ? matrix_make(tables, is_last,
                              &(MatrixRule){faces, rule.grid.cells, 2 * FRAME_TAPS, mean_nodes, &rule})
                : steps_matrix_onto_grid(steps, a, faces, false);
    }
    if (!problem->starts_moving) return;
    rule.from_faces = true;
    acoustics->divergence[a] =
        matrix_make(tables, is_last, &(MatrixRule){faces, cells.cells, 2 * MAX_RADIUS, slope_nodes, &rule});
    weigh_unmean(rule.weights);
    MatrixRule unmean = {rule.grid, lattice_points(&faces), 2 * FACE_WEIGHTS * START_INTERPOLANT.taps,
                         unmean_nodes, &rule};
    acoustics->onto_faces[a] = stores_means && problem->is_motion_given
                                   ? matrix_make(tables, is_last, &unmean)
                                   : steps_matrix_onto_mesh(steps, a, rule.grid, true);
}

void velocity_open(Steps *steps) {
    if (!has_momentum(steps->problem) || mesh_follows_jumps(steps->problem)) return;
    for (int a = 0; a < steps->problem->dims; a++) open_axis(steps, a);
}

static Transform with_axis(Transform transform, int axis, Matrix matrix) {
    transform.axes[axis] = matrix;
    return transform;
}

View velocity_differentiate(Steps *steps, int axis, Matrix matrix, View source) {
    Transform identity = {steps->problem->dims};
    for (int a = 0; a < identity.dims; a++)
        identity.axes[a] = matrix_identity(steps->wave.mesh.axes[a].lattice.cells);
    Transform transform = with_axis(identity, axis, matrix);
    transform_into(steps->simulation, &transform, &steps->scratch, source, acoustics_of(steps)->work);
    return acoustics_of(steps)->work;
}

double velocity_direction(const Steps *steps, int axis) {
    return steps->wave.mesh.axes[axis].lattice.step > 0 ? 1 : -1;
}

// ---- A run

// The sums of timing.h would give a mode that starts moving 1 / cos(theta / 2) times its true size. With
// M = factor L, that cosine is sqrt(1 + M / 4), whose series is summed by Horner's rule.
void velocity_correct_rate(Steps *steps, View rate) {
    Wave *wave = &steps->wave;
    double terms[ROOT_TERMS] = {1};
    for (int n = 1; n < ROOT_TERMS; n++) terms[n] = terms[n - 1] * (1.5 - n) / (4 * n);
    steps_combine(steps, -1, (Combination){wave->now, .y = rate, .y_weight = terms[ROOT_TERMS - 1]});
    for (int n = ROOT_TERMS - 2; n >= 0; n--) {
        steps_combine(
            steps, -1,
            (Combination){wave->before, .x = wave->now, .x_weight = 2, .y = rate, .y_weight = -terms[n]});
        steps_take_bare_step(steps);
    }
    steps_combine(steps, -1, (Combination){rate, .y = wave->now, .y_weight = 1});
}

static void load_momentum(Steps *steps) {
    const Problem *problem = steps->problem;
    Acoustics *acoustics = acoustics_of(steps);
    View work = acoustics->work;
    for (int a = 0; a < problem->dims; a++) {
        Transform transform = with_axis(steps->to_mesh, a, acoustics->onto_faces[a]);
        transform_into(steps->simulation, &transform, &steps->scratch, steps->simulation->batch.motion[a],
                       work);
        steps_combine(steps, a,
                      (Combination){acoustics->momentum[a], .y = work,
                                    .y_weight = velocity_direction(steps, a), .map = MAP_DENSITY,
                                    .power = 1});
        velocity_differentiate(steps, a, acoustics->divergence[a], acoustics->momentum[a]);
        steps_combine(steps, -1,
                      (Combination){acoustics->rate, .x = a ? acoustics->rate : (View){0}, .x_weight = 1,
                                    .y = work, .y_weight = -steps->wave.mesh.unit / problem->plan.dt,
                                    .coefficient = steps->wave.factor});
    }
}

void velocity_load(Steps *steps) {
    if (!steps->problem->starts_moving) return;
    if (mesh_follows_jumps(steps->problem))
        centred_load_rate(steps);
    else
        load_momentum(steps);
    if (!steps->timing.is_exact) return;
    steps_forget(steps);
    velocity_correct_rate(steps, acoustics_of(steps)->rate);
}

void velocity_end_frame(Steps *steps) {
    const Problem *problem = steps->problem;
    Acoustics *acoustics = acoustics_of(steps);
    if (!problem_stores_velocity(problem)) return;
    if (mesh_follows_jumps(problem)) {
        centred_end_frame(steps);
        return;
    }
    bool was_at_rest = steps->frame == 1 && !problem->starts_moving;
    for (int a = 0; a < problem->dims; a++) {
        View momentum = acoustics->momentum[a];
        velocity_differentiate(steps, a, acoustics->gradient[a], frames_sum(&steps->frames, steps->frame, 1));
        steps_combine(steps, a,
                      (Combination){momentum, .x = was_at_rest ? (View){0} : momentum, .x_weight = 1,
                                    .y = acoustics->work,
                                    .y_weight = -problem->plan.dt / steps->wave.mesh.unit,
                                    .coefficient = steps->buoyancy[a]});
    }
}

View velocity_read(Steps *steps, int axis) {
    Simulation *simulation = steps->simulation;
    View work = steps->workspace->work;
    bool is_centred = mesh_follows_jumps(steps->problem);
    Transform transform = steps->from_mesh;
    if (!is_centred) transform.axes[axis] = acoustics_of(steps)->onto_grid[axis];
    transform_into(simulation, &transform, &steps->scratch, acoustics_of(steps)->momentum[axis], work);
    survey_add_near(&steps->surveyor, NEAR_SLOPE + axis, steps->frame, work);
    RUN(simulation, combine, batch_rows(&simulation->batch, OVER_DOMAIN), work,
        last_axis(&simulation->batch)->size,
        .x = is_centred && steps->problem->starts_moving ? simulation->batch.motion[axis] : (View){0},
        .x_weight = 1, .y = work, .y_weight = velocity_direction(steps, axis), .map = MAP_DENSITY,
        .power = -1);
    return work;
}
