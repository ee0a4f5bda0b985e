#include "generator/pictures/series.h"

#include "generator/base/parallel.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>

static const double PLANE_BYTES_AFFORDED = 2e9; // by all threads together

// The image that one thread is working on. Its memory serves again for the thread's next image.
typedef struct {
    int64_t number;
    Plane planes[2];
    void *memory[2];
    size_t capacity[2];
    Text png;
} Image;

typedef struct {
    const Series *series;
    const ImageStyle *style;
    pthread_mutex_t lock; // guards the series and the next three
    Plane plane;          // the latest that the series gave
    int64_t taken;
    bool failed;
    Image images[MAX_MEMBERS];
} SeriesWriter;

static bool check_finite(const Series *series, int64_t number, Scale range, Error *error) {
    return !isnan(range.low) ||
           error_set(error, ERROR_RUN, "the values for %.1500s are not finite; lower the amplitudes",
                     series->path(series->context, number).text);
}

bool series_check_paths(const Series *series, Error *error) {
    for (int64_t image = 0; image < series->count; image++)
        if (!owned_check(series->path(series->context, image).text, series->kind, error)) return false;
    return true;
}

static int planes_an_image(const Series *series) {
    return series->side_by_side ? 2 : 1;
}

static bool depends_on_all(const ScaleRule *rule) {
    return rule->scaling == SCALING_RANGE || rule->scaling == SCALING_SYMMETRIC;
}

bool series_find_scales(const Series *series, ImageStyle *style, Error *error) {
    if (!depends_on_all(&style->rules[0]) && !depends_on_all(&style->rules[style->rule_count - 1]))
        return true;
    stage_begin(series->stage, "finding the scale", series->count);
    Scale wholes[2] = {scale_empty(), scale_empty()};
    for (int64_t number = 0; number < series->count * planes_an_image(series); number++) {
        Plane plane;
        if (!series->next(series->context, number, &plane, error)) return false;
        Scale range = plane_range(&plane), *whole = &wholes[number % style->rule_count];
        int64_t image = number / planes_an_image(series);
        if (!check_finite(series, image, range, error)) return false;
        *whole = scale_join(*whole, range);
        stage_advance(series->stage, (number + 1) % planes_an_image(series) == 0);
    }
    for (int r = 0; r < style->rule_count; r++) {
        ScaleRule *rule = &style->rules[r];
        if (depends_on_all(rule))
            *rule = (ScaleRule){SCALING_GIVEN,
                                rule->scaling == SCALING_RANGE ? wholes[r] : scale_symmetric(wholes[r])};
    }
    return true;
}

// The caller holds the lock. The first plane is there already.
static bool take_image(SeriesWriter *writer, Image *image, Error *error) {
    const Series *series = writer->series;
    image->number = writer->taken++;
    for (int p = 0; p < planes_an_image(series); p++) {
        int64_t number = image->number * planes_an_image(series) + p;
        if (number > 0 && !series->next(series->context, number, &writer->plane, error)) return false;
        if (!image->memory[p] || image->capacity[p] < plane_bytes(&writer->plane)) {
            free(image->memory[p]);
            image->capacity[p] = plane_bytes(&writer->plane);
            image->memory[p] = malloc(image->capacity[p]);
        }
        if (!image->memory[p]) return error_no_memory(error);
        image->planes[p] = plane_copy(&writer->plane, image->memory[p]);
    }
    stage_advance(series->stage, 1);
    return true;
}

static bool save_image(Image *image, const Series *series, const ImageStyle *style, Error *error) {
    Scale scales[2];
    int count = planes_an_image(series);
    for (int p = 0; p < count; p++) {
        const ScaleRule *rule = &style->rules[(image->number * count + p) % style->rule_count];
        Scale range = plane_range(&image->planes[p]);
        if (!check_finite(series, image->number, range, error)) return false;
        scales[p] = rule->scaling == SCALING_FRAME ? range : rule->scale;
    }
    text_cut(&image->png, 0);
    return planes_encode(image->planes, scales, count, &style->palette, &image->png, error) &&
           owned_save(series->path(series->context, image->number).text, series->kind, &image->png, error);
}

// Planes must be asked for in order, so an image gets its number under the lock, and not from `item`.
static bool write_next_image(void *context, int64_t item, int member, Error *error) {
    SeriesWriter *writer = context;
    Image *image = &writer->images[member];
    (void)item;
    pthread_mutex_lock(&writer->lock);
    bool failed_elsewhere = writer->failed; // that thread reports it
    bool taken = !failed_elsewhere && take_image(writer, image, error);
    writer->failed = !taken;
    pthread_mutex_unlock(&writer->lock);
    return failed_elsewhere || (taken && save_image(image, writer->series, writer->style, error));
}

bool series_write(const Series *series, const ImageStyle *style, int threads, Error *error) {
    SeriesWriter writer = {series, style, PTHREAD_MUTEX_INITIALIZER};
    stage_begin(series->stage, series->task, series->count);
    if (!series->next(series->context, 0, &writer.plane, error)) return false;
    threads = (int)fmin(threads,
                        PLANE_BYTES_AFFORDED / planes_an_image(series) / (double)plane_bytes(&writer.plane));
    bool written = parallel_for(series->count, threads, write_next_image, &writer, error);
    for (Image *image = writer.images; image < writer.images + MAX_MEMBERS; image++) {
        free(image->memory[0]);
        free(image->memory[1]);
        text_free(&image->png);
    }
    return written;
}
