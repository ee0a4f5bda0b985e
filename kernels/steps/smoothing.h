// A start that suits the obstacles and the jumps in density.
//
// A drawn pulse knows nothing of a wall or an interface that it reaches, and the kink that it leaves there
// has waves of every length. So such a start first diffuses a little, under the conditions that the waves
// meet:
//     p becomes exp(SMOOTHING h^2 rho div(grad / rho)) p
// That adds 4 SMOOTHING to the square of a Gaussian's width in cells. The start is then stored so.
#ifndef WAVEGEN_SMOOTHING_H
#define WAVEGEN_SMOOTHING_H

#include "kernels/render/given.h"
#include "kernels/steps/plain.h"

#define SMOOTHING 2.25
#define TOUCHING 1e-3 // a start is not smoothed if it is below this share of its peak at every wall and jump
#define JUMP 0.2      // the difference of two neighbours' densities, over their sum

// What is learnt of one sample's start.
typedef struct StartSizes {
    uint8_t octaves[GIVEN_OCTAVES]; // see GivenSizes
    uint8_t touches;
} StartSizes;

// NULL if no start is ever smoothed.
StartSizes *smoothing_lay_out(const Problem *problem, Arena *arena);
// Clears the batch's starts in solids, and smooths a drawn one that touches them or a jump in density.
void smoothing_run(Simulation *simulation, View work, StartSizes *sizes);

typedef struct {
    View source, target;
    StartSizes *sizes;
    Lattice ends[MAX_DIMS], medium[MAX_DIMS];
    bool is_odd[MAX_DIMS]; // about a solid's faces across this axis
    bool feels_density;
    double rate;
} Smoothing;

// What flows into a pack of cells through one face is `through` times the neighbour, less `out` times itself.
typedef struct {
    Pack solid, through, out;
} Inflow;

INLINE Inflow face_of(const Batch *batch, Row row, const Smoothing *job, int a, int z, int by) {
    bool is_last = a == batch->grid.dims - 1;
    Pack solid = neighbour(&batch->maps[MAP_SOLID], &job->medium[a], is_last, a, row, z, by),
         through = 1 - solid;
    if (job->feels_density) {
        Pack own = pack_load(view_row(&batch->maps[MAP_DENSITY], row) + z);
        Pack other = neighbour(&batch->maps[MAP_DENSITY], &job->medium[a], is_last, a, row, z, by);
        through *= 2 * own / (own + other + (real)1e-37); // the padding is zero
    }
    Inflow face = {solid, through, job->is_odd[a] ? through + 2 * solid : through};
    return face;
}

OPERATION void measure_start_row(const Batch *batch, Row row, const Smoothing *job) {
    note_size(row, view_row(&job->source, row), 0, last_axis(batch)->size, job->sizes[row.sample].octaves);
}

OPERATION void find_touching_row(const Batch *batch, Row row, const Smoothing *job) {
    const Map *start = &batch->recipes[row.sample].maps[MAP_INITIAL];
    StartSizes *sizes = &job->sizes[row.sample];
    if (start->smoothing > 0) raise_flag(&sizes->touches);
    if (start->cells >= 0) return; // a user's own, or a planner's
    // One that avoids inclusions must stay zero in them.
    if (start->shapes && batch->shapes[start->first_shape + start->shapes - 1].is_obstacle) return;
    int top = GIVEN_OCTAVES - 1, count = last_axis(batch)->size;
    while (top > 0 && !sizes->octaves[top]) top--;
    real least = (real)ldexp(TOUCHING, top + 1 - GIVEN_OCTAVES / 2);
    const real *values = view_row(&job->source, row), *solid = view_row(&batch->maps[MAP_SOLID], row);
    FOR_PACKS (z, row, count)
        for (int side = 0; side < 2 * batch->grid.dims; side++) {
            Inflow face = face_of(batch, row, job, side / 2, z, side % 2 ? 1 : -1);
            for (int cell = 0; cell < PACK_CELLS && z + cell < count; cell++)
                if (real_abs(values[z + cell]) > least && !solid[z + cell] &&
                    real_abs(PACK_CELL(face.through, cell) - 1) > (real)JUMP)
                    raise_flag(&sizes->touches);
        }
}

// One step of forward Euler.
OPERATION void smooth_start_row(const Batch *batch, Row row, const Smoothing *job) {
    if (!job->sizes[row.sample].touches) return;
    int dims = batch->grid.dims;
    double share = batch->recipes[row.sample].maps[MAP_INITIAL].smoothing;
    Pack rate = pack_all((real)(share > 0 ? share * job->rate : job->rate));
    FOR_PACKS (z, row, last_axis(batch)->size) {
        Pack value = pack_load(view_row(&job->source, row) + z), gain = pack_all(0);
        for (int side = 0; side < 2 * dims; side++) {
            int a = side / 2, by = side % 2 ? 1 : -1;
            Inflow face = face_of(batch, row, job, a, z, by);
            gain += face.through * neighbour(&job->source, &job->ends[a], a == dims - 1, a, row, z, by) -
                    face.out * value;
        }
        Pack fluid = 1 - pack_load(view_row(&batch->maps[MAP_SOLID], row) + z);
        pack_store(view_row(&job->target, row) + z, fluid * pack_fma(rate, gain, value));
    }
}

OPERATION void clear_solids_row(const Batch *batch, Row row, const Smoothing *job) {
    const real *solid = view_row(&batch->maps[MAP_SOLID], row);
    real *values = view_row(&job->source, row);
    FOR_CELLS (z, row, 0, last_axis(batch)->size) values[z] = solid[z] != 0 ? 0 : values[z];
}

#endif
