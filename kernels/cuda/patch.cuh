// The staged kernel: 2D acoustics at any order, with any side, for several steps. A block holds a tile of 128
// columns; a lane has 4 of them, and a warp ROWS rows. Here u crosses the faces along a row, and v those
// between rows.
//
//     registers        u, v and the coefficients    along a row, neighbours come by shuffles
//     shared memory    p                            so ghosts, emitters and receivers can reach any cell
//                      the layer's memory           only for the rows and lanes that have any
//                      each warp's outer rows of v  for the warps above and below
//
// A step is: kick, barrier, drift, emitters, barrier, ghosts, barrier, receivers and outlets.
#ifndef WAVEGEN_CUDA_PATCH_CUH
#define WAVEGEN_CUDA_PATCH_CUH

#include "kernels/cuda/stage.cuh"

// As many as the registers hold. A uniform medium goes as CELLS.
__host__ __device__ constexpr int staged_rows(int radius, Medium medium) {
    return medium == FACES ? (radius <= 2 ? 9 : 8) : radius <= 2 ? 16 : 14;
}

// By value, since a choice between two addresses would take both arrays out of the registers.
__device__ __forceinline__ float chosen(bool is_first, float first, float second) {
    return is_first ? first : second;
}

// One multiply-add then finds any row's value.
struct StridedColumn {
    float *first;
    int bytes; // from row to row

    __device__ __forceinline__ float *at(int row) const {
        return reinterpret_cast<float *>(reinterpret_cast<char *>(first) + int64_t(row) * bytes);
    }

    __device__ __forceinline__ float4 *quad(int row) const {
        return reinterpret_cast<float4 *>(at(row));
    }
};

