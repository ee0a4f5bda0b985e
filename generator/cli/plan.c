// gen plan: what a config would cost and how accurate its labels would be, without writing anything.
#include "generator/base/json_writer.h"
#include "generator/cli/command.h"
#include "generator/ensemble/plan_json.h"
#include "generator/ensemble/wording.h"
#include "generator/plan/planner.h"
#include "generator/run/cost.h"

#include <math.h>

#define TIMED_SECONDS 0.1
// The most work to time, in the units of cost_work. A longer sample, or batch on a CPU, is cut short.
#define TIMED_WORK 1e9
#define FEWEST_TIMED_STEPS 24
#define MOST_TIMED_STEPS 5e4

static const Option options[] = {
    OPTION_LABEL_SAMPLES,
    {"json", NULL, "Print a JSON object"},
    {0},
};

typedef struct {
    const Ensemble *ensemble;
    Hardware hardware;
    bool has_hardware;
    long long shards;
    double bytes;
    double seconds; // of solving; 0 where unknown
} Forecast;

// Keeps about this share of the run: fewer frames, and then a shorter time between them.
static void shorten(Problem *problem, double share) {
    int64_t interval = problem->steps / problem_intervals(problem);
    double intervals = share * problem_intervals(problem);
    if (problem->frames > 1) problem->frames = 1 + (int)fmax(intervals, 1);
    if (intervals < 1 && problem->plan.method == METHOD_STEPS) {
        double steps = intervals * (double)interval;
        // Without a named scheme, one of the config's steps can be many of the solver's.
        if (steps < 1 && !problem_takes_named_steps(problem)) problem->dt *= steps;
        interval = (int64_t)fmax(steps, 1);
    }
    problem->steps = interval * problem_intervals(problem);
}

static bool estimate_seconds(const Hardware *hardware, double *seconds, Error *error) {
    Ensemble shortened = *hardware->ensemble;
    Problem *problem = &shortened.problem;
    double work = cost_work(problem) * (hardware->setups[0].device.backend->is_host ? hardware->batch : 1);
    double share = TIMED_WORK / work, steps = (double)problem_steps_taken(problem);
    if (steps > 0) share = fmin(fmax(share, FEWEST_TIMED_STEPS / steps), MOST_TIMED_STEPS / steps);
    if (share < 1) shorten(problem, share);
    Hardware trial = *hardware;
    trial.ensemble = &shortened;
    for (int d = 0; d < trial.device_count; d++) trial.setups[d].problem = *problem;
    double rate = 0;
    if (!hardware_time(&trial, TIMED_SECONDS, &rate, error)) return false;
    *seconds = (double)samples_total(shortened.samples) / rate * cost_work(&hardware->ensemble->problem) /
               cost_work(problem);
    return true;
}

// What would make the run fail is only a warning here: it may well run on another machine.
static bool make_forecast(Forecast *forecast, HardwareOptions wanted, Error *error) {
    Listener listener = wanted.listener;
    stage_begin(progress_stage(), "timing the solver", 0);
    const Dataset dataset = dataset_of(forecast->ensemble);
    forecast->shards = dataset.shard_count;
    forecast->bytes = round(space_needed(&dataset, dataset.shard_count, wanted.samples));
    space_warn(&dataset, listener);
    forecast->has_hardware = hardware_choose(&forecast->hardware, forecast->ensemble, &wanted, error);
    if (!forecast->has_hardware && error->kind == ERROR_USAGE) return false;
    if (!forecast->has_hardware || !estimate_seconds(&forecast->hardware, &forecast->seconds, error))
        listener_tell(listener, NOTICE_WARNING, "%s", error->message);
    return true;
}

static Path advice_for(const LabelError *label) {
    if (!label->cause[0]) return (Path){0};
    return path_printf("most of the label error is from the %s; %s", label->cause,
                       strcmp(label->cause, "stored type") == 0
                           ? "use a wider output.dtype, or more output.mantissa_bits"
                           : "leave solver.scheme out, and gen meets solver.tolerance");
}

