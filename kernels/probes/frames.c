#include "kernels/probes/probes.h"
#include "kernels/steps/jumps.h"

// A history pays once so many sums are open at a time. On a GPU it also lets a kernel take many steps at
// once, so there it is kept unless it is large.
enum { OPEN_SUMS_FOR_HISTORY = 4, LARGE_CELLS = 1 << 20 };

static double time_of(const Frames *frames, int frame) {
    return problem_frame_time(frames->problem, frame) / frames->timing->dt;
}

// For runs whose times are between these shares of the latest's.
static Window window_between(const Frames *frames, int frame, double least, double most) {
    return timing_window(frames->timing,
                         least * time_of(frames, frames_integrate(frames) ? frame - 1 : frame),
                         most * time_of(frames, frame));
}

bool frames_integrate(const Frames *frames) {
    return frames->kinds == 2 && !problem_is_vector(frames->problem);
}

Window frames_window(const Frames *frames, int frame) {
    return window_between(frames, frame, problem_time_share(frames->problem, 0), 1);
}

// Moves on to the next chunk that adds to any frame. Start from a zeroed one.
static bool next_chunk(const Frames *frames, StepChunk *chunk) {
    int count = frames->problem->frames, slots = frames->slots;
    int64_t from = chunk->first ? chunk->kept.last + 1 : 0, end = frames_window(frames, count - 1).last;
    chunk->weights += (int64_t)(chunk->end - chunk->first) * frames->kinds * slots;
    chunk->first = max_int(chunk->first, 1);
    chunk->first_new = chunk->end = max_int(chunk->end, 1);
    if (from > end) return false;
    while (frames_window(frames, chunk->first).last < from) chunk->first++;
    int64_t needed = frames_window(frames, chunk->first).first;
    from = needed > from ? needed : from;
    chunk->kept = (Window){from, from + slots - 1 < end ? from + slots - 1 : end};
    while (chunk->end < count && frames_window(frames, chunk->end).first <= chunk->kept.last) chunk->end++;
    return true;
}

// At the end windows are at their widest, and a little before it they overlap the most.
static int count_open(const Frames *frames) {
    int most = 1, count = frames->problem->frames;
    for (int first = 1, end = 1; first < count && end < count; first++) {
        int64_t last = frames_window(frames, first).last + frames->slots - 1;
        while (end < count && frames_window(frames, end).first <= last) end++;
        most = max_int(most, end - first);
    }
    return most;
}

// Unlike those of mesh_arrays, each array has all the runs before the next begins.
static View take_arrays(const Mesh *mesh, Arena *arena, int count) {
    int64_t one = 0;
    View view = mesh_arrays(mesh, arena, count, &one);
    view.sample_stride = one;
    return view;
}

void frames_lay_out(Frames *frames, const Problem *problem, const Timing *timing, const Mesh *mesh,
                    bool on_host, Arena *arena) {
    *frames = (Frames){problem, timing,
                       problem_stores_velocity(problem) ? 2 : timing->is_exact || problem_draws_end(problem),
                       .slots = 1};
    if (!problem_has_later_frames(problem)) frames->kinds = 0;
    if (!frames->kinds) return;
    if (count_open(frames) * frames->kinds > OPEN_SUMS_FOR_HISTORY ||
        (!on_host && mesh_cells(mesh) < LARGE_CELLS))
        frames->slots = MOST_HISTORY;
    frames->open = count_open(frames);
    for (int frame = 1; frame < problem->frames; frame++) {
        Window window = frames_window(frames, frame);
        frames->weight_count += frames->kinds * (window.last - window.first + 2 * (int64_t)frames->slots);
    }
    frames->tables = problem_draws_end(problem) ? arena->samples : 1;
    frames->weight_count *= frames->tables;
    if (frames->slots > 1) frames->history = take_arrays(mesh, arena, frames->slots);
    frames->ring = take_arrays(mesh, arena, frames->open * frames->kinds);
    frames->gap = frames->ring.sample_stride * arena->samples;
}

// Puts the weights of a frame's sums into those of its chunks, of which `first` is the first.
static void spread_weights(const Frames *frames, Queue *queue, int frame, double share,
                           const StepChunk *first, double *table) {
    Window window = window_between(frames, frame, share, share);
    for (int64_t kind = 0; kind < frames->kinds; kind++) {
        SumKind sum = !kind ? SUM_VALUE : frames_integrate(frames) ? SUM_INTEGRAL : SUM_RATE;
        SCOPED(memory_free)
        double *weights = timing_weights(frames->timing, queue, window, sum,
                                         share * time_of(frames, frame - 1), share * time_of(frames, frame));
        const StepChunk *chunk = first;
        for (int64_t n = window.first; weights && n <= window.last; n++) {
            while (n > chunk->kept.last) chunk++;
            int64_t row = (int64_t)(frame - chunk->first) * frames->kinds + kind;
            table[chunk->weights + row * frames->slots + n - chunk->kept.first] = weights[n - window.first];
        }
    }
}

static void upload_weights(Frames *frames, Queue *queue, const Recipe *recipes, int64_t runs) {
    int components = field_components(frames->problem, 0);
    SCOPED(memory_free) double *tables = queue_calloc(queue, runs * frames->table_length, sizeof *tables);
    for (int64_t s = 0; tables && s < runs; s++) {
        double share = problem_time_share(frames->problem, recipes[s / components].scalars[SCALAR_END][0]);
        for (const StepChunk *chunk = frames->chunks; chunk < frames->chunks + frames->chunk_count; chunk++)
            for (int frame = chunk->first_new; frame < chunk->end && !queue_halted(queue); frame++)
                spread_weights(frames, queue, frame, share, chunk, tables + s * frames->table_length);
    }
    size_t bytes = round_to_reals(frames->problem->plan.precision, tables, runs * frames->table_length);
    queue_upload(queue, frames->weights, tables, bytes);
}

