// The profile of the absorbing layer (update.h), tabulated once for each sample.
//
// With d the depth from 0 to 1, N the cells of one side's part, C the Courant number of that side's fastest
// cell, and S the steps of the run:
//     sigma dt = C max(2.5, N^2 / 90) d^(4 - 9 / N)
//     kappa = 1 + (2 + N^3 / 256) d^10
//     alpha dt = 0.5 / S + shift
//     loss = C min(S / 30000, 2) d^(3 N)
// sigma absorbs what meets the layer head on. kappa makes the last cells stand for many, in which evanescent
// tails die out and grazing waves stay. alpha spares only periods longer than the run, and with them the
// drift that rounding would start. The loss outweighs what trapped waves gain, which takes many steps.
// The numbers were fitted to runs in boxes, ducts and strips, with layers of 5 to 29 cells.
#ifndef WAVEGEN_LAYER_H
#define WAVEGEN_LAYER_H

#include "kernels/steps/wave.h"

typedef struct {
    Wave wave;
    int axis;
    double steps; // of the run
    double shift; // spares longer periods too, and in return absorbs grazing and evanescent waves better
} Profiling;

// The highest Courant number of the cells at one index of the axis. One profile must serve a whole side, or
// the layer would not be matched.
INLINE double fastest_courant(const Profiling *job, Row row, int index) {
    const Mesh *mesh = &job->wave.mesh;
    int first[MAX_DIMS], end[MAX_DIMS], last = mesh->dims - 1;
    for (int a = 0; a < MAX_DIMS; a++) {
        first[a] = a == job->axis ? index : 0;
        end[a] = a == job->axis || a > last ? first[a] + 1 : mesh->axes[a].lattice.cells;
    }
    real most = 0;
    for (row.at[0] = first[0]; row.at[0] < end[0]; row.at[0]++)
        for (row.at[1] = last == 2 ? first[1] : 0; row.at[1] < (last == 2 ? end[1] : 1); row.at[1]++)
            for (int z = first[last]; z < end[last]; z++) {
                real square = view_row(&job->wave.factor, row)[z];
                if (mesh->has_links) square *= view_row(&job->wave.inverse_density, row)[z];
                most = square > most ? square : most;
            }
    return sqrt((double)most) * mesh->axes[job->axis].scale;
}

// One row for each sample.
OPERATION void tabulate_layer_row(const Batch *batch, Row row, const Profiling *job) {
    (void)batch;
    const MeshAxis *axis = &job->wave.mesh.axes[job->axis];
    bool serves_both = axis->lattice.low == END_WRAPS;
    double cells = serves_both ? axis->layer / 2.0 : axis->layer;
    double inner = fastest_courant(job, row, axis->layer - 1);
    double outer = serves_both ? fastest_courant(job, row, 0) : inner;
    FOR_CELLS (i, row, 0, axis->layer) profile_row(&job->wave, row.sample, job->axis, LAYER_INSIDE)[i] = 1;
    FOR_CELLS (i, row, 0, axis->layer)
        for (int at_cells = 0; at_cells < 2; at_cells++) {
            double from_start = i + 0.5 + (at_cells ? 0 : axis->first_place);
            bool is_outer = from_start < axis->layer - cells;
            double depth = fmax(is_outer ? from_start : axis->layer - from_start, 0.0) / cells;
            double courant = is_outer ? outer : inner;
            double sigma = courant * fmax(2.5, cells * cells / 90) * power_of(depth, 4 - 9 / cells);
            double kappa = 1 + (2 + cells * cells * cells / 256) * power_of(depth, 10);
            double loss = courant * fmin(job->steps / 3e4, 2.0) * power_of(depth, 3 * cells);
            double alpha = 0.5 / job->steps + job->shift;
            // Each follows from the others as they were rounded. Otherwise a steady slope could come out of
            // the layer with its sign reversed, and grow.
            real direct = (real)(1 / kappa - 1), undamped = (real)(1 / (1 + sigma / kappa));
            int tables = at_cells ? LAYER_AT_CELLS : LAYER_ON_FACES;
            profile_row(&job->wave, row.sample, job->axis, tables + LAYER_KEPT)[i] =
                (real)(undamped / (1 + alpha));
            profile_row(&job->wave, row.sample, job->axis, tables + LAYER_GAINED)[i] =
                (undamped - 1) * (1 + direct);
            profile_row(&job->wave, row.sample, job->axis, tables + LAYER_DIRECT)[i] = direct;
            if (at_cells)
                profile_row(&job->wave, row.sample, job->axis, LAYER_LOSS)[i] = 1 - (real)(1 / (1 + loss));
        }
}

#endif
