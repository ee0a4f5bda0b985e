// Row operations that transpose the sums of steps, the receivers, the storing and the rendering.
#ifndef WAVEGEN_ADJOINT_TRANSPOSES_H
#define WAVEGEN_ADJOINT_TRANSPOSES_H

#include "kernels/output/faults.h"
#include "kernels/probes/sums.h"
#include "kernels/render/given.h"

// Transposes add_history: each step of the history gets its share of the sums.
OPERATION void spread_sums_row(const Batch *batch, Row row, const Summing *job) {
    (void)batch;
    enum { AT_ONCE = MOST_HISTORY / 2 };
    const Summing own = *job; // a copy, which no store can change
    const real *ring = view_row(&own.ring, row);
    real *history = view_row(&own.history.slots, row);
    int first_place = own.first % own.ring_size;
    for (int first = 0; first < own.history.count; first += AT_ONCE)
        FOR_PACKS (z, row, own.cells) {
            Pack steps[AT_ONCE];
            UNROLLED for (int s = 0; s < AT_ONCE; s++) steps[s] = pack_all(0);
            const real *weights = summing_weights(&own, row) + first;
            for (int n = 0, place = first_place; n < own.count; n++, weights += MOST_HISTORY) {
                Pack sum = pack_load(ring + place * own.history.gap + z);
                place = place + 1 < own.ring_size ? place + 1 : 0;
                UNROLLED for (int s = 0; s < AT_ONCE; s++) steps[s] =
                    pack_fma(pack_all(weights[s]), sum, steps[s]);
            }
            UNROLLED for (int s = 0; s < AT_ONCE; s++)
                pack_store(history + (first + s) * own.history.gap + z, steps[s]);
        }
}

// Transposes add_step, and feeds the result to the next step.
typedef struct {
    Summing sums; // its history is wave.before
    View factor;
} Feeding;

OPERATION void feed_sums_row(const Batch *batch, Row row, const Feeding *job) {
    (void)batch;
    const Summing *sums = &job->sums;
    real *before = view_row(&sums->history.slots, row);
    const real *factor = view_row(&job->factor, row);
    for (int n = 0, cells = sums->cells; n < sums->count; n++) {
        const real *sum =
            view_row(&sums->ring, row) + (sums->first + n) % sums->ring_size * sums->history.gap;
        Pack weight = pack_all(-summing_weights(sums, row)[n]);
        FOR_PACKS (z, row, cells)
            pack_store(before + z,
                       pack_fma(weight * pack_load(factor + z), pack_load(sum + z), pack_load(before + z)));
    }
}

// Makes each run's receivers its emitters, whose signals are rows of `traces` from the last to the first.
typedef struct {
    Survey forward; // the forward run's
    Point *points;
    RunPoints *runs;
    double *signals;
    View traces;
    int64_t last_row, length;
} Reversal;

// One row for each run and receiver.
OPERATION void reverse_receivers_row(const Batch *batch, Row row, const Reversal *job) {
    (void)batch;
    int64_t first = (int64_t)row.sample * job->forward.receivers, point = first + row.at[0];
    if (row.lane == 0) {
        job->points[point] = job->forward.points[job->forward.runs[row.sample].first_receiver + row.at[0]];
        job->points[point].signal = (int)point;
    }
    if (row.lane == 0 && point == first) {
        job->runs[row.sample].first_emitter = first;
        job->runs[row.sample].emitters = job->forward.receivers;
    }
    const real *values = view_row(&job->traces, row_moved(row, 0, 0)) + row.at[0];
    double *signal = job->signals + point * job->length;
    FOR_CELLS (m, row, 0, (int)job->length) signal[m] = values[(job->last_row - m) * job->traces.stride[0]];
}

// A caller's array on the solver's device, in which each sample's values are dense. The numbers count values.
typedef struct {
    void *memory;
    GivenType type;
    int64_t first, sample_stride;
} Dense;

// The arguments of a copy between a Dense array and one of the solver's.
typedef struct {
    View own;
    Dense theirs;
    int lines, cells;  // the sizes of the second outer axis and of the last axis
    int step;          // from one cell's value to the next
    StoreFlags *flags; // of each sample's gradients
} Exchange;

INLINE int64_t exchange_place(const Exchange *job, Row row) {
    return job->theirs.first + row.sample * job->theirs.sample_stride +
           ((int64_t)row.at[0] * job->lines + row.at[1]) * job->cells * job->step;
}

OPERATION void add_cotangent_row(const Batch *batch, Row row, const Exchange *job) {
    (void)batch;
    real *own = view_row(&job->own, row);
    int64_t place = exchange_place(job, row);
    const void *theirs = job->theirs.memory;
    int cells = job->cells;
    if (job->theirs.type == GIVEN_FLOAT32 && job->step == 1)
        FOR_CELLS (z, row, 0, cells) own[z] += ((const float *)theirs)[place + z];
    else
        FOR_CELLS (z, row, 0, cells)
            own[z] += (real)widened(theirs, job->theirs.type, place + (int64_t)z * job->step);
}

// Devices may differ in the sign of zero, which adding 0 removes.
OPERATION void store_gradient_row(const Batch *batch, Row row, const Exchange *job) {
    (void)batch;
    const real *own = view_row(&job->own, row);
    int64_t place = exchange_place(job, row);
    int is_bad = 0;
    FOR_CELLS (z, row, 0, job->cells) is_bad |= own[z] * 0 != 0;
    if (is_bad) raise_flag(&job->flags[row.sample].not_finite);
    if (job->theirs.type == GIVEN_FLOAT32)
        FOR_CELLS (z, row, 0, job->cells) ((float *)job->theirs.memory)[place + z] = (float)own[z] + 0.0f;
    else
        FOR_CELLS (z, row, 0, job->cells) ((double *)job->theirs.memory)[place + z] = own[z] + 0.0;
}

typedef struct {
    View maps[MAX_MAPS], motion[MAX_DIMS];
    bool has_fronts; // the start's velocity is drawn, and so is its pressure over density times speed
} Gradients;

// The chain rule for what the renderer makes of the materials: a front's velocity, and other materials.
OPERATION void chain_materials_row(const Batch *batch, Row row, const Gradients *job) {
    int cells = last_axis(batch)->size;
    for (int a = 0; job->has_fronts && a < batch->grid.dims; a++)
        for (MapNumber m = FIRST_MATERIAL; m < FIRST_MATERIAL + 2; m++) {
            const real *motion = view_row(&batch->motion[a], row),
                       *by_motion = view_row(&job->motion[a], row);
            const real *values = view_row(&batch->maps[m], row);
            real *target = view_row(&job->maps[m], row);
            FOR_CELLS (z, row, 0, cells) target[z] -= by_motion[z] * motion[z] / values[z];
        }
    for (MapNumber m = FIRST_MATERIAL; m < MAX_MAPS; m++) {
        const Map *map = &batch->recipes[row.sample].maps[m];
        if (!map->follows) continue;
        const real *leader = view_row(&batch->maps[map->follows], row);
        const real *follower = view_row(&batch->maps[m], row), *by_follower = view_row(&job->maps[m], row);
        real *target = view_row(&job->maps[map->follows], row);
        real power = (real)(map->modulus > 0 ? -0.5 : map->power);
        FOR_CELLS (z, row, 0, cells) target[z] += power * by_follower[z] * (follower[z] / leader[z]);
    }
}

#endif
