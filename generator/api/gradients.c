#include "generator/api/gradients.h"

#include "generator/ensemble/sample.h"

#include <stdlib.h>
#include <string.h>

// ---- What a call asks for

static bool draws_start(const Ensemble *ensemble) {
    for (const Family *family = ensemble->families; family < ensemble->families + ensemble->family_count;
         family++)
        for (int p = 0; p < family->part_count; p++)
            if (!part_is_emitter(&family->parts[p])) return true;
    return false;
}

static bool add_array(Derivative *derivative, const Call *call, const char *name, Error *error) {
    const Problem *problem = &call->ensemble->problem;
    int array = call_find_array(call, name);
    if (array < 0 || !call_passes(call, array))
        return error_set(error, ERROR_USAGE, "a gradient by %.80s needs that array; pass it", name);
    if (derivative->wanted >> array & 1)
        return error_set(error, ERROR_USAGE, "the gradient by %s is asked for twice", name);
    derivative->wanted |= 1U << array;
    for (int c = 0; c < (array == GIVEN_VELOCITY ? problem->dims : 1); c++)
        derivative->arrays[derivative->count++] = array + c;
    if (array == MAP_INITIAL || array == GIVEN_VELOCITY) return true;
    if (problem->equation->materials[array].is_mask)
        return error_set(error, ERROR_USAGE, "%s is 0 or 1, and so has no gradient; ask for none", name);
    bool is_number = problem->variation[array] == SAME_EVERYWHERE;
    return problem->variation[array] == VARIES_BY_CELL || (!is_number && call->uniform >> array & 1) ||
           error_set(error, ERROR_USAGE, "the config's %s is %s; for a gradient by it, %s" SET_AS_GIVEN, name,
                     is_number ? "one number" : "uniform", is_number ? "" : "pass it as [n], or ", name);
}

_Static_assert(WANTS_MOTION == 1 << GIVEN_VELOCITY, "an array's number is its bit");

bool derivative_read(Derivative *derivative, const Call *call, const wavegen_inputs *inputs, Error *error) {
    const Ensemble *ensemble = call->ensemble;
    *derivative = (Derivative){.tape = inputs->tape};
    for (const char *const *name = inputs->gradients; name && *name; name++)
        if (!add_array(derivative, call, *name, error)) return false;
    if (!derivative->count) return true;
    Problem problem = ensemble->problem;
    for (MapNumber m = FIRST_MATERIAL; m < equation_maps(problem.equation); m++) {
        for (int f = 0; f < ensemble->family_count && !call_passes(call, m); f++) {
            MapNumber leader = ensemble_materials(ensemble, f)[m].follows;
            if (leader && derivative->wanted >> leader & 1) derivative->wanted |= 1U << m;
        }
        if (derivative->wanted >> m & 1 && problem.variation[m] != VARIES_BY_CELL)
            derivative->varying |= 1U << m;
    }
    if (call_passes(call, GIVEN_VELOCITY))
        problem = problem_with_given_motion(&problem);
    else if (!call_passes(call, MAP_INITIAL) && draws_start(ensemble))
        derivative->wanted |= HAS_DRAWN_START;
    problem = problem_with_varying(&problem, derivative->varying);
    bool may_step = problem.scheme != SCHEME_EXACT && problem.engine != ENGINE_SPECTRAL;
    if (derivative->varying && may_step) problem.plan.method = METHOD_STEPS;
    const char *refusal = problem_gradient_refusal(&problem, derivative->wanted);
    return !refusal ||
           error_set(error, ERROR_USAGE,
                     "a Solver has no gradient through %s; leave that out, or ask for no gradient", refusal);
}

// ---- Cotangents

static bool check_cotangent(const Call *call, const wavegen_array *given, const Items *items, int number,
                            Error *error) {
    const Device *device = call->device;
    static const char *const names[] = {"x", "y", "traces", "trajectory"};
    int64_t shape[1 + MAX_ITEM_DIMS] = {call->count};
    int dims = 1 + items_shape(items, number, shape + 1);
    if (!items->arrays[number].channel_count || given->dims != dims ||
        memcmp(given->shape, shape, sizeof *shape * (size_t)dims) != 0)
        return error_set(error, ERROR_USAGE,
                         "the cotangent of %s must have the shape that the solver gives it", names[number]);
    if ((given->bits != 16 && given->bits != 32 && given->bits != 64) || (call->count && !given->data) ||
        (uintptr_t)given->data % (uintptr_t)(given->bits / 8))
        return error_set(error, ERROR_USAGE,
                         "the cotangent of %s must hold aligned numbers of 16, 32 or 64 bits", names[number]);
    return given->gpu < 0 || (!device->backend->is_host && given->gpu == device->ordinal) ||
           error_set(error, ERROR_USAGE,
                     "the cotangent of %s is on cuda:%d, and this solver is on %s; move it", names[number],
                     given->gpu, device->label);
}

