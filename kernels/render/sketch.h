// Reduces a caller's array to a few lines along one axis, so that the host can afford their spectrum.
//
// Each is a sum of the array's own lines, with a pseudo-random sign for each: a count sketch. The products
// of different lines cancel on average, so the sums have about the power spectrum of the whole array, and no
// cell is missed. The order of each sum is fixed, so every device gives the same bits.
#ifndef WAVEGEN_RENDER_SKETCH_H
#define WAVEGEN_RENDER_SKETCH_H

#include "kernels/render/given.h"

enum { SKETCH_LINES = 16 };

// Run it with a grid of FLOAT64. Along the last axis, a row is one of the sums, and the target is
// [line][cell]. Along another, a row is a cell of that axis, and the target is [cell][line].
typedef struct {
    GivenArray source;
    int axis;
    Range range; // a value outside it makes a sum along the last axis NaN
    double *target;
    int64_t target_stride; // between samples
} Sketching;

INLINE double with_random_sign(double value, uint32_t line) {
    uint32_t hash = (line + 1) * 0x9E3779B1U;
    hash = (hash ^ hash >> 15) * 0x85EBCA6BU;
    return bits_double(double_bits(value) ^ (uint64_t)(hash >> 31) << 63);
}

INLINE void sketch_along(const Grid *grid, Row row, const Sketching *job, GivenType type, int64_t step) {
    int count = grid->axes[grid->dims - 1].size, inner = grid->dims == 3 ? grid->axes[1].size : 1;
    GivenArray values = job->source;
    double *sums = job->target + row.sample * job->target_stride + (int64_t)row.at[0] * count;
    double low = job->range.low, high = job->range.high;
    FOR_CELLS (z, row, 0, count) sums[z] = 0;
    for (int64_t line = row.at[0]; line < (int64_t)grid->axes[0].size * inner; line += SKETCH_LINES) {
        int64_t from = row.sample * job->source.sample_stride + line / inner * job->source.stride[0] +
                       line % inner * job->source.stride[1];
        double sign = with_random_sign(1, (uint32_t)line);
        FOR_CELLS (z, row, 0, count) {
            double value = given_value(values, type, from + z * step);
            uint64_t is_outside = (uint64_t)(value < low) | (uint64_t)(value > high);
            sums[z] += bits_double(double_bits(sign * value) | -is_outside);
        }
    }
}

INLINE void sketch_across(const Grid *grid, Row row, const Sketching *job, GivenType type, int64_t step) {
    int count = grid->axes[grid->dims - 1].size, others = grid->dims == 3 ? grid->axes[!job->axis].size : 1;
    GivenArray values = job->source;
    double *sums = job->target + row.sample * job->target_stride + (int64_t)row.at[0] * SKETCH_LINES;
    FOR_CELLS (b, row, 0, SKETCH_LINES) sums[b] = 0;
    for (int other = 0; other < others; other++) {
        int64_t from = row.sample * job->source.sample_stride + row.at[0] * job->source.stride[job->axis] +
                       other * job->source.stride[!job->axis];
        uint32_t line = (uint32_t)other * (uint32_t)count;
        int z = 0;
        for (; z + SKETCH_LINES <= count; z += SKETCH_LINES)
            FOR_CELLS (b, row, 0, SKETCH_LINES)
                sums[b] += with_random_sign(given_value(values, type, from + (z + b) * step),
                                            line + (uint32_t)(z + b));
        FOR_CELLS (b, row, 0, count - z)
            sums[b] +=
                with_random_sign(given_value(values, type, from + (z + b) * step), line + (uint32_t)(z + b));
    }
}

INLINE void sketch_values(const Grid *grid, Row row, const Sketching *job, GivenType type, int64_t step) {
    if (job->axis == grid->dims - 1)
        sketch_along(grid, row, job, type, step);
    else
        sketch_across(grid, row, job, type, step);
}

// The common cases have loops of their own, which become vector code.
OPERATION void sketch_row(const Batch *batch, Row row, const Sketching *job) {
    if (sizeof(real) != sizeof(double)) return;
    int64_t step = job->source.stride[batch->grid.dims - 1];
    if (step == 1 && job->source.type == GIVEN_FLOAT32)
        sketch_values(&batch->grid, row, job, GIVEN_FLOAT32, 1);
    else if (step == 1 && job->source.type == GIVEN_FLOAT64)
        sketch_values(&batch->grid, row, job, GIVEN_FLOAT64, 1);
    else
        sketch_values(&batch->grid, row, job, job->source.type, step);
}

#endif
