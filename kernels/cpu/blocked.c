// The CPU's tuned stepper for 2D acoustics, compiled for each instruction set as VARIANT.
//
// Lane l of a vector owns the l-th part of a row, so a cell's neighbours are whole aligned vectors. A lane
// has `columns` cells or one fewer; a short lane's last column repeats the next lane's first. Several time
// levels go down the rows together, each one row behind the last, so that a row is fetched once for all of
// them. Threads take a band of rows each: first the trapezoid that needs no other band, then the gap at its
// end.
#include "kernels/cpu/team.h"
#include "kernels/cpu/variants.h"
#include "kernels/cpu/vector.h"

enum { MOST_LEVELS = 24, L1_BYTES = 32 << 10, L2_BYTES = 384 << 10, SMALLEST_BAND = 16 };

typedef enum { UNIFORM, CELLS_VARY, FACES_VARY } Medium;

typedef struct {
    Vector p, across, along; // u of axis 0, and of axis 1
} Column;

typedef struct {
    Mask long_lanes;
    Vector uniform_cell;
    Column *state;
    Vector *coefficients; // for each column: cell; or cell, face across and face along
    const Pass *pass;
    int64_t sample, rows, columns;
    int length, starts[LANES]; // of a row, and of each lane in it
    Medium medium;
    int bands, levels;
} Sheet;

static Medium medium_of(const Grid *grid) {
    return grid->faces_vary ? FACES_VARY : grid->cells_vary ? CELLS_VARY : UNIFORM;
}

INLINE int64_t coefficient_count(Medium medium) {
    return medium == FACES_VARY ? 3 : medium == CELLS_VARY ? 1 : 0;
}

static int64_t columns_of(const Grid *grid) {
    return (grid->axes[1].extent + LANES - 1) / LANES;
}

static size_t row_bytes(const Grid *grid) {
    return (size_t)columns_of(grid) *
           (sizeof(Column) + (size_t)coefficient_count(medium_of(grid)) * sizeof(Vector));
}

static size_t scratch_bytes(const Grid *grid) {
    return (size_t)grid->axes[0].extent * row_bytes(grid);
}

static const char *declines(const Problem *problem, const Grid *grid, const Device *device) {
    (void)device;
    if (problem->equation != EQUATION_ACOUSTIC || grid->dims != 2) return "it is for 2D acoustics";
    if (problem->order != 2 || problem->precision != FLOAT32) return "it is for order 2 in float32";
    if (problem_has_side(problem, SIDE_OPEN)) return "it has no absorbing layer";
    return columns_of(grid) < 3 ? "the rows are too short" : NULL;
}

// ---- Between the solver's rows and the lanes

INLINE void move_row(const Sheet *sheet, float *row, Vector *lanes, int64_t stride, bool to_lanes) {
    // Blocks leave out the last column, which may wrap; the last block overlaps the one before.
    int64_t whole = sheet->columns - 1 < LANES ? 0 : sheet->columns - 1;
    for (int64_t next = 0; next < whole; next += LANES) {
        int64_t j = next + LANES > whole ? whole - LANES : next;
        Vector block[LANES];
        for (int l = 0; l < LANES; l++)
            if (to_lanes)
                block[l] = *(LooseVector *)(row + sheet->starts[l] + j);
            else
                block[l] = lanes[(j + l) * stride];
        vector_transpose(block);
        for (int l = 0; l < LANES; l++)
            if (to_lanes)
                lanes[(j + l) * stride] = block[l];
            else
                *(LooseVector *)(row + sheet->starts[l] + j) = block[l];
    }
    for (int64_t j = whole; j < sheet->columns; j++)
        for (int l = 0; l < LANES; l++) {
            float *cell = row + (sheet->starts[l] + j < sheet->length ? sheet->starts[l] + j : 0);
            if (to_lanes)
                lanes[j * stride][l] = *cell;
            else
                *cell = lanes[j * stride][l];
        }
}

static float *solver_row(const Sheet *sheet, const View *view, int64_t r) {
    return (float *)view->first + sheet->sample * view->sample_stride + r * view->stride[0];
}

