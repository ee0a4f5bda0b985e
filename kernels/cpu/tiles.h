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
    return dims == 3 ? (radius > 2 ? 2 : 2) : VECTOR_BYTES == 64 ? MOST_ROWS : MOST_ROWS / 2;
}

// A step at constant density, without the layer.
INLINE void step_tile(const Arrays *arrays, const Weights *weights, int radius, int dims, int rows, int x,
                      int y) {
    const real *restrict now = row_at(&arrays->now, x, y), *restrict factor = row_at(&arrays->factor, x, y);
    real *restrict next = row_at(&arrays->next, x, y);
    int64_t down = arrays->now.stride[0], across = arrays->now.stride[1],
            factor_down = arrays->factor.stride[0];
    for (int z = 0, cells = arrays->cells; z < cells; z += PACK_CELLS) {
        Pack column[2 * MAX_RADIUS + MOST_ROWS];
        UNROLLED for (int j = 0; j < 2 * radius; j++) column[j] = pack_load(now + z + (j - radius) * down);
        UNROLLED for (int row = 0; row < rows; row++) {
            const real *at = now + z + row * down;
            Pack *p = column + radius + row;
            Around others;
            p[radius] = pack_load(at + radius * down);
            Pack sum = outer_terms(weights->second[0], p, radius);
            if (dims == 3)
                sum += outer_terms(weights->second[1], around(&others, at, false, across, -radius, radius),
                                   radius);
            sum +=
                outer_terms(weights->second[dims - 1], around(&others, at, true, 1, -radius, radius), radius);
            real *target = next + z + row * down;
            pack_store(target, next_value(weights->inertia, *p, pack_load(target),
                                          pack_load(factor + z + row * factor_down),
                                          with_middle_term(weights->centre, *p, sum)));
        }
    }
}

INLINE void step_rows(const Arrays *arrays, int radius, int dims, int from, int to) {
    const Weights weights = arrays->weights;
    int rows = tile_rows(dims, radius), lines = dims == 3 ? arrays->lines : 1, x = from;
    for (; x + rows <= to; x += rows)
        for (int y = 0; y < lines; y++) step_tile(arrays, &weights, radius, dims, rows, x, y);
    for (; x < to; x++)
        for (int y = 0; y < lines; y++) step_tile(arrays, &weights, radius, dims, 1, x, y);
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
                        around(&others, flux[a] + at, a == dims - 1, strides[a], 1 - radius, radius) + 1,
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

INLINE Pack table_at(const Arrays *arrays, Box box, bool is_along, int table, int x, int y, int z) {
    const real *values = row_at(&arrays->profile[box.axis], table, 0);
    return is_along ? pack_load(values + z) : pack_all(values[box.axis ? y : x]);
}

INLINE Stretch stretch_in(const Arrays *arrays, Box box, bool is_along, int tables, int x, int y, int z) {
    return (Stretch){table_at(arrays, box, is_along, tables + LAYER_KEPT, x, y, z),
                     table_at(arrays, box, is_along, tables + LAYER_GAINED, x, y, z),
                     table_at(arrays, box, is_along, tables + LAYER_DIRECT, x, y, z)};
}

// The fluxes across one axis, without the layer.
INLINE void flux_rows(const Arrays *arrays, int radius, bool is_along, Box box) {
    const Weights weights = arrays->weights;
    int a = box.axis;
    int64_t stride = is_along ? 1 : arrays->now.stride[a];
    for (int x = box.from; x < box.to; x++)
        for (int y = 0; y < box.lines; y++) {
            const real *restrict now = row_at(&arrays->now, x, y), *restrict buoyancy =
                                                                       row_at(&arrays->buoyancy[a], x, y);
            real *restrict flux = row_at(&arrays->flux[a], x, y);
            for (int z = 0; z < box.cells; z += PACK_CELLS) {
                Around p;
                pack_store(flux + z,
                           pack_load(buoyancy + z) *
                               staggered(weights.first[a],
                                         around(&p, now + z, is_along, stride, -radius, radius - 1), radius));
            }
        }
}

INLINE void absorb_faces(const Arrays *restrict arrays, int radius, bool has_flux, bool is_along, Box box) {
    int a = box.axis;
    int64_t stride = is_along ? 1 : arrays->now.stride[a];
    for (int x = box.from; x < box.to; x++)
        for (int y = 0; y < box.lines; y++) {
            const real *restrict now = row_at(&arrays->now, x, y);
            real *restrict flux = row_at(&arrays->flux[a], x, y), *restrict memory =
                                                                      row_at(&arrays->face_memory[a], x, y);
            for (int z = 0; z < box.cells; z += PACK_CELLS) {
                Around p;
                Pack slope = has_flux
                                 ? pack_load(flux + z)
                                 : one_sided(arrays->weights.first[a],
                                             around(&p, now + z, is_along, stride, 0, radius), radius, 1);
                Pack change = stretch_change(stretch_in(arrays, box, is_along, LAYER_ON_FACES, x, y, z),
                                             slope, (Pack *)(memory + z));
                *(Pack *)(flux + z) = has_flux ? slope + change : change;
            }
        }
}

INLINE real left_by(const Arrays *arrays, int axis, int index) {
    return index < arrays->mesh->axes[axis].layer ? 1 - row_at(&arrays->profile[axis], LAYER_LOSS, 0)[index]
                                                  : 1;
}

INLINE void absorb_cells(const Arrays *restrict arrays, int radius, bool has_flux, bool is_along, Box box) {
    int a = box.axis;
    int64_t stride = is_along ? 1 : arrays->now.stride[a],
            flux_stride = is_along ? 1 : arrays->flux[a].stride[a];
    for (int x = box.from; x < box.to; x++)
        for (int y = 0; y < box.lines; y++) {
            const real *restrict now = row_at(&arrays->now, x, y), *restrict factor =
                                                                       row_at(&arrays->factor, x, y);
            const real *restrict flux = row_at(&arrays->flux[a], x, y);
            real *restrict next = row_at(&arrays->next, x, y), *restrict memory =
                                                                   row_at(&arrays->cell_memory[a], x, y);
            real left = (a > 0 ? left_by(arrays, 0, x) : 1) * (a > 1 ? left_by(arrays, 1, y) : 1);
            for (int z = 0; z < box.cells; z += PACK_CELLS) {
                Around p, fluxes;
                Stretch stretch = stretch_in(arrays, box, is_along, LAYER_AT_CELLS, x, y, z);
                const Pack *f =
                    around(&fluxes, flux + z, is_along, flux_stride, has_flux - radius, has_flux * radius);
                Pack term = has_flux
                                ? stretch_change(stretch, staggered(arrays->weights.first[a], f + 1, radius),
                                                 (Pack *)(memory + z))
                                : layer_term(&arrays->weights, a, radius,
                                             around(&p, now + z, is_along, stride, -radius, radius), f,
                                             stretch, (Pack *)(memory + z));
                *(Pack *)(next + z) =
                    absorbed(pack_load(next + z), pack_load(now + z), pack_load(factor + z), left, term,
                             table_at(arrays, box, is_along, LAYER_LOSS, x, y, z));
            }
        }
}

#endif
