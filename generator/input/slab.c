#include "generator/input/slab.h"

#include <string.h>

const int slab_order[SLAB_AXES] = {0, 1, 2, 3};

int64_t slab_cells(const Slab *slab) {
    return slab->count[0] * slab->count[1] * slab->count[2] * slab->count[3];
}

bool slab_next(Slab *part, const Slab *whole, const int64_t *step) {
    int moved = ROW_AXIS; // the axes after it start over
    if (part->count[0] == 0) {
        moved = -1;
    } else {
        while (moved >= 0 && part->start[moved] + step[moved] >= whole->start[moved] + whole->count[moved])
            moved--;
        if (moved < 0) return false;
        part->start[moved] += step[moved];
    }
    for (int axis = 0; axis < SLAB_AXES; axis++) {
        if (axis > moved) part->start[axis] = whole->start[axis];
        int64_t left = whole->start[axis] + whole->count[axis] - part->start[axis];
        part->count[axis] = left < step[axis] ? left : step[axis];
    }
    return true;
}

bool slab_next_row(Slab *row, const Slab *whole) {
    return slab_next(row, whole, (const int64_t[]){1, 1, 1, whole->count[ROW_AXIS]});
}

int64_t slab_offset(const Slab *slab, const int64_t *place) {
    int64_t offset = 0;
    for (int axis = 0; axis < SLAB_AXES; axis++)
        offset = offset * slab->count[axis] + place[axis] - slab->start[axis];
    return offset;
}

Slab slab_reorder(const Slab *slab, const int *order) {
    Slab result;
    for (int n = 0; n < SLAB_AXES; n++)
        result.start[n] = slab->start[order[n]], result.count[n] = slab->count[order[n]];
    return result;
}

bool slab_keeps_order(const Slab *slab, const int *order) {
    for (int n = 0, latest = 0; n < SLAB_AXES; n++) {
        if (slab->count[order[n]] == 1) continue;
        if (order[n] < latest) return false;
        latest = order[n];
    }
    return true;
}

void slab_copy(const Slab *window, const Slab *slab, const int *order, const double *from, double *to) {
    int64_t strides[SLAB_AXES], stride = 1, length = window->count[ROW_AXIS];
    for (int n = ROW_AXIS; n >= 0; stride *= slab->count[order[n--]]) strides[order[n]] = stride;
    for (Slab row = {0}; slab_next_row(&row, window); to += length) {
        const double *first = from;
        for (int b = 0; b < SLAB_AXES; b++) first += (row.start[b] - slab->start[b]) * strides[b];
        if (strides[ROW_AXIS] == 1)
            memcpy(to, first, (size_t)length * sizeof *to);
        else
            for (int64_t i = 0; i < length; i++) to[i] = first[i * strides[ROW_AXIS]];
    }
}

Differences slab_differences(const Slab *slab, const double *values, int axis, const bool is_zero_beyond[2]) {
    int64_t cells = slab_cells(slab) / slab->count[ENTRY_AXIS], stride = 1;
    for (int a = ROW_AXIS; a > axis; a--) stride *= slab->count[a];
    int64_t last = stride * (slab->count[axis] - 1);
    Differences sums = {0};
    for (const double *lines = values; lines < values + cells; lines += last + stride) {
        for (int64_t at = stride; at < last; at++) {
            double rise = lines[at + stride] - lines[at], bend = rise - (lines[at] - lines[at - stride]);
            sums = (Differences){sums.values + lines[at] * lines[at], sums.rises + rise * rise,
                                 sums.bends + bend * bend};
        }
        // A jump from v to zero adds the first difference v, and the second differences v and -v.
        for (int end = 0; end < 2; end++)
            for (int64_t at = 0; is_zero_beyond[end] && at < stride; at++) {
                double square = lines[end * last + at] * lines[end * last + at];
                sums = (Differences){sums.values + square, sums.rises + square, sums.bends + 2 * square};
            }
    }
    return sums;
}
