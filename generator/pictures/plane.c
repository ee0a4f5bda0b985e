#include "generator/pictures/plane.h"

#include <math.h>
#include <string.h>

Plane slice_plane(const Slice *slice, NumberType dtype, const void *values) {
    const Output *output = slice->output;
    Plane plane = {dtype, values};
    int64_t stride = 1;
    for (int n = output->rank - 1; n >= 0; stride *= output->shape[n--]) {
        OutputAxis axis = output->axes[n];
        bool may_span = (axis >= AXIS_X && axis <= AXIS_Z && axis != slice->cut) || axis == AXIS_SHOT ||
                        axis == AXIS_TRACE_TIME || axis == AXIS_RECEIVER;
        if (!may_span || plane.rows)
            plane.first += slice->at[axis] * stride;
        else if (!plane.columns)
            plane.columns = output->shape[n], plane.column_stride = stride;
        else
            plane.rows = output->shape[n], plane.row_stride = stride, plane.down = axis;
    }
    return plane;
}

int slice_size(const Slice *slice, OutputAxis axis) {
    for (int n = 0; slice->output && n < slice->output->rank; n++)
        if (slice->output->axes[n] == axis) return slice->output->shape[n];
    return 0;
}

Scale plane_range(const Plane *plane) {
    Scale range = scale_empty();
    for (int row = 0; row < plane->rows; row++)
        for (int column = 0; column < plane->columns; column++) {
            double value = plane_value(plane, row, column);
            if (value >= range.low && value <= range.high) continue;
            if (!isfinite(value)) return (Scale){NAN, NAN};
            range = (Scale){value < range.low ? value : range.low, value > range.high ? value : range.high};
        }
    return range;
}

// The first cell along an axis that a pixel shows. A pixel shows the cells up to the next pixel's first, and
// at least one.
static int first_cell(int pixel, int pixels, int cells) {
    return (int)((int64_t)pixel * cells / pixels);
}

void plane_resample(const Plane *plane, int rows, int columns, double *values) {
    for (int y = 0; y < rows; y++, values += columns) {
        int top = first_cell(y, rows, plane->rows), bottom = first_cell(y + 1, rows, plane->rows);
        bool repeats = y > 0 && top == first_cell(y - 1, rows, plane->rows);
        if (repeats) memcpy(values, values - columns, (size_t)columns * sizeof *values);
        for (int x = 0, left = 0, right = 0; !repeats && x < columns; x++, left = right) {
            right = first_cell(x + 1, columns, plane->columns);
            int height = bottom > top ? bottom - top : 1, width = right > left ? right - left : 1;
            double mean = 0, weight = 1 / ((double)height * width);
            for (int row = top; row < top + height; row++)
                for (int column = left; column < left + width; column++)
                    mean += weight * plane_value(plane, row, column);
            values[x] = mean;
        }
    }
}
