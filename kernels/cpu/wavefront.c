// The CPU's tuned stepper for acoustics and heat in float32, at any order and with any side, in 2D and 3D.
// This file orders the tiles; tiles.c steps them.
//
// A step needs the one before it only within the stencil's reach. So several levels go down an axis together,
// each that far behind the last, and a row is fetched once for all of them. Threads take a band of the first
// axis each: first the trapezoid that needs no other band, then the gap (:) at its end. A periodic axis has a
// gap where it wraps round.
//
//     level 3     1 2 2 2 3 3 3 : : : : : : : : 2 2 3 3 3 4 4 4 4      1, 2, ...  the tiles of a trapezoid,
//     level 2     1 1 2 2 2 3 3 3 : : : : : : 1 2 2 2 3 3 3 4 4 4                 in their order
//     level 1     1 1 1 2 2 2 3 3 3 : : : : 1 1 1 2 2 2 3 3 3 4 4
//     level 0     1 1 1 1 2 2 2 3 3 3 : : 1 1 1 1 1 2 2 2 3 3 3 4
//     rows ->     |---- one thread ----|-------- another -------|
//
// In 3D the second axis is cut in the same way, so that the planes in flight are narrow enough for the cache.
#include "kernels/cpu/team.h"
#include "kernels/cpu/variants.h"
#include "kernels/equations/heat/heat.h"

#include <stdlib.h>
#include <string.h>

enum { FEWEST_CELLS = 2 * MAX_RADIUS, SMALLEST_BAND = 16, MOST_LEVELS = 16, MOST_LINE_SUMS = 1 << 22 };
enum { ROWS_A_TRANSFER = 16 };

typedef struct {
    Pass pass;
    int bands, most_levels;
    int tile[COLUMNS]; // places on each outer axis
} Schedule;

// ---- The order of the tiles

// Part of an outer axis. With each level, an end moves in by the stencil's reach, stays, or moves out.
typedef struct {
    int first, end;
    int first_moves, end_moves; // 1, 0 or -1
} Stretch;

static Stretch trapezoid_of(const PaddedAxis *axis, int band, int bands) {
    return (Stretch){(int)share_start(axis->places, band, bands),
                     (int)share_start(axis->places, band + 1, bands), axis->wraps || band > 0,
                     axis->wraps || band + 1 < bands};
}

static Stretch gap_after(Stretch trapezoid) {
    return (Stretch){trapezoid.end, trapezoid.end, -trapezoid.end_moves, -trapezoid.end_moves};
}

static int first_at(Stretch stretch, int moved) {
    return stretch.first + stretch.first_moves * moved;
}

static int end_at(Stretch stretch, int moved) {
    return stretch.end - stretch.end_moves * moved;
}

// Sets one axis of the tile that starts at `lead` before its lag. It may run past a periodic end. Returns
// whether it has any places.
static bool place_tile(const Schedule *schedule, Stretch stretch, int a, int lead, int level, Tile *tile) {
    int reach = schedule->pass.padded->axes[a].margin, moved = (level + 1) * reach;
    int first = first_at(stretch, moved), end = end_at(stretch, moved), from = lead - level * reach;
    tile->from[a] = max_int(from, first);
    tile->to[a] = min_int(from + schedule->tile[a], end);
    // The faces around a trapezoid's first cell are its own to kick, and so not the gap's before it.
    tile->kick_from[a] = tile->from[a] - (from <= first && stretch.first_moves >= 0 ? reach : 0);
    tile->kick_to[a] = min_int(tile->to[a], end - (stretch.end_moves < 0 ? reach : 0));
    return tile->from[a] < tile->to[a];
}

