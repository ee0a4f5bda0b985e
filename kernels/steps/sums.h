// Row operations that sum the field: over the steps, which makes frames, and over the domain.
#ifndef WAVEGEN_SUMS_H
#define WAVEGEN_SUMS_H

#include "kernels/core/pack.h"
#include "kernels/steps/wave.h"

enum { MOST_HISTORY = 16 };

// Adds kept steps to sums, which take turns in a ring of arrays.
typedef struct {
    History history;
    int cells;           // of a row
    View ring;           // its first array; the others follow at the history's gap
    int ring_size;       //
    int first, count;    // the sums, in the order of their numbers
    int first_new;       // from this one on they start from zero
    const void *weights; // [sum][slot]
} Summing;

INLINE void add_slots(Row row, const Summing *job, int slots) {
    const real *history = view_row(&job->history.slots, row);
    real *ring = view_row(&job->ring, row);
    int64_t gap = job->history.gap;
    int count = job->history.count;
    FOR_PACKS(z, row, job->cells) {
        Pack values[MOST_HISTORY];
        UNROLLED for (int s = 0; s < slots; s++) values[s] =
            s < count ? pack_load(history + s * gap + z) : pack_all(0);
        UNROLLED for (int s = 0; slots > 1 && s < slots; s++) pack_prefetch(history + s * gap + z);
        const real *weights = (const real *)job->weights;
        for (int n = 0, place = job->first % job->ring_size; n < job->count; n++, weights += slots) {
            real *target = ring + place * gap + z;
            if (slots > 1) pack_prefetch(target);
            Pack sum = job->first + n < job->first_new ? pack_load(target) : pack_all(0);
            UNROLLED for (int s = 0; s < slots; s++) sum = pack_fma(pack_all(weights[s]), values[s], sum);
            pack_store(target, sum);
            place = place + 1 < job->ring_size ? place + 1 : 0;
        }
    }
}

OPERATION void add_step_row(const Batch *batch, Row row, const Summing *job) {
    (void)batch;
    add_slots(row, job, 1);
}

OPERATION void add_history_row(const Batch *batch, Row row, const Summing *job) {
    (void)batch;
    add_slots(row, job, MOST_HISTORY);
}

// The sums over the domain of p^2 / factor, and of (p - before)^2 / factor. They are kept apart for each lane
// of a warp, so that every device adds in the same order.
enum { NORM_LANES = 32, NORMS = 2 };

typedef struct {
    Wave wave;
    bool has_factor;           // or else it counts as 1
    double *by_plane, *totals; // [run][x][norm][lane] and [run][norm][lane]
} Norms;

INLINE double *norms_of_plane(const Norms *job, int run, int x) {
    return job->by_plane + ((int64_t)run * job->wave.mesh.axes[0].lattice.cells + x) * NORMS * NORM_LANES;
}

// One row for each index of the first axis.
OPERATION void plane_norms_row(const Batch *batch, Row row, const Norms *job) {
    (void)batch;
    const Wave *wave = &job->wave;
    const MeshAxis *y = &wave->mesh.axes[1], *along = &wave->mesh.axes[wave->mesh.dims - 1];
    double *sums = norms_of_plane(job, row.sample, row.at[0]);
    FOR_CELLS (lane, row, 0, NORMS * NORM_LANES) sums[lane] = 0;
    for (row.at[1] = y == along ? 0 : y->layer; row.at[1] < (y == along ? 1 : y->lattice.cells);
         row.at[1]++) {
        const real *now = view_row(&wave->now, row), *before = view_row(&wave->before, row);
        const real *factor = view_row(&wave->factor, medium_row(wave, row));
        for (int z = along->layer; z < along->lattice.cells; z += NORM_LANES)
            FOR_CELLS (lane, row, 0, min_int(NORM_LANES, along->lattice.cells - z)) {
                double p = now[z + lane], change = p - before[z + lane];
                double weight = job->has_factor ? 1 / (double)factor[z + lane] : 1;
                sums[lane] += weight * p * p;
                sums[NORM_LANES + lane] += weight * change * change;
            }
    }
}

OPERATION void total_norms_row(const Batch *batch, Row row, const Norms *job) {
    (void)batch;
    const MeshAxis *axis = &job->wave.mesh.axes[0];
    FOR_CELLS (lane, row, 0, NORMS * NORM_LANES) {
        double sum = 0;
        for (int x = axis->layer; x < axis->lattice.cells; x++)
            sum += norms_of_plane(job, row.sample, x)[lane];
        job->totals[(int64_t)row.sample * NORMS * NORM_LANES + lane] = sum;
    }
}

#endif
