// The wavefront stepper's arithmetic for heat, in the order of heat/sweep.h. A record has two slots, and a
// step goes from one to the other.
#ifndef WAVEGEN_DIFFUSION_H
#define WAVEGEN_DIFFUSION_H

#include "kernels/cpu/tiles.h"
#include "kernels/cpu/vector.h"

INLINE void diffuse_column(const Padded *padded, const int place[MAX_DIMS], int rows, int slot, int dims) {
    Vector *record = (Vector *)array_at(&padded->fields, place), *next = record + !slot;
    const Vector *at = record + slot, *cell = (const Vector *)array_at(&padded->coefficients, place);
    int64_t plane = padded->fields.stride[PLANES] / LANES, column = padded->fields.stride[COLUMNS] / LANES;
    Vector here = *at, flux_above = at[-2] - here;
    _Pragma("GCC unroll 4") for (; rows > 0; rows--, at += 2, next += 2) {
        Vector along[] = {at[-column], here, at[column]}, below = at[2], flux_below = here - below;
        Vector rise = (here - vector_window(along, LANES + 1)) - (vector_window(along, LANES - 1) - here);
        rise += flux_below - flux_above;
        if (dims == 3) rise += (here - at[plane]) - (at[-plane] - here);
        *next = vector_fma(*cell++, rise, here);
        here = below;
        flux_above = flux_below;
    }
}

APART void diffuse_tile(const Padded *padded, const Tile *tile, int slot) {
    int rows = tile->to[ROWS] - tile->from[ROWS];
    for (int column = tile->from[COLUMNS]; column < tile->to[COLUMNS]; column++)
        for (int plane = tile->from[PLANES]; plane < tile->to[PLANES]; plane++) {
            const int place[MAX_DIMS] = {plane, tile->from[ROWS], column};
            if (padded->dims == 2)
                diffuse_column(padded, place, rows, slot, 2);
            else
                diffuse_column(padded, place, rows, slot, 3);
        }
}

#endif
