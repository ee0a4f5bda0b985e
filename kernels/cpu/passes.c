// The tuned stepper's passes, for one precision and one instruction set; the build names them VARIANT.
//
// The margins of the field and the fluxes hold ghost cells, which stand for what lies beyond the ends. A
// row's are filled as soon as it is made, so the loops of tiles.h never meet an end.
#include "kernels/cpu/tiles.h"
#include "kernels/cpu/variants.h"

// ---- Ghost cells

typedef real Margin
    __attribute__((vector_size(MESH_MARGIN * sizeof(real)), aligned(sizeof(real)), may_alias));

// `nearest` is the margin's own neighbours in the row, and `farthest` those at the other end.
INLINE void fill_margin(real *margin, End end, const real *nearest, const real *farthest) {
    Margin values = end == END_ZERO ? (Margin){0} : *(const Margin *)(end == END_WRAPS ? farthest : nearest);
    if (end != END_WRAPS)
        values =
            (Margin){values[7], values[6], values[5], values[4], values[3], values[2], values[1], values[0]};
    *(Margin *)margin = end == END_ODD ? -values : values;
}

// Writes the ghosts that stand for some indices of an outer axis. Each has `length` values.
static void fill_slices(real *first, int64_t stride, const Lattice *lattice, int radius, int from, int to,
                        int64_t length) {
    int points = lattice_points(lattice);
    if (from > radius && to < points - radius) return;
    for (int ghost = -radius; ghost < lattice->cells + radius; ghost = ghost == -1 ? points : ghost + 1) {
        Node node = lattice_fold(lattice, ghost);
        if (node.index < from || node.index >= to || node.weight == 0) continue;
        Pack sign = pack_all((real)node.weight);
        const real *source = first + node.index * stride;
        for (int64_t z = 0; z < length; z += PACK_CELLS)
            pack_store(first + ghost * stride + z, sign * pack_load(source + z));
    }
}

static void fill_ghosts(const Arrays *arrays, const Array *array, Lattice lattice, int axis, int from,
                        int to) {
    const Mesh *mesh = arrays->mesh;
    int lines = arrays->lines, points = lattice_points(&lattice), shared = points - lattice.cells;
    if (axis == 0) {
        fill_slices(array->first, array->stride[0], &lattice, mesh->radius, from, to,
                    (lines - 1) * array->stride[1] + arrays->cells);
        return;
    }
    for (int x = from; x < to; x++) {
        if (axis < mesh->dims - 1)
            fill_slices(row_at(array, x, 0), array->stride[1], &lattice, mesh->radius, 0, points,
                        arrays->cells);
        for (int y = 0; axis == mesh->dims - 1 && y < lines; y++) {
            real *row = row_at(array, x, y), *last = row + lattice.cells - MESH_MARGIN;
            fill_margin(row - MESH_MARGIN, lattice.low, row + shared, last);
            fill_margin(row + points, lattice.high, last, row);
        }
    }
}

static void fill_field_ghosts(const Arrays *arrays, const Array *field, int from, int to) {
    for (int a = arrays->mesh->dims - 1; a >= 0; a--)
        fill_ghosts(arrays, field, arrays->mesh->axes[a].lattice, a, from, to);
}

// ---- A pass over some rows

static Box box_of(const Arrays *arrays, int axis, int along_axis, int from, int to) {
    int last = arrays->mesh->dims - 1;
    return (Box){axis, from, axis == 0 ? min_int(to, along_axis) : to,
                 axis == 1 && last == 2 ? along_axis : arrays->lines,
                 axis == last ? along_axis : arrays->cells};
}

