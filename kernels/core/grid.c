#include "kernels/core/grid.h"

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
