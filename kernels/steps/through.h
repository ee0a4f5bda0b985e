// Filters that pass through jumps in density, and turn back at obstacles: see jumps.h.
#ifndef WAVEGEN_THROUGH_H
#define WAVEGEN_THROUGH_H

#include "kernels/steps/plain.h"

// An array's row, and where its neighbours along one axis are.
typedef struct {
    const real *own, *before, *after; // the last two only along an outer axis
    real before_sign, after_sign;
    Lattice lattice;
} Line3;

INLINE Line3 line_of(const View *view, Lattice lattice, bool is_last, int axis, Row row) {
    Line3 line = {view_row(view, row), NULL, NULL, 0, 0, lattice};
    if (is_last) return line;
    Node before = lattice_fold(&lattice, row_index(row, axis) - 1),
         after = lattice_fold(&lattice, row_index(row, axis) + 1);
    line.before = view_row(view, row_moved(row, axis, before.index));
    line.after = view_row(view, row_moved(row, axis, after.index));
    line.before_sign = (real)before.weight, line.after_sign = (real)after.weight;
    return line;
}

// The pack one cell before or after that at z.
INLINE Pack beside_on(const Line3 *line, int z, int by) {
    if (line->before)
        return by < 0 ? pack_all(line->before_sign) * pack_load(line->before + z)
                      : pack_all(line->after_sign) * pack_load(line->after + z);
    int end = line->lattice.cells;
    if (by < 0 ? z > 0 : z + PACK_CELLS < end) return pack_load(line->own + z + by);
    Node ghost = lattice_fold(&line->lattice, by < 0 ? -1 : end);
    Pack pack = pack_load(line->own + z + by);
    for (int cell = 0; cell < PACK_CELLS; cell++)
        if (z + cell + by < 0 || z + cell + by >= end)
            PACK_CELL(pack, cell) = (real)ghost.weight * line->own[ghost.index];
    return pack;
}

// The medium along one axis of the mesh, and how a field goes on beyond that axis's ends.
typedef struct {
    View density, buoyancy;
    Lattice field;
    int axis;
    bool is_last;
    int cells; // of a row
    int shots; // so many of the batch's arrays in a row share a medium
} Passage;

// The buoyancy times the field's rise, on the two faces of each cell.
typedef struct {
    Pack low, high;
} Fluxes;

// What an operation reads of the medium in its row.
typedef struct {
    const real *density, *low, *high;
} PassageRow;

INLINE PassageRow passage_row(const Passage *passage, Row row) {
    row.sample /= passage->shots;
    const real *low = view_row(&passage->buoyancy, row);
    int64_t stride = passage->axis ? passage->buoyancy.stride[1] : passage->buoyancy.stride[0];
    PassageRow medium = {view_row(&passage->density, row), low, low + (passage->is_last ? 1 : stride)};
    return medium;
}

INLINE Fluxes fluxes_at(PassageRow medium, const Line3 *line, int z) {
    Pack own = pack_load(line->own + z);
    Fluxes fluxes = {pack_load(medium.low + z) * (own - beside_on(line, z, -1)),
                     pack_load(medium.high + z) * (beside_on(line, z, 1) - own)};
    return fluxes;
}

// One term of Clenshaw's recurrence:
//     target = tap source + times (1 - T / 2) latest - earlier
// Without an `earlier` array that term is left out. It may be the target.
typedef struct {
    Passage passage;
    View target, source, latest, earlier;
    double tap, times;
} Recurrence;

OPERATION void recur_row(const Batch *batch, Row row, const Recurrence *job) {
    (void)batch;
    const Passage *passage = &job->passage;
    PassageRow medium = passage_row(passage, row);
    Line3 line = line_of(&job->latest, passage->field, passage->is_last, passage->axis, row);
    const real *source = view_row(&job->source, row);
    const real *earlier = job->earlier.first ? view_row(&job->earlier, row) : NULL;
    real *target = view_row(&job->target, row);
    Pack tap = pack_all((real)job->tap), times = pack_all((real)job->times);
    int cells = passage->cells;
    FOR_PACKS (z, row, cells) {
        Fluxes fluxes = fluxes_at(medium, &line, z);
        Pack mean = pack_fma(pack_all(0.5) * pack_load(medium.density + z), fluxes.high - fluxes.low,
                             pack_load(line.own + z));
        Pack sum = pack_fma(tap, pack_load(source + z), times * mean);
        pack_store(target + z, earlier ? sum - pack_load(earlier + z) : sum);
    }
}

#endif
