// The stepper for a small 2D mesh at constant density. A block takes one run through all its steps, probes
// included. p[n] is in shared memory, and each thread has p[n - 1] of one patch in its registers. It turns
// that into p[n + 1], and the two then change places. The medium and all memories stay in the caches.
#include "kernels/cuda/quads.cuh"

namespace {

// So many threads may each have 168 registers.
constexpr int MOST_WARPS = 12;
constexpr int HALF_WARP = WARP / 2;
static_assert(POINT_NODES <= HALF_WARP && 2 * MAX_RADIUS <= HALF_WARP, "half a warp takes these");

// A patch is one quad wide, and as tall as the registers that the stencil leaves allow.
__host__ __device__ constexpr int patch_rows(int radius) {
    return radius <= 4 ? 18 : radius <= 6 ? 15 : 10;
}

// Shared memory holds the field with its ghosts, and then each axis's layer terms. Offsets count floats.
struct Layout {
    int quads, bands; // patches along Z and X
    int pitch, field;
    int strip_quads; // of Z
    int terms[MAX_DIMS];
    int floats;
};

Layout layout_of(const Mesh *mesh) {
    const MeshAxis &x = mesh->axes[0], &z = mesh->axes[1];
    int margin = int(divide_up(mesh->radius, QUAD)) * QUAD;
    Layout layout = {int(divide_up(z.lattice.cells, QUAD)),
                     int(divide_up(x.lattice.cells, patch_rows(mesh->radius)))};
    layout.pitch = layout.quads * QUAD + 2 * margin;
    layout.field = mesh->radius * layout.pitch + margin;
    layout.strip_quads = int(divide_up(z.strip, QUAD));
    layout.terms[X] = (layout.bands * patch_rows(mesh->radius) + 2 * mesh->radius) * layout.pitch;
    layout.terms[Z] = layout.terms[X] + x.strip * layout.quads * QUAD;
    layout.floats = layout.terms[Z] + x.lattice.cells * layout.strip_quads * QUAD;
    return layout;
}

// What a block works on.
struct Run {
    const Stepping &job;
    const Layout &layout;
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

    __device__ int strip_quads(int axis) const {
        return axis == X ? layout.quads : layout.strip_quads;
    }

