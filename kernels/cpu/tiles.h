// The loops of a pass, for passes.c. Each takes some rows of one run, and is specialised by its radius.
#ifndef WAVEGEN_CPU_TILES_H
#define WAVEGEN_CPU_TILES_H

#include "kernels/steps/update.h"

// One run's array. A row along the last axis starts at first + x stride[0] + y stride[1].
typedef struct {
    real *first;
    int64_t stride[MAX_DIMS - 1];
} Array;

// What a pass works on.
typedef struct {
    const Mesh *mesh;
    Weights weights;
    int cells, lines; // along the last axis, and along the middle one, which is 1 in 2D
    Array now, next, factor;
    Array flux[MAX_DIMS], buoyancy[MAX_DIMS], face_memory[MAX_DIMS], cell_memory[MAX_DIMS], profile[MAX_DIMS];
    Array links[MAX_DIMS], inverse_density;
    int64_t link_gap;
    const Relaxation *relaxation;
    Array states, scale, gain;
} Arrays;

INLINE real *row_at(const Array *array, int64_t x, int64_t y) {
    return array->first + x * array->stride[0] + y * array->stride[1];
}

// The pack that starts `by` cells after an aligned one. A shuffle beats a load across two cache lines.
INLINE Pack beside(const real *at, int by) {
#if VECTOR_BYTES == 64 && REAL_BITS == 32 && !defined(ROLLED_LOOPS)
    __m512i low = (__m512i) * ((const Pack *)at - (by < 0)),
            high = (__m512i) * ((const Pack *)at + (by >= 0));
#define SHIFTED(n)                                                                                           \
    if ((by & 15) == (n)) return (Pack)_mm512_alignr_epi32(high, low, n);
    // clang-format off
    SHIFTED(1) SHIFTED(2) SHIFTED(3) SHIFTED(4) SHIFTED(5) SHIFTED(6) SHIFTED(7) SHIFTED(8)
    SHIFTED(9) SHIFTED(10) SHIFTED(11) SHIFTED(12) SHIFTED(13) SHIFTED(14) SHIFTED(15)
    // clang-format on
#endif
            return pack_load(at + by);
}

typedef struct {
    Pack packs[2 * MAX_RADIUS + 1];
} Around;

// Neighbours `from` to `to` of a pack, at a stride; or with a stride of 1 along its row. Returns the pack's
// own place.
INLINE const Pack *around(Around *into, const real *at, bool is_along, int64_t stride, int from, int to) {
    UNROLLED for (int j = from; j <= to; j++) into->packs[MAX_RADIUS + j] =
        is_along ? beside(at, j) : pack_load(at + j * stride);
    return into->packs + MAX_RADIUS;
}

enum { MOST_ROWS = 8 };

// So many rows down the first axis share their neighbours in registers.
INLINE int tile_rows(int dims, int radius) {
    return dims == 3 ? (radius > 2 ? 4 : 2) : VECTOR_BYTES == 64 ? MOST_ROWS : MOST_ROWS / 2;
}

// Moves a pointer on, and hides that from the compiler. It would otherwise keep a pointer for every row of a
// tile, and carry packs from one tile to the next, in more registers than there are.
INLINE real *moved(const real *pointer, int64_t by) {
    real *next = (real *)pointer + by;
    __asm__("" : "+r"(next));
    return next;
}

