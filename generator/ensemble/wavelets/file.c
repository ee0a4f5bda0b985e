// The user's own wavelet, as values at even times from 0 on. Between them it is interpolated through 8.
#include "generator/ensemble/files/file.h"
#include "generator/ensemble/wavelets/wavelet.h"
#include "generator/input/format.h"
#include "kernels/core/elementary.h"
#include "kernels/resample/interpolation.h"

enum { MOST_VALUES = 1 << 24, NODES = 8 };

typedef struct {
    Band band;
    File file;
    double dt;
    double *values;
    int count;
} FileWavelet;

static void derive_dt(const Reader *reader, const void *object, Text *fallback) {
    (void)object;
    const cJSON *dt = cJSON_GetObjectItem(cJSON_GetObjectItem(reader->storage->root, "time"), "dt");
    if (cJSON_IsNumber(dt) && !json_marked(dt, MARK_SUPPLIED)) text_add_number(fallback, dt->valuedouble);
}

static const Key keys[] = {
    {"path", &key_text, offsetof(FileWavelet, file.path), NULL,
     "A .npy or HDF5 file of one row of values. Relative to the config.", 1,
     .flags = KEY_REQUIRED | MARK_COSMETIC | MARK_PATH},
    {"dataset", &key_text, offsetof(FileWavelet, file.dataset), NULL, "The array in the HDF5 file.", 1,
     .flags = MARK_COSMETIC},
    {"dt", &key_number, offsetof(FileWavelet, dt), NULL,
     "The time between its values. By default time.dt, if the config has it.", 1e-60, 1e60,
     .derive = derive_dt},
    {"content", &key_text, offsetof(FileWavelet, file.content), NULL,
     "A hash of the values, which gen fills in. If it is given, the file must match it.", 1},
    {0},
};

static bool count_values(const InputRequest *request, int *count, Error *error) {
    Array array = {request->path};
    FileFormat format = FORMAT_OTHER;
    bool is_open =
        format_detect(request->path, request, &format, error) && format_open(format, &array, request, error);
    double volume = extent_volume(&array.extent);
    bool is_row = false;
    for (int a = 0; a < array.extent.rank; a++) is_row |= (double)array.extent.sizes[a] == volume;
    *count = is_row && volume >= 2 && volume <= MOST_VALUES ? (int)volume : 0;
    if (is_open && !*count) {
        Text shape = {0};
        extent_print(&shape, &array.extent);
        error_write(error, ERROR_USAGE, "%s has the shape %s; a wavelet is one row of 2 to %d values",
                    array_name(&array), text_get(&shape), MOST_VALUES);
        text_free(&shape);
    }
    array_free(&array);
    return is_open && *count;
}

static bool read_values(Reader *reader, const cJSON *node, FileWavelet *wavelet) {
    File *file = &wavelet->file;
    InputRequest request = {.path = reader_input_path(reader, file->path),
                            .dataset = file->dataset,
                            .dims = 1,
                            .shape = &wavelet->count,
                            .multiply = 1};
    if (!request.path) return false;
    Error cause;
    Input *input =
        count_values(&request, &wavelet->count, &cause) ? input_open(&request, &file->summary, &cause) : NULL;
    wavelet->values = input ? reader_allocate(reader, sizeof(double) * (size_t)wavelet->count, NULL) : NULL;
    if (input && !wavelet->values) cause = *reader->error;
    bool is_read =
        wavelet->values && input_read(input, 0, (const int64_t[MAX_DIMS]){0}, wavelet->values, &cause);
    if (input) input_close(input);
    if (is_read) return true;
    reader_report(reader, cJSON_GetObjectItem(node, "path"), "%s", cause.message);
    reader->error->kind = cause.kind;
    return false;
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
    return (Band){fmin(2.5 * peak, 1 / (2 * wavelet->dt)), (double)wavelet->count * wavelet->dt};
}

static bool check_file(Reader *reader, cJSON *node, Part *part, MapNumber map) {
    (void)map;
    FileWavelet *wavelet = part->settings;
    cJSON *dt = cJSON_GetObjectItem(node, "dt");
    if (!dt)
        return reader_fail(
            reader, node,
            "the key \"dt\" is missing; add the time between the wavelet's values, or set time.dt to it");
    json_place(dt, json_line(dt), 0); // as if typed, so that it stays when time.dt is changed
    reader->ensemble->reads_files = true;
    if (reader->source->skip_inputs) return true;
    if (!read_values(reader, node, wavelet)) return false;
    if (wavelet->file.summary.zero_entry >= 0)
        return reader_fail(reader, cJSON_GetObjectItem(node, "path"), "%s is all zero; give it a wavelet",
                           wavelet->file.path);
    wavelet->band = band_of(wavelet);
    return file_check_content(reader, node, &wavelet->file);
}

// Here `frequency` is that of the values.
static double file_value(const Wavelet *wavelet, double time) {
    double place = time * wavelet->frequency, sum = 0;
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
    *drawn_wavelet(draw) = (Wavelet){file_value,      0, (wavelet->count - 1 + 1e-7) * wavelet->dt,
                                     1 / wavelet->dt, 0, wavelet->values,
                                     wavelet->count};
    return true;
}

const PartType file_wavelet = {
    "file", "Your own values, at even times from 0 on.", keys, sizeof(FileWavelet), draw_file, check_file};
