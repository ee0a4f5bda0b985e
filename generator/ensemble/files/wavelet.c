// The user's own wavelet, as values at even times from 0 on. Between them, 8 values are interpolated.
#include "generator/ensemble/files/file.h"
#include "kernels/core/row.h"

#define SILENT 1e-16 // a value below this share of the wavelet's peak counts as padding

enum { NODES = 8 };

typedef struct {
    File file;
    double dt;
    Wavelet wavelet;
} FileWavelet;

static const Key keys[] = {
    {INCLUDE(file_reading_keys)},
    {KEY(FileWavelet, dt), NULL, "The time between its values. By default time.dt, if the config has it.",
     1e-60, 1e60, .copies = "time.dt"},
    {INCLUDE(file_content_keys)},
    {0},
};

// Lagrange's polynomial in its barycentric form: the sum of w v / (x - n) over that of w / (x - n), for nodes
// n with values v and weights w. `frequency` is the values' rate, and `delay` the first one's time.
static double file_value(const Wavelet *wavelet, double time) {
    static const double weights[NODES] = {1, -7, 21, -35, 35, -21, 7, -1};
    double place = (time - wavelet->delay) * wavelet->frequency, sum = 0, total = 0;
    int64_t nearest = (int64_t)(place + 0.5), first = (int64_t)place - (NODES / 2 - 1);
    if (fabs(place - (double)nearest) < 1e-6) return wavelet->samples[nearest];
    for (int64_t node = first; node < first + NODES; node++) {
        double weight = weights[node - first] / (place - (double)node);
        total += weight;
        if (node >= 0 && node < wavelet->sample_count) sum += weight * wavelet->samples[node];
    }
    return sum / total;
}

static void adopt_values(Part *part, const double *values, int count) {
    FileWavelet *settings = part->settings;
    double peak = 0, squares = 0, slopes = 0, dt = settings->dt;
    for (int i = 0; i < count; i++) {
        double change = values[i] - (i ? values[i - 1] : 0);
        peak = fmax(peak, fabs(values[i]));
        squares += values[i] * values[i];
        slopes += change * change;
    }
    // Files are often padded to the length of a run, which would keep their emitters at work throughout.
    int first = 0, last = count - 1;
    while (first < last && fabs(values[first]) <= SILENT * peak) first++;
    while (last > first && fabs(values[last]) <= SILENT * peak) last--;
    first = max_int(first - NODES / 2, 0), last = min_int(last + NODES / 2, count - 1);
    settings->wavelet = (Wavelet){file_value, first * dt,     (last + 1e-7) * dt, 1 / dt,
                                  first * dt, values + first, last - first + 1};
    // A Ricker wavelet's root mean square frequency is 1.12 times its peak, and its highest 2.5 times. But
    // the values can hold no frequency above half their rate.
    part->highest = fmin(2.5 * (sqrt(slopes / squares) / (TWO_PI * dt) / 1.12), 1 / (2 * dt));
    part->duration = (last + 1.0) * dt;
}

static void check_file(Reader *reader, cJSON *node, Part *part) {
    File *file = part->settings;
    cJSON *dt = json_get(node, "dt");
    if (!dt)
        reader_fail(
            reader, node,
            "the key \"dt\" is missing; add the time between the wavelet's values, or set time.dt to it");
    file->request.dims = 1;
    file->request.dt = dt->valuedouble;
    file->request.dt_is_typed = !json_marked(dt, MARK_SUPPLIED);
    json_place(dt, json_line(dt), 0); // as if typed, so that it stays when time.dt is changed
    if (!file_open(reader, node, file)) return;
    if (file->summary.zero_entry >= 0)
        reader_fail(reader, json_get(node, "path"), "%s is all zero; give it a wavelet", file->path);
    double *values = reader_allocate(reader, (size_t)file->summary.cells, sizeof *values, NULL);
    if (!input_read(file->input, 0, (const int64_t[MAX_DIMS]){0}, values, reader->error))
        reader_escape(reader);
    adopt_values(part, values, (int)file->summary.cells);
}

static void draw_file(Draw *draw, const Part *part) {
    const FileWavelet *settings = part->settings;
    if (!settings->file.input) draw_fail(draw, ERROR_RUN, FILE_NOT_OPENED, settings->file.path);
    *draw->wavelet = settings->wavelet;
}

const PartType file_wavelet = {
    "file", "Your own values, at even times from 0 on.", keys, sizeof(FileWavelet), draw_file, check_file};
