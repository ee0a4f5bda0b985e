// The CPU's tuned stepper for 2D acoustics, compiled for each instruction set as VARIANT.
//
// Several time levels go down the rows together, each one row behind the last, so that a row is fetched once
// for all of them. Threads take a band of rows each: first the trapezoid (a, b) that needs no other band,
// then the gap (:) at its end. The last gap wraps round to the first rows.
//
//     level 2     : : : a a a a a a : : : : : : b b b b b b : : :
//     level 1     : : a a a a a a a a : : : : b b b b b b b b : :
//     level 0     : a a a a a a a a a a : : b b b b b b b b b b :
//     rows ->     |---- thread a's band ---|--- thread b's band --|
#include "kernels/cpu/lanes.h"
#include "kernels/cpu/team.h"
#include "kernels/cpu/variants.h"

enum { MOST_LEVELS = 16, L1_BYTES = 32 << 10, L2_BYTES = 384 << 10, SMALLEST_BAND = 16 };

typedef struct {
    Lanes lanes;
    const Batch *batch;
    int64_t sample;
    int length, starts[LANES]; // of a row, and of each lane in it
    int bands, levels;
    int components;        // to write back
    const double *weights; // of each level, if it sums
    View sum;
} Sweep;

static Medium medium_of(const Grid *grid) {
    return grid->faces_vary ? FACES_VARY : grid->cells_vary ? CELLS_VARY : UNIFORM;
}

static int64_t columns_of(const Grid *grid) {
    return (grid->axes[1].extent + LANES - 1) / LANES;
}

static size_t row_bytes(const Grid *grid) {
    return (size_t)columns_of(grid) *
           (sizeof(Column) + (size_t)coefficient_count(medium_of(grid)) * sizeof(Vector));
}

static size_t state_bytes(const Grid *grid, const Problem *problem) {
    (void)problem;
    return (size_t)grid->axes[0].extent * (row_bytes(grid) + (size_t)columns_of(grid) * sizeof(Vector));
}

static const char *misfit(const Grid *grid, const Device *device) {
    (void)device;
    return columns_of(grid) < 3 ? "the rows are too short" : NULL;
}

// ---- Between the solver's rows and the lanes

INLINE void move_row(const Sweep *sweep, float *row, Vector *vectors, int64_t stride, bool to_lanes) {
    // Blocks leave out the last column, which may wrap; the last block overlaps the one before.
    int64_t columns = sweep->lanes.columns, whole = columns - 1 < LANES ? 0 : columns - 1;
    for (int64_t next = 0; next < whole; next += LANES) {
        int64_t j = next + LANES > whole ? whole - LANES : next;
        Vector block[LANES];
        for (int l = 0; l < LANES; l++)
            if (to_lanes)
                block[l] = *(LooseVector *)(row + sweep->starts[l] + j);
            else
                block[l] = vectors[(j + l) * stride];
        vector_transpose(block);
        for (int l = 0; l < LANES; l++)
            if (to_lanes)
                vectors[(j + l) * stride] = block[l];
            else
                *(LooseVector *)(row + sweep->starts[l] + j) = block[l];
    }
    for (int64_t j = whole; j < columns; j++)
        for (int l = 0; l < LANES; l++) {
            float *cell = row + (sweep->starts[l] + j < sweep->length ? sweep->starts[l] + j : 0);
            if (to_lanes)
                vectors[j * stride][l] = *cell;
            else
                *cell = vectors[j * stride][l];
        }
}

static float *solver_row(const Sweep *sweep, const View *view, int64_t r) {
    return (float *)view->first + sweep->sample * view->sample_stride + r * view->stride[0];
}

static void load_share(void *context, int member, int members) {
    const Sweep *sweep = context;
    const Lanes *lanes = &sweep->lanes;
    const View *views[] = {&sweep->batch->cell, &sweep->batch->face[0], &sweep->batch->face[1]};
    int64_t count = coefficient_count(lanes->medium), end = share_start(lanes->rows, member + 1, members);
    for (int64_t r = share_start(lanes->rows, member, members); r < end; r++) {
        LaneRow line = lane_row(lanes, r);
        for (int f = 0; f < 3; f++)
            move_row(sweep, solver_row(sweep, &sweep->batch->fields[f], r), (Vector *)line.cells + f, 3,
                     true);
        for (int c = 0; c < count; c++)
            move_row(sweep, solver_row(sweep, views[c], r), (Vector *)line.coefficients + c, count, true);
    }
}

