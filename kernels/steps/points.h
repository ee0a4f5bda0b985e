// Emitters and receivers. A stepper that does their work itself keeps to this order of operations.
//
// Before step n, each emitter in turn takes its term from p[n - 1], which that step subtracts:
//     before = fma(-(factor * (line weight * last weight)), signal[n], before)
// A line runs along the last axis, and its weight is the product of those of the outer axes. A receiver first
// sums its lines, for each node of the last axis, and then those nodes. All sums start from 0, and go through
// the box in order. Weights and signals are first rounded to `real`.
#ifndef WAVEGEN_POINTS_H
#define WAVEGEN_POINTS_H

#include "kernels/core/pack.h"
#include "kernels/steps/wave.h"

enum { RECEIVERS_A_ROW = 32 };

INLINE int point_cell(const Mesh *mesh, const Point *point, int axis, int node) {
    int cell = point->first[axis] + node, cells = mesh->axes[axis].lattice.cells;
    return cell < cells ? cell : cell - cells;
}

typedef struct {
    Row row;
    real weight;
} PointLine;

// In 2D, j is 0.
INLINE PointLine point_line(const Mesh *mesh, const Point *point, Row row, int i, int j) {
    PointLine line = {{row.sample, {point_cell(mesh, point, 0, i), 0}, row.lane}, (real)point->weights[0][i]};
    if (mesh->dims == 3) {
        line.row.at[1] = point_cell(mesh, point, 1, j);
        line.weight *= (real)point->weights[1][j];
    }
    return line;
}

INLINE int lines_across(const Mesh *mesh, const Point *point) {
    return mesh->dims == 3 ? point->count[1] : 1;
}

// Emitters may share cells, so a run's work is divided by line: a row takes the lines whose outer indices are
// its own, modulo `shares`. In 2D, the pieces of a line that a warp spans stand in for the second of those. A
// GPU would otherwise wait for each line in turn.
typedef struct {
    Wave wave;
    int shares;     // a power of two
    bool is_stress; // which of the emitters it is for
} Injection;

enum { POINT_PACKS = (POINT_NODES + PACK_CELLS - 1) / PACK_CELLS };

// An adjoint has an emitter for each receiver in every step. So a CPU takes all the whole packs that a line
// touches at once, with weights of 0 beyond the box, while each lane of a GPU takes one cell.
enum { LINE_PACKS = PACK_CELLS > 1 ? POINT_PACKS + 1 : 1 };

INLINE void inject_packs(const Injection *job, const Point *point, Row row, const real *factor, real *before,
                         const Pack *weights, int packs, Pack signal) {
    const Wave *wave = &job->wave;
    int64_t own[] = {wave->before.stride[0], wave->before.stride[1]};
    int64_t medium[] = {wave->factor.stride[0], wave->factor.stride[1]};
    for (int j = 0, others = job->shares - 1; j < lines_across(&wave->mesh, point); j++)
        for (int i = 0, count = point->count[0]; i < count; i++) {
            PointLine line = point_line(&wave->mesh, point, row, i, j);
            int x = line.row.at[0], y = line.row.at[1];
            if (((x ^ row.at[0]) | (wave->mesh.dims == 3 ? y ^ row.at[1] : 0)) & others) continue;
            real *target = before + x * own[0] + y * own[1];
            const real *factors = factor + x * medium[0] + y * medium[1];
            UNROLLED for (ptrdiff_t n = 0; n < LINE_PACKS; n++) if (n < packs) {
                Pack term = pack_load(factors + n * PACK_CELLS) * (pack_all(line.weight) * weights[n]);
                pack_store(target + n * PACK_CELLS,
                           pack_fma(-term, signal, pack_load(target + n * PACK_CELLS)));
            }
        }
}

INLINE void inject_point(const Injection *job, const Point *point, Row row, const real *factor,
                         real *before) {
    const Wave *wave = &job->wave;
    const Survey *survey = &wave->survey;
    int last = wave->mesh.dims - 1, cells = wave->mesh.axes[last].lattice.cells;
    Pack signal = pack_all((real)survey->signals[point->signal * survey->signal_length + wave->step]);
    for (int first = point->first[last], count = point->count[last]; first + count > 0; first -= cells) {
        int low = max_int(first, 0), high = min_int(first + count, cells);
        int from = low / PACK_CELLS, end = (high + PACK_CELLS - 1) / PACK_CELLS;
        FOR_CELLS (pack, row, from, LINE_PACKS > 1 ? from + 1 : end) {
            int z = pack * PACK_CELLS;
            if (last == 1 && (z / PACK_GAP ^ row.at[1]) & (job->shares - 1)) continue;
            real values[LINE_PACKS * PACK_CELLS] = {0};
            for (int cell = max_int(low, z); cell < min_int(high, z + LINE_PACKS * PACK_CELLS); cell++)
                values[cell - z] = (real)point->weights[last][cell - first];
            Pack weights[LINE_PACKS];
            UNROLLED for (ptrdiff_t n = 0; n < LINE_PACKS; n++) weights[n] =
                pack_load(values + n * PACK_CELLS);
            inject_packs(job, point, row, factor + z, before + z, weights, end - pack, signal);
        }
    }
}

