// The stepper for a small 2D mesh at constant density. A block takes one run through all its steps, probes
// included. p[n] is in shared memory, and each thread has p[n - 1] of one patch in its registers.
//
// A step has three phases, with a barrier after each:
//   1. Each thread takes a line across the mesh, and fills its ghosts and its layer terms; or it takes a
//      receiver.
//   2. Each thread turns its patch into p[n + 1].
//   3. The patches and the shared field change places.
// With so few warps, nothing hides the wait for global memory. So the layer's arrays are in shared memory
// too, and only the medium comes through the cache.
#include "kernels/cuda/resident_layout.cuh"

namespace {

// What a block works on.
struct BlockRun {
    const Stepping &job;
    const SharedLayout &layout;
    int number, sample;

    __device__ int cells(int axis) const {
        return job.wave.mesh.axes[axis].lattice.cells;
    }

    __device__ Place place(int x, int z) const {
        return {number, sample, x, 0, z};
    }

    __device__ float *field(int x, int z) const {
        return shared_memory() + layout.field + x * layout.pitch + z;
    }

    __device__ float *terms(int axis, int x, int z) const {
        return shared_memory() + layout.axes[axis].terms + x * layout.axes[axis].terms_pitch + z;
    }

    __device__ float *memory(int axis, int tables, int quad, int line) const {
        const AxisLayout &own = layout.axes[axis];
        return shared_memory() + own.memories +
               ((2 * quad + (tables != LAYER_ON_FACES)) * own.lines + line) * QUAD;
    }

