// Row operations that sum the field: over the steps, which makes frames, and over the domain.
#ifndef WAVEGEN_SUMS_H
#define WAVEGEN_SUMS_H

#include "kernels/core/pack.h"
#include "kernels/steps/wave.h"

// A sum is one chain of multiply-adds, each of which waits for the one before. So several go side by side.
// With AVX2, loading a weight takes as long as using it twice.
enum { SUMS_AT_ONCE = 4, SUM_PACKS = sizeof(Pack) == 32 ? 2 : 1 };

// Adds kept steps to sums, which take turns in a ring of arrays.
typedef struct {
    History history;
    int cells;           // of a row
    View ring;           // its first array; the others follow at the history's gap
    int ring_size;       // in arrays
    int first, count;    // the sums, in the order of their numbers
    int first_new;       // from this one on they start from zero
    const void *weights; // [sum][slot]
    int64_t weight_gap;  // from one run's to the next's; 0 if all share them
} Summing;

INLINE const real *summing_weights(const Summing *job, Row row) {
    return (const real *)job->weights + row.sample * job->weight_gap;
}

// The field itself is the one kept step. Each sum takes a whole row in turn.
OPERATION void add_step_row(const Batch *batch, Row row, const Summing *job) {
    (void)batch;
    const real *step = view_row(&job->history.slots, row);
    for (int n = 0, cells = job->cells; n < job->count; n++) {
        real *target = view_row(&job->ring, row) + (job->first + n) % job->ring_size * job->history.gap;
        Pack weight = pack_all(summing_weights(job, row)[n]);
        bool is_new = job->first + n >= job->first_new;
        FOR_PACKS (z, row, cells)
            pack_store(target + z,
                       pack_fma(weight, pack_load(step + z), is_new ? pack_all(0) : pack_load(target + z)));
    }
}

// Adds the kept steps' packs at z to some sums, from number n of the job's on. The first lies at *place in
// the ring.
INLINE void add_to_sums(const Summing *job, Pack values[][SUM_PACKS], real *ring, int n, int count,
                        int *place) {
    const real *weights = (const real *)job->weights + (ptrdiff_t)n * MOST_HISTORY;
    Pack sums[SUMS_AT_ONCE][SUM_PACKS];
    real *targets[SUMS_AT_ONCE];
    UNROLLED for (int i = 0; i < count; i++) {
        targets[i] = ring + *place * job->history.gap;
        *place = *place + 1 < job->ring_size ? *place + 1 : 0;
        pack_prefetch(targets[i]);
        UNROLLED for (ptrdiff_t p = 0; p < SUM_PACKS; p++) sums[i][p] =
            job->first + n + i < job->first_new ? pack_load(targets[i] + p * PACK_CELLS) : pack_all(0);
    }
    UNROLLED for (int s = 0; s < MOST_HISTORY; s++) UNROLLED for (int i = 0; i < count; i++)
        UNROLLED for (int p = 0; p < SUM_PACKS; p++) sums[i][p] =
            pack_fma(pack_all(weights[i * MOST_HISTORY + s]), values[s][p], sums[i][p]);
    UNROLLED for (int i = 0; i < count; i++) UNROLLED for (ptrdiff_t p = 0; p < SUM_PACKS; p++)
        pack_store(targets[i] + p * PACK_CELLS, sums[i][p]);
}

OPERATION void add_history_row(const Batch *batch, Row row, const Summing *job) {
    (void)batch;
    Summing own = *job; // a copy, which no store can change
    own.weights = summing_weights(job, row);
    const real *history = view_row(&own.history.slots, row);
    real *ring = view_row(&own.ring, row);
    int first_place = own.first % own.ring_size;
    FOR_PACKS (part, row, (own.cells + SUM_PACKS - 1) / SUM_PACKS) {
        int64_t z = (int64_t)part * SUM_PACKS;
        Pack values[MOST_HISTORY][SUM_PACKS];
        UNROLLED for (int s = 0; s < MOST_HISTORY; s++) {
            const real *step = history + s * own.history.gap + z;
            UNROLLED for (ptrdiff_t p = 0; p < SUM_PACKS; p++) values[s][p] =
                s < own.history.count ? pack_load(step + p * PACK_CELLS) : pack_all(0);
            pack_prefetch(step);
        }
        int n = 0, place = first_place;
        for (; n + SUMS_AT_ONCE <= own.count; n += SUMS_AT_ONCE)
            add_to_sums(&own, values, ring + z, n, SUMS_AT_ONCE, &place);
        for (; n < own.count; n++) add_to_sums(&own, values, ring + z, n, 1, &place);
    }
}

// Ends a stage of spectra.h. Each run has `count` plain sums, then as many faded ones, and then as many
// results. The new result is plain - faded, and the faded sum's array takes the old result.
typedef struct {
    View sums;
    int64_t gap;
    int count, cells;
    const uint8_t *is_settled; // for each run; it then keeps its results
} Tapering;

OPERATION void taper_sums_row(const Batch *batch, Row row, const Tapering *job) {
    (void)batch;
    for (int n = 0; n < job->count && !job->is_settled[row.sample]; n++) {
        real *plain = view_row(&job->sums, row) + n * job->gap;
        real *faded = plain + job->count * job->gap, *result = faded + job->count * job->gap;
        FOR_CELLS (z, row, 0, job->cells) {
            real before = result[z];
            result[z] = plain[z] - faded[z];
            faded[z] = before;
        }
    }
}

// The sums over the domain of p^2 / factor, and of (p - before)^2 / factor. They are kept apart for each lane
// of a warp, so that every device adds in the same order.
enum { NORM_LANES = 32, NORMS = 2, NORM_BYTES = sizeof(double) * NORMS * NORM_LANES };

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
                double weight = job->has_factor && factor[z + lane] > 0 ? 1 / (double)factor[z + lane] : 1;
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
