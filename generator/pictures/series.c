#include "generator/pictures/series.h"

#include "generator/run/executor.h"

#include <math.h>
#include <stdlib.h>

static const double PLANE_BYTES_AFFORDED = 2e9; // by all images under way

// Its memory serves again for a later image.
typedef struct PendingImage {
    ImageSeries *series;
    Path path;
    Plane planes[2];
    void *memory[2];
    int count, side;
    Job job;
} PendingImage;

static bool depends_on_all(const ScaleRule *rule) {
    return rule->scaling == SCALING_RANGE || rule->scaling == SCALING_SYMMETRIC;
}

static bool measure(const Plane *plane, const char *path, Scale *range, Error *error) {
    *range = plane_range(plane);
    return !isnan(range->low) ||
           error_set(error, ERROR_RUN, "the values for %.1500s are not finite; lower the amplitudes", path);
}

static bool save_image(void *context, Worker *worker, int64_t first, int count, Error *error) {
    (void)worker, (void)first;
    const PendingImage *image = context;
    ImageSeries *series = image->series;
    SCOPED(text_free) Text png = {0};
    Scale scales[2], range;
    stage_advance(series->stage, count);
    for (int p = 0; p < image->count; p++) {
        const ScaleRule *rule = &series->style->rules[(image->side + p) % series->style->rule_count];
        if (!measure(&image->planes[p], image->path.text, &range, error)) return false;
        scales[p] = rule->scaling == SCALING_FRAME ? range : rule->scale;
        series->clipped += depends_on_all(rule) && (range.low < scales[p].low || range.high > scales[p].high);
    }
    return planes_encode(image->planes, scales, image->count, &series->style->palette, &png, error) &&
           owned_save(image->path.text, series->kind, &png, error);
}

static bool widen_ranges(ImageSeries *series, const char *path, const Plane *planes, int count, int side,
                         Error *error) {
    for (int p = 0; p < count; p++) {
        Scale range, *whole = &series->ranges[(side + p) % series->style->rule_count];
        if (!measure(&planes[p], path, &range, error)) return false;
        *whole = scale_join(*whole, range);
    }
    stage_advance(series->stage, 1);
    return true;
}

static bool wait_for(const ImageSeries *series, const PendingImage *image, Error *error) {
    return executor_wait(series->executor, &image->job, -1) && job_succeeded(&image->job, error);
}

bool series_add(ImageSeries *series, const char *path, const Plane *planes, int count, int side,
                Error *error) {
    if (!series->executor) return widen_ranges(series, path, planes, count, side, error);
    if (series->added == 0)
        series->image_count = (int64_t)fmin((double)series->image_count,
                                            1 + PLANE_BYTES_AFFORDED / count / (double)plane_bytes(planes));
    PendingImage *image = &series->images[series->added++ % series->image_count];
    if (!wait_for(series, image, error)) return false;
    *image = (PendingImage){series, path_printf("%s", path), .memory = {image->memory[0], image->memory[1]},
                            count, side};
    for (int p = 0; p < count; p++) {
        void *memory = realloc(image->memory[p], plane_bytes(&planes[p]));
        if (!memory) return error_no_memory(error);
        image->planes[p] = plane_copy(&planes[p], image->memory[p] = memory);
    }
    image->job = (Job){save_image, image, 1, 1};
    executor_submit(series->executor, &image->job);
    return true;
}

static void begin_stage(const ImageSeries *series, const char *name, int64_t count) {
    series->stage->counts_images = true;
    stage_begin(series->stage, name, count);
}

bool series_find_scales(ImageSeries *series, int64_t count, Error *error) {
    ScaleRule *rules = series->style->rules;
    if (!depends_on_all(&rules[0]) && !depends_on_all(&rules[series->style->rule_count - 1])) return true;
    begin_stage(series, "finding the scale", count);
    series->ranges[0] = series->ranges[1] = scale_empty();
    if (!series->give(series->context, series, error)) return false;
    for (int r = 0; r < series->style->rule_count; r++)
        if (depends_on_all(&rules[r]))
            rules[r].scale =
                rules[r].scaling == SCALING_RANGE ? series->ranges[r] : scale_symmetric(series->ranges[r]);
    return true;
}

// Each thread has one image to work on, and one waiting.
bool series_write(ImageSeries *series, const char *stage, int64_t count, int threads, Error *error) {
    if (threads > count) threads = (int)count;
    begin_stage(series, stage, count);
    series->image_count = 2 * (int64_t)threads;
    series->images = calloc((size_t)series->image_count, sizeof(PendingImage));
    if (!series->images) return error_no_memory(error);
    series->executor = executor_create(NULL, threads, NULL, error);
    bool ok = series->executor && series->give(series->context, series, error);
    for (int64_t i = 0; ok && i < series->image_count; i++)
        ok = wait_for(series, &series->images[(series->added + i) % series->image_count], error);
    executor_destroy(series->executor);
    for (int64_t i = 0; i < series->image_count; i++) {
        free(series->images[i].memory[0]);
        free(series->images[i].memory[1]);
    }
    free(series->images);
    return ok;
}
