// The stepper for any mesh. A thread marches down X with one quad of each plane, and keeps the planes around
// it in registers. Its neighbours on the other axes come through the cache, since other threads of its block
// have just read them.
//
// A step fills the field's ghosts, and then passes over the cells. Before that, it passes over the layer's
// faces; or in flux form over all faces, whose ghosts it then fills too.
#include "kernels/cuda/quads.cuh"

namespace {

constexpr int WARPS = 8, THREADS = WARPS * WARP;
// A warp takes so many quads of a row, which are one line of the cache. In 3D a block then has 32 x 32 cells.
constexpr int TILE_QUADS = 8;
// A march begins by loading 2 R planes, so it is short only where the card would otherwise idle.
constexpr int SHORTEST_MARCH = 8, LONGEST_MARCH = 64, THREADS_A_PROCESSOR = 2048;

// ---- Ghosts

struct Mirroring {
    View views[MAX_DIMS]; // the array that gets ghosts along each axis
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
    float *ghost = in_run(job.views[axis], {run, 0, at[X], at[Y], at[Z]});
    Node source = lattice_fold(&lattice, at[axis]);
    if (source.index == at[axis]) return; // the face after the last cell
    at[axis] = source.index;
    *ghost = float(source.weight) * *in_run(job.views[axis], {run, 0, at[X], at[Y], at[Z]});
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

// Those of the field, or of the fluxes.
void fill_ghosts(Queue *queue, const Wave &wave, bool of_fluxes) {
    Mirroring job = {};
    int64_t count = 0;
    for (int a = 0; a < MAX_DIMS; a++) {
        if (a == Y && wave.mesh.dims == 2) continue;
        const Lattice &lattice = wave.mesh.axes[a].lattice;
        job.views[a] = of_fluxes ? wave.flux[a] : wave.now;
        job.lattices[a] = of_fluxes ? lattice_of_gradient(lattice, true) : lattice;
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

// Calls visit(place, the view's neighbours along X) at each quad of this thread's march. Those from FIRST to
// LAST points away are right.
template <int R, int FIRST, int LAST, typename Visit>
__device__ __forceinline__ void march(const Wave &wave, const Box &box, const View &view, Visit visit) {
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

// ---- At constant density

template <int R>
__global__ void __launch_bounds__(THREADS)
    march_layer(const __grid_constant__ Stepping job, const __grid_constant__ Box box, int axis) {
    const Wave &wave = job.wave;
    march<R, 0, R>(wave, box, wave.now, [&](Place at, const Around<R> &column) {
        for_axes(wave.mesh, [&](int a) {
            if (a == axis) step_layer_faces(job, a, at, a == X ? column : load_around<R, 0>(wave.now, a, at));
        });
    });
}

template <int R>
__global__ void __launch_bounds__(THREADS)
    march_cells(const __grid_constant__ Stepping job, const __grid_constant__ Box box) {
    const Wave &wave = job.wave;
    march<R, -R, R>(wave, box, wave.now, [&](Place at, const Around<R> &column) {
        float *stored = in_run(wave.before, at);
        Quad before = load_quad(stored), factor = load_constant(in_sample(wave.factor, at));
        Quad sum, terms[MAX_DIMS] = {};
        for_axes(wave.mesh, [&](int a) {
            Around<R> p = a == X ? column : load_around<R>(wave.now, a, at);
            FOR_QUAD(c) {
                float part = outer_terms(job.weights.second[a], p.of(c), R);
                sum.cells[c] = a == X ? part : sum.cells[c] + part;
            }
            if (is_in_strip(wave, a, at)) terms[a] = layer_terms(job, a, at, p);
        });
        Update update = begin_update<false>(job.weights, column.middle(), before, factor, sum);
        for_axes(wave.mesh, [&](int a) {
            if (is_in_strip(wave, a, at)) absorb(update, wave, a, at, terms[a]);
        });
        store_quad(stored, update.next);
    });
}

// ---- In flux form

// The box has the faces of all axes, so it may pass the cells by one.
template <int R>
__global__ void __launch_bounds__(THREADS)
    march_fluxes(const __grid_constant__ Stepping job, const __grid_constant__ Box box) {
    const Wave &wave = job.wave;
    march<R, -R, R - 1>(wave, box, wave.now, [&](Place at, const Around<R> &column) {
        for_axes(wave.mesh, [&](int a) {
            UNROLLED for (int b = 0; b < MAX_DIMS; b++) {
                if (b != a && index_on(b, at) >= wave.mesh.axes[b].lattice.cells) return;
            }
            Around<R> p = a == X ? column : load_around<R, -R, R - 1>(wave.now, a, at);
            Quad flux = load_constant(in_sample(wave.buoyancy[a], at));
            FOR_QUAD(c) flux.cells[c] *= staggered(job.weights.first[a], p.of(c), R);
            if (is_in_strip(wave, a, at)) {
                Quad changes = stretch_changes(wave, a, LAYER_ON_FACES, at, flux);
                FOR_QUAD(c) flux.cells[c] += changes.cells[c];
            }
            store_quad(in_run(wave.flux[a], at), flux);
        });
    });
}

template <int R>
__global__ void __launch_bounds__(THREADS)
    march_divergence(const __grid_constant__ Stepping job, const __grid_constant__ Box box) {
    const Wave &wave = job.wave;
    march<R, 1 - R, R>(wave, box, wave.flux[X], [&](Place at, const Around<R> &column) {
        float *stored = in_run(wave.before, at);
        Quad now = load_quad(in_run(wave.now, at)), before = load_quad(stored);
        Quad factor = load_constant(in_sample(wave.factor, at)), sum, parts[MAX_DIMS] = {};
        for_axes(wave.mesh, [&](int a) {
            Around<R> flux = a == X ? column : load_around<R, 1 - R>(wave.flux[a], a, at);
            FOR_QUAD(c) {
                float part = parts[a].cells[c] = staggered(job.weights.first[a], flux.of(c) + 1, R);
                sum.cells[c] = a == X ? part : sum.cells[c] + part;
            }
        });
        Update update = begin_update<true>(job.weights, now, before, factor, sum);
        for_axes(wave.mesh, [&](int a) {
            if (is_in_strip(wave, a, at))
                absorb(update, wave, a, at, stretch_changes(wave, a, LAYER_AT_CELLS, at, parts[a]));
        });
        store_quad(stored, update.next);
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

template <int R> void step_at_constant_density(Queue *queue, const Stepping &job) {
    const Wave &wave = job.wave;
    for (int a = 0; a < MAX_DIMS; a++) {
        if (!wave.mesh.axes[a].strip) continue;
        Box strip = box_of_cells(queue, wave, a);
        launch(queue, march_layer<R>, launch_over(strip, wave.runs), job, strip, a);
    }
    Box cells = box_of_cells(queue, wave, -1);
    launch(queue, march_cells<R>, launch_over(cells, wave.runs), job, cells);
}

template <int R> void step_in_flux_form(Queue *queue, const Stepping &job) {
    const Wave &wave = job.wave;
    int sizes[MAX_DIMS];
    for (int a = 0; a < MAX_DIMS; a++) {
        Lattice faces = lattice_of_gradient(wave.mesh.axes[a].lattice, true);
        sizes[a] = lattice_points(&faces);
    }
    Box faces = box_of(queue->device, wave.runs, sizes), cells = box_of_cells(queue, wave, -1);
    launch(queue, march_fluxes<R>, launch_over(faces, wave.runs), job, faces);
    fill_ghosts(queue, wave, true);
    launch(queue, march_divergence<R>, launch_over(cells, wave.runs), job, cells);
}

void advance(Simulation *simulation, Wave *wave, int64_t steps) {
    Queue *queue = simulation->queue;
    for (; steps > 0 && !queue_halted(queue); steps--) {
        Stepping job = stepping_of(wave);
        int radius = wave->mesh.radius;
        fill_ghosts(queue, job.wave, false);
        if (wave->mesh.has_flux)
            with_radius<MAX_FLUX_RADIUS>(radius, [&](auto r) { step_in_flux_form<r()>(queue, job); });
        else
            with_radius<MAX_RADIUS>(radius, [&](auto r) { step_at_constant_density<r()>(queue, job); });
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
