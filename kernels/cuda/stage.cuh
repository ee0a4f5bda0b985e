// A tile's shared memory in the staged kernel, and all that works on the pressure there between steps:
// ghosts, emitters and receivers. Places count from the tile's corner, and cells from the grid's.
#ifndef WAVEGEN_CUDA_STAGE_CUH
#define WAVEGEN_CUDA_STAGE_CUH

#include "kernels/cuda/cuts.cuh"
#include "kernels/survey/points.h"

constexpr int STAGE_COLUMNS = QUAD * WARP, MOST_STAGE_WARPS = 8;
constexpr int STAGE_PITCH = WARP + 1; // in quads; the extra one spreads a column over the banks
constexpr int STAGE_STEPS = 256;      // the most of a launch, since their weights are among its parameters
constexpr int MOST_DELIVERIES = 24;
constexpr int MOST_STAGE_BYTES = 227 << 10;

// Where an array goes after a step. It is an Outlet in few bytes, since a kernel's parameters end at 4 KB.
struct Delivery {
    float *first;
    int64_t sample_stride, gap; // in values
    int row_bytes;
    int16_t array;   // as in Outlet
    int16_t weights; // where those of its sum begin in Leg.sum_weights; -1 for a copy
};

// One launch.
struct Leg {
    Cuts cuts[2];
    int absorbing[2]; // the most rows, and the most lanes, that have memory in any tile
    Weights weights;
    int steps;
    int64_t first_step;
    int first_record, record_gap; // in steps
    int64_t record_row;           // of the first
    int outlets, deliveries;      // the outlets follow each step; the rest, to the spares, only the last
    Delivery delivery[MOST_DELIVERIES];
    float sum_weights[STAGE_STEPS];
};

// The block works these out once. Reading them back costs less than the registers to keep them would.
struct alignas(16) Stage {
    // By axis, Staggering and place. Columns are dealt as `slot` says.
    float4 layer[2][2][STAGE_COLUMNS];
    int originals[2][2][STAGE_COLUMNS]; // twice the cell, and 1 more if the image is negated
    int16_t strips[2][STAGE_COLUMNS];   // by axis: the index in the layer's memory, or -1
    int sample, origin[2];
    Interval kept[2];  // cells
    Interval inner[2]; // places that are not ghosts
    Absorbers absorbers[2];

    // So that the lanes read their own columns from different banks.
    __device__ __forceinline__ static int slot(int a, int place) {
        return a ? place % QUAD * WARP + place / QUAD : place;
    }

    __device__ __forceinline__ LayerPoint layer_point(int a, Staggering staggering, int index) const {
        float4 quad = layer[a][staggering][index];
        return {quad.x, quad.y, quad.z, quad.w};
    }

    __device__ __forceinline__ Neighbour original_of(int a, Staggering staggering, int place) const {
        int code = originals[a][staggering][place];
        return {code >> 1, code & 1 ? -1.0f : 1.0f};
    }

    // A barrier must follow.
    __device__ __forceinline__ void set(const Batch &batch, const Leg &leg) {
        int across = leg.cuts[1].count, down = leg.cuts[0].count, run = blockIdx.x / across / down;
        auto tile_on = [&](int a) { return int(a ? blockIdx.x % across : blockIdx.x / across % down); };
        ROLLED for (int n = threadIdx.x; n < 4 * STAGE_COLUMNS; n += blockDim.x) {
            int place = n % STAGE_COLUMNS, a = n / STAGE_COLUMNS % 2, staggering = n / STAGE_COLUMNS / 2;
            const Axis &axis = batch.grid.axes[a];
            int cell = leg.cuts[a].origin(tile_on(a)) + place;
            if (axis.wraps) cell = modulo(cell, axis.extent);
            Neighbour found = original(axis, cell, staggering == ON_FACES);
            LayerPoint point = layer_at(batch, run, a, cell, staggering == AT_CELLS);
            originals[a][staggering][place] = 2 * found.index + (found.sign < 0);
            if (staggering == AT_CELLS)
                strips[a][place] = int16_t(strip_index(batch.grid, a, cell, batch.grid.radius));
            layer[a][staggering][slot(a, place)] =
                make_float4(point.kept, point.gained, point.direct, point.left);
        }
        if (threadIdx.x == 0) sample = run;
        if (threadIdx.x >= 2) return;
        int a = threadIdx.x;
        const Axis &axis = batch.grid.axes[a];
        const Cuts &cuts = leg.cuts[a];
        int corner = origin[a] = cuts.origin(tile_on(a));
        kept[a] = cuts.kept(axis, tile_on(a));
        inner[a] = cuts.has_ghosts(axis)
                       ? Interval{max(-corner, 0), min(live_places(axis, false) - corner, cuts.span)}
                       : Interval{0, cuts.span};
        absorbers[a] = absorbers_of(batch.grid, a, cuts, tile_on(a), a ? QUAD : 1);
    }

