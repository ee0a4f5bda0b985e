// gen devices, and gen bench: the speed of each kernel, on standard cases or on a config.
#include "generator/base/json_writer.h"
#include "generator/cli/command.h"
#include "generator/plan/planner.h"
#include "generator/run/cost.h"

#include <float.h>
#include <math.h>

// ---- The CPU and the GPUs, and why any of them cannot be used

static void describe(const Device *device, Text *text) {
    text_printf(text, "%-8s %s: %d %s", device->label, device->name, device->processors,
                device->backend->is_host ? "usable cores" : "multiprocessors");
    if (device->capability) text_printf(text, ", sm_%d", device->capability);
    text_printf(text, ", %s of %s free\n", label_bytes((double)device->free_memory).text,
                label_bytes((double)device->memory).text);
}

static bool list_devices(Invocation *call, Error *error) {
    Device devices[MAX_DEVICES];
    if (!devices_select("cpu", devices, error)) return false;
    describe(&devices[0], &call->result);
    Error reason;
    int count = devices_list_gpus(devices, &reason);
    for (int d = 0; d < count; d++)
        if (device_try(&devices[d], &reason))
            describe(&devices[d], &call->result);
        else
            text_printf(&call->result, "%-8s %s: %s\n", devices[d].label, devices[d].name, reason.message);
    if (!count) text_printf(&call->result, "%-8s none: %s\n", "cuda", reason.message);
    return true;
}

const Command devices_command = {"devices", "", "List the CPU and the GPUs that gen can use.", list_devices};

// ---- Timing

static const Option options[] = {
    {"json", NULL, "Print a JSON list of rows"},
    {"seconds", "S", "How long to time each kernel; by default 0.5", DBL_MIN, 3600,
     .advice = "use a number above 0, up to 3600"},
    {0},
};

// The standard cases. With --set or --kernel but no --config, only the first is run.
// clang-format off
#define KEYS(...) #__VA_ARGS__
#define LAYERS KEYS(, "medium": {"speed": {"type": "layers", "range": [1, 2]}})
// NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments become JSON
#define VERLET(steps, order) KEYS(, "time": {"steps": steps}, "solver": {"scheme": "verlet", "order": order})
static const struct {
    const char *name, *shape, *keys;
} cases[] = {
    {"501^2, exact", "501, 501", KEYS(, "time": {"steps": 350})},
    {"256^2, smooth medium", "256, 256", KEYS(, "medium": {"speed": {"type": "random_field", "range": [1, 2]}})},
    {"256^2, layers, open", "256, 256", LAYERS KEYS(, "boundary": "open")},
    {"501^2 x 350", "501, 501", VERLET(350, 2)},
    {"256^2 x 350, density, walls", "256, 256",
     VERLET(350, 2) KEYS(, "boundary": "wall", "medium": {"density": {"type": "inclusions", "range": [1, 3]}})},
    {"256^2 x 350, open, order 8", "256, 256", VERLET(350, 8) LAYERS KEYS(, "boundary": "open")},
    {"70^2 x 1000, open, receivers", "70, 70", VERLET(1000, 4) LAYERS
     KEYS(, "receivers": {"positions": {"line": {"from": [0.1, 0.1], "to": [0.1, 0.9], "count": 70}}})},
    {"256^2 x 350, float64", "256, 256",
     KEYS(, "time": {"steps": 350}, "solver": {"scheme": "verlet", "precision": "float64"})},
    {"128^3 x 50", "128, 128, 128", VERLET(50, 2)},
    {"128^3, advection, exact", "128, 128, 128", KEYS(, "equation": "advection")},
    {"256^2 x 1024, heat", "256, 256",
     KEYS(, "time": {"steps": 1024}, "equation": "heat", "solver": {"scheme": "euler"})},
};
#define CASE KEYS({"samples": 100000, "families": [{"type": "point", "width": 0.05, "margin": 0.2}],) \
    KEYS("grid": {"shape": [%s]}%s})
// clang-format on

typedef struct {
    Invocation *call;
    Device device;    // the first
    JsonWriter *json; // writes into the result; NULL for a table, which is printed row by row
} Bench;

static bool report_row(Bench *bench, const char *name, const Hardware *hardware, double rate, Error *error) {
    const Problem *problem = &hardware->ensemble->problem;
    const Setup *setup = &hardware->setups[0];
    double gcells = 1e-9 * rate * cost_cell_updates(problem) * problem_runs(problem);
    Text *rows = &bench->call->result;
    if (!bench->json) {
        text_printf(rows, "%-28s %-10s %-8s %12.1f %10s\n", name, setup_kernel_name(setup),
                    setup->device.label, rate, setup->stepper ? label_printf("%.2f", gcells).text : "-");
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
    HardwareOptions wanted = bench->call->hardware;
    wanted.kernel = kernel;
    wanted.samples = samples_total(ensemble->samples);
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
    return hardware_time(&hardware, option_real(bench->call, "seconds", 0.5), &rate, error) &&
           report_row(bench, name, &hardware, rate, error);
}

// Without a name, the case takes the config's.
static bool time_case(Bench *bench, ConfigSource source, const char *name, Error *error) {
    SCOPED(ensemble_release) Ensemble *ensemble = invocation_ensemble(bench->call, source, error);
    if (!ensemble ||
        !plan_ensemble(ensemble, plan_options(&bench->call->hardware, NULL, progress_stage()), error))
        return false;
    if (!name) name = ensemble->name;
    const Stepper *steppers[MAX_STEPPERS];
    int count =
        bench->call->hardware.kernel ? 0 : setup_steppers(&ensemble->problem, &bench->device, steppers);
    for (int s = 0; s < count; s++)
        if (!time_kernel(bench, name, ensemble, steppers[s]->name, error)) return false;
    return count || time_kernel(bench, name, ensemble, bench->call->hardware.kernel, error);
}

static bool run(Invocation *call, Error *error) {
    JsonWriter json = {&call->result};
    Device devices[MAX_DEVICES];
    devices_warn(call->hardware.device, call->hardware.listener);
    if (!devices_select(call->hardware.device, devices, error)) return false;
    if (devices->backend->is_host) call->hardware.device = "cpu"; // so that the warning is not repeated
    Bench bench = {call, devices[0], option_text(call, "json") ? &json : NULL};
    json_begin_list(bench.json, NULL, JSON_INDENTED);
    if (!bench.json)
        text_printf(&call->result, "%-28s %-10s %-8s %12s %10s\n", "case", "kernel", "device", "samples/s",
                    "Gcell/s");
    bool has_config = option_text(call, "config"), is_changed = option_text(call, "set");
    if (has_config && !time_case(&bench, (ConfigSource){0}, NULL, error)) return false;
    for (int c = 0; !has_config && c < (is_changed || call->hardware.kernel ? 1 : COUNT_OF(cases)); c++) {
        Path config = path_printf(CASE, cases[c].shape, cases[c].keys);
        ConfigSource source = {"the standard case", config.text, strlen(config.text)};
        if (!time_case(&bench, source, is_changed ? "as set" : cases[c].name, error)) return false;
    }
    json_end(bench.json);
    if (bench.json) text_add(&call->result, "\n");
    return true;
}

const Command bench_command = {
    "bench", "[--config FILE] [--json]",           "Time each kernel, after checking its result.",
    run,     .flags = TAKES_CONFIG | TAKES_DEVICE, options};
