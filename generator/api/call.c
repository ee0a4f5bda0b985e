#include "generator/api/call.h"

#include "generator/ensemble/equation_type.h"
#include "kernels/output/operations.def"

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

static bool report_bad_value(const Ensemble *ensemble, const BadValue *bad, int row, Error *error) {
    const Problem *problem = &ensemble->problem;
    if (bad->is_cut)
        return error_set(
            error, ERROR_USAGE,
            "the batch's sample %d has a wave that is crossing an open side. No array holds the part "
            "beyond it, and the cut would send a false wave back; solve the whole time in one call, "
            "with time.frames for the times between, or restart before waves reach that side",
            row);
    const char *name = call_array_name(ensemble, bad->array);
    bool is_velocity = bad->array >= GIVEN_VELOCITY;
    Text text = {0};
    text_printf(&text, "the batch's sample %d: %s is %.9g at cell (", row,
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

bool call_solve(const Call *call, Worker *worker, int first, int count, Error *error) {
    const Ensemble *ensemble = worker->hardware->ensemble;
    const Problem *problem = &ensemble->problem;
    unsigned given = call_has_velocity(call) ? 1U << MAP_INITIAL : 0;
    for (MapNumber m = 0; m < MAX_MAPS; m++) given |= (unsigned)(call->arrays[m].first != NULL) << m;
    SampleRange range = {call->split, first, 1, count, call->buffer->samples};
    BadValue bad;
    if (!worker_open(worker, error) || !worker_draw(worker, range, given, error) ||
        !solver_take_given(worker->solver, &worker->book, call->arrays, first, &bad, error))
        return false;
    if (bad.recipe >= 0) return report_bad_value(ensemble, &bad, first + bad.recipe, error);

    // Pairs are solved in place. Further frames go to the worker's own results first.
    bool in_place = !call->wants_frames || problem->frames == 2;
    const Results *solved = in_place ? &call->buffer->output : &worker->results;
    int from = in_place ? first : 0;
    if (!worker_run(worker, in_place ? solved : NULL, from, error) || !worker_judge(worker, error))
        return false;
    Queue *queue = solver_queue(worker->solver);
    if (!in_place) gather_pairs(call, queue, problem, solved, first, count);
    if (call->wants_frames) gather_frames(call, queue, problem, solved, from, first, count);
    worker_label(worker, call->buffer, first);
    return queue_finish(queue, error);
}