    __device__ __forceinline__ static int modulo(int i, int period) {
        return i % period + (i % period < 0 ? period : 0);
    }
};

// Where the arrays lie after the Stage, in quads.
struct StageLayout {
    int pressure;     // [row][STAGE_PITCH], with room before and after for the rows that differences reach
    int edges;        // [warp][reach][lane]: the rows of v that the warps on either side need
    int memory[2][2]; // by axis and Staggering: [absorbing row][lane], and [absorbing lane][row]
    int lane_pitch;   // of the latter; odd, for the banks
    int end;

    __host__ __device__ __forceinline__ StageLayout(int radius, int warps, int rows, const int *absorbing) {
        lane_pitch = rows | 1;
        pressure = int(sizeof(Stage) / sizeof(float4)) + radius * STAGE_PITCH;
        edges = pressure + (rows + radius - 1) * STAGE_PITCH;
        memory[0][0] = edges + warps * step_reach(radius) * WARP;
        memory[0][1] = memory[0][0] + absorbing[0] * WARP;
        memory[1][0] = memory[0][1] + absorbing[0] * WARP;
        memory[1][1] = memory[1][0] + absorbing[1] * lane_pitch;
        end = memory[1][1] + absorbing[1] * lane_pitch;
    }
};

struct StagedPressure {
    const Batch &batch;
    const Leg &leg;
    const Stage &stage;
    float *values;

    __device__ __forceinline__ float &at(int row, int column) const {
        return values[row * (STAGE_PITCH * QUAD) + column];
    }

    // A warp takes a line of ghosts at a time. No step needs the corners.
    template <int RADIUS> __device__ __forceinline__ void fill_ghosts() const {
        constexpr int REACH = step_reach(RADIUS);
        ROLLED for (int line = threadIdx.x / WARP; line < 4 * REACH; line += blockDim.x / WARP) {
            int a = line / 2 % 2, depth = line / 4;
            const Axis &axis = batch.grid.axes[a];
            int place = (line % 2 ? live_places(axis, false) + depth : -1 - depth) - stage.origin[a];
            if (!leg.cuts[a].has_ghosts(axis) || place < 0 || place >= leg.cuts[a].span) continue;
            Neighbour found = stage.original_of(a, AT_CELLS, place);
            int across = a ? 1 : STAGE_PITCH * QUAD, along = a ? STAGE_PITCH * QUAD : 1;
            int first = stage.inner[1 - a].from + threadIdx.x % WARP, left = stage.inner[1 - a].to - first;
            const float *from = values + (found.index - stage.origin[a]) * across + first * along;
            float *to = values + place * across + first * along, held[QUAD];
            UNROLL for (int k = 0; k < QUAD; k++) held[k] = k * WARP < left ? from[k * WARP * along] : 0;
            UNROLL for (int k = 0; k < QUAD; k++) {
                if (k * WARP < left) to[k * WARP * along] = found.sign * held[k];
            }
        }
    }

    // The first place that holds a cell; past the tile if there is none. It comes again after each period.
    __device__ __forceinline__ int first_place(int a, int cell) const {
        int place = cell - stage.origin[a];
        if (!leg.cuts[a].has_ghosts(batch.grid.axes[a]))
            return Stage::modulo(place, batch.grid.axes[a].extent);
        return place < 0 ? STAGE_COLUMNS : place;
    }

    __device__ __forceinline__ int period(int a) const {
        return leg.cuts[a].has_ghosts(batch.grid.axes[a]) ? STAGE_COLUMNS : batch.grid.axes[a].extent;
    }

