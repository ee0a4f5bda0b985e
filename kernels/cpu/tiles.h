// The loops of a pass, for passes.c. Each takes one tile of a run, and is specialised by its radius.
#ifndef WAVEGEN_CPU_TILES_H
#define WAVEGEN_CPU_TILES_H

#include "kernels/steps/update.h"

// One run's array. A row along the last axis starts at first + x stride[0] + y stride[1].
typedef struct {
    real *first;
    int64_t stride[MAX_DIMS - 1];
} RunArray;

// What a pass works on.
typedef struct {
    const Mesh *mesh;
    Weights weights;
    int cells, lines; // along the last axis, and along the middle one, which is 1 in 2D
    RunArray now, next, factor;
    RunArray flux[MAX_DIMS], face_memory[MAX_DIMS], cell_memory[MAX_DIMS], profile[MAX_DIMS];
    RunArray links[MAX_DIMS], inverse_density;
    int64_t link_gap;
    const Relaxation *relaxation;
    RunArray states, scale, gain;
} Arrays;

INLINE real *row_at(const RunArray *array, int64_t x, int64_t y) {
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

// With AVX2 a wide stencil waits for its loads, so shuffles take the place of those on one side.
INLINE Pack beside_in(const real *at, int by, int radius) {
#if VECTOR_BYTES == 32 && REAL_BITS == 32 && !defined(ROLLED_LOOPS)
    if (radius < 4 || by <= 0 || by % 4 == 0) return beside(at, by);
    __m256i low = (__m256i)pack_load(at + by - by % 4), high = (__m256i)pack_load(at + by - by % 4 + 4);
    return (Pack)(by % 4 == 1   ? _mm256_alignr_epi8(high, low, 4)
                  : by % 4 == 2 ? _mm256_alignr_epi8(high, low, 8)
                                : _mm256_alignr_epi8(high, low, 12));
#else
    return (void)radius, beside(at, by);
#endif
}

typedef struct {
    Pack packs[2 * MAX_RADIUS + 1];
} Around;

// Loads a pack's neighbours `from` to `to`, which lie `stride` apart, or with `is_along` in its own row.
// Returns the place of neighbour 0.
INLINE const Pack *around(Around *into, const real *at, bool is_along, int64_t stride, int from, int to) {
    UNROLLED for (int j = from; j <= to; j++) into->packs[MAX_RADIUS + j] =
        is_along ? beside(at, j) : pack_load(at + j * stride);
    return into->packs + MAX_RADIUS;
}

INLINE const Pack *along_row(Around *into, const real *at, int radius) {
    UNROLLED for (int j = -radius; j <= radius; j++) into->packs[MAX_RADIUS + j] = beside_in(at, j, radius);
    return into->packs + MAX_RADIUS;
}

enum { MOST_ROWS = 8, PARTS_A_PACK = MAX_DIMS * MOST_ROWS };

// A tile is `rows` consecutive rows down the first axis, and cells `from` to `to` of each.
typedef struct {
    int x, y, rows;
    int from, to;
    Pack *parts; // if not NULL, the step saves each axis's part of the Laplacian L here, for the layer
    int further; // how many more lines after y to step; only without `parts`
} Tile;

INLINE Pack *part_at(Tile tile, int axis, int row, int z) {
    return tile.parts + (size_t)(z - tile.from) / PACK_CELLS * PARTS_A_PACK + (row * MAX_DIMS + axis);
}

// How many rows down the first axis are stepped together, sharing their neighbours in registers.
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
INLINE void step_tile(const Arrays *arrays, const Weights *weights, int radius, int dims, int rows, Tile tile,
                      int first) {
    const real *now = row_at(&arrays->now, tile.x + first, tile.y),
               *factors = row_at(&arrays->factor, tile.x + first, tile.y);
    int64_t down = arrays->now.stride[0], across = arrays->now.stride[1],
            factor_down = arrays->factor.stride[0];
    ptrdiff_t to_next = arrays->next.first - arrays->now.first, lead = radius * down;
    for (int z = tile.from; z < tile.to; z += PACK_CELLS) {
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
            Pack sum = pack_all(0);
            UNROLLED for (int a = 0; a < dims; a++) {
                Pack part = outer_terms(weights->second[a],
                                        a == 0      ? p
                                        : dims == 2 ? along_row(&others, at, radius)
                                                    : around(&others, at, a == 2, across, -radius, radius),
                                        radius);
                if (tile.parts) *part_at(tile, a, first + row, z) = part;
                sum = a ? sum + part : part;
            }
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
    __asm__ volatile("" : "+x"(*sum)); // forces the sum now, which frees the pair's registers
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

INLINE void step_wide_tile(const Arrays *arrays, const Weights *weights, int radius, Tile tile, int first) {
    const real *now = row_at(&arrays->now, tile.x + first, 0),
               *factors = row_at(&arrays->factor, tile.x + first, 0);
    int64_t down = arrays->now.stride[0], factor_down = arrays->factor.stride[0];
    ptrdiff_t to_next = arrays->next.first - arrays->now.first;
    for (int z = tile.from; z < tile.to; z += PACK_CELLS) {
        Pack across[WIDE_ROWS], along[WIDE_ROWS];
        real *at[WIDE_ROWS] = {moved(now, z)}, *factor = moved(factors, z);
        UNROLLED for (int row = 1; row < WIDE_ROWS; row++) at[row] = moved(at[row - 1], down);
        terms_down(weights->second[0], at[0], down, radius, across);
        UNROLLED for (int j = radius; j > 0; j--) UNROLLED for (int row = 0; row < WIDE_ROWS; row++)
            add_pair(weights->second[1][j], beside_in(at[row], j, radius) + beside(at[row], -j), j == radius,
                     &along[row]);
        UNROLLED for (int row = 0; row < WIDE_ROWS; row++) {
            if (!tile.parts) break;
            *part_at(tile, 0, first + row, z) = across[row];
            *part_at(tile, 1, first + row, z) = along[row];
        }
        UNROLLED for (int row = 0; row < WIDE_ROWS; row++, factor = moved(factor, factor_down)) {
            Pack p = pack_load(at[row]), sum = with_middle_term(weights->centre, p, across[row] + along[row]);
            real *next = at[row] + to_next;
            pack_store(next, next_value(weights->inertia, p, pack_load(next), pack_load(factor), sum));
        }
    }
}
#endif

INLINE void step_rows(const Arrays *arrays, int radius, int dims, bool leaves_parts, Tile tile) {
    if (!leaves_parts) tile.parts = NULL;
    if (leaves_parts && !tile.parts) __builtin_unreachable();
    const Weights weights = arrays->weights;
    int rows = tile_rows(dims, radius), row = 0;
#if VECTOR_BYTES == 32 && !defined(ROLLED_LOOPS)
    for (; dims == 2 && radius > 4 && row + WIDE_ROWS <= tile.rows; row += WIDE_ROWS)
        step_wide_tile(arrays, &weights, radius, tile, row);
    if (dims == 2 && radius > 4) rows = 1;
#endif
    for (int last = tile.y + (dims == 3 ? tile.further : 0); tile.y <= last; tile.y++, row = 0) {
        for (; rows > 1 && row + rows <= tile.rows; row += rows)
            step_tile(arrays, &weights, radius, dims, rows, tile, row);
        for (; row < tile.rows; row++) step_tile(arrays, &weights, radius, dims, 1, tile, row);
    }
}

// One axis's part of L where the density varies. `links` points at the pack's weights for its first
// neighbour, and those for each further one lie `gap` on.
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
INLINE void link_rows(const Arrays *arrays, int radius, int dims, Tile tile) {
    const int64_t strides[MAX_DIMS] = {arrays->now.stride[0], arrays->now.stride[1]}, gap = arrays->link_gap;
    const real *now = arrays->now.first,
               *links[MAX_DIMS] = {arrays->links[0].first, arrays->links[1].first, arrays->links[2].first};
    real *next = arrays->next.first, inertia = arrays->weights.inertia;
    for (int row = 0; row < tile.rows; row++) {
        int64_t at = row_at(&arrays->now, tile.x + row, tile.y) - now + tile.from;
        const real *factor = row_at(&arrays->factor, tile.x + row, tile.y);
        for (int z = tile.from; z < tile.to; z += PACK_CELLS, at += PACK_CELLS) {
            const real *own = moved(now, at);
            Pack sum = pack_all(0);
            UNROLLED for (int a = 0; a < dims; a++) {
                Around p;
                Pack part = linked_at(moved(links[a], at), gap, a == dims - 1, strides[a],
                                      around(&p, own, a == dims - 1, strides[a], -radius, radius), radius);
                if (tile.parts) *part_at(tile, a, row, z) = part;
                sum = a ? sum + part : part;
            }
            pack_store(next + at,
                       next_value(inertia, pack_load(own), pack_load(next + at), pack_load(factor + z), sum));
        }
    }
}

INLINE void relax_rows(const Arrays *arrays, int terms, Tile tile) {
    const Weights weights = arrays->weights;
    int64_t gap = arrays->relaxation->gap, gain_gap = arrays->relaxation->gain_gap;
    for (int x = tile.x, y = tile.y; x < tile.x + tile.rows; x++) {
        const real *now = row_at(&arrays->now, x, y), *scale = row_at(&arrays->scale, x, y),
                   *gain = row_at(&arrays->gain, x, y);
        real *next = row_at(&arrays->next, x, y), *states = row_at(&arrays->states, x, y);
        for (int z = tile.from; z < tile.to; z += PACK_CELLS)
            pack_store(next + z, relaxed(weights.kept, terms, pack_load(next + z), pack_load(now + z),
                                         pack_load(scale + z), gain + z, gain_gap, states + z, gap));
    }
}

#endif
