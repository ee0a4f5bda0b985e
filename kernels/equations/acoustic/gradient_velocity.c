// The transposes of velocity.c and centred.c. Where the mesh follows jumps, a filter's transpose is itself
// for gradients that are multiplied by rho, so they stay multiplied from the first filter to the last.
#include "kernels/equations/acoustic/pulling.h"

void velocity_open_transposes(Adjoint *adjoint) {
    Pulling *pulling = pulling_of(adjoint);
    const Acoustics *acoustics = acoustics_of(adjoint->steps);
    for (int a = 0, last = adjoint->steps->problem->dims - 1; a <= last; a++) {
        pulling->onto_faces[a] = matrix_transposed(&adjoint->tables, a == last, &acoustics->onto_faces[a]);
        pulling->divergence[a] = matrix_transposed(&adjoint->tables, a == last, &acoustics->divergence[a]);
        pulling->gradient[a] = matrix_transposed(&adjoint->tables, a == last, &acoustics->gradient[a]);
        pulling->onto_grid[a] = matrix_transposed(&adjoint->tables, a == last, &acoustics->onto_grid[a]);
    }
}

// Adds to the gradient by the momentum, which holds that of this frame and all later ones.
static void pull_reading(Adjoint *adjoint, int frame, int axis) {
    Steps *steps = adjoint->steps;
    Simulation *simulation = adjoint->simulation;
    Pulling *pulling = pulling_of(adjoint);
    bool is_centred = mesh_follows_jumps(steps->problem);
    View cotangent = adjoint->pullback->frame(adjoint->pullback->context, frame, 1, axis),
         scaled = steps->workspace->work;
    if (is_centred && steps->problem->starts_moving)
        gradient_add(simulation, adjoint->pullback->motion[axis], 1, cotangent);
    RUN(simulation, combine, batch_rows(&simulation->batch, OVER_DOMAIN), scaled,
        last_axis(&simulation->batch)->size, .y = cotangent, .y_weight = velocity_direction(steps, axis),
        .map = MAP_DENSITY, .power = -1);
    adjoint_correlate_near(adjoint, NEAR_SLOPE + axis, frame, scaled);
    Transform transform = adjoint->sources.onto_mesh;
    if (!is_centred) transform.axes[axis] = pulling->onto_grid[axis];
    transform_into(simulation, &transform, &steps->scratch, scaled, pulling->work[0]);
    View sum = pulling->by_momentum[axis];
    steps_combine(steps, is_centred ? -1 : axis,
                  (Combination){sum, .x = sum, .x_weight = 1, .y = pulling->work[0], .y_weight = 1});
}

// One axis's part of the gradient by a frame's integral.
static View pull_slope(Adjoint *adjoint, int axis) {
    Steps *steps = adjoint->steps;
    Pulling *pulling = pulling_of(adjoint);
    const Mesh *mesh = &steps->wave.mesh;
    double weight = -steps->problem->plan.dt / mesh->unit;
    View work = pulling->work[0];
    if (!mesh_follows_jumps(steps->problem)) {
        steps_combine(steps, axis,
                      (Combination){work, .y = pulling->by_momentum[axis], .y_weight = weight,
                                    .coefficient = steps->buoyancy[axis]});
        return velocity_differentiate(steps, axis, pulling->gradient[axis], work);
    }
    RUN(adjoint->simulation, pull_centred_flux, sample_rows(adjoint), jumps_passage(steps, axis),
        pulling->by_momentum[axis], work, weight * mesh->axes[axis].scale,
        .corners = acoustics_of(steps)->corners[axis]);
    return jumps_series(steps, adjoint->simulation, axis,
                        steps->timing.is_exact ? SERIES_CENTRAL : SERIES_STAGGERED, mesh->radius - 1, work);
}

void velocity_pull_frame(Adjoint *adjoint, int frame, View integral) {
    Steps *steps = adjoint->steps;
    for (int a = 0; a < steps->problem->dims; a++) {
        pull_reading(adjoint, frame, a);
        steps_combine(steps, -1,
                      (Combination){integral, .x = a ? integral : (View){0}, .x_weight = 1,
                                    .y = pull_slope(adjoint, a), .y_weight = 1});
    }
    if (!mesh_follows_jumps(steps->problem)) return;
    multiply_by(adjoint, integral, steps->wave.inverse_density);
    adjoint_pull_reading(adjoint, integral);
}

