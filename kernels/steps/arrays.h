// Arithmetic on whole arrays, cell by cell.
#ifndef WAVEGEN_STEPS_ARRAYS_H
#define WAVEGEN_STEPS_ARRAYS_H

#include "kernels/resample/matrix.h"
#include "kernels/steps/wave.h"

// The cells that an operation visits. steps.h has those of the mesh.
typedef struct {
    Simulation *simulation;
    Rows rows;
    int cells;  // of a row
    Wave *wave; // optional; told when its field changes
} CellBox;

#define NO_VIEW ((View){0})
#define RUN_ON(on, name, ...) extent_run(on, name##_operation, &(name##_arguments){__VA_ARGS__})

static inline void extent_run(CellBox on, Operation operation, const void *arguments) {
    simulation_run(on.simulation, operation, on.rows, arguments);
}

static inline CellBox on_grid(Simulation *simulation) {
    return (CellBox){simulation, batch_rows(&simulation->batch, OVER_DOMAIN),
                     last_axis(&simulation->batch)->size};
}

// Clears so many arrays that follow one another. They must have no margins.
static inline void arrays_clear(Simulation *simulation, View first, int count) {
    size_t bytes = (size_t)(count * first.sample_stride) * number_type_size(simulation->batch.grid.precision);
    if (bytes) queue_clear(simulation->queue, first.first, bytes);
}

static inline void array_combine(CellBox on, Combination combination) {
    combination.cells = on.cells;
    extent_run(on, combine_operation, &combination);
    if (on.wave && combination.target.first == on.wave->now.first) on.wave->has_ghosts = false;
}

// target = a x + b y. With NO_VIEW for x, that term is left out.
static inline void array_mix(CellBox on, View target, double a, View x, double b, View y) {
    array_combine(on, (Combination){target, .x = x, .x_weight = a, .y = y, .y_weight = b});
}

static inline void array_copy(CellBox on, View target, View source) {
    array_mix(on, target, 0, NO_VIEW, 1, source);
}

static inline void array_add(CellBox on, View target, double weight, View term) {
    array_mix(on, target, 1, target, weight, term);
}

// target = weight one other
static inline void array_multiply(CellBox on, View target, double weight, View one, View other) {
    array_combine(on, (Combination){target, .y = one, .y_weight = weight, .coefficient = other});
}

static inline void array_add_product(CellBox on, View target, double weight, View one, View other) {
    array_combine(on, (Combination){target, .x = target, .x_weight = 1, .y = one, .y_weight = weight,
                                    .coefficient = other});
}

#endif