static void write_json(const Forecast *forecast, const char *advice, Text *text) {
    const Ensemble *ensemble = forecast->ensemble;
    const Problem *problem = &ensemble->problem;
    const Setup *setup = forecast->has_hardware ? &forecast->hardware.setups[0] : NULL;
    JsonWriter json = {text};
    json_begin_object(&json, NULL, JSON_INDENTED);
    json_write_integer(&json, "samples", samples_total(ensemble->samples));
    json_write_integer(&json, "shards", forecast->shards);
    json_write_integer(&json, "samples_per_shard", ensemble->samples_per_shard);
    json_write_number(&json, "bytes", forecast->bytes);
    json_write_integer(&json, "steps", problem->steps);
    json_write_number(&json, "dt", problem->dt);
    json_write_number(&json, "end", problem_frame_time(problem, problem_intervals(problem)));
    json_write_number(&json, "courant_limit", ensemble->courant_limit);
    json_write_string(&json, "engine", engine_names[problem_engine(problem)]);
    json_write_string(&json, "fingerprint", ensemble->fingerprint);
    json_write_string(&json, "device", setup ? setup->device.label : NULL);
    json_write_string(&json, "kernel", setup ? setup_kernel_name(setup) : NULL);
    json_write_number(&json, "seconds", forecast->seconds > 0 ? forecast->seconds : NAN);
    json_write_number(&json, "tolerance", problem->tolerance);
    plan_write(&problem->plan, &json, "plan");
    label_error_write(&ensemble->label_error, &json);
    json_write_string(&json, "advice", advice[0] ? advice : NULL);
    json_end(&json);
    text_add(text, "\n");
}

static void write_table(const Forecast *forecast, const char *advice, Text *text) {
    const Ensemble *ensemble = forecast->ensemble;
    const Problem *problem = &ensemble->problem;
    text_printf(text, "samples      %lld", (long long)samples_total(ensemble->samples));
    for (int split = 0; split < SPLIT_COUNT; split++)
        if (ensemble->samples[split])
            text_printf(text, ", %s %lld", split_names[split], (long long)ensemble->samples[split]);
    text_printf(text, "\nshards       %lld of up to %lld samples, in %s\n", forecast->shards,
                (long long)ensemble->samples_per_shard, ensemble->directory);
    text_printf(text, "size         %s%s\n", label_bytes(forecast->bytes).text,
                ensemble->compression ? " before compression" : "");
    if (problem->frequency_count) {
        text_add(text, "frequencies  ");
        word_times(text, problem);
    } else {
        text_printf(text, "time         to %s %.6g",
                    problem_draws_end(problem) ? "an end time of at most" : "the end time",
                    problem_end(problem));
    }
    if (problem_has_later_frames(problem)) text_printf(text, "; %d frames", problem->frames);
    Output outputs[MAX_OUTPUTS];
    for (const Output *output = outputs, *end = outputs + output_list(problem, outputs); output < end;
         output++)
        if (output->axes[1] == AXIS_TRACE_TIME)
            text_printf(text, "\ntraces       %d x %d x %d, as shots, times and receivers", output->shape[0],
                        output->shape[1], output->shape[2]);
    text_add(text, "\nplan         ");
    word_plan(text, problem);
    text_printf(text, "\nengine       %s%s%s\n", engine_names[problem_engine(problem)],
                forecast->has_hardware ? ", on " : "",
                forecast->has_hardware ? forecast->hardware.description : "");
    if (forecast->seconds > 0)
        text_printf(text, "estimate     %s to solve; a slow disk can take longer\n",
                    label_seconds(forecast->seconds).text);
    text_add(text, "label error  ");
    label_error_describe(&ensemble->label_error, text);
    text_add(text, "\n");
    if (advice[0]) text_printf(text, "advice       %s\n", advice);
}

static bool run(Invocation *call, Error *error) {
    Ensemble *ensemble = call->ensemble;
    HardwareOptions hardware = call->hardware;
    PlanOptions how = plan_options(&hardware, NULL, progress_stage());
    Forecast forecast = {ensemble};
    hardware.samples = samples_total(ensemble->samples);
    how.label_samples = (int)option_integer(call, "label-samples", 0);
    if (!plan_ensemble(ensemble, how, error) || !make_forecast(&forecast, hardware, error)) return false;
    Path advice = advice_for(&ensemble->label_error);
    (option_text(call, "json") ? write_json : write_table)(&forecast, advice.text, &call->result);
    return true;
}

const Command plan_command = {"plan",
                              "--config FILE [--json]",
                              "Show a dataset's size, time and label error, and write nothing.",
                              run,
                              .flags = LOADS_CONFIG | TAKES_FOLDER | TAKES_DEVICE,
                              options};