// A step at constant density, without the layer.
INLINE void step_tile(const Arrays *arrays, const Weights *weights, int radius, int dims, int rows, int x,
                      int y) {
    const real *now = row_at(&arrays->now, x, y), *factors = row_at(&arrays->factor, x, y);
    int64_t down = arrays->now.stride[0], across = arrays->now.stride[1],
            factor_down = arrays->factor.stride[0];
    ptrdiff_t to_next = arrays->next.first - arrays->now.first, lead = radius * down;
    for (int z = 0, cells = arrays->cells; z < cells; z += PACK_CELLS) {
        Pack column[2 * MAX_RADIUS + MOST_ROWS];
        real *at = moved(now, z - lead), *factor = moved(factors, z);
        UNROLLED for (int j = 0; j < radius; j++, at = moved(at, down)) {
            column[j] = pack_load(at);
            column[radius + j] = pack_load(at + lead);
        }
        UNROLLED for (int row = 0; row < rows;
                      row++, at = moved(at, down), factor = moved(factor, factor_down)) {
            Pack *p = column + radius + row;
            Around others;
            p[radius] = pack_load(at + lead);
            if (dims == 3) __builtin_prefetch(at + lead + across), __builtin_prefetch(at + to_next + across);
            Pack sum = outer_terms(weights->second[0], p, radius);
            if (dims == 3)
                sum += outer_terms(weights->second[1], around(&others, at, false, across, -radius, radius),
                                   radius);
            sum +=
                outer_terms(weights->second[dims - 1], around(&others, at, true, 1, -radius, radius), radius);
            pack_store(at + to_next,
                       next_value(weights->inertia, *p, pack_load(at + to_next), pack_load(factor),
                                  with_middle_term(weights->centre, *p, sum)));
        }
    }
}

// AVX2's 16 registers cannot hold a wide stencil's column beside its weights. There each weight serves all of
// a tile's rows in turn, while every row's terms keep the order of outer_terms, and so its bits.
#if VECTOR_BYTES == 32 && !defined(ROLLED_LOOPS)
enum { WIDE_ROWS = MOST_ROWS / 2 };

INLINE void add_pair(real weight, Pack pair, bool is_first, Pack *sum) {
    *sum = is_first ? pack_all(weight) * pair : pack_fma(pack_all(weight), pair, *sum);
    __asm__ volatile("" : "+x"(*sum)); // done here and not later, which frees the pair's registers
}

// The rows' neighbours on each side are a window, which moves inwards by one for each weight.
INLINE void terms_down(const real *w, const real *first, int64_t down, int radius, Pack sums[WIDE_ROWS]) {
    Pack column[2 * MAX_RADIUS + WIDE_ROWS], *p = column + radius;
    const real *low = moved(first, -radius * down), *high = moved(first, (radius + WIDE_ROWS - 1) * down);
    UNROLLED for (int j = radius + WIDE_ROWS - 1; j > 0;
                  j--, low = moved(low, down), high = moved(high, -down)) {
        if (2 * j >= WIDE_ROWS) p[WIDE_ROWS - 1 - j] = pack_load(low), p[j] = pack_load(high);
        UNROLLED for (int row = 0; row < WIDE_ROWS; row++) if (j <= radius)
            add_pair(w[j], p[row + j] + p[row - j], j == radius, &sums[row]);
    }
}

INLINE void step_wide_tile(const Arrays *arrays, const Weights *weights, int radius, int x) {
    const real *now = row_at(&arrays->now, x, 0), *factors = row_at(&arrays->factor, x, 0);
    int64_t down = arrays->now.stride[0], factor_down = arrays->factor.stride[0];
    ptrdiff_t to_next = arrays->next.first - arrays->now.first;
    for (int z = 0, cells = arrays->cells; z < cells; z += PACK_CELLS) {
        Pack across[WIDE_ROWS], along[WIDE_ROWS];
        real *at[WIDE_ROWS] = {moved(now, z)}, *factor = moved(factors, z);
        UNROLLED for (int row = 1; row < WIDE_ROWS; row++) at[row] = moved(at[row - 1], down);
        terms_down(weights->second[0], at[0], down, radius, across);
        UNROLLED for (int j = radius; j > 0; j--) UNROLLED for (int row = 0; row < WIDE_ROWS; row++) add_pair(
            weights->second[1][j], beside(at[row], j) + beside(at[row], -j), j == radius, &along[row]);
        UNROLLED for (int row = 0; row < WIDE_ROWS; row++, factor = moved(factor, factor_down)) {
            Pack p = pack_load(at[row]), sum = with_middle_term(weights->centre, p, across[row] + along[row]);
            real *next = at[row] + to_next;
            pack_store(next, next_value(weights->inertia, p, pack_load(next), pack_load(factor), sum));
        }
    }
}
#endif

