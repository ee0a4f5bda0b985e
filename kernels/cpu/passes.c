// The tuned stepper's passes, for one precision and one instruction set; the build names them VARIANT.
//
// The margins of the field hold ghost cells, which stand for what lies beyond the ends. A
// row's are filled as soon as it is made, so the loops of tiles.h never meet an end.
#include "kernels/cpu/strips.h"
#include "kernels/cpu/variants.h"

// ---- Ghost cells

typedef real Margin
    __attribute__((vector_size(MESH_MARGIN * sizeof(real)), aligned(sizeof(real)), may_alias));

// Fills one margin of a row: a mirror image of `nearest`, the cells beside it, or if the axis wraps, a copy
// of `farthest`, the cells at the other end.
INLINE void fill_margin(real *margin, End end, const real *nearest, const real *farthest) {
    Margin values = end == END_ZERO ? (Margin){0} : *(const Margin *)(end == END_WRAPS ? farthest : nearest);
    if (end != END_WRAPS)
        values =
            (Margin){values[7], values[6], values[5], values[4], values[3], values[2], values[1], values[0]};
    *(Margin *)margin = end == END_ODD ? -values : values;
}

// Fills the ghost slices of an outer axis that are images of slices `from` to `to`. Each has `length` values.
static void fill_slices(real *first, int64_t stride, const Lattice *lattice, int radius, int from, int to,
                        int64_t length) {
    int cells = lattice->cells;
    if (from >= radius && to <= cells - radius) return;
    for (int ghost = -radius; ghost < cells + radius; ghost = ghost == -1 ? cells : ghost + 1) {
        Node node = lattice_fold(lattice, ghost);
        if (node.index < from || node.index >= to || node.weight == 0) continue;
        Pack sign = pack_all((real)node.weight);
        const real *source = first + node.index * stride;
        for (int64_t z = 0; z < length; z += PACK_CELLS)
            pack_store(first + ghost * stride + z, sign * pack_load(source + z));
    }
}

INLINE void fill_margins(real *row, int64_t stride, int rows, int cells, End low, End high) {
    for (int n = 0; n < rows; n++, row += stride) {
        fill_margin(row - MESH_MARGIN, low, row, row + cells - MESH_MARGIN);
        fill_margin(row + cells, high, row + cells - MESH_MARGIN, row);
    }
}

static void fill_ghosts(const Arrays *arrays, const RunArray *field, int from, int to) {
    const Mesh *mesh = arrays->mesh;
    const Lattice *along = &mesh->axes[mesh->dims - 1].lattice;
    int lines = arrays->lines, cells = arrays->cells;
    for (int y = 0; y < lines; y++)
        if (along->low == END_WRAPS)
            fill_margins(row_at(field, from, y), field->stride[0], to - from, cells, END_WRAPS, END_WRAPS);
        else
            fill_margins(row_at(field, from, y), field->stride[0], to - from, cells, along->low, along->high);
    for (int x = from; mesh->dims == 3 && x < to; x++)
        fill_slices(row_at(field, x, 0), field->stride[1], &mesh->axes[1].lattice, mesh->radius, 0, lines,
                    cells);
    fill_slices(field->first, field->stride[0], &mesh->axes[0].lattice, mesh->radius, from, to,
                (lines - 1) * field->stride[1] + cells);
}

// ---- A pass over some rows

// Each loop is a function of its own, which keeps its pointers in registers.
typedef void Loop(const Arrays *arrays, int axis, const Tile *tile);

typedef struct {
    Loop *step[2], *edge[2], *link[2]; // in 2D and 3D; `edge` also saves Tile.parts for the layer
    Loop *faces[2], *cells[2][2]; // across and along the last axis; `cells` is first indexed by has_links
} Loops;

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#define LOOP(name, call)                                                                                     \
    static void name(const Arrays *arrays, int axis, const Tile *tile) {                                     \
        (void)axis, call;                                                                                    \
    }
