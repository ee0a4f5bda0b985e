// The source of the adjoint field q: the transposes of the sums that make frames and traces.
//
// Those sums take only the kept steps. Fed at just those steps, q would also get the images of the band, and
// the snapshots could not tell them from the band itself. So the filter's own sinc spreads the source over
// all steps, which leaves each sum as it is for any field within the band.
#include "kernels/adjoint/adjoint.h"
#include "kernels/adjoint/operations.def"
#include "kernels/steps/jumps.h"

#include <stdlib.h>

// The receivers' signals are made for so many steps at a time, so that their memory does not grow with the
// run.
enum { SIGNAL_STEPS = 2 * MAX_FREQUENCIES };

// Spreading the traces' weights lengthens their tail.
int64_t sources_last_step(const Adjoint *adjoint, int direction) {
    const Steps *steps = adjoint->steps;
    const Timing *timing = &adjoint->sources.timing;
    if (steps->problem->frequency_count)
        return 2 * steps->problem->frequency_count - 1; // the parts stand for steps
    if (direction < 0) return timing->backward;
    double end = steps->surveyor.end / timing->dt;
    return timing_step(timing, timing_window(timing, end, end).last) +
           (steps->problem->receivers && steps->timing.stride > 1 ? timing->reach / 2 : 0);
}

static int64_t number_of(const Adjoint *adjoint, int64_t n) {
    return adjoint->direction < 0 ? n - 1 : n + adjoint->sources.timing.backward;
}

static int count_steps(const Adjoint *adjoint) {
    return (int)(adjoint->sources.timing.backward + sources_last_step(adjoint, 1) + 1);
}

void sources_lay_out(Adjoint *adjoint, Arena *arena) {
    Sources *sources = &adjoint->sources;
    const Steps *steps = adjoint->steps;
    const Problem *problem = steps->problem;
    sources->timing = steps->timing;
    sources->timing.backward *= steps->timing.stride;
    sources->timing.stride = 1;
    frames_lay_out(&sources->frames, problem, &sources->timing, &steps->wave.mesh, true, arena);
    if (!problem->shots) sources->work = mesh_array(&steps->wave.mesh, arena, -1);
    if (!problem->receivers) return;
    int samples = arena->samples, count = SIGNAL_STEPS + PRODUCT_ROWS,
        each = problem->receivers * steps->surveyor.points_a_receiver;
    size_t runs = (size_t)(arena->samples *= steps->workspace->shots), points = runs * (size_t)each;
    sources->traces = arena_view(arena, 2, (const int[MAX_DIMS - 1]){count}, row_pitch(each));
    sources->records =
        arena_view(arena, 2, (const int[MAX_DIMS - 1]){(int)steps->surveyor.record_rows}, row_pitch(each));
    sources->points = arena_take(arena, points * point_bytes(problem->plan.precision));
    sources->runs = arena_take(arena, runs * sizeof(RunPoints));
    sources->signals = arena_take(arena, points * (size_t)count * sizeof(double));
    arena->samples = samples;
}

// The records that a step takes a share of. A run from rest is even in time, so a step stands for its mirror
// image too.
static int spreading_nodes(const void *context, int number, Node *nodes) {
    const Adjoint *adjoint = context;
    const Timing *timing = &adjoint->steps->timing;
    int backward = adjoint->sources.timing.backward, every = (int)adjoint->steps->surveyor.every, count = 0;
    if (timing->stride == 1 || adjoint->steps->problem->frequency_count)
        return nodes[0] = (Node){number / every, 1}, number % every == 0;
    int step = number < backward ? -number - 1 : number - backward;
    for (int sign = 1; sign >= (step && !backward ? -1 : 1); sign -= 2)
        for (int at = sign * step - timing->reach + 1; at < sign * step + timing->reach; at++)
            if (at % every == 0 && at >= -backward)
                nodes[count++] = (Node){at < 0 ? -at / every - 1 : at / every + timing->backward,
                                        timing->sinc[(ptrdiff_t)2 * abs(at - sign * step)]};
    return count;
}

void sources_open(Adjoint *adjoint) {
    Sources *sources = &adjoint->sources;
    const Steps *steps = adjoint->steps;
    frames_open(&sources->frames, &adjoint->tables);
    if (steps->from_mesh.axes[0].outputs)
        sources->onto_mesh = transform_transposed(&adjoint->tables, &steps->from_mesh);
    if (!steps->problem->receivers) return;
    sources->filter = matrix_transposed(&adjoint->tables, false, &steps->surveyor.filter);
    sources->in_time = matrix_transposed(&adjoint->tables, false, &steps->surveyor.in_time);
    sources->over_points = matrix_transposed(&adjoint->tables, true, &steps->surveyor.over_points);
    MatrixRule rule = {{(int)steps->surveyor.record_rows, false, END_ZERO, END_ZERO},
                       count_steps(adjoint),
                       4 * steps->timing.reach + 1,
                       spreading_nodes,
                       adjoint};
    sources->onto_steps = matrix_make(&adjoint->tables, false, &rule);
}

