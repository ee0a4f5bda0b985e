#include "kernels/core/grid.h"

Grid grid_from_problem(const Problem *problem) {
    Grid grid = {problem->dims, problem->plan.precision,
                 .pitch = odd_pitch(problem->shape[problem->dims - 1]), .spacing = problem->spacing};
    for (int a = 0; a < grid.dims; a++)
        grid.axes[a] =
            (Axis){problem->shape[a], problem->stored_shape[a], problem->sides[a][0], problem->sides[a][1]};
    return grid;
}
