// The rows of the traces: the times at which receivers record, and the frequencies that those can hold.
#include "generator/ensemble/sections/sections.h"
#include "generator/ensemble/survey/emitters.h"

#define MOST_TRACE_VALUES 268435456.0 // in one sample
// This many bandwidths above its centre, a band-pass is down to 3%, as a wavelet is at its highest frequency.
#define BAND_EDGE 1.11

// The step shrinks until the last row lands on time.end, as the frames do.
static void space_rows_by_steps(Reader *reader) {
    Problem *problem = reader->problem;
    if (problem->every > problem->steps)
        reader_fail(reader, json_get(reader->root, "receivers.every"),
                    "the run has only %lld steps; use no more than that", (long long)problem->steps);
    int64_t intervals = problem_intervals(problem),
            rows = intervals / greatest_divisor(problem->every, intervals);
    double period = (double)problem->every * (double)rows, end = reader->ensemble->scalars[SCALAR_END]->high;
    double steps = ceil((double)problem->steps / period) * period;
    if (end == 0 || steps > MAX_STEPS / problem->refine) return;
    problem->steps = (int64_t)steps;
    problem->dt = end / steps;
}

// The step becomes the longest that divides both receivers.dt and the time between frames. Runs with no later
// frames end on their last row, and so does one whose end is left to gen.
static void space_rows_by_time(Reader *reader, double interval) {
    Problem *problem = reader->problem;
    cJSON *end = json_get(reader->root, "time.end"), *dt = json_get(reader->root, "receivers.dt");
    double rows = problem_end(problem) / interval, intervals = problem_intervals(problem);
    if (rows < 1 - 1e-9)
        reader_fail(reader, dt, "the run lasts only %g; use no more than that", problem_end(problem));
    if (end && json_marked(end, MARK_SUPPLIED)) {
        rows = ceil(rows - 1e-6);
        end->valuedouble = rows * interval;
    }
    if (!problem_has_later_frames(problem)) rows = floor(rows + 1e-6);
    double fewest = ceil(interval / reader->ensemble->longest_dt * (1 - 1e-9));
    for (int64_t more = 0; more < 100 + problem->frames && rows * fewest * problem->refine < MAX_STEPS;
         more++) {
        double every = fewest + (double)more, per_frame = rows * every / intervals;
        if (per_frame < 0.5 || fabs(per_frame - round(per_frame)) > 1e-9 * per_frame) continue;
        problem->every = (int64_t)every;
        problem->steps = (int64_t)(round(per_frame) * intervals);
        problem->dt = interval / every;
        return;
    }
    reader_fail(reader, dt,
                "no step divides both this and the time between frames; make time.end a multiple of it, such "
                "as %.12g",
                ceil(rows) * interval);
}

void space_rows(Reader *reader) {
    const Problem *problem = reader->problem;
    if (reader->ensemble->trace_dt > 0)
        space_rows_by_time(reader, reader->ensemble->trace_dt);
    else if (!problem->frequency_count)
        space_rows_by_steps(reader);
    int64_t rows =
        problem->frequency_count ? 2 * problem->frequency_count : problem->steps / problem->every + 1;
    double values = (double)problem_runs(problem) * (double)rows * problem->receivers;
    if (values > MOST_TRACE_VALUES)
        reader_fail(reader, json_get(reader->root, "receivers"),
                    "a sample's traces would have %.3g values, past the limit of 2^28; raise receivers.every "
                    "or receivers.dt, or use fewer positions",
                    values);
}

static double highest_received(const Problem *problem) {
    return problem->receiver_frequency * (1 + BAND_EDGE * problem->receiver_bandwidth);
}

// A trace holds the field at its rows' times, with no filter but a receiver's own.
void check_trace_band(Reader *reader, const cJSON *node, double frequency) {
    const Problem *problem = reader->problem;
    double highest = problem->receiver_frequency > 0 ? fmin(frequency, highest_received(problem)) : frequency;
    double interval = problem_trace_time(problem, 1), longest = 1 / (2 * highest);
    if (!problem->receivers || interval <= longest * (1 + 1e-6)) return;
    double most = floor((1 + 1e-6) * longest / problem->dt);
    reader_fail(reader, node,
                "it reaches a frequency of %.3g, so traces with a row every %.3g would be aliased; %s",
                highest, interval,
                most >= 1 && !reader->ensemble->trace_dt
                    ? reader_printf(reader, "lower receivers.every to %.13g", most)
                    : reader_printf(reader, "use a receivers.dt of at most %.3g", 0.995 * longest));
}

void check_start_band(Reader *reader, const cJSON *node, double wavelength) {
    wavelength = fmax(wavelength, 2 * problem_narrowest_cell(reader->problem));
    check_trace_band(reader, node, reader_speeds(reader).high / wavelength);
}

void check_bandwidth(Reader *reader, const cJSON *node) {
    const Problem *problem = reader->problem;
    double highest = highest_received(problem);
    check_wavelength(reader, node, problem->receiver_frequency);
    if (problem_takes_named_steps(problem) && 2 * highest * problem->dt > problem->refine)
        reader_fail(reader, node,
                    "it reaches a frequency of %.3g, which the scheme's steps cannot carry; use a time.dt of "
                    "at most %.3g",
                    highest, 0.995 * problem->refine / (2 * highest));
}
