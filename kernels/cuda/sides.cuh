// What the kernels for any order and any side share: differences, mirrors and the absorbing layer.
//
// They treat a side as more cells, called ghosts, that hold the mirror image or the periodic one. Negation is
// exact, so a kick at a ghost face gives the image of the kick at the real one, bit for bit.
#ifndef WAVEGEN_CUDA_SIDES_CUH
#define WAVEGEN_CUDA_SIDES_CUH

#include "kernels/cuda/tuned.cuh"
#include "kernels/equations/acoustic/cpml.h"

constexpr Features ANY_ACOUSTICS = FOLDED_FEATURES | FEATURE_ORDER(4) | FEATURE_ORDER(6) | FEATURE_ORDER(8) |
                                   FEATURE_SIDE(SIDE_OPEN) | FEATURE_SCHEME(SCHEME_CHEBYSHEV) |
                                   FEATURE_EMITTERS | FEATURE_RECEIVERS;

constexpr int QUAD = 4; // the cells of a row that a thread has: one load of 128 bits

// How many cells away a step feels the pressure.
__host__ __device__ constexpr int step_reach(int radius) {
    return 2 * radius - 1;
}

struct Weights {
    float of[MAX_RADIUS];

    explicit Weights(const Grid *grid) {
        for (int j = 0; j < MAX_RADIUS; j++) of[j] = float(grid->weights[j]);
    }

    // value(k) is the field k places on. Only the weight of order 2 is 1.
    template <int RADIUS, bool OF_FACES, typename Value>
    __device__ __forceinline__ float difference(Value value) const {
        auto term = [&](int j) { return value(tap_plus(0, j, OF_FACES)) - value(tap_minus(0, j, OF_FACES)); };
        float sum = RADIUS == 1 ? term(0) : of[0] * term(0);
        UNROLL for (int j = 1; j < RADIUS; j++) sum = fmaf(of[j], term(j), sum);
        return sum;
    }
};

// How many of an axis's places steps change. A free side's spare one counts only for its face.
__host__ __device__ __forceinline__ int live_places(const Axis &axis, bool is_face) {
    return axis.wraps || is_face ? axis.extent : axis.cells;
}

// What place i is the image of. Beyond the first image it is any place of the axis.
__device__ __forceinline__ Neighbour original(const Axis &axis, int i, bool is_face) {
    int cells = live_places(axis, false);
    return neighbour(&axis, min(max(i, 1 - cells), 2 * cells - 1), is_face);
}

// The index of place i in the layer's memory and tables; or -1 outside the strips, and in their `outermost`.
__device__ __forceinline__ int strip_index(const Grid &grid, int a, int i, int outermost) {
    const Axis &axis = grid.axes[a];
    if (i >= outermost && i < axis.before) return i;
    if (i >= axis.cells - axis.after && i < axis.cells - outermost) return i - high_strip_shift(&grid, &axis);
    return -1;
}

// Where there is no layer this changes nothing. Ghosts have loss, but lie too far out for memory.
__device__ __forceinline__ LayerPoint layer_at(const Batch &batch, int sample, int a, int i, bool at_cells) {
    const Grid &grid = batch.grid;
    auto table = [&](LayerTable which) { return layer_table(&batch, {sample}, a, at_cells, which); };
    LayerPoint point = {0, 0, 0, 1};
    int s = strip_index(grid, a, i, grid.radius);
    if (s >= 0) point = {table(LAYER_KEPT)[s], table(LAYER_GAINED)[s], table(LAYER_DIRECT)[s], 1};
    s = strip_index(grid, a, original(grid.axes[a], i, !at_cells).index, 0);
    if (s >= 0) point.left = table(LAYER_LEFT)[s];
    return point;
}

// Updates the memory, and returns what the layer adds to the difference.
__device__ __forceinline__ float absorbed(float &memory, const LayerPoint &layer, float difference) {
    memory = remembered(memory, layer.kept, layer.gained, difference);
    return fmaf(layer.direct, difference, memory);
}

// Blocks read each other's memory of the layer, so it needs spares as the fields do. They follow those in
// Batch.spare, by axis: all in 2D, and in 3D those of the faces, as no block reads another's cells.
__host__ __device__ constexpr int memory_array(int a, bool at_cells) {
    return CPML_MEMORY + 2 * a + at_cells;
}

__host__ __device__ constexpr int spare_memory_array(int dims, int a, bool at_cells) {
    return 1 + dims + at_cells * dims + a;
}

template <typename Visitor> static void each_spare_memory(const Grid *grid, Visitor visit) {
    for (int a = 0; a < grid->dims; a++)
        for (int at_cells = 0; at_cells <= (grid->dims == 2); at_cells++)
            if (grid->axes[a].cells > grid->axes[a].size) visit(a, at_cells);
}

static inline size_t spare_memory_bytes(const Grid *grid, const Problem *) {
    int64_t values = 0;
    each_spare_memory(grid, [&](int a, bool) {
        int64_t lines = grid->field_size / (a == grid->dims - 1 ? grid->pitch : grid->axes[a].extent);
        values += divide_up(lines * 2 * grid->layer_cells, ROW_ALIGNMENT) * ROW_ALIGNMENT;
    });
    return size_t(values) * sizeof(float);
}

// The spares come from the stepper's state, the first time that a batch needs them.
static inline void place_spare_memory(Simulation *simulation) {
    Batch *batch = &simulation->batch;
    float *next = static_cast<float *>(simulation->stepper_state);
    each_spare_memory(&batch->grid, [&](int a, bool at_cells) {
        View &spare = batch->spare[spare_memory_array(batch->grid.dims, a, at_cells)];
        if (spare.first) return;
        spare = batch->auxiliary[memory_array(a, at_cells)];
        spare.first = next;
        next += spare.sample_stride * batch->samples;
    });
}

static inline void swap_with_spares(Batch *batch) {
    batch_swap(batch, 1 + batch->grid.dims);
    each_spare_memory(&batch->grid, [&](int a, bool at_cells) {
        View &memory = batch->auxiliary[memory_array(a, at_cells)], older = memory;
        View &spare = batch->spare[spare_memory_array(batch->grid.dims, a, at_cells)];
        memory = spare;
        spare = older;
    });
}

#endif
