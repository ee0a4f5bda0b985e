#include "generator/pictures/plane.h"

#include "generator/base/json_writer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { RUN = 512 }; // values widened at a time

Plane plane_of_output(const Output *output, NumberType dtype, const void *values, const int at[AXIS_COUNT],
                      Slice slice) {
    bool has[AXIS_COUNT] = {0};
    for (int n = 0; n < output->rank; n++) has[output->axes[n]] = true;
    OutputAxis cut = AXIS_X + (has[AXIS_X + 2] ? slice.axis : 2);
    OutputAxis down = has[AXIS_X]            ? AXIS_X + (cut == AXIS_X)
                      : has[AXIS_TRACE_TIME] ? AXIS_TRACE_TIME
                                             : AXIS_SHOT;
    OutputAxis across = has[AXIS_X] ? AXIS_X + 1 + (cut != AXIS_X + 2) : AXIS_RECEIVER;
    Plane plane = {dtype, .down = down};
    int64_t stride = 1, offset = 0;
    for (int n = output->rank - 1; n >= 0; stride *= output->shape[n--]) {
        OutputAxis axis = output->axes[n];
        if (axis == down) plane.rows = output->shape[n], plane.row_stride = stride;
        if (axis == across) plane.columns = output->shape[n], plane.column_stride = stride;
        if (axis != down && axis != across) offset += (axis == cut ? slice.index : at[axis]) * stride;
    }
    plane.first = (const char *)values + (size_t)offset * number_type_size(dtype);
    return plane;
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

// Goes through a plane a run of values at a time. Set its place and count to 0, and call plane_read until
// that is false.
typedef struct {
    int row, column, count;
    double values[RUN];
} PixelRun;

static bool plane_read(const Plane *plane, PixelRun *run) {
    run->column += run->count;
    if (run->column == plane->columns) run->row++, run->column = 0;
    if (run->row == plane->rows) return false;
    run->count = plane->columns - run->column < RUN ? plane->columns - run->column : RUN;
    output_widen(plane->dtype, plane_at(plane, run->row, run->column), plane->column_stride, run->count,
                 run->values);
    return true;
}

Scale plane_range(const Plane *plane) {
    Scale range = scale_empty();
    for (PixelRun run = {0}; plane_read(plane, &run);)
        for (int i = 0; i < run.count; i++) {
            double value = run.values[i];
            if (value >= range.low && value <= range.high) continue;
            if (!isfinite(value)) return (Scale){NAN, NAN};
            range = (Scale){value < range.low ? value : range.low, value > range.high ? value : range.high};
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

// A pixel that shows the same cells as the one above it or to its left takes that one's value.
void plane_resample(const Plane *plane, int rows, int columns, double *values) {
    PixelRun run;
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
            double mean = 0, weight = 1 / ((double)block.rows * block.columns);
            for (run.row = run.column = run.count = 0; !repeats && plane_read(&block, &run);)
                for (int i = 0; i < run.count; i++) mean += weight * run.values[i];
            values[column] = repeats ? values[column - 1] : mean;
        }
    }
}

int palette_levels(const Palette *palette) {
    return palette->format == PIXELS_GREY16 ? UINT16_MAX + 1 : COLORMAP_LEVELS;
}

static double signed_root(double value, double gamma) {
    return gamma == 1 ? value : copysign(pow(fabs(value), 1 / gamma), value);
}

// A grey level's low byte is a pixel's last, so with one byte a pixel it replaces the high one.
static void paint(const Plane *plane, Scale scale, const Palette *palette, Picture picture, int left) {
    const double gamma = palette->gamma;
    const int top = palette_levels(palette) - 1;
    scale = (Scale){signed_root(scale.low, gamma), signed_root(scale.high, gamma)};
    for (PixelRun run = {0}; plane_read(plane, &run);) {
        size_t first = (size_t)run.row * (size_t)picture.columns + (size_t)(left + run.column);
        uint8_t *pixel = picture.pixels + first * picture.format;
        for (const double *value = run.values, *end = value + run.count; value < end; value++) {
            int level = scale_level(scale, signed_root(*value, gamma), top);
            if (picture.format == PIXELS_RGB)
                memcpy(pixel, &palette->colormap.levels[level], sizeof(Colour));
            else
                pixel[0] = (uint8_t)(level >> 8), pixel[picture.format - 1] = (uint8_t)level;
            pixel += picture.format;
        }
    }
}

bool planes_encode(const Plane *planes, const Scale *scales, int count, const Palette *palette, Text *png,
                   Error *error) {
    Picture picture = {planes->rows, count * planes->columns, palette->format};
    picture.pixels = calloc((size_t)picture.rows * (size_t)picture.columns, picture.format);
    if (!picture.pixels) return error_no_memory(error);
    SCOPED(text_free) Text comment = {0};
    JsonWriter json = {&comment};
    json_begin_object(&json, NULL, JSON_INLINE);
    for (int p = 0; p < count; p++) {
        paint(&planes[p], scales[p], palette, picture, p * planes->columns);
        json_write_number(&json, p ? "target_low" : "low", scales[p].low);
        json_write_number(&json, p ? "target_high" : "high", scales[p].high);
    }
    if (palette->gamma != 1) json_write_number(&json, "gamma", palette->gamma);
    json_end(&json);
    png->failed |= comment.failed;
    bool encoded = picture_encode(&picture, text_get(&comment), png, error);
    free(picture.pixels);
    return encoded;
}