void adjoint_correlate_near(Adjoint *adjoint, int kind, int frame, View cotangent) {
    NearValues near = survey_near_values(&adjoint->steps->surveyor, kind, frame, cotangent);
    if (near.count && adjoint->sums.count) adjoint->rules->correlate_near(adjoint, &near);
}

static void take_stage(Adjoint *adjoint, Matrix rows, Matrix columns, View source, View target) {
    Simulation runs = *adjoint->simulation;
    runs.batch.samples = adjoint->steps->wave.runs;
    if (source.first != target.first)
        transform_into(&runs, &(Transform){2, {rows, columns}}, NULL, source, target);
}

// The stages of steps/traces.c in reverse, through the surveyor's own arrays.
void sources_load(Adjoint *adjoint, Pass pass) {
    Sources *sources = &adjoint->sources;
    const Steps *steps = adjoint->steps;
    const Surveyor *surveyor = &steps->surveyor;
    Matrix receivers = matrix_identity(steps->problem->receivers);
    frames_load(&sources->frames, adjoint->simulation->queue, steps->frames.book);
    sources->chunk = (sources->spread = sources->frames.chunk_count) - 1;
    sources->entered = steps->problem->frames;
    if (!adjoint->pullback->has_traces) return;
    adjoint_clear(adjoint, surveyor->traces, steps->wave.runs);
    // A spectrum's parts take turns in the rows, and a vector's components in the runs. A pressure is their
    // sum.
    int parts = steps->problem->frequency_count ? 2 : 1, components = steps->wave.mesh.components;
    for (int n = 0; n < parts * components; n++) {
        View rows = survey_traces(surveyor, n / parts);
        View target = {view_shifted(rows, n % parts * rows.stride[0], adjoint->tables.precision).first,
                       rows.sample_stride * pass.shots * components,
                       {rows.sample_stride, parts * rows.stride[0]}};
        bool is_sum = components > 1 && steps->problem->record == RECORD_PRESSURE;
        adjoint->pullback->traces(adjoint->pullback->context, pass, is_sum ? 0 : n, target);
    }
    take_stage(adjoint, sources->filter, receivers, surveyor->traces, surveyor->heard);
    adjoint_correlate_near(adjoint, NEAR_TRACES, 0, surveyor->heard);
    take_stage(adjoint, sources->in_time, receivers, surveyor->heard, surveyor->means);
    take_stage(adjoint, matrix_identity((int)surveyor->record_rows), sources->over_points, surveyor->means,
               surveyor->records);
    // Solving p again would spoil the surveyor's.
    take_stage(adjoint, matrix_identity((int)surveyor->record_rows), matrix_identity(steps->survey.receivers),
               surveyor->records, sources->records);
}

// Step 0 belongs to the steps forward in time. A solid's stresses take their signals a step ahead.
Survey sources_survey(Adjoint *adjoint, int64_t first_step) {
    Sources *sources = &adjoint->sources;
    const Steps *steps = adjoint->steps;
    int64_t left = adjoint->last + (adjoint->direction > 0) - first_step,
            length = left <= SIGNAL_STEPS ? left : SIGNAL_STEPS + 1;
    sources->first_step = first_step;
    if (!adjoint->pullback->has_traces || length <= 0) return (Survey){.every = 1};
    int64_t top = number_of(adjoint, adjoint->last - first_step), skipped = (top - length + 1) / PRODUCT_ROWS;
    Matrix part = sources->onto_steps;
    part.blocks += skipped;
    part.outputs = (int)(top + 1 - skipped * PRODUCT_ROWS);
    take_stage(adjoint, part, matrix_identity(steps->survey.receivers), sources->records, sources->traces);
    RUN(adjoint->simulation, reverse_receivers, ((Rows){steps->wave.runs, {steps->survey.receivers, 1}}),
        steps->survey, sources->points, sources->runs, sources->signals, sources->traces, part.outputs - 1,
        length);
    return (Survey){sources->points, sources->runs, sources->signals,
                    length,          .every = 1,    .stiffness = adjoint->stiffness};
}

// A filter's transpose is itself, between a product with rho and one with 1 / rho.
void adjoint_pull_reading(Adjoint *adjoint, View values) {
    Steps *steps = adjoint->steps;
    if (!mesh_follows_jumps(steps->problem)) return;
    steps_combine(steps, -1,
                  (Combination){values, .y = values, .y_weight = 1, .coefficient = steps->density});
    View filtered = values;
    for (int a = steps->problem->dims - 1; a >= 0; a--)
        filtered = jumps_read_along(steps, steps->simulation, a, filtered);
    steps_combine(
        steps, -1,
        (Combination){values, .y = filtered, .y_weight = 1, .coefficient = steps->wave.inverse_density});
}