bool derivative_read_cotangents(Derivative *derivative, const Call *call,
                                const wavegen_cotangents *cotangents, const Items *items, Error *error) {
    if (!STRUCT_IS_OURS(cotangents, wavegen_cotangents, error)) return false;
    if (!derivative->count) return error_set(error, ERROR_USAGE, "the inputs name no gradients; name some");
    const wavegen_array *given[MAX_ITEM_ARRAYS] = {cotangents->x, cotangents->y, cotangents->traces,
                                                   cotangents->trajectory};
    for (int a = 0; a < MAX_ITEM_ARRAYS; a++) {
        if (given[a] && !check_cotangent(call, given[a], items, a, error)) return false;
        if (given[a]) derivative->cotangents[a] = *given[a];
    }
    const Problem *problem = items->problem;
    NumberType dtype = problem->precision == FLOAT64 || problem->dtype == FLOAT64 ? FLOAT64 : FLOAT32;
    Output outputs[MAX_GIVEN];
    _Static_assert((int)MAX_GIVEN <= (int)MAX_OUTPUTS, "each gradient is an output");
    for (int n = 0; n < derivative->count; n++) {
        outputs[n] = output_make("gradient", ROLE_CONDITION, dtype);
        for (int a = 0; a < problem->dims; a++) output_add_axis(&outputs[n], AXIS_X + a, problem->shape[a]);
    }
    derivative->items = items_of_outputs(outputs, derivative->count, dtype);
    derivative->is_backward = true;
    return true;
}

static int list_channels(const ItemArray *array, Dense values, Cotangent *list) {
    int64_t frame_values = values.sample_stride / array->frames;
    for (int c = 0; c < array->channel_count; c++, values.first += frame_values / array->channel_count)
        list[c] = (Cotangent){array->channels[c].field,
                              array->channels[c].component,
                              array->first_frame,
                              array->frames,
                              values,
                              frame_values};
    return array->channel_count;
}

bool derivative_solve(const Derivative *derivative, const Items *items, Worker *worker, GradientJob job,
                      const Results *results, int first, Error *error) {
    Queue *queue = solver_queue(worker->solver);
    Cotangent cotangents[MAX_ITEM_ARRAYS * MAX_CHANNELS];
    Buffer uploads[MAX_ITEM_ARRAYS] = {0};
    for (int a = 0; a < MAX_ITEM_ARRAYS; a++) {
        const wavegen_array *array = &derivative->cotangents[a];
        if (!array->data) continue;
        int64_t count = (int64_t)(items_array_bytes(items, a) / number_type_size(items_dtype(items))),
                bytes = count * array->bits / 8;
        GivenType type = array->bits == 64   ? GIVEN_FLOAT64
                         : array->bits == 32 ? GIVEN_FLOAT32
                                             : GIVEN_FLOAT16;
        const void *values = (const char *)array->data + first * bytes;
        if (array->gpu < 0 && !queue->device.backend->is_host)
            values = buffer_upload(&uploads[a], queue, values, (size_t)(worker->book.recipe_count * bytes));
        job.cotangent_count += list_channels(&items->arrays[a], (Dense){(void *)values, type, 0, count},
                                             cotangents + job.cotangent_count);
    }
    job.wanted = derivative->wanted;
    job.cotangents = cotangents;
    int64_t cells = problem_cells(items->problem);
    GivenType type = derivative->items.stored_dtype == FLOAT64 ? GIVEN_FLOAT64 : GIVEN_FLOAT32;
    for (int n = 0; n < derivative->count; n++)
        job.targets[derivative->arrays[n]] =
            (Dense){results->memory, type, ((int64_t)first * derivative->count + n) * cells,
                    derivative->count * cells};
    bool solved = solver_gradient(worker->solver, &worker->book, &job, error);
    for (int a = 0; a < MAX_ITEM_ARRAYS; a++) queue_release(queue, &uploads[a]);
    return solved;
}

// ---- Tapes

static void release_tape(Tapes *tapes, Tape *tape) {
    if (tape->memory) tapes->device->backend->release(tapes->device, tape->memory);
    __atomic_fetch_sub(&tapes->bytes, tape->bytes, __ATOMIC_RELAXED);
    *tape = (Tape){0};
}

void tapes_close(Tapes *tapes) {
    for (int t = 0; tapes->items && t < tapes->count; t++) release_tape(tapes, &tapes->items[t]);
    free(tapes->items);
    *tapes = (Tapes){tapes->budget};
}

// The tapes' memory is reused if this call has as many samples as the last.
bool tapes_begin(Tapes *tapes, const Device *device, int samples, Error *error) {
    tapes->number = 0;
    if (tapes->items && tapes->count == samples) return true;
    tapes_close(tapes);
    tapes->items = calloc((size_t)samples + 1, sizeof *tapes->items);
    if (!tapes->items) return error_no_memory(error);
    tapes->device = device;
    tapes->count = samples;
    return true;
}

// A tape only saves time, so a device that has no room for one is no failure.
static void *try_to_allocate(const Device *device, size_t bytes) {
    Queue queue = {.device = *device};
    device->backend->open(&queue, 1);
    void *memory = device->backend->allocate(&queue, bytes);
    device->backend->close(&queue);
    return memory;
}

void *tapes_take(Tapes *tapes, int first, int samples, size_t bytes) {
    Tape *tape = &tapes->items[first];
    for (int t = tape->bytes == bytes; t < samples; t++) release_tape(tapes, &tape[t]);
    if (bytes && !tape->memory) {
        tape->bytes = bytes;
        if ((double)__atomic_add_fetch(&tapes->bytes, bytes, __ATOMIC_RELAXED) <= tapes->budget)
            tape->memory = try_to_allocate(tapes->device, bytes);
        if (!tape->memory) release_tape(tapes, tape);
    }
    tape->samples = samples;
    return tape->memory;
}

void *tapes_find(const Tapes *tapes, const Derivative *derivative, int call_samples, int first, int samples) {
    bool is_same_call = derivative->tape && derivative->tape == tapes->number &&
                        derivative->wanted == tapes->wanted && call_samples == tapes->count;
    return is_same_call && tapes->items[first].samples == samples ? tapes->items[first].memory : NULL;
}