void frames_open(Frames *frames, Tables *tables) {
    if (!frames->kinds) return;
    StepChunk chunk = {0};
    while (next_chunk(frames, &chunk)) frames->chunk_count++;
    frames->table_length = chunk.weights;
    frames->chunks =
        queue_take(tables->queue, tables, HOST_MEMORY, sizeof chunk * (size_t)frames->chunk_count);
    frames->weights =
        queue_take(tables->queue, tables, DEVICE_MEMORY,
                   number_type_size(tables->precision) * (size_t)(frames->tables * frames->table_length));
    if (queue_halted(tables->queue)) return;
    chunk = (StepChunk){0};
    for (int64_t c = 0; next_chunk(frames, &chunk); c++) frames->chunks[c] = chunk;
    if (!problem_draws_end(frames->problem)) upload_weights(frames, tables->queue, &(Recipe){0}, 1);
}

void frames_load(Frames *frames, Queue *queue, const RecipeBook *book) {
    if (frames->kinds && problem_draws_end(frames->problem))
        upload_weights(frames, queue, book->recipes,
                       book->recipe_count * field_components(frames->problem, 0));
}

Summing frames_summing(const Frames *frames, const Wave *wave, const StepChunk *chunk, int first) {
    first = max_int(first, chunk->first);
    int64_t skipped = chunk->weights + (int64_t)(first - chunk->first) * frames->kinds * frames->slots;
    return (Summing){{frames->slots > 1 ? frames->history : wave->now, frames->gap,
                      .count = (int)(chunk->kept.last - chunk->kept.first) + 1},
                     wave->mesh.axes[wave->mesh.dims - 1].lattice.cells,
                     frames->ring,
                     frames->open * frames->kinds,
                     first * frames->kinds,
                     (chunk->end - first) * frames->kinds,
                     chunk->first_new * frames->kinds,
                     (const char *)frames->weights +
                         (size_t)skipped * number_type_size(frames->problem->plan.precision),
                     problem_draws_end(frames->problem) ? frames->table_length : 0};
}

View frames_sum(const Frames *frames, int frame, int kind) {
    return view_shifted(frames->ring, ((int64_t)(frame % frames->open) * frames->kinds + kind) * frames->gap,
                        frames->problem->plan.precision);
}

// ---- The probe

static bool lay_out(Steps *steps, Arena *arena) {
    frames_lay_out(frames_of(steps), steps->problem, &steps->timing, &steps->wave.mesh,
                   steps->simulation->queue->device.backend->is_host, arena);
    steps->workspace->table_values += (double)frames_of(steps)->weight_count;
    return !steps->problem->frequency_count;
}

static void open_frames(Steps *steps) {
    frames_open(frames_of(steps), &steps->workspace->tables);
}

static void load(Steps *steps) {
    frames_load(frames_of(steps), steps->simulation->queue, steps->workspace->book);
}

static void start(Steps *steps) {
    Frames *frames = frames_of(steps);
    frames->first_wanted =
        steps->pass.skips_frames && !frames_integrate(frames) ? steps->problem->frames - 1 : 1;
    frames->next_chunk = 0;
}

static void advance(Steps *steps) {
    Frames *frames = frames_of(steps);
    if (steps->frame < frames->first_wanted) return;
    if (!frames->kinds) {
        int64_t last = frames_window(frames, steps->frame).last;
        steps_keep(steps, (Window){last, last}, (History){0});
    }
    while (frames->next_chunk < frames->chunk_count &&
           frames->chunks[frames->next_chunk].first <= steps->frame &&
           !queue_halted(steps->simulation->queue)) {
        const StepChunk *chunk = &frames->chunks[frames->next_chunk++];
        if (chunk->end <= frames->first_wanted) continue;
        steps_keep(steps, chunk->kept, (History){frames->history, frames->gap});
        Summing summing = frames_summing(frames, &steps->wave, chunk, frames->first_wanted);
        extent_run(on_runs(steps), frames->slots > 1 ? add_history_operation : add_step_operation, &summing);
    }
    if (steps->rules->end_frame && steps->frame < steps->problem->frames) steps->rules->end_frame(steps);
}

static View read_field(Steps *steps, const Output *output, int frame, int component) {
    if (output->index || problem_is_vector(steps->problem))
        return steps->rules->read(steps, output->index, component);
    const Frames *frames = frames_of(steps);
    View values = jumps_for_reading(steps, frames->kinds ? frames_sum(frames, frame, 0) : steps->wave.now);
    View work = steps->workspace->work;
    if (!survey_sounds_in(host_survey(steps), frame))
        return transform_view(steps->simulation, &steps->from_mesh, &steps->scratch, values, work);
    survey_add_near(host_survey(steps), NEAR_FRAME, frame,
                    steps_transform(steps, steps->from_mesh, values, work));
    return work;
}

const Probe frames_probe = {
    lay_out,
    {[ON_OPEN] = open_frames, [ON_LOAD] = load, [ON_START] = start, [ON_ADVANCE] = advance},
    .read[FROM_FIELD] = read_field};