// Splits it where it runs past a periodic end, on this axis and the later ones.
static void step_wrapping(const Pass *pass, const Tile *tile, int a, int level) {
    const PaddedAxis *axis = &pass->padded->axes[a];
    if (a == COLUMNS) {
        pass->padded->kernels->step(pass, tile, level);
        return;
    }
    Tile part = *tile;
    part.to[a] = min_int(tile->to[a], axis->places);
    part.kick_to[a] = min_int(tile->kick_to[a], axis->places);
    if (part.from[a] < part.to[a]) step_wrapping(pass, &part, a + 1, level);
    if (tile->to[a] <= axis->places) return;
    part.from[a] = max_int(tile->from[a] - axis->places, 0);
    part.kick_from[a] = part.from[a] ? part.from[a] : -axis->margin;
    part.to[a] = tile->to[a] - axis->places;
    part.kick_to[a] = tile->kick_to[a] - axis->places;
    step_wrapping(pass, &part, a + 1, level);
}

// With whole rows; its outer axes are still to be set.
static Tile full_width(const Padded *padded) {
    const PaddedAxis *axis = &padded->axes[COLUMNS];
    return (Tile){
        .to[COLUMNS] = axis->places, .kick_from[COLUMNS] = -axis->margin, .kick_to[COLUMNS] = axis->places};
}

static void sweep_stretches(const Schedule *schedule, const Stretch stretches[COLUMNS]) {
    const Pass *pass = &schedule->pass;
    Tile tile = full_width(pass->padded);
    int first[COLUMNS], end[COLUMNS], lead[COLUMNS];
    for (int a = 0; a < COLUMNS; a++) {
        int reach = pass->padded->axes[a].margin;
        first[a] = first_at(stretches[a], reach);
        end[a] = end_at(stretches[a], pass->levels * reach) + (pass->levels - 1) * reach;
    }
    for (lead[ROWS] = first[ROWS]; lead[ROWS] < end[ROWS]; lead[ROWS] += schedule->tile[ROWS])
        for (lead[PLANES] = first[PLANES]; lead[PLANES] < end[PLANES]; lead[PLANES] += schedule->tile[PLANES])
            for (int level = 0; level < pass->levels; level++)
                if (place_tile(schedule, stretches[PLANES], PLANES, lead[PLANES], level, &tile) &&
                    place_tile(schedule, stretches[ROWS], ROWS, lead[ROWS], level, &tile))
                    step_wrapping(pass, &tile, PLANES, level);
}

static void sweep_band(const Schedule *schedule, int band, bool is_gap) {
    if (band >= schedule->bands) return;
    const Padded *padded = schedule->pass.padded;
    int banded = first_axis(padded->dims), other = PLANES + ROWS - banded;
    Stretch stretches[COLUMNS];
    stretches[banded] = trapezoid_of(&padded->axes[banded], band, schedule->bands);
    stretches[other] = trapezoid_of(&padded->axes[other], 0, 1);
    if (is_gap) stretches[banded] = gap_after(stretches[banded]);
    sweep_stretches(schedule, stretches);
    if (!stretches[other].end_moves) return;
    stretches[other] = gap_after(stretches[other]);
    sweep_stretches(schedule, stretches);
}

static void sweep_trapezoids(void *context, int member, int members) {
    (void)members;
    sweep_band(context, member, false);
}

static void sweep_gaps(void *context, int member, int members) {
    (void)members;
    sweep_band(context, member, true);
}

static void record_share(void *context, int member, int members) {
    const Pass *pass = context;
    int64_t count = pass->receivers.point_count;
    pass->padded->kernels->record(pass, share_start(count, member, members),
                                  share_start(count, member + 1, members));
}

static int within(int64_t value, int low, int high) {
    return value < low ? low : value > high ? high : (int)value;
}

