#include "generator/run/fleet.h"

#include "generator/run/room.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define BATCH_OUTPUT_BYTES 128e6
#define SMALL_SLOT_BYTES 16e6   // slots up to this size, as at the default grid,
#define SMALL_SLOTS_BYTES 700e6 // share this much however many cores there are

enum { MAX_BATCH = 4096, FEWEST_STREAMS = 4, MOST_STREAMS = 16, CELLS_A_THREAD = 16384 };

// The tests hold the CPU's stepper to the plain one. A GPU's meets cards and drivers that they have not.
static bool passes_check(const Setup *setup, Error *why) {
    if (setup->device.backend->is_host) return true;
    bool agrees = false;
    if (!setup_check(setup, &agrees, why)) return false;
    return agrees || error_set(why, ERROR_RUN, "its result differs from the plain kernel's");
}

// A kernel that crashes takes the device with it, for the rest of the process.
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

// The fastest that fits the memory and passes its check.
static bool choose_kernel(Setup *setup, const Room *room, const FleetOptions *options, Error *error) {
    const Stepper *steppers[MAX_STEPPERS] = {0};
    int count = setup_steppers(&setup->problem, &setup->device, steppers), last = count ? count - 1 : 0;
    for (int s = 0; s <= last; s++) {
        setup->stepper = steppers[s];
        if (options->kernel && strcmp(options->kernel, setup_kernel_name(setup)) != 0) continue;
        bool final = options->kernel || s == last;
        Setup single = *setup;
        single.batch = 1;
        int fitting = room_most_slots(room, &single);
        if (!fitting && final) return room_report_lack(room, &single, error);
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

static int wanted_batch(const Setup *setup, const FleetOptions *options, int slots) {
    double batch = fmin((double)setup->device.backend->batch_cells /
                            (double)problem_solved_cells(&setup->problem) / problem_runs(&setup->problem),
                        BATCH_OUTPUT_BYTES / (double)output_sample_bytes(&setup->problem));
    if (options->samples) batch = fmin(batch, ceil((double)options->samples / slots));
    if (options->batch)
        batch = options->samples ? fmin(options->batch, (double)options->samples) : options->batch;
    return (int)fmax(1, fmin(batch, MAX_BATCH));
}

static int fewest_affordable(Fleet *fleet, const Room *rooms) {
    int fewest = INT32_MAX;
    for (int d = 0; d < fleet->device_count; d++) {
        fleet->setups[d].batch = fleet->batch;
        fewest = (int)fmin(fewest, room_affordable_slots(&rooms[d], &fleet->setups[d]));
    }
    return fewest;
}

// Threads that have no sample of their own, or no memory for one, join teams.
static void share_threads(Fleet *fleet, const Room *room, int fitting) {
    Setup *setup = &fleet->setups[0];
    double slot_bytes = room_device_bytes(room, setup);
    if (slot_bytes <= SMALL_SLOT_BYTES) fitting = (int)fmin(fitting, SMALL_SLOTS_BYTES / slot_bytes);
    double team =
        fmax(floor((double)fleet->threads / fleet->slot_count), ceil((double)fleet->threads / fitting));
    setup->threads = (int)fmax(1, fmin(team, (double)problem_solved_cells(&setup->problem) / CELLS_A_THREAD));
    fleet->slot_count =
        (int)fmin(fmin(fleet->slot_count, fitting), floor((double)fleet->threads / setup->threads));
}

static void fit_memory(Fleet *fleet, const Room *rooms, int slots_a_device, int64_t samples) {
    while (fleet->batch > 1 && fewest_affordable(fleet, rooms) < slots_a_device)
        fleet->batch = fleet->batch * 3 / 4;
    int fitting = (int)fmax(1, fewest_affordable(fleet, rooms));
    fleet->slot_count = (int)fmin(fmin(fitting, slots_a_device) * fleet->device_count,
                                  room_most_pinned_slots(&rooms[0], &fleet->setups[0]));
    if (samples) fleet->slot_count = (int)fmin(fleet->slot_count, ceil((double)samples / fleet->batch));
    if (fleet->setups[0].device.backend->is_host) share_threads(fleet, &rooms[0], fitting);
    double slots = ceil((double)fleet->slot_count / fleet->device_count);
    for (int d = 0; d < fleet->device_count; d++)
        fleet->device_bytes =
            fmax(fleet->device_bytes, slots * room_device_bytes(&rooms[d], &fleet->setups[d]));
    fleet->pinned_bytes = fleet->slot_count * room_pinned_bytes(&rooms[0], &fleet->setups[0]);
}

static void describe(Fleet *fleet) {
    Text text = {0};
    for (int d = 0; d < fleet->device_count; d++) {
        const Setup *setup = &fleet->setups[d], *next = setup + 1;
        bool like_next = d + 1 < fleet->device_count && strcmp(setup->device.name, next->device.name) == 0 &&
                         setup->stepper == next->stepper;
        text_add(&text, setup->device.label);
        if (!like_next) text_printf(&text, " (%s), %s kernel", setup->device.name, setup_kernel_name(setup));
        text_add(&text, ", ");
    }
    const Setup *first = &fleet->setups[0];
    int workers = fleet->slot_count * first->threads;
    text_printf(&text, "%d %s%s, batches of %d", workers,
                first->device.backend->is_host ? "thread" : "stream", workers == 1 ? "" : "s", fleet->batch);
    if (snprintf(fleet->description, sizeof fleet->description, "%s", text_get(&text)) < 0)
        fleet->description[0] = '\0';
    text_free(&text);
}

bool fleet_plan(Fleet *fleet, const Ensemble *ensemble, const FleetOptions *options, Error *error) {
    Device devices[MAX_DEVICES], host;
    Room rooms[MAX_DEVICES];
    devices_warn(options->device, options->listener);
    *fleet = (Fleet){.ensemble = ensemble, .device_count = devices_select(options->device, devices, error)};
    if (!fleet->device_count || !cpu_backend()->list(&host, 1, error)) return false;
    fleet->threads = options->threads ? options->threads : host.processors;
    bool on_host = devices[0].backend->is_host;
    // Each stream's host thread also writes its batches, so more threads call for more streams.
    int streams =
        options->streams
            ? options->streams
            : (int)fmax(FEWEST_STREAMS, fmin((double)fleet->threads / fleet->device_count, MOST_STREAMS));
    int slots_a_device = on_host ? fleet->threads : streams;
    for (int d = 0; d < fleet->device_count; d++) {
        Setup *setup = &fleet->setups[d];
        *setup = (Setup){.problem = ensemble->problem, .device = devices[d], .threads = 1};
        setup->batch = fleet->batch = wanted_batch(setup, options, slots_a_device * fleet->device_count);
        if (!room_measure(&rooms[d], fleet, options, error) ||
            !choose_kernel(setup, &rooms[d], options, error))
            return false;
    }
    fit_memory(fleet, rooms, slots_a_device, options->samples);
    describe(fleet);
    return true;
}
