// What the threads of a marching block have in common: their part of the grid, what each of their turns along
// x does, and the rows that they show each other. Places count from the block's corner.
#ifndef WAVEGEN_CUDA_BOARD_CUH
#define WAVEGEN_CUDA_BOARD_CUH

#include "kernels/cuda/sides.cuh"

constexpr int MARCH_ROWS = 16, ROW_LANES = 16, MARCH_COLUMNS = QUAD * ROW_LANES;
constexpr int MARCH_WARPS = MARCH_ROWS * ROW_LANES / WARP, LONGEST_MARCH = 64;
constexpr int FRINGE = ROW_LANES / 2; // the places beyond either end of a row; each of its lanes has one

// One launch.
struct March {
    int blocks[MAX_DIMS]; // in a sample
    int planes;           // of a block
    Weights weights;
};

// A block's part of the grid: the same tile of several planes.
struct Bar {
    int sample, corner[MAX_DIMS], planes;

    __device__ __forceinline__ Bar(const Grid &grid, const March &march) {
        unsigned block = blockIdx.x;
        corner[2] = block % march.blocks[2] * MARCH_COLUMNS, block /= march.blocks[2];
        corner[1] = block % march.blocks[1] * MARCH_ROWS, block /= march.blocks[1];
        corner[0] = block % march.blocks[0] * march.planes, sample = block / march.blocks[0];
        planes = min(march.planes, grid.axes[0].extent - corner[0]);
    }

    __device__ __forceinline__ bool holds(int x) const {
        return x >= 0 && x < planes;
    }

    __device__ __forceinline__ int nearest(int x) const {
        return min(max(x, 0), planes - 1);
    }

    // Where a place has its memory of the layer, or -1.
    __device__ __forceinline__ int strip(const Grid &grid, int a, int place) const {
        return strip_index(grid, a, corner[a] + place, grid.radius);
    }

    // `index` counts from the array's first plane.
    __device__ __forceinline__ float *plane(const View &view, int index) const {
        return sample_of(view, sample) + index * view.stride[0];
    }
};

// All about one place of an axis. The arrays go by Staggering.
struct alignas(16) Station {
    LayerPoint layer[2];
    float signs[2];
    int originals[2];
};

// Those of each axis, from FRINGE before the bar to as many after it.
struct Stations {
    static constexpr int COUNT = MARCH_COLUMNS + 2 * FRINGE;
    static_assert(LONGEST_MARCH <= MARCH_COLUMNS && MAX_DIMS * COUNT <= MARCH_WARPS * WARP,
                  "a thread sets one");
    Station all[MAX_DIMS * COUNT];

    __device__ __forceinline__ const Station &at(int a, int place) const {
        return all[a * COUNT + FRINGE + place];
    }

    __device__ __forceinline__ void set(const Batch &batch, const Bar &bar) {
        int a = threadIdx.x / COUNT;
        if (a >= MAX_DIMS) return;
        int i = (a == 0   ? bar.corner[0]
                 : a == 1 ? bar.corner[1]
                          : bar.corner[2]) -
                FRINGE + threadIdx.x % COUNT;
        Station &station = all[threadIdx.x];
        ROLLED for (int staggering = AT_CELLS; staggering <= ON_FACES; staggering++) {
            Neighbour found = original(batch.grid.axes[a], i, staggering == ON_FACES);
            station.originals[staggering] = found.index, station.signs[staggering] = found.sign;
            station.layer[staggering] = layer_at(batch, bar.sample, a, i, staggering == AT_CELLS);
        }
    }
};

