// From the solver's arrays to stored values: area averages, rounding, and the check that all is finite.
#ifndef WAVEGEN_PHYSICS_STORE_H
#define WAVEGEN_PHYSICS_STORE_H

#include "kernels/physics/row.h"

#include <float.h>

// The cells that stored cell j covers. Its edges count in units of 1 / (2 stored) cells, so they are exact.
typedef struct {
    double left, right, cell;
    int first, end;
} Cover;

INLINE Cover cover_of(const Axis *axis, int j) {
    Cover cover;
    cover.cell = 2.0 * axis->stored;
    cover.left = 2.0 * j * axis->size - (axis->low == SIDE_PERIODIC ? axis->size - axis->stored : 0);
    cover.right = cover.left + 2.0 * axis->size;
    cover.first = (int)floor(cover.left / cover.cell);
    cover.end = (int)ceil(cover.right / cover.cell);
    return cover;
}

INLINE real cover_weight(const Cover *cover, int i) {
    double left = i * cover->cell, right = left + cover->cell;
    double overlap =
        (right < cover->right ? right : cover->right) - (left > cover->left ? left : cover->left);
    return (real)overlap * (1 / (real)(cover->right - cover->left));
}

INLINE int wrapped_cell(const Axis *axis, int i) {
    return i < 0 ? i + axis->size : i;
}

// Over the outer axes: a stored row, still of the domain's length.
OPERATION void average_across_row(const Pass *pass, Row row) {
    const Axis *x = &pass->grid.axes[0], *y = &pass->grid.axes[1];
    Cover x_cover = cover_of(x, row.at[0]), y_cover = {0, 1, 1, 0, 1};
    if (pass->grid.dims == 3) y_cover = cover_of(y, row.at[1]);
    real *sums = view_row(&pass->target, row);
    int cells = last_axis(pass)->size;
    FOR_CELLS (z, row, 0, cells) sums[z] = 0;
    for (int i = x_cover.first; i < x_cover.end; i++)
        for (int j = y_cover.first; j < y_cover.end; j++) {
            Row source = {row.sample, {wrapped_cell(x, i), wrapped_cell(y, j)}, row.lane};
            const real *values = view_row(&pass->source, source);
            real weight = cover_weight(&x_cover, i) * cover_weight(&y_cover, j);
            FOR_CELLS (z, row, 0, cells) sums[z] = real_fma(weight, values[z], sums[z]);
        }
}

OPERATION void average_along_row(const Pass *pass, Row row) {
    const Axis *axis = last_axis(pass);
    const real *values = view_row(&pass->source, row);
    real *averages = view_row(&pass->target, row);
    FOR_CELLS (j, row, 0, axis->stored) {
        Cover cover = cover_of(axis, j);
        real sum = 0;
        for (int i = cover.first; i < cover.end; i++)
            sum = real_fma(cover_weight(&cover, i), values[wrapped_cell(axis, i)], sum);
        averages[j] = sum;
    }
}

// To nearest, ties to even.
INLINE real round_mantissa(real value, int dropped) {
#if REAL_BITS == 64
    uint64_t bits = double_bits(value), mask = ((uint64_t)1 << dropped) - 1;
    return bits_double((bits + (mask >> 1) + ((bits >> dropped) & mask & 1)) & ~mask);
#else
    uint32_t bits = float_bits(value), mask = ((uint32_t)1 << dropped) - 1;
    return bits_float((bits + (mask >> 1) + ((bits >> dropped) & mask & 1)) & ~mask);
#endif
}

// Kernels may differ in the sign of zero, and devices in flushing, so neither reaches a file.
INLINE real flush_to_zero(real value, real smallest) {
    return real_abs(value) < smallest ? 0 : value;
}

INLINE uint16_t half_bits(float value) {
    uint32_t sign = float_bits(value) >> 16 & 0x8000, size = float_bits(value) & 0x7fffffff;
    uint32_t normal = (size - 0x38000000 + 0xfff + (size >> 13 & 1)) >> 13;
    uint32_t subnormal = float_bits(bits_float(size) + 0.5f) - 0x3f000000; // the sum does the rounding
    uint32_t half = size < 0x38800000 ? subnormal : normal < 0x7c00 ? normal : 0x7c00;
    return (uint16_t)(half ? half | sign : 0);
}

INLINE Fault store_cells(const Pass *pass, Row row, NumberType dtype, int64_t place, int64_t stride) {
    const int bits = sizeof(real) == 8 ? 52 : 23;
    const real largest = (real)(sizeof(real) == 8 ? DBL_MAX : FLT_MAX);
    const real limit = dtype == FLOAT16 ? (real)65519.996 : dtype == FLOAT32 ? (real)FLT_MAX : largest;
    const real smallest = (real)(dtype == FLOAT64 && sizeof(real) == 8 ? DBL_MIN : FLT_MIN);
    // Converting a float to a half rounds by itself.
    int dropped = dtype == FLOAT16 && bits == 23 && pass->mantissa_bits == 10
                      ? 0
                      : max_int(bits - pass->mantissa_bits, 0);
    const real *values = view_row(&pass->source, row);
    void *stored = pass->placement.first;
    int cells = last_axis(pass)->stored, infinite = 0, overflow = 0;
    FOR_CELLS (z, row, 0, cells) {
        real value = flush_to_zero(round_mantissa(values[z], dropped), smallest);
        infinite |= !(real_abs(values[z]) <= largest);
        overflow |= !(real_abs(value) <= limit);
        if (dtype == FLOAT16) ((uint16_t *)stored)[place + z * stride] = half_bits((float)value);
        if (dtype == FLOAT32) ((float *)stored)[place + z * stride] = (float)value;
        if (dtype == FLOAT64) ((double *)stored)[place + z * stride] = value;
    }
    return infinite ? FAULT_NOT_FINITE : overflow ? FAULT_OVERFLOW : FAULT_NONE;
}

INLINE Fault store_strided(const Pass *pass, Row row, int64_t place, int64_t stride) {
    return pass->dtype == FLOAT16   ? store_cells(pass, row, FLOAT16, place, stride)
           : pass->dtype == FLOAT32 ? store_cells(pass, row, FLOAT32, place, stride)
                                    : store_cells(pass, row, FLOAT64, place, stride);
}

OPERATION void store_row(const Pass *pass, Row row) {
    const Grid *grid = &pass->grid;
    int64_t line = grid->dims == 2 ? row.at[0] : (int64_t)row.at[0] * grid->axes[1].stored + row.at[1];
    int64_t stride = pass->placement.cell_stride;
    int64_t place = row.sample * pass->placement.sample_stride + line * last_axis(pass)->stored * stride;
    Fault fault = stride == 1 ? store_strided(pass, row, place, 1) : store_strided(pass, row, place, stride);
    if (fault == FAULT_NONE) return;
    int *flag = &pass->faults[2 * row.sample + (fault == FAULT_NOT_FINITE)];
#ifdef __CUDACC__
    *flag = 1;
#else
    __atomic_store_n(flag, 1, __ATOMIC_RELAXED);
#endif
}

#endif
