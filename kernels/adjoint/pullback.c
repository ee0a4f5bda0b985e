#include "kernels/adjoint/pullback.h"

#include "kernels/core/equation.h"

void pullback_lay_out(Pullback *pullback, Arena *arena) {
    const Problem *problem = pullback->simulation->problem;
    const Batch *batch = &pullback->simulation->batch;
    pullback->tables = (Tables){pullback->simulation->queue, problem->plan.precision};
    output_list(problem, pullback->outputs);
    for (MapNumber m = 0; m < equation_maps(problem->equation); m++)
        pullback->maps[m] = arena_field(arena, &batch->grid, true);
    for (int a = 0; batch->motion[0].first && a < problem->dims; a++)
        pullback->motion[a] = arena_field(arena, &batch->grid, true);
    pullback->stored = arena_field(arena, &batch->grid, true);
    if (pullback->averaging) pullback->on_grid = arena_field(arena, &batch->grid, true);
}

// ---- Transposes

static Matrix transposed(Pullback *pullback, Matrix matrix, bool is_last_axis) {
    if (!matrix.blocks && !matrix.shift && matrix.inputs == matrix.outputs) return matrix;
    struct Transpose *known = pullback->transposes;
    for (; known < pullback->transposes + pullback->transpose_count; known++)
        if (known->matrix.blocks == matrix.blocks && known->matrix.shift == matrix.shift &&
            known->is_last_axis == is_last_axis && known->matrix.inputs == matrix.inputs &&
            known->matrix.outputs == matrix.outputs)
            return known->transposed;
    Matrix result = matrix_transposed(&pullback->tables, is_last_axis, &matrix);
    if (pullback->transpose_count < MOST_TRANSPOSES)
        pullback->transposes[pullback->transpose_count++] = (struct Transpose){matrix, result, is_last_axis};
    return result;
}

View pullback_transform(Pullback *pullback, int arrays, Transform transform, const Scratch *scratch,
                        View source, View target) {
    Simulation simulation = *pullback->simulation;
    simulation.batch.samples = arrays;
    for (int a = 0; a < transform.dims; a++)
        transform.axes[a] = transposed(pullback, transform.axes[a], a == transform.dims - 1);
    transform_into(&simulation, &transform, scratch, source, target);
    return target;
}

// ---- Cotangents

// Adds one component of an output's cotangents to the target. One that does not lie on the grid is dense as a
// whole, and `place` counts the values of that component to skip. Otherwise it is the frame.
static void add_cotangents(Pullback *pullback, OutputSource source, int index, int component, int64_t place,
                           CellBox on, View target) {
    for (int n = 0; n < pullback->cotangent_count; n++) {
        const Cotangent *given = &pullback->cotangents[n];
        const Output *output = &pullback->outputs[given->output];
        bool is_whole = !output_is_on_grid(output);
        int64_t frame = place - given->first_frame;
        if (output->source != source || output->index != index) continue;
        if (!is_whole && (given->component != component || frame < 0 || frame >= given->frames)) continue;
        Exchange job = {target, given->values, on.rows.size[1], on.cells, is_whole ? output->interleaved : 1};
        job.theirs.first += is_whole ? place * job.step + component : frame * given->frame_stride;
        extent_run(on, add_cotangent_operation, &job);
    }
}

static View cotangent_on_grid(Pullback *pullback, OutputSource source, int index, int component,
                              int64_t place) {
    Simulation *simulation = pullback->simulation;
    CellBox on = {simulation, batch_rows(&simulation->batch, OVER_STORED),
                  last_axis(&simulation->batch)->stored};
    arrays_clear(simulation, pullback->stored, on.rows.samples);
    add_cotangents(pullback, source, index, component, place, on, pullback->stored);
    if (!pullback->averaging) return pullback->stored;
    return pullback_transform(pullback, on.rows.samples, *pullback->averaging, pullback->averaging_scratch,
                              pullback->stored, pullback->on_grid);
}

View pullback_frame(Pullback *pullback, int frame, int field, int component) {
    return cotangent_on_grid(pullback, FROM_FIELD, field, component, frame);
}

View pullback_spectrum(Pullback *pullback, int shot, int frequency, int part) {
    const Problem *problem = pullback->simulation->problem;
    return cotangent_on_grid(pullback, FROM_SPECTRUM, 0, part,
                             (shot * problem->frequency_count + frequency) * problem_stored_cells(problem));
}

void pullback_add_traces(Pullback *pullback, Pass pass, int component, View target) {
    const Problem *problem = pullback->simulation->problem;
    int rows = problem->frequency_count ? problem->frequency_count : problem_trace_rows(problem);
    CellBox on = {
        pullback->simulation, {pullback->simulation->batch.samples, {pass.shots, rows}}, problem->receivers};
    add_cotangents(pullback, FROM_RECEIVERS, 0, component, (int64_t)pass.first_shot * rows * on.cells, on,
                   target);
}

void pullback_begin(Pullback *pullback, const Cotangent *cotangents, int count) {
    const Problem *problem = pullback->simulation->problem;
    CellBox on = on_grid(pullback->simulation);
    bool has_inputs = false;
    pullback->cotangents = cotangents, pullback->cotangent_count = count;
    pullback->first_frame = problem->frames;
    pullback->has_traces = pullback->has_spectrum = false;
    for (const Cotangent *given = cotangents; given < cotangents + count; given++) {
        const Output *output = &pullback->outputs[given->output];
        pullback->has_traces |= output->source == FROM_RECEIVERS;
        pullback->has_spectrum |= output->source == FROM_SPECTRUM;
        has_inputs |= output_is_on_grid(output) && given->first_frame == 0;
        if (output->source == FROM_FIELD && given->first_frame + given->frames > 1)
            pullback->first_frame = min_int(pullback->first_frame, max_int(given->first_frame, 1));
    }
    for (MapNumber m = 0; has_inputs && m < equation_maps(problem->equation); m++)
        array_add(on, pullback->maps[m], 1,
                  cotangent_on_grid(pullback, m ? FROM_MATERIAL : FROM_FIELD, m, 0, 0));
    for (int a = 0; has_inputs && pullback->motion[0].first && a < problem->dims; a++)
        array_add(on, pullback->motion[a], 1, pullback_frame(pullback, 0, !problem_is_vector(problem), a));
}
