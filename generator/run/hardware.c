#include "generator/run/hardware.h"

#include "generator/ensemble/survey/survey.h"
#include "generator/run/worker.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

// Pinning memory is slow. So a batch's results pass the usual size only where it would
// otherwise have so few cells that a GPU waits for each launch.
#define USUAL_RESULT_BYTES 32e6
#define MOST_RESULT_BYTES 128e6
#define FEW_CELLS 2e6
#define SMALL_WORKER_BYTES 16e6   // a worker up to this size is small, as at the default grid
#define SMALL_WORKERS_BYTES 700e6 // the most for all small workers together, however many cores there are
#define USABLE_MEMORY 0.85
// Of the host's free memory. Pinned pages cannot be swapped out, and the page cache needs room for the
// shards.
#define PINNED_SHARE 0.25
#define MANY_WORKERS 1e6

enum { MAX_BATCH = 4096, FEWEST_STREAMS = 4, MOST_STREAMS = 16, CELLS_A_THREAD = 16384 };

typedef struct {
    Hardware *hardware;
    const HardwareOptions *options;
    double host_free; // bytes that the host and the control group have left
} Sizing;

// ---- One worker's memory, and how many workers fit

static double result_bytes(const Sizing *sizing, const Setup *setup) {
    if (sizing->options->solves_in_place) return 0;
    return (double)worker_result_bytes(setup, ARRANGE_FIELDS);
}

static double fixed_bytes(const Sizing *sizing, const Setup *setup) {
    return (double)setup_bytes(setup) + result_bytes(sizing, setup);
}

// The fixed bytes, plus an estimate for a batch's recipes, which differ in size, and for the room that the
// solver reserves for them.
static double device_bytes(const Sizing *sizing, const Setup *setup) {
    enum { SHAPES_A_SAMPLE = 16, RESERVE_BYTES = 3 << 16 };
    const Problem *problem = &setup->problem;
    int maps = 1;
    for (MapNumber m = FIRST_MATERIAL; m < MAX_MAPS; m++) maps += problem->variation[m] == VARIES_BY_CELL;
    double numbers = sizing->hardware->ensemble->reads_files ? maps * (double)problem_cells(problem) : 0;
    for (int m = 0; m < MAX_MAPS; m++) numbers += (double)recipe_series_length(problem, m);
    double sample = sizeof(Recipe) + SHAPES_A_SAMPLE * sizeof(Shape) + numbers * sizeof(double) +
                    survey_sample_bytes(sizing->hardware->ensemble);
    return fixed_bytes(sizing, setup) + 1.5 * sample * setup->batch + RESERVE_BYTES;
}

static double pinned_bytes(const Sizing *sizing, const Setup *setup) {
    return setup->device.backend->is_host ? 0 : result_bytes(sizing, setup);
}

static int count_within(double bytes, double each) {
    return (int)(each > 0 ? fmin(bytes / each, MANY_WORKERS) : MANY_WORKERS);
}

// The most workers, on all devices together, whose pinned memory fits the host.
static int most_pinned_workers(const Sizing *sizing, const Setup *setup) {
    return count_within(USABLE_MEMORY * sizing->host_free, pinned_bytes(sizing, setup));
}

// The most workers that fit the device's free memory and the host's, whatever the options say.
static int most_workers(const Sizing *sizing, const Setup *setup) {
    int fitting = count_within(USABLE_MEMORY * (double)setup->device.free_memory, fixed_bytes(sizing, setup));
    return (int)fmin(fitting, most_pinned_workers(sizing, setup));
}

// The most workers that each device can hold at the hardware's batch size, within the options' memory and
// PINNED_SHARE.
static int affordable_workers(const Sizing *sizing) {
    Hardware *hardware = sizing->hardware;
    double fewest = MANY_WORKERS, pinned = PINNED_SHARE * sizing->host_free / hardware->device_count;
    for (Setup *setup = hardware->setups; setup < hardware->setups + hardware->device_count; setup++) {
        setup->batch = hardware->batch;
        double share = USABLE_MEMORY * (double)setup->device.free_memory;
        if (sizing->options->memory > 0) share = fmin(share, sizing->options->memory);
        fewest = fmin(fewest, fmin(count_within(share, device_bytes(sizing, setup)),
                                   count_within(pinned, pinned_bytes(sizing, setup))));
    }
    return (int)fewest;
}

