#include "kernels/probes/frames.h"

#include "kernels/core/equation.h"
#include "kernels/steps/operations.def"

#include <stdlib.h>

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

static View take_arrays(const Mesh *mesh, Arena *arena, int count) {
    int samples = arena->samples;
    arena->samples *= count;
    View view = mesh_array(mesh, arena, -1);
    arena->samples = samples;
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
    if (problem_draws_end(problem)) frames->weight_count *= arena->samples;
    if (frames->slots > 1) frames->history = take_arrays(mesh, arena, frames->slots);
    frames->ring = take_arrays(mesh, arena, frames->open * frames->kinds);
    frames->gap = frames->ring.sample_stride * arena->samples;
}

// Puts a frame's weights into those of its chunks, of which `chunk` is the first.
static bool spread_weights(const Frames *frames, int frame, double share, const StepChunk *chunk,
                           double *table) {
    Window window = window_between(frames, frame, share, share);
    int64_t length = window.last - window.first + 1;
    double *weights = calloc((size_t)length, 2 * sizeof *weights), time = share * time_of(frames, frame);
    const Timing *timing = frames->timing;
    bool made = weights && timing_add_weights(timing, window, time, SUM_VALUE, 1, weights);
    if (made && frames_integrate(frames))
        made = timing_add_weights(timing, window, time, SUM_INTEGRAL, 1, weights + length) &&
               timing_add_weights(timing, window, share * time_of(frames, frame - 1), SUM_INTEGRAL, -1,
                                  weights + length);
    else if (made && frames->kinds == 2)
        made = timing_add_weights(timing, window, time, SUM_RATE, 1 / timing->dt, weights + length);
    for (int64_t n = window.first; made && n <= window.last; n++) {
        while (n > chunk->kept.last) chunk++;
        for (int64_t kind = 0; kind < frames->kinds; kind++)
            table[chunk->weights + ((int64_t)(frame - chunk->first) * frames->kinds + kind) * frames->slots +
                  n - chunk->kept.first] = weights[kind * length + n - window.first];
    }
    free(weights);
    return made;
}

static void upload_weights(Frames *frames, Queue *queue, const Recipe *recipes, int64_t runs) {
    int components = field_components(frames->problem, 0);
    double *tables = queue_calloc(queue, runs * frames->table_length, sizeof *tables);
    for (int64_t s = 0; tables && s < runs; s++) {
        double share = problem_time_share(frames->problem, recipes[s / components].scalars[SCALAR_END][0]);
        for (const StepChunk *chunk = frames->chunks; chunk < frames->chunks + frames->chunk_count; chunk++)
            for (int frame = chunk->first_new; frame < chunk->end && !queue_halted(queue); frame++)
                if (!spread_weights(frames, frame, share, chunk, tables + s * frames->table_length))
                    (void)error_no_memory(&queue->error);
    }
    size_t bytes = round_to_reals(frames->problem->plan.precision, tables, runs * frames->table_length);
    buffer_upload(&frames->weights, queue, tables, bytes);
    free(tables);
}

void frames_open(Frames *frames, Tables *tables) {
    if (!frames->kinds) return;
    StepChunk chunk = {0};
    while (next_chunk(frames, &chunk)) frames->chunk_count++;
    frames->table_length = chunk.weights;
    frames->chunks = queue_calloc(tables->queue, frames->chunk_count, sizeof(StepChunk));
    if (!frames->chunks) return;
    chunk = (StepChunk){0};
    for (int64_t c = 0; next_chunk(frames, &chunk); c++) frames->chunks[c] = chunk;
    if (!problem_draws_end(frames->problem)) upload_weights(frames, tables->queue, &(Recipe){0}, 1);
}

void frames_load(Frames *frames, Queue *queue, const RecipeBook *book) {
    frames->book = book;
    if (frames->kinds && problem_draws_end(frames->problem))
        upload_weights(frames, queue, book->recipes,
                       book->recipe_count * field_components(frames->problem, 0));
}

void frames_close(Frames *frames, const Device *device) {
    buffer_release(&frames->weights, device);
    free(frames->chunks);
    frames->chunks = NULL;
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
                     (const char *)frames->weights.memory +
                         (size_t)skipped * number_type_size(frames->problem->plan.precision),
                     problem_draws_end(frames->problem) ? frames->table_length : 0};
}

void frames_add(const Frames *frames, Simulation *simulation, const Wave *wave, const StepChunk *chunk,
                int first) {
    Summing summing = frames_summing(frames, wave, chunk, first);
    simulation_run(simulation, frames->slots > 1 ? add_history_operation : add_step_operation,
                   mesh_rows(&wave->mesh, wave->runs, -1), &summing);
}

View frames_sum(const Frames *frames, int frame, int kind) {
    return view_shifted(frames->ring, ((int64_t)(frame % frames->open) * frames->kinds + kind) * frames->gap,
                        frames->problem->plan.precision);
}