// Each loop is a function of its own, which keeps its pointers in registers.
typedef struct {
    void (*step[2])(const Arrays *arrays, int from, int to),
        (*diverge[2])(const Arrays *arrays, int from, int to); // in 2D and 3D
    void (*flux[2])(const Arrays *arrays, Box box);            // across, and along the last axis
    void (*faces[2][2])(const Arrays *arrays, Box box),
        (*cells[2][2])(const Arrays *arrays, Box box); // also by has_flux
    void (*link[2])(const Arrays *arrays, int from, int to),
        (*linked_cells[2])(const Arrays *arrays, Box box);
} Loops;

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#define DEFINE_LOOPS(name, radius, n)                                                                        \
    static void step_##name##n(const Arrays *arrays, int from, int to) {                                     \
        step_rows(arrays, radius, 2 + n, from, to);                                                          \
    }                                                                                                        \
    static void link_##name##n(const Arrays *arrays, int from, int to) {                                     \
        link_rows(arrays, radius, 2 + n, from, to);                                                          \
    }                                                                                                        \
    static void linked_cells_##name##n(const Arrays *arrays, Box box) {                                      \
        absorb(arrays, radius, false, true, n, true, box);                                                   \
    }                                                                                                        \
    static void diverge_##name##n(const Arrays *arrays, int from, int to) {                                  \
        diverge_rows(arrays, radius, 2 + n, from, to);                                                       \
    }                                                                                                        \
    static void flux_##name##n(const Arrays *arrays, Box box) {                                              \
        flux_rows(arrays, radius, n, box);                                                                   \
    }                                                                                                        \
    static void faces_##name##n(const Arrays *arrays, Box box) {                                             \
        absorb(arrays, radius, false, false, n, false, box);                                                 \
    }                                                                                                        \
    static void flux_faces_##name##n(const Arrays *arrays, Box box) {                                        \
        absorb(arrays, radius, true, false, n, false, box);                                                  \
    }                                                                                                        \
    static void cells_##name##n(const Arrays *arrays, Box box) {                                             \
        absorb(arrays, radius, false, false, n, true, box);                                                  \
    }                                                                                                        \
    static void flux_cells_##name##n(const Arrays *arrays, Box box) {                                        \
        absorb(arrays, radius, true, false, n, true, box);                                                   \
    }
#define BOTH(loop, name)                                                                                     \
    { loop##_##name##0, loop##_##name##1 }
#define LOOPS(name, radius)                                                                                  \
    DEFINE_LOOPS(name, radius, 0)                                                                            \
    DEFINE_LOOPS(name, radius, 1)                                                                            \
    static const Loops loops_##name = {BOTH(step, name),                                                     \
                                       BOTH(diverge, name),                                                  \
                                       BOTH(flux, name),                                                     \
                                       {BOTH(faces, name), BOTH(flux_faces, name)},                          \
                                       {BOTH(cells, name), BOTH(flux_cells, name)},                          \
                                       BOTH(link, name),                                                     \
                                       BOTH(linked_cells, name)};
// NOLINTEND(bugprone-macro-parentheses)

#ifdef ROLLED_LOOPS
LOOPS(any, min_int(max_int(arrays->mesh->radius, 1), MAX_RADIUS))
static const Loops *const loops_by_radius[1 + MAX_RADIUS] = {
    NULL, &loops_any, &loops_any, &loops_any, &loops_any, NULL, &loops_any, NULL, &loops_any};
#else
LOOPS(r1, 1)
LOOPS(r2, 2)
LOOPS(r3, 3)
LOOPS(r4, 4)
LOOPS(r6, 6)
LOOPS(r8, 8)
static const Loops *const loops_by_radius[1 + MAX_RADIUS] = {NULL, &loops_r1, &loops_r2, &loops_r3, &loops_r4,
                                                             NULL, &loops_r6, NULL,      &loops_r8};
#endif

static void relax(const Arrays *arrays, int from, int to) {
    UNROLLED for (int terms = 1; terms <= MOST_RELAXATIONS; terms++) {
        if (terms == arrays->relaxation->terms) relax_rows(arrays, terms, from, to);
    }
}

static void pass_over_faces(const Arrays *arrays, int from, int to) {
    const Mesh *mesh = arrays->mesh;
    const Loops *loops = loops_by_radius[mesh->radius];
    for (int a = 0; a < mesh->dims; a++) {
        const MeshAxis *axis = &mesh->axes[a];
        Lattice faces = lattice_of_gradient(axis->lattice, true);
        bool is_along = a == mesh->dims - 1;
        int end = a == 0 && to == axis->lattice.cells ? lattice_points(&faces) : to;
        if (mesh->has_flux)
            loops->flux[is_along](arrays, box_of(arrays, a, lattice_points(&faces), from, end));
        if (axis->layer)
            loops->faces[mesh->has_flux][is_along](arrays, box_of(arrays, a, axis->layer, from, to));
        if (mesh->has_flux) fill_ghosts(arrays, &arrays->flux[a], faces, a, from, end);
    }
}

