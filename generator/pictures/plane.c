#include "generator/pictures/plane.h"

#include "generator/base/json_writer.h"

#include <math.h>
#include <string.h>

enum { RUN = 512 }; // values widened at a time

static Plane plane_of_grid(NumberType dtype, int dims, const int *shape, const void *values, int64_t stride,
                           Slice slice) {
    if (dims == 2) return (Plane){dtype, values, shape[0], shape[1], stride * shape[1], stride};
    int64_t strides[] = {stride * shape[1] * shape[2], stride * shape[2], stride};
    int down = slice.axis == 0 ? 1 : 0, across = slice.axis == 2 ? 1 : 2;
    size_t offset = (size_t)(slice.index * strides[slice.axis]) * number_type_size(dtype);
    return (Plane){dtype,          (const char *)values + offset, shape[down], shape[across], strides[down],
                   strides[across]};
}

Plane plane_of_frame(const Problem *problem, const void *values, Slice slice) {
    return plane_of_grid(problem->dtype, problem->dims, problem->stored_shape, values, 1, slice);
}

Plane plane_between(const Output *output, NumberType dtype, const void *values, const int at[AXIS_COUNT],
                    OutputAxis down, OutputAxis across) {
    Plane plane = {dtype, values};
    int64_t stride = 1;
    for (int n = output->rank - 1; n >= 0; stride *= output->shape[n--]) {
        OutputAxis axis = output->axes[n];
        if (axis == down) plane.rows = output->shape[n], plane.row_stride = stride;
        if (axis == across) plane.columns = output->shape[n], plane.column_stride = stride;
        if (axis != down && axis != across)
            plane.first = (const char *)plane.first + (size_t)(at[axis] * stride) * number_type_size(dtype);
    }
    return plane;
}

Plane plane_of_output(const Output *output, NumberType dtype, const void *values, int at[AXIS_COUNT],
                      Slice slice) {
    int cut = 2;
    for (int n = 0; n < output->rank; n++) {
        if (output->axes[n] == AXIS_RECEIVER)
            return plane_between(output, dtype, values, at,
                                 output->axes[1] == AXIS_TRACE_TIME ? AXIS_TRACE_TIME : AXIS_SHOT,
                                 AXIS_RECEIVER);
        if (output->axes[n] == AXIS_X + 2) cut = slice.axis;
    }
    at[AXIS_X + cut] = slice.index;
    return plane_between(output, dtype, values, at, AXIS_X + (cut == 0), AXIS_X + 1 + (cut != 2));
}

size_t plane_bytes(const Plane *plane) {
    return (size_t)plane->rows * (size_t)plane->columns * number_type_size(plane->dtype);
}

static const char *plane_at(const Plane *plane, int row, int column) {
    int64_t offset = row * plane->row_stride + column * plane->column_stride;
    return (const char *)plane->first + (size_t)offset * number_type_size(plane->dtype);
}

Plane plane_copy(const Plane *plane, void *memory) {
    int run = plane->column_stride == 1 ? plane->columns : 1;
    size_t bytes = (size_t)run * number_type_size(plane->dtype);
    char *to = memory;
    for (int row = 0; row < plane->rows; row++)
        for (int column = 0; column < plane->columns; column += run, to += bytes)
            memcpy(to, plane_at(plane, row, column), bytes);
    return (Plane){plane->dtype, memory, plane->rows, plane->columns, plane->columns, 1};
}

// Reads on from a column of a row, and returns how many values it read.
static int plane_read(const Plane *plane, int row, int column, double values[RUN]) {
    int count = plane->columns - column < RUN ? plane->columns - column : RUN;
    output_widen(plane->dtype, plane_at(plane, row, column), plane->column_stride, count, values);
    return count;
}

Scale plane_range(const Plane *plane) {
    Scale range = scale_empty();
    double values[RUN];
    for (int row = 0; row < plane->rows; row++)
        for (int column = 0, count = 0; column < plane->columns; column += count) {
            count = plane_read(plane, row, column, values);
            for (int i = 0; i < count; i++) {
                if (!isfinite(values[i])) return (Scale){NAN, NAN};
                if (values[i] < range.low) range.low = values[i];
                if (values[i] > range.high) range.high = values[i];
            }
        }
    return range;
}

