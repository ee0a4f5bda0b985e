// From the solver's arrays to stored values: rounding, and the flags of faults.h.
#ifndef WAVEGEN_STORE_H
#define WAVEGEN_STORE_H

#include "kernels/core/row.h"
#include "kernels/output/faults.h"

#include <float.h>

typedef struct {
    View source;
    Placement placement;
    NumberType dtype;
    int mantissa_bits;

    StoreFlags *flags;                  // for each sample
    double least_value, velocity_noise; // see faults.h
    int output, component;
    bool is_material, is_velocity;
    bool is_last_of_main; // the main field's last frame
    unsigned impedance;   // for the main field: bit m for each material m in the product p / velocity
} Store;

// Drops the mantissa's last bits, rounding to nearest with ties to even.
INLINE real round_mantissa(real value, int dropped) {
#if REAL_BITS == 64
    uint64_t bits = double_bits(value), mask = ((uint64_t)1 << dropped) - 1;
    return bits_double((bits + (mask >> 1) + ((bits >> dropped) & mask & 1)) & ~mask);
#else
    uint32_t bits = float_bits(value), mask = ((uint32_t)1 << dropped) - 1;
    return bits_float((bits + (mask >> 1) + ((bits >> dropped) & mask & 1)) & ~mask);
#endif
}

// Kernels may differ in the sign of zero, and devices in their denormals, so both are stored as +0.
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

// The bits of a value's size. As integers they have the sizes' order, with NaN above infinity, so one integer
// maximum over a row tells all that the flags need.
#if REAL_BITS == 64
typedef int64_t Size;
#define size_of(value) ((Size)(double_bits(value) & INT64_MAX))
#define size_value(size) bits_double((uint64_t)(size))
#else
typedef int32_t Size;
#define size_of(value) ((Size)(float_bits(value) & INT32_MAX))
#define size_value(size) bits_float((uint32_t)(size))
#endif

INLINE void flag_peak(PeakFlags *peak, double size, double zero, double least_value) {
    if (size > zero) raise_flag(&peak->is_nonzero);
    if (size >= least_value) raise_flag(&peak->fits);
}

INLINE void flag_sizes(const Batch *batch, Row row, const Store *store, real least, real most, int dropped) {
    const real largest = (real)(sizeof(real) == 8 ? DBL_MAX : FLT_MAX);
    const real limit = store->dtype == FLOAT16   ? (real)65519.996
                       : store->dtype == FLOAT32 ? (real)FLT_MAX
                                                 : largest;
    StoreFlags *flags = &store->flags[row.sample];
    if (!(most <= largest)) raise_flag(&flags->not_finite);
    if (!(round_mantissa(most, dropped) <= limit)) raise_flag(&flags->overflows);
    double fitting = store->least_value, half_step = fitting / 256; // half the type's smallest value
    if (store->is_material && least > 0 && least < fitting) raise_flag(&flags->has_tiny_value[store->output]);
    flag_peak(&flags->outputs[store->output], most, 0, fitting);
    if (store->is_last_of_main) flag_peak(&flags->last_frame, most, half_step, fitting);
    if (store->is_velocity)
        flag_peak(&flags->velocity[store->component], most, store->velocity_noise, fitting);
    if (store->output) return;
    double strong = STRONG_FACTOR * fitting;
    for (MapNumber m = FIRST_MATERIAL; m < MAX_MAPS; m++)
        if (store->impedance >> m & 1) strong *= batch->recipes[row.sample].maps[m].high;
    if (most >= strong) raise_flag(&flags->is_strong);
}

INLINE void store_cells(const Batch *batch, Row row, const Store *store, NumberType dtype, int64_t place,
                        int64_t stride) {
    const int bits = sizeof(real) == 8 ? 52 : 23;
    const real smallest = (real)(dtype == FLOAT64 && sizeof(real) == 8 ? DBL_MIN : FLT_MIN);
    // Converting a float to a half rounds by itself.
    int dropped = dtype == FLOAT16 && bits == 23 && store->mantissa_bits == 10
                      ? 0
                      : max_int(bits - store->mantissa_bits, 0);
    const real *values = view_row(&store->source, row);
    void *stored = store->placement.first;
    int cells = last_axis(batch)->stored;
    Size least = size_of((real)FLT_MAX), most = 0;
    FOR_CELLS (z, row, 0, cells) {
        real value = flush_to_zero(round_mantissa(values[z], dropped), smallest);
        Size size = size_of(values[z]);
        least = size < least ? size : least;
        most = size > most ? size : most;
        if (dtype == FLOAT16) ((uint16_t *)stored)[place + z * stride] = half_bits((float)value);
        if (dtype == FLOAT32) ((float *)stored)[place + z * stride] = (float)value;
        if (dtype == FLOAT64) ((double *)stored)[place + z * stride] = value;
    }
    flag_sizes(batch, row, store, size_value(least), size_value(most), dropped);
}

INLINE void store_strided(const Batch *batch, Row row, const Store *store, int64_t place, int64_t stride) {
    if (store->dtype == FLOAT16) store_cells(batch, row, store, FLOAT16, place, stride);
    if (store->dtype == FLOAT32) store_cells(batch, row, store, FLOAT32, place, stride);
    if (store->dtype == FLOAT64) store_cells(batch, row, store, FLOAT64, place, stride);
}

// One row of each sample, filled with a scalar of its equation.
typedef struct {
    View target;
    int scalar, component;
} SpreadScalar;

OPERATION void spread_scalar_row(const Batch *batch, Row row, const SpreadScalar *spread) {
    real *values = view_row(&spread->target, row);
    real value = (real)batch->recipes[row.sample].scalars[spread->scalar][spread->component];
    FOR_CELLS (z, row, 0, last_axis(batch)->stored) values[z] = value;
}

// The stored copy of a material, in which solid cells get the value that goes with `density`.
typedef struct {
    View material, solid, target;
    MapNumber map;
    double density;
} FillSolids;

OPERATION void fill_solids_row(const Batch *batch, Row row, const FillSolids *job) {
    const Map *map = &batch->recipes[row.sample].maps[job->map];
    const real *values = view_row(&job->material, row), *solid = view_row(&job->solid, row);
    real *target = view_row(&job->target, row),
         filling = (real)(map->modulus > 0 ? map_following(map, job->density) : job->density);
    FOR_CELLS (z, row, 0, last_axis(batch)->size) target[z] = solid[z] != 0 ? filling : values[z];
}

OPERATION void store_row(const Batch *batch, Row row, const Store *store) {
    const Grid *grid = &batch->grid;
    int64_t line = grid->dims == 2 ? row.at[0] : (int64_t)row.at[0] * grid->axes[1].stored + row.at[1];
    int64_t stride = store->placement.cell_stride;
    int64_t place = row.sample * store->placement.sample_stride + line * last_axis(batch)->stored * stride;
    if (stride == 1)
        store_strided(batch, row, store, place, 1);
    else
        store_strided(batch, row, store, place, stride);
}

#endif
