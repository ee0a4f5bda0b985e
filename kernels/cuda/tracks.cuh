// Where a thread of the marching kernel has its values in each plane, and the loads that bring them.
#ifndef WAVEGEN_CUDA_TRACKS_CUH
#define WAVEGEN_CUDA_TRACKS_CUH

#include "kernels/cuda/board.cuh"

// COUNT values side by side in each plane of an array, and those of the plane that was last loaded.
template <int COUNT> struct Track {
    int offset;
    float values[COUNT] = {};

    // Not by __ldg, which the compiler may put off until after a barrier.
    __device__ __forceinline__ void load(const float *plane) {
        const float *from = indexed(plane, offset);
        if constexpr (COUNT == 1)
            values[0] = *from;
        else
            unpack(values, *reinterpret_cast<const float4 *>(from));
    }

    // The compiler would split a plain assignment into four.
    __device__ __forceinline__ void store(float *plane, const float *next) const {
        __stwb(reinterpret_cast<float4 *>(indexed(plane, offset)), pack(next));
    }

    // For the layer across z, whose strips may begin and end within a quad. The other columns stay zero.
    __device__ __forceinline__ void load_some(const float *plane, unsigned columns) {
        const float *from = indexed(plane, offset);
        UNROLL for (int c = 0; c < COUNT; c++) {
            if (columns >> c & 1) values[c] = from[c];
        }
    }

    __device__ __forceinline__ void store_some(float *plane, const float *next, unsigned columns) const {
        float *to = indexed(plane, offset);
        UNROLL for (int c = 0; c < COUNT; c++) {
            if (columns >> c & 1) to[c] = next[c];
        }
    }
};

// Faces that a thread kicks in each plane.
template <int COUNT, Medium MEDIUM> struct Flow {
    Track<COUNT> u, face, memory;

    __device__ __forceinline__ void aim(int offset, int in_memory) {
        u.offset = face.offset = offset, memory.offset = in_memory;
    }

    __device__ __forceinline__ void load(const Sources &from, int a) {
        u.load(from.u[a]);
        if (MEDIUM == FACES) face.load(from.face[a]);
    }

    __device__ __forceinline__ void kick(float *next, float sign, const float *fall) const {
        UNROLL for (int c = 0; c < COUNT; c++) next[c] =
            kicked_in<MEDIUM>(u.values[c] * sign, face.values[c], fall[c]);
    }

    // layer(c) is that of a column.
    template <typename Layer>
    __device__ __forceinline__ void absorb(float *next, float *next_memory, const float *fall,
                                           Layer layer) const {
        UNROLL for (int c = 0; c < COUNT; c++) {
            next_memory[c] = memory.values[c];
            next[c] = kicked_in<MEDIUM>(next[c], face.values[c], absorbed(next_memory[c], layer(c), fall[c]));
        }
    }
};

// A thread's places in the tile: its own quad, one of p and one of uy in the halo's rows, and one column of
// its row's fringe. At a side of the grid the fringe follows the last cell, and so holds the ghosts.
template <int RADIUS> struct Places {
    static constexpr int REACH = step_reach(RADIUS);
    static_assert(2 * REACH <= MARCH_ROWS && REACH <= FRINGE, "a thread has one place of each halo at most");
    int row, lane, halo_row, face_row, fringe;

    // The k-th place of a halo that has `before` of them before the tile.
    __device__ __forceinline__ static int outside(int k, int before, int size) {
        return k < before ? k - before : k - before + size;
    }

    // The halo has REACH rows of faces. One more, which nothing reads, fills the last warp.
    __device__ __forceinline__ Places(const Grid &grid, const Bar &bar)
        : row(threadIdx.x / ROW_LANES), lane(threadIdx.x % ROW_LANES),
          halo_row(outside(row, REACH, MARCH_ROWS)), face_row(outside(row, RADIUS - 1, MARCH_ROWS)),
          fringe(
              outside(lane, FRINGE, min(live_places(grid.axes[2], false) - bar.corner[2], MARCH_COLUMNS))) {}
};