// One thread's cells.
template <int RADIUS, Medium MEDIUM> struct StagedPatch {
    static constexpr int ROWS = staged_rows(RADIUS, MEDIUM), REACH = step_reach(RADIUS);
    static_assert(ROWS >= RADIUS && ROWS * MOST_STAGE_WARPS <= STAGE_COLUMNS, "see Stage, and its edges");

    const Batch &batch;
    const Leg &leg;
    const Stage &stage;
    const int lane, warp;
    const StageLayout layout;
    unsigned absorbing_rows = 0; // bit r for row r
    bool lane_absorbs = false;
    float u[ROWS][QUAD] = {}, v[ROWS][QUAD] = {}, cell[ROWS][QUAD] = {};
    float face_u[ROWS][QUAD] = {}, face_v[ROWS][QUAD] = {};

    // The shuffle shows the compiler that all lanes agree on their warp, and so on its rows' branches.
    __device__ __forceinline__ StagedPatch(const Batch &given, const Leg &taken, const Stage &ready)
        : batch(given), leg(taken), stage(ready), lane(threadIdx.x % WARP),
          warp(__shfl_sync(ALL_LANES, threadIdx.x / WARP, 0)),
          layout(RADIUS, blockDim.x / WARP, leg.cuts[0].span, leg.absorbing) {}

    __device__ __forceinline__ void find_absorbers() {
        lane_absorbs = stage.absorbers[1].hold(lane);
        unsigned rows = 0;
        ROLLED for (int r = 0; r < ROWS; r++) rows |= stage.absorbers[0].hold(warp * ROWS + r) << r;
        absorbing_rows = __shfl_sync(ALL_LANES, rows, 0);
    }

    __device__ __forceinline__ float4 &pressure(int r) const {
        return shared_memory()[layout.pressure + (warp * ROWS + r) * STAGE_PITCH + lane];
    }

    // A warp's first RADIUS rows of v, and then its last RADIUS - 1.
    __device__ __forceinline__ float4 *edges(int of_warp) const {
        return shared_memory() + layout.edges + of_warp * REACH * WARP + lane;
    }

    // That of the first of its rows that has any. The next follows a warp's width later.
    __device__ __forceinline__ float4 *row_memory(Staggering staggering) const {
        int array = staggering ? layout.memory[0][1] : layout.memory[0][0];
        return shared_memory() + array + stage.absorbers[0].before(warp * ROWS) * WARP + lane;
    }

    // By row.
    __device__ __forceinline__ float4 *lane_memory(Staggering staggering) const {
        int array = staggering ? layout.memory[1][1] : layout.memory[1][0];
        return shared_memory() + array + stage.absorbers[1].before(lane) * layout.lane_pitch + warp * ROWS;
    }

    __device__ __forceinline__ Interval own_rows() const {
        return {warp * ROWS, (warp + 1) * ROWS};
    }

    __device__ __forceinline__ int row_cell(int r) const {
        return stage.origin[0] + warp * ROWS + r;
    }

    __device__ __forceinline__ int column_cell(int c) const {
        return stage.origin[1] + QUAD * lane + c;
    }

    // ---- From memory. Each loop asks for all its rows before it uses any.

    __device__ __forceinline__ StridedColumn column_of(const View &view, int column) const {
        return {settled(sample_of(view, stage.sample) + column), int(view.stride[0] * sizeof(float))};
    }

    __device__ __forceinline__ int original_row(Staggering staggering, int r) const {
        return stage.original_of(0, staggering, warp * ROWS + r).index;
    }

    __device__ __forceinline__ int original_column(Staggering staggering, int c) const {
        return stage.original_of(1, staggering, QUAD * lane + c).index;
    }

    template <typename RowOf, typename ColumnOf>
    __device__ __forceinline__ void gather(float (*values)[QUAD], const View &view, RowOf row,
                                           ColumnOf column) const {
        StridedColumn from = column_of(view, 0);
        int columns[QUAD] = {column(0), column(1), column(2), column(3)};
        UNROLL for (int r = 0; r < ROWS; r++) {
            const float *line = from.at(row(r));
            UNROLL for (int c = 0; c < QUAD; c++) values[r][c] = __ldg(line + columns[c]);
        }
    }

    // Without the signs of images.
    __device__ __forceinline__ void load(float (*values)[QUAD], const View &view, Staggering down,
                                         Staggering across) const {
        auto row = [&](int r) { return original_row(down, r); };
        auto column = [&](int c) { return original_column(across, c); };
        if (column(0) % QUAD || column(3) != column(0) + 3) return gather(values, view, row, column);
        StridedColumn from = column_of(view, column(0));
        UNROLL for (int r = 0; r < ROWS; r++) unpack(values[r], __ldg(from.quad(row(r))));
    }

    // Rows and columns that have no memory read some that has, and ignore it.
    __device__ __forceinline__ void load_memory(int a, Staggering staggering) const {
        float held[ROWS][QUAD];
        int any = batch.grid.layer_cells - (batch.grid.axes[a].before > 0);
        auto strip = [&](int place) { return stage.strips[a][place] < 0 ? any : stage.strips[a][place]; };
        gather(
            held, batch.auxiliary[memory_array(a, staggering == AT_CELLS)],
            [&](int r) { return a ? original_row(AT_CELLS, r) : strip(warp * ROWS + r); },
            [&](int c) { return a ? strip(QUAD * lane + c) : original_column(AT_CELLS, c); });
        float4 *memory = a ? lane_memory(staggering) : row_memory(staggering);
        UNROLL for (int r = 0; r < ROWS; r++) {
            if (a || absorbing_rows >> r & 1) *memory = pack(held[r]), memory += a ? 1 : WARP;
        }
    }

    __device__ __forceinline__ void load() {
        ROLLED for (int n = 0; n < 4; n++) {
            if (n / 2 ? lane_absorbs : absorbing_rows != 0) load_memory(n / 2, Staggering(n % 2));
        }
        // Each array arrives in the last registers, and moves up as the next comes. A copy of the loads for
        // each array would double the compiler's time.
        ROLLED for (int n = 0; n < (MEDIUM == FACES ? 6 : 4); n++) {
            UNROLL for (int r = 0; r < ROWS; r++) {
                if (n == (MEDIUM == FACES ? 5 : 3)) pressure(r) = pack(v[r]);
                unpack(v[r], pack(u[r]));
                unpack(u[r], pack(cell[r]));
                if (MEDIUM == FACES) unpack(cell[r], pack(face_v[r])), unpack(face_v[r], pack(face_u[r]));
            }
            const View &view = n < 3 ? batch.fields[n] : n == 3 ? batch.cell : batch.face[n - 4];
            load(MEDIUM == FACES ? face_u : cell, view, n % 3 == 1 ? ON_FACES : AT_CELLS,
                 n % 3 == 2 ? ON_FACES : AT_CELLS);
        }
        UNROLL for (int r = 0; r < ROWS; r++) {
            float p[QUAD], row_sign = stage.original_of(0, AT_CELLS, warp * ROWS + r).sign;
            unpack(p, pressure(r));
            UNROLL for (int c = 0; c < QUAD; c++) {
                p[c] *= row_sign * stage.original_of(1, AT_CELLS, QUAD * lane + c).sign;
                v[r][c] *= stage.original_of(0, ON_FACES, warp * ROWS + r).sign;
                u[r][c] *= stage.original_of(1, ON_FACES, QUAD * lane + c).sign;
            }
            pressure(r) = pack(p);
        }
    }

    // ---- A step

    // The lane's own values, after the last BEFORE of the lane on its left, and then those from its right.
    template <int BEFORE> __device__ __forceinline__ static void widen(float *line, const float *own) {
        UNROLL for (int k = 0; k < QUAD + REACH; k++) {
            int c = k - BEFORE;
            line[k] = c < 0      ? __shfl_up_sync(ALL_LANES, own[(c + QUAD) % QUAD], 1)
                      : c < QUAD ? own[c]
                                 : __shfl_down_sync(ALL_LANES, own[c % QUAD], 1);
        }
    }

    // Turns differences into what the layer adds to them. layer(c) is that of a column.
    template <typename Layer>
    __device__ __forceinline__ static void absorb(float *differences, float4 &memory, Layer layer) {
        float held[QUAD];
        unpack(held, memory);
        UNROLL for (int c = 0; c < QUAD; c++) differences[c] = absorbed(held[c], layer(c), differences[c]);
        memory = pack(held);
    }

    __device__ __forceinline__ static void push(float *flow, const float *face, const float *fall) {
        UNROLL for (int c = 0; c < QUAD; c++) flow[c] = kicked_in<MEDIUM>(flow[c], face[c], fall[c]);
    }

    __device__ __forceinline__ void column_layer(LayerPoint *points, Staggering staggering) const {
        UNROLL for (int c = 0; c < QUAD; c++) points[c] = stage.layer_point(1, staggering, c * WARP + lane);
    }

    __device__ __forceinline__ void kick() {
        float p[ROWS + REACH][QUAD]; // from RADIUS rows above its first
        UNROLL for (int k = 0; k < REACH; k++) unpack(p[k], pressure(k - RADIUS));
        LayerPoint along[QUAD];
        column_layer(along, ON_FACES);
        float4 *of_rows = row_memory(ON_FACES), *of_lane = lane_memory(ON_FACES);
        UNROLL for (int r = 0; r < ROWS; r++) {
            float line[QUAD + REACH], fall[QUAD];
            unpack(p[r + REACH], pressure(r + RADIUS - 1));
            widen<RADIUS>(line, p[r + RADIUS]);
            UNROLL for (int c = 0; c < QUAD; c++) fall[c] =
                leg.weights.difference<RADIUS, false>([&](int k) { return line[RADIUS + c + k]; });
            push(u[r], face_u[r], fall);
            if (lane_absorbs) {
                absorb(fall, of_lane[r], [&](int c) { return along[c]; });
                push(u[r], face_u[r], fall);
            }
            UNROLL for (int c = 0; c < QUAD; c++) fall[c] =
                leg.weights.difference<RADIUS, false>([&](int k) { return p[RADIUS + r + k][c]; });
            push(v[r], face_v[r], fall);
            if (absorbing_rows >> r & 1) {
                LayerPoint layer = stage.layer_point(0, ON_FACES, warp * ROWS + r);
                absorb(fall, *of_rows, [&](int) { return layer; });
                push(v[r], face_v[r], fall);
                of_rows += WARP;
            }
        }
        UNROLL for (int k = 0; k < REACH; k++) {
            edges(warp)[k * WARP] = pack(v[k < RADIUS ? k : ROWS + k - REACH]);
        }
    }

    __device__ __forceinline__ void drift() {
        // These are wrong in the outermost warps, which spoils only ghosts and halos.
        const float4 *above = edges(max(warp - 1, 0)),
                     *below = edges(min(warp + 1, int(blockDim.x / WARP) - 1));
        float flow[ROWS + REACH][QUAD]; // v, from RADIUS - 1 rows above its first
        auto fetch = [&](int k) {
            int r = k - (RADIUS - 1);
            unpack(flow[k], r < 0      ? above[(r + REACH) * WARP]
                            : r < ROWS ? pack(v[r])
                                       : below[(r - ROWS) * WARP]);
        };
        UNROLL for (int k = 0; k < REACH; k++) fetch(k);
        LayerPoint along[QUAD];
        column_layer(along, AT_CELLS);
        float4 *of_rows = row_memory(AT_CELLS), *of_lane = lane_memory(AT_CELLS);
        UNROLL for (int r = 0; r < ROWS; r++) {
            float p[QUAD], line[QUAD + REACH], rise_u[QUAD], rise_v[QUAD];
            unpack(p, pressure(r));
            fetch(r + REACH);
            widen<RADIUS - 1>(line, u[r]);
            UNROLL for (int c = 0; c < QUAD; c++) {
                rise_u[c] =
                    leg.weights.difference<RADIUS, true>([&](int k) { return line[RADIUS - 1 + c + k]; });
                rise_v[c] =
                    leg.weights.difference<RADIUS, true>([&](int k) { return flow[RADIUS - 1 + r + k][c]; });
                p[c] = drifted(p[c], cell[r][c], rise_u[c] + rise_v[c]);
            }
            if (absorbing_rows >> r & 1) {
                LayerPoint layer = stage.layer_point(0, AT_CELLS, warp * ROWS + r);
                absorb(rise_v, *of_rows, [&](int) { return layer; });
                UNROLL for (int c = 0; c < QUAD; c++) p[c] = drifted(p[c], cell[r][c], rise_v[c]);
                of_rows += WARP;
            }
            if (lane_absorbs) {
                absorb(rise_u, of_lane[r], [&](int c) { return along[c]; });
                UNROLL for (int c = 0; c < QUAD; c++) p[c] = drifted(p[c], cell[r][c], rise_u[c]);
            }
            pressure(r) = pack(p);
        }
    }

    // The long layer's. Neighbours read v from its copy in the edges, so this needs no barrier.
    __device__ __forceinline__ void lose() {
        float along[2][QUAD];
        UNROLL for (int c = 0; c < QUAD; c++) {
            UNROLL for (int s = 0; s < 2; s++) along[s][c] = stage.layer[1][s][c * WARP + lane].w;
        }
        UNROLL for (int r = 0; r < ROWS; r++) {
            float p[QUAD], at_cells = stage.layer[0][AT_CELLS][warp * ROWS + r].w;
            float on_faces = stage.layer[0][ON_FACES][warp * ROWS + r].w;
            unpack(p, pressure(r));
            UNROLL for (int c = 0; c < QUAD; c++) {
                p[c] = p[c] * at_cells * along[AT_CELLS][c];
                v[r][c] = v[r][c] * on_faces * along[AT_CELLS][c];
                u[r][c] = u[r][c] * at_cells * along[ON_FACES][c];
            }
            pressure(r) = pack(p);
        }
    }

    // ---- To memory

    // The thread's rows that the tile keeps, of a field with this staggering.
    __device__ __forceinline__ Interval kept_rows(Staggering down) const {
        int end = min(stage.kept[0].to, live_places(batch.grid.axes[0], down == ON_FACES));
        if (!stage.kept[1].holds(column_cell(0))) return {0, 0};
        return {max(stage.kept[0].from - row_cell(0), 0), min(end - row_cell(0), ROWS)};
    }

    __device__ __forceinline__ int live_columns(Staggering across) const {
        return live_places(batch.grid.axes[1], across == ON_FACES) - column_cell(0);
    }

    // Ghosts become the zeros that a row's padding and its spare cell must hold.
    __device__ __forceinline__ static float4 without_ghosts(float4 quad, int live) {
        return make_float4(live > 0 ? quad.x : 0, live > 1 ? quad.y : 0, live > 2 ? quad.z : 0,
                           live > 3 ? quad.w : 0);
    }

    struct Target {
        StridedColumn rows; // from column 0
        bool is_sum;
        float weight;

        __device__ __forceinline__ StridedColumn from(int column) const {
            return {rows.first + column, rows.bytes};
        }

        __device__ __forceinline__ float merged(float sum, float value) const {
            return is_sum ? fmaf(weight, value, sum) : value;
        }

        __device__ __forceinline__ float4 merged(float4 sum, float4 value) const {
            return make_float4(merged(sum.x, value.x), merged(sum.y, value.y), merged(sum.z, value.z),
                               merged(sum.w, value.w));
        }

        template <typename T> __device__ __forceinline__ void put(T *to, T value) const {
            *to = is_sum ? merged(*to, value) : value;
        }
    };

    // Some rows at a time, so that the loads of a sum overlap.
    __device__ __forceinline__ void deliver_field(int field, const Target &target) const {
        constexpr int AT_ONCE = 4;
        Interval rows = kept_rows(field == 1 ? ON_FACES : AT_CELLS);
        int live = live_columns(field == 2 ? ON_FACES : AT_CELLS), top = row_cell(0);
        StridedColumn to = target.from(column_cell(0));
        float4 sums[AT_ONCE] = {};
        UNROLL for (int r = 0; r < ROWS; r++) {
            UNROLL for (int k = 0; k < AT_ONCE; k++) {
                if (r % AT_ONCE == 0 && target.is_sum && rows.holds(r + k)) sums[k] = *to.quad(top + r + k);
            }
            float value[QUAD];
            UNROLL for (int c = 0; c < QUAD; c++) value[c] = chosen(field == 1, v[r][c], u[r][c]);
            if (field == 0) unpack(value, pressure(r));
            float4 merged = target.merged(sums[r % AT_ONCE], without_ghosts(pack(value), live));
            if (rows.holds(r)) *to.quad(top + r) = merged;
        }
    }

    __device__ __forceinline__ void deliver_memory(int a, Staggering staggering, const Target &target) const {
        Interval rows = kept_rows(AT_CELLS);
        if (a == 0) {
            ROLLED for (int r = rows.from; r < rows.to && absorbing_rows; r++) {
                int s = stage.strips[0][warp * ROWS + r], rank = __popc(absorbing_rows & ((1U << r) - 1));
                if (s < 0) continue;
                float4 *to = target.from(column_cell(0)).quad(s);
                target.put(to, without_ghosts(row_memory(staggering)[rank * WARP], live_columns(AT_CELLS)));
            }
        } else if (lane_absorbs) {
            ROLLED for (int r = rows.from; r < rows.to; r++) {
                float held[QUAD];
                unpack(held, lane_memory(staggering)[r]);
                UNROLL for (int c = 0; c < QUAD; c++) {
                    int s = stage.strips[1][QUAD * lane + c];
                    if (s >= 0) target.put(target.rows.at(row_cell(r)) + s, held[c]);
                }
            }
        }
    }

    // After step t of the launch.
    __device__ __forceinline__ void deliver(const Delivery &delivery, int t) const {
        float *first = delivery.first + stage.sample * delivery.sample_stride + t * delivery.gap;
        bool is_sum = delivery.weights >= 0;
        Target target = {
            {settled(first), delivery.row_bytes}, is_sum, leg.sum_weights[is_sum ? delivery.weights + t : 0]};
        int memory = delivery.array - MAX_COMPONENTS - memory_array(0, false);
        if (memory < 0)
            deliver_field(delivery.array, target);
        else
            deliver_memory(memory / 2, memory % 2 ? AT_CELLS : ON_FACES, target);
    }
};