static void pass_over_cells(const Arrays *arrays, int from, int to) {
    const Mesh *mesh = arrays->mesh;
    const Loops *loops = loops_by_radius[mesh->radius];
    if (!mesh->has_flux) pass_over_faces(arrays, from, to);
    (mesh->has_flux    ? loops->diverge
     : mesh->has_links ? loops->link
                       : loops->step)[mesh->dims - 2](arrays, from, to);
    for (int a = 0; a < mesh->dims; a++)
        if (mesh->axes[a].layer)
            (mesh->has_links ? loops->linked_cells : loops->cells[mesh->has_flux])[a == mesh->dims - 1](
                arrays, box_of(arrays, a, mesh->axes[a].strip, from, to));
    if (arrays->relaxation->terms) relax(arrays, from, to);
    fill_field_ghosts(arrays, &arrays->next, from, to);
}

// ---- Several passes

static Array array_of(const View *view, int sample) {
    return (Array){view_row(view, (Row){sample}), {view->stride[0], view->stride[1]}};
}

static Array optional_array(const View *view, int sample) {
    return view->first ? array_of(view, sample) : (Array){0};
}

static void find_arrays(const Wave *wave, int run, Arrays *arrays) {
    const Mesh *mesh = arrays->mesh = &wave->mesh;
    int sample = run / wave->shots;
    weights_of(wave, &arrays->weights);
    arrays->cells = mesh->axes[mesh->dims - 1].lattice.cells;
    arrays->lines = mesh->dims == 3 ? mesh->axes[1].lattice.cells : 1;
    arrays->now = array_of(&wave->now, run);
    arrays->factor = array_of(&wave->factor, sample);
    for (int a = 0; a < MAX_DIMS; a++) {
        arrays->flux[a] = optional_array(&wave->flux[a], run);
        arrays->face_memory[a] = optional_array(&wave->face_memory[a], run);
        arrays->cell_memory[a] = optional_array(&wave->cell_memory[a], run);
        arrays->buoyancy[a] = optional_array(&wave->buoyancy[a], sample);
        arrays->profile[a] = optional_array(&wave->profile[a], sample);
        arrays->links[a] = optional_array(&wave->links[a], sample);
    }
    arrays->link_gap = wave->link_gap;
    arrays->inverse_density = optional_array(&wave->inverse_density, sample);
    arrays->relaxation = &wave->relaxation;
    arrays->states = optional_array(&wave->relaxation.states, run);
    arrays->scale = optional_array(&wave->relaxation.scale, sample);
    arrays->gain = optional_array(&wave->relaxation.gain, sample);
}

// So many rows go through all of a pass's loops while they are in the nearest cache.
static int chunk_rows(const Mesh *mesh) {
    return mesh->dims == 3 ? tile_rows(3, mesh->radius) : MOST_ROWS;
}

static void take_pass(const Passes *passes, Arrays *arrays, int number, int from, int to) {
    const Wave *wave = passes->wave;
    int a_step = 1 + wave->mesh.has_flux, pass = passes->done + number, rows = chunk_rows(&wave->mesh);
    bool is_swapped = pass / a_step % 2;
    arrays->now = array_of(is_swapped ? &wave->before : &wave->now, passes->run);
    arrays->next = array_of(is_swapped ? &wave->now : &wave->before, passes->run);
    for (int x = from; x < to; x += rows)
        (pass % a_step < a_step - 1 ? pass_over_faces : pass_over_cells)(arrays, x, min_int(x + rows, to));
}

void VARIANT(const Passes *passes) {
    const Mesh *mesh = &passes->wave->mesh;
    int from = passes->from, to = passes->to, cells = mesh->axes[0].lattice.cells, rows = chunk_rows(mesh);
    Arrays arrays;
    find_arrays(passes->wave, passes->run, &arrays);
    if (passes->kind == PASSES_GHOSTS) fill_field_ghosts(&arrays, &arrays.now, from, to);
    for (int n = 0; passes->kind == PASSES_WHOLE && n < passes->passes; n++)
        take_pass(passes, &arrays, n, from, to);
    for (int front = from; passes->kind == PASSES_BAND && front < to; front += rows)
        for (int n = 0, lag = 0; n < passes->passes; n++, lag += mesh->radius)
            take_pass(passes, &arrays, n, max_int(front - lag, from + lag), min_int(front + rows, to) - lag);
    for (int n = 0, reach = 0; passes->kind == PASSES_SEAM && n < passes->passes;
         n++, reach += mesh->radius) {
        if (from == 0) take_pass(passes, &arrays, n, cells - reach, cells);
        take_pass(passes, &arrays, n, max_int(from - reach, 0), to + reach);
    }
}
