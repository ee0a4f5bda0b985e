// Laying arrays out in memory, and choosing the rows of them that an operation visits.
#ifndef WAVEGEN_VIEWS_H
#define WAVEGEN_VIEWS_H

#include "kernels/core/batch.h"

// Hands out pieces of one allocation. Laying out with a NULL `memory` first measures what is needed.
typedef struct {
    char *memory;
    size_t used;
    size_t value_size;
    int samples;
} Arena;

void *arena_take(Arena *arena, size_t bytes);
// Rows of `pitch` values on outer axes of these sizes, for each sample.
View arena_view(Arena *arena, int dims, const int outer[MAX_DIMS - 1], int pitch);
// Shaped like the grid's fields; or, unless it varies, one such row for each sample.
View arena_field(Arena *arena, const Grid *grid, bool varies);

View view_shifted(View view, int64_t values, NumberType precision);

// The rows of an array with these sizes.
Rows box_rows(int samples, int dims, const int sizes[MAX_DIMS]);
// The configured grid's cells, or the stored ones.
typedef enum { OVER_ONE_ROW, OVER_DOMAIN, OVER_STORED } Over;
Rows batch_rows(const Batch *batch, Over over);

#endif
