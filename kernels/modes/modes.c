#include "kernels/modes/modes.h"

#include "kernels/core/equation.h"
#include "kernels/modes/operations.def"

// The modes of one axis. Mode m is cos(2 pi (cycles x / cells - phase)) at the place x.
typedef struct {
    Lattice grid;
    int modes;
    double spacing;
    int order;       // of the derivative that a matrix takes
    double *turns;   // cos(2 pi n / (8 cells))
    bool is_held[2]; // a side is fixed
    int inputs;      // the cells, and then the values on both sides if any side of the domain is held
} Basis;

// How many quarters of a cycle a mode has over the axis.
static int64_t quarter_cycles(const Basis *basis, int m) {
    if (basis->grid.low == END_WRAPS) return 4 * (int64_t)((m + 1) / 2);
    return 2 * (int64_t)m + (basis->grid.low == END_ODD) + (basis->grid.high == END_ODD);
}

static double wavenumber(const Basis *basis, int m) {
    return TWO_PI * (double)quarter_cycles(basis, m) / (4 * basis->spacing * basis->grid.cells);
}

// Mode m, or its first derivative, at `halves` half cells from the low side.
static double mode_at(const Basis *basis, int m, int64_t halves, bool is_slope) {
    int64_t period = 8 * (int64_t)basis->grid.cells;
    bool is_sine = basis->grid.low == END_WRAPS ? m && m % 2 == 0 : basis->grid.low == END_ODD;
    double value =
        basis->turns[(quarter_cycles(basis, m) * halves + (4 + is_slope - is_sine) * period / 4) % period];
    return is_slope ? wavenumber(basis, m) * value : value;
}

static int64_t halves_of(const Basis *basis, int i) {
    return 2 * (int64_t)i + (basis->grid.low != END_WRAPS);
}

static int inverse_nodes(const void *context, int i, Node *nodes) {
    const Basis *basis = context;
    for (int m = 0; m < basis->modes; m++)
        nodes[m] = (Node){m, mode_at(basis, m, halves_of(basis, i), basis->order)};
    return basis->modes;
}

// The weights that extrapolate a field to a side. Mirrored oddly about the side, a smooth field jumps there
// by twice its value, and a difference of very high order sees only that jump. The last loop cancels the
// effect of the jump in the second derivative.
static void weigh_side(Extrapolation *job) {
    int count = job->nodes = min_int(SIDE_NODES, job->cells);
    double moments[3] = {0}, *side = job->weights;
    for (int j = 0; j < count; j++) {
        side[j] = j ? -side[j - 1] * (count - j) / (count + j) : 1;
        double square = (j + 0.5) * (j + 0.5);
        moments[0] += side[j], moments[1] += side[j] * square, moments[2] += side[j] * square * square;
    }
    for (int j = 0; j < count; j++)
        side[j] *= (moments[2] - moments[1] * (j + 0.5) * (j + 0.5)) /
                   (moments[0] * moments[2] - moments[1] * moments[1]);
}

// The straight line through the values on fixed sides is taken out before the sum over the cells. Its own
// coefficients are known exactly, and its second derivative is zero.
static void lift_sides(const Basis *basis, int m, Node *nodes) {
    int cells = basis->grid.cells;
    double k = wavenumber(basis, m), change[2] = {0};
    for (int end = 0; end < 2; end++) {
        for (int i = 0; i < cells; i++)
            change[end] -= nodes[i].weight * (basis->is_held[!end] ? fabs(!end - (i + 0.5) / cells) : 1);
        if (!basis->order)
            change[end] += (end ? -2 : 2) * mode_at(basis, m, 2 * (int64_t)end * cells, true) /
                           (k * k * cells * basis->spacing);
    }
    for (int end = 0; end < 2; end++)
        nodes[cells + end] = (Node){cells + end, basis->is_held[end] ? change[end] : 0};
}