    __device__ float *terms(int axis, Place at) const {
        return shared_memory() + layout.terms[axis] + at.x * strip_quads(axis) * QUAD + at.z;
    }
};

// ---- Work that all threads share

// Each lane of half a warp has one ghost of a line.
template <int R> __device__ __forceinline__ void fill_ghosts(const Run &run, int axis) {
    int thread = this_thread(), ghost = thread % HALF_WARP;
    if (ghost >= 2 * R) return;
    ghost += (ghost < R ? 0 : run.cells(axis)) - R;
    Node source = lattice_fold(&run.job.wave.mesh.axes[axis].lattice, ghost);
    float sign = float(source.weight);
    int count = axis == X ? run.layout.quads : run.cells(X);
    ROLLED for (int i = thread / HALF_WARP; i < count; i += int(blockDim.x / HALF_WARP)) {
        if (axis == Z) {
            *run.field(i, ghost) = sign * *run.field(i, source.index);
            continue;
        }
        Quad quad = load_quad(run.field(source.index, i * QUAD));
        FOR_QUAD(c) quad.cells[c] *= sign;
        store_quad(run.field(ghost, i * QUAD), quad);
    }
}

// Calls visit(axis, place) at each quad of both strips.
template <typename Visit> __device__ __forceinline__ void for_strips(const Run &run, Visit visit) {
    UNROLLED for (int axis = X; axis <= Z; axis += Z) {
        unsigned quads = run.strip_quads(axis);
        unsigned count = quads * (axis == X ? run.job.wave.mesh.axes[X].strip : run.cells(X));
        ROLLED for (unsigned i = this_thread(); i < count; i += blockDim.x)
            visit(axis, run.place(int(i / quads), int(i % quads) * QUAD));
    }
}

template <int R> __device__ __forceinline__ void step_layer(const Run &run) {
    for_strips(run, [&](int axis, Place at) {
        step_layer_faces(run.job, axis, at, load_around<R, 0>(run.field(at.x, at.z), axis, run.layout.pitch));
    });
    __syncthreads();
    for_strips(run, [&](int axis, Place at) {
        Around<R> p = load_around<R>(run.field(at.x, at.z), axis, run.layout.pitch);
        store_quad(run.terms(axis, at),
                   layer_terms<R>(run.job, axis, at, second_differences(run.job, axis, p)));
    });
    __syncthreads();
}

// A point's axes are 0 and 1, as in the mesh that it was made for. See steps/points.h for the arithmetic.
__device__ __forceinline__ int cell_of(const Run &run, const Point &point, int axis, int node) {
    int cell = point.first[axis != X] + node;
    return cell < run.cells(axis) ? cell : cell - run.cells(axis);
}

// Shared memory holds the field that `step` subtracts. Emitters may share cells, and their order matters, so
// they take turns.
__device__ __forceinline__ void inject(const Run &run, int64_t step) {
    const Wave &wave = run.job.wave;
    const Survey &survey = wave.survey;
    const RunPoints &points = survey.runs[run.number];
    int thread = this_thread(), j = thread % HALF_WARP;
    ROLLED for (int64_t e = 0; e < points.emitters; e++) {
        const Point &point = survey.points[points.first_emitter + e];
        float signal = float(survey.signals[point.signal * survey.signal_length + step]);
        int lines = j < point.count[1] ? point.count[0] : 0;
        ROLLED for (int i = thread / HALF_WARP; i < lines; i += int(blockDim.x / HALF_WARP)) {
            Place at = run.place(cell_of(run, point, X, i), cell_of(run, point, Z, j));
            float weight = float(point.weights[0][i]) * float(point.weights[1][j]);
            float *before = run.field(at.x, at.z);
            *before = fmaf(-(__ldg(in_sample(wave.factor, at)) * weight), signal, *before);
        }
        __syncthreads();
    }
}

// Half a warp takes a receiver, and each of its lanes one node of Z.
__device__ __forceinline__ void record(const Run &run, int64_t row) {
    const Survey &survey = run.job.wave.survey;
    const Point *points = survey.points + survey.runs[run.number].first_receiver;
    float *records = in_run(survey.records, run.place(0, 0)) + row * survey.records.stride[0];
    int thread = this_thread(), node = thread % HALF_WARP, first_lane = thread % WARP - node;
    ROLLED for (int pair = thread / WARP; 2 * pair < survey.receivers; pair += int(blockDim.x / WARP)) {
        int r = 2 * pair + first_lane / HALF_WARP;
        const Point &point = points[min(r, survey.receivers - 1)];
        int lines = point.count[0], nodes = point.count[1], z = cell_of(run, point, Z, min(node, nodes - 1));
        float across = float(point.weights[0][min(node, lines - 1)]);
        float along = float(point.weights[1][min(node, nodes - 1)]), sum = 0, total = 0;
        UNROLLED for (int i = 0; i < POINT_NODES; i++) {
            float weight = __shfl_sync(~0U, across, first_lane + i);
            if (i < lines) sum = fmaf(weight, *run.field(cell_of(run, point, X, i), z), sum);
        }
        UNROLLED for (int j = 0; j < POINT_NODES; j++) {
            float weight = __shfl_sync(~0U, along, first_lane + j),
                  part = __shfl_sync(~0U, sum, first_lane + j);
            if (j < nodes) total = fmaf(weight, part, total);
        }
        if (node == 0 && r < survey.receivers) records[r] = total;
    }
}

// Between shared memory and an array of the run.
template <bool OUT>
__device__ __forceinline__ void copy_field(const Run &run, const View &view, int64_t shift) {
    unsigned quads = run.layout.quads;
    ROLLED for (unsigned i = this_thread(); i < quads * run.cells(X); i += blockDim.x) {
        Place at = run.place(int(i / quads), int(i % quads) * QUAD);
        float *inside = run.field(at.x, at.z), *outside = in_run(view, at) + shift;
        store_quad(OUT ? outside : inside, load_quad(OUT ? inside : outside));
    }
}

// ---- A thread's own patch. Its last rows may be spare ones, past the mesh's end.

template <int R> struct Patch {
    Quad rows[patch_rows(R)];

    // For a thread without a patch, this lies past the mesh's end.
    __device__ static Place corner(const Run &run) {
        unsigned thread = this_thread(), quads = run.layout.quads;
        return run.place(int(thread / quads) * patch_rows(R), int(thread % quads) * QUAD);
    }
};

template <bool OUT, int R>
__device__ __forceinline__ void copy_patch(const Run &run, Patch<R> &patch, const View &view) {
    Place at = patch.corner(run);
    UNROLLED for (int i = 0; i < patch_rows(R); i++, at.x++) {
        if (at.x >= run.cells(X)) return;
        if (OUT)
            store_quad(in_run(view, at), patch.rows[i]);
        else
            patch.rows[i] = load_quad(in_run(view, at));
    }
}

template <int R> __device__ __forceinline__ void exchange(const Run &run, Patch<R> &patch) {
    Place at = patch.corner(run);
    if (at.x >= run.cells(X)) return;
    float *row = run.field(at.x, at.z);
    UNROLLED for (int i = 0; i < patch_rows(R); i++, row += run.layout.pitch) {
        Quad other = load_quad(row);
        store_quad(row, patch.rows[i]);
        patch.rows[i] = other;
    }
}

template <int R> __device__ __forceinline__ void step_patch(const Run &run, Patch<R> &patch) {
    Place at = patch.corner(run);
    if (at.x >= run.cells(X)) return;
    const Wave &wave = run.job.wave;
    const Weights &weights = run.job.weights;
    const float *factors = in_sample(wave.factor, at);
    Around<R> column = load_around<R, 1 - R>(run.field(at.x - 1, at.z), X, run.layout.pitch);
    Quad next_factor = load_constant(factors);
    // The branch also keeps the compiler from loading many rows ahead, for which it has no registers. Only
    // the factor, which may come from far, is loaded early.
    UNROLLED for (int i = 0; i < patch_rows(R); i++, at.x++) {
        if (at.x >= run.cells(X)) return;
        Quad factor = next_factor, sum;
        if (at.x + 1 < run.cells(X)) factors += wave.factor.stride[X];
        next_factor = load_constant(factors);
        column.push(load_quad(run.field(at.x + R, at.z)));
        Around<R> line = load_around<R>(run.field(at.x, at.z), Z, 0);
        FOR_QUAD(c) {
            sum.cells[c] = outer_terms(weights.second[X], column.of(c), R) +
                           outer_terms(weights.second[Z], line.of(c), R);
        }
        patch.rows[i] = begin_update<false>(weights, column.middle(), patch.rows[i], factor, sum).next;
    }
}

// This follows the step, whose stencil leaves no registers for it.
template <int R> __device__ __forceinline__ void absorb_in_patch(const Run &run, Patch<R> &patch) {
    const Wave &wave = run.job.wave;
    Place at = patch.corner(run);
    UNROLLED for (int i = 0; i < patch_rows(R); i++, at.x++) {
        if (at.x >= run.cells(X) || !(is_in_strip(wave, X, at) || is_in_strip(wave, Z, at))) return;
        Update update = {load_quad(run.field(at.x, at.z)), load_constant(in_sample(wave.factor, at)),
                         patch.rows[i], 1};
        UNROLLED for (int axis = X; axis <= Z; axis += Z) {
            if (is_in_strip(wave, axis, at)) absorb(update, wave, axis, at, load_quad(run.terms(axis, at)));
        }
        patch.rows[i] = update.next;
    }
}

template <int R> __device__ __forceinline__ void relax_patch(const Run &run, Patch<R> &patch) {
    Place at = patch.corner(run);
    UNROLLED for (int i = 0; i < patch_rows(R); i++, at.x++) {
        if (at.x >= run.cells(X)) return;
        patch.rows[i] = relax(run.job, at, patch.rows[i], load_quad(run.field(at.x, at.z)));
    }
}

// ---- A launch

// When a probe takes the field, in steps of this launch.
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

// Which of the launch's turns comes after so many steps, or -1.
__device__ __forceinline__ int turn_at(const Turns &turns, int step) {
    if (!turns.left || step < turns.next) return -1;
    unsigned since = step - turns.next, turn = since / turns.stride;
    return turn * turns.stride == since && turn < unsigned(turns.left) ? int(turn) : -1;
}

struct Schedule {
    int steps;
    Turns records, history;
};

template <int R>
__global__ void __launch_bounds__(MOST_WARPS *WARP)
    resident(const __grid_constant__ Stepping job, const __grid_constant__ Layout layout,
             const __grid_constant__ Schedule schedule) {
    describe_kernel<MOST_WARPS, patch_rows(R) * QUAD>();
    const Wave &wave = job.wave;
    Run run = {job, layout, int(blockIdx.x), int(blockIdx.x) / wave.shots};
    Patch<R> patch = {};
    copy_patch<false>(run, patch, wave.now);
    copy_field<false>(run, wave.before, 0);
    // At the top of this loop the patches have the newer field, as they have after a step.
    ROLLED for (int step = 0;; step++) {
        __syncthreads();
        if (step < schedule.steps && wave.step + step < wave.survey.signal_length)
            inject(run, wave.step + step);
        exchange(run, patch);
        __syncthreads();
        if (int turn = turn_at(schedule.records, step); turn >= 0)
            record(run, schedule.records.number + turn);
        if (int turn = turn_at(schedule.history, step); turn >= 0)
            copy_field<true>(run, wave.history.slots, (schedule.history.number + turn) * wave.history.gap);
        if (step == schedule.steps) break;
        fill_ghosts<R>(run, X);
        __syncthreads(); // Z's ghosts may lie in the quads that were just read
        fill_ghosts<R>(run, Z);
        __syncthreads();
        if (wave.mesh.axes[X].strip || wave.mesh.axes[Z].strip) step_layer<R>(run);
        step_patch<R>(run, patch);
        absorb_in_patch<R>(run, patch);
        if (wave.relaxation.terms) relax_patch<R>(run, patch);
    }
    copy_field<true>(run, wave.now, 0);
    copy_patch<true>(run, patch, wave.before);
}

// Of a launch, so that a stopped run soon ends and a display's driver sees no hang.
constexpr int MOST_STEPS = 4096;

void advance(Simulation *simulation, Wave *wave, int64_t steps) {
    Queue *queue = simulation->queue;
    Layout layout = layout_of(&wave->mesh);
    Launch shape = {wave->runs, int(divide_up(layout.quads * layout.bands, WARP)),
                    layout.floats * sizeof(float)};
    const Survey &survey = wave->survey;
    const History &history = wave->history;
    for (Stepping job = stepping_of(wave); steps > 0 && !queue_halted(queue); steps -= MOST_STEPS) {
        int count = int(steps < MOST_STEPS ? steps : MOST_STEPS);
        Schedule schedule = {count,
                             turns_of(&job.wave, count, 0, survey.every, survey.receivers ? INT64_MAX : 0),
                             turns_of(&job.wave, count, history.first_step, history.stride, history.count)};
        with_radius<MAX_RADIUS>(wave->mesh.radius,
                                [&](auto r) { launch(queue, resident<r()>, shape, job, layout, schedule); });
        job.wave.step += count;
    }
}

const char *declines(const Mesh *mesh, NumberType precision, const Device *device) {
    if (mesh->dims != 2 || mesh->has_links) return "it needs 2D, a constant density and no obstacles";
    int64_t patches = divide_up(mesh->axes[0].lattice.cells, patch_rows(mesh->radius)) *
                      divide_up(mesh->axes[1].lattice.cells, QUAD);
    if (patches > MOST_WARPS * WARP || layout_of(mesh).floats * sizeof(float) > cuda_shared_bytes(device))
        return "the mesh does not fit one multiprocessor";
    return quads_decline(mesh, precision);
}

} // namespace

const Stepper cuda_resident = {"resident", advance, declines, true};