// All that a thread loads and stores.
template <int RADIUS, Medium MEDIUM> struct Tracks {
    static constexpr int REACH = step_reach(RADIUS);

    unsigned duties = X_FACE_MEMORY;
    Track<QUAD> p, halo_p, cell, cell_memory[MAX_DIMS];
    Track<1> fringe_p;
    Flow<QUAD, MEDIUM> flows[MAX_DIMS], halo_flow;
    Flow<1, MEDIUM> fringe_flow;

    __device__ __forceinline__ Tracks(const Grid &grid, const Bar &bar, const Stations &stations,
                                      const Places<RADIUS> &at) {
        int y = bar.corner[1] + at.row, z = bar.corner[2] + QUAD * at.lane, extent = grid.axes[2].extent;
        bool has_cells = z < extent && y < live_places(grid.axes[1], false);
        if (has_cells) duties |= STORES_P | STORES_UX | STORES_UZ | STORES_X_MEMORY | X_CELL_MEMORY;
        if (z < extent && y < grid.axes[1].extent) duties |= STORES_UY;
        int y_strip = bar.strip(grid, 1, at.row), z_strip = 0;
        if (has_cells && y_strip >= 0) duties |= Y_FACE_MEMORY | Y_CELL_MEMORY;
        UNROLL for (int c = 0; c < QUAD; c++) {
            int strip = bar.strip(grid, 2, QUAD * at.lane + c);
            if (has_cells && strip >= 0) duties |= (Z_FACE_MEMORY | Z_CELL_MEMORY) << c, z_strip = strip - c;
            if (MEDIUM != FACES) flows[2].face.values[c] = z + c < extent; // so that padding stays zero
        }
        int halo_strip = bar.strip(grid, 1, at.face_row), fringe_strip = bar.strip(grid, 2, at.fringe);
        if (at.row < 2 * REACH) duties |= HALO_P;
        if (at.row < REACH) duties |= HALO_FACE | (halo_strip >= 0 ? HALO_MEMORY : 0U);
        if (fringe_strip >= 0) duties |= FRINGE_MEMORY;

        z = min(z, (extent - 1) / QUAD * QUAD), y = stations.at(1, at.row).originals[AT_CELLS];
        auto in_row = [&](int row, Staggering staggering) {
            return stations.at(1, row).originals[staggering] * grid.pitch + z;
        };
        auto in_fringe = [&](Staggering staggering) {
            return y * grid.pitch + stations.at(2, at.fringe).originals[staggering];
        };
        int z_memory = y * 2 * grid.layer_cells;
        p.offset = in_row(at.row, AT_CELLS), cell.offset = grid.cells_vary ? p.offset : z;
        halo_p.offset = in_row(at.halo_row, AT_CELLS), fringe_p.offset = in_fringe(AT_CELLS);
        flows[0].aim(p.offset, p.offset);
        flows[1].aim(in_row(at.row, ON_FACES), y_strip * grid.pitch + z);
        flows[2].aim(p.offset, z_memory + z_strip);
        halo_flow.aim(in_row(at.face_row, ON_FACES), halo_strip * grid.pitch + z);
        fringe_flow.aim(in_fringe(ON_FACES), z_memory + fringe_strip);
        UNROLL for (int a = 0; a < MAX_DIMS; a++) cell_memory[a].offset = flows[a].memory.offset;
    }

    // Signs come later, so that nothing waits here.
    __device__ __forceinline__ void load(Sources from) {
        unsigned due = from.duties & duties;
        p.load(from.next_p), fringe_p.load(from.shown_p), cell.load(from.cell);
        UNROLL for (int a = 0; a < MAX_DIMS; a++) flows[a].load(from, a);
        fringe_flow.load(from, 2);
        if (due & HALO_P) halo_p.load(from.shown_p);
        if (due & HALO_FACE) halo_flow.load(from, 1);
        flows[2].memory.load_some(from.face_memory[2], due / Z_FACE_MEMORY);
        if (due & Y_FACE_MEMORY) flows[1].memory.load(from.face_memory[1]);
        if (due & HALO_MEMORY) halo_flow.memory.load(from.face_memory[1]);
        if (due & FRINGE_MEMORY) fringe_flow.memory.load(from.face_memory[2]);
        cell_memory[2].load_some(from.cell_memory[2], due / Z_CELL_MEMORY);
        if (due & Y_CELL_MEMORY) cell_memory[1].load(from.cell_memory[1]);
        if (due & X_CELL_MEMORY) cell_memory[0].load(from.cell_memory[0]);
        if (due & X_FACE_MEMORY) flows[0].memory.load(from.face_memory[0]);
    }
};

#endif
