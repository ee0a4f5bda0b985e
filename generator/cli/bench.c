// gen bench: the speed of each kernel, on standard cases or on a config.
#include "generator/base/json_writer.h"
#include "generator/cli/command.h"
#include "generator/plan/planner.h"
#include "generator/run/cost.h"
#include "generator/run/timing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const Option options[] = {
    {"json", NULL, "Print a JSON list of rows"},
    {"seconds", "S", "How long to time each kernel; by default 0.5"},
    {0},
};

#define LAYERS "\"medium\": {\"speed\": {\"type\": \"layers\", \"range\": [1, 2]}}"
#define SQUARE "\"grid\": {\"shape\": [256, 256]}, "
#define CUBE "\"grid\": {\"shape\": [128, 128, 128]}, "
#define VERLET(steps, order)                                                                                 \
    "\"time\": {\"steps\": " #steps "}, \"solver\": {\"scheme\": \"verlet\", \"order\": " #order "}"

// With --set but no --config, only the first is run.
static const struct {
    const char *name, *keys;
} cases[] = {
    {"501^2, exact", "\"time\": {\"steps\": 350}"},
    {"256^2, smooth medium",
     SQUARE "\"medium\": {\"speed\": {\"type\": \"random_field\", \"range\": [1, 2]}}"},
    {"256^2, layers, open", SQUARE LAYERS ", \"boundary\": \"open\""},
    {"501^2 x 350", VERLET(350, 2)},
    {"256^2 x 350, density, walls",
     SQUARE VERLET(350, 2) ", \"boundary\": \"wall\", \"medium\": {\"density\": {\"type\": \"inclusions\", "
                           "\"range\": [1, 3]}}"},
    {"256^2 x 350, open, order 8", SQUARE VERLET(350, 8) ", \"boundary\": \"open\", " LAYERS},
    {"70^2 x 1000, open, receivers",
     "\"grid\": {\"shape\": [70, 70]}, " VERLET(
         1000, 4) ", " LAYERS ", \"receivers\": {\"positions\": {\"line\": {\"from\": [0.1, 0.1], \"to\": "
                  "[0.1, 0.9], \"count\": 70}}}"},
    {"256^2 x 350, float64",
     SQUARE "\"time\": {\"steps\": 350}, \"solver\": {\"scheme\": \"verlet\", \"precision\": \"float64\"}"},
    {"128^3 x 50", CUBE VERLET(50, 2)},
    {"128^3, advection, exact", CUBE "\"equation\": \"advection\""},
    {"256^2 x 1024, heat",
     SQUARE "\"time\": {\"steps\": 1024}, \"equation\": \"heat\", \"solver\": {\"scheme\": \"euler\"}"},
};

typedef struct {
    HardwareOptions hardware;
    Device device; // the first
    double seconds;
    Text rows;
    JsonWriter *json; // writes into `rows`; NULL for a table
} Bench;

static bool report_row(Bench *bench, const char *name, const Hardware *hardware, double rate, Error *error) {
    const Problem *problem = &hardware->ensemble->problem;
    const Setup *setup = &hardware->setups[0];
    double gcells = 1e-9 * rate * cost_cell_updates(problem) * problem_runs(problem);
    Text *rows = &bench->rows;
    if (!bench->json) {
        text_printf(rows, "%-28s %-10s %-8s %12.1f ", name, setup_kernel_name(setup), setup->device.label,
                    rate);
        if (setup->stepper)
            text_printf(rows, "%10.2f\n", gcells);
        else
            text_printf(rows, "%10s\n", "-"); // it takes no steps
        return print_result(rows, error);
    }
    JsonWriter *json = bench->json;
    json_begin_object(json, NULL, JSON_INLINE);
    json_write_string(json, "case", name);
    json_write_string(json, "kernel", setup_kernel_name(setup));
    json_write_string(json, "device", setup->device.label);
    json_write_string(json, "device_name", setup->device.name);
    json_write_integer(json, "devices", hardware->device_count);
    json_write_integer(json, "slots", hardware->worker_count);
    json_write_integer(json, "batch", hardware->batch);
    json_write_number(json, "device_bytes", rint(hardware->device_bytes));
    json_write_number(json, "pinned_bytes", rint(hardware->pinned_bytes));
    json_write_rounded(json, "gcells_per_s", gcells, 6);
    json_write_rounded(json, "samples_per_s", rate, 6);
    json_end(json);
    return true;
}