static void save_share(void *context, int member, int members) {
    const Sweep *sweep = context;
    int64_t end = share_start(sweep->lanes.rows, member + 1, members);
    for (int64_t r = share_start(sweep->lanes.rows, member, members); r < end; r++)
        for (int f = 0; f < sweep->components; f++)
            move_row(sweep, solver_row(sweep, &sweep->batch->fields[f], r),
                     (Vector *)lane_row(&sweep->lanes, r).cells + f, 3, false);
}

static void move_sum(const Sweep *sweep, int member, int members, bool to_lanes) {
    int64_t end = share_start(sweep->lanes.rows, member + 1, members);
    for (int64_t r = share_start(sweep->lanes.rows, member, members); r < end; r++)
        move_row(sweep, solver_row(sweep, &sweep->sum, r), lane_row(&sweep->lanes, r).sum, 1, to_lanes);
}

static void load_sum(void *context, int member, int members) {
    move_sum(context, member, members, true);
}

static void save_sum(void *context, int member, int members) {
    move_sum(context, member, members, false);
}

// ---- The order of the rows

// Calls `function` on a copy of the lanes whose medium and summing are constants, which also frees it from
// aliasing.
#define SPECIALISED(function, sweep, level, sums, ...)                                                       \
    ((sweep)->lanes.medium == UNIFORM                                                                        \
         ? function(fixed(&(Lanes){0}, sweep, UNIFORM, level, sums), __VA_ARGS__)                            \
     : (sweep)->lanes.medium == CELLS_VARY                                                                   \
         ? function(fixed(&(Lanes){0}, sweep, CELLS_VARY, level, sums), __VA_ARGS__)                         \
         : function(fixed(&(Lanes){0}, sweep, FACES_VARY, level, sums), __VA_ARGS__))

INLINE const Lanes *fixed(Lanes *copy, const Sweep *sweep, Medium medium, int64_t level, bool is_summing) {
    *copy = sweep->lanes;
    copy->medium = medium;
    copy->is_summing = is_summing;
    for (int i = 0; is_summing && i < 2; i++)
        copy->weights[i] = level + i < sweep->levels ? (float)sweep->weights[level + i] : 0;
    return copy;
}

static __attribute__((noinline)) void update_row(const Sweep *sweep, int64_t r, int64_t level,
                                                 bool kicks_below) {
    int64_t rows = sweep->lanes.rows, here = r < rows ? r : r - rows, below = here + 1 < rows ? here + 1 : 0;
    if (sweep->weights)
        SPECIALISED(lanes_update_row, sweep, level, true, here, below, kicks_below);
    else
        SPECIALISED(lanes_update_row, sweep, level, false, here, below, kicks_below);
}

static __attribute__((noinline)) void update_quartet(const Sweep *sweep, int64_t r) {
    SPECIALISED(lanes_update_quartet, sweep, 0, false, r);
}

static __attribute__((noinline)) void update_summing_quartet(const Sweep *sweep, int64_t r, int64_t level) {
    SPECIALISED(lanes_update_quartet, sweep, level, true, r);
}

static int64_t clamp(int64_t value, int64_t low, int64_t high) {
    return value < low ? low : value > high ? high : value;
}

// Level t of a band's trapezoid covers rows first + t + 1 to end - t - 2.
typedef struct {
    int64_t first, end;
} Band;

// Rows r and r + 1 at level t, and the rows before them at the next, as far as they are in the trapezoid.
static void update_two_levels(const Sweep *sweep, Band band, int64_t r, int64_t t) {
    if (t + 1 < sweep->levels && r > band.first + t + 3 && r < band.end - t - 2) {
        if (sweep->weights)
            update_summing_quartet(sweep, r, t);
        else
            update_quartet(sweep, r);
        return;
    }
    for (int64_t level = t; level < t + 2 && level < sweep->levels; level++, r--)
        for (int64_t row = r; row < r + 2; row++) {
            if (row == band.first + level + 1) lanes_kick_faces(&sweep->lanes, row);
            if (row > band.first + level && row < band.end - level - 1) update_row(sweep, row, level, true);
        }
}