static void load_share(void *context, int member, int members) {
    const Sheet *sheet = context;
    const View *views[] = {&sheet->pass->cell, &sheet->pass->face[0], &sheet->pass->face[1]};
    int64_t count = coefficient_count(sheet->medium);
    for (int64_t r = share_start(sheet->rows, member, members);
         r < share_start(sheet->rows, member + 1, members); r++)
        for (int f = 0; f < 3 + count; f++) {
            Vector *lanes = f < 3 ? (Vector *)(sheet->state + r * sheet->columns) + f
                                  : sheet->coefficients + r * sheet->columns * count + f - 3;
            move_row(sheet, solver_row(sheet, f < 3 ? &sheet->pass->fields[f] : views[f - 3], r), lanes,
                     f < 3 ? 3 : count, true);
        }
}

static void save_share(void *context, int member, int members) {
    const Sheet *sheet = context;
    for (int64_t r = share_start(sheet->rows, member, members);
         r < share_start(sheet->rows, member + 1, members); r++)
        for (int f = 0; f < 3; f++)
            move_row(sheet, solver_row(sheet, &sheet->pass->fields[f], r),
                     (Vector *)(sheet->state + r * sheet->columns) + f, 3, false);
}

// ---- One level of one row, as in physics/updates.h

INLINE Vector kicked(Vector u, const Vector *face, Vector fall, Medium medium) {
    return medium == FACES_VARY ? vector_fma(*face, fall, u) : u + fall;
}

// Kicks the faces between this row and the one before, which must be at the same level.
static void kick_faces(const Sheet *sheet, int64_t r) {
    Column *row = sheet->state + r * sheet->columns;
    const Column *before = row - sheet->columns;
    const Vector *own = sheet->coefficients + r * sheet->columns * coefficient_count(sheet->medium);
    for (int64_t j = 0; j < sheet->columns; j++)
        row[j].across = kicked(row[j].across, own + 3 * j + 1, before[j].p - row[j].p, sheet->medium);
}

typedef struct {
    Column *restrict row, *restrict next;
    const Vector *own, *next_own;
    Vector cell;
    Vector p, u; // of the present column; u is already kicked
} Cursor;

INLINE void drift_column(Cursor *at, int64_t j, Vector u_right, Medium medium, bool kicks_next) {
    Vector below = at->next[j].across;
    if (kicks_next)
        at->next[j].across = below = kicked(below, at->next_own + 3 * j + 1, at->p - at->next[j].p, medium);
    Vector cell = medium == UNIFORM ? at->cell : at->own[j * coefficient_count(medium)];
    Vector divergence = (u_right - at->u) + (below - at->row[j].across);
    at->row[j].p = vector_fma(cell, divergence, at->p);
    at->row[j].along = at->u;
}

// The faces before the row must be kicked already; those after it are, unless `kicks_next`.
INLINE void update_columns(const Sheet *sheet, int64_t r, int64_t next_r, Medium medium, bool kicks_next) {
    int64_t columns = sheet->columns, last = columns - 1, count = coefficient_count(medium);
    Cursor at = {sheet->state + r * columns, sheet->state + next_r * columns,
                 sheet->coefficients + r * columns * count, sheet->coefficients + next_r * columns * count,
                 sheet->uniform_cell};
    Vector end = vector_select(sheet->long_lanes, at.row[last].p, at.row[last - 1].p);
    at.p = at.row[0].p;
    at.u = kicked(at.row[0].along, at.own + 2, SHUFFLE(end, end, LANE_BEFORE) - at.p, medium);
    _Pragma("GCC unroll 4") for (int64_t j = 0; j < last; j++) {
        Vector p_right = at.row[j + 1].p;
        Vector u_right = kicked(at.row[j + 1].along, at.own + 3 * j + 5, at.p - p_right, medium);
        drift_column(&at, j, u_right, medium, kicks_next);
        at.p = p_right;
        at.u = u_right;
    }
    Vector first = at.row[0].along, second = at.row[1].along;
    Vector u_right = vector_select(sheet->long_lanes, SHUFFLE(first, first, LANE_AFTER),
                                   SHUFFLE(second, second, LANE_AFTER));
    drift_column(&at, last, u_right, medium, kicks_next);
}

INLINE void update_row(const Sheet *sheet, int64_t r, int64_t next_r, bool kicks_next) {
    if (sheet->medium == UNIFORM)
        update_columns(sheet, r, next_r, UNIFORM, kicks_next);
    else if (sheet->medium == CELLS_VARY)
        update_columns(sheet, r, next_r, CELLS_VARY, kicks_next);
    else
        update_columns(sheet, r, next_r, FACES_VARY, kicks_next);
}