static bool time_kernel(Bench *bench, const char *name, const Ensemble *ensemble, const char *kernel,
                        Error *error) {
    HardwareOptions wanted = bench->hardware;
    wanted.kernel = kernel;
    wanted.samples = ensemble_total_samples(ensemble);
    Hardware hardware;
    const Setup *setup = &hardware.setups[0];
    bool agrees = false;
    double rate = 0;
    stage_begin(progress_stage(), "timing whole samples", 0);
    // On a GPU, hardware_choose compares the stepper with the plain one, so only the rest is left to check.
    if (!hardware_choose(&hardware, ensemble, &wanted, error) ||
        !(setup->device.backend->is_host ? setup_check : setup_check_generic)(setup, &agrees, error))
        return false;
    if (!agrees)
        return error_set(error, ERROR_RUN,
                         "%s: the result on %s differs from the reference's; please report this", name,
                         hardware.description);
    return hardware_time(&hardware, bench->seconds, &rate, error) &&
           report_row(bench, name, &hardware, rate, error);
}

// Without a name, the case takes the config's.
static bool time_case(Bench *bench, const Arguments *arguments, ConfigSource source, const char *name,
                      Error *error) {
    SCOPED(ensemble_release) Ensemble *ensemble = arguments_ensemble(arguments, source, error);
    if (!ensemble || !plan_ensemble(ensemble, plan_options(&bench->hardware, NULL, progress_stage()), error))
        return false;
    if (!name) name = ensemble->name;
    const Stepper *steppers[MAX_STEPPERS];
    int count = bench->hardware.kernel ? 0 : setup_steppers(&ensemble->problem, &bench->device, steppers);
    for (int s = 0; s < count; s++)
        if (!time_kernel(bench, name, ensemble, steppers[s]->name, error)) return false;
    return count || time_kernel(bench, name, ensemble, bench->hardware.kernel, error);
}

static bool time_cases(Bench *bench, const Arguments *arguments, Error *error) {
    if (arguments_has(arguments, "config"))
        return time_case(bench, arguments, (ConfigSource){0}, NULL, error);
    bool changed = arguments_has(arguments, "set");
    for (int c = 0; c < (changed || bench->hardware.kernel ? 1 : COUNT_OF(cases)); c++) {
        Path config = path_printf("{\"samples\": 100000, \"families\": [{\"type\": \"point\", \"width\": "
                                  "0.05, \"margin\": 0.2}], %s}",
                                  cases[c].keys);
        ConfigSource source = {"the standard case", config.text, strlen(config.text)};
        if (!time_case(bench, arguments, source, changed ? "as set" : cases[c].name, error)) return false;
    }
    return true;
}

static bool run(const Arguments *arguments, Error *error) {
    Bench bench = {arguments->hardware, .seconds = 0.5};
    JsonWriter json = {&bench.rows};
    if (arguments_has(arguments, "json")) bench.json = &json;
    const char *seconds = arguments_text(arguments, "seconds");
    char *end = "";
    if (seconds) bench.seconds = strtod(seconds, &end);
    if (*end || !(bench.seconds > 0 && bench.seconds <= 3600))
        return error_set(error, ERROR_USAGE, "--seconds %s: use a number above 0, up to 3600", seconds);
    Device devices[MAX_DEVICES];
    devices_warn(bench.hardware.device, bench.hardware.listener);
    if (!devices_select(bench.hardware.device, devices, error)) return false;
    bench.device = devices[0];
    if (bench.device.backend->is_host) bench.hardware.device = "cpu"; // so that the warning is not repeated
    json_begin_list(bench.json, NULL, JSON_INDENTED);
    if (!bench.json)
        text_printf(&bench.rows, "%-28s %-10s %-8s %12s %10s\n", "case", "kernel", "device", "samples/s",
                    "Gcell/s");
    bool timed = time_cases(&bench, arguments, error);
    json_end(bench.json);
    if (bench.json) text_add(&bench.rows, "\n");
    timed = timed && print_result(&bench.rows, error);
    text_free(&bench.rows);
    return timed;
}

const Command bench_command = {.name = "bench",
                               .usage = "[--config FILE] [--json]",
                               .summary = "Time each kernel, after checking its result.",
                               run,
                               TAKES_CONFIG | TAKES_DEVICE,
                               options};
