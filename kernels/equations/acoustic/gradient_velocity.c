// The transposes of velocity.c. Where the mesh follows jumps, a filter's transpose is itself for gradients
// that are multiplied by rho, so they stay multiplied from the first filter to the last.
#include "kernels/equations/acoustic/acoustic.h"

// Adds to the gradient by the momentum, which holds that of this frame and all later ones.
static void pull_reading(Adjoint *adjoint, int frame, int axis) {
    Steps *steps = adjoint->steps;
    const Acoustics *own = acoustics_of(steps);
    CellBox grid = on_grid(steps->simulation);
    bool is_centred = mesh_follows_jumps(steps->problem);
    View cotangent = pullback_frame(adjoint->pullback, frame, 1, axis), scaled = steps->workspace->work;
    if (is_centred && steps->problem->starts_moving)
        array_add(grid, adjoint->pullback->motion[axis], 1, cotangent);
    array_combine(grid,
                  (Combination){scaled, .y = cotangent, .y_weight = mesh_direction(&steps->wave.mesh, axis),
                                .map = MAP_DENSITY, .power = -1});
    adjoint_pull_near(adjoint, NEAR_VECTOR + axis, steps->problem->frames + frame, scaled);
    array_add(on_faces(steps, is_centred ? -1 : axis), own->by_momentum[axis], 1,
              adjoint_transform(adjoint, own->onto_grid[axis], scaled, own->spare[0]));
}

// One axis's part of the gradient by a frame's integral.
static View pull_slope(Adjoint *adjoint, int axis) {
    Steps *steps = adjoint->steps;
    const Acoustics *own = acoustics_of(steps);
    double weight = -steps->problem->plan.dt / steps->wave.mesh.unit;
    View work = own->spare[0], by_momentum = own->by_momentum[axis];
    if (!mesh_follows_jumps(steps->problem)) {
        array_multiply(on_faces(steps, axis), work, weight, by_momentum, steps->buoyancy[axis]);
        return adjoint_transform(adjoint, own->gradient[axis], work, own->work);
    }
    RUN_ON(on_samples(steps), centred_divergence, jumps_passage(steps, axis), by_momentum, work,
           -weight * steps->wave.mesh.axes[axis].scale, .corners = own->corners[axis]);
    return velocity_filter_for_slope(steps, axis, work);
}

void velocity_pull_frame(Adjoint *adjoint, int frame, int field, View integral) {
    (void)field;
    Steps *steps = adjoint->steps;
    for (int a = 0; a < steps->problem->dims; a++) {
        pull_reading(adjoint, frame, a);
        array_mix(on_samples(steps), integral, 1, a ? integral : NO_VIEW, 1, pull_slope(adjoint, a));
    }
    if (!mesh_follows_jumps(steps->problem)) return;
    array_multiply(on_samples(steps), integral, 1, integral, steps->wave.inverse_density);
    adjoint_pull_reading(adjoint, integral);
}

// With A = factor L the rate is sqrt(1 + A / 4) times that of the velocity, so the materials have a share in
// it. The first term of that series serves for it.
static void correlate_rate(Adjoint *adjoint) {
    Steps *steps = adjoint->steps;
    const Acoustics *own = acoustics_of(steps);
    Wave *wave = &steps->wave;
    CellBox on = on_samples(steps);
    View rate = own->rate, by_density = adjoint->sums[BY_DENSITY];
    if (by_density.first)
        array_divide(on, (Quotient){by_density, .adds = true, 1, own->by_rate, wave->factor, rate});
    if (!steps->timing.is_exact) return;
    if (by_density.first) density_correlate(adjoint, rate, own->by_rate, 1.0 / 8, false);
    array_copy(on, wave->now, own->by_rate);
    array_mix(on, wave->before, 0, NO_VIEW, 2, own->by_rate);
    steps_take_bare_step(steps);
    array_add_product(on, adjoint->sums[BY_MASS], 1.0 / 8, wave->now, rate);
}

// The gradient by one component of the start's velocity, on the configured grid and over rho0.
static View pull_motion(Adjoint *adjoint, int axis) {
    Steps *steps = adjoint->steps;
    const Acoustics *own = acoustics_of(steps);
    CellBox on = on_samples(steps);
    double weight = -steps->wave.mesh.unit / steps->problem->plan.dt;
    View by_rate = own->by_rate, sum = own->by_momentum[axis];
    if (mesh_follows_jumps(steps->problem)) {
        RUN_ON(on, centred_flux, jumps_passage(steps, axis),
               jumps_series(steps, on, axis, SERIES_CENTRAL, MOST_SERIES_RADIUS, by_rate), sum,
               -weight * steps->wave.mesh.axes[axis].scale);
        array_multiply(on, sum, 1, sum, steps->density);
    } else {
        array_add(on_faces(steps, axis), sum, weight,
                  adjoint_transform(adjoint, own->divergence[axis], by_rate, own->work));
    }
    return adjoint_onto_grid(adjoint, own->onto_mesh[axis], sum);
}

void velocity_pull_start(Adjoint *adjoint) {
    Steps *steps = adjoint->steps;
    View by_rate = acoustics_of(steps)->by_rate;
    steps_forget(steps);
    if (adjoint->summed) correlate_rate(adjoint);
    if (steps->timing.is_exact) velocity_correct_rate(steps, by_rate);
    if (mesh_follows_jumps(steps->problem)) {
        array_multiply(on_samples(steps), by_rate, 1, by_rate, steps->wave.inverse_density);
        density_pull_filters(adjoint, jumps_start_filter, by_rate, NO_VIEW, NO_VIEW);
        array_multiply(on_samples(steps), by_rate, 1, by_rate, steps->density);
    }
    for (int a = 0; a < steps->problem->dims; a++) {
        View gradient = adjoint->pullback->motion[a];
        array_combine(on_grid(steps->simulation),
                      (Combination){gradient, .x = gradient, .x_weight = 1, .y = pull_motion(adjoint, a),
                                    .y_weight = mesh_direction(&steps->wave.mesh, a), .map = MAP_DENSITY,
                                    .power = 1});
    }
}

// A velocity's change since the start is a slope over the density. That slope needs the frames once more.
void velocity_pull_density(Adjoint *adjoint) {
    Steps *steps = adjoint->steps;
    Pullback *pullback = adjoint->pullback;
    const Batch *batch = &steps->simulation->batch;
    CellBox grid = on_grid(steps->simulation);
    steps_propagator.start(steps, (Pass){0, 1});
    for (int frame = 1; frame < steps->problem->frames && !queue_halted(adjoint->queue); frame++) {
        steps_propagator.advance(steps, frame);
        for (int a = 0; frame >= pullback->first_frame && a < steps->problem->dims; a++) {
            View change = velocity_read(steps, 1, a);
            if (steps->problem->starts_moving) array_add(grid, change, -1, batch->motion[a]);
            array_divide(grid, (Quotient){pullback->maps[MAP_DENSITY], .adds = true, -1, change,
                                          batch->maps[MAP_DENSITY], pullback_frame(pullback, frame, 1, a)});
        }
    }
}
