#include "kernels/cpu/padded.h"

#include "kernels/core/neighbours.h"
#include "kernels/equations/heat/heat.h"

enum { CACHE_LINE = 16 /* floats */, PAGE = 1024 /* floats */, FEWEST_LANES = 4, MOST_LANES = 16 };

static int64_t round_up(int64_t value, int64_t multiple) {
    return (value + multiple - 1) / multiple * multiple;
}

// A stride that puts neighbours in different sets of the cache. A long one also keeps them far apart within a
// page, where a load would wait for an unrelated store.
static int64_t spaced(int64_t size) {
    if (size >= 4 * PAGE) return round_up(size - PAGE / 2, PAGE) + PAGE / 2 + 2 * CACHE_LINE;
    return round_up(size, 4 * CACHE_LINE) + 2 * CACHE_LINE;
}

static int width_of(const Padded *padded, int a) {
    return a == COLUMNS ? padded->lanes : 1;
}

static PaddedAxis axis_of(const Padded *padded, const Grid *grid, int a) {
    if (a < first_axis(grid->dims)) return (PaddedAxis){.cells = 1, .places = 1, .high_start = 1};
    const Axis *axis = &grid->axes[a - first_axis(grid->dims)];
    int width = width_of(padded, a);
    // The doubled face of a folded free side expects a 0 beyond it.
    float free_sign = axis->wraps && padded->faces_vary ? 0 : -1;
    PaddedAxis own = {axis->cells,
                      (axis->cells + width - 1) / width,
                      (padded->reach + width - 1) / width,
                      axis->low == SIDE_PERIODIC,
                      {axis->low == SIDE_FREE ? free_sign : 1, axis->high == SIDE_FREE ? free_sign : 1}};
    own.low_end = axis->before ? (axis->before + width - 1) / width : -own.margin;
    own.high_start =
        axis->after ? max_int(own.low_end, (axis->cells - axis->after - grid->radius) / width) : own.places;
    return own;
}

static int strip_places(const PaddedAxis *axis) {
    return strip_index(axis, axis->places);
}

// Counts floats, and hands them out if it has any.
typedef struct {
    float *memory;
    int64_t used;
} Room;

static float *take(Room *room, int64_t size) {
    float *piece = room->memory ? room->memory + room->used : NULL;
    room->used += size ? spaced(size) : 0;
    return piece;
}

// With records of so many vectors. It covers only the strips of the axis `strips`, if that is one.
static Array take_array(Room *room, const Padded *padded, int record, int strips) {
    int counts[MAX_DIMS], margins[MAX_DIMS];
    for (int a = 0; a < MAX_DIMS; a++) {
        margins[a] = a == strips ? 0 : padded->axes[a].margin;
        counts[a] = a == strips ? strip_places(&padded->axes[a]) : padded->axes[a].places + 2 * margins[a];
    }
    // The ghosts after one plane's rows and those before the next one's share a column, if they fit.
    int columns = counts[COLUMNS] - (strips != COLUMNS && 2 * padded->reach <= padded->lanes);
    Array array = {.stride[ROWS] = (int64_t)record * padded->lanes};
    array.stride[COLUMNS] = spaced(counts[ROWS] * array.stride[ROWS]);
    array.stride[PLANES] = (columns + (columns % 8 == 0)) * array.stride[COLUMNS];
    int64_t size = (counts[PLANES] - 1) * array.stride[PLANES] + counts[COLUMNS] * array.stride[COLUMNS];
    array.first = take(room, counts[PLANES] && counts[ROWS] && counts[COLUMNS] ? size : 0);
    if (array.first) array.first = array_at(&array, margins);
    return array;
}

static void take_arrays(Room *room, Padded *padded, const Grid *grid) {
    take(room, sizeof(Padded) / sizeof(float) + 1);
    for (int a = 0; a < MAX_DIMS; a++) padded->axes[a] = axis_of(padded, grid, a);
    padded->fields = take_array(room, padded, padded->diffuses ? 2 : 1 + grid->dims, -1);
    int64_t column = (int64_t)padded->axes[ROWS].places * padded->lanes;
    padded->coefficients = padded->cells_vary
                               ? take_array(room, padded, 1 + padded->faces_vary * grid->dims, -1)
                               : (Array){take(room, column), {[ROWS] = padded->lanes}};
    for (int a = 0; a < MAX_DIMS; a++) {
        int64_t tables = (int64_t)strip_places(&padded->axes[a]) * 2 * LAYER_TABLES;
        padded->axes[a].tables = take(room, tables * width_of(padded, a));
        padded->memory[a] = take_array(room, padded, 2, a);
    }
}

