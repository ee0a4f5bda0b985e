#include "generator/pictures/series.h"

#include "generator/base/json_writer.h"
#include "generator/run/executor.h"

#include <math.h>

#define BYTES_AFFORDED 2e9 // the most memory for the values of all items under way

static double signed_root(double value, double gamma) {
    return gamma == 1 ? value : copysign(pow(fabs(value), 1 / gamma), value);
}

// A grey level's low byte is a pixel's last, so with one byte a pixel it replaces the high one.
static void paint(Plane plane, Scale scale, const ImageStyle *style, Picture picture, int left) {
    const double gamma = style->gamma;
    const int top = style_levels(style) - 1;
    scale = (Scale){signed_root(scale.low, gamma), signed_root(scale.high, gamma)};
    for (int row = 0; row < plane.rows; row++) {
        uint8_t *pixel = picture.pixels + ((int64_t)row * picture.columns + left) * picture.format;
        for (int column = 0; column < plane.columns; column++, pixel += picture.format) {
            int level = scale_level(scale, signed_root(plane_value(&plane, row, column), gamma), top);
            if (picture.format == PIXELS_RGB)
                memcpy(pixel, &style->colormap.levels[level], sizeof(Colour));
            else
                pixel[0] = (uint8_t)(level >> 8), pixel[picture.format - 1] = (uint8_t)level;
        }
    }
}

// The file's comment records the scales.
static bool save(const ImageSeries *series, const char *path, const Plane *planes, const Scale *scales,
                 int count, Error *error) {
    const ImageStyle *style = series->style;
    Picture picture = {planes->rows, count * planes->columns, style->format};
    SCOPED(memory_free)
    uint8_t *pixels = memory_allocate((size_t)picture.rows * (size_t)picture.columns, picture.format, error);
    if (!(picture.pixels = pixels)) return false;
    SCOPED(text_free) Text comment = {0}, png = {0};
    JsonWriter json = {&comment};
    json_begin_object(&json, NULL, JSON_INLINE);
    for (int p = 0; p < count; p++) {
        paint(planes[p], scales[p], style, picture, p * planes->columns);
        json_write_number(&json, p ? "target_low" : "low", scales[p].low);
        json_write_number(&json, p ? "target_high" : "high", scales[p].high);
    }
    if (style->gamma != 1) json_write_number(&json, "gamma", style->gamma);
    json_end(&json);
    png.failed = comment.failed;
    return picture_encode(&picture, text_get(&comment), &png, error) &&
           owned_save(path, series->kind, &png, error);
}

static bool depends_on_all(Scaling scaling) {
    return scaling == SCALING_RANGE || scaling == SCALING_SYMMETRIC;
}

bool series_add(ImageSeries *series, const char *path, const Plane *planes, int count, int side,
                Error *error) {
    const ImageStyle *style = series->style;
    Scale scales[2];
    stage_advance(series->stage, 1);
    for (int p = 0; p < count; p++) {
        int s = (side + p) % style->scale_count;
        Scale range = plane_range(&planes[p]);
        if (isnan(range.low))
            return error_set(error, ERROR_RUN, "the values for %.1500s are not finite; lower the amplitudes",
                             path);
        scales[p] = style->scalings[s] == SCALING_FRAME ? range : style->scales[s];
        if (series->is_measuring) {
            monitor_enter(&series->monitor);
            series->ranges[s] = scale_join(series->ranges[s], range);
            monitor_leave(&series->monitor);
        } else if (depends_on_all(style->scalings[s])) {
            series->clipped += range.low < scales[p].low || range.high > scales[p].high;
        }
    }
    return series->is_measuring || save(series, path, planes, scales, count, error);
}

static bool give_item(void *context, Worker *worker, int64_t item, int count, Error *error) {
    (void)count;
    ImageSeries *series = context;
    return series->give(series, worker->number, item, error);
}

bool series_write(ImageSeries *series, const char *stage, int64_t items, Error *error) {
    series->stage->counts_images = true;
    stage_begin(series->stage, stage, items * series->item_images);
    int threads = (int)fmin(series->threads, 1 + BYTES_AFFORDED / series->item_bytes);
    return executor_run(NULL, threads, (Job){give_item, series, items, 1}, error);
}

bool series_find_scales(ImageSeries *series, int64_t items, Error *error) {
    ImageStyle *style = series->style;
    series->is_measuring =
        depends_on_all(style->scalings[0]) || depends_on_all(style->scalings[style->scale_count - 1]);
    series->ranges[0] = series->ranges[1] = scale_empty();
    if (series->is_measuring && !series_write(series, "finding the scale", items, error)) return false;
    series->is_measuring = false;
    for (int s = 0; s < style->scale_count; s++) {
        if (style->scalings[s] == SCALING_RANGE) style->scales[s] = series->ranges[s];
        if (style->scalings[s] == SCALING_SYMMETRIC) style->scales[s] = scale_symmetric(series->ranges[s]);
    }
    return true;
}
