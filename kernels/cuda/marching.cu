// The stepper for any mesh. A thread marches down X with one quad of each plane, and keeps the planes around
// it in registers. Its neighbours on the other axes come through the cache, since other threads of its block
// have just read them.
//
// A step fills the field's ghosts, passes over the layer's faces, and then passes over the cells.
#include "kernels/cuda/quads.cuh"

namespace {

constexpr int WARPS = 8, THREADS = WARPS * WARP;
// A warp takes so many quads of a row, which are one line of the cache. In 3D a block then has 32 x 32 cells.
constexpr int TILE_QUADS = 8;
// A march begins by loading 2 R planes, so it is short only where the card would otherwise idle.
constexpr int SHORTEST_MARCH = 8, LONGEST_MARCH = 64, THREADS_A_PROCESSOR = 2048;

// ---- Ghosts

struct Mirroring {
    View field;
    Lattice lattices[MAX_DIMS];
    int sizes[MAX_DIMS][MAX_DIMS]; // of each axis's ghosts, as a box whose two halves lie at its ends
    int radius;
    unsigned blocks; // of a run
};

__device__ __forceinline__ void fill_ghost(const Mirroring &job, int axis, int run, unsigned number) {
    const int *sizes = job.sizes[axis];
    unsigned line = number / sizes[Z];
    int at[MAX_DIMS] = {int(line / sizes[Y]), int(line % sizes[Y]), int(number % sizes[Z])};
    const Lattice &lattice = job.lattices[axis];
    at[axis] += (at[axis] < job.radius ? 0 : lattice.cells) - job.radius;
    float *ghost = in_run(job.field, {run, 0, at[X], at[Y], at[Z]});
    Node source = lattice_fold(&lattice, at[axis]);
    at[axis] = source.index;
    *ghost = float(source.weight) * *in_run(job.field, {run, 0, at[X], at[Y], at[Z]});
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
        count += int64_t(job.sizes[a][X]) * job.sizes[a][Y] * job.sizes[a][Z];
    }
    job.radius = wave.mesh.radius;
    job.blocks = unsigned(divide_up(count, THREADS));
    launch(queue, mirror, {int64_t(job.blocks) * wave.runs, WARPS}, job);
}

// ---- Marches

// The points that a pass visits, which are the first so many of each axis.
struct Box {
    int sizes[MAX_DIMS];
    int tiles;           // of a row
    int length, marches; // along X
};

Box box_of(const Device &device, int runs, const int sizes[MAX_DIMS]) {
    Box box = {{sizes[X], sizes[Y], sizes[Z]}, int(divide_up(sizes[Z], TILE_QUADS * QUAD))};
    int64_t columns = int64_t(runs) * sizes[Y] * box.tiles * TILE_QUADS;
    int64_t length = sizes[X] * columns / (int64_t(device.processors) * THREADS_A_PROCESSOR);
    length = length < SHORTEST_MARCH ? SHORTEST_MARCH : length > LONGEST_MARCH ? LONGEST_MARCH : length;
    box.marches = int(divide_up(sizes[X], length));
    box.length = int(divide_up(sizes[X], box.marches));
    return box;
}

Launch launch_over(const Box &box, int runs) {
    return {divide_up(int64_t(runs) * box.marches * box.tiles * box.sizes[Y] * TILE_QUADS, THREADS), WARPS};
}

// Calls visit(place, the field's neighbours along X) at each quad of this thread's march. Those from FIRST to
// LAST points away are right.
template <int R, int FIRST, int LAST, typename Visit>
__device__ __forceinline__ void march(const Wave &wave, const Box &box, Visit visit) {
    const View &view = wave.now;
    describe_kernel<WARPS, QUAD>();
    unsigned line = blockIdx.x * (THREADS / TILE_QUADS) + threadIdx.x / TILE_QUADS;
    unsigned tile = line / box.sizes[Y], part = tile / box.tiles, run = part / box.marches;
    Place at = {int(run), int(run / wave.shots), int(part % box.marches) * box.length,
                int(line % box.sizes[Y]),
                int(tile % box.tiles * TILE_QUADS + threadIdx.x % TILE_QUADS) * QUAD};
    if (at.run >= wave.runs || at.z >= box.sizes[Z]) return;
    const float *behind = in_run(view, at) - view.stride[X];
    Around<R> column = load_around<R, FIRST + 1, LAST>(behind, X, view.stride[X]);
    const float *ahead = behind + LAST * view.stride[X];
    ROLLED for (int end = min(at.x + box.length, box.sizes[X]); at.x < end; at.x++) {
        ahead += view.stride[X];
        column.template push<LAST>(load_quad(ahead));
        visit(at, column);
    }
}

