// A two-dimensional view of an output's stored values, and its picture.
#ifndef WAVEGEN_PLANE_H
#define WAVEGEN_PLANE_H

#include "generator/base/png_codec.h"
#include "generator/pictures/colormap.h"
#include "kernels/output/output.h"

// The cells of a 3D field that have this index on this axis. 2D fields ignore it.
typedef struct {
    int axis, index;
} Slice;

typedef struct {
    NumberType dtype;
    const void *first;
    int rows, columns;
    int64_t row_stride, column_stride; // in values
    OutputAxis down;                   // along which the rows follow one another
} Plane;

// `values` is one sample's. An output on the grid shows a slice of that. One at receivers has those across,
// and the traces' times or else the shots running down. `at` has the index on each other axis.
Plane plane_of_output(const Output *output, NumberType dtype, const void *values, const int at[AXIS_COUNT],
                      Slice slice);
size_t plane_bytes(const Plane *plane);
// Packs the values into plane_bytes of memory, and returns the view of that.
Plane plane_copy(const Plane *plane, void *memory);

// Lowest to highest; NaN at both ends if a value is not finite.
Scale plane_range(const Plane *plane);
// Fills a picture of another size, row after row, each pixel with the mean of the cells that it covers.
void plane_resample(const Plane *plane, int rows, int columns, double *values);

// How values become pixels.
typedef struct {
    PixelFormat format;
    Colormap colormap; // for PIXELS_RGB
    double gamma;      // levels are evenly spaced in sign(v) |v|^(1 / gamma)
} Palette;

int palette_levels(const Palette *palette);

// Appends a PNG file of one pixel a cell: of one plane, or of an input beside a target of its size. Its
// comment records the scales.
bool planes_encode(const Plane *planes, const Scale *scales, int count, const Palette *palette, Text *png,
                   Error *error);

#endif