static void enter_frame(Adjoint *adjoint, int frame, View target) {
    Sources *sources = &adjoint->sources;
    int components = adjoint->steps->wave.mesh.components;
    for (int n = 0; components > 1 && n < components * sources->frames.kinds; n++)
        adjoint->rules->pull_component(
            adjoint, n % components,
            adjoint->pullback->frame(adjoint->pullback->context, frame, n / components, n % components),
            frames_sum(&sources->frames, frame, n / components));
    if (components > 1) return;
    View cotangent = adjoint->pullback->frame(adjoint->pullback->context, frame, 0, 0);
    adjoint_correlate_near(adjoint, NEAR_FRAME, frame, cotangent);
    transform_into(adjoint->simulation, &sources->onto_mesh, &adjoint->steps->scratch, cotangent, target);
    adjoint_pull_reading(adjoint, target);
    if (sources->frames.kinds == 2)
        adjoint->rules->pull_frame(adjoint, frame, frames_sum(&sources->frames, frame, 1));
}

static void feed(Adjoint *adjoint, View source) {
    const Wave *wave = &adjoint->steps->wave;
    adjoint_combine(adjoint, (Combination){wave->before, .x = wave->before, .x_weight = 1, .y = source,
                                           .y_weight = -1, .coefficient = wave->factor});
}

// Each of these two feeds the frames' source to the step of this number. It returns the next lower number
// that may have one, or -1. In the first, frames are just steps.
static int64_t feed_steps(Adjoint *adjoint, int64_t number) {
    Sources *sources = &adjoint->sources;
    if (sources->entered <= adjoint->pullback->first_frame) return -1;
    int64_t next = frames_window(&sources->frames, sources->entered - 1).last;
    if (next < number) return next;
    enter_frame(adjoint, --sources->entered, sources->work);
    feed(adjoint, sources->work);
    return number - 1;
}

static int64_t feed_chunks(Adjoint *adjoint, int64_t number) {
    Sources *sources = &adjoint->sources;
    const Frames *frames = &sources->frames;
    const Wave *wave = &adjoint->steps->wave;
    // A velocity sums the integrals of all frames up to its own.
    int first = adjoint->pullback->first_frame;
    if (frames_integrate(frames) && first < frames->problem->frames) first = 1;
    while (sources->chunk >= 0 && frames->chunks[sources->chunk].kept.first > number) sources->chunk--;
    if (sources->chunk < 0 || frames->chunks[sources->chunk].end <= first) return -1;
    const Chunk *chunk = &frames->chunks[sources->chunk];
    if (chunk->kept.last < number) return chunk->kept.last;
    while (sources->entered > max_int(first, chunk->first)) {
        sources->entered--;
        enter_frame(adjoint, sources->entered, frames_sum(frames, sources->entered, 0));
    }
    Summing sums = frames_summing(frames, wave, chunk, first);
    Rows rows = mesh_rows(&wave->mesh, wave->runs, -1);
    if (frames->slots == 1) {
        sums.history.slots = wave->before;
        RUN(adjoint->simulation, feed_sums, rows, sums, wave->factor);
        return number - 1;
    }
    if (sources->spread != sources->chunk)
        simulation_run(adjoint->simulation, spread_sums_operation, rows, &sums);
    sources->spread = sources->chunk;
    feed(adjoint, view_shifted(frames->history, (number - chunk->kept.first) * frames->gap,
                               frames->problem->plan.precision));
    return number - 1;
}

void sources_step_to(Adjoint *adjoint, int64_t n) {
    Steps *steps = adjoint->steps;
    Sources *sources = &adjoint->sources;
    Wave *wave = &steps->wave;
    for (int64_t next; (next = adjoint->last - sources->first_step - wave->step) >= n &&
                       !queue_halted(adjoint->simulation->queue);) {
        if (wave->step == SIGNAL_STEPS) {
            wave->survey = sources_survey(adjoint, sources->first_step + SIGNAL_STEPS);
            wave->step = 0;
        }
        int64_t number = number_of(adjoint, next), count = adjoint->integrals.count ? 1 : next - n + 1;
        int64_t fed = sources->frames.kinds ? feed_chunks(adjoint, number) : feed_steps(adjoint, number);
        if (fed >= 0 && number - fed < count) count = number - fed;
        wave_advance(adjoint->simulation, steps->workspace->stepper, wave,
                     count < SIGNAL_STEPS - wave->step ? count : SIGNAL_STEPS - wave->step);
        if (adjoint->integrals.count) adjoint->rules->integrate(adjoint);
    }
}
