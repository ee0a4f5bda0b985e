#include "generator/cli/summary.h"

#include "generator/run/cost.h"
#include "generator/version.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

// The seconds of the slots are averaged, so that the stages add up to the time on the clock.
typedef struct {
    double setup, work, finish;
    double draw, solve, copy, pack, write, wait;
} Stages;

static Stages stages_of(const Summary *summary) {
    const Generation *run = summary->generation;
    const Tally *tally = &run->shared.tally;
    double slots = run->fleet.slot_count ? run->fleet.slot_count : 1, slot_setup = tally->setup / slots;
    return (Stages){
        .setup = summary->load_seconds + run->startup_seconds + slot_setup,
        .work = fmax(run->work_seconds - slot_setup - tally->waited, 0),
        .finish = run->finish_seconds,
        .draw = tally->draw / slots,
        .solve = tally->solve / slots,
        .copy = tally->copy / slots,
        .pack = tally->pack / slots,
        .write = (tally->write + tally->stalled) / slots + tally->sync,
        .wait = tally->waited,
    };
}

typedef struct {
    const char *stage, *advice;
    double seconds;
} Limit;

static Limit limit_of(const Generation *run, Stages stages) {
    const Limit limits[] = {
        {"solve", "the solver", stages.solve},
        {"draw", "drawing the samples' parameters", stages.draw},
        {"copy", "the copy from the device", stages.copy},
        {"pack",
         run->ensemble->compression ? "compression; more CPUs would help" : "checksums and statistics",
         stages.pack},
        {"write", "the file system; output.shape, float16 or a stream would leave less to write",
         stages.write},
    };
    Limit largest = limits[0];
    for (int i = 1; i < COUNT_OF(limits); i++)
        if (limits[i].seconds > largest.seconds) largest = limits[i];
    return largest;
}

static double per_second(double amount, double seconds) {
    return seconds > 0 ? amount / seconds : 0;
}

static double gcells(const Generation *run) {
    return 1e-9 * (double)run->shared.tally.solved * cost_cell_updates(&run->ensemble->problem);
}

static void tell_work(const Summary *summary, Listener listener) {
    const Generation *run = summary->generation;
    const Tally *tally = &run->shared.tally;
    Stages stages = stages_of(summary);
    double rate = per_second((double)tally->solved, stages.work);
    Text text = {0};
    text_printf(&text, "wrote %" PRId64 " sample%s in %" PRId64 " shard%s (%s) in %s: ", tally->samples,
                tally->samples == 1 ? "" : "s", tally->shards, tally->shards == 1 ? "" : "s",
                label_bytes((double)tally->bytes).text, label_seconds(summary->total_seconds).text);
    text_printf(&text, rate < 100 ? "%.3g samples/s" : "%.0f samples/s", rate);
    if (run->ensemble->problem.plan.method == METHOD_STEPS)
        text_printf(&text, ", %.4g Gcell/s", per_second(gcells(run), stages.work));
    listener_tell(listener, NOTICE_INFO, "%s, %s/s while at work", text_get(&text),
                  label_bytes(per_second((double)tally->bytes, stages.work)).text);

    double percent = per_second(100, stages.draw + stages.solve + stages.copy + stages.pack + stages.write);
    text_cut(&text, 0);
    text_printf(&text,
                "start-up %s, work %s (draw %.0f%%, solve %.0f%%, copy %.0f%%, pack %.0f%%, write %.0f%%)",
                label_seconds(stages.setup).text, label_seconds(stages.work).text, percent * stages.draw,
                percent * stages.solve, percent * stages.copy, percent * stages.pack, percent * stages.write);
    if (stages.wait > 0) text_printf(&text, ", waiting for other runs %s", label_seconds(stages.wait).text);
    listener_tell(listener, NOTICE_INFO, "%s, finish %s", text_get(&text), label_seconds(stages.finish).text);
    bool is_small = stages.work < stages.setup + stages.finish;
    listener_tell(listener, NOTICE_INFO, "limited by %s",
                  is_small ? "start-up and finish, as a short run is" : limit_of(run, stages).advice);

    text_cut(&text, 0);
    usage_add_summary(&text, &summary->usage);
    if (text.length) listener_tell(listener, NOTICE_INFO, "%.*s", (int)text.length - 1, text_get(&text));
    text_free(&text);
}

static void tell_label_error(const LabelError *label_error, Listener listener) {
    Text text = {0};
    label_error_describe(label_error, &text);
    listener_tell(listener, NOTICE_INFO, "label error: %s", text_get(&text));
    text_free(&text);
}

