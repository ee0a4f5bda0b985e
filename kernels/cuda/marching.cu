// The marching stepper: cuts the grid into the bars of line.cuh's kernel, and launches it once a step.
#include "kernels/cuda/line.cuh"

extern "C" {
#include "kernels/survey/survey.h"
}

namespace {

constexpr int SHORTEST_MARCH = 16;

// A long march has fewer turns that only lead up to it, but may leave multiprocessors idle. Each holds one
// block at a time, and setting a block up takes about as long as two turns.
template <int RADIUS> March march_for(const Batch *batch, const Device *device) {
    const Axis *axes = batch->grid.axes;
    March march = {
        {0, int(divide_up(axes[1].extent, MARCH_ROWS)), int(divide_up(axes[2].extent, MARCH_COLUMNS))},
        LONGEST_MARCH,
        Weights(&batch->grid)};
    int64_t tiles = int64_t(batch->samples) * march.blocks[1] * march.blocks[2];
    auto turns = [&](int planes) {
        int64_t waves = divide_up(tiles * divide_up(axes[0].extent, planes), device->processors);
        return waves * (2 + Board<RADIUS>::LEAD + planes + 1);
    };
    for (int planes = LONGEST_MARCH; planes >= SHORTEST_MARCH; planes--)
        if (turns(planes) < turns(march.planes)) march.planes = planes;
    march.blocks[0] = int(divide_up(axes[0].extent, march.planes));
    return march;
}

template <int RADIUS> void step_samples(Queue *queue, const Batch *batch) {
    March march = march_for<RADIUS>(batch, &queue->device);
    int64_t blocks = int64_t(batch->samples) * march.blocks[0] * march.blocks[1] * march.blocks[2];
    launch(queue, batch->grid.faces_vary ? marching<RADIUS, FACES> : marching<RADIUS, CELLS>,
           {blocks, MARCH_WARPS, sizeof(Board<RADIUS>)}, *batch, march);
}

// Emitters and receivers touch few cells, and go by their row operations.
void advance(Simulation *simulation, int64_t steps) {
    void (*const by_radius[MAX_RADIUS])(Queue *, const Batch *) = {step_samples<1>, step_samples<2>,
                                                                   step_samples<3>, step_samples<4>};
    place_spare_memory(simulation);
    int64_t first = simulation->step;
    for (; simulation->step < first + steps && !queue_halted(simulation->queue); simulation->step++) {
        by_radius[simulation->batch.grid.radius - 1](simulation->queue, &simulation->batch);
        swap_with_spares(&simulation->batch);
        survey_step(simulation);
    }
    simulation->step = first; // the solver counts them
}

// Offsets within a plane have 32 bits. The layer's memory is never twice as large.
const char *misfit(const Grid *grid, const Device *) {
    bool fits = int64_t(grid->axes[1].extent) * grid->pitch <= INT32_MAX / 2;
    return fits ? nullptr : "a plane has too many cells";
}

} // namespace

const Stepper cuda_marching = {
    "marching", {&acoustic_equation}, FEATURE_DIMS(3) | ANY_ACOUSTICS, misfit, advance,
    true,       spare_memory_bytes};
