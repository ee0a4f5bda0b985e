// The two-dimensional part of an output that a picture shows.
#ifndef WAVEGEN_PLANE_H
#define WAVEGEN_PLANE_H

#include "generator/pictures/colormap.h"
#include "kernels/core/elementary.h"
#include "kernels/output/output.h"

#define AXIS_Z (AXIS_X + 2)

// A picture spans the last two of the output's axes of space, shots, trace times or receivers. A Slice gives
// its place on the other axes.
typedef struct {
    const Output *output;
    OutputAxis cut;     // the axis of space that it does not span; AXIS_Z in 2D
    int at[AXIS_COUNT]; // the index on each axis that it does not span
} Slice;

typedef struct {
    NumberType dtype;
    const void *values;
    int rows, columns;
    int64_t row_stride, column_stride, first; // these count values
    OutputAxis down;                          // along which the rows follow one another
} Plane;

Plane slice_plane(const Slice *slice, NumberType dtype, const void *values);
// The length of one of its output's axes, or 0 if it lacks that axis.
int slice_size(const Slice *slice, OutputAxis axis);

static inline double stored_value(NumberType dtype, const void *values, int64_t index) {
    return dtype == FLOAT32   ? ((const float *)values)[index]
           : dtype == FLOAT64 ? ((const double *)values)[index]
                              : half_value(((const uint16_t *)values)[index]);
}

static inline double plane_value(const Plane *plane, int row, int column) {
    return stored_value(plane->dtype, plane->values,
                        plane->first + row * plane->row_stride + column * plane->column_stride);
}

// Lowest to highest; NaN at both ends if a value is not finite.
Scale plane_range(const Plane *plane);
// Fills a picture of another size, row after row, each pixel with the mean of the cells that it covers.
void plane_resample(const Plane *plane, int rows, int columns, double *values);

#endif
