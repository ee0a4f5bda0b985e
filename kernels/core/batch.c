#include "kernels/core/batch.h"

Grid grid_from_problem(const Problem *problem) {
    Grid grid = {problem->dims, problem->plan.precision,
                 .pitch = odd_pitch(problem->shape[problem->dims - 1])};
    for (int a = 0; a < grid.dims; a++) {
        grid.spacing[a] = problem->spacing[a];
        grid.axes[a] =
            (Axis){problem->shape[a], problem->stored_shape[a], problem->sides[a][0], problem->sides[a][1]};
    }
    return grid;
}

void *arena_take(Arena *arena, size_t bytes) {
    void *piece = arena->memory ? arena->memory + arena->used : NULL;
    // The gap keeps arrays whose size is a power of two out of each other's cache sets.
    arena->used += (bytes + 255) / 256 * 256 + 768;
    return piece;
}

View arena_view(Arena *arena, int dims, const int outer[MAX_DIMS - 1], int pitch) {
    View view = {.sample_stride = pitch};
    for (int a = dims - 2; a >= 0; a--) {
        view.stride[a] = view.sample_stride;
        view.sample_stride *= outer[a];
    }
    view.sample_stride = (view.sample_stride + ROW_ALIGNMENT - 1) / ROW_ALIGNMENT * ROW_ALIGNMENT;
    view.first = arena_take(arena, (size_t)view.sample_stride * (size_t)arena->samples * arena->value_size);
    return view;
}

View arena_field(Arena *arena, const Grid *grid, bool varies) {
    int outer[MAX_DIMS - 1] = {grid->axes[0].size, grid->axes[1].size};
    return arena_view(arena, varies ? grid->dims : 1, outer, grid->pitch);
}

View view_shifted(View view, int64_t values, NumberType precision) {
    view.first = (char *)view.first + values * (int64_t)number_type_size(precision);
    return view;
}

Rows box_rows(int samples, int dims, const int sizes[MAX_DIMS]) {
    return (Rows){samples, {sizes[0], dims == 3 ? sizes[1] : 1}};
}

Rows batch_rows(const Batch *batch, Over over) {
    Rows rows = {batch->samples, {1, 1}};
    for (int a = 0; over != OVER_ONE_ROW && a < batch->grid.dims - 1; a++)
        rows.size[a] = over == OVER_STORED ? batch->grid.axes[a].stored : batch->grid.axes[a].size;
    return rows;
}
