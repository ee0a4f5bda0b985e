#include "kernels/render/renderer.h"

#include "kernels/core/buffer.h"
#include "kernels/core/equation.h"
#include "kernels/render/operations.def"

#define FACE_REACH 5e-5 // a point within this many cells of a face lies on it, as in the time steps

static bool varies_by_cell(const Problem *problem, MapNumber map) {
    return map == MAP_INITIAL || problem->variation[map] == VARIES_BY_CELL;
}

static bool has_motion(const Problem *problem) {
    return problem->starts_moving || (problem_is_vector(problem) && !problem->shots);
}

static View lay_out_corners(const Problem *problem, MapNumber map, const Grid *grid, Arena *arena) {
    if (problem->sampling != SAMPLING_AVERAGE || !problem_is_sharp(problem, map)) return (View){0};
    const int outer[MAX_DIMS - 1] = {corner_count(&grid->axes[0]), corner_count(&grid->axes[1])};
    return arena_view(arena, grid->dims, outer, corner_count(&grid->axes[grid->dims - 1]));
}

void renderer_lay_out(Renderer *renderer, const Problem *problem, Batch *batch, Arena *arena) {
    *renderer = (Renderer){0};
    for (MapNumber m = 0; m < equation_maps(problem->equation); m++) {
        if (m != MAP_INITIAL) batch->maps[m] = arena_field(arena, &batch->grid, varies_by_cell(problem, m));
        if (problem->cycles[m]) renderer->terms = max_int(renderer->terms, 2 * problem->cycles[m] + 1);
    }
    for (int a = 0; has_motion(problem) && a < problem->dims; a++)
        batch->motion[a] = arena_field(arena, &batch->grid, true);
    renderer->pieces.speed = lay_out_corners(problem, MAP_SPEED, &batch->grid, arena);
    renderer->pieces.density = lay_out_corners(problem, MAP_DENSITY, &batch->grid, arena);
    if (!renderer->terms) return;
    SeriesArrays *arrays = &renderer->arrays;
    int64_t terms = renderer->terms;
    for (int a = 0; a < problem->dims; a++)
        arrays->basis[a] = arena_take(arena, sizeof(double) * (size_t)(terms * problem->shape[a]));
    arrays->partial_stride[0] = problem->shape[0] * terms * (problem->dims == 3 ? terms : 1);
    arrays->partial_stride[1] = problem->shape[0] * terms * problem->shape[1];
    for (int a = 0; a < problem->dims - 1; a++)
        arrays->partial[a] =
            arena_take(arena, sizeof(double) * (size_t)(arrays->partial_stride[a] * arena->samples));
}

void renderer_open(const Renderer *renderer, Queue *queue, const Problem *problem) {
    for (int a = 0; renderer->terms && a < problem->dims; a++) {
        int64_t cells = problem->shape[a], count = cells * renderer->terms;
        SCOPED(memory_free) double *basis = queue_calloc(queue, count, sizeof *basis);
        for (int64_t m = 0; basis && m < renderer->terms; m++)
            for (int i = 0, cycles = (int)(m + 1) / 2; i < cells; i++) {
                double turns = cycles * (i + (problem_is_periodic(problem, a) ? 0 : 0.5)) / (double)cells;
                basis[m * cells + i] = m == 0 ? 1 : m % 2 ? cos_turns(turns) : sin_turns(turns);
            }
        queue_upload(queue, (void *)renderer->arrays.basis[a], basis, sizeof *basis * (size_t)count);
    }
}

static void take_cell_means(const Pieces *pieces, Simulation *simulation) {
    Simulation at_corners = *simulation;
    Grid *grid = &at_corners.batch.grid;
    for (int a = 0; a < grid->dims; a++) grid->shift[a] = grid->axes[a].low == SIDE_PERIODIC ? 0.5 : -0.5;
    Rows corners = {simulation->batch.samples,
                    {corner_count(&grid->axes[0]), grid->dims == 3 ? corner_count(&grid->axes[1]) : 1}};
    simulation_run(&at_corners, number_pieces_operation, corners, pieces);
    simulation_run(simulation, average_medium_operation, batch_rows(&simulation->batch, OVER_DOMAIN), pieces);
}