// The sizes change the speed, and never the bits.
static void size_schedule(Schedule *schedule, int threads) {
    const Padded *padded = schedule->pass.padded;
    int first = first_axis(padded->dims);
    int band = max_int(SMALLEST_BAND, 3 * padded->reach);
    schedule->bands = within(padded->axes[first].cells / band, 1, threads);
    int levels = padded->dims == 2 ? MOST_LEVELS : within(8 / padded->radius, 2, MOST_LEVELS);
    schedule->tile[PLANES] = padded->dims == 2 ? 1 : padded->radius;
    schedule->tile[ROWS] = padded->dims == 2 ? 64 : 32;
    // A trapezoid's ends must not meet. Between two threads' gaps they stay a reach apart, since a sweep
    // loads that far beyond its tile even where it kicks nothing.
    for (int a = first; a < COLUMNS; a++) {
        int bands = a == first ? schedule->bands : 1, top = bands > 1 ? padded->reach : 1;
        if (bands > 1 || padded->axes[a].wraps)
            levels = min_int(levels, (padded->axes[a].cells / bands - top) / (2 * padded->reach));
    }
    schedule->most_levels = within(MOST_LINE_SUMS / (schedule->pass.receivers.line_count + 1), 1, levels);
}

// ---- The stepper

static Pass pass_of(const Simulation *simulation, int sample, const Outlet *outlets, int count) {
    return (Pass){padded_sample(simulation, sample), &simulation->batch, sample, .outlets = outlets,
                  .outlet_count = count};
}

static bool list_points(Pass *pass) {
    const Survey *survey = &pass->batch->survey;
    if (!survey->runs) return true;
    const RunPoints *run = &survey->runs[pass->sample];
    return lines_list(&pass->emitters, &pass->batch->grid, survey->points + run->first_emitter,
                      survey->signals ? run->emitters : 0) &&
           lines_list(&pass->receivers, &pass->batch->grid, survey->points + run->first_receiver,
                      survey->receivers);
}

static void take_passes(Schedule *schedule, Simulation *simulation, int64_t steps) {
    Team *team = simulation->queue->state;
    Pass *pass = &schedule->pass;
    for (; pass->taken < steps && !queue_halted(simulation->queue); pass->taken += pass->levels) {
        pass->levels = within(steps - pass->taken, 1, schedule->most_levels);
        pass->step = simulation->step + pass->taken;
        team_run(team, FLOAT32, sweep_trapezoids, schedule);
        if (schedule->bands > 1 || pass->padded->axes[first_axis(pass->padded->dims)].wraps)
            team_run(team, FLOAT32, sweep_gaps, schedule);
        if (pass->receivers.line_count) team_run(team, FLOAT32, record_share, pass);
        pass->padded->owes_loss = pass->padded->is_long;
        if (pass->padded->diffuses) pass->padded->latest ^= pass->levels % 2;
    }
}

static void advance_feeding(Simulation *simulation, int64_t steps, const Outlet *outlets, int count) {
    for (int sample = 0; sample < simulation->batch.samples && !queue_halted(simulation->queue); sample++) {
        Schedule schedule = {pass_of(simulation, sample, outlets, count)};
        Pass *pass = &schedule.pass;
        if (list_points(pass)) {
            size_schedule(&schedule, team_size(simulation->queue->state));
            pass->line_sums =
                malloc(sizeof(float) * (size_t)(schedule.most_levels * pass->receivers.line_count + 1));
        }
        if (pass->line_sums || error_no_memory(&simulation->queue->error))
            take_passes(&schedule, simulation, steps);
        free(pass->line_sums);
        lines_free(&pass->emitters);
        lines_free(&pass->receivers);
    }
}

static void advance(Simulation *simulation, int64_t steps) {
    advance_feeding(simulation, steps, NULL, 0);
}