void summary_tell(const Summary *summary, Listener listener) {
    const Generation *run = summary->generation;
    const char *directory = run->ensemble->directory;
    int64_t total = ensemble_total_samples(run->ensemble), lacking = run->backlog.others_left;
    if (run->shared.tally.samples) tell_work(summary, listener);
    if (summary->status != ERROR_NONE) return;
    tell_label_error(&run->ensemble->label_error, listener);
    if (run->is_complete)
        listener_tell(listener, NOTICE_INFO, "%s is complete: %" PRId64 " sample%s%s", directory, total,
                      total == 1 ? "" : "s", run->fleet.slot_count ? "" : "; nothing to do");
    else
        listener_tell(
            listener, NOTICE_INFO,
            "task %" PRId64 "/%" PRId64 " is complete; %s still lacks %" PRId64 " shard%s of other tasks",
            run->options.share.task, run->options.share.tasks, directory, lacking, lacking == 1 ? "" : "s");
}

// To the microsecond.
static void write_seconds(JsonWriter *json, const char *key, double seconds) {
    json_write_raw(json, key, path_printf("%.6f", seconds).text);
}

static void write_devices(JsonWriter *json, const Fleet *fleet) {
    Text labels = {0};
    for (int d = 0; d < fleet->device_count; d++)
        if (d == 0)
            text_add(&labels, fleet->setups[d].device.label);
        else
            text_printf(&labels, ",%d", fleet->setups[d].device.ordinal);
    bool used = fleet->slot_count > 0;
    json_write_string(json, "device", used ? text_get(&labels) : NULL);
    json_write_string(json, "device_name", used ? fleet->setups[0].device.name : NULL);
    json_write_string(json, "kernel", used ? setup_kernel_name(&fleet->setups[0]) : NULL);
    json_write_integer(json, "threads", fleet->threads);
    json_write_integer(json, "slots", fleet->slot_count);
    json_write_integer(json, "batch", fleet->batch);
    text_free(&labels);
}

static void write_stages(JsonWriter *json, double total, Stages stages) {
    json_begin_object(json, "seconds", JSON_INLINE);
    write_seconds(json, "total", total);
    write_seconds(json, "setup", stages.setup);
    write_seconds(json, "work", stages.work);
    write_seconds(json, "draw", stages.draw);
    write_seconds(json, "solve", stages.solve);
    write_seconds(json, "copy", stages.copy);
    write_seconds(json, "pack", stages.pack);
    write_seconds(json, "write", stages.write);
    write_seconds(json, "wait", stages.wait);
    write_seconds(json, "finish", stages.finish);
    json_end(json);
}

static void add_report(Text *text, const Summary *summary) {
    const Generation *run = summary->generation;
    const Tally *tally = &run->shared.tally;
    Stages stages = stages_of(summary);
    JsonWriter json = {text};
    json_begin_object(&json, NULL, JSON_INDENTED);
    json_write_string(&json, "generator_version", WAVEGEN_VERSION);
    json_write_string(&json, "fingerprint", run->ensemble->has_plan ? run->ensemble->fingerprint : NULL);
    json_write_string(&json, "directory", run->ensemble->directory);
    json_write_integer(&json, "status", summary->status);
    json_write_bool(&json, "complete", run->is_complete);
    write_devices(&json, &run->fleet);
    json_write_integer(&json, "samples", tally->samples);
    json_write_integer(&json, "shards", tally->shards);
    json_write_integer(&json, "bytes", tally->bytes);
    json_write_rounded(&json, "samples_per_s", per_second((double)tally->solved, stages.work), 6);
    json_write_rounded(&json, "gcells_per_s", per_second(gcells(run), stages.work), 6);
    json_write_string(&json, "limited_by", tally->solved ? limit_of(run, stages).stage : NULL);
    write_stages(&json, summary->total_seconds, stages);
    usage_write_json(&json, "gpus", &summary->usage);
    json_end(&json);
    text_add(text, "\n");
}

// Written in place, so that it may be /dev/stdout or a pipe.
bool summary_save(const Summary *summary, const char *path, Error *error) {
    const char *slash = strrchr(path, '/');
    if (slash && slash > path &&
        !disk_make_folders(path_printf("%.*s", (int)(slash - path), path).text, error))
        return false;
    Text text = {0};
    add_report(&text, summary);
    FILE *file = text.failed ? NULL : fopen(path, "we");
    bool written = file && fputs(text_get(&text), file) >= 0;
    if (file && fclose(file) != 0) written = false;
    if (!written) (void)disk_fail(error, "write the report", path);
    text_free(&text);
    return written;
}