// ---- The order of the rows

static int64_t clamp(int64_t value, int64_t low, int64_t high) {
    return value < low ? low : value > high ? high : value;
}

// Levels [from, to) go down a stretch of the band; level t covers rows first + t + 1 to end - t - 2.
static void sweep_levels(const Sheet *sheet, int64_t first, int64_t end, int64_t top, int64_t bottom,
                         int64_t from, int64_t to) {
    for (int64_t lead = top; lead < bottom; lead++)
        for (int64_t t = from; t < to; t++) {
            int64_t r = lead - t;
            if (r == first + t + 1) kick_faces(sheet, r);
            if (r > first + t && r < end - t - 1) update_row(sheet, r, r + 1, true);
        }
}

static void sweep_trapezoid(void *context, int member, int members) {
    (void)members;
    const Sheet *sheet = context;
    if (member >= sheet->bands) return;
    int64_t first = share_start(sheet->rows, member, sheet->bands),
            end = share_start(sheet->rows, member + 1, sheet->bands);
    int64_t bytes = (int64_t)row_bytes(&sheet->pass->grid);
    // A group of levels shares rows through the first cache, and the groups share a stretch through the
    // second.
    int64_t group = L1_BYTES / bytes >= 4 ? L1_BYTES / bytes - 2 : L2_BYTES / bytes - 2;
    group = clamp(group, 2, MOST_LEVELS);
    int64_t stretch = clamp(L2_BYTES / bytes - sheet->levels, 8, 64);
    for (int64_t top = first; top < end; top += stretch)
        for (int64_t t = 0; t < sheet->levels; t += group)
            sweep_levels(sheet, first, end, top, top + stretch, t, clamp(t + group, 0, sheet->levels));
}

static void sweep_gap(void *context, int member, int members) {
    (void)members;
    const Sheet *sheet = context;
    if (member >= sheet->bands) return;
    int64_t end = share_start(sheet->rows, member + 1, sheet->bands), rows = sheet->rows;
    for (int64_t t = 0; t < sheet->levels; t++) {
        for (int64_t r = end - t - 1; r < end + t; r++) update_row(sheet, r % rows, (r + 1) % rows, true);
        update_row(sheet, (end + t) % rows, (end + t + 1) % rows, false);
    }
}

static Sheet make_sheet(const Pass *pass, void *scratch, int threads) {
    const Grid *grid = &pass->grid;
    Sheet sheet = {.state = scratch,
                   .pass = pass,
                   .rows = grid->axes[0].extent,
                   .columns = columns_of(grid),
                   .length = grid->axes[1].extent,
                   .medium = medium_of(grid)};
    sheet.coefficients = (Vector *)(sheet.state + sheet.rows * sheet.columns);
    int shorter = (int)sheet.columns - 1, long_lanes = sheet.length - LANES * shorter;
    sheet.long_lanes = (Mask){FOR_LANES(LANE_ITSELF)} < long_lanes;
    for (int l = 0; l < LANES; l++) sheet.starts[l] = l * shorter + (l < long_lanes ? l : long_lanes);
    sheet.bands = (int)clamp(sheet.rows / SMALLEST_BAND, 1, threads);
    return sheet;
}

static void advance(Queue *queue, const Problem *problem, Pass *pass, void *scratch, int64_t steps) {
    (void)problem;
    Team *team = queue->state;
    Sheet sheet = make_sheet(pass, scratch, team_size(team));
    int64_t most_levels = clamp((sheet.rows / sheet.bands - 2) / 2, 1, MOST_LEVELS);
    for (sheet.sample = 0; sheet.sample < pass->samples; sheet.sample++) {
        sheet.uniform_cell = (Vector){0} + *solver_row(&sheet, &pass->cell, 0);
        team_run(team, FLOAT32, load_share, &sheet);
        for (int64_t left = steps; left > 0 && !queue_halted(queue); left -= sheet.levels) {
            sheet.levels = (int)clamp(left, 1, most_levels);
            team_run(team, FLOAT32, sweep_trapezoid, &sheet);
            team_run(team, FLOAT32, sweep_gap, &sheet);
        }
        team_run(team, FLOAT32, save_share, &sheet);
    }
}

const Stepper VARIANT = {
    .name = "blocked", .declines = declines, .scratch_bytes = scratch_bytes, .advance = advance};