void renderer_run(const Renderer *renderer, Simulation *simulation) {
    const Problem *problem = simulation->problem;
    const Batch *batch = &simulation->batch;
    for (MapNumber m = 0; m < equation_maps(problem->equation); m++) {
        int terms = 2 * problem->cycles[m] + 1;
        for (int a = 0; problem->cycles[m] && a < problem->dims - 1; a++) {
            Rows rows = {batch->samples, {problem->shape[0], a ? problem->shape[1] : 1}};
            RUN(simulation, contract_series, rows, renderer->arrays, m, terms, a);
        }
        RUN(simulation, render_map,
            batch_rows(batch, varies_by_cell(problem, m) ? OVER_DOMAIN : OVER_ONE_ROW), renderer->arrays, m,
            terms, .is_mask = problem->equation->materials[m].is_mask);
    }
    if (renderer->pieces.speed.first || renderer->pieces.density.first)
        take_cell_means(&renderer->pieces, simulation);
    Operation motion = problem->is_motion_given ? render_given_motion_operation
                       : problem->starts_moving ? render_front_motion_operation
                                                : render_direction_operation;
    for (int a = 0; has_motion(problem) && a < problem->dims; a++)
        simulation_run(simulation, motion, batch_rows(batch, OVER_DOMAIN), &(MotionComponent){a});
}

static Line line_at(const Problem *problem, const double point[MAX_DIMS]) {
    int last = problem->dims - 1;
    double at[MAX_DIMS] = {0}, periods[MAX_DIMS] = {0};
    for (int a = 0; a <= last; a++) {
        periods[a] = problem_is_periodic(problem, a) ? problem_length(problem, a) : 0;
        at[a] = periods[a] > 0 ? point[a] - periods[a] * floor(point[a] / periods[a]) : point[a];
    }
    return (Line){problem->dims,          1,
                  {at[0], at[1]},         at[last],
                  problem->spacing[last], {periods[0], last == 2 ? periods[1] : 0},
                  periods[last]};
}

static void paint_obstacles(RecipeBook *book, MapNumber number, Line point, real *painted) {
    const Map *map = &recipe_latest(book)->maps[number];
    for (int64_t s = map->first_shape; s < map->first_shape + map->shapes; s++)
        if (book->shapes[s].is_obstacle)
            paint_shape(&book->shapes[s], book->numbers, point, (Row){0}, painted);
}

bool point_is_obstructed(RecipeBook *book, const Problem *problem, const double point[MAX_DIMS]) {
    real painted = 0; // a material is never 0
    for (MapNumber m = FIRST_MATERIAL; m < MAX_MAPS; m++)
        paint_obstacles(book, m, line_at(problem, point), &painted);
    return painted != 0;
}

// The index of the cell that holds `place`, after a shift by `shift` cells.
static int cell_along(const Problem *problem, int axis, double place, double shift) {
    bool wraps = problem_is_periodic(problem, axis);
    double count = problem->shape[axis],
           index = floor(place / problem->spacing[axis] + (wraps ? 0.5 : 0) + shift);
    return (int)(wraps ? index - count * floor(index / count) : fmin(fmax(index, 0), count - 1));
}

// A point on a face touches several cells. If only some are solid, it counts as in the fluid; but as in the
// solid if that is a free one, on whose face a source would make no wave.
bool point_is_solid(RecipeBook *book, const Problem *problem, const double point[MAX_DIMS]) {
    if (!problem->obstacles) return false;
    Grid grid = grid_from_problem(problem);
    bool is_free = problem->obstacles == SIDE_FREE;
    int64_t cells = recipe_latest(book)->maps[MAP_SOLID].cells, judged = -1;
    for (int corner = 0; corner < 1 << problem->dims; corner++) {
        double centre[MAX_DIMS] = {0};
        int64_t cell = 0;
        for (int a = 0; a < problem->dims; a++) {
            int index = cell_along(problem, a, point[a], corner >> a & 1 ? -FACE_REACH : FACE_REACH);
            centre[a] = axis_point(&grid, a, index);
            cell = cell * problem->shape[a] + index;
        }
        if (cell == judged) continue;
        judged = cell;
        real value = cells < 0 ? 0 : (real)book->numbers[cells + cell];
        paint_obstacles(book, MAP_SOLID, line_at(problem, centre), &value);
        if ((value >= 0.5) == is_free) return is_free;
    }
    return !is_free;
}

void paint_row_of_shapes(RecipeBook *book, const Grid *grid, MapNumber map, const int at[MAX_DIMS - 1],
                         real *values) {
    const Map *material = &recipe_latest(book)->maps[map];
    Row row = {0, {at[0], at[1]}};
    Line line = row_line(grid, row);
    for (int z = 0; z < line.cells; z++) values[z] = (real)material->base;
    for (int64_t s = 0; s < material->shapes; s++)
        paint_shape(&book->shapes[material->first_shape + s], book->numbers, line, row, values);
}