// False only if none of the point's cells along an outer axis, or pieces along the last, is this share's.
INLINE bool may_meet(const Injection *job, const Point *point, int axis, int share) {
    int size = axis == job->wave.mesh.dims - 1 ? PACK_GAP : 1, first = point->first[axis];
    int end = first + point->count[axis], more = (end - 1) / size - first / size;
    bool wraps = end > job->wave.mesh.axes[axis].lattice.cells;
    return wraps | (((share - first / size) & (job->shares - 1)) <= more);
}

OPERATION void inject_row(const Batch *batch, Row row, const Injection *job) {
    enum { AT_ONCE = 32 }; // most emitters are of other shares, so their boxes are loaded and sifted together
    (void)batch;
    const Wave *wave = &job->wave;
    const RunPoints *run = &wave->survey.runs[row.sample];
    Row origin = {row.sample, {0, 0}, row.lane};
    const real *factor = view_row(&wave->factor, medium_row(wave, origin));
    real *before = view_row(&wave->before, origin);
    const Point *points = wave->survey.points + run->first_emitter;
    for (int64_t left = run->emitters; left > 0; left -= AT_ONCE, points += AT_ONCE) {
        uint32_t own = 0;
        int count = left < AT_ONCE ? (int)left : (int)AT_ONCE;
        OVERLAPPED for (int e = 0; e < count; e++) {
            const Point *point = &points[e];
            bool meets = PACK_CELLS > 1 ||
                         (may_meet(job, point, 0, row.at[0]) & (int)may_meet(job, point, 1, row.at[1]));
            own |= (uint32_t)(meets & (point->is_stress == job->is_stress)) << e;
        }
        for (int e = 0; own; e++, own >>= 1)
            if (own & 1) inject_point(job, &points[e], row, factor, before);
    }
}

// The sums of a point's lines, at so many cells from `from` on.
INLINE void sum_lines(const Wave *wave, const Point *point, Row row, int from, real *sums, int packs) {
    Pack totals[POINT_PACKS];
    UNROLLED for (int n = 0; n < POINT_PACKS; n++) totals[n] = pack_all(0);
    for (int i = 0; i < point->count[0]; i++)
        for (int j = 0; j < lines_across(&wave->mesh, point); j++) {
            PointLine line = point_line(&wave->mesh, point, row, i, j);
            const real *p = view_row(&wave->now, line.row) + from;
            UNROLLED for (ptrdiff_t n = 0; n < POINT_PACKS; n++) if (n < packs) totals[n] =
                pack_fma(pack_all(line.weight), pack_load(p + n * PACK_CELLS), totals[n]);
        }
    UNROLLED for (ptrdiff_t n = 0; n < POINT_PACKS; n++) pack_store(sums + n * PACK_CELLS, totals[n]);
}

OPERATION void record_row(const Batch *batch, Row row, const Wave *wave) {
    (void)batch;
    const Survey *survey = &wave->survey;
    const Point *points = survey->points + survey->runs[row.sample].first_receiver;
    real *records = view_row(&survey->records, row_moved(row, 0, 0)) +
                    wave->step / survey->every * survey->records.stride[0];
    int last = wave->mesh.dims - 1, cells = wave->mesh.axes[last].lattice.cells,
        from = row.at[0] * RECEIVERS_A_ROW;
    FOR_CELLS (r, row, from, min_int(from + RECEIVERS_A_ROW, survey->receivers)) {
        const Point *point = &points[r];
        real record = 0, sums[POINT_PACKS * PACK_CELLS];
        for (int node = 0, first = point->first[last]; node < point->count[last]; first = 0) {
            int count = min_int(point->count[last] - node, cells - first);
            sum_lines(wave, point, row, first, sums, (count + PACK_CELLS - 1) / PACK_CELLS);
            for (int n = 0; n < count; n++)
                record = real_fma((real)point->weights[last][node++], sums[n], record);
        }
        records[r] = record;
    }
}

#endif
