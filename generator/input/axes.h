// Which of an array's axes counts its entries, and which are the grid's.
#ifndef WAVEGEN_INPUT_AXES_H
#define WAVEGEN_INPUT_AXES_H

#include "generator/input/array.h"
#include "generator/input/slab.h"

typedef struct {
    int of[SLAB_AXES]; // the array's axis for each of a slab's, or -1
    Slab whole;
} Axes;

// Axes of length 1, such as a channel axis, are ignored. Refuses an array that does not fit the grid, or that
// fits in several ways with nothing to tell which is meant.
bool axes_find(Axes *axes, const Array *array, const InputRequest *request, Error *error);

// Whether each entry is scattered through the file, so that many are best read at once.
bool axes_scatter_entries(const Axes *axes, const Array *array);
// Announces reads of this size to the array.
bool axes_expect(const Axes *axes, Array *array, const int64_t *count, Error *error);
// Gives the values in the slab's order. Safe from several threads.
bool axes_read(const Axes *axes, const Array *array, const Slab *slab, double *values, Error *error);

#endif
