// The wavefront stepper's emitters and receivers, where their lines (lines.h) cross a tile.
#ifndef WAVEGEN_CROSSINGS_H
#define WAVEGEN_CROSSINGS_H

#include "kernels/cpu/ghosts.h"
#include "kernels/survey/points.h"

INLINE const int64_t *row_start(const Lines *lines, int plane, int row) {
    return lines->row_starts + (int64_t)plane * lines->rows_a_plane + row;
}

// Whether any line may cross the tile.
INLINE bool crosses(const Lines *lines, const Tile *tile) {
    return lines->row_starts && *row_start(lines, tile->from[PLANES], tile->from[ROWS]) <
                                    *row_start(lines, tile->to[PLANES] - 1, tile->to[ROWS]);
}

// The start of this row's crossings, and then their end; or NULL if it has none.
INLINE const int64_t *crossings_of(const Lines *lines, int plane, int row) {
    if (!lines->row_starts) return NULL;
    const int64_t *starts = row_start(lines, plane, row);
    return starts[0] < starts[1] ? starts : NULL;
}

// From the start of its row in this array.
INLINE int64_t node_offset(const Array *array, const Nodes *nodes, int node, int cells) {
    return cell_offset(array,
                       nodes->first + node < cells ? nodes->first + node : nodes->first + node - cells);
}

APART void inject_lines(const Pass *pass, const int64_t *range, int level, const float *cell, float *p) {
    const Lines *lines = &pass->emitters;
    const Padded *padded = pass->padded;
    int cells = padded->axes[COLUMNS].cells;
    for (const Crossing *at = lines->crossings + range[0]; at < lines->crossings + range[1]; at++) {
        const Nodes *nodes = &lines->nodes[at->point];
        float signal = emitter_signal(&pass->batch->survey, &lines->points[at->point], pass->step + level);
        for (int n = 0; n < nodes->count; n++) {
            float *node = p + node_offset(&padded->fields, nodes, n, cells);
            float coefficient = cell[node_offset(&padded->coefficients, nodes, n, cells)];
            *node = fmaf(coefficient * (lines->weights[at->line] * nodes->weights[n]), signal, *node);
        }
    }
}

INLINE bool is_recorded(const Pass *pass, int level) {
    return (pass->step + level + 1) % pass->batch->survey.every == 0;
}

APART void sum_lines(const Pass *pass, const int64_t *range, int level, const float *p) {
    if (!is_recorded(pass, level)) return;
    const Lines *lines = &pass->receivers;
    float *sums = pass->line_sums + level * lines->line_count;
    const Padded *padded = pass->padded;
    int cells = padded->axes[COLUMNS].cells;
    for (const Crossing *at = lines->crossings + range[0]; at < lines->crossings + range[1]; at++) {
        const Nodes *nodes = &lines->nodes[at->point];
        float sum = 0;
        for (int n = 0; n < nodes->count; n++)
            sum = fmaf(nodes->weights[n], p[node_offset(&padded->fields, nodes, n, cells)], sum);
        sums[at->line] = sum;
    }
}

APART void visit_points(const Pass *pass, const Tile *tile, int level) {
    for (int plane = tile->from[PLANES]; plane < tile->to[PLANES]; plane++)
        for (int row = tile->from[ROWS]; row < tile->to[ROWS]; row++) {
            const int64_t *emitters = crossings_of(&pass->emitters, plane, row);
            const int64_t *receivers = crossings_of(&pass->receivers, plane, row);
            if (!emitters && !receivers) continue;
            const int start[MAX_DIMS] = {plane, row};
            float *p = array_at(&pass->padded->fields, start);
            if (emitters)
                inject_lines(pass, emitters, level, array_at(&pass->padded->coefficients, start), p);
            if (receivers) sum_lines(pass, receivers, level, p);
        }
}

static void record_points(const Pass *pass, int64_t first, int64_t end) {
    const Lines *lines = &pass->receivers;
    for (int level = 0; level < pass->levels; level++) {
        if (!is_recorded(pass, level)) continue;
        float *records = record_row(&pass->batch->survey, pass->sample, pass->step + level + 1);
        const float *sums = pass->line_sums + level * lines->line_count;
        for (int64_t r = first; r < end; r++) {
            float record = 0;
            for (int64_t n = lines->nodes[r].first_line; n < lines->nodes[r].end_line; n++)
                record = fmaf(lines->weights[n], sums[n], record);
            records[r] = record;
        }
    }
}

#endif
