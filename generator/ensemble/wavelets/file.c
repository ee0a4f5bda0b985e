// The user's own wavelet, as values at even times from 0 on. Between them it is interpolated through 8.
#include "generator/ensemble/files/file.h"
#include "generator/ensemble/wavelets/wavelet.h"
#include "kernels/core/row.h"
#include "kernels/resample/interpolation.h"

#define SILENT 1e-16 // of its peak

enum { NODES = 8 };

typedef struct {
    Band band;
    File file;
    double dt;
    double *values;
    int count;
    int first, last; // it is zero outside these values
} FileWavelet;

static void derive_dt(const Reader *reader, const void *object, Text *fallback) {
    (void)object;
    const cJSON *dt = cJSON_GetObjectItem(cJSON_GetObjectItem(reader->storage->root, "time"), "dt");
    if (cJSON_IsNumber(dt) && !json_marked(dt, MARK_SUPPLIED)) text_add_number(fallback, dt->valuedouble);
}

static const Key keys[] = {
    FILE_READING_KEYS(offsetof(FileWavelet, file)),
    {"dt", &key_number, offsetof(FileWavelet, dt), NULL,
     "The time between its values. By default time.dt, if the config has it.", 1e-60, 1e60,
     .derive = derive_dt},
    FILE_CONTENT_KEY(offsetof(FileWavelet, file)),
    {0},
};

static bool read_values(Reader *reader, const cJSON *node, FileWavelet *wavelet) {
    const File *file = &wavelet->file;
    if (file->summary.zero_entry >= 0)
        return reader_fail(reader, cJSON_GetObjectItem(node, "path"), "%s is all zero; give it a wavelet",
                           file->path);
    wavelet->count = (int)file->summary.cells;
    wavelet->values = reader_allocate(reader, sizeof(double) * (size_t)wavelet->count, NULL);
    return wavelet->values &&
           input_read(file->input, 0, (const int64_t[MAX_DIMS]){0}, wavelet->values, reader->error);
}

// Files are often padded to the length of a run, which would keep their emitters at work throughout.
static void trim_silence(FileWavelet *wavelet) {
    double peak = 0;
    for (int i = 0; i < wavelet->count; i++) peak = fmax(peak, fabs(wavelet->values[i]));
    int first = 0, last = wavelet->count - 1;
    while (first < last && fabs(wavelet->values[first]) <= SILENT * peak) first++;
    while (last > first && fabs(wavelet->values[last]) <= SILENT * peak) last--;
    wavelet->first = max_int(first - NODES / 2, 0);
    wavelet->last = min_int(last + NODES / 2, wavelet->count - 1);
}

// A Ricker wavelet's root mean square frequency is 1.12 times its peak, and its highest 2.5 times.
static Band band_of(const FileWavelet *wavelet) {
    double squares = 0, slopes = 0;
    for (int i = 0; i < wavelet->count; i++) {
        double value = wavelet->values[i], change = value - (i ? wavelet->values[i - 1] : 0);
        squares += value * value;
        slopes += change * change;
    }
    double peak = sqrt(slopes / squares) / (TWO_PI * wavelet->dt) / 1.12;
    // Its values can hold no frequency above half their rate.
    return (Band){fmin(2.5 * peak, 1 / (2 * wavelet->dt)), (wavelet->last + 1.0) * wavelet->dt};
}

static bool check_file(Reader *reader, cJSON *node, Part *part) {
    FileWavelet *wavelet = part->settings;
    cJSON *dt = cJSON_GetObjectItem(node, "dt");
    if (!dt)
        return reader_fail(
            reader, node,
            "the key \"dt\" is missing; add the time between the wavelet's values, or set time.dt to it");
    InputRequest request = {.dims = 1, .dt = wavelet->dt, .dt_is_typed = !json_marked(dt, MARK_SUPPLIED)};
    json_place(dt, json_line(dt), 0); // as if typed, so that it stays when time.dt is changed
    if (!file_open(reader, node, &wavelet->file, request)) return false;
    if (!wavelet->file.input) return true;
    if (!read_values(reader, node, wavelet)) return false;
    trim_silence(wavelet);
    wavelet->band = band_of(wavelet);
    return true;
}

// Here `frequency` is that of the values, and `delay` the time of the first.
static double file_value(const Wavelet *wavelet, double time) {
    double place = (time - wavelet->delay) * wavelet->frequency, sum = 0;
    if (fabs(place - round(place)) < 1e-6) return wavelet->samples[(int64_t)round(place)];
    int64_t first = (int64_t)floor(place) - (NODES / 2 - 1);
    for (int node = 0; node < NODES; node++)
        if (first + node >= 0 && first + node < wavelet->sample_count)
            sum += lagrange_weight(place - (double)first, node, NODES) * wavelet->samples[first + node];
    return sum;
}

static bool draw_file(Draw *draw, const Part *part) {
    const FileWavelet *wavelet = part->settings;
    if (!wavelet->values)
        return error_set(draw->error, ERROR_RUN, "%s was not opened, so its samples cannot be drawn",
                         wavelet->file.path);
    double start = wavelet->first * wavelet->dt;
    *drawn_wavelet(draw) = (Wavelet){file_value,
                                     start,
                                     (wavelet->last + 1e-7) * wavelet->dt,
                                     1 / wavelet->dt,
                                     start,
                                     wavelet->values + wavelet->first,
                                     wavelet->last - wavelet->first + 1};
    return true;
}

const PartType file_wavelet = {
    "file", "Your own values, at even times from 0 on.", keys, sizeof(FileWavelet), draw_file, check_file};
