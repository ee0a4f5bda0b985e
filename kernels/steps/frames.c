#include "kernels/steps/frames.h"

#include "kernels/core/equation.h"
#include "kernels/steps/operations.def"

#include <stdlib.h>

// A history pays once so many sums are open at a time. On a GPU it also lets a kernel take many steps at
// once, so there it is kept unless it is large.
enum { OPEN_SUMS_FOR_HISTORY = 4, LARGE_CELLS = 1 << 20 };

static double time_of(const Frames *frames, int frame) {
    return problem_frame_time(frames->problem, frame) / frames->timing->dt;
}

Window frames_window(const Frames *frames, int frame) {
    return timing_window(frames->timing, time_of(frames, frames->kinds == 2 ? frame - 1 : frame),
                         time_of(frames, frame));
}

// Moves on to the next chunk that adds to any frame. Start from a zeroed one.
static bool next_chunk(const Frames *frames, Chunk *chunk) {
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
    *frames = (Frames){problem, timing, problem_stores_velocity(problem) ? 2 : timing->is_exact, .slots = 1};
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
    if (frames->slots > 1) frames->history = take_arrays(mesh, arena, frames->slots);
    frames->ring = take_arrays(mesh, arena, frames->open * frames->kinds);
    frames->gap = frames->ring.sample_stride * arena->samples;
}

// Puts a frame's weights into those of its chunks, of which `chunk` is the first.
static bool spread_weights(const Frames *frames, int frame, const Chunk *chunk, double *table) {
    Window window = frames_window(frames, frame);
    int64_t length = window.last - window.first + 1;
    double *weights = calloc((size_t)length, 2 * sizeof *weights), time = time_of(frames, frame);
    bool made =
        weights && timing_add_weights(frames->timing, window, time, false, 1, weights) &&
        (frames->kinds == 1 || (timing_add_weights(frames->timing, window, time, true, 1, weights + length) &&
                                timing_add_weights(frames->timing, window, time_of(frames, frame - 1), true,
                                                   -1, weights + length)));
    for (int64_t n = window.first; made && n <= window.last; n++) {
        chunk += n > chunk->kept.last;
        for (int64_t kind = 0; kind < frames->kinds; kind++)
            table[chunk->weights + ((int64_t)(frame - chunk->first) * frames->kinds + kind) * frames->slots +
                  n - chunk->kept.first] = weights[kind * length + n - window.first];
    }
    free(weights);
    return made;
}

void frames_open(Frames *frames, Tables *tables) {
    if (!frames->kinds) return;
    Queue *queue = tables->queue;
    Chunk chunk = {0};
    while (next_chunk(frames, &chunk)) frames->chunk_count++;
    int64_t length = chunk.weights;
    frames->chunks = queue_calloc(queue, frames->chunk_count, sizeof(Chunk));
    double *table = queue_calloc(queue, length, sizeof *table);
    chunk = (Chunk){0};
    for (int64_t c = 0; table && next_chunk(frames, &chunk); c++) frames->chunks[c] = chunk;
    for (int64_t c = 0; table && c < frames->chunk_count; c++)
        for (int frame = frames->chunks[c].first_new; frame < frames->chunks[c].end && !queue_halted(queue);
             frame++)
            if (!spread_weights(frames, frame, &frames->chunks[c], table))
                (void)error_no_memory(&queue->error);
    frames->weights = tables_add_reals(tables, table, length);
    free(table);
}

void frames_close(Frames *frames) {
    free(frames->chunks);
    frames->chunks = NULL;
}

Summing frames_summing(const Frames *frames, const Wave *wave, const Chunk *chunk, int first) {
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
                         (size_t)skipped * number_type_size(frames->problem->plan.precision)};
}

void frames_add(const Frames *frames, Simulation *simulation, const Wave *wave, const Chunk *chunk,
                int first) {
    Summing summing = frames_summing(frames, wave, chunk, first);
    simulation_run(simulation, frames->slots > 1 ? add_history_operation : add_step_operation,
                   mesh_rows(&wave->mesh, wave->runs, -1), &summing);
}

View frames_sum(const Frames *frames, int frame, int kind) {
    return view_shifted(frames->ring, ((int64_t)(frame % frames->open) * frames->kinds + kind) * frames->gap,
                        frames->problem->plan.precision);
}
