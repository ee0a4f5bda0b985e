// The velocity v, which is not stepped. With the reference density rho0, the momentum m is rho0 v. It points
// the way that the mesh's axis runs.
//     A moving start gives the pressure the rate  dt dp/dt = -dt rho c^2 div v
//     From each frame to the next                 m loses (rho0 / rho) grad (the integral of p over time)
// The momentum lies on the faces. But where the mesh follows jumps it lies at the cells' centres (centred.h),
// and holds only the change since the start.
#include "kernels/equations/acoustic/acoustic.h"
#include "kernels/steps/stencil.h"

enum { FACE_WEIGHTS = 8, ROOT_TERMS = 12 };

bool velocity_is_needed(const Problem *problem) {
    return problem->starts_moving || problem_stores_velocity(problem);
}

void velocity_lay_out(Steps *steps, Arena *arena) {
    Acoustics *own = acoustics_of(steps);
    if (!velocity_is_needed(steps->problem)) return;
    for (int a = 0; a < steps->problem->dims; a++)
        own->momentum[a] = mesh_array(&steps->wave.mesh, arena, -1);
    own->work = mesh_array(&steps->wave.mesh, arena, -1);
    if (steps->problem->starts_moving) own->rate = mesh_array(&steps->wave.mesh, arena, -1);
}

// ---- Matrices

typedef struct {
    const Problem *problem;
    const MeshAxis *axis;
    Lattice grid;
    double weights[1 + MAX_RADIUS];
    bool from_faces;
} VelocityRule;

