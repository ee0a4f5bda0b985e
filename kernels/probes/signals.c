// The emitters' wavelets on the device: as the signals that the steps are fed, and as the rows that multiply
// their near fields.
#include "kernels/probes/probes.h"

static double frame_time(const Problem *problem, double run_end, int frame) {
    return problem_time_share(problem, run_end) * problem_frame_time(problem, frame);
}

// A frame needs the wavelet's second difference too, which is taken over a step each way.
bool wavelet_sounds_in_a_frame(const Problem *problem, const Wavelet *wavelet) {
    if (problem->frequency_count) return !problem->is_spectrum_at_receivers;
    for (int frame = 1; problem_has_later_frames(problem) && frame < problem->frames; frame++) {
        double time = frame_time(problem, wavelet->run_end, frame), dt = problem->plan.dt;
        if (time + dt >= wavelet->start && time - dt <= wavelet->end) return true;
    }
    return false;
}

int survey_wavelet_rows(const HostSurvey *host) {
    return host->sounding_rows + 2 * host->problem->frames;
}

// By the midpoint rule, with several points a step.
static double wavelet_integral(const Wavelet *wavelet, double from, double to, double dt) {
    from = fmax(from, wavelet->start), to = fmin(to, wavelet->end);
    int64_t points = to > from ? (int64_t)(8 * (to - from) / dt) + 1 : 0;
    double sum = 0, width = (to - from) / (double)points;
    for (int64_t n = 0; n < points; n++) sum += width * wavelet_at(wavelet, from + ((double)n + 0.5) * width);
    return sum;
}

// Fills one wavelet's part of HostSurvey.wavelet_rows. For a solid's velocity, its rate stands in place of
// its value.
static void tabulate_wavelet(const HostSurvey *host, const Wavelet *wavelet, double (*rows)[2]) {
    const Problem *problem = host->problem;
    int traced = host->sounding_rows;
    double dt = host->timing->dt, unit = host->mesh->unit;
    for (int row = 0; row < traced + problem->frames; row++) {
        double time =
            row < traced ? traces_heard_time(host, row) : frame_time(problem, wavelet->run_end, row - traced);
        double before = wavelet_at(wavelet, time - dt), after = wavelet_at(wavelet, time + dt);
        rows[row][0] = wavelet_at(wavelet, time);
        rows[row][1] = after - 2 * rows[row][0] + before;
        if (row < traced && problem->record == RECORD_VELOCITY) rows[row][0] = (after - before) / (2 * dt);
        if (row <= traced || !problem_stores_velocity(problem)) continue;
        double *second = rows[row + problem->frames],
               last = frame_time(problem, wavelet->run_end, row - traced - 1);
        second[0] = problem_is_vector(problem) ? (after - before) / (2 * dt)
                                               : rows[row + problem->frames - 1][0] -
                                                     wavelet_integral(wavelet, last, time, dt) / unit;
        second[1] = -(after - before) / 2 * dt / unit;
    }
}

static void upload_wavelet_rows(HostSurvey *host, Queue *queue, const Signal *signals, int signal_count) {
    const Problem *problem = host->problem;
    double quiet = (double)(host->signal_length + 1) * host->timing->dt;
    host->sounding_rows = problem->frequency_count ? 2 * problem->frequency_count
                          : problem->receivers
                              ? (int)fmin(quiet / traces_heard_time(host, 1) + 1, host->heard_rows)
                              : 0;
    int64_t rows = survey_wavelet_rows(host), count = signal_count * rows;
    SCOPED(memory_free) double(*values)[2] = queue_calloc(queue, count, sizeof *values);
    for (int w = 0; values && w < signal_count; w++)
        if (problem->frequency_count)
            spectra_tabulate(problem, signals[w].wavelet, values + w * rows);
        else
            tabulate_wavelet(host, signals[w].wavelet, values + w * rows);
    buffer_upload(&host->wavelet_rows, queue, values, sizeof *values * (size_t)count);
}

void signals_load(HostSurvey *host, const Signal *signals, int count, int64_t steps) {
    Queue *queue = host->steps->simulation->queue;
    uint64_t hash = 1;
    for (int n = 0; n < count; n++) hash = hash_join(hash, signals[n].hash);
    if (hash == host->wavelets_hash) return;
    int64_t length = 0;
    for (int n = 0; n < count; n++) length = signals[n].length > length ? signals[n].length : length;
    host->wavelets_hash = hash;
    host->signal_length = length;
    SCOPED(memory_free) double *values = queue_calloc(queue, count * length, sizeof *values);
    for (int n = 0; values && n < count && !queue_halted(queue); n++)
        timing_signal(host->timing, queue, signals[n].wavelet, steps, values + n * length);
    buffer_upload(&host->signals, queue, values, sizeof *values * (size_t)(count * length));
    if (host->near.problem) upload_wavelet_rows(host, queue, signals, count);
}

bool survey_sounds_in(const HostSurvey *host, int frame) {
    return host->has_pairs[NEAR_FRAME] &&
           frame_time(host->problem, 0, frame) / host->timing->dt <= (double)host->signal_length + 1;
}

NearValues survey_near_values(const HostSurvey *host, int kind, int frame, View target) {
    const Problem *problem = host->problem;
    if (!host->has_pairs[kind]) return (NearValues){0};
    int64_t first = frame + (kind == NEAR_TRACES || problem->frequency_count ? 0 : host->sounding_rows);
    NearValues values = {host->steps->wave,
                         target,
                         kind,
                         kind == NEAR_TRACES ? host->sounding_rows : 1,
                         survey_wavelet_rows(host),
                         host->pairs.memory,
                         (const double *)host->wavelet_rows.memory + 2 * first};
    values.wave.survey = host->steps->survey;
    return values;
}

void survey_add_near(const HostSurvey *host, int kind, int frame, View target) {
    NearValues values = survey_near_values(host, kind, frame, target);
    if (values.count) host->steps->rules->points->add_near(host->steps, &values);
}