static void sweep_trapezoid(void *context, int member, int members) {
    (void)members;
    const Sweep *sweep = context;
    if (member >= sweep->bands) return;
    Band band = {share_start(sweep->lanes.rows, member, sweep->bands),
                 share_start(sweep->lanes.rows, member + 1, sweep->bands)};
    // A group of levels shares rows through the first cache, and the groups share a stretch through the
    // second.
    int64_t bytes = (int64_t)row_bytes(&sweep->batch->grid) +
                    (sweep->weights ? sweep->lanes.columns * (int64_t)sizeof(Vector) : 0);
    int64_t group = clamp((L1_BYTES / bytes >= 3 ? L1_BYTES : L2_BYTES) / bytes - 2, 2, MOST_LEVELS) / 2 * 2;
    int64_t stretch = clamp(L2_BYTES / bytes - sweep->levels, 8, 64) / 2 * 2;
    for (int64_t top = band.first; top < band.end; top += stretch)
        for (int64_t from = 0; from < sweep->levels; from += group)
            for (int64_t lead = top; lead < top + stretch; lead += 2)
                for (int64_t t = from; t < from + group && t < sweep->levels; t += 2)
                    update_two_levels(sweep, band, lead - t, t);
}

static void sweep_gap(void *context, int member, int members) {
    (void)members;
    const Sweep *sweep = context;
    if (member >= sweep->bands) return;
    int64_t end = share_start(sweep->lanes.rows, member + 1, sweep->bands);
    for (int64_t t = 0; t < sweep->levels; t++)
        for (int64_t r = end - t - 1; r <= end + t; r++) update_row(sweep, r, t, r < end + t);
}

static Sweep sweep_of(const Simulation *simulation, int sample) {
    const Grid *grid = &simulation->batch.grid;
    Sweep sweep = {.batch = &simulation->batch, .sample = sample, .length = grid->axes[1].extent};
    size_t offset = (size_t)sample * state_bytes(grid, simulation->problem);
    Lanes *lanes = &sweep.lanes;
    *lanes = (Lanes){.state = (Column *)((char *)simulation->stepper_state + offset),
                     .rows = grid->axes[0].extent,
                     .columns = columns_of(grid),
                     .medium = medium_of(grid)};
    lanes->coefficients = (Vector *)(lanes->state + lanes->rows * lanes->columns);
    lanes->sum = lanes->coefficients + lanes->rows * lanes->columns * coefficient_count(lanes->medium);
    int shorter = (int)lanes->columns - 1, long_lanes = sweep.length - LANES * shorter;
    lanes->long_lanes = (Mask){FOR_LANES(LANE_ITSELF)} < long_lanes;
    for (int l = 0; l < LANES; l++) sweep.starts[l] = l * shorter + (l < long_lanes ? l : long_lanes);
    sweep.bands = (int)clamp(lanes->rows / SMALLEST_BAND, 1, team_size(simulation->queue->state));
    lanes->uniform_cell = (Vector){0} + *solver_row(&sweep, &sweep.batch->cell, 0);
    return sweep;
}

static void begin(Simulation *simulation) {
    for (int sample = 0; sample < simulation->batch.samples; sample++) {
        Sweep sweep = sweep_of(simulation, sample);
        team_run(simulation->queue->state, FLOAT32, load_share, &sweep);
    }
}

static void advance_summing(Simulation *simulation, int64_t steps, const double *weights, View sum) {
    Team *team = simulation->queue->state;
    for (int sample = 0; sample < simulation->batch.samples; sample++) {
        Sweep sweep = sweep_of(simulation, sample);
        sweep.sum = sum;
        if (weights) team_run(team, FLOAT32, load_sum, &sweep);
        // The gaps grow with the levels and are slower, so thin bands take few.
        int64_t most_levels = clamp(sweep.lanes.rows / sweep.bands / 32 * 2, 2, MOST_LEVELS);
        for (int64_t left = steps; left > 0 && !queue_halted(simulation->queue); left -= sweep.levels) {
            sweep.levels = (int)clamp(left, 1, most_levels);
            sweep.weights = weights ? weights + (steps - left) : NULL;
            team_run(team, FLOAT32, sweep_trapezoid, &sweep);
            team_run(team, FLOAT32, sweep_gap, &sweep);
        }
        if (weights) team_run(team, FLOAT32, save_sum, &sweep);
    }
}

static void advance(Simulation *simulation, int64_t steps) {
    advance_summing(simulation, steps, NULL, (View){0});
}

static void reveal(Simulation *simulation, int components) {
    for (int sample = 0; sample < simulation->batch.samples; sample++) {
        Sweep sweep = sweep_of(simulation, sample);
        sweep.components = components;
        team_run(simulation->queue->state, FLOAT32, save_share, &sweep);
    }
}

const Stepper VARIANT = {
    "blocked",      BLOCKED_SUPPORT,    .misfit = misfit, .state_bytes = state_bytes,
    .begin = begin, .advance = advance, .reveal = reveal, .advance_summing = advance_summing};