// Loads and stores that only some threads make, or only some turns. A thread makes those that both have, so
// one word stands for more conditions than a card has predicates. One instruction tests a byte of them, but
// the compiler does not use it where bit 0 is among them, so the lowest byte stays empty.
enum Duty : unsigned {
    Z_FACE_MEMORY = 1 << 8, // and the next three, for the quad's other columns
    Y_FACE_MEMORY = 1 << 12,
    HALO_MEMORY = 1 << 13,
    FRINGE_MEMORY = 1 << 14,
    Z_CELL_MEMORY = 1 << 16, // likewise
    Y_CELL_MEMORY = 1 << 20,
    X_CELL_MEMORY = 1 << 21,
    X_FACE_MEMORY = 1 << 22,
    STORES_P = 1 << 24,
    STORES_UX = 1 << 25,
    STORES_UY = 1 << 26,
    STORES_UZ = 1 << 27,
    STORES_X_MEMORY = 1 << 28,
    HALO_P = 1 << 29,
    HALO_FACE = 1 << 30,
};

constexpr unsigned ALL_COLUMNS = (1 << QUAD) - 1;

// The planes that a turn loads. A thread adds its own offset, so an address costs one multiply-add.
struct alignas(16) Sources {
    const float *next_p, *shown_p, *cell, *u[MAX_DIMS];
    const float *face_memory[MAX_DIMS], *cell_memory[MAX_DIMS], *face[MAX_DIMS];
    unsigned duties;
};

struct alignas(16) MemoryTargets {
    float *at_cells, *on_faces;
};

// Turn x drifts plane x - 1, after it has kicked the last face across x which that needs. It kicks uy and uz
// in plane x, takes in the p that the next face needs, and shows that of plane x + 1. For a plane outside the
// bar it loads the nearest, which the cache has, and stores nothing.
struct alignas(16) Turn {
    Sources sources;
    float *next[1 + MAX_DIMS];
    MemoryTargets memory[MAX_DIMS];
    LayerPoint on_face, at_cell; // across x
    float left[1 + MAX_DIMS];    // of each field
    unsigned duties;
    float face_sign, next_p_sign;

    __device__ __forceinline__ static unsigned duties_of(const Grid &grid, const Bar &bar, int x) {
        int cells = live_places(grid.axes[0], false) - bar.corner[0], face = x - 1 + grid.radius;
        unsigned all = (bar.holds(x + 1) ? HALO_P : 0U) | (bar.holds(x - 1) ? STORES_UX : 0U);
        if (bar.holds(x) && x < cells)
            all |= STORES_UY | STORES_UZ | Y_FACE_MEMORY | Z_FACE_MEMORY * ALL_COLUMNS | HALO_FACE |
                   HALO_MEMORY | FRINGE_MEMORY;
        if (bar.holds(x - 1) && x - 1 < cells) all |= STORES_P | Y_CELL_MEMORY | Z_CELL_MEMORY * ALL_COLUMNS;
        if (bar.holds(x - 1) && bar.strip(grid, 0, x - 1) >= 0) all |= X_CELL_MEMORY;
        if (x <= bar.planes && bar.strip(grid, 0, face) >= 0)
            all |= X_FACE_MEMORY | (bar.holds(face) ? STORES_X_MEMORY : 0U);
        return all;
    }

    __device__ __forceinline__ void set(const Batch &batch, const Bar &bar, const Stations &stations, int x) {
        const Grid &grid = batch.grid;
        int behind = bar.nearest(x - 1), here = bar.nearest(x), ahead = min(x, bar.planes) - 1 + grid.radius;
        int drifted = bar.corner[0] + behind, kicked = bar.corner[0] + here;
        const Station &of_face = stations.at(0, ahead), &of_drift = stations.at(0, behind);
        const Station &of_p = stations.at(0, min(x, bar.planes - 1) + step_reach(grid.radius));
        sources.next_p = bar.plane(batch.fields[0], of_p.originals[AT_CELLS]);
        sources.shown_p = bar.plane(batch.fields[0], bar.corner[0] + bar.nearest(x + 1));
        sources.cell = bar.plane(batch.cell, drifted);
        next[0] = bar.plane(batch.spare[0], drifted), left[0] = of_drift.layer[AT_CELLS].left;
        ROLLED for (int a = 0; a < MAX_DIMS; a++) {
            int face = a ? kicked : of_face.originals[ON_FACES];
            sources.u[a] = bar.plane(batch.fields[1 + a], face),
            sources.face[a] = bar.plane(batch.face[a], face);
            next[1 + a] = bar.plane(batch.spare[1 + a], a ? kicked : drifted);
            left[1 + a] = a ? stations.at(0, here).layer[AT_CELLS].left : of_drift.layer[ON_FACES].left;
            int on_faces = a ? kicked : max(bar.strip(grid, 0, ahead), 0);
            int at_cells = a ? drifted : max(bar.strip(grid, 0, behind), 0);
            memory[a] = {bar.plane(batch.auxiliary[memory_array(a, true)], at_cells),
                         bar.plane(batch.spare[spare_memory_array(MAX_DIMS, a, false)], on_faces)};
            sources.cell_memory[a] = memory[a].at_cells;
            sources.face_memory[a] = bar.plane(batch.auxiliary[memory_array(a, false)], on_faces);
        }
        on_face = of_face.layer[ON_FACES], at_cell = of_drift.layer[AT_CELLS];
        face_sign = of_face.signs[ON_FACES], next_p_sign = of_p.signs[AT_CELLS];
        duties = sources.duties = duties_of(grid, bar, x);
    }
};

