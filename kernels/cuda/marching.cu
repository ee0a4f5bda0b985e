// The stepper for any mesh. A thread marches down X with one quad of each plane, and keeps the planes around
// it in registers. Its neighbours on the other axes come through the cache, since other threads of its block
// have just read them.
//
// A step fills the field's ghosts, passes over the layer's faces, and then passes over the cells.
#include "kernels/cuda/quads.cuh"

namespace {

constexpr int WARPS = 8, THREADS = WARPS * WARP;
// A block's threads lie in lines of NARROW_TILE or WIDE_TILE quads, so in 3D it covers 32 x 32 or 16 x 64
// cells. Wide lines read fewer of their neighbours' cache lines, but leave lanes idle unless the rows are
// long.
constexpr int NARROW_TILE = 8, WIDE_TILE = 16, LONG_ROW = 384;
// A march begins by loading 2 R planes, so it is short only where the card would otherwise idle. In a long
// one, blocks drift apart, and no longer find their neighbours' cells in the cache.
constexpr int64_t SHORT_MARCH = 8, QUADS_A_MARCH = 256, THREADS_A_PROCESSOR = 2048;

// ---- Ghosts

struct Mirroring {
    View field;
    Lattice lattices[MAX_DIMS];
    int sizes[MAX_DIMS][MAX_DIMS]; // of each axis's ghosts, as a box whose two halves lie at its ends
    int radius;
    unsigned blocks; // of a run
};

// Fills ghost `number` of an axis. A thread copies a quad on axes X and Y, and one cell on Z.
__device__ __forceinline__ void fill_ghost(const Mirroring &job, int axis, int run, unsigned number) {
    const int *sizes = job.sizes[axis];
    unsigned line = number / sizes[Z];
    int at[MAX_DIMS] = {int(line / sizes[Y]), int(line % sizes[Y]),
                        int(number % sizes[Z]) * (axis == Z ? 1 : QUAD)};
    const Lattice &lattice = job.lattices[axis];
    at[axis] += (at[axis] < job.radius ? 0 : lattice.cells) - job.radius;
    float *ghost = in_run(job.field, {run, 0, at[X], at[Y], at[Z]});
    Node source = lattice_fold(&lattice, at[axis]);
    at[axis] = source.index;
    const float *inside = in_run(job.field, {run, 0, at[X], at[Y], at[Z]});
    if (axis == Z) {
        *ghost = float(source.weight) * *inside;
        return;
    }
    Quad quad = load_quad(inside);
    FOR_QUAD(c) quad.cells[c] *= float(source.weight);
    store_quad(ghost, quad);
}

__global__ void __launch_bounds__(THREADS) mirror(const __grid_constant__ Mirroring job) {
    unsigned number = blockIdx.x % job.blocks * THREADS + threadIdx.x;
    UNROLLED for (int a = 0; a < MAX_DIMS; a++) {
        unsigned count = unsigned(job.sizes[a][X]) * job.sizes[a][Y] * job.sizes[a][Z];
        if (number < count) return fill_ghost(job, a, int(blockIdx.x / job.blocks), number);
        number -= count;
    }
}

int64_t ghosts_along(const Mesh &mesh, int axis) {
    return mesh_cells(&mesh) / mesh.axes[axis].lattice.cells * 2 * mesh.radius;
}

void fill_ghosts(Queue *queue, const Wave &wave) {
    Mirroring job = {wave.now};
    int64_t count = 0;
    for (int a = 0; a < MAX_DIMS; a++) {
        if (a == Y && wave.mesh.dims == 2) continue;
        job.lattices[a] = wave.mesh.axes[a].lattice;
        for (int b = 0; b < MAX_DIMS; b++)
            job.sizes[a][b] = a == b ? 2 * wave.mesh.radius : wave.mesh.axes[b].lattice.cells;
        if (a != Z) job.sizes[a][Z] = int(divide_up(job.sizes[a][Z], QUAD));
        count += int64_t(job.sizes[a][X]) * job.sizes[a][Y] * job.sizes[a][Z];
    }
    job.radius = wave.mesh.radius;
    job.blocks = unsigned(divide_up(count, THREADS));
    launch(queue, mirror, {int64_t(job.blocks) * wave.runs, WARPS}, job);
}

// ---- Marches

// How a pass is cut into marches. It visits the first sizes[a] points of each axis a.
struct Tiling {
    int sizes[MAX_DIMS];
    int tile_quads, tiles; // of a row
    int length, marches;   // along X
    unsigned blocks;
};

Tiling tiling_of(const Device &device, int runs, const int sizes[MAX_DIMS]) {
    Tiling tiling = {{sizes[X], sizes[Y], sizes[Z]},
                     sizes[Y] > 1 && sizes[Z] >= LONG_ROW ? WIDE_TILE : NARROW_TILE};
    tiling.tiles = int(divide_up(sizes[Z], tiling.tile_quads * QUAD));
    int64_t columns = int64_t(runs) * sizes[Y] * tiling.tiles * tiling.tile_quads;
    int64_t quads_a_processor = sizes[X] * columns / device.processors;
    int64_t length = std::clamp(quads_a_processor / THREADS_A_PROCESSOR,
                                std::clamp<int64_t>(quads_a_processor / THREADS, 1, SHORT_MARCH),
                                QUADS_A_MARCH / tiling.tile_quads);
    tiling.marches = int(divide_up(sizes[X], length));
    tiling.length = int(divide_up(sizes[X], tiling.marches));
    tiling.blocks = unsigned(divide_up(columns * tiling.marches, THREADS));
    return tiling;
}

// Returns where this thread's march begins, and sets the plane `*end` at which it stops: 0 if it has no work.
__device__ __forceinline__ Place first_place(const Wave &wave, const Tiling &tiling, unsigned block,
                                             int *end) {
    describe_kernel<WARPS, QUAD>();
    unsigned line = block * (THREADS / tiling.tile_quads) + threadIdx.x / tiling.tile_quads;
    unsigned tile = line / tiling.sizes[Y], part = tile / tiling.tiles, run = part / tiling.marches;
    Place at = {int(run), int(run / wave.shots), int(part % tiling.marches) * tiling.length,
                int(line % tiling.sizes[Y]),
                int(tile % tiling.tiles * tiling.tile_quads + threadIdx.x % tiling.tile_quads) * QUAD};
    *end = at.run < wave.runs && at.z < tiling.sizes[Z] ? min(at.x + tiling.length, tiling.sizes[X]) : 0;
    return at;
}

template <int R, int FIRST = -R, int LAST = R>
__device__ __forceinline__ Around<R> load_around(const View &view, int axis, Place at,
                                                 const Quad *own = nullptr) {
    return ::load_around<R, FIRST, LAST>(in_run(view, at), axis, view.stride[axis == Y], own);
}

__device__ __forceinline__ Quad load_profile(const Wave &wave, int axis, int table, Place at) {
    const float *first = profile_row(&wave, at.sample, axis, table) + index_on(axis, at);
    return axis == Z ? load_constant(first) : quad_all(__ldg(first));
}

template <typename Change>
__device__ __forceinline__ Quad stretched(const Wave &wave, int axis, int tables, Place at, Change change) {
    return ::stretched(in_run(tables == LAYER_ON_FACES ? wave.face_memory[axis] : wave.cell_memory[axis], at),
                       change, [&](int table) { return load_profile(wave, axis, tables + table, at); });
}

// The layer's part of the gradient, from the field at a quad and after it.
template <int R>
__device__ __forceinline__ void step_faces(const Stepping &job, int axis, Place at, int end) {
    const Wave &wave = job.wave;
    ROLLED for (; at.x < end; at.x++) {
        Around<R> p = load_around<R, 0>(wave.now, axis, at);
        store_quad(in_run(wave.flux[axis], at),
                   stretched(wave, axis, LAYER_ON_FACES, at, [&](int c, Stretch stretch, float *memory) {
                       return stretch_change(stretch, one_sided(job.weights.first[axis], p.of(c), R, 1),
                                             memory);
                   }));
    }
}

// One launch takes the strips of all axes, which each have their own blocks.
struct Strips {
    Tiling tilings[MAX_DIMS];
};

template <int R>
__global__ void __launch_bounds__(THREADS)
    march_layer(const __grid_constant__ Stepping job, const __grid_constant__ Strips strips) {
    unsigned block = blockIdx.x;
    UNROLLED for (int a = X; a <= Z; block -= strips.tilings[a++].blocks) {
        if (block >= strips.tilings[a].blocks) continue;
        int end;
        Place at = first_place(job.wave, strips.tilings[a], block, &end);
        return step_faces<R>(job, a, at, end);
    }
}

// The weights of the links to a quad's neighbours along one axis.
template <int R> __device__ __forceinline__ Around<R> load_links(const Wave &wave, int axis, Place at) {
    Around<R> links = {};
    const float *own = in_sample(wave.links[axis], at);
    UNROLLED for (int j = 1; j <= R; j++, own += wave.link_gap) {
        // Along a row, the cells j places back lie in two quads.
        int skipped = axis == Z ? -j & (QUAD - 1) : 0;
        const float *behind = own - (axis == Z ? j + skipped : j * wave.links[axis].stride[axis == Y]);
        Quad ahead = load_constant(own), low = load_constant(behind);
        Quad high = skipped ? load_constant(behind + QUAD) : low;
        FOR_QUAD(c) {
            links.values[c][R + j] = ahead.cells[c];
            links.values[c][R - j] = (c + skipped < QUAD ? low : high).cells[(c + skipped) % QUAD];
        }
    }
    return links;
}

// What the layer adds to L, from the axis's own part of it.
template <int R, bool LINKS>
__device__ __forceinline__ Quad layer_terms(const Stepping &job, int axis, Place at, const Around<R> &column,
                                            Quad part) {
    const Wave &wave = job.wave;
    const float *w = job.weights.second[axis];
    Quad now = column.middle(), second;
    Around<R> p = LINKS && axis != X ? load_around<R>(wave.now, axis, at, &now) : column;
    FOR_QUAD(c) {
        second.cells[c] =
            LINKS ? second_difference(w, p.of(c), R) : with_middle_term(w[0], now.cells[c], part.cells[c]);
    }
    Around<R> changes = load_around<R, -R, 0>(wave.flux[axis], axis, at);
    Quad terms = stretched(wave, axis, LAYER_AT_CELLS, at, [&](int c, Stretch stretch, float *memory) {
        return layer_term(job.weights.first[axis], R, second.cells[c], changes.of(c), stretch, memory);
    });
    if (!LINKS) return terms;
    Quad inverse_density = load_constant(in_sample(wave.inverse_density, at));
    Quad inside = load_profile(wave, axis, LAYER_INSIDE, at);
    FOR_QUAD(c) {
        terms.cells[c] = linked_layer_term(terms.cells[c], second.cells[c], part.cells[c],
                                           inverse_density.cells[c], inside.cells[c]);
    }
    return terms;
}

// Two blocks share a multiprocessor if the kernel fits the 128 registers that each thread then has.
constexpr int blocks_at_once(int radius, int dims, bool has_links) {
    return radius <= 6 - 2 * (dims == 3) - 3 * has_links ? 2 : 1;
}

template <int R, int DIMS, bool LINKS>
__global__ void __launch_bounds__(THREADS, blocks_at_once(R, DIMS, LINKS))
    march_cells(const __grid_constant__ Stepping job, const __grid_constant__ Tiling tiling) {
    const Wave &wave = job.wave;
    int end;
    Place at = first_place(wave, tiling, blockIdx.x, &end);
    if (at.x >= end) return;
    int64_t plane = wave.now.stride[X], medium_plane = wave.factor.stride[X];
    const float *own = in_run(wave.now, at), *factors = in_sample(wave.factor, at);
    float *stored = in_run(wave.before, at);
    Around<R> column = ::load_around<R, 1 - R>(own - plane, X, plane);
    ROLLED for (; at.x < end; at.x++, own += plane, stored += plane, factors += medium_plane) {
        if (at.x + 1 < end) {
            prefetch(own + (R + 1) * plane);
            prefetch(stored + plane);
            if (medium_plane) prefetch(factors + medium_plane);
        }
        column.push(load_quad(own + R * plane));
        Quad now = column.middle(), before = load_quad(stored), factor = load_constant(factors);
        // X comes last, since its newest plane is the load that takes longest.
        Quad sum, parts[MAX_DIMS] = {};
        UNROLLED for (int a = Z; a >= X; a -= DIMS == 2 ? Z : 1) {
            Around<R> p = a == X ? column : ::load_around<R>(own, a, wave.now.stride[Y], &now);
            Around<R> links = LINKS ? load_links<R>(wave, a, at) : Around<R>{};
            FOR_QUAD(c) {
                parts[a].cells[c] = LINKS ? linked_terms(links.of(c), p.of(c), R)
                                          : outer_terms(job.weights.second[a], p.of(c), R);
            }
        }
        FOR_QUAD(c) {
            float across = DIMS == 2 ? parts[X].cells[c] : parts[X].cells[c] + parts[Y].cells[c];
            sum.cells[c] = across + parts[Z].cells[c];
        }
        Update update = begin_update<LINKS>(job.weights, now, before, factor, sum);
        UNROLLED for (int a = X; a <= Z; a += DIMS == 2 ? Z : 1) {
            if (!is_in_strip(wave, a, at)) continue;
            Quad loss = load_profile(wave, a, LAYER_LOSS, at);
            absorb(update, layer_terms<R, LINKS>(job, a, at, column, parts[a]), loss);
        }
        if (wave.relaxation.terms) update.next = relax(job, at, update.next, now);
        store_quad(stored, update.next);
    }
}

// ---- On the host

// The tiling of the whole mesh if `axis` is -1, and else of that axis's strip.
Tiling tiling_of_cells(const Queue *queue, const Wave &wave, int axis) {
    int sizes[MAX_DIMS];
    for (int a = 0; a < MAX_DIMS; a++)
        sizes[a] = a == axis ? wave.mesh.axes[a].strip : wave.mesh.axes[a].lattice.cells;
    return tiling_of(queue->device, wave.runs, sizes);
}

template <int R> void step(Queue *queue, const Stepping &job) {
    const Wave &wave = job.wave;
    Strips strips = {};
    Launch shape = {0, WARPS};
    for (int a = X; a <= Z; a++) {
        if (wave.mesh.axes[a].strip) strips.tilings[a] = tiling_of_cells(queue, wave, a);
        shape.blocks += strips.tilings[a].blocks;
    }
    launch(queue, march_layer<R>, shape, job, strips);
    Tiling cells = tiling_of_cells(queue, wave, -1);
    auto in_2d = wave.mesh.has_links ? march_cells<R, 2, true> : march_cells<R, 2, false>;
    auto in_3d = wave.mesh.has_links ? march_cells<R, 3, true> : march_cells<R, 3, false>;
    launch(queue, wave.mesh.dims == 2 ? in_2d : in_3d, {cells.blocks, WARPS}, job, cells);
}

void advance(Simulation *simulation, Wave *wave, int64_t steps) {
    Queue *queue = simulation->queue;
    for (; steps > 0 && !queue_halted(queue); steps--) {
        Stepping job = stepping_of(wave);
        fill_ghosts(queue, job.wave);
        with_radius<MAX_RADIUS>(wave->mesh.radius, [&](auto r) { step<r()>(queue, job); });
        wave_swap(wave);
    }
}

const char *declines(const Mesh *mesh, NumberType precision, const Device *) {
    int64_t ghosts = 0;
    for (int a = 0; a < mesh->dims; a++) ghosts += ghosts_along(*mesh, a);
    return ghosts > INT32_MAX ? "the mesh has too many cells on its sides" : quads_decline(mesh, precision);
}

} // namespace

const Stepper cuda_marching = {"marching", advance, declines, false};