INLINE void step_rows(const Arrays *arrays, int radius, int dims, int from, int to) {
    const Weights weights = arrays->weights;
    int rows = tile_rows(dims, radius), lines = dims == 3 ? arrays->lines : 1, x = from;
#if VECTOR_BYTES == 32 && !defined(ROLLED_LOOPS)
    for (; dims == 2 && radius > 4 && x + WIDE_ROWS <= to; x += WIDE_ROWS)
        step_wide_tile(arrays, &weights, radius, x);
#endif
    for (; x + rows <= to; x += rows)
        for (int y = 0; y < lines; y++) step_tile(arrays, &weights, radius, dims, rows, x, y);
    for (; x < to; x++)
        for (int y = 0; y < lines; y++) step_tile(arrays, &weights, radius, dims, 1, x, y);
}

// One axis's part of L with links. `links` is W1 at the pack's own place.
INLINE Pack linked_at(const real *links, int64_t gap, bool is_along, int64_t stride, const Pack *p,
                      int radius) {
    Around weights;
    Pack *w = weights.packs + MAX_RADIUS;
    const real *behind = links - stride;
    UNROLLED for (int j = 1; j <= radius; j++, links = moved(links, gap)) {
        w[j] = pack_load(links);
        w[-j] = is_along ? beside(links, -j) : pack_load(behind);
        if (!is_along) behind = moved(behind, gap - stride);
    }
    return linked_terms(w, p, radius);
}

// A step with links, without the layer. All of its arrays have the field's strides.
INLINE void link_rows(const Arrays *arrays, int radius, int dims, int from, int to) {
    const int64_t strides[MAX_DIMS] = {arrays->now.stride[0], arrays->now.stride[1]}, gap = arrays->link_gap;
    const real *now = arrays->now.first,
               *links[MAX_DIMS] = {arrays->links[0].first, arrays->links[1].first, arrays->links[2].first};
    real *next = arrays->next.first, inertia = arrays->weights.inertia;
    for (int x = from; x < to; x++)
        for (int y = 0; y < (dims == 3 ? arrays->lines : 1); y++) {
            int64_t start = row_at(&arrays->now, x, y) - now;
            const real *factor = row_at(&arrays->factor, x, y);
            for (int64_t at = start, end = start + arrays->cells; at < end;
                 at += PACK_CELLS, factor += PACK_CELLS) {
                const real *own = moved(now, at);
                Pack sum = pack_all(0);
                UNROLLED for (int a = 0; a < dims; a++) {
                    Around p;
                    Pack part =
                        linked_at(moved(links[a], at), gap, a == dims - 1, strides[a],
                                  around(&p, own, a == dims - 1, strides[a], -radius, radius), radius);
                    sum = a ? sum + part : part;
                }
                pack_store(next + at,
                           next_value(inertia, pack_load(own), pack_load(next + at), pack_load(factor), sum));
            }
        }
}

INLINE void relax_rows(const Arrays *arrays, int terms, int from, int to) {
    const Weights weights = arrays->weights;
    int64_t gap = arrays->relaxation->gap, gain_gap = arrays->relaxation->gain_gap;
    for (int x = from; x < to; x++)
        for (int y = 0; y < arrays->lines; y++) {
            const real *now = row_at(&arrays->now, x, y), *scale = row_at(&arrays->scale, x, y),
                       *gain = row_at(&arrays->gain, x, y);
            real *next = row_at(&arrays->next, x, y), *states = row_at(&arrays->states, x, y);
            for (int z = 0, cells = arrays->cells; z < cells; z += PACK_CELLS)
                pack_store(next + z, relaxed(weights.kept, terms, pack_load(next + z), pack_load(now + z),
                                             pack_load(scale + z), gain + z, gain_gap, states + z, gap));
        }
}

