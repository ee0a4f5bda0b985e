#include "generator/plan/unfolding.h"

#include "kernels/render/sketch.h"
#include "kernels/resample/interpolation.h"

#include <stdlib.h>

enum { MOST_TERMS = 24 };

// One line of the grid. Each array has a place before the first cell and after the last.
typedef struct {
    Lattice lattice;
    double *low, *high; // S takes so much of each neighbour's rise
    double *terms[2];
} GridLine;

// Along its own axis a velocity meets the opposite conditions, which are those of the inverse density.
static double share_of(double own, double other, bool is_odd, bool is_along) {
    if (own == 0 || other == 0) return own != 0 && is_odd;
    return (is_along ? other : own) / (own + other);
}

static void load_run(Unfolding job, const double *values, int64_t first, int64_t stride, int component,
                     int axis, GridLine *run) {
    Lattice medium = lattice_of_material(run->lattice);
    bool is_along = component == axis, is_odd = (job.problem->obstacles == SIDE_FREE) != is_along;
    const double *density = job.density + first;
    for (int i = 0; i < run->lattice.cells; i++) {
        double own = density[i * stride];
        run->low[i] = share_of(own, density[lattice_fold(&medium, i - 1).index * stride], is_odd, is_along);
        run->high[i] = share_of(own, density[lattice_fold(&medium, i + 1).index * stride], is_odd, is_along);
        // Along a jump it is the momentum that goes on smoothly.
        run->terms[0][i] = values[first + i * stride] * (component < 0 || is_along ? own != 0 : own);
        run->terms[1][i] = 0;
    }
}

// Makes term n + 1 in the place of term n - 1.
static void advance(GridLine *run, int n) {
    double *latest = run->terms[n % 2], *restrict next = run->terms[(n + 1) % 2], times = n ? 2 : 1;
    int cells = run->lattice.cells;
    for (int ghost = -1; ghost <= cells; ghost += cells + 1) {
        Node node = lattice_fold(&run->lattice, ghost);
        latest[ghost] = node.weight * latest[node.index];
    }
    for (int i = 0; i < cells; i++)
        next[i] = times * (latest[i] + run->low[i] * (latest[i - 1] - latest[i]) +
                           run->high[i] * (latest[i + 1] - latest[i])) -
                  next[i];
}

bool unfold(Unfolding job, const double *values, int component, int axis, double *sketch) {
    const Problem *problem = job.problem;
    int cells = problem->shape[axis], terms = min_int(cells / 2, MOST_TERMS);
    int64_t stride = 1, room = cells + 2;
    for (int a = axis + 1; a < problem->dims; a++) stride *= problem->shape[a];
    double *memory = calloc((size_t)(5 * room), sizeof *memory), sums[MOST_TERMS][SKETCH_LINES] = {0};
    if (!memory) return false;
    double *signs = memory + 4 * room;
    GridLine run = {lattice_of_grid(problem, axis),
                    memory,
                    memory + room,
                    {memory + 2 * room + 1, memory + 3 * room + 1}};
    if (component == axis) run.lattice = lattice_of_gradient(run.lattice, false);
    for (int64_t line = 0; line < problem_cells(problem) / cells; line++) {
        load_run(job, values, line / stride * stride * cells + line % stride, stride, component, axis, &run);
        for (int i = 0; i < cells; i++) signs[i] = with_random_sign(1, (uint32_t)(line * cells + i));
        for (int n = 0; n < terms; advance(&run, n++))
            for (int i = 0; i < cells; i++) sums[n][i % SKETCH_LINES] += signs[i] * run.terms[n % 2][i];
    }
    free(memory);
    memset(sketch, 0, sizeof *sketch * (size_t)cells * SKETCH_LINES);
    for (int n = 1 - terms; n < terms; n++)
        for (int64_t line = 0, i = cells / 2 + n; line < SKETCH_LINES; line++)
            sketch[stride == 1 ? line * cells + i : i * SKETCH_LINES + line] =
                sums[abs(n)][line] * kaiser_window((double)n / terms, job.beta) / sqrt(terms);
    return true;
}