// The layer across z in a lane's columns. One load brings a table's value for all four.
struct alignas(16) ColumnLayer {
    float tables[2][LAYER_TABLES][QUAD]; // by Staggering
    float gap[QUAD];                     // spreads the lanes over the banks

    __device__ __forceinline__ LayerPoint at(Staggering staggering, int c) const {
        const auto &of = tables[staggering];
        return {of[LAYER_KEPT][c], of[LAYER_GAINED][c], of[LAYER_DIRECT][c], of[LAYER_LEFT][c]};
    }

    __device__ __forceinline__ void set(int staggering, int c, LayerPoint point) {
        auto &of = tables[staggering];
        of[LAYER_KEPT][c] = point.kept, of[LAYER_GAINED][c] = point.gained;
        of[LAYER_DIRECT][c] = point.direct, of[LAYER_LEFT][c] = point.left;
    }
};

// A plane of the tile, once for each axis that neighbours read it along. So ghosts along z, which overwrite a
// row's padding in the one copy, leave it zero in the other.
template <int ROWS> struct Shown {
    float4 down[ROWS][ROW_LANES];
    float4 along[MARCH_ROWS][ROW_LANES + 2 * FRINGE / QUAD];
};

// A block's shared memory.
template <int RADIUS> struct Board {
    static constexpr int REACH = step_reach(RADIUS);
    // Turns before the bar's first plane. They kick the faces before it, and show its p.
    static constexpr int LEAD = RADIUS == 1 ? 1 : REACH - 1;
    // One more drifts the last plane, and it too loads for the next.
    static constexpr int TURNS = LEAD + LONGEST_MARCH + 2;

    struct Planes {
        Shown<MARCH_ROWS + 2 * REACH + 1> p; // from REACH rows before the tile
        Shown<MARCH_ROWS + 2 * RADIUS> u;    // uy from RADIUS - 1 rows before it, and uz
    };

    union {                // so that a block stays within the 48 KB that need no permission
        Stations stations; // until the first turn
        Planes shown;
    };
    ColumnLayer column_layers[ROW_LANES];
    Turn turns[TURNS];

    __device__ __forceinline__ void set(const Batch &batch, const Bar &bar) {
        stations.set(batch, bar);
        __syncthreads();
        // The block's first threads set the turns. Its last two quarters set the columns' faces and cells.
        static_assert(MARCH_WARPS * WARP == 4 * MARCH_COLUMNS, "a quarter has a thread for each column");
        int n = threadIdx.x, column = n % MARCH_COLUMNS, staggering = n / MARCH_COLUMNS - 2;
        if (n < TURNS) turns[n].set(batch, bar, stations, n - LEAD);
        if (staggering >= 0)
            column_layers[column / QUAD].set(staggering, column % QUAD,
                                             stations.at(2, column).layer[staggering]);
        __syncthreads();
    }
};

#endif