    __device__ float *profile(int axis, int table, int quad) const {
        const AxisLayout &own = layout.axes[axis];
        return shared_memory() + (table == LAYER_LOSS ? own.losses + quad * QUAD
                                                      : own.profile + (quad * LAYER_LOSS + table) * QUAD);
    }
};

// ---- Lines

// Calls visit(axis, line) for each of this thread's lines. A warp's lines all run along one axis.
template <typename Visit> __device__ __forceinline__ void for_lines(const BlockRun &run, Visit visit) {
    int first_of_z = round_up(run.layout.axes[X].lines, WARP);
    ROLLED for (int i = this_thread(); i < first_of_z + run.layout.axes[Z].lines; i += int(blockDim.x)) {
        if (i >= first_of_z)
            visit(Z, i - first_of_z);
        else if (i < run.layout.axes[X].lines)
            visit(X, i);
    }
}

// Four cells of a line, in an array whose rows are `pitch` apart.
__device__ __forceinline__ Quad load_along(const float *first, int axis, int pitch) {
    if (axis == Z) return load_quad(first);
    return {{first[0], first[pitch], first[2 * pitch], first[3 * pitch]}};
}

__device__ __forceinline__ void store_along(float *first, int axis, int pitch, Quad quad) {
    if (axis == Z) return store_quad(first, quad);
    FOR_QUAD(c) first[c * pitch] = quad.cells[c];
}

template <int R> __device__ __forceinline__ void fill_ghosts(const BlockRun &run, int axis, float *line) {
    const AxisLayout &own = run.layout.axes[axis];
    int stride = axis == X ? run.layout.pitch : 1;
    float values[2 * R];
    UNROLLED for (int g = 0; g < 2 * R; g++) values[g] =
        own.ghost_signs[g] * line[own.ghost_sources[g] * stride];
    UNROLLED for (int g = 0; g < 2 * R; g++) line[(g - R + (g < R ? 0 : run.cells(axis))) * stride] =
        values[g];
}

// A sliding window on the last CELLS cells that were read from a line.
template <int CELLS> struct SlidingWindow {
    float cells[CELLS];

    __device__ void push(Quad next) {
        UNROLLED for (int c = 0; c < CELLS - QUAD; c++) cells[c] = cells[c + QUAD];
        FOR_QUAD(c) cells[CELLS - QUAD + c] = next.cells[c];
    }
};

template <typename Change>
__device__ __forceinline__ Quad stretched(const BlockRun &run, int axis, int tables, int quad, int line,
                                          Change change) {
    return ::stretched(run.memory(axis, tables, quad, line), change,
                       [&](int table) { return load_quad(run.profile(axis, tables + table, quad)); });
}

// Walks through the strip, so the layer's part of the gradient never leaves the registers. Past the layer
// that part is zero, and so are the tables.
template <int R> __device__ __forceinline__ void step_layer(const BlockRun &run, int axis, int line) {
    constexpr int MARGIN = round_up(R, QUAD);
    const AxisLayout &own = run.layout.axes[axis];
    const float *d = run.job.weights.first[axis], *w = run.job.weights.second[axis];
    int pitch = axis == X ? run.layout.pitch : 1, terms_pitch = axis == X ? own.terms_pitch : 1;
    const float *ahead = axis == X ? run.field(-MARGIN, line) : run.field(line, -MARGIN);
    float *terms = axis == X ? run.terms(X, 0, line) : run.terms(Z, line, 0);
    SlidingWindow<2 *MARGIN + QUAD> field = {};
    SlidingWindow<MARGIN + QUAD> flux = {};
    const float *p = field.cells + MARGIN, *changes = flux.cells + MARGIN;
    UNROLLED for (int i = 0; i < 2 * MARGIN; i += QUAD, ahead += QUAD * pitch)
        field.push(load_along(ahead, axis, pitch));
    int quad = 0;
    ROLLED for (; quad < own.layer_quads; quad++, ahead += QUAD * pitch, terms += QUAD * terms_pitch) {
        field.push(load_along(ahead, axis, pitch));
        flux.push(
            stretched(run, axis, LAYER_ON_FACES, quad, line, [&](int c, Stretch stretch, float *memory) {
                return stretch_change(stretch, one_sided(d, p + c, R, 1), memory);
            }));
        store_along(
            terms, axis, terms_pitch,
            stretched(run, axis, LAYER_AT_CELLS, quad, line, [&](int c, Stretch stretch, float *memory) {
                return layer_term(d, R, second_difference(w, p + c, R), changes + c, stretch, memory);
            }));
    }
    ROLLED for (; quad < own.strip_quads; quad++, terms += QUAD * terms_pitch) {
        Quad rest;
        flux.push({});
        FOR_QUAD(c) rest.cells[c] = -one_sided(d, changes + c, R, -1);
        store_along(terms, axis, terms_pitch, rest);
    }
}

// ---- Points. Their axes are 0 and 1, as in the mesh that they were made for. See steps/points.h.

__device__ __forceinline__ int wrapped(const BlockRun &run, int axis, int cell) {
    return cell < run.cells(axis) ? cell : cell - run.cells(axis);
}

// Adds the emitters' signals by subtracting them from p[n - 1], which shared memory holds at this point. Each
// thread takes one node of an emitter's box. Emitters may share cells, and the order of a sum matters, so
// they take turns. An adjoint has an emitter for each receiver, so AT_ONCE of them are loaded together.
template <int AT_ONCE>
__device__ __forceinline__ void inject(const BlockRun &run, int emitters, int64_t step) {
    const Wave &wave = run.job.wave;
    const Survey &survey = wave.survey;
    const Point *points = survey.points + survey.runs[run.number].first_emitter;
    int thread = this_thread();
    int i = min(thread / POINT_NODES, POINT_NODES - 1), j = thread % POINT_NODES;
    const float *factors = in_sample(wave.factor, run.place(0, 0));
    ROLLED for (int first = 0; first < emitters; first += AT_ONCE) {
        float terms[AT_ONCE], signals[AT_ONCE];
        int offsets[AT_ONCE]; // -1 for a node past the box
        UNROLLED for (int e = 0; e < AT_ONCE; e++) {
            const Point &point = points[min(first + e, emitters - 1)];
            bool is_inside = (thread / POINT_NODES < point.count[0]) & (j < point.count[1]);
            int x = is_inside * wrapped(run, X, point.first[0] + i),
                z = is_inside * wrapped(run, Z, point.first[1] + j);
            terms[e] = __ldg(factors + (x * int(wave.factor.stride[X]) + z)) *
                       (point.weights[0][i] * point.weights[1][j]);
            signals[e] = float(survey.signals[point.signal * survey.signal_length + step]);
            offsets[e] = is_inside ? x * run.layout.pitch + z : -1;
        }
        UNROLLED for (int e = 0; e < AT_ONCE; e++) {
            if (first + e == emitters) break;
            if (offsets[e] >= 0)
                run.field(0, 0)[offsets[e]] = fmaf(-terms[e], signals[e], run.field(0, 0)[offsets[e]]);
            __syncthreads();
        }
    }
}

// Nodes past the box have no weight, and read its last cell.
__device__ __forceinline__ float receive(const BlockRun &run, const Point &point) {
    int first[] = {point.first[0], point.first[1]}, count[] = {point.count[0], point.count[1]},
        z[POINT_NODES];
    float along[POINT_NODES], sums[POINT_NODES] = {}, total = 0;
    UNROLLED for (int j = 0; j < POINT_NODES; j++) {
        along[j] = point.weights[1][j];
        z[j] = wrapped(run, Z, first[1] + min(j, count[1] - 1));
    }
    float next_weight = point.weights[0][0];
    ROLLED for (int i = 0; i < count[0]; i++) {
        float weight = next_weight;
        next_weight = point.weights[0][min(i + 1, POINT_NODES - 1)];
        SharedPointer line(run.field(wrapped(run, X, first[0] + i), 0));
        UNROLLED for (int j = 0; j < POINT_NODES; j++) sums[j] = fmaf(weight, line[z[j]], sums[j]);
    }
    UNROLLED for (int j = 0; j < POINT_NODES; j++) total = fmaf(along[j], sums[j], total);
    return total;
}

__device__ __forceinline__ void record(const BlockRun &run, int64_t row) {
    const Survey &survey = run.job.wave.survey;
    int r = this_thread() - run.layout.first_recorder;
    if (r < 0 || r >= survey.receivers) return;
    const Point *points = survey.points + survey.runs[run.number].first_receiver;
    float *records = in_run(survey.records, run.place(0, 0)) + row * survey.records.stride[0];
    ROLLED for (; r < survey.receivers; r += int(blockDim.x) - run.layout.first_recorder) records[r] =
        receive(run, points[r]);
}

// ---- A thread's own patch

template <int R> struct Patch {
    Quad rows[most_rows(R)];

    __device__ static Place corner(const BlockRun &run) {
        unsigned thread = this_thread(), quads = run.layout.quads;
        return run.place(int(thread / quads) * run.layout.rows, int(thread % quads) * QUAD);
    }

    __device__ static int height(const BlockRun &run, Place corner) {
        return min(run.layout.rows, run.cells(X) - corner.x);
    }
};

// Calls visit(its values, its number) for each row.
template <int R, typename Visit>
__device__ __forceinline__ void for_rows(const BlockRun &run, Patch<R> &patch, Place corner, Visit visit) {
    int height = patch.height(run, corner);
    UNROLLED for (int i = 0; i < most_rows(R); i++) {
        if (i < height) visit(patch.rows[i], i);
    }
}

template <bool OUT, int R>
__device__ __forceinline__ void copy_patch(const BlockRun &run, Patch<R> &patch, Place corner,
                                           const View &view, int64_t shift = 0) {
    float *outside = in_run(view, corner) + shift;
    for_rows(run, patch, corner, [&](Quad &row, int i) {
        if (OUT) store_quad(outside + i * view.stride[X], row);
        if (!OUT) row = load_quad(outside + i * view.stride[X]);
    });
}

template <int R>
__device__ __forceinline__ void exchange(const BlockRun &run, Patch<R> &patch, Place corner) {
    SharedPointer first(run.field(corner.x, corner.z));
    for_rows(run, patch, corner, [&](Quad &row, int i) {
        float *shared = first + i * run.layout.pitch;
        Quad other = load_quad(shared);
        store_quad(shared, row);
        row = other;
    });
}

template <int R>
__device__ __forceinline__ void step_patch(const BlockRun &run, Patch<R> &patch, Place corner) {
    const Wave &wave = run.job.wave;
    const Weights &weights = run.job.weights;
    const SharedLayout &layout = run.layout;
    int height = patch.height(run, corner), rows_in_strip = wave.mesh.axes[X].strip - corner.x;
    if (height <= 0) return;
    const float *factors = in_sample(wave.factor, corner);
    bool is_in_z_strip = is_in_strip(wave, Z, corner);
    Around<R> column = load_around<R, 1 - R>(run.field(corner.x - 1, corner.z), X, layout.pitch);
    SharedPointer field(run.field(corner.x, corner.z)), x_losses(run.profile(X, LAYER_LOSS, 0) + corner.x);
    SharedPointer x_terms(run.terms(X, corner.x, corner.z)), z_terms(run.terms(Z, corner.x, corner.z));
    Quad z_loss = is_in_z_strip ? load_quad(run.profile(Z, LAYER_LOSS, 0) + corner.z) : Quad{};
    // Few warps share a multiprocessor, so loads begin well before their values are needed.
    Quad next_factor = load_constant(factors), ahead = load_quad(field + R * layout.pitch);
    UNROLLED for (int i = 0; i < most_rows(R); i++) {
        Quad factor = next_factor, z_term, sum;
        if (is_in_z_strip) z_term = load_quad(z_terms);
        next_factor = load_constant(factors += wave.factor.stride[X]);
        column.push(ahead);
        ahead = load_quad(field + (R + 1) * layout.pitch);
        Quad now = column.middle();
        Around<R> line = load_around<R>(field, Z, 0, &now);
        FOR_QUAD(c) {
            sum.cells[c] = outer_terms(weights.second[X], column.of(c), R) +
                           outer_terms(weights.second[Z], line.of(c), R);
        }
        Update update = begin_update<false>(weights, now, patch.rows[i], factor, sum);
        if (i < rows_in_strip)
            absorb(update, load_quad(x_terms + i * layout.axes[X].terms_pitch), quad_all(x_losses[i]));
        if (is_in_z_strip) absorb(update, z_term, z_loss);
        patch.rows[i] = update.next;
        // The branch also keeps the compiler from loading many rows ahead, for which it has no registers.
        if (i + 1 == height) return;
        field.move(layout.pitch);
        z_terms.move(layout.axes[Z].terms_pitch);
    }
}

template <int R>
__device__ __forceinline__ void relax_patch(const BlockRun &run, Patch<R> &patch, Place corner) {
    for_rows(run, patch, corner, [&](Quad &row, int i) {
        Place at = run.place(corner.x + i, corner.z);
        row = relax(run.job, at, row, load_quad(run.field(at.x, at.z)));
    });
}

// ---- A launch

template <bool OUT> __device__ __forceinline__ void copy_field(const BlockRun &run, const View &view) {
    unsigned quads = run.layout.quads;
    for (unsigned i = this_thread(); i < quads * run.cells(X); i += blockDim.x) {
        Place at = run.place(int(i / quads), int(i % quads) * QUAD);
        float *inside = run.field(at.x, at.z), *outside = in_run(view, at);
        store_quad(OUT ? outside : inside, load_quad(OUT ? inside : outside));
    }
}

template <bool OUT> __device__ __forceinline__ void copy_memories(const BlockRun &run) {
    const Wave &wave = run.job.wave;
    for_lines(run, [&](int axis, int line) {
        for (int i = 0; i < wave.mesh.axes[axis].layer; i++) {
            Place at = axis == X ? run.place(i, line) : run.place(line, i);
            float *face = run.memory(axis, LAYER_ON_FACES, i / QUAD, line) + i % QUAD;
            float *cell = run.memory(axis, LAYER_AT_CELLS, i / QUAD, line) + i % QUAD;
            float *stored_face = in_run(wave.face_memory[axis], at),
                  *stored_cell = in_run(wave.cell_memory[axis], at);
            *(OUT ? stored_face : face) = *(OUT ? face : stored_face);
            *(OUT ? stored_cell : cell) = *(OUT ? cell : stored_cell);
        }
    });
}

// Spare cells start as zeros, so that they stay finite.
__device__ __forceinline__ void fill_shared_memory(const BlockRun &run) {
    const Wave &wave = run.job.wave;
    for (int i = this_thread() * QUAD; i < run.layout.floats; i += int(blockDim.x) * QUAD)
        store_quad(shared_memory() + i, {});
    __syncthreads();
    copy_field<false>(run, wave.before);
    copy_memories<false>(run);
    UNROLLED for (int axis = X; axis <= Z;
                  axis += Z) for (int i = this_thread();
                                  i < run.layout.axes[axis].strip_quads * (LAYER_LOSS + 1);
                                  i += int(blockDim.x)) {
        int table = i % (LAYER_LOSS + 1), quad = i / (LAYER_LOSS + 1);
        store_quad(run.profile(axis, table, quad),
                   load_constant(profile_row(&wave, run.sample, axis, table) + quad * QUAD));
    }
    __syncthreads();
}

// The steps of this launch at which a probe reads the field.
struct Turns {
    int next, stride, left;
    int64_t number; // of the next turn
};

// Turn i, for i below `count`, comes after `first` + i `stride` steps.
Turns turns_of(const Wave *wave, int steps, int64_t first, int64_t stride, int64_t count) {
    if (!count) return {};
    int64_t number = wave->step < first ? 0 : (wave->step - first) / stride + 1;
    int64_t next = first + number * stride - wave->step;
    if (number >= count || next > steps) return {};
    int64_t within = (steps - next) / stride + 1;
    return {int(next), int(stride < steps ? stride : steps),
            int(within < count - number ? within : count - number), number};
}

// Whether the probe reads after `step` steps of this launch, in which it has read `taken` times so far.
__device__ __forceinline__ bool is_due(const Turns &turns, int taken, int step) {
    return taken < turns.left && step == turns.next + taken * turns.stride;
}

struct Schedule {
    int steps, sounding_steps;
    Turns records, history;
};

template <int R>
__global__ void __launch_bounds__(MOST_WARPS *WARP)
    resident(const __grid_constant__ Stepping job, const __grid_constant__ SharedLayout layout,
             const __grid_constant__ Schedule schedule) {
    describe_kernel<MOST_WARPS, most_rows(R) * QUAD>();
    const Wave &wave = job.wave;
    BlockRun run = {job, layout, int(blockIdx.x), int(blockIdx.x) / wave.shots};
    Patch<R> patch = {};
    copy_patch<false>(run, patch, patch.corner(run), wave.now);
    fill_shared_memory(run);
    // At the top of this loop the patches have the newer field, as they have after a step.
    ROLLED for (int step = 0, records = 0, slots = 0;; step++) {
        if (is_due(schedule.history, slots, step))
            copy_patch<true>(run, patch, patch.corner(run), wave.history.slots,
                             (schedule.history.number + slots++) * wave.history.gap);
        if (int emitters = step < schedule.sounding_steps ? int(wave.survey.runs[run.number].emitters) : 0;
            emitters > 2)
            inject<8>(run, emitters, wave.step + step);
        else if (emitters)
            inject<1>(run, emitters, wave.step + step);
        exchange(run, patch, patch.corner(run));
        __syncthreads();
        if (is_due(schedule.records, records, step)) record(run, schedule.records.number + records++);
        if (step == schedule.steps) break;
        for_lines(run, [&](int axis, int line) {
            fill_ghosts<R>(run, axis, axis == X ? run.field(0, line) : run.field(line, 0));
            if (layout.axes[axis].layer_quads) step_layer<R>(run, axis, line);
        });
        __syncthreads();
        step_patch<R>(run, patch, patch.corner(run));
        if (wave.relaxation.terms) relax_patch<R>(run, patch, patch.corner(run));
        __syncthreads();
    }
    copy_field<true>(run, wave.now);
    copy_patch<true>(run, patch, patch.corner(run), wave.before);
    copy_memories<true>(run);
}

// The most steps in one launch, so that a stopped run soon ends and a display's driver sees no hang.
constexpr int MOST_STEPS = 4096;

void advance(Simulation *simulation, Wave *wave, int64_t steps) {
    Queue *queue = simulation->queue;
    const Survey &survey = wave->survey;
    const History &history = wave->history;
    SharedLayout layout = layout_of(&wave->mesh, survey, &queue->device);
    Launch shape = {wave->runs, layout.warps, layout.floats * sizeof(float)};
    for (Stepping job = stepping_of(wave); steps > 0 && !queue_halted(queue); steps -= MOST_STEPS) {
        int count = int(steps < MOST_STEPS ? steps : MOST_STEPS);
        Schedule schedule = {count, int(std::clamp<int64_t>(survey.signal_length - job.wave.step, 0, count)),
                             turns_of(&job.wave, count, 0, survey.every, survey.receivers ? INT64_MAX : 0),
                             turns_of(&job.wave, count, history.first_step, history.stride, history.count)};
        with_radius<MAX_RADIUS>(wave->mesh.radius,
                                [&](auto r) { launch(queue, resident<r()>, shape, job, layout, schedule); });
        job.wave.step += count;
    }
}

const char *declines(const Mesh *mesh, NumberType precision, const Device *device) {
    if (mesh->dims != 2 || mesh->has_links) return "it needs 2D, a constant density and no obstacles";
    if (mesh_cells(mesh) > MOST_WARPS * WARP * QUAD * most_rows(mesh->radius) ||
        layout_of(mesh, {}, device).warps > MOST_WARPS)
        return "the mesh does not fit one multiprocessor";
    return quads_decline(mesh, precision);
}

} // namespace

const Stepper cuda_resident = {"resident", advance, declines, true};