// A member's band, in tiles of so few rows that each array finds the records still in the cache.
static void visit_share(const Pass *pass, int member, int members,
                        void (*visit)(const Pass *, const Tile *)) {
    const Padded *padded = pass->padded;
    Stretch bands[COLUMNS];
    for (int a = 0; a < COLUMNS; a++)
        bands[a] = a == first_axis(padded->dims) ? trapezoid_of(&padded->axes[a], member, members)
                                                 : trapezoid_of(&padded->axes[a], 0, 1);
    for (int plane = bands[PLANES].first; plane < bands[PLANES].end; plane++)
        for (int row = bands[ROWS].first; row < bands[ROWS].end; row += ROWS_A_TRANSFER) {
            Tile tile = full_width(padded);
            for (int a = 0; a < COLUMNS; a++) {
                int from = tile.from[a] = a == ROWS ? row : plane;
                tile.kick_from[a] = from ? from : -padded->axes[a].margin;
                tile.kick_to[a] = tile.to[a] =
                    min_int(from + (a == ROWS ? ROWS_A_TRANSFER : 1), bands[a].end);
            }
            visit(pass, &tile);
        }
}

static void load_share(void *context, int member, int members) {
    const Pass *pass = context;
    visit_share(pass, member, members, pass->padded->kernels->load);
}

static void save_share(void *context, int member, int members) {
    const Pass *pass = context;
    visit_share(pass, member, members, pass->padded->kernels->save);
}

void wavefront_begin(Simulation *simulation, const TileKernels *kernels) {
    Queue *queue = simulation->queue;
    padded_lay_out(simulation, kernels->lanes);
    for (int sample = 0; sample < simulation->batch.samples; sample++) {
        Pass pass = pass_of(simulation, sample, NULL, 0);
        pass.padded->kernels = kernels;
        team_run(queue->state, FLOAT32, load_share, &pass);
    }
}

static void begin(Simulation *simulation) {
    wavefront_begin(simulation, cpu_variant()->tiles);
}

static void reveal(Simulation *simulation, int components) {
    const Batch *batch = &simulation->batch;
    Outlet outlets[1 + 3 * MAX_DIMS];
    int count = 0, dims = batch->grid.dims;
    for (; count < components; count++) outlets[count] = (Outlet){count, batch->fields[count]};
    for (int n = CPML_MEMORY; components > dims && n < CPML_MEMORY + 2 * dims; n++)
        if (batch->auxiliary[n].first) outlets[count++] = (Outlet){MAX_COMPONENTS + n, batch->auxiliary[n]};
    for (int sample = 0; sample < batch->samples; sample++) {
        Pass pass = pass_of(simulation, sample, outlets, count);
        team_run(simulation->queue->state, FLOAT32, save_share, &pass);
    }
}

static const char *misfit(const Grid *grid, const Device *device) {
    (void)device;
    for (int a = 0; a < grid->dims; a++) {
        // A trapezoid loses the stencil's reach at each end.
        bool is_cut = grid->axes[a].low == SIDE_PERIODIC && a < grid->dims - 1;
        if (grid->axes[a].cells < max_int(FEWEST_CELLS, is_cut ? 4 * grid->radius - 1 : 0))
            return "an axis is too short";
    }
    return NULL;
}

static double work(const Problem *problem) {
    double layer = problem_has_side(problem, SIDE_OPEN) ? 1.125 : 1;
    return (problem->dims == 3 ? 2.5 : 1) * (1 + 0.25 * problem->order) * layer;
}

const Stepper cpu_wavefront = {"wavefront",
                               .equations = {&acoustic_equation, &heat_equation},
                               .features = FOLDED_FEATURES | FEATURE_DIMS(2) | FEATURE_DIMS(3) |
                                           FEATURE_ORDER(4) | FEATURE_ORDER(6) | FEATURE_ORDER(8) |
                                           FEATURE_SIDE(SIDE_OPEN) | FEATURE_SCHEME(SCHEME_CHEBYSHEV) |
                                           FEATURE_EMITTERS | FEATURE_RECEIVERS,
                               .misfit = misfit,
                               .state_bytes = padded_bytes,
                               .begin = begin,
                               .advance = advance,
                               .reveal = reveal,
                               .advance_feeding = advance_feeding,
                               .work = work};
