#include "generator/base/clock.h"
#include "generator/ensemble/sample.h"
#include "generator/run/fleet.h"

#include <pthread.h>
#include <stdlib.h>

enum { MOST_NAMED = 10 }; // in warnings of one kind
enum { WITNESSES = 8, WITNESS_SEARCH = 1 << 20 };

struct Slot {
    const Ensemble *ensemble;
    Setup setup;
    Solver *solver;
    RecipeBook book;
    Text parameters; // each sample's ends in a NUL
    size_t *parameter_starts;
    void *results, *staged;   // on the device and on the host; made on first use
    unsigned *fitting_splits; // for each family, bit s once a witness of Split s is known to fit its type
    SlotSeconds seconds;
};

static void mark(const Slot *slot, const char *stage) {
    if (slot->setup.device.backend->mark) slot->setup.device.backend->mark(stage);
}

static double begin_stage(const Slot *slot, const char *stage) {
    mark(slot, stage);
    return clock_now();
}

static void end_stage(const Slot *slot, double began, double *total) {
    mark(slot, NULL);
    *total += clock_now() - began;
}

Slot *slot_create(const Fleet *fleet, int number, const int *stop, Error *error) {
    Slot *slot = calloc(1, sizeof *slot);
    if (!slot) {
        (void)error_no_memory(error);
        return NULL;
    }
    slot->ensemble = fleet->ensemble;
    slot->setup = fleet->setups[number % fleet->device_count];
    double began = begin_stage(slot, "set up");
    slot->parameter_starts = calloc((size_t)fleet->batch, sizeof *slot->parameter_starts);
    slot->fitting_splits = calloc((size_t)slot->ensemble->family_count, sizeof *slot->fitting_splits);
    if ((slot->parameter_starts && slot->fitting_splits) || error_no_memory(error))
        slot->solver = solver_create(&slot->setup, stop, error);
    end_stage(slot, began, &slot->seconds.setup);
    if (slot->solver) return slot;
    slot_destroy(slot);
    return NULL;
}

void slot_destroy(Slot *slot) {
    if (!slot) return;
    const Device *device = &slot->setup.device;
    solver_destroy(slot->solver);
    if (slot->results) device->backend->release(device, slot->results);
    if (slot->staged) device->backend->release_staging(device, slot->staged);
    recipe_book_free(&slot->book);
    text_free(&slot->parameters);
    free(slot->parameter_starts);
    free(slot->fitting_splits);
    free(slot);
}

Queue *slot_queue(Slot *slot) {
    return solver_queue(slot->solver);
}

static bool draw_range(Slot *slot, SampleRange range, Error *error) {
    if (range.count < 1 || range.count > slot->setup.batch)
        return error_set(error, ERROR_RUN, "%d samples do not fit a batch of %d", range.count,
                         slot->setup.batch);
    recipe_book_clear(&slot->book);
    text_cut(&slot->parameters, 0);
    for (int i = 0; i < range.count; i++) {
        slot->parameter_starts[i] = slot->parameters.length;
        if (!sample_draw(slot->ensemble, range.split, range_sample(range, i), &slot->book, &slot->parameters,
                         error))
            return false;
        text_add_bytes(&slot->parameters, "", 1);
    }
    return !slot->parameters.failed || error_no_memory(error);
}

static bool solve_range(Slot *slot, SampleRange range, const Results *output, int first, Error *error) {
    double began = begin_stage(slot, "draw");
    bool drawn = draw_range(slot, range, error);
    end_stage(slot, began, &slot->seconds.draw);
    if (!drawn) return false;
    began = begin_stage(slot, "solve");
    bool solved = solver_run(slot->solver, &slot->book, output, first, error);
    end_stage(slot, began, &slot->seconds.solve);
    return solved;
}

static bool family_fits(const Slot *slot, Split split, int64_t index) {
    return slot->fitting_splits[sample_family(slot->ensemble, split, index)] >> split & 1;
}

// A sample that underflows may be one weak draw, or show that its whole family is too small for the type. The
// family's first samples in the split are the witnesses, so the verdict is the same however the work is
// divided. They are solved into the output's sample `first`, until one fits.
static bool hear_witnesses(Slot *slot, Split split, int64_t index, const Results *output, int first,
                           Error *error) {
    int family = sample_family(slot->ensemble, split, index), heard = 0;
    for (int64_t i = 0; i < WITNESS_SEARCH && heard < WITNESSES && !family_fits(slot, split, index); i++) {
        if (sample_family(slot->ensemble, split, i) != family) continue;
        heard++;
        if (!solve_range(slot, (SampleRange){split, i, 1, 1}, output, first, error)) return false;
        FaultKind kind = solver_fault(slot->solver, 0).kind;
        if (kind != FAULT_UNDERFLOW && kind != FAULT_ALL_ZERO && kind != FAULT_SILENT)
            slot->fitting_splits[family] |= 1U << split;
    }
    return true;
}

static void warn_of_sample(SampleWarnings *warnings, int *named, const char *message) {
    static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&one_at_a_time);
    if (*named < MOST_NAMED)
        listener_tell(warnings->listener, NOTICE_WARNING, "%s%s", message,
                      ++*named == MOST_NAMED ? ". Further ones are not named" : "");
    pthread_mutex_unlock(&one_at_a_time);
}

