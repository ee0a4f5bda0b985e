#include "generator/cli/summary.h"

#include "generator/base/owned.h"
#include "generator/run/cost.h"
#include "generator/version.h"

#include <inttypes.h>
#include <math.h>

// DRAW to WRITE are the stages of WORK.
typedef enum { TOTAL, SETUP, WORK, DRAW, SOLVE, COPY, PACK, WRITE, WAIT, FINISH, PERIOD_COUNT } Period;
static const char *const period_names[] = {"total", "setup", "work",  "draw", "solve",
                                           "copy",  "pack",  "write", "wait", "finish"};

typedef struct {
    double seconds[PERIOD_COUNT];
    Period limit; // the longest stage
    double samples_per_s, gcells_per_s;
} Timing;

// The seconds of the workers are averaged, so that the stages add up to the time on the clock.
static Timing timing_of(const Summary *summary) {
    const Generation *run = summary->generation;
    const Tally *tally = &run->shared.tally;
    double workers = run->hardware.worker_count ? run->hardware.worker_count : 1,
           worker_setup = tally->setup / workers;
    Timing timing = {.limit = SOLVE,
                     .seconds = {
                         [TOTAL] = summary->total_seconds,
                         [SETUP] = summary->load_seconds + run->startup_seconds + worker_setup,
                         [WORK] = fmax(run->work_seconds - worker_setup - tally->waited, 0),
                         [DRAW] = tally->draw / workers,
                         [SOLVE] = tally->solve / workers,
                         [COPY] = tally->copy / workers,
                         [PACK] = tally->pack / workers,
                         [WRITE] = (tally->write + tally->stalled) / workers + tally->sync,
                         [WAIT] = tally->waited,
                         [FINISH] = run->finish_seconds,
                     }};
    for (Period stage = DRAW; stage <= WRITE; stage++)
        if (timing.seconds[stage] > timing.seconds[timing.limit]) timing.limit = stage;
    if (timing.seconds[WORK] > 0) timing.samples_per_s = (double)tally->solved / timing.seconds[WORK];
    timing.gcells_per_s = 1e-9 * timing.samples_per_s * cost_cell_updates(&run->ensemble->problem) *
                          problem_runs(&run->ensemble->problem);
    return timing;
}

static void tell_timing(const Summary *summary, Listener listener) {
    Timing timing = timing_of(summary);
    Text text = {0};
    text_printf(&text, "%.4g samples/s", timing.samples_per_s);
    if (summary->generation->ensemble->problem.plan.method == METHOD_STEPS)
        text_printf(&text, ", %.4g Gcell/s", timing.gcells_per_s);
    text_printf(&text, " while at work, limited by the stage \"%s\"\n", period_names[timing.limit]);
    for (Period period = SETUP; period < PERIOD_COUNT; period++)
        text_printf(&text, "%s %s%s", period_names[period], label_seconds(timing.seconds[period]).text,
                    period == WORK     ? " ("
                    : period == WRITE  ? "), "
                    : period == FINISH ? "\n"
                                       : ", ");
    usage_add_summary(&text, &summary->usage);
    if (!text.failed) listener_tell(listener, NOTICE_INFO, "%.*s", (int)text.length - 1, text_get(&text));
    text_free(&text);
}

static Path counted(int64_t count, const char *noun) {
    return path_printf("%" PRId64 " %s%s", count, noun, count == 1 ? "" : "s");
}

void summary_tell(const Summary *summary, bool is_verbose, Listener listener) {
    const Generation *run = summary->generation;
    const Tally *tally = &run->shared.tally;
    const char *directory = run->ensemble->directory;
    if (tally->samples)
        listener_tell(listener, NOTICE_INFO, "wrote %s in %s (%s) in %s",
                      counted(tally->samples, "sample").text, counted(tally->shards, "shard").text,
                      label_bytes((double)tally->bytes).text, label_seconds(summary->total_seconds).text);
    if (tally->samples && is_verbose) tell_timing(summary, listener);
    if (summary->status != ERROR_NONE) return;
    Text label_error = {0};
    label_error_describe(&run->ensemble->label_error, &label_error);
    listener_tell(listener, NOTICE_INFO, "label error: %s", text_get(&label_error));
    text_free(&label_error);
    if (run->is_complete)
        listener_tell(listener, NOTICE_INFO, "%s is complete: %s%s", directory,
                      counted(samples_total(run->layout.samples), "sample").text,
                      run->hardware.worker_count ? "" : "; nothing to do");
    else
        listener_tell(listener, NOTICE_INFO,
                      "task %" PRId64 "/%" PRId64 " is complete; %s still lacks %s of other tasks",
                      run->options.share.task, run->options.share.tasks, directory,
                      counted(run->backlog.others_left, "shard").text);
}

static void write_devices(JsonWriter *json, const Hardware *hardware) {
    bool used = hardware->worker_count > 0;
    Path labels = path_printf("%s", hardware->setups[0].device.label);
    for (int d = 1; d < hardware->device_count; d++)
        labels = path_printf("%s,%d", labels.text, hardware->setups[d].device.ordinal);
    json_write_string(json, "device", used ? labels.text : NULL);
    json_write_string(json, "device_name", used ? hardware->setups[0].device.name : NULL);
    json_write_string(json, "kernel", used ? setup_kernel_name(&hardware->setups[0]) : NULL);
    json_write_integer(json, "threads", hardware->threads);
    json_write_integer(json, "slots", hardware->worker_count);
    json_write_integer(json, "batch", hardware->batch);
}

bool summary_save(const Summary *summary, const char *path, Error *error) {
    const Generation *run = summary->generation;
    const Tally *tally = &run->shared.tally;
    Timing timing = timing_of(summary);
    Text text = {0};
    JsonWriter json = {&text};
    json_begin_object(&json, NULL, JSON_INDENTED);
    json_write_string(&json, "generator_version", WAVEGEN_VERSION);
    json_write_string(&json, "fingerprint", run->ensemble->has_plan ? run->ensemble->fingerprint : NULL);
    json_write_string(&json, "directory", run->ensemble->directory);
    json_write_integer(&json, "status", summary->status);
    json_write_bool(&json, "complete", run->is_complete);
    write_devices(&json, &run->hardware);
    json_write_integer(&json, "samples", tally->samples);
    json_write_integer(&json, "shards", tally->shards);
    json_write_integer(&json, "bytes", tally->bytes);
    json_write_rounded(&json, "samples_per_s", timing.samples_per_s, 6);
    json_write_rounded(&json, "gcells_per_s", timing.gcells_per_s, 6);
    json_write_string(&json, "limited_by", tally->solved ? period_names[timing.limit] : NULL);
    json_begin_object(&json, "seconds", JSON_INLINE);
    for (Period period = TOTAL; period < PERIOD_COUNT; period++)
        json_write_raw(&json, period_names[period], path_printf("%.6f", timing.seconds[period]).text);
    json_end(&json);
    usage_write_json(&json, "gpus", &summary->usage);
    json_end(&json);
    text_add(&text, "\n");
    bool ok = owned_save(path, OWNED_REPORT, &text, error);
    text_free(&text);
    return ok;
}
