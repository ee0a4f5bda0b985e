#include "generator/calls/call.h"

#include "generator/ensemble/equation_type.h"
#include "generator/ensemble/sample.h"
#include "kernels/output/operations.def"

#include <stdlib.h>

#define WHOSE "the batch's"

enum { MOST_NAMED = 10 }; // in one call's warnings

const char *call_array_name(const Ensemble *ensemble, int array) {
    const Equation *equation = ensemble->problem.equation;
    if (array == MAP_INITIAL) return "initial";
    if (array >= GIVEN_VELOCITY) return equation->has_waves ? equation->fields[1].name : NULL;
    return ensemble->equation_type->materials[array].key.name;
}

size_t call_frames_offset(const Problem *problem, int capacity) {
    return results_bytes(problem, ARRANGE_PAIRS, capacity);
}

static size_t plane_bytes(const Problem *problem) {
    return (size_t)problem_stored_cells(problem) * number_type_size(problem->dtype);
}

size_t call_bytes(const Problem *problem, int capacity, bool wants_frames) {
    Channel channels[MAX_CHANNELS];
    size_t planes =
        wants_frames ? (size_t)problem->frames * (size_t)output_channels(problem, false, channels) : 0;
    return call_frames_offset(problem, capacity) + (size_t)capacity * planes * plane_bytes(problem);
}

void call_slot_clear(CallSlot *slot, const Fleet *fleet) {
    const Device *device = &fleet->setups[0].device;
    solver_destroy(slot->solver);
    if (slot->fields) device->backend->release(device, slot->fields);
    recipe_book_free(&slot->book);
    *slot = (CallSlot){0};
}

static bool draw_rest(const Call *call, const Ensemble *ensemble, RecipeBook *book, int row, Error *error) {
    unsigned given = ensemble->problem.is_motion_given ? 1U << MAP_INITIAL : 0;
    for (MapNumber m = 0; m < MAX_MAPS; m++) given |= (unsigned)(call->arrays[m].first != NULL) << m;
    Buffer *buffer = call->buffer;
    Text text = {0};
    bool drawn = sample_draw_rest(ensemble, call->split, buffer->samples[row], given, book, &text, error);
    buffer->families[row] = sample_family(ensemble, call->split, buffer->samples[row]);
    free(buffer->parameters[row]);
    buffer->parameters[row] = text_take(&text);
    return drawn && (buffer->parameters[row] || error_no_memory(error));
}

static bool report_bad_value(const Ensemble *ensemble, const BadValue *bad, int row, Error *error) {
    const Problem *problem = &ensemble->problem;
    const char *name = call_array_name(ensemble, bad->array);
    bool is_velocity = bad->array >= GIVEN_VELOCITY;
    Text text = {0};
    text_printf(&text, WHOSE " sample %d: %s is %.9g at cell (", row,
                is_velocity ? problem->equation->fields[1].component_names[bad->array - GIVEN_VELOCITY]
                            : name,
                bad->value);
    for (int a = 0; a < problem->dims; a++) text_printf(&text, "%s%d", a ? ", " : "", bad->cell[a]);
    if (is_velocity || bad->array == MAP_INITIAL || !isfinite(bad->value))
        text_printf(&text, "); all values must be finite in %s", number_type_names[problem->precision]);
    else if (bad->is_uneven)
        text_printf(&text,
                    ") and differs at the first, but the config's is uniform; set medium.%s to {\"type\": "
                    "\"given\", \"range\": [low, high]}",
                    name);
    else
        text_printf(&text,
                    "), outside the config's bounds of %.9g to %.9g; clip it, or set medium.%s to {\"type\": "
                    "\"given\", \"range\": [low, high]} with a range that holds it",
                    problem->bounds.maps[bad->array].low, problem->bounds.maps[bad->array].high, name);
    error_write(error, ERROR_USAGE, "%s", text_get(&text));
    text_free(&text);
    return false;
}

// `values` of each of `count` samples, to a place where they are dense.
static void copy_values(Queue *queue, const Problem *problem, Placement from, Placement to, int count,
                        int64_t values) {
    Simulation simulation = {queue, problem, {.grid = {.precision = FLOAT64}}};
    Rows rows = {count, {1, (int)((values + GATHER_PIECE - 1) / GATHER_PIECE)}};
    RUN(&simulation, gather, rows, .source = from, .per_sample = 1, .target = to.first,
        .target_item_stride = to.sample_stride, .values = values, .dtype = problem->dtype);
}

static void gather_pairs(const Call *call, Queue *queue, const Problem *problem, const Results *fields,
                         int first, int count) {
    Output outputs[MAX_OUTPUTS];
    for (int o = 0, end = output_list(problem, outputs); o < end; o++) {
        const Output *output = &outputs[o];
        int64_t values =
            (int64_t)(output->bytes / number_type_size(problem->dtype)) / output->frames / output->components;
        for (int frame = 0; frame < output->frames; frame += problem->frames - 1)
            for (int c = 0; c < output->components; c++)
                copy_values(queue, problem, results_place(problem, fields, 0, o, frame, c),
                            results_place(problem, &call->buffer->output, first, o, frame, c), count, values);
    }
}