#define DEFINE_LOOPS(name, radius, n)                                                                        \
    LOOP(step_##name##n, step_rows(arrays, radius, 2 + n, false, *tile))                                     \
    LOOP(edge_##name##n, step_rows(arrays, radius, 2 + n, true, *tile))                                      \
    LOOP(link_##name##n, link_rows(arrays, radius, 2 + n, *tile))                                            \
    LOOP(faces_##name##n, absorb_faces(arrays, radius, n, axis, *tile))                                      \
    LOOP(cells_##name##n, absorb_cells(arrays, radius, false, n, axis, *tile))                               \
    LOOP(linked_cells_##name##n, absorb_cells(arrays, radius, true, n, axis, *tile))
#define BOTH(loop, name)                                                                                     \
    { loop##_##name##0, loop##_##name##1 }
#define LOOPS(name, radius)                                                                                  \
    DEFINE_LOOPS(name, radius, 0)                                                                            \
    DEFINE_LOOPS(name, radius, 1)                                                                            \
    static const Loops loops_##name = {BOTH(step, name),                                                     \
                                       BOTH(edge, name),                                                     \
                                       BOTH(link, name),                                                     \
                                       BOTH(faces, name),                                                    \
                                       {BOTH(cells, name), BOTH(linked_cells, name)}};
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

static __attribute__((noinline)) void relax(const Arrays *arrays, const Tile *tile) {
    UNROLLED for (int terms = 1; terms <= MOST_RELAXATIONS; terms++) {
        if (terms == arrays->relaxation->terms) relax_rows(arrays, terms, *tile);
    }
}

// Runs each axis's loop on the part of the tile that lies in that axis's layer, or with `takes_strips`, its
// strip.
INLINE void for_layers(const Arrays *arrays, Loop *const loops[2], bool takes_strips, const Tile *tile) {
    for (int a = 0, last = arrays->mesh->dims - 1; a <= last; a++) {
        int end = takes_strips ? arrays->mesh->axes[a].strip : arrays->mesh->axes[a].layer;
        if ((a == last ? tile->from : a ? tile->y : tile->x) >= end) continue;
        Tile inside = *tile;
        if (a == 0) inside.rows = min_int(tile->rows, end - tile->x);
        if (a == last) inside.to = min_int(tile->to, end);
        loops[a == last](arrays, a, &inside);
    }
}

// The rows go through all of a step's loops while they are in the nearest cache.
static void step_whole_rows(const Arrays *arrays, int x, int y, int rows, int further) {
    const Mesh *mesh = arrays->mesh;
    const Loops *loops = loops_by_radius[mesh->radius];
    bool is_in_strip = x < mesh->axes[0].strip || (mesh->dims == 3 && y < mesh->axes[1].strip);
    int cells = arrays->cells, strip = mesh->axes[mesh->dims - 1].strip;
    int edge = is_in_strip || 4 * strip > cells ? cells : (strip + PACK_CELLS - 1) / PACK_CELLS * PACK_CELLS;
    const Tile whole = {x, y, rows, 0, cells};
    enum { EDGE_CELLS = 96 }; // the most cells whose Tile.parts are held at once
    Pack parts[EDGE_CELLS / PACK_CELLS * PARTS_A_PACK];
    Tile tile = {x, y, rows, 0, 0, parts};
    if (edge) for_layers(arrays, loops->faces, false, &whole);
    for (; tile.from < edge; tile.from = tile.to) {
        tile.to = min_int(tile.from + EDGE_CELLS, edge);
        (mesh->has_links ? loops->link : loops->edge)[mesh->dims - 2](arrays, 0, &tile);
        for_layers(arrays, loops->cells[mesh->has_links], true, &tile);
    }
    if (tile.from < cells)
        (mesh->has_links ? loops->link : loops->step)[mesh->dims - 2](
            arrays, 0, &(Tile){x, y, rows, tile.from, cells, NULL, further});
    if (arrays->relaxation->terms) relax(arrays, &whole);
}

// ---- Several passes

static RunArray array_of(const View *view, int sample) {
    return (RunArray){view_row(view, (Row){sample}), {view->stride[0], view->stride[1]}};
}

static RunArray optional_array(const View *view, int sample) {
    return view->first ? array_of(view, sample) : (RunArray){0};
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

static int chunk_rows(const Mesh *mesh) {
    return mesh->dims == 3 ? tile_rows(3, mesh->radius) : MOST_ROWS;
}

static void take_pass(const Passes *passes, Arrays *arrays, int number, int from, int to) {
    const Wave *wave = passes->wave;
    int rows = chunk_rows(&wave->mesh);
    bool is_swapped = (passes->done + number) % 2;
    arrays->now = array_of(is_swapped ? &wave->before : &wave->now, passes->run);
    arrays->next = array_of(is_swapped ? &wave->now : &wave->before, passes->run);
    const Mesh *mesh = &wave->mesh;
    bool is_one_loop = !mesh->has_links && !wave->relaxation.terms &&
                       !(mesh->axes[0].layer | mesh->axes[1].layer | mesh->axes[2].layer);
    for (int x = from, further = is_one_loop ? arrays->lines - 1 : 0; x < to; x += rows) {
        int end = min_int(x + rows, to);
        for (int y = 0; y < arrays->lines; y += 1 + further) step_whole_rows(arrays, x, y, end - x, further);
        fill_ghosts(arrays, &arrays->next, x, end);
    }
}

void VARIANT(const Passes *passes) {
    const Mesh *mesh = &passes->wave->mesh;
    int from = passes->from, to = passes->to, cells = mesh->axes[0].lattice.cells, rows = chunk_rows(mesh);
    Arrays arrays;
    find_arrays(passes->wave, passes->run, &arrays);
    if (passes->kind == PASSES_GHOSTS) fill_ghosts(&arrays, &arrays.now, from, to);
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
