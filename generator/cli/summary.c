// What a run that has ended did, and where its time went: for people, and as JSON.
#include "generator/cli/command.h"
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
} RunSeconds;

// The workers' seconds are averaged, so that the stages add up to the time on the clock. Whenever a worker is
// in no other stage, it is writing, or waiting for a shard to be laid out or synced.
static RunSeconds timing_of(const Generation *run) {
    const Tally *tally = &run->tally;
    const Problem *problem = &run->ensemble->problem;
    double workers = fmax(run->hardware.worker_count, 1), worker_setup = tally->seconds.setup / workers;
    double work = fmax(run->work_seconds - worker_setup - tally->waited, 0);
    RunSeconds timing = {{[TOTAL] = run->total_seconds,
                          [SETUP] = run->startup_seconds + worker_setup,
                          [WORK] = work,
                          [DRAW] = tally->seconds.draw / workers,
                          [SOLVE] = tally->seconds.solve / workers,
                          [COPY] = tally->seconds.copy / workers,
                          [PACK] = tally->seconds.digest / workers,
                          [WRITE] = fmax(work - (tally->busy - tally->writing) / workers, 0),
                          [WAIT] = tally->waited,
                          [FINISH] = run->finish_seconds},
                         SOLVE};
    for (Period stage = DRAW; stage <= WRITE; stage++)
        if (timing.seconds[stage] > timing.seconds[timing.limit]) timing.limit = stage;
    if (work > 0) timing.samples_per_s = (double)tally->solved / work;
    timing.gcells_per_s = 1e-9 * timing.samples_per_s * cost_cell_updates(problem) * problem_runs(problem);
    return timing;
}

static void tell_timing(const Generation *run) {
    RunSeconds timing = timing_of(run);
    SCOPED(text_free) Text text = {0};
    text_printf(&text, "%.4g samples/s", timing.samples_per_s);
    if (run->ensemble->problem.plan.method == METHOD_STEPS)
        text_printf(&text, ", %.4g Gcell/s", timing.gcells_per_s);
    text_printf(&text, " while at work, limited by the stage \"%s\"", period_names[timing.limit]);
    for (Period period = SETUP; period < PERIOD_COUNT; period++)
        text_printf(&text, "%s%s %s%s",
                    period == SETUP  ? "\n"
                    : period == DRAW ? " ("
                                     : ", ",
                    period_names[period], label_seconds(timing.seconds[period]).text,
                    period == WRITE    ? ")"
                    : period == FINISH ? "\n"
                                       : "");
    usage_add_summary(&text, &run->usage);
    if (!text.failed)
        listener_tell(run->folder.listener, NOTICE_INFO, "%.*s", (int)text.length - 1, text_get(&text));
}

void summary_tell(const Generation *run, ErrorKind status) {
    const Tally *tally = &run->tally;
    const char *directory = run->ensemble->directory;
    Listener listener = run->folder.listener;
    if (tally->samples)
        listener_tell(listener, NOTICE_INFO, "wrote %s in %s (%s) in %s",
                      label_count(tally->samples, "sample").text, label_count(tally->shards, "shard").text,
                      label_bytes((double)tally->bytes).text, label_seconds(run->total_seconds).text);
    if (tally->samples && run->is_verbose) tell_timing(run);
    if (status != ERROR_NONE) return;
    SCOPED(text_free) Text label_error = {0};
    label_error_describe(&run->ensemble->label_error, &label_error);
    listener_tell(listener, NOTICE_INFO, "label error: %s", text_get(&label_error));
    if (run->is_complete)
        listener_tell(listener, NOTICE_INFO, "%s is complete: %s%s", directory,
                      label_count(samples_total(run->ensemble->samples), "sample").text,
                      run->hardware.worker_count ? "" : "; nothing to do");
    else
        listener_tell(listener, NOTICE_INFO,
                      "task %" PRId64 "/%" PRId64 " is complete; %s still lacks %s of other tasks",
                      run->share.task, run->share.tasks, directory,
                      label_count(run->backlog.others_left, "shard").text);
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

bool summary_save(const Generation *run, ErrorKind status, const char *path, Error *error) {
    RunSeconds timing = timing_of(run);
    SCOPED(text_free) Text text = {0};
    JsonWriter json = {&text};
    json_begin_object(&json, NULL, JSON_INDENTED);
    json_write_string(&json, "generator_version", WAVEGEN_VERSION);
    json_write_string(&json, "fingerprint", run->ensemble->has_plan ? run->ensemble->fingerprint : NULL);
    json_write_string(&json, "directory", run->ensemble->directory);
    json_write_integer(&json, "status", status);
    json_write_bool(&json, "complete", run->is_complete);
    write_devices(&json, &run->hardware);
    json_write_integer(&json, "samples", run->tally.samples);
    json_write_integer(&json, "shards", run->tally.shards);
    json_write_integer(&json, "bytes", run->tally.bytes);
    json_write_rounded(&json, "samples_per_s", timing.samples_per_s, 6);
    json_write_rounded(&json, "gcells_per_s", timing.gcells_per_s, 6);
    json_write_string(&json, "limited_by", run->tally.solved ? period_names[timing.limit] : NULL);
    json_begin_object(&json, "seconds", JSON_INLINE);
    for (Period period = TOTAL; period < PERIOD_COUNT; period++)
        json_write_raw(&json, period_names[period], label_printf("%.6f", timing.seconds[period]).text);
    json_end(&json);
    usage_write_json(&json, "gpus", &run->usage);
    json_end(&json);
    text_add(&text, "\n");
    return owned_save(path, OWNED_REPORT, &text, error);
}