// The second pass in flux form, without the layer.
INLINE void diverge_rows(const Arrays *arrays, int radius, int dims, int from, int to) {
    const Weights weights = arrays->weights;
    for (int x = from; x < to; x++)
        for (int y = 0; y < (dims == 3 ? arrays->lines : 1); y++) {
            int64_t start = row_at(&arrays->now, x, y) - arrays->now.first;
            const real *now = arrays->now.first, *factor = arrays->factor.first;
            const real *flux[MAX_DIMS] = {arrays->flux[0].first, arrays->flux[1].first,
                                          arrays->flux[2].first};
            const int64_t strides[MAX_DIMS] = {arrays->now.stride[0], arrays->now.stride[1]};
            real *next = arrays->next.first;
            for (int64_t at = start, end = start + arrays->cells; at < end; at += PACK_CELLS) {
                Pack sum = pack_all(0);
                UNROLLED for (int a = 0; a < dims; a++) {
                    Around others;
                    Pack slope = staggered(
                        weights.first[a],
                        around(&others, moved(flux[a], at), a == dims - 1, strides[a], 1 - radius, radius) +
                            1,
                        radius);
                    sum = a ? sum + slope : slope;
                }
                pack_store(next + at, next_value(weights.inertia, pack_load(now + at), pack_load(next + at),
                                                 pack_load(factor + at), sum));
            }
        }
}

// What one axis's loop visits: these indices of the first axis, and so many along the others.
typedef struct {
    int axis;
    int from, to, lines, cells;
} Box;

// The fluxes across one axis, without the layer.
INLINE void flux_rows(const Arrays *arrays, int radius, bool is_along, Box box) {
    real weights[1 + MAX_RADIUS];
    memcpy(weights, arrays->weights.first[box.axis], sizeof weights);
    int64_t stride = is_along ? 1 : arrays->now.stride[box.axis];
    for (int x = box.from; x < box.to; x++)
        for (int y = 0; y < box.lines; y++) {
            const real *now = row_at(&arrays->now, x, y),
                       *buoyancy = row_at(&arrays->buoyancy[box.axis], x, y);
            real *flux = row_at(&arrays->flux[box.axis], x, y);
            for (int z = 0; z < box.cells; z += PACK_CELLS) {
                Around p;
                Pack slope = staggered(
                    weights, around(&p, moved(now, z), is_along, stride, -radius, radius - 1), radius);
                pack_store(flux + z, pack_load(buoyancy + z) * slope);
            }
        }
}

// A line of packs through a strip, on which the layer's tables are the same. It runs along a row; or in the
// last axis's strip, which is only a pack or two wide, down the axis before.
typedef struct {
    int x, y, z, count;
    int axis; // that it runs along, or -1 for a row
} Line;

// The place of a line's next pack in one array.
typedef struct {
    real *at;
    int64_t step;
} Cursor;

INLINE Cursor cursor_on(const Array *array, Line line) {
    return (Cursor){row_at(array, line.x, line.y) + line.z,
                    line.axis < 0 ? PACK_CELLS : array->stride[line.axis]};
}

INLINE real *take(Cursor *cursor) {
    real *at = cursor->at;
    cursor->at = moved(at, cursor->step);
    return at;
}

INLINE Pack table_at(const Arrays *arrays, int axis, Line line, int table) {
    const real *values = row_at(&arrays->profile[axis], table, 0);
    return line.axis < 0 ? pack_all(values[axis ? line.y : line.x]) : pack_load(values + line.z);
}

INLINE Stretch stretch_on(const Arrays *arrays, int axis, Line line, int tables) {
    return (Stretch){table_at(arrays, axis, line, tables + LAYER_KEPT),
                     table_at(arrays, axis, line, tables + LAYER_GAINED),
                     table_at(arrays, axis, line, tables + LAYER_DIRECT)};
}

INLINE void absorb_faces(const Arrays *arrays, const real *first, int radius, bool has_flux, int a,
                         Line line) {
    Stretch stretch = stretch_on(arrays, a, line, LAYER_ON_FACES);
    Cursor now = cursor_on(&arrays->now, line), fluxes = cursor_on(&arrays->flux[a], line);
    Cursor memory = cursor_on(&arrays->face_memory[a], line);
    bool is_along = line.axis >= 0;
    int64_t stride = is_along ? 1 : arrays->now.stride[a];
    for (int n = 0; n < line.count; n++) {
        Around p;
        real *flux = take(&fluxes);
        Pack slope = has_flux
                         ? pack_load(flux)
                         : one_sided(first, around(&p, take(&now), is_along, stride, 0, radius), radius, 1);
        Pack change = stretch_change(stretch, slope, (Pack *)take(&memory));
        pack_store(flux, has_flux ? slope + change : change);
    }
}

