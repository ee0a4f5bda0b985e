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
// The share of the host's free memory that may be pinned. The page cache needs the rest for the shards.
#define PINNED_SHARE 0.25
#define MANY_WORKERS 1e6

enum { MAX_BATCH = 4096, FEWEST_STREAMS = 4, MOST_STREAMS = 16, CELLS_A_THREAD = 16384 };

typedef struct {
    Hardware *hardware;
    const HardwareOptions *options;
    double host_free; // bytes that the host and the control group have left
} Sizing;

// ---- One worker's memory, and how many workers fit

typedef struct {
    double fixed; // on the device: the solver and its results
    double
        device; // with an estimate for a batch's recipes, and for the room that the solver reserves for them
    double pinned; // on the host, for the copy of a GPU's results
} WorkerBytes;

static WorkerBytes bytes_of(const Sizing *sizing, const Setup *setup) {
    enum { SHAPES_A_SAMPLE = 16, RESERVE_BYTES = 3 << 16 };
    const Ensemble *ensemble = sizing->hardware->ensemble;
    const Problem *problem = &setup->problem;
    double results =
        sizing->options->solves_in_place ? 0 : (double)worker_result_bytes(setup, ARRANGE_FIELDS);
    double fixed = (double)setup_bytes(setup) + results, numbers = 0;
    for (MapNumber m = 0; m < MAX_MAPS; m++) {
        bool has_cells =
            ensemble->reads_files && (m == MAP_INITIAL || problem->variation[m] == VARIES_BY_CELL);
        numbers += (double)(recipe_series_length(problem, m) + has_cells * problem_cells(problem));
    }
    double sample = sizeof(Recipe) + SHAPES_A_SAMPLE * sizeof(Shape) + numbers * sizeof(double) +
                    survey_sample_bytes(ensemble);
    return (WorkerBytes){fixed, fixed + 1.5 * sample * setup->batch + RESERVE_BYTES,
                         setup->device.backend->is_host ? 0 : results};
}

static int count_within(double bytes, double each) {
    return (int)(each > 0 ? fmin(bytes / each, MANY_WORKERS) : MANY_WORKERS);
}

// The most workers that each device can hold at the hardware's batch size, within the options' memory and
// PINNED_SHARE.
static int affordable_workers(const Sizing *sizing) {
    Hardware *hardware = sizing->hardware;
    double fewest = MANY_WORKERS, pinned = PINNED_SHARE * sizing->host_free / hardware->device_count;
    for (Setup *setup = hardware->setups; setup < hardware->setups + hardware->device_count; setup++) {
        setup->batch = hardware->batch;
        WorkerBytes each = bytes_of(sizing, setup);
        double share = USABLE_MEMORY * (double)setup->device.free_memory;
        if (sizing->options->memory > 0) share = fmin(share, sizing->options->memory);
        fewest = fmin(fewest, fmin(count_within(share, each.device), count_within(pinned, each.pinned)));
    }
    return (int)fewest;
}

// The most workers that fit the device's free memory and the host's, whatever the options say. With none, the
// error says which is short.
static int most_workers(const Sizing *sizing, const Setup *single, Error *error) {
    WorkerBytes each = bytes_of(sizing, single);
    double device_free = (double)single->device.free_memory;
    int on_host = count_within(USABLE_MEMORY * sizing->host_free, each.pinned);
    int most = (int)fmin(count_within(USABLE_MEMORY * device_free, each.fixed), on_host);
    if (!most)
        error_write(error, ERROR_RUN,
                    "one sample needs %s of memory, but %s has %s free; use a smaller grid, fewer frames or "
                    "a smaller output.shape%s",
                    label_bytes(on_host ? each.fixed : each.pinned).text,
                    on_host ? single->device.label : "the host",
                    label_bytes(on_host ? device_free : sizing->host_free).text,
                    on_host ? "" : ", or ask for more memory");
    return most;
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

// Whether another kernel may be tried after one has failed its check. Either way the user learns why.
static bool may_try_next(const Sizing *sizing, const Setup *single, const Stepper *next, const Error *why,
                         Error *error) {
    const char *name = setup_kernel_name(single), *label = single->device.label;
    bool agrees = false;
    if (!next && why->out_of_memory) return error_set(error, why->kind, "%s", why->message);
    if (!next)
        return error_set(error, why->kind, "the %s kernel failed its check on %s: %s", name, label,
                         why->message);
    // After a kernel has crashed, CUDA refuses all work on that device for the rest of the process.
    if (!why->out_of_memory && !setup_check_generic(single, &agrees, &(Error){0}))
        return error_set(error, why->kind, "the %s kernel broke %s in its check: %s; --kernel %s skips it",
                         name, label, why->message, next->name);
    if (why->out_of_memory)
        listener_tell(sizing->options->listener, NOTICE_WARNING,
                      "too little memory for the %s kernel, so a slower one is tried: %s", name,
                      why->message);
    else
        listener_tell(sizing->options->listener, NOTICE_WARNING,
                      "THE %s KERNEL FAILED ITS CHECK on %s (%s): %s. Taking the next kernel, which is "
                      "slower; please report this",
                      name, label, single->device.name, why->message);
    return true;
}

// Takes the fastest kernel that fits the memory and passes its check. Modes have one kernel, and no stepper.
static bool choose_kernel(const Sizing *sizing, Setup *setup, Error *error) {
    const char *wanted = sizing->options->kernel;
    const Stepper *steppers[MAX_STEPPERS + 1] = {0};
    SCOPED(text_free) Text others = {0};
    for (int s = 0, count = setup_steppers(&setup->problem, &setup->device, steppers); s == 0 || s < count;
         s++) {
        setup->stepper = steppers[s];
        text_printf(&others, "%s%s", s ? ", " : "", setup_kernel_name(setup));
        if (wanted && strcmp(wanted, setup_kernel_name(setup)) != 0) continue;
        const Stepper *next = wanted ? NULL : steppers[s + 1];
        Setup single = *setup;
        single.batch = 1;
        Error why;
        int fitting = most_workers(sizing, &single, &why);
        if (fitting && passes_check(fitting > 4 ? setup : &single, &why)) return true;
        if (!fitting && !next) return *error = why, false;
        if (fitting && !may_try_next(sizing, &single, next, &why, error)) return false;
    }
    return error_set(error, ERROR_USAGE, "--kernel %s: on %s this config can use only %s", wanted,
                     setup->device.label, text_get(&others));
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
    WorkerBytes each = bytes_of(sizing, first);
    hardware->worker_count = (int)fmin(fmin(fitting, workers_a_device) * hardware->device_count,
                                       count_within(USABLE_MEMORY * sizing->host_free, each.pinned));
    if (samples)
        hardware->worker_count = (int)fmin(hardware->worker_count, ceil((double)samples / hardware->batch));
    if (first->device.backend->is_host) share_threads(hardware, each.device, fitting);
    double workers = ceil((double)hardware->worker_count / hardware->device_count);
    for (int d = 0; d < hardware->device_count; d++)
        hardware->device_bytes =
            fmax(hardware->device_bytes, workers * bytes_of(sizing, &hardware->setups[d]).device);
    hardware->pinned_bytes = hardware->worker_count * each.pinned;
}

static void describe(Hardware *hardware) {
    SCOPED(text_free) Text text = {0};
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
