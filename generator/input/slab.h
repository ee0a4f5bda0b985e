// A slab is a rectangular part of an input's values. Its axes are the entry and then x, y and z; in 2D the
// entry, an axis of length 1, x and y. The last one varies fastest.
#ifndef WAVEGEN_INPUT_SLAB_H
#define WAVEGEN_INPUT_SLAB_H

#include <stdbool.h>
#include <stdint.h>

enum { ENTRY_AXIS = 0, SLAB_AXES = 4, ROW_AXIS = SLAB_AXES - 1 };

typedef struct {
    int64_t start[SLAB_AXES], count[SLAB_AXES];
} Slab;

static inline int slab_axis(int dims, int grid_axis) {
    return SLAB_AXES - dims + grid_axis;
}

int64_t slab_cells(const Slab *slab);
// Moves a zeroed `part` through `whole` in steps of these sizes, cut at its end. False after the last.
bool slab_next(Slab *part, const Slab *whole, const int64_t *step);
// The same, row by row.
bool slab_next_row(Slab *row, const Slab *whole);
// Where a place lies among the slab's cells.
int64_t slab_offset(const Slab *slab, const int64_t *place);

// An order lists a slab's axes as they lie in a file or in memory, the slowest first. slab_order is the
// identity.
extern const int slab_order[SLAB_AXES];
Slab slab_reorder(const Slab *slab, const int *order);
// Whether the slab's cells lie in the same sequence in this order as in slab_order.
bool slab_keeps_order(const Slab *slab, const int *order);
// Copies a window out of a slab whose values lie in this order. The copy has the window's own order.
void slab_copy(const Slab *window, const Slab *slab, const int *order, const double *from, double *to);

// Sums of squares of the values, and of their first and second differences.
typedef struct {
    double values, rises, bends;
} Differences;

// Along one axis of one entry. Where the values are zero beyond an end, the jump there counts too.
Differences slab_differences(const Slab *slab, const double *values, int axis, const bool is_zero_beyond[2]);

#endif