// 1 less the loss at one index of an axis.
INLINE real left_at(const Arrays *arrays, int axis, int index) {
    return index < arrays->mesh->axes[axis].layer ? 1 - row_at(&arrays->profile[axis], LAYER_LOSS, 0)[index]
                                                  : 1;
}

INLINE void absorb_cells(const Arrays *arrays, const Weights *own, int radius, bool has_flux, bool has_links,
                         int a, Line line) {
    Stretch stretch = stretch_on(arrays, a, line, LAYER_AT_CELLS);
    Pack loss = table_at(arrays, a, line, LAYER_LOSS);
    Cursor nows = cursor_on(&arrays->now, line), fluxes = cursor_on(&arrays->flux[a], line);
    Cursor factor = cursor_on(&arrays->factor, line), memory = cursor_on(&arrays->cell_memory[a], line);
    bool is_along = line.axis >= 0;
    int64_t stride = is_along ? 1 : arrays->now.stride[a],
            flux_stride = is_along ? 1 : arrays->flux[a].stride[a];
    ptrdiff_t to_next = arrays->next.first - arrays->now.first;
    real outer_left = a > 0 && line.axis != 0 ? left_at(arrays, 0, line.x) : 1;
    int start = line.axis ? line.y : line.x,
        lossy = is_along ? arrays->mesh->axes[line.axis].layer - start : 0;
    for (int n = 0; n < line.count; n++) {
        Around p, others;
        real *now = take(&nows),
             left = n < lossy ? outer_left * left_at(arrays, line.axis, start + n) : outer_left;
        const Pack *f =
            around(&others, take(&fluxes), is_along, flux_stride, has_flux - radius, has_flux * radius);
        Pack term =
            has_flux ? stretch_change(stretch, staggered(own->first[0], f + 1, radius), (Pack *)take(&memory))
                     : layer_term(own, 0, radius, around(&p, now, is_along, stride, -radius, radius), f,
                                  stretch, (Pack *)take(&memory));
        if (has_links) {
            const Pack *own_p = p.packs + MAX_RADIUS;
            ptrdiff_t at = now - arrays->now.first;
            term = linked_layer_term(
                term, second_difference(own->second[0], own_p, radius),
                linked_at(arrays->links[a].first + at, arrays->link_gap, is_along, stride, own_p, radius),
                pack_load(arrays->inverse_density.first + at), table_at(arrays, a, line, LAYER_INSIDE));
        }
        pack_store(now + to_next, absorbed(pack_load(now + to_next), pack_load(now), pack_load(take(&factor)),
                                           left, term, loss));
    }
}

INLINE void absorb(const Arrays *arrays, int radius, bool has_flux, bool has_links, bool is_along,
                   bool at_cells, Box box) {
    Weights own; // the axis's, as the first, so that they stay in registers
    UNROLLED for (int j = 0; j <= radius; j++) {
        own.first[0][j] = arrays->weights.first[box.axis][j];
        own.second[0][j] = arrays->weights.second[box.axis][j];
    }
    bool is_plane = is_along && box.axis == 1; // so a line runs down the first axis
    int packs = (box.cells + PACK_CELLS - 1) / PACK_CELLS;
    for (int x = box.from; x < (is_plane ? box.from + 1 : box.to); x++)
        for (int n = 0; n < (is_along ? packs : box.lines); n++) {
            Line line = is_along ? (Line){x, 0, n * PACK_CELLS, is_plane ? box.to - x : box.lines, !is_plane}
                                 : (Line){x, n, 0, packs, -1};
            if (at_cells)
                absorb_cells(arrays, &own, radius, has_flux, has_links, box.axis, line);
            else
                absorb_faces(arrays, own.first[0], radius, has_flux, box.axis, line);
        }
}

#endif