static bool report_no_memory(const Sizing *sizing, const Setup *setup, Error *error) {
    bool host = !most_pinned_workers(sizing, setup);
    return error_set(error, ERROR_RUN,
                     "one sample needs %s of memory, but %s has %s free; use a smaller grid, fewer frames or "
                     "a smaller output.shape%s",
                     label_bytes(host ? pinned_bytes(sizing, setup) : fixed_bytes(sizing, setup)).text,
                     host ? "the host" : setup->device.label,
                     label_bytes(host ? sizing->host_free : (double)setup->device.free_memory).text,
                     host ? ", or ask for more memory" : "");
}

// ---- The kernel

// The test suite compares the CPU's stepper with the plain one. A GPU's is compared at each start, since it
// may run on a card or driver that the suite has never met.
static bool passes_check(const Setup *setup, Error *why) {
    if (setup->device.backend->is_host) return true;
    bool agrees = false;
    if (!setup_check(setup, &agrees, why)) return false;
    return agrees || error_set(why, ERROR_RUN, "its result differs from the plain kernel's");
}

// After a kernel has crashed, CUDA refuses all work on that device for the rest of the process.
static bool device_survives(const Setup *setup) {
    Error ignored;
    bool agrees = false;
    return setup_check_generic(setup, &agrees, &ignored);
}

static bool report_no_kernel(const Setup *setup, const char *wanted, const Stepper *const *steppers,
                             int count, Error *error) {
    Text names = {0};
    for (int s = 0; s < count; s++) text_printf(&names, "%s%s", s ? ", " : "", steppers[s]->name);
    error_write(error, ERROR_USAGE, "--kernel %s: on %s this config can use only %s", wanted,
                setup->device.label, count ? text_get(&names) : "spectral");
    text_free(&names);
    return false;
}

// Takes the fastest kernel that fits the memory and passes its check.
static bool choose_kernel(const Sizing *sizing, Setup *setup, Error *error) {
    const HardwareOptions *options = sizing->options;
    const Stepper *steppers[MAX_STEPPERS] = {0};
    int count = setup_steppers(&setup->problem, &setup->device, steppers), last = count ? count - 1 : 0;
    for (int s = 0; s <= last; s++) {
        setup->stepper = steppers[s];
        if (options->kernel && strcmp(options->kernel, setup_kernel_name(setup)) != 0) continue;
        bool final = options->kernel || s == last;
        Setup single = *setup;
        single.batch = 1;
        int fitting = most_workers(sizing, &single);
        if (!fitting && final) return report_no_memory(sizing, &single, error);
        if (!fitting) continue;
        Error why;
        if (passes_check(fitting > 4 ? setup : &single, &why)) return true;
        if (why.out_of_memory && final) return error_set(error, why.kind, "%s", why.message);
        if (why.out_of_memory) {
            listener_tell(options->listener, NOTICE_WARNING,
                          "too little memory for the %s kernel, so a slower one is tried: %s",
                          setup_kernel_name(setup), why.message);
            continue;
        }
        if (final)
            return error_set(error, why.kind, "the %s kernel failed its check on %s: %s",
                             setup_kernel_name(setup), setup->device.label, why.message);
        if (!device_survives(&single))
            return error_set(error, why.kind, "the %s kernel broke %s in its check: %s; --kernel %s skips it",
                             setup_kernel_name(setup), setup->device.label, why.message,
                             steppers[s + 1]->name);
        listener_tell(options->listener, NOTICE_WARNING,
                      "THE %s KERNEL FAILED ITS CHECK on %s (%s): %s. Taking the next kernel, which is "
                      "slower; please report this",
                      setup_kernel_name(setup), setup->device.label, setup->device.name, why.message);
    }
    return report_no_kernel(setup, options->kernel, steppers, count, error);
}

// ---- The batch and the workers

static int wanted_batch(const Sizing *sizing, const Setup *setup, int workers) {
    const HardwareOptions *options = sizing->options;
    double cells = (double)problem_solved_cells(&setup->problem) * problem_runs(&setup->problem);
    double bytes = (double)output_sample_bytes(&setup->problem);
    double batch = fmin((double)setup->device.backend->batch_cells / cells, MOST_RESULT_BYTES / bytes);
    if (!options->solves_in_place) batch = fmin(batch, fmax(USUAL_RESULT_BYTES / bytes, FEW_CELLS / cells));
    double room = setup->device.backend->is_host ? SMALL_WORKER_BYTES : MOST_RESULT_BYTES;
    batch = fmin(batch, room / (1 + survey_sample_bytes(sizing->hardware->ensemble)));
    if (options->samples) batch = fmin(batch, ceil((double)options->samples / workers));
    if (options->batch)
        batch = options->samples ? fmin(options->batch, (double)options->samples) : options->batch;
    return (int)fmax(1, fmin(batch, MAX_BATCH));
}