static Padded padded_for(const Problem *problem, int lanes) {
    // Ghost cells make the sides, so coefficients that vary only by folding need not be kept.
    Problem mirroring = *problem;
    mirroring.engine = ENGINE_REFERENCE;
    Grid unfolded = grid_from_problem(&mirroring);
    return (Padded){.lanes = lanes,
                    .dims = unfolded.dims,
                    .radius = unfolded.radius,
                    .reach = 2 * unfolded.radius - 1,
                    .cells_vary = unfolded.cells_vary,
                    .faces_vary = unfolded.faces_vary,
                    .is_long = unfolded.layer == LAYER_LONG,
                    .diffuses = problem->equation == &heat_equation};
}

// The most for any instruction set.
size_t padded_bytes(const Grid *grid, const Problem *problem) {
    int64_t most = 0;
    for (int lanes = FEWEST_LANES; lanes <= MOST_LANES; lanes *= 2) {
        Padded padded = padded_for(problem, lanes);
        Room room = {0};
        take_arrays(&room, &padded, grid);
        most = room.used > most ? room.used : most;
    }
    return sizeof(float) * (size_t)most;
}

Padded *padded_sample(const Simulation *simulation, int sample) {
    Padded *first = simulation->stepper_state;
    return (Padded *)((char *)first + (size_t)sample * first->bytes);
}

// For the face or the cell at this index of the grid's axis `a`.
static float table_value(const Batch *batch, int sample, int a, int i, bool at_cells, LayerTable table) {
    const Grid *grid = &batch->grid;
    const Axis *axis = &grid->axes[a];
    if (!at_cells) i = neighbour(axis, i, true).index;
    bool absorbs = i >= 0 && (i < axis->before || (i >= axis->cells - axis->after && i < axis->cells));
    bool remembers = absorbs && i >= grid->radius && i < axis->cells - grid->radius;
    if (!(table == LAYER_LEFT ? absorbs : remembers)) return table == LAYER_LEFT;
    return layer_table(batch, (Row){sample}, a, at_cells,
                       table)[i < axis->before ? i : i - axis->cells + 2 * grid->layer_cells];
}

static void widen_tables(const Padded *padded, const Batch *batch, int sample, int a) {
    const PaddedAxis *axis = &padded->axes[a];
    int width = width_of(padded, a);
    for (int place = -axis->margin; place < axis->places; place++)
        for (int n = 0; is_in_strip(axis, place) && n < 2 * LAYER_TABLES * width; n++) {
            int i = min_int(max_int(place * width + n % width, -padded->reach), axis->cells - 1);
            bool at_cells = n / width >= LAYER_TABLES;
            place_tables(axis, place, width)[n] =
                table_value(batch, sample, a - first_axis(padded->dims), at_cells ? i : i + padded->radius,
                            at_cells, (LayerTable)(n / width % LAYER_TABLES));
        }
}

static void lay_out_sample(Padded *padded, const Simulation *simulation, int sample) {
    const Batch *batch = &simulation->batch;
    const Grid *grid = &batch->grid;
    for (int j = 0; j < MAX_RADIUS; j++) padded->weights[j] = (float)grid->weights[j];
    Room room = {(float *)padded};
    take_arrays(&room, padded, grid);

    float *layer = padded->axes[PLANES].tables;
    simulation->queue->device.backend->clear(simulation->queue, layer,
                                             sizeof(float) * (size_t)(room.memory + room.used - layer));
    for (int a = first_axis(grid->dims); a < MAX_DIMS; a++) widen_tables(padded, batch, sample, a);
    for (int64_t n = 0; !padded->cells_vary && n < (int64_t)padded->axes[ROWS].places * padded->lanes; n++)
        padded->coefficients.first[n] = *view_row(&batch->cell, (Row){sample});
}

void padded_lay_out(const Simulation *simulation, int lanes) {
    Padded form = padded_for(simulation->problem, lanes);
    form.bytes = padded_bytes(&simulation->batch.grid, simulation->problem);
    for (int sample = 0; sample < simulation->batch.samples; sample++) {
        Padded *padded = (Padded *)((char *)simulation->stepper_state + (size_t)sample * form.bytes);
        *padded = form;
        lay_out_sample(padded, simulation, sample);
    }
}
