// From a caller's arrays, of any number type and strides, to the cells of recipes (Map.cells).
//
// Run it with a grid of FLOAT64, whatever the solver's precision. The cells are then just those that a file
// of the same values gives.
#ifndef WAVEGEN_RENDER_GIVEN_H
#define WAVEGEN_RENDER_GIVEN_H

#include "kernels/render/line.h"

typedef enum { GIVEN_FLOAT32, GIVEN_FLOAT64, GIVEN_FLOAT16, GIVEN_BFLOAT16 } GivenType;

// A scalar field for each sample. Strides count values, and may be zero or negative.
typedef struct {
    const void *first; // NULL if it is not given
    GivenType type;
    bool is_on_host;
    int64_t sample_stride, stride[MAX_DIMS];
    double in_solids, stand_in; // the value `in_solids` is read as `stand_in`: see Problem.solid_density
} GivenArray;

// What copying one sample's field finds out about it.
typedef struct {
    double first_value;
    uint8_t is_bad;
} GivenCheck;

// Flag 128 + e is raised if the largest magnitude in some row has the binary exponent e.
enum { GIVEN_OCTAVES = 256 };
typedef struct {
    uint8_t anywhere[GIVEN_OCTAVES], on_open_sides[GIVEN_OCTAVES];
} GivenSizes;

typedef struct {
    GivenArray source; // without a `first`, all zero
    double *target;
    int64_t target_stride; // between samples
    Range range;           // of good values
    bool is_uniform;       // every value must equal the first
    GivenCheck *checks;    // for each sample; optional
    GivenSizes *sizes;     // for each sample; optional
} GivenCopy;

INLINE double widened(const void *values, GivenType type, int64_t at) {
    if (type == GIVEN_FLOAT32) return ((const float *)values)[at];
    if (type == GIVEN_FLOAT64) return ((const double *)values)[at];
    uint16_t bits = ((const uint16_t *)values)[at];
    return type == GIVEN_FLOAT16 ? half_value(bits) : bits_float((uint32_t)bits << 16);
}

// `type` is the array's own, as a constant where speed matters.
INLINE double given_value(GivenArray array, GivenType type, int64_t at) {
    double value = widened(array.first, type, at);
    return value == array.in_solids ? array.stand_in : value;
}

// Copies a row, and returns whether all its values lie in the range. NaN does not.
INLINE bool take_values(Row row, GivenArray values, GivenType type, int64_t from, int64_t step, int count,
                        Range range, double *target) {
    int64_t outside = 0;
    FOR_CELLS (z, row, 0, count) {
        double value = given_value(values, type, from + z * step);
        outside |= (int64_t) !(value >= range.low) | (int64_t) !(value <= range.high);
        target[z] = value;
    }
    return !outside;
}

INLINE void note_size(Row row, const real *values, int from, int to, uint8_t octaves[GIVEN_OCTAVES]) {
    int64_t most = 0;
    FOR_CELLS (z, row, from, to) {
        int64_t size = (int64_t)(double_bits((double)values[z]) & INT64_MAX);
        most = size > most ? size : most;
    }
    int octave = (int)(most >> 52) - 1023 + GIVEN_OCTAVES / 2;
    if (most) raise_flag(&octaves[min_int(max_int(octave, 0), GIVEN_OCTAVES - 1)]);
}

INLINE void note_sizes(const Batch *batch, Row row, const real *values, GivenSizes *sizes) {
    const Axis *along = last_axis(batch);
    note_size(row, values, 0, along->size, sizes->anywhere);
    for (int a = 0; a < batch->grid.dims - 1; a++) {
        const Axis *axis = &batch->grid.axes[a];
        int i = row_index(row, a);
        if ((i == 0 && axis->low == SIDE_OPEN) || (i == axis->size - 1 && axis->high == SIDE_OPEN))
            note_size(row, values, 0, along->size, sizes->on_open_sides);
    }
    if (along->low == SIDE_OPEN) note_size(row, values, 0, 1, sizes->on_open_sides);
    if (along->high == SIDE_OPEN) note_size(row, values, along->size - 1, along->size, sizes->on_open_sides);
}

OPERATION void take_given_row(const Batch *batch, Row row, const GivenCopy *taking) {
    if (sizeof(real) != sizeof(double)) return;
    const Grid *grid = &batch->grid;
    const GivenArray *source = &taking->source;
    int count = last_axis(batch)->size;
    int64_t line = grid->dims == 2 ? row.at[0] : (int64_t)row.at[0] * grid->axes[1].size + row.at[1];
    double *target = taking->target + row.sample * taking->target_stride + line * count;
    if (!source->first) {
        FOR_CELLS (z, row, 0, count) target[z] = 0;
        return;
    }
    int64_t start = row.sample * source->sample_stride, step = source->stride[grid->dims - 1];
    int64_t from = start + row.at[0] * source->stride[0] + row.at[1] * source->stride[1];
    double first = given_value(*source, source->type, start);
    Range range = taking->range;
    if (taking->is_uniform && first >= range.low && first <= range.high) range.low = range.high = first;
    // The common cases have loops of their own, which become vector code.
    bool is_good = step == 1 && source->type == GIVEN_FLOAT32
                       ? take_values(row, *source, GIVEN_FLOAT32, from, 1, count, range, target)
                   : step == 1 && source->type == GIVEN_FLOAT64
                       ? take_values(row, *source, GIVEN_FLOAT64, from, 1, count, range, target)
                       : take_values(row, *source, source->type, from, step, count, range, target);
    if (taking->sizes) note_sizes(batch, row, (const real *)target, &taking->sizes[row.sample]);
    if (!taking->checks) return;
    if (!is_good) raise_flag(&taking->checks[row.sample].is_bad);
    if (line == 0 && row.lane == 0) taking->checks[row.sample].first_value = first;
}

#endif