void describe_fault(const Ensemble *ensemble, Fault fault, const char *split, long long index, Error *error) {
    const Problem *problem = &ensemble->problem;
    NumberType narrowest = fault_narrowest_type(problem);
    const char *and_precision = narrowest == problem->precision ? " and solver.precision" : "";
    switch (fault.kind) {
    case FAULT_NOT_FINITE:
        error_write(error, ERROR_RUN,
                    "%s sample %lld is not finite in %s; lower its amplitude, or the medium's contrast",
                    split, index, number_type_names[problem->precision]);
        break;
    case FAULT_GROWTH:
        error_write(error, ERROR_RUN,
                    "%s sample %lld grows: its field rises with no source, so the solver is unstable "
                    "here; %s, or end the run sooner",
                    split, index,
                    problem->scheme == SCHEME_AUTO ? "lower solver.tolerance"
                                                   : "lower time.courant, or time.dt if you give that");
        break;
    case FAULT_OVERFLOW:
        error_write(error, ERROR_RUN,
                    "%s sample %lld overflows %s; lower its amplitude, or use a wider output.dtype", split,
                    index, number_type_names[problem->dtype]);
        break;
    case FAULT_UNDERFLOW:
        error_write(error, ERROR_RUN,
                    "%s sample %lld underflows %s: its %s is below %.2g; use a wider output.dtype%s, or "
                    "an amplitude, width and units that make it larger",
                    split, index, number_type_names[narrowest], fault.name, fault_least_value(problem),
                    and_precision);
        break;
    case FAULT_ALL_ZERO:
        error_write(error, ERROR_RUN,
                    "%s sample %lld is all zero; check its amplitude, and that its width and position are "
                    "lengths that suit grid.spacing",
                    split, index);
        break;
    case FAULT_SILENT:
        error_write(
            error, ERROR_RUN,
            "%s sample %lld has traces that are all zero; check its amplitude, that the run lasts until a "
            "wave reaches the receivers, and that no source or receiver lies right on a free side",
            split, index);
        break;
    case FAULT_FADED:
        error_write(error, ERROR_RUN,
                    "%s sample %lld fades: in %s its last frame's %s is zero everywhere; end the run sooner, "
                    "or use a wider output.dtype%s",
                    split, index, number_type_names[narrowest], fault.name, and_precision);
        break;
    case FAULT_NONE:
        break;
    }
}

// Where a fault that is only worth a warning is counted, or NULL for one that ends the run.
static int *tally_of(const Slot *slot, FaultKind kind, Split split, int64_t index) {
    SampleWarnings *warnings = slot->ensemble->warnings;
    if (kind == FAULT_UNDERFLOW && family_fits(slot, split, index)) return &warnings->weak;
    return kind == FAULT_FADED                              ? &warnings->faded
           : kind == FAULT_ALL_ZERO || kind == FAULT_SILENT ? &warnings->all_zero
                                                            : NULL;
}

bool slot_solve_into(Slot *slot, SampleRange range, const Results *output, int first, Error *error) {
    if (!solve_range(slot, range, output, first, error)) return false;
    for (int i = 0; i < range.count; i++) {
        int64_t index = range_sample(range, i);
        Fault fault = solver_fault(slot->solver, i);
        if (fault.kind == FAULT_NONE) continue;
        if (fault.kind == FAULT_UNDERFLOW && !family_fits(slot, range.split, index)) {
            if (!hear_witnesses(slot, range.split, index, output, first, error)) return false;
            // They took the batch's place.
            if (family_fits(slot, range.split, index) && !solve_range(slot, range, output, first, error))
                return false;
        }
        Error described;
        int *named = tally_of(slot, fault.kind, range.split, index);
        describe_fault(slot->ensemble, fault, split_names[range.split], index, named ? &described : error);
        if (!named) return false;
        warn_of_sample(slot->ensemble->warnings, named, described.message);
    }
    return true;
}

static bool finish(Slot *slot, Error *error) {
    Queue *queue = slot_queue(slot);
    if (queue->device.backend->finish(queue)) return true;
    *error = queue->error;
    return false;
}

static bool allocate_results(Slot *slot, Error *error) {
    const Backend *backend = slot->setup.device.backend;
    size_t bytes = results_bytes(&slot->setup.problem, ARRANGE_FIELDS, slot->setup.batch);
    double began = begin_stage(slot, "set up");
    slot->results = backend->allocate(slot_queue(slot), bytes);
    if (!backend->is_host) slot->staged = backend->allocate_staging(slot_queue(slot), bytes);
    end_stage(slot, began, &slot->seconds.setup);
    return finish(slot, error);
}

bool slot_solve(Slot *slot, SampleRange range, const void *fields[MAX_OUTPUTS], Error *error) {
    const Setup *setup = &slot->setup;
    if (!slot->results && !allocate_results(slot, error)) return false;
    if (!slot_solve_into(slot, range, &(Results){ARRANGE_FIELDS, setup->batch, slot->results}, 0, error))
        return false;
    double began = begin_stage(slot, "copy");
    Output list[MAX_OUTPUTS];
    for (int f = 0, count = output_list(&setup->problem, list); f < count; f++) {
        size_t offset = results_block_offset(&setup->problem, ARRANGE_FIELDS, setup->batch, f);
        char *result = (char *)slot->results + offset,
             *host = slot->staged ? (char *)slot->staged + offset : result;
        if (slot->staged)
            setup->device.backend->download(slot_queue(slot), host, result,
                                            list[f].bytes * (size_t)range.count);
        fields[f] = host;
    }
    bool copied = finish(slot, error);
    end_stage(slot, began, &slot->seconds.copy);
    return copied;
}

const Recipe *slot_recipe(const Slot *slot, int i) {
    return &slot->book.recipes[i];
}

const char *slot_parameters(const Slot *slot, int i) {
    return slot->parameters.bytes + slot->parameter_starts[i];
}

SlotSeconds slot_seconds(const Slot *slot) {
    return slot->seconds;
}