// The cells of an axis that one of `pixels` pixels shows: those that start in it, or the one that it is in.
static int span_start(int pixel, int pixels, int cells) {
    return (int)((int64_t)pixel * cells / pixels);
}

static int span_length(int pixel, int pixels, int cells) {
    int length = span_start(pixel + 1, pixels, cells) - span_start(pixel, pixels, cells);
    return length > 0 ? length : 1;
}

static double plane_mean(const Plane *plane) {
    double mean = 0, weight = 1 / ((double)plane->rows * plane->columns), values[RUN];
    for (int row = 0; row < plane->rows; row++)
        for (int column = 0, count = 0; column < plane->columns; column += count) {
            count = plane_read(plane, row, column, values);
            for (int i = 0; i < count; i++) mean += weight * values[i];
        }
    return mean;
}

// Pixels that show the same cells as their neighbour take its value.
void plane_resample(const Plane *plane, int rows, int columns, double *values) {
    for (int row = 0; row < rows; row++, values += columns) {
        int top = span_start(row, rows, plane->rows);
        if (row > 0 && top == span_start(row - 1, rows, plane->rows)) {
            memcpy(values, values - columns, (size_t)columns * sizeof *values);
            continue;
        }
        Plane block = *plane;
        block.rows = span_length(row, rows, plane->rows);
        for (int column = 0; column < columns; column++) {
            const void *first = plane_at(plane, top, span_start(column, columns, plane->columns));
            bool repeats = column > 0 && first == block.first;
            block.first = first;
            block.columns = span_length(column, columns, plane->columns);
            values[column] = repeats ? values[column - 1] : plane_mean(&block);
        }
    }
}

int palette_levels(const Palette *palette) {
    return palette->format == PIXELS_GREY16 ? UINT16_MAX + 1 : COLORMAP_LEVELS;
}

typedef struct {
    const Plane *planes;
    const Scale *scales;
    int count;
    const Palette *palette;
} Painting;

static double signed_root(double value, double gamma) {
    return gamma == 1 ? value : copysign(pow(fabs(value), 1 / gamma), value);
}

// Returns where the next pixel goes.
static uint8_t *paint_plane_row(const Plane *plane, Scale scale, const Palette *palette, int row,
                                uint8_t *pixels) {
    const double gamma = palette->gamma;
    const PixelFormat format = palette->format;
    const int top = palette_levels(palette) - 1;
    double values[RUN];
    scale = (Scale){signed_root(scale.low, gamma), signed_root(scale.high, gamma)};
    for (int column = 0, count = 0; column < plane->columns; column += count) {
        count = plane_read(plane, row, column, values);
        for (int i = 0; i < count; i++) {
            int level = scale_level(scale, signed_root(values[i], gamma), top);
            if (format == PIXELS_RGB) {
                Colour colour = palette->colormap.levels[level];
                *pixels++ = colour.red;
                *pixels++ = colour.green;
                *pixels++ = colour.blue;
                continue;
            }
            if (format == PIXELS_GREY16) *pixels++ = (uint8_t)(level >> 8);
            *pixels++ = (uint8_t)level;
        }
    }
    return pixels;
}

static void paint_row(const void *context, int row, uint8_t *pixels) {
    const Painting *painting = context;
    for (int p = 0; p < painting->count; p++)
        pixels = paint_plane_row(&painting->planes[p], painting->scales[p], painting->palette, row, pixels);
}

bool planes_encode(const Plane *planes, const Scale *scales, int count, const Palette *palette, Text *png,
                   Error *error) {
    Text comment = {0};
    JsonWriter json = {&comment};
    json_begin_object(&json, NULL, JSON_INLINE);
    for (int p = 0; p < count; p++) {
        json_write_number(&json, p ? "target_low" : "low", scales[p].low);
        json_write_number(&json, p ? "target_high" : "high", scales[p].high);
    }
    if (palette->gamma != 1) json_write_number(&json, "gamma", palette->gamma);
    json_end(&json);
    Picture picture = {planes->rows,
                       count * planes->columns,
                       palette->format,
                       paint_row,
                       &(Painting){planes, scales, count, palette},
                       text_get(&comment)};
    bool encoded = comment.failed ? error_no_memory(error) : picture_encode(&picture, png, error);
    text_free(&comment);
    return encoded;
}
