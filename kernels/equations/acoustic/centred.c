// The velocity on a mesh that follows jumps: see centred.h. Its momentum is only the change since the start.
#include "kernels/equations/acoustic/operations.def"
#include "kernels/equations/acoustic/stepping.h"
#include "kernels/steps/jumps.h"

static void centre(Steps *steps, Operation operation, Centring job) {
    Simulation *simulation = steps->simulation;
    simulation_run(simulation, operation, mesh_rows(&steps->wave.mesh, simulation->batch.samples, -1), &job);
}

// Filters commute with differences, so the divergence is taken of the configured cells' own values, and then
// interpolated as a pressure is.
void centred_load_rate(Steps *steps) {
    const Problem *problem = steps->problem;
    const Wave *wave = &steps->wave;
    Acoustics *acoustics = acoustics_of(steps);
    View rate = acoustics->rate, divergence = steps->filtered[0];
    for (int a = 0; a < problem->dims; a++) {
        const MeshAxis *axis = &wave->mesh.axes[a];
        transform_into(steps->simulation, &steps->to_mesh, &steps->scratch,
                       steps->simulation->batch.motion[a], acoustics->work);
        centre(steps, centred_divergence_operation,
               (Centring){jumps_passage(steps, a), acoustics->work, divergence,
                          copysign(axis->scale, axis->lattice.step)});
        steps_combine(steps, -1,
                      (Combination){rate, .x = a ? rate : (View){0}, .x_weight = 1,
                                    .y = jumps_series(steps, steps->simulation, a, SERIES_CENTRAL,
                                                      MOST_SERIES_RADIUS, divergence),
                                    .y_weight = -wave->mesh.unit / problem->plan.dt, .map = MAP_DENSITY,
                                    .power = 1});
    }
    steps_combine(steps, -1,
                  (Combination){rate, .y = jumps_interpolate(steps, rate), .y_weight = 1,
                                .coefficient = wave->inverse_density});
    steps_combine(steps, -1, (Combination){rate, .y = rate, .y_weight = 1, .coefficient = wave->factor});
}

// Verlet's and leapfrog's stored velocity is the mean of a cell's two faces.
void centred_end_frame(Steps *steps) {
    const Problem *problem = steps->problem;
    const Mesh *mesh = &steps->wave.mesh;
    Acoustics *acoustics = acoustics_of(steps);
    View integral = jumps_for_reading(steps, steps->simulation, frames_sum(&steps->frames, steps->frame, 1));
    Series series = steps->timing.is_exact ? SERIES_CENTRAL : SERIES_STAGGERED;
    for (int a = 0; a < mesh->dims; a++)
        centre(steps, centred_flux_operation,
               (Centring){jumps_passage(steps, a),
                          jumps_series(steps, steps->simulation, a, series, mesh->radius - 1, integral),
                          acoustics->momentum[a], -problem->plan.dt / mesh->unit * mesh->axes[a].scale,
                          .adds = steps->frame > 1, problem->obstacles == SIDE_FREE, acoustics->corners[a]});
}