// With A = factor L the rate is sqrt(1 + A / 4) times that of the velocity, so the materials have a share in
// it. The first term of that series serves for it.
static void correlate_rate(Adjoint *adjoint) {
    Steps *steps = adjoint->steps;
    Pulling *pulling = pulling_of(adjoint);
    Wave *wave = &steps->wave;
    View rate = acoustics_of(steps)->rate;
    if (pulling->by_density)
        RUN(adjoint->simulation, add_quotient, sample_rows(adjoint),
            stack_array(adjoint, adjoint->sums, pulling->by_density), pulling->by_rate, rate, wave->factor, 1,
            wave->mesh.axes[wave->mesh.dims - 1].lattice.cells);
    if (!steps->timing.is_exact) return;
    if (pulling->by_density) density_correlate(adjoint, rate, pulling->by_rate, 1.0 / 8, false);
    steps_combine(steps, -1, (Combination){wave->now, .y = pulling->by_rate, .y_weight = 1});
    steps_combine(steps, -1, (Combination){wave->before, .y = pulling->by_rate, .y_weight = 2});
    steps_take_bare_step(steps);
    add_product(adjoint, adjoint->sums.first, 1.0 / 8, wave->now, rate);
}

// The gradient by one component of the start's velocity, on the configured grid and over rho0.
static View pull_motion(Adjoint *adjoint, int axis) {
    Steps *steps = adjoint->steps;
    Pulling *pulling = pulling_of(adjoint);
    const Mesh *mesh = &steps->wave.mesh;
    double weight = -mesh->unit / steps->problem->plan.dt;
    Transform transform = pulling->start;
    View sum = pulling->by_momentum[axis];
    if (mesh_follows_jumps(steps->problem)) {
        RUN(adjoint->simulation, centred_flux, sample_rows(adjoint), jumps_passage(steps, axis),
            jumps_series(steps, adjoint->simulation, axis, SERIES_CENTRAL, MOST_SERIES_RADIUS,
                         pulling->by_rate),
            sum, -weight * mesh->axes[axis].scale);
        multiply_by(adjoint, sum, steps->density);
    } else {
        steps_combine(steps, axis,
                      (Combination){sum, .x = sum, .x_weight = 1,
                                    .y = velocity_differentiate(steps, axis, pulling->divergence[axis],
                                                                pulling->by_rate),
                                    .y_weight = weight});
        transform.axes[axis] = pulling->onto_faces[axis];
    }
    return adjoint_onto_grid(adjoint, &transform, sum);
}

void velocity_pull_start(Adjoint *adjoint) {
    Steps *steps = adjoint->steps;
    Simulation *simulation = adjoint->simulation;
    View by_rate = pulling_of(adjoint)->by_rate;
    steps_forget(steps);
    if (adjoint->sums.count) correlate_rate(adjoint);
    if (steps->timing.is_exact) velocity_correct_rate(steps, by_rate);
    if (mesh_follows_jumps(steps->problem)) {
        multiply_by(adjoint, by_rate, steps->wave.inverse_density);
        density_pull_filters(adjoint, jumps_start_filter, by_rate, (View){0}, (View){0});
        multiply_by(adjoint, by_rate, steps->density);
    }
    for (int a = 0; a < steps->problem->dims; a++) {
        View gradient = adjoint->pullback->motion[a];
        RUN(simulation, combine, batch_rows(&simulation->batch, OVER_DOMAIN), gradient,
            last_axis(&simulation->batch)->size, gradient, 1, pull_motion(adjoint, a),
            velocity_direction(steps, a), .map = MAP_DENSITY, .power = 1);
    }
}

// A velocity's change since the start is a slope over the density, and that takes the frames once more.
void velocity_pull_density(Adjoint *adjoint) {
    Steps *steps = adjoint->steps;
    Simulation *simulation = adjoint->simulation;
    const Pullback *pullback = adjoint->pullback;
    const Batch *batch = &simulation->batch;
    steps_propagator.start(steps, (Pass){0, 1});
    for (int frame = 1; frame < steps->problem->frames && !queue_halted(simulation->queue); frame++) {
        steps_propagator.advance(steps, frame);
        for (int a = 0; frame >= pullback->first_frame && a < steps->problem->dims; a++) {
            View change = velocity_read(steps, a);
            if (steps->problem->starts_moving) gradient_add(simulation, change, -1, batch->motion[a]);
            RUN(simulation, add_quotient, batch_rows(batch, OVER_DOMAIN), pullback->maps[MAP_DENSITY], change,
                pullback->frame(pullback->context, frame, 1, a), batch->maps[MAP_DENSITY], -1,
                last_axis(batch)->size);
        }
    }
}
