// The absorbing layer's loops, for passes.c. Each takes a tile that lies within one axis's strip.
#ifndef WAVEGEN_CPU_STRIPS_H
#define WAVEGEN_CPU_STRIPS_H

#include "kernels/cpu/tiles.h"

// A line of a tile's packs that all share the same values of the layer's tables. It follows a row, except in
// the last axis's strip (`is_along`), where it runs down the rows.
typedef struct {
    int x, y, z, count;
    bool is_along;
} PackLine;

INLINE int lines_of(Tile tile, bool is_along) {
    return is_along ? (tile.to - tile.from + PACK_CELLS - 1) / PACK_CELLS : tile.rows;
}

INLINE PackLine line_of(Tile tile, bool is_along, int n) {
    return (PackLine){tile.x + (is_along ? 0 : n), tile.y, tile.from + (is_along ? n * PACK_CELLS : 0),
                      lines_of(tile, !is_along), is_along};
}

// The place of a line's next pack in one array.
typedef struct {
    real *at;
    int64_t step;
} Cursor;

INLINE Cursor cursor_on(const RunArray *array, PackLine line) {
    return (Cursor){row_at(array, line.x, line.y) + line.z, line.is_along ? array->stride[0] : PACK_CELLS};
}

INLINE real *take(Cursor *cursor) {
    real *at = cursor->at;
    cursor->at = moved(at, cursor->step);
    return at;
}

INLINE Pack table_at(const Arrays *arrays, int axis, PackLine line, int table) {
    const real *values = row_at(&arrays->profile[axis], table, 0);
    return line.is_along ? pack_load(values + line.z) : pack_all(values[axis ? line.y : line.x]);
}

INLINE Stretch stretch_on(const Arrays *arrays, int axis, PackLine line, int tables) {
    return (Stretch){table_at(arrays, axis, line, tables + LAYER_KEPT),
                     table_at(arrays, axis, line, tables + LAYER_GAINED),
                     table_at(arrays, axis, line, tables + LAYER_DIRECT)};
}

INLINE void absorb_faces(const Arrays *arrays, int radius, bool is_along, int a, Tile tile) {
    real first[1 + MAX_RADIUS]; // a copy, so that it stays in registers
    UNROLLED for (int j = 0; j <= radius; j++) first[j] = arrays->weights.first[a][j];
    int64_t stride = is_along ? 1 : arrays->now.stride[a];
    for (int n = 0; n < lines_of(tile, is_along); n++) {
        PackLine line = line_of(tile, is_along, n);
        Stretch stretch = stretch_on(arrays, a, line, LAYER_ON_FACES);
        Cursor now = cursor_on(&arrays->now, line), flux = cursor_on(&arrays->flux[a], line);
        ptrdiff_t to_memory = arrays->face_memory[a].first - arrays->flux[a].first;
        for (int i = 0; i < line.count; i++) {
            Around p;
            Pack slope = one_sided(first, around(&p, take(&now), is_along, stride, 0, radius), radius, 1);
            real *change = take(&flux);
            pack_store(change, stretch_change(stretch, slope, (Pack *)(change + to_memory)));
        }
    }
}

// 1 less the loss at one index of an axis.
INLINE real left_at(const Arrays *arrays, int axis, int index) {
    return index < arrays->mesh->axes[axis].layer ? 1 - row_at(&arrays->profile[axis], LAYER_LOSS, 0)[index]
                                                  : 1;
}

// `lefts` has absorbed()'s `left` for each of the tile's rows.
INLINE void absorb_line(const Arrays *arrays, const Weights *own, int radius, bool has_links, int a,
                        PackLine line, const Pack *parts, const real *lefts) {
    bool is_along = line.is_along;
    Stretch stretch = stretch_on(arrays, a, line, LAYER_AT_CELLS);
    Pack loss = table_at(arrays, a, line, LAYER_LOSS), inside = table_at(arrays, a, line, LAYER_INSIDE);
    Cursor nows = cursor_on(&arrays->now, line), fluxes = cursor_on(&arrays->flux[a], line),
           factor = cursor_on(&arrays->factor, line);
    int64_t stride = is_along ? 1 : arrays->now.stride[a],
            flux_stride = is_along ? 1 : arrays->flux[a].stride[a];
    ptrdiff_t to_next = arrays->next.first - arrays->now.first,
              to_memory = arrays->cell_memory[a].first - arrays->flux[a].first;
    ptrdiff_t to_density = has_links ? arrays->inverse_density.first - arrays->now.first : 0;
    for (int i = 0; i < line.count; i++, parts += is_along ? MAX_DIMS : PARTS_A_PACK, lefts += is_along) {
        Around others;
        real *now = take(&nows), *flux = take(&fluxes);
        Pack p = pack_load(now);
        Pack second = has_links
                          ? second_difference(own->second[0],
                                              around(&others, now, is_along, stride, -radius, radius), radius)
                          : with_middle_term(own->second[0][0], p, *parts);
        Pack term = layer_term(own->first[0], radius, second,
                               around(&others, flux, is_along, flux_stride, -radius, 0), stretch,
                               (Pack *)(flux + to_memory));
        if (has_links) term = linked_layer_term(term, second, *parts, pack_load(now + to_density), inside);
        pack_store(now + to_next,
                   absorbed(pack_load(now + to_next), p, pack_load(take(&factor)), *lefts, term, loss));
    }
}

INLINE void absorb_cells(const Arrays *arrays, int radius, bool has_links, bool is_along, int a, Tile tile) {
    Weights own; // a copy of this axis's weights at index 0, so that they stay in registers
    UNROLLED for (int j = 0; j <= radius; j++) {
        own.first[0][j] = arrays->weights.first[a][j];
        own.second[0][j] = arrays->weights.second[a][j];
    }
    real lefts[MOST_ROWS], line_left = a > 1 ? left_at(arrays, 1, tile.y) : 1;
    UNROLLED for (int row = 0; row < MOST_ROWS; row++) lefts[row] = line_left;
    for (int row = 0, lossy = a ? min_int(tile.rows, arrays->mesh->axes[0].layer - tile.x) : 0; row < lossy;
         row++)
        lefts[row] *= left_at(arrays, 0, tile.x + row);
    for (int n = 0; n < lines_of(tile, is_along); n++) {
        PackLine line = line_of(tile, is_along, n);
        absorb_line(arrays, &own, radius, has_links, a, line, part_at(tile, a, line.x - tile.x, line.z),
                    &lefts[line.x - tile.x]);
    }
}

#endif