// Face i lies before cell i.
static int slope_nodes(const void *context, int output, Node *nodes) {
    const VelocityRule *rule = context;
    for (int j = 1; j <= rule->problem->plan.radius; j++) {
        *nodes++ = (Node){output + rule->from_faces + j - 1, rule->weights[j] * rule->axis->scale};
        *nodes++ = (Node){output + rule->from_faces - j, -rule->weights[j] * rule->axis->scale};
    }
    return 2 * rule->problem->plan.radius;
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

// A component on the faces needs its own matrices along its own axis.
static void open_faces(Steps *steps, int a) {
    const Problem *problem = steps->problem;
    Acoustics *own = acoustics_of(steps);
    const Mesh *mesh = &steps->wave.mesh;
    Lattice cells = mesh->axes[a].lattice, faces = lattice_of_gradient(cells, true);
    VelocityRule rule = {problem, &mesh->axes[a], lattice_of_gradient(lattice_of_grid(problem, a), false)};
    bool stores_means = !steps->timing.is_exact;
    stencil_staggered(problem->plan.radius, problem->plan.band, rule.weights);
    own->gradient[a].dims = mesh->dims;
    for (int b = 0; b < mesh->dims; b++)
        own->gradient[a].axes[b] = matrix_identity(mesh->axes[b].lattice.cells);
    own->divergence[a] = own->gradient[a];
    if (problem_stores_velocity(problem)) {
        own->gradient[a].axes[a] = steps_matrix(
            steps, a, (MatrixRule){cells, lattice_points(&faces), 2 * MAX_RADIUS, slope_nodes, &rule});
        own->onto_grid[a].axes[a] =
            stores_means
                ? steps_matrix(steps, a,
                               (MatrixRule){faces, rule.grid.cells, 2 * FRAME_TAPS, mean_nodes, &rule})
                : steps_matrix_onto_grid(steps, a, faces, false);
    }
    if (!problem->starts_moving) return;
    rule.from_faces = true;
    own->divergence[a].axes[a] =
        steps_matrix(steps, a, (MatrixRule){faces, cells.cells, 2 * MAX_RADIUS, slope_nodes, &rule});
    weigh_unmean(rule.weights);
    MatrixRule unmean = {rule.grid, lattice_points(&faces), 2 * FACE_WEIGHTS * START_TAPS, unmean_nodes,
                         &rule};
    own->onto_mesh[a].axes[a] = stores_means && problem->is_motion_given
                                    ? steps_matrix(steps, a, unmean)
                                    : steps_matrix_onto_mesh(steps, a, rule.grid, true);
}

void velocity_open(Steps *steps) {
    for (int a = 0; velocity_is_needed(steps->problem) && a < steps->problem->dims; a++) {
        acoustics_of(steps)->onto_mesh[a] = steps->to_mesh;
        acoustics_of(steps)->onto_grid[a] = steps->from_mesh;
        if (!mesh_follows_jumps(steps->problem)) open_faces(steps, a);
    }
}

// ---- A moving start

// The sums of timing.h would give a mode that starts moving 1 / cos(theta / 2) times its true size. With
// M = factor L, that cosine is sqrt(1 + M / 4), whose series is summed by Horner's rule.
void velocity_correct_rate(Steps *steps, View rate) {
    Wave *wave = &steps->wave;
    double terms[ROOT_TERMS] = {1};
    for (int n = 1; n < ROOT_TERMS; n++) terms[n] = terms[n - 1] * (1.5 - n) / (4 * n);
    array_mix(on_samples(steps), wave->now, 0, NO_VIEW, terms[ROOT_TERMS - 1], rate);
    for (int n = ROOT_TERMS - 2; n >= 0; n--) {
        array_mix(on_samples(steps), wave->before, 2, wave->now, -terms[n], rate);
        steps_take_bare_step(steps);
    }
    array_copy(on_samples(steps), rate, wave->now);
}

// Filters commute with differences. So where the mesh follows jumps, the divergence is taken of the
// configured cells' own values, and then interpolated as a pressure is.
void velocity_load(Steps *steps) {
    const Problem *problem = steps->problem;
    const Wave *wave = &steps->wave;
    Acoustics *own = acoustics_of(steps);
    CellBox on = on_samples(steps);
    if (!problem->starts_moving) return;
    for (int a = 0; a < problem->dims; a++) {
        double direction = mesh_direction(&wave->mesh, a);
        Combination sum = {own->rate, .x = a ? own->rate : NO_VIEW, .x_weight = 1,
                           .y_weight = -wave->mesh.unit / problem->plan.dt};
        steps_transform(steps, own->onto_mesh[a], steps->simulation->batch.motion[a], own->work);
        if (mesh_follows_jumps(problem)) {
            RUN_ON(on, centred_divergence, jumps_passage(steps, a), own->work, steps->filtered[0],
                   direction * wave->mesh.axes[a].scale, .by_mass = true);
            sum.y = jumps_series(steps, on, a, SERIES_CENTRAL, MOST_SERIES_RADIUS, steps->filtered[0]);
            sum.map = MAP_DENSITY, sum.power = 1;
        } else {
            array_combine(on_faces(steps, a),
                          (Combination){own->momentum[a], .y = own->work, .y_weight = direction,
                                        .map = MAP_DENSITY, .power = 1});
            sum.y = steps_transform(steps, own->divergence[a], own->momentum[a], own->work);
            sum.coefficient = wave->factor;
        }
        array_combine(on, sum);
    }
    if (mesh_follows_jumps(problem)) {
        array_multiply(on, own->rate, 1, jumps_filter_axes(steps, jumps_start_filter, own->rate),
                       wave->inverse_density);
        array_multiply(on, own->rate, 1, own->rate, wave->factor);
    }
    if (!steps->timing.is_exact) return;
    steps_forget(steps);
    velocity_correct_rate(steps, own->rate);
}

// ---- Frames

// Verlet's and leapfrog's stored velocity is the mean of a cell's two faces.
View velocity_filter_for_slope(Steps *steps, int axis, View source) {
    return jumps_series(steps, on_samples(steps), axis,
                        steps->timing.is_exact ? SERIES_CENTRAL : SERIES_STAGGERED,
                        steps->wave.mesh.radius - 1, source);
}

void velocity_end_frame(Steps *steps) {
    const Problem *problem = steps->problem;
    const Mesh *mesh = &steps->wave.mesh;
    Acoustics *own = acoustics_of(steps);
    if (!problem_stores_velocity(problem)) return;
    View integral = jumps_for_reading(steps, frames_sum(frames_of(steps), steps->frame, 1));
    double weight = -problem->plan.dt / mesh->unit;
    bool was_at_rest = steps->frame == 1 && !problem->starts_moving;
    for (int a = 0; a < problem->dims; a++)
        if (mesh_follows_jumps(problem))
            RUN_ON(on_samples(steps), centred_flux, jumps_passage(steps, a),
                   velocity_filter_for_slope(steps, a, integral), own->momentum[a],
                   weight * mesh->axes[a].scale, .adds = steps->frame > 1, problem->obstacles == SIDE_FREE,
                   own->corners[a]);
        else
            array_combine(on_faces(steps, a),
                          (Combination){own->momentum[a], .x = was_at_rest ? NO_VIEW : own->momentum[a],
                                        .x_weight = 1,
                                        .y = steps_transform(steps, own->gradient[a], integral, own->work),
                                        .y_weight = weight, .coefficient = steps->buoyancy[a]});
}

View velocity_read(Steps *steps, int field, int axis) {
    (void)field;
    const Acoustics *own = acoustics_of(steps);
    View work = steps_transform(steps, own->onto_grid[axis], own->momentum[axis], steps->workspace->work);
    bool lacks_start = mesh_follows_jumps(steps->problem) && steps->problem->starts_moving;
    survey_add_near(host_survey(steps), NEAR_VECTOR + axis, steps->problem->frames + steps->frame, work);
    array_combine(on_grid(steps->simulation),
                  (Combination){work, .x = lacks_start ? steps->simulation->batch.motion[axis] : NO_VIEW,
                                .x_weight = 1, .y = work, .y_weight = mesh_direction(&steps->wave.mesh, axis),
                                .map = MAP_DENSITY, .power = -1});
    return work;
}