    // Never false of a box that has a cell among these places. It takes every axis for a periodic one.
    __device__ __forceinline__ bool may_reach(const Point *point, int a, Interval places) const {
        int extent = batch.grid.axes[a].extent;
        int first = Stage::modulo(point->first[a] - stage.origin[a] - places.from, extent);
        return first < places.to - places.from || first + point->count[a] > extent;
    }

    // A lane takes a node of the box at a time. Halos get their share too.
    __device__ __forceinline__ void inject_one(const Point *point, Interval rows, int64_t step) const {
        ROLLED for (int n = threadIdx.x % WARP; n < point->count[0] * POINT_NODES; n += WARP) {
            int line = n / POINT_NODES, node = n % POINT_NODES;
            if (node >= point->count[1]) continue;
            int i = point_cell(&batch.grid, point, 0, line), j = point_cell(&batch.grid, point, 1, node);
            int row = first_place(0, i), column = first_place(1, j);
            ROLLED while (row < rows.from) row += period(0);
            if (row >= rows.to || column >= STAGE_COLUMNS) continue;
            float weight = view_row(&batch.cell, {stage.sample, {i}})[j] *
                           (float(point->weights[0][line]) * float(point->weights[1][node]));
            float signal = emitter_signal(&batch.survey, point, step);
            ROLLED for (; row < rows.to; row += period(0))
                ROLLED for (int c = column; c < STAGE_COLUMNS; c += period(1)) at(row, c) =
                    fmaf(weight, signal, at(row, c));
        }
    }

    // Into the warp's own rows, so that warps do not wait for each other. Each lane looks at one emitter, and
    // the warp then takes in order those that are near, since they may have cells in common.
    __device__ __forceinline__ void inject(Interval rows, int64_t step) const {
        const RunPoints &run = batch.survey.runs[stage.sample];
        ROLLED for (int first = 0; first < int(run.emitters); first += WARP) {
            const Point *points = batch.survey.points + run.first_emitter + first;
            int lane = threadIdx.x % WARP;
            bool is_near = first + lane < int(run.emitters) && may_reach(points + lane, 0, rows) &&
                           may_reach(points + lane, 1, {0, STAGE_COLUMNS});
            ROLLED for (unsigned near = __ballot_sync(ALL_LANES, is_near); near; near &= near - 1) {
                __syncwarp(); // after the other lanes' stores, of this step's drift or of the last emitter
                inject_one(points + __ffs(near) - 1, rows, step);
            }
        }
    }

    __device__ __forceinline__ int middle_cell(const Point *point, int a) const {
        return point_cell(&batch.grid, point, a, point->count[a] / 2);
    }

    __device__ __forceinline__ int node_place(const Point *point, int a, int node) const {
        int cell = leg.cuts[a].count == 1 ? point_cell(&batch.grid, point, a, node)
                                          : middle_cell(point, a) + node - point->count[a] / 2;
        return cell - stage.origin[a];
    }

    // A thread takes a receiver, in the tile that keeps the middle of its box. Halos leave room for the rest.
    __device__ __forceinline__ void record(int64_t row) const {
        const Survey &survey = batch.survey;
        ROLLED for (int r = threadIdx.x; r < survey.receivers; r += blockDim.x) {
            const Point *point = &survey.points[survey.runs[stage.sample].first_receiver + r];
            if (!stage.kept[0].holds(middle_cell(point, 0)) || !stage.kept[1].holds(middle_cell(point, 1)))
                continue;
            float weights[POINT_NODES], total = 0;
            int columns[POINT_NODES], nodes = point->count[1];
            UNROLL for (int node = 0; node < POINT_NODES; node++) {
                weights[node] = float(point->weights[1][node]);
                columns[node] = node_place(point, 1, node);
            }
            ROLLED for (int line = 0; line < point->count[0]; line++) {
                int place = node_place(point, 0, line);
                float sum = 0;
                UNROLL for (int node = 0; node < POINT_NODES; node++) {
                    if (node < nodes) sum = fmaf(weights[node], at(place, columns[node]), sum);
                }
                total = fmaf(float(point->weights[0][line]), sum, total);
            }
            sample_of(survey.records, stage.sample)[row * survey.records.stride[0] + r] = total;
        }
    }
};

#endif