// `from` is the place in `solved` of the call's sample `first`.
static void gather_frames(const Call *call, Queue *queue, const Problem *problem, const Results *solved,
                          int from, int first, int count) {
    Channel channels[MAX_CHANNELS];
    int channel_count = output_channels(problem, false, channels);
    int64_t cells = problem_stored_cells(problem), planes = (int64_t)problem->frames * channel_count;
    const Results *pairs = &call->buffer->output;
    char *target = (char *)pairs->memory + call_frames_offset(problem, pairs->capacity) +
                   (size_t)(first * planes) * plane_bytes(problem);
    for (int frame = 0; frame < problem->frames; frame++)
        for (int c = 0; c < channel_count; c++, target += plane_bytes(problem))
            copy_values(queue, problem,
                        results_place(problem, solved, from, channels[c].field, frame, channels[c].component),
                        (Placement){target, planes * cells, 1}, count, cells);
}

static bool solve_book(const Call *call, const Setup *setup, CallSlot *slot, int first, int count,
                       Error *error) {
    const Problem *problem = &setup->problem;
    Queue *queue = solver_queue(slot->solver);
    if (!call->wants_frames || problem->frames == 2) {
        if (!solver_run(slot->solver, &slot->book, &call->buffer->output, first, error)) return false;
        if (call->wants_frames)
            gather_frames(call, queue, problem, &call->buffer->output, first, first, count);
        return queue_finish(queue, error);
    }
    if (!slot->fields)
        slot->fields =
            queue->device.backend->allocate(queue, results_bytes(problem, ARRANGE_FIELDS, setup->batch));
    Results fields = {ARRANGE_FIELDS, setup->batch, slot->fields};
    if (!solver_run(slot->solver, &slot->book, &fields, 0, error)) return false;
    gather_pairs(call, queue, problem, &fields, first, count);
    gather_frames(call, queue, problem, &fields, 0, first, count);
    return queue_finish(queue, error);
}

bool call_solve(const Call *call, const Fleet *fleet, CallSlot *slot, const int *stop, int first, int count,
                Error *error) {
    if (!slot->solver) slot->solver = solver_create(&fleet->setups[0], stop, error);
    if (!slot->solver) return false;
    recipe_book_clear(&slot->book);
    for (int row = first; row < first + count; row++)
        if (!draw_rest(call, fleet->ensemble, &slot->book, row, error)) return false;
    BadValue bad;
    if (!solver_take_given(slot->solver, &slot->book, call->arrays, first, &bad, call->is_cut + first, error))
        return false;
    if (bad.recipe >= 0) return report_bad_value(fleet->ensemble, &bad, first + bad.recipe, error);
    if (!solve_book(call, &fleet->setups[0], slot, first, count, error)) return false;
    for (int i = 0; i < count; i++) call->faults[first + i] = solver_fault(slot->solver, i);
    return true;
}

static void warn_of_cuts(const Call *call, Listener listener) {
    int first = 0, count = 0;
    for (int i = call->count - 1; i >= 0; i--) {
        if (call->is_cut[i]) first = i;
        count += call->is_cut[i];
    }
    if (count)
        listener_tell(
            listener, NOTICE_WARNING,
            WHOSE " sample %d starts with a wave on an open side (%d of %d do). The field beyond is "
                  "taken as zero, so that edge sends a false wave back; restart before waves reach the side",
            first, count, call->count);
}

// As in a dataset, a sample that underflows is only a weak one if another fits the stored type.
bool call_judge(const Call *call, const Ensemble *ensemble, Listener listener, Error *error) {
    int count = call->count;
    bool some_fit = false;
    for (int i = 0; i < count; i++)
        some_fit |= call->faults[i].kind == FAULT_NONE || call->faults[i].kind == FAULT_FADED;
    for (int i = 0; i < count; i++) {
        FaultKind kind = call->faults[i].kind;
        if (kind < FAULT_UNDERFLOW || (kind == FAULT_UNDERFLOW && some_fit)) continue;
        describe_fault(ensemble, call->faults[i], WHOSE, i, error);
        return false;
    }
    warn_of_cuts(call, listener);
    for (int i = 0, named = 0; i < count && named < MOST_NAMED; i++) {
        if (call->faults[i].kind == FAULT_NONE) continue;
        Error warning;
        describe_fault(ensemble, call->faults[i], WHOSE, i, &warning);
        if (call->faults[i].kind == FAULT_ALL_ZERO && call->arrays[MAP_INITIAL].first)
            error_write(&warning, ERROR_NONE, WHOSE " sample %d is all zero; check its initial field", i);
        listener_tell(listener, NOTICE_WARNING, "%s%s", warning.message,
                      ++named == MOST_NAMED ? ". Further ones are not named" : "");
    }
    return true;
}