// With too few samples or too little memory for a worker on each thread, several threads share each worker.
static void share_threads(Hardware *hardware, double worker_bytes, int fitting) {
    Setup *setup = &hardware->setups[0];
    if (worker_bytes <= SMALL_WORKER_BYTES) fitting = (int)fmin(fitting, SMALL_WORKERS_BYTES / worker_bytes);
    double team = fmax(floor((double)hardware->threads / hardware->worker_count),
                       ceil((double)hardware->threads / fitting));
    setup->threads = (int)fmax(1, fmin(team, (double)problem_solved_cells(&setup->problem) / CELLS_A_THREAD));
    hardware->worker_count =
        (int)fmin(fmin(hardware->worker_count, fitting), floor((double)hardware->threads / setup->threads));
}

static void fit_memory(const Sizing *sizing, int workers_a_device) {
    Hardware *hardware = sizing->hardware;
    const Setup *first = &hardware->setups[0];
    int64_t samples = sizing->options->samples;
    while (hardware->batch > 1 && affordable_workers(sizing) < workers_a_device)
        hardware->batch = hardware->batch * 3 / 4;
    int fitting = (int)fmax(1, affordable_workers(sizing));
    hardware->worker_count = (int)fmin(fmin(fitting, workers_a_device) * hardware->device_count,
                                       most_pinned_workers(sizing, first));
    if (samples)
        hardware->worker_count = (int)fmin(hardware->worker_count, ceil((double)samples / hardware->batch));
    if (first->device.backend->is_host) share_threads(hardware, device_bytes(sizing, first), fitting);
    double workers = ceil((double)hardware->worker_count / hardware->device_count);
    for (int d = 0; d < hardware->device_count; d++)
        hardware->device_bytes =
            fmax(hardware->device_bytes, workers * device_bytes(sizing, &hardware->setups[d]));
    hardware->pinned_bytes = hardware->worker_count * pinned_bytes(sizing, first);
}

static void describe(Hardware *hardware) {
    Text text = {0};
    for (int d = 0; d < hardware->device_count; d++) {
        const Setup *setup = &hardware->setups[d], *next = setup + 1;
        bool like_next = d + 1 < hardware->device_count &&
                         strcmp(setup->device.name, next->device.name) == 0 &&
                         setup->stepper == next->stepper;
        text_add(&text, setup->device.label);
        if (!like_next) text_printf(&text, " (%s), %s kernel", setup->device.name, setup_kernel_name(setup));
        text_add(&text, ", ");
    }
    const Setup *first = &hardware->setups[0];
    int workers = hardware->worker_count * first->threads;
    text_printf(&text, "%d %s%s, batches of %d", workers,
                first->device.backend->is_host ? "thread" : "stream", workers == 1 ? "" : "s",
                hardware->batch);
    if (snprintf(hardware->description, sizeof hardware->description, "%s", text_get(&text)) < 0)
        hardware->description[0] = '\0';
    text_free(&text);
}

bool hardware_choose(Hardware *hardware, const Ensemble *ensemble, const HardwareOptions *options,
                     Error *error) {
    Device devices[MAX_DEVICES], host;
    devices_warn(options->device, options->listener);
    *hardware =
        (Hardware){.ensemble = ensemble, .device_count = devices_select(options->device, devices, error)};
    if (!hardware->device_count || !cpu_backend()->list(&host, 1, error)) return false;
    hardware->threads = options->threads ? options->threads : host.processors;
    bool on_host = devices[0].backend->is_host;
    // Each stream's host thread also writes its batches, so more threads call for more streams.
    int streams = options->streams
                      ? options->streams
                      : (int)fmax(FEWEST_STREAMS,
                                  fmin((double)hardware->threads / hardware->device_count, MOST_STREAMS));
    int workers_a_device = on_host ? hardware->threads : streams;
    Sizing sizing = {hardware, options, (double)host.free_memory};
    for (int d = 0; d < hardware->device_count; d++) {
        Setup *setup = &hardware->setups[d];
        *setup = (Setup){.problem = ensemble->problem, .device = devices[d], .threads = 1};
        setup->batch = hardware->batch =
            wanted_batch(&sizing, setup, workers_a_device * hardware->device_count);
        if (!choose_kernel(&sizing, setup, error)) return false;
    }
    fit_memory(&sizing, workers_a_device);
    describe(hardware);
    return true;
}
