// The source of the adjoint field q: the transposes of the sums that make frames and traces.
//
// Those sums take only the kept steps. Fed at just those steps, q would also get the images of the band, and
// the snapshots could not tell them from the band itself. So the filter's own sinc spreads the source over
// all steps, which leaves each sum as it is for any field within the band.
#include "kernels/adjoint/adjoint.h"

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
    double end = host_survey(steps)->end / timing->dt;
    return timing_step(timing, timing_window(timing, end, end).last) +
           (host_survey(steps)->record_rows && steps->timing.stride > 1 ? timing->reach / 2 : 0);
}

static int64_t number_of(const Adjoint *adjoint, int64_t n) {
    return adjoint->direction < 0 ? n - 1 : n + adjoint->sources.timing.backward;
}

void sources_lay_out(Adjoint *adjoint, Arena *arena) {
    Sources *sources = &adjoint->sources;
    const Steps *steps = adjoint->steps;
    const Problem *problem = steps->problem;
    sources->timing = steps->timing;
    sources->timing.backward *= steps->timing.stride;
    sources->timing.stride = 1;
    frames_lay_out(&sources->frames, problem, &sources->timing, &steps->wave.mesh, true, arena);
    if (problem_has_later_frames(problem)) sources->work = mesh_array(&steps->wave.mesh, arena, -1);
    if (!host_survey(steps)->record_rows) return;
    // A short run needs fewer. The products that make them take whole blocks of rows.
    double most = (double)(sources->timing.backward + sources_last_step(adjoint, 1));
    int count = (int)fmin(SIGNAL_STEPS, most + PRODUCT_ROWS) + PRODUCT_ROWS;
    int each = problem->receivers * host_survey(steps)->points_a_receiver;
    size_t runs = (size_t)arena->samples, points = runs * (size_t)each;
    sources->receivers.traces = arena_view(arena, 2, (const int[MAX_DIMS - 1]){count}, row_pitch(each));
    sources->receivers.points = arena_take(arena, points * point_bytes(problem->plan.precision));
    sources->receivers.runs = arena_take(arena, runs * sizeof(RunPoints));
    sources->receivers.signals = arena_take(arena, points * (size_t)count * sizeof(double));
}

// The records that a step takes a share of. A run from rest is even in time, so a step stands for its mirror
// image too.
static int spreading_nodes(const void *context, int number, Node *nodes) {
    const Adjoint *adjoint = context;
    const Timing *timing = &adjoint->steps->timing;
    int backward = adjoint->sources.timing.backward, every = (int)host_survey(adjoint->steps)->every,
        count = 0;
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
    frames_open(&sources->frames, &adjoint->pullback->tables);
    if (!host_survey(steps)->record_rows) return;
    MatrixRule rule = {lattice_of_list((int)host_survey(steps)->record_rows),
                       (int)(sources->timing.backward + sources_last_step(adjoint, 1) + 1),
                       4 * steps->timing.reach + 1, spreading_nodes, adjoint};
    sources->onto_steps = matrix_make(&adjoint->pullback->tables, false, &rule);
}

// ---- Traces

static void pull_stage(Adjoint *adjoint, Matrix rows, Matrix columns, View source, View target) {
    if (source.first != target.first)
        pullback_transform(adjoint->pullback, adjoint->steps->wave.runs, (Transform){2, {rows, columns}},
                           NULL, source, target);
}

// The stages of probes/traces.c in reverse, through the survey's own arrays.
void sources_load(Adjoint *adjoint, Pass pass) {
    Sources *sources = &adjoint->sources;
    Steps *steps = adjoint->steps;
    const HostSurvey *host = host_survey(steps);
    Matrix receivers = matrix_identity(steps->problem->receivers);
    frames_load(&sources->frames, adjoint->queue, steps->workspace->book);
    sources->chunk = (sources->spread = sources->frames.chunk_count) - 1;
    sources->entered = steps->problem->frames;
    sources->receivers.forward = steps->survey;
    if (!adjoint->pullback->has_traces) return;
    arrays_clear(steps->simulation, host->traces, steps->wave.runs);
    // A spectrum's parts take turns in the rows, and a vector's components in the runs. A pressure is their
    // sum.
    int parts = steps->problem->frequency_count ? 2 : 1, components = steps->wave.mesh.components;
    for (int n = 0; n < parts * components; n++) {
        View rows = survey_traces(host, n / parts);
        View target = {view_shifted(rows, n % parts * rows.stride[0], steps->problem->plan.precision).first,
                       rows.sample_stride * pass.shots * components,
                       {rows.sample_stride, parts * rows.stride[0]}};
        bool is_sum = components > 1 && steps->problem->record == RECORD_PRESSURE;
        pullback_add_traces(adjoint->pullback, pass, is_sum ? 0 : n, target);
    }
    pull_stage(adjoint, host->filter, receivers, host->traces, host->heard);
    adjoint_pull_near(adjoint, NEAR_TRACES, 0, host->heard);
    pull_stage(adjoint, host->in_time, receivers, host->heard, host->means);
    pull_stage(adjoint, matrix_identity((int)host->record_rows), host->over_points, host->means,
               host->records);
}

