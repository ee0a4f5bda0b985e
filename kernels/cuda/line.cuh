// The marching kernel: a 3D step at any order, with any side, in one pass over memory. A block has a tile of
// 16 x 64 cells across y and z, and marches along x, the slowest axis. A thread has 4 cells of a row. It
// keeps the p and the kicked ux of their lines in registers, and planes go through shared memory.
//
//              +--------+              Turn x:  kick ux ahead, and drift plane x - 1
//              |  halo  |                       kick uy and uz in plane x; store
//     +--------+--------+--------+              show those two, and the p of plane x + 1
//     | fringe |  tile  | fringe |              start all the loads of the next turn
//     +--------+--------+--------+              barrier
//              |  halo  |                       take the differences of what was shown
//              +--------+                       barrier
//
// The differences need nothing from memory, so they fill the wait for it.
#ifndef WAVEGEN_CUDA_LINE_CUH
#define WAVEGEN_CUDA_LINE_CUH

#include "kernels/cuda/tracks.cuh"

#include <type_traits>

template <int RADIUS, Medium MEDIUM> struct Line {
    static constexpr int REACH = step_reach(RADIUS), LEAD = Board<RADIUS>::LEAD;

    struct Differences {
        float falls[MAX_DIMS][QUAD], rises[MAX_DIMS][QUAD], halo_fall[QUAD], fringe_fall;
    };

    const Weights &weights;
    Board<RADIUS> &board;
    const Places<RADIUS> at;
    Tracks<RADIUS, MEDIUM> tracks;
    const Station row, halo_row, face_row, fringe;
    // A copy, if there are registers for it.
    std::conditional_t<(RADIUS < 4), const ColumnLayer, const ColumnLayer &> columns;
    // A warp branches as one. Its lanes that lie outside the layer then add zero.
    const bool rows_absorb, columns_absorb, has_halo, halo_absorbs, loses;
    // From the drifted plane on, and from RADIUS - 1 faces before it.
    float p[2 * RADIUS][QUAD] = {}, ux[2 * RADIUS][QUAD] = {};

    __device__ __forceinline__ Line(const Batch &batch, const March &march, const Bar &bar,
                                    Board<RADIUS> &ready)
        : weights(march.weights), board(ready), at(batch.grid, bar),
          tracks(batch.grid, bar, board.stations, at), row(board.stations.at(1, at.row)),
          halo_row(board.stations.at(1, at.halo_row)), face_row(board.stations.at(1, at.face_row)),
          fringe(board.stations.at(2, at.fringe)), columns(board.column_layers[at.lane]),
          rows_absorb(warp_has(Y_FACE_MEMORY)),
          columns_absorb(warp_has(Z_FACE_MEMORY * ALL_COLUMNS | FRINGE_MEMORY)),
          has_halo(warp_has(HALO_FACE)), halo_absorbs(warp_has(HALO_MEMORY)),
          loses(batch.grid.layer == LAYER_LONG) {
        UNROLL for (int k = 0; k <= REACH; k++) {
            const Station &station = board.stations.at(0, k - LEAD - 1);
            tracks.p.load(bar.plane(batch.fields[0], station.originals[AT_CELLS]));
            move_on(station.signs[AT_CELLS]);
        }
    }

    __device__ __forceinline__ bool warp_has(unsigned duties) const {
        return __any_sync(ALL_LANES, tracks.duties & duties);
    }

    // ---- Differences

    // quad(k) is the field k places on.
    template <bool OF_FACES, typename Quad>
    __device__ __forceinline__ void across(float *result, Quad quad) const {
        constexpr int BEFORE = RADIUS - OF_FACES;
        float quads[2 * RADIUS][QUAD];
        UNROLL for (int k = 0; k < 2 * RADIUS; k++) unpack(quads[k], quad(k - BEFORE));
        UNROLL for (int c = 0; c < QUAD; c++) result[c] =
            weights.difference<RADIUS, OF_FACES>([&](int k) { return quads[BEFORE + k][c]; });
    }

    // Its own quad too comes from there, since ghosts may have replaced a part of it.
    template <bool OF_FACES> __device__ __forceinline__ void along(float *result, const float4 *shown) const {
        float line[3 * QUAD];
        UNROLL for (int k = 0; k < 3; k++) unpack(line + k * QUAD, shown[FRINGE / QUAD + at.lane + k - 1]);
        UNROLL for (int c = 0; c < QUAD; c++) result[c] =
            weights.difference<RADIUS, OF_FACES>([&](int k) { return line[QUAD + c + k]; });
    }

    __device__ __forceinline__ float *fringe_of(float4 *shown) const {
        return reinterpret_cast<float *>(shown) + FRINGE + at.fringe;
    }

    __device__ __forceinline__ float4 &shown_p(int r) const {
        return board.shown.p.down[REACH + r][at.lane];
    }

    __device__ __forceinline__ float4 &shown_uy(int r) const {
        return board.shown.u.down[RADIUS - 1 + r][at.lane];
    }

    __device__ __forceinline__ void fall_along_line(Differences &of) const {
        across<false>(of.falls[0], [&](int k) { return pack(p[RADIUS + k]); });
    }

    // Faces that are further out than any cell needs read beyond their row, and are read by none.
    __device__ __forceinline__ void differentiate(Differences &of) const {
        if (has_halo) across<false>(of.halo_fall, [&](int k) { return shown_p(at.face_row + k); });
        fall_along_line(of);
        across<false>(of.falls[1], [&](int k) { return k ? shown_p(at.row + k) : pack(p[1]); });
        along<false>(of.falls[2], board.shown.p.along[at.row]);
        of.fringe_fall = weights.difference<RADIUS, false>(
            [&](int k) { return fringe_of(board.shown.p.along[at.row])[k]; });
        across<true>(of.rises[1], [&](int k) { return shown_uy(at.row + k); });
        along<true>(of.rises[2], board.shown.u.along[at.row]);
        UNROLL for (int c = 0; c < QUAD; c++) {
            UNROLL for (int a = 0; a < MAX_DIMS; a++) finish(of.falls[a][c]);
            finish(of.rises[1][c]), finish(of.rises[2][c]);
        }
        finish(of.fringe_fall);
    }

    // ---- Updates

    __device__ __forceinline__ static auto everywhere(LayerPoint point) {
        return [point](int) { return point; };
    }

    __device__ __forceinline__ auto by_column(Staggering staggering) const {
        return [this, staggering](int c) { return columns.at(staggering, c); };
    }

    __device__ __forceinline__ void kick_line(const Turn &turn, unsigned due, const float *fall) {
        UNROLL for (int k = 0; k < REACH; k++) unpack(ux[k], pack(ux[k + 1]));
        tracks.flows[0].kick(ux[REACH], turn.face_sign, fall);
        if (!(turn.duties & X_FACE_MEMORY)) return;
        float memory[QUAD], *to = turn.memory[0].on_faces;
        tracks.flows[0].absorb(ux[REACH], memory, fall, everywhere(turn.on_face));
        if (due & STORES_X_MEMORY) tracks.flows[0].memory.store(to, memory);
    }

    template <typename Layer>
    __device__ __forceinline__ void absorb_rise(int a, float *next_p, float *memory, const Differences &of,
                                                Layer layer) const {
        UNROLL for (int c = 0; c < QUAD; c++) {
            memory[c] = tracks.cell_memory[a].values[c];
            next_p[c] =
                drifted(next_p[c], tracks.cell.values[c], absorbed(memory[c], layer(c), of.rises[a][c]));
        }
    }

    // All of the layer but the face across x, which the drift needs first, and the halo.
    __device__ __forceinline__ void absorb(const Turn &turn, unsigned due, const Differences &of,
                                           float (*fields)[QUAD], float &fringe_u) const {
        float memory[QUAD];
        if (turn.duties & X_CELL_MEMORY) {
            MemoryTargets to = turn.memory[0];
            absorb_rise(0, fields[0], memory, of, everywhere(turn.at_cell));
            if (due & X_CELL_MEMORY) tracks.cell_memory[0].store(to.at_cells, memory);
        }
        if (rows_absorb) {
            MemoryTargets to = turn.memory[1];
            absorb_rise(1, fields[0], memory, of, everywhere(row.layer[AT_CELLS]));
            if (due & Y_CELL_MEMORY) tracks.cell_memory[1].store(to.at_cells, memory);
            tracks.flows[1].absorb(fields[2], memory, of.falls[1], everywhere(row.layer[ON_FACES]));
            if (due & Y_FACE_MEMORY) tracks.flows[1].memory.store(to.on_faces, memory);
        }
        if (columns_absorb) {
            MemoryTargets to = turn.memory[2];
            absorb_rise(2, fields[0], memory, of, by_column(AT_CELLS));
            tracks.cell_memory[2].store_some(to.at_cells, memory, due / Z_CELL_MEMORY);
            tracks.flows[2].absorb(fields[3], memory, of.falls[2], by_column(ON_FACES));
            tracks.flows[2].memory.store_some(to.on_faces, memory, due / Z_FACE_MEMORY);
            tracks.fringe_flow.absorb(&fringe_u, memory, &of.fringe_fall, everywhere(fringe.layer[ON_FACES]));
        }
    }

    __device__ __forceinline__ void kick_halo(const float *fall) const {
        float uy[QUAD], memory[QUAD];
        tracks.halo_flow.kick(uy, face_row.signs[ON_FACES], fall);
        if (halo_absorbs) tracks.halo_flow.absorb(uy, memory, fall, everywhere(face_row.layer[ON_FACES]));
        shown_uy(at.face_row) = pack(uy);
    }

    // The long layer's.
    __device__ __forceinline__ void lose(const Turn &turn, float (*fields)[QUAD]) const {
        UNROLL for (int f = 0; f <= MAX_DIMS; f++) {
            float left = turn.left[f] * row.layer[f == 2 ? ON_FACES : AT_CELLS].left;
            UNROLL for (int c = 0; c < QUAD; c++) fields[f][c] =
                fields[f][c] * left * columns.at(f == 3 ? ON_FACES : AT_CELLS, c).left;
        }
    }

    // The fringe comes second, since at a side it lies over some lanes' quads.
    __device__ __forceinline__ void show_along(float4 *shown, const float *own, float beyond) const {
        shown[FRINGE / QUAD + at.lane] = pack(own);
        __syncwarp();
        *fringe_of(shown) = beyond;
    }

    // A row that ends early draws its fringe in, and no turn then writes these places. Its padding reads them
    // with a coefficient of 0, which would not clear a NaN.
    __device__ __forceinline__ void clear_row_end() const {
        if (at.lane < FRINGE / QUAD) board.shown.p.along[at.row][FRINGE / QUAD + ROW_LANES + at.lane] = {};
    }

    __device__ __forceinline__ void move_on(float sign) {
        UNROLL for (int k = 0; k < REACH; k++) unpack(p[k], pack(p[k + 1]));
        UNROLL for (int c = 0; c < QUAD; c++) p[REACH][c] = tracks.p.values[c] * (row.signs[AT_CELLS] * sign);
    }

    __device__ __forceinline__ void show_pressure(unsigned due) const {
        float halo[QUAD];
        UNROLL for (int c = 0; c < QUAD; c++) halo[c] = tracks.halo_p.values[c] * halo_row.signs[AT_CELLS];
        if (due & HALO_P) shown_p(at.halo_row) = pack(halo);
        shown_p(at.row) = pack(p[1]);
        show_along(board.shown.p.along[at.row], p[1], tracks.fringe_p.values[0] * fringe.signs[AT_CELLS]);
    }

    __device__ __forceinline__ void update(const Turn &turn, Differences &of) {
        unsigned due = turn.duties & tracks.duties;
        kick_line(turn, due, of.falls[0]);
        across<true>(of.rises[0], [&](int k) { return pack(ux[RADIUS - 1 + k]); });
        float fields[1 + MAX_DIMS][QUAD], fringe_u; // p, ux, uy and uz
        UNROLL for (int c = 0; c < QUAD; c++) {
            fields[0][c] =
                drifted(p[0][c], tracks.cell.values[c], (of.rises[2][c] + of.rises[1][c]) + of.rises[0][c]);
            fields[1][c] = ux[RADIUS - 1][c];
            // Its coefficient is 0 in the padding, whatever the medium.
            fields[3][c] =
                kicked(tracks.flows[2].u.values[c], tracks.flows[2].face.values[c], of.falls[2][c]);
        }
        tracks.flows[1].kick(fields[2], row.signs[ON_FACES], of.falls[1]);
        tracks.fringe_flow.kick(&fringe_u, fringe.signs[ON_FACES], &of.fringe_fall);
        absorb(turn, due, of, fields, fringe_u);
        if (has_halo) kick_halo(of.halo_fall);
        shown_uy(at.row) = pack(fields[2]);
        show_along(board.shown.u.along[at.row], fields[3], fringe_u);
        if (loses) lose(turn, fields);
        float *next[] = {turn.next[0], turn.next[1], turn.next[2], turn.next[3]};
        UNROLL for (int f = 0; f <= MAX_DIMS; f++) {
            if (due & STORES_P << f) (f ? tracks.flows[f - 1].u : tracks.p).store(next[f], fields[f]);
        }
        move_on(turn.next_p_sign);
        show_pressure(due);
    }

    // The loop's tests lie between the differences and their use. Without a branch there, the compiler would
    // move some use of the loads up among the differences, which would then wait for memory too.
    __device__ __forceinline__ void run(int planes) {
        const Turn *turn = board.turns, *last = turn + LEAD + planes;
        tracks.load(turn->sources);
        Differences differences = {};
        fall_along_line(differences);
        __syncthreads(); // all have read the stations
        clear_row_end();
        auto take_turn = [&] {
            update(*turn++, differences);
            tracks.load(turn->sources);
            __syncthreads();
            differentiate(differences);
            __syncthreads();
            return turn <= last;
        };
        // Two turns at once halve the moves that shift the lines.
        ROLLED while (take_turn() && take_turn()) {}
    }
};

// Steps once from the fields and the layer's memory on the faces to their spares.
template <int RADIUS, Medium MEDIUM>
__global__ void __launch_bounds__(MARCH_WARPS *WARP, 1)
    marching(const __grid_constant__ Batch batch, const __grid_constant__ March march) {
    describe_kernel<MARCH_WARPS, 2 * QUAD, 7 * RADIUS + (MEDIUM == FACES ? 20 : 13), sizeof(Board<RADIUS>)>();
    static_assert(sizeof(Board<RADIUS>) <= 48 << 10, "every card gives this much without being asked");
    Board<RADIUS> &board = *reinterpret_cast<Board<RADIUS> *>(shared_memory());
    Bar bar(batch.grid, march);
    board.set(batch, bar);
    Line<RADIUS, MEDIUM>(batch, march, bar, board).run(bar.planes);
}

#endif