// Row m of the forward transform. For a first derivative, integration by parts gives minus the mode's slope.
static int forward_nodes(const void *context, int m, Node *nodes) {
    const Basis *basis = context;
    int cells = basis->grid.cells;
    double k = wavenumber(basis, m),
           norm = quarter_cycles(basis, m) % (2 * (int64_t)cells) ? 2.0 / cells : 1.0 / cells;
    double factor = basis->order == 2 ? -k * k : basis->order == 1 ? -1 : 1;
    for (int i = 0; i < cells; i++)
        nodes[i] = (Node){i, norm * factor * mode_at(basis, m, halves_of(basis, i), basis->order == 1)};
    if (!basis->is_held[0] && !basis->is_held[1]) return cells;
    lift_sides(basis, m, nodes);
    return cells + 2;
}

_Static_assert(sizeof(Modes) <= MOST_STATE_BYTES, "see Propagator");

static bool has_slope(const Modes *modes) {
    return modes->holds_sides || modes->problem->starts_moving;
}

static void lay_out(void *state, Workspace *workspace, Arena *arena) {
    Modes *modes = state;
    const Problem *problem = workspace->simulation.problem;
    const int *counts = problem->plan.cells;
    // A generated start is zero on a fixed side. Any other's value there has to be inferred from its cells.
    bool holds_sides = problem_has_side(problem, SIDE_FIXED) && !problem->is_start_generated;
    *modes = (Modes){workspace, &workspace->simulation, problem, holds_sides};
    Evolving *evolving = &modes->evolving;
    evolving->latest_end = problem->bounds.scalars[SCALAR_END][0].high;
    View *spectra[] = {&evolving->start, &evolving->target, &evolving->slope};
    for (int s = 0; s < 2 + has_slope(modes); s++)
        *spectra[s] = arena_view(arena, problem->dims, counts, odd_pitch(counts[problem->dims - 1]));
    int sizes[MAX_DIMS] = {0};
    for (int a = 0; a < problem->dims; a++) sizes[a] = problem->shape[a] + 2 * holds_sides;
    if (holds_sides)
        modes->with_sides = arena_view(arena, problem->dims, sizes, odd_pitch(sizes[problem->dims - 1]));
    modes->scratch = scratch_take(arena, problem->dims, sizes);
    double matrices = 2 + has_slope(modes) + problem_stores_velocity(problem);
    for (int a = 0; a < problem->dims; a++)
        workspace->table_values += matrices * row_pitch(counts[a]) * row_pitch(problem->shape[a]);
}

static Matrix make_matrix(Modes *modes, int axis, Basis basis, bool is_forward, int order) {
    basis.order = order;
    int inputs = is_forward ? basis.inputs : basis.modes;
    MatrixRule rule = {lattice_of_list(inputs), is_forward ? basis.modes : basis.grid.cells, inputs,
                       is_forward ? forward_nodes : inverse_nodes, &basis};
    return matrix_make(&modes->workspace->tables, axis == modes->problem->dims - 1, &rule);
}

static void open_axis(Modes *modes, int a) {
    const Problem *problem = modes->problem;
    Basis basis = {lattice_of_grid(problem, a), problem->plan.cells[a], problem->spacing[a]};
    for (int end = 0; end < 2; end++)
        basis.is_held[end] = modes->holds_sides && problem->sides[a][end] == SIDE_FIXED;
    int64_t period = 8 * (int64_t)basis.grid.cells;
    SCOPED(memory_free)
    double *turns = basis.turns =
        queue_calloc(modes->simulation->queue, period + basis.modes, sizeof(double));
    if (!turns) return;
    double *wavenumbers = turns + period;
    for (int64_t n = 0; n < period; n++) turns[n] = cos_turns((double)n / (double)period);
    for (int m = 0; m < basis.modes; m++) wavenumbers[m] = wavenumber(&basis, m);
    basis.inputs = basis.grid.cells + 2 * modes->holds_sides;
    modes->evolving.modes[a] = basis.modes;
    modes->evolving.wavenumbers[a] =
        tables_add(&modes->workspace->tables, wavenumbers, sizeof(double) * (size_t)basis.modes);
    modes->forward.axes[a] = make_matrix(modes, a, basis, true, 0);
    modes->inverse.axes[a] = make_matrix(modes, a, basis, false, 0);
    if (has_slope(modes))
        modes->forward_slopes[a] = make_matrix(modes, a, basis, true, modes->holds_sides ? 2 : 1);
    if (problem_stores_velocity(problem)) modes->inverse_slopes[a] = make_matrix(modes, a, basis, false, 1);
}