// Step 0 belongs to the steps forward in time. A solid's stresses take their signals a step ahead.
Survey sources_survey(Adjoint *adjoint, int64_t first_step) {
    Sources *sources = &adjoint->sources;
    Reversal *job = &sources->receivers;
    int64_t left = adjoint->last + (adjoint->direction > 0) - first_step;
    job->length = left <= SIGNAL_STEPS ? left : SIGNAL_STEPS + 1;
    sources->first_step = first_step;
    if (!adjoint->pullback->has_traces || job->length <= 0) return (Survey){.every = 1};
    int64_t top = number_of(adjoint, adjoint->last - first_step),
            skipped = (top - job->length + 1) / PRODUCT_ROWS;
    Matrix part = sources->onto_steps;
    part.blocks += skipped;
    part.outputs = (int)(top + 1 - skipped * PRODUCT_ROWS);
    job->last_row = part.outputs - 1;
    Simulation runs = *adjoint->steps->simulation;
    runs.batch.samples = adjoint->steps->wave.runs;
    transform_into(&runs, &(Transform){2, {part, matrix_identity(job->forward.receivers)}}, NULL,
                   job->forward.records, job->traces);
    simulation_run(&runs, reverse_receivers_operation,
                   (Rows){runs.batch.samples, {job->forward.receivers, 1}}, job);
    return (Survey){job->points, job->runs,  job->signals,
                    job->length, .every = 1, .stiffness = adjoint->stiffness};
}

// ---- Frames

// Pulls the latest frame that has not yet entered back onto the mesh: into its sums, or the work array.
static void enter_frame(Adjoint *adjoint) {
    Sources *sources = &adjoint->sources;
    int frame = --sources->entered, kinds = sources->frames.kinds,
        is_scalar = adjoint->steps->wave.mesh.components == 1;
    if (is_scalar) {
        View cotangent = pullback_frame(adjoint->pullback, frame, 0, 0),
             target = kinds ? frames_sum(&sources->frames, frame, 0) : sources->work;
        adjoint_pull_near(adjoint, NEAR_FRAME, frame, cotangent);
        adjoint_pull_reading(adjoint,
                             adjoint_transform(adjoint, adjoint->steps->from_mesh, cotangent, target));
    }
    for (int field = is_scalar; field < kinds; field++)
        adjoint->rules->pull_frame(adjoint, frame, field, frames_sum(&sources->frames, frame, field));
}

// A step subtracts `before`, so that takes the source with the other sign.
static void feed(Steps *steps, View source) {
    array_add_product(on_runs(steps), steps->wave.before, -1, source, steps->wave.factor);
}

// Each of these two feeds the frames' source to the step of this number. It returns the next lower number
// that may have one, or -1. In the first, frames are just steps.
static int64_t feed_steps(Adjoint *adjoint, int64_t number) {
    Sources *sources = &adjoint->sources;
    if (sources->entered <= adjoint->pullback->first_frame) return -1;
    int64_t next = frames_window(&sources->frames, sources->entered - 1).last;
    if (next < number) return next;
    enter_frame(adjoint);
    feed(adjoint->steps, sources->work);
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
    const StepChunk *chunk = &frames->chunks[sources->chunk];
    if (chunk->kept.last < number) return chunk->kept.last;
    while (sources->entered > max_int(first, chunk->first)) enter_frame(adjoint);
    Summing sums = frames_summing(frames, wave, chunk, first);
    if (frames->slots == 1) {
        sums.history.slots = wave->before;
        RUN_ON(on_runs(adjoint->steps), feed_sums, sums, wave->factor);
        return number - 1;
    }
    if (sources->spread != sources->chunk) extent_run(on_runs(adjoint->steps), spread_sums_operation, &sums);
    sources->spread = sources->chunk;
    feed(adjoint->steps, view_shifted(frames->history, (number - chunk->kept.first) * frames->gap,
                                      frames->problem->plan.precision));
    return number - 1;
}

void sources_step_to(Adjoint *adjoint, int64_t n) {
    Steps *steps = adjoint->steps;
    Sources *sources = &adjoint->sources;
    Wave *wave = &steps->wave;
    for (int64_t next;
         (next = adjoint->last - sources->first_step - wave->step) >= n && !queue_halted(adjoint->queue);) {
        if (wave->step == SIGNAL_STEPS) {
            wave->survey = sources_survey(adjoint, sources->first_step + SIGNAL_STEPS);
            wave->step = 0;
        }
        int64_t number = number_of(adjoint, next), count = adjoint->integrates ? 1 : next - n + 1;
        int64_t fed = sources->frames.kinds ? feed_chunks(adjoint, number) : feed_steps(adjoint, number);
        if (fed >= 0 && number - fed < count) count = number - fed;
        wave_advance(steps->simulation, steps->workspace->stepper, wave,
                     count < SIGNAL_STEPS - wave->step ? count : SIGNAL_STEPS - wave->step);
        if (adjoint->integrates) adjoint->rules->integrate(adjoint);
    }
}