// Calls visit(axis) for each of the mesh's.
template <typename Visit> __device__ __forceinline__ void for_axes(const Mesh &mesh, Visit visit) {
    visit(X);
    if (mesh.dims == 3) visit(Y);
    visit(Z);
}

template <int R>
__global__ void __launch_bounds__(THREADS)
    march_layer(const __grid_constant__ Stepping job, const __grid_constant__ Box box, int axis) {
    const Wave &wave = job.wave;
    march<R, 0, R>(wave, box, [&](Place at, const Around<R> &column) {
        for_axes(wave.mesh, [&](int a) {
            if (a == axis) step_layer_faces(job, a, at, a == X ? column : load_around<R, 0>(wave.now, a, at));
        });
    });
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

// What the layer adds to L with links, from what it adds at constant density.
__device__ __forceinline__ Quad linked_layer_terms(const Wave &wave, int axis, Place at, Quad terms,
                                                   Quad second, Quad linked) {
    Quad inverse_density = load_constant(in_sample(wave.inverse_density, at));
    Quad inside = load_profile(wave, axis, LAYER_INSIDE, at);
    FOR_QUAD(c) {
        terms.cells[c] = linked_layer_term(terms.cells[c], second.cells[c], linked.cells[c],
                                           inverse_density.cells[c], inside.cells[c]);
    }
    return terms;
}

template <int R, bool LINKS>
__global__ void __launch_bounds__(THREADS)
    march_cells(const __grid_constant__ Stepping job, const __grid_constant__ Box box) {
    const Wave &wave = job.wave;
    march<R, -R, R>(wave, box, [&](Place at, const Around<R> &column) {
        float *stored = in_run(wave.before, at);
        Quad before = load_quad(stored), factor = load_constant(in_sample(wave.factor, at));
        Quad sum, terms[MAX_DIMS] = {};
        for_axes(wave.mesh, [&](int a) {
            Around<R> p = a == X ? column : load_around<R>(wave.now, a, at);
            Around<R> links = LINKS ? load_links<R>(wave, a, at) : Around<R>{};
            Quad part;
            FOR_QUAD(c) {
                part.cells[c] = LINKS ? linked_terms(links.of(c), p.of(c), R)
                                      : outer_terms(job.weights.second[a], p.of(c), R);
                sum.cells[c] = a == X ? part.cells[c] : sum.cells[c] + part.cells[c];
            }
            if (!is_in_strip(wave, a, at)) return;
            Quad second = second_differences(job, a, p);
            terms[a] = layer_terms<R>(job, a, at, second);
            if (LINKS) terms[a] = linked_layer_terms(wave, a, at, terms[a], second, part);
        });
        Update update = begin_update<LINKS>(job.weights, column.middle(), before, factor, sum);
        for_axes(wave.mesh, [&](int a) {
            if (is_in_strip(wave, a, at)) absorb(update, wave, a, at, terms[a]);
        });
        store_quad(stored, wave.relaxation.terms ? relax(job, at, update.next, update.now) : update.next);
    });
}

// ---- On the host

// The cells; but along `axis`, unless that is -1, only the strip.
Box box_of_cells(const Queue *queue, const Wave &wave, int axis) {
    int sizes[MAX_DIMS];
    for (int a = 0; a < MAX_DIMS; a++)
        sizes[a] = a == axis ? wave.mesh.axes[a].strip : wave.mesh.axes[a].lattice.cells;
    return box_of(queue->device, wave.runs, sizes);
}

template <int R> void step(Queue *queue, const Stepping &job) {
    const Wave &wave = job.wave;
    for (int a = 0; a < MAX_DIMS; a++) {
        if (!wave.mesh.axes[a].strip) continue;
        Box strip = box_of_cells(queue, wave, a);
        launch(queue, march_layer<R>, launch_over(strip, wave.runs), job, strip, a);
    }
    Box cells = box_of_cells(queue, wave, -1);
    launch(queue, wave.mesh.has_links ? march_cells<R, true> : march_cells<R, false>,
           launch_over(cells, wave.runs), job, cells);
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
