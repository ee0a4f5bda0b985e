// One run's emitters or receivers, sorted by the rows that their boxes cross. See survey/points.h.
#ifndef WAVEGEN_LINES_H
#define WAVEGEN_LINES_H

#include "kernels/core/batch.h"

// A point along the last axis.
typedef struct {
    int first, count;
    float weights[POINT_NODES];
    int64_t first_line, end_line;
} Nodes;

typedef struct {
    int64_t point, line;
} Crossing;

// Lines are numbered point by point. Start from a zeroed one, which has no rows.
typedef struct {
    const Point *points;
    int64_t point_count, line_count;
    Nodes *nodes;        // by point
    float *weights;      // by line
    Crossing *crossings; // by row, and then in the order of the lines
    int64_t *row_starts; // in the crossings, of plane * rows_a_plane + row
    int rows_a_plane;    // a 2D grid is one plane
} Lines;

// False if memory runs out. Free them in either case.
bool lines_list(Lines *lines, const Grid *grid, const Point *points, int64_t count);
void lines_free(Lines *lines);

#endif