static void open_modes(void *state) {
    Modes *modes = state;
    modes->forward.dims = modes->inverse.dims = modes->problem->dims;
    for (int a = 0; a < modes->problem->dims; a++) open_axis(modes, a);
}

static void add_to(Modes *modes, const int sizes[MAX_DIMS], View target, View term) {
    int dims = modes->problem->dims;
    RUN(modes->simulation, combine, box_rows(modes->simulation->batch.samples, dims, sizes), target,
        sizes[dims - 1], target, 1, term, 1);
}

// Copies the start and appends its values on the sides. The last axis goes first, so that corners are filled
// too.
static View start_with_sides(Modes *modes) {
    const Batch *batch = &modes->simulation->batch;
    int dims = modes->problem->dims, sizes[MAX_DIMS];
    memcpy(sizes, modes->problem->shape, sizeof sizes);
    RUN(modes->simulation, combine, box_rows(batch->samples, dims, sizes), modes->with_sides, sizes[dims - 1],
        .y = batch->maps[MAP_INITIAL], .y_weight = 1);
    for (int a = dims - 1; a >= 0; a--) {
        Extrapolation job = {modes->with_sides, a, sizes[a], sizes[dims - 1]};
        weigh_side(&job);
        sizes[a] = 1;
        simulation_run(modes->simulation, extrapolate_operation, box_rows(batch->samples, dims, sizes), &job);
        sizes[a] = job.cells + 2;
    }
    return modes->with_sides;
}

static void load(void *state) {
    Modes *modes = state;
    const Batch *batch = &modes->simulation->batch;
    Evolving *evolving = &modes->evolving;
    View start = modes->holds_sides ? start_with_sides(modes) : batch->maps[MAP_INITIAL];
    transform_into(modes->simulation, &modes->forward, &modes->scratch, start, evolving->start);
    for (int a = 0; has_slope(modes) && a < modes->problem->dims; a++) {
        Transform transform = modes->forward;
        transform.axes[a] = modes->forward_slopes[a];
        transform_into(modes->simulation, &transform, &modes->scratch,
                       modes->holds_sides ? start : batch->motion[a], a ? evolving->target : evolving->slope);
        if (a) add_to(modes, evolving->modes, evolving->slope, evolving->target);
    }
}

// A velocity is the gradient of a potential, which is evolved once, for component 0, and reused by the
// others.
static View read_field(void *state, const Output *output, int frame, int component) {
    Modes *modes = state;
    const Problem *problem = modes->problem;
    const Batch *batch = &modes->simulation->batch;
    View work = modes->workspace->work;
    int field = output->index;
    modes->evolving.time = problem_frame_time(problem, frame);
    modes->evolving.integrates = field > 0;
    if (component == 0)
        simulation_run(modes->simulation, *problem->equation->evolve,
                       box_rows(batch->samples, problem->dims, modes->evolving.modes), &modes->evolving);
    Transform transform = modes->inverse;
    if (field) transform.axes[component] = modes->inverse_slopes[component];
    transform_into(modes->simulation, &transform, &modes->scratch, modes->evolving.target, work);
    if (field ? problem->starts_moving : modes->holds_sides)
        add_to(modes, problem->shape, work, field ? batch->motion[component] : batch->maps[MAP_INITIAL]);
    return work;
}

const Propagator modes_propagator = {lay_out, open_modes, load, read_field};
