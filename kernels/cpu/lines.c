#include "kernels/cpu/lines.h"

#include "kernels/survey/points.h"

#include <stdlib.h>

static int64_t row_of(const Grid *grid, PointLine line) {
    return grid->dims == 3 ? (int64_t)line.row.at[0] * grid->axes[1].cells + line.row.at[1] : line.row.at[0];
}

// By counting, which keeps the order of the lines within a row.
static void sort_by_row(Lines *lines, const Grid *grid, int64_t rows) {
    int last = grid->dims - 1;
    int64_t next = 0;
    for (int64_t p = 0; p < lines->point_count; p++) {
        const Point *point = &lines->points[p];
        Nodes *nodes = &lines->nodes[p];
        *nodes = (Nodes){point->first[last], point->count[last], .first_line = next};
        for (int n = 0; n < nodes->count; n++) nodes->weights[n] = (float)point->weights[last][n];
        for (int n = 0; n < point_lines(point, grid->dims); n++) {
            PointLine line = point_line(grid, point, (Row){0}, n);
            lines->weights[next++] = line.weight;
            lines->row_starts[row_of(grid, line) + 2]++;
        }
        nodes->end_line = next;
    }
    for (int64_t r = 0; r < rows; r++) lines->row_starts[r + 2] += lines->row_starts[r + 1];
    for (int64_t p = 0; p < lines->point_count; p++)
        for (int n = 0; n < point_lines(&lines->points[p], grid->dims); n++) {
            int64_t row = row_of(grid, point_line(grid, &lines->points[p], (Row){0}, n));
            lines->crossings[lines->row_starts[row + 1]++] = (Crossing){p, lines->nodes[p].first_line + n};
        }
}

bool lines_list(Lines *lines, const Grid *grid, const Point *points, int64_t count) {
    *lines = (Lines){points, count, .rows_a_plane = grid->axes[grid->dims - 2].cells};
    for (int64_t p = 0; p < count; p++) lines->line_count += point_lines(&points[p], grid->dims);
    if (!lines->line_count) return true;
    int64_t rows = (int64_t)(grid->dims == 3 ? grid->axes[0].cells : 1) * lines->rows_a_plane;
    lines->nodes = calloc((size_t)count, sizeof *lines->nodes);
    lines->weights = calloc((size_t)lines->line_count, sizeof *lines->weights);
    lines->crossings = calloc((size_t)lines->line_count, sizeof *lines->crossings);
    lines->row_starts = calloc((size_t)rows + 2, sizeof *lines->row_starts);
    if (!lines->nodes || !lines->weights || !lines->crossings || !lines->row_starts) return false;
    sort_by_row(lines, grid, rows);
    return true;
}

void lines_free(Lines *lines) {
    free(lines->nodes);
    free(lines->weights);
    free(lines->crossings);
    free(lines->row_starts);
}