// Steps from batch.fields and the layer's memory to their spares. A block takes a tile.
template <int RADIUS, Medium MEDIUM>
__global__ void __launch_bounds__(MOST_STAGE_WARPS *WARP, 1)
    staged(const __grid_constant__ Batch batch, const __grid_constant__ Leg leg) {
    describe_kernel<MOST_STAGE_WARPS, QUAD * staged_rows(RADIUS, MEDIUM),
                    4 * RADIUS + (MEDIUM == FACES ? 11 : 7), MOST_STAGE_BYTES>();
    Stage &stage = *reinterpret_cast<Stage *>(shared_memory());
    stage.set(batch, leg);
    __syncthreads();
    StagedPatch<RADIUS, MEDIUM> patch(batch, leg, stage);
    StagedPressure pressure = {batch, leg, stage,
                               reinterpret_cast<float *>(shared_memory() + patch.layout.pressure)};
    patch.find_absorbers();
    patch.load();
    __syncthreads();
    patch.find_absorbers(); // again, since loading leaves no register to keep them in
    int records = 0;
    ROLLED for (int t = 0; t < leg.steps; t++) {
        patch.kick();
        __syncthreads();
        patch.drift();
        if (batch.grid.layer == LAYER_LONG) patch.lose();
        if (batch.survey.signals) pressure.inject(patch.own_rows(), leg.first_step + t);
        __syncthreads();
        pressure.fill_ghosts<RADIUS>();
        __syncthreads();
        if (t + 1 == leg.first_record + records * leg.record_gap) pressure.record(leg.record_row + records++);
        int deliveries = t + 1 < leg.steps ? leg.outlets : leg.deliveries;
        ROLLED for (int d = 0; d < deliveries; d++) patch.deliver(leg.delivery[d], t);
    }
}

#endif
