// A start's values on the sides, which lie half a cell beyond its edge cells.
#ifndef WAVEGEN_MODES_SIDES_H
#define WAVEGEN_MODES_SIDES_H

#include "kernels/core/row.h"

enum { SIDE_NODES = 16 };

// Each line along the axis gets two more values after its cells: those on its low and its high side.
typedef struct {
    View field;
    int axis, cells;
    int row_cells; // unless the axis is the last
    int nodes;
    double weights[SIDE_NODES]; // of the nearest cells, for a smooth field
} Extrapolation;

// The weights magnify a jump or noise many times. So their result is accepted only if it lies near the
// straight line through the first cells, within 1.5 times the field's second difference. Otherwise the line
// is used. Taking the lesser slope and the least second differences keeps a jump or a spike out of both.
INLINE real side_value(const Extrapolation *job, const real *edge, int64_t step) {
    double smooth = 0, bends[2] = {INFINITY, INFINITY};
    for (int j = 0; j < job->nodes; j++) smooth += job->weights[j] * edge[j * step];
    for (int j = 0; j < 6; j++)
        bends[j % 2] = fmin(bends[j % 2],
                            fabs((double)edge[j * step] - 2.0 * edge[(j + 1) * step] + edge[(j + 2) * step]));
    double first = (double)edge[step] - edge[0], second = (double)edge[2 * step] - edge[step];
    double slope = first * second <= 0 ? 0 : fabs(first) < fabs(second) ? first : second;
    double line = edge[0] - slope / 2, slack = 1.5 * fmax(bends[0], bends[1]);
    return (real)(fabs(smooth - line) <= slack ? smooth : line);
}

// The rows have a size of 1 along the axis.
OPERATION void extrapolate_row(const Batch *batch, Row row, const Extrapolation *job) {
    bool is_last = job->axis == batch->grid.dims - 1;
    int64_t step = is_last ? 1 : job->field.stride[job->axis];
    real *first = view_row(&job->field, row);
    int lines = is_last ? 1 : job->row_cells;
    FOR_CELLS (z, row, 0, lines) {
        real *line = first + z;
        line[job->cells * step] = side_value(job, line, step);
        line[(job->cells + 1) * step] = side_value(job, line + (job->cells - 1) * step, -step);
    }
}

#endif
