// A step as two row operations: the displacements from the stresses, and then the stresses from those. Each
// reads ghost points beyond the ends, which a third operation fills, so that no loop has to look for an end.
//
// The absorbing layer stretches each difference by itself, as steps/update.h describes.
#ifndef WAVEGEN_ELASTIC_STEP_H
#define WAVEGEN_ELASTIC_STEP_H

#include "kernels/equations/elastic/variables.h"
#include "kernels/steps/update.h"

typedef struct {
    Wave wave;
    Solid solid;
} ElasticStep;

// What a stretch of a row has to deal with. Each case has a loop of its own, and includes those before it.
typedef enum { IN_BULK, IN_LAYER, BY_FLUID_OR_SURFACE } Region;

// The arrays of one run, in a row. An array's components lie `gap` apart, and those of the medium
// `medium_gap`.
typedef struct {
    real weights[MAX_DIMS][1 + ELASTIC_RADIUS];
    int64_t stride[MAX_DIMS], gap, medium_gap;
    int at[MAX_DIMS], layer[MAX_DIMS];
    real *now, *before, *normal, *shear;
    const real *factor, *lambda, *twice_mu, *edge_mu, *grips;
    real *memory[MAX_DIMS];
    const real *profile[MAX_DIMS];
    int64_t memory_gap[MAX_DIMS], profile_stride[MAX_DIMS];
} ElasticRow;

// ---- Differences

INLINE Pack layer_table(const ElasticRow *row, int dims, int a, int table, int z) {
    const real *values = row->profile[a] + table * row->profile_stride[a];
    return a == dims - 1 ? pack_load(values + z) : pack_all(values[row->at[a]]);
}

INLINE bool is_stretched(const ElasticRow *row, int dims, int a, int z) {
    return (a == dims - 1 ? z : row->at[a]) < row->layer[a];
}

// A staggered difference is this filter of the differences between neighbours. It reads f[-3] to f[3].
INLINE Pack spread_out(const real *w, const Pack *f) {
    real share = w[ELASTIC_RADIUS];
    Pack sum = pack_all(0);
    UNROLLED for (int j = ELASTIC_RADIUS - 1; j > 0; j--) {
        sum = pack_fma(pack_all(share), f[j] + f[-j], sum);
        share += w[j];
    }
    return pack_fma(pack_all(share), f[0], sum);
}

// A fluid slips along a solid, and a wide difference would take that jump for a strain. So the filter gets
// only the differences across edges that grip. The forces are the transpose of that.
INLINE Pack gripping_slope(const real *w, const Pack *f, const real *grips, int64_t stride, bool is_force) {
    if (is_force)
        return pack_load(grips + stride) * spread_out(w, f) - pack_load(grips) * spread_out(w, f - 1);
    Pack rises[2 * ELASTIC_RADIUS - 1];
    UNROLLED for (int j = 1 - ELASTIC_RADIUS; j < ELASTIC_RADIUS; j++) rises[ELASTIC_RADIUS - 1 + j] =
        pack_load(grips + j * stride) * (f[j] - f[j - 1]);
    return spread_out(w, rises + ELASTIC_RADIUS - 1);
}

// Adds a free side's terms. `values` are those at `index` along the axis.
INLINE Pack with_closure(Pack slope, const ElasticAxis *axis, int end, Difference kind, bool is_last,
                         int index, const real *values, int64_t stride) {
    int place = index - axis->closure_start[end];
    if (!axis->closure[end] || place >= CLOSURE_POINTS || place + (is_last ? PACK_CELLS : 1) <= 0)
        return slope;
    const real *terms = (const real *)axis->closure[end] + (int64_t)kind * CLOSURE_POINTS * CLOSURE_ROW +
                        ROW_ALIGNMENT + place;
    values -= place * stride;
    for (int k = 0; k < CLOSURE_POINTS; k++, terms += CLOSURE_ROW, values += stride)
        slope = is_last ? pack_fma(pack_load(terms), pack_all(*values), slope)
                        : pack_fma(pack_all(*terms), pack_load(values), slope);
    return slope;
}

// The slope along axis a that belongs to component c: of that component, or of the stress that moves it.
INLINE Pack slope_of(const Solid *solid, const ElasticRow *row, int dims, Region region, bool is_force, int c,
                     int a, int z) {
    bool is_last = a == dims - 1, onto_cells = is_force == (a != c);
    int64_t stride = is_last ? 1 : row->stride[a];
    const real *values = z + (!is_force ? row->now + c * row->gap
                              : a == c  ? row->normal + c * row->gap
                                        : row->shear + edge_of(a, c) * row->gap);
    Pack packs[2 * ELASTIC_RADIUS], *f = packs + ELASTIC_RADIUS;
    UNROLLED for (int j = -ELASTIC_RADIUS; j < ELASTIC_RADIUS; j++) f[j] =
        pack_load(values + (j + onto_cells) * stride);
    Pack slope = region == BY_FLUID_OR_SURFACE && a != c && row->grips
                     ? gripping_slope(row->weights[a], f, row->grips + edge_of(a, c) * row->medium_gap + z,
                                      stride, is_force)
                     : staggered(row->weights[a], f, ELASTIC_RADIUS);
    for (int end = 0; region == BY_FLUID_OR_SURFACE && end < 2; end++)
        slope = with_closure(slope, &solid->axes[a], end, (Difference)(2 * is_force + (a != c)), is_last,
                             is_last ? z : row->at[a], values, stride);
    if (region == IN_BULK || !is_stretched(row, dims, a, z)) return slope;
    int tables = onto_cells ? LAYER_AT_CELLS : LAYER_ON_FACES;
    Stretch stretch = {layer_table(row, dims, a, tables + LAYER_KEPT, z),
                       layer_table(row, dims, a, tables + LAYER_GAINED, z),
                       layer_table(row, dims, a, tables + LAYER_DIRECT, z)};
    return slope + stretch_change(stretch, slope, (Pack *)(row->memory[a] + c * row->memory_gap[a] + z));
}

// ---- One pack

INLINE void make_stresses(const Solid *solid, const ElasticRow *row, int dims, Region region, int z) {
    Pack strains[MAX_DIMS], swelling = pack_all(0);
    UNROLLED for (int a = 0; a < dims; a++) {
        strains[a] = slope_of(solid, row, dims, region, false, a, a, z);
        swelling = a ? swelling + strains[a] : strains[a];
    }
    Pack shared = pack_load(row->lambda + z) * swelling, twice_mu = pack_load(row->twice_mu + z);
    UNROLLED for (int a = 0; a < dims; a++)
        pack_store(row->normal + a * row->gap + z, pack_fma(twice_mu, strains[a], shared));
    UNROLLED for (int edge = 0; edge < 2 * dims - 3; edge++) {
        int a = edge / 2, b = edge + 1 - a;
        pack_store(row->shear + edge * row->gap + z,
                   pack_load(row->edge_mu + edge * row->medium_gap + z) *
                       (slope_of(solid, row, dims, region, false, a, b, z) +
                        slope_of(solid, row, dims, region, false, b, a, z)));
    }
}

INLINE void make_displacements(const Solid *solid, const ElasticRow *row, int dims, Region region, int z) {
    UNROLLED for (int c = 0; c < dims; c++) {
        Pack force = slope_of(solid, row, dims, region, true, c, 0, z);
        UNROLLED for (int a = 1; a < dims; a++) force += slope_of(solid, row, dims, region, true, c, a, z);
        real *before = row->before + c * row->gap + z;
        Pack now = pack_load(row->now + c * row->gap + z);
        Pack next = pack_fma(pack_load(row->factor + c * row->medium_gap + z), force,
                             now + (now - pack_load(before)));
        UNROLLED for (int a = 0; a < dims; a++) if (region != IN_BULK && is_stretched(row, dims, a, z)) next =
            pack_fma(layer_table(row, dims, a, LAYER_LOSS, z), now - next, next);
        pack_store(before, next);
    }
}

// ---- Rows

// `at.sample` counts the shots of all samples.
INLINE void find_row(const ElasticStep *job, int dims, bool is_force, Row at, ElasticRow *row) {
    const Wave *wave = &job->wave;
    const Solid *solid = &job->solid;
    Row sample = medium_row(wave, at), first = sample, run = at;
    first.sample *= dims;
    run.sample += (first.sample - sample.sample) * wave->shots;
    row->gap = wave->shots * wave->now.sample_stride;
    row->medium_gap = wave->now.sample_stride;
    row->now = view_row(&wave->now, run);
    row->before = view_row(&wave->before, run);
    row->normal = view_row(&solid->normal, run);
    row->shear = view_row(&solid->shear, run);
    row->factor = view_row(&wave->factor, first);
    row->lambda = view_row(&solid->lambda, sample);
    row->twice_mu = view_row(&solid->twice_mu, sample);
    row->edge_mu = view_row(&solid->edge_mu, sample);
    row->grips = solid->grips.first ? view_row(&solid->grips, sample) : NULL;
    UNROLLED for (int a = 0; a < dims; a++) {
        UNROLLED for (int j = 1; j <= ELASTIC_RADIUS; j++) row->weights[a][j] =
            (real)solid->axes[a].weights[j];
        const View *memory = is_force ? &wave->cell_memory[a] : &wave->face_memory[a];
        row->stride[a] = a < dims - 1 ? wave->now.stride[a % 2] : 1;
        row->at[a] = row_index(at, a);
        row->layer[a] = wave->mesh.axes[a].layer;
        row->memory[a] = row->layer[a] ? view_row(memory, run) : NULL;
        row->memory_gap[a] = wave->shots * memory->sample_stride;
        row->profile[a] = row->layer[a] ? profile_row(wave, sample.sample, a, 0) : NULL;
        row->profile_stride[a] = wave->profile[a].stride[0];
    }
}

// Moves on along the last outer axis.
INLINE void next_row(const Wave *wave, int dims, ElasticRow *row) {
    int64_t stride = row->stride[dims - 2];
    row->at[dims - 2]++;
    row->now += stride, row->before += stride, row->normal += stride, row->shear += stride;
    row->factor += stride, row->lambda += stride, row->twice_mu += stride, row->edge_mu += stride;
    if (row->grips) row->grips += stride;
    UNROLLED for (int a = 0; a < dims; a++) if (row->layer[a]) row->memory[a] +=
        wave->face_memory[a].stride[dims - 2];
}

INLINE Region region_of(const Solid *solid, const ElasticRow *row, int dims) {
    Region region = IN_BULK;
    bool is_by_surface = false;
    UNROLLED for (int a = 0; a < dims - 1; a++) {
        const ElasticAxis *axis = &solid->axes[a];
        if (row->at[a] < row->layer[a]) region = IN_LAYER;
        is_by_surface |= (axis->closure[0] && row->at[a] < CLOSURE_POINTS) ||
                         (axis->closure[1] && row->at[a] >= axis->closure_start[1]);
    }
    return is_by_surface || row->grips ? BY_FLUID_OR_SURFACE : region;
}

INLINE void sweep_packs(const Solid *solid, const ElasticRow *row, Row at, int dims, bool is_force,
                        Region region, int from, int to) {
    FOR_PACKS (n, at, to - from) {
        if (is_force)
            make_displacements(solid, row, dims, region, from + n);
        else
            make_stresses(solid, row, dims, region, from + n);
    }
}

// A row has three parts: its start, with the layer or a free side; its middle; and a free side at its end.
// Beyond what it is for, a part's loop only adds zeros. So on a GPU the costliest one takes the whole row.
INLINE void sweep_elastic(const ElasticStep *job, Row at, int dims, bool is_force) {
    const Solid *solid = &job->solid;
    const ElasticAxis *along = &solid->axes[dims - 1];
    RowBlock block =
        row_block(dims - 2, job->wave.mesh.axes[dims - 2].lattice.cells, at, solid->rows_at_once);
    ElasticRow row;
    find_row(job, dims, is_force, block.row, &row);
    int cells = job->wave.mesh.axes[dims - 1].lattice.cells;
    int start = along->closure[0] ? CLOSURE_POINTS : row.layer[dims - 1];
    start = min_int((start + PACK_CELLS - 1) / PACK_CELLS * PACK_CELLS, cells);
    int end = along->closure[1] ? max_int(along->closure_start[1] / PACK_CELLS * PACK_CELLS, start) : cells;
    if (PACK_CELLS == 1 && end < cells) start = end = 0;
    if (PACK_CELLS == 1 && start) start = cells;
    for (int n = 0; n < block.count; n++, next_row(&job->wave, dims, &row)) {
        Region middle = region_of(solid, &row, dims);
        for (int part = 0, from = 0, to = start; from < cells; from = to, to = ++part == 1 ? end : cells) {
            if (middle == BY_FLUID_OR_SURFACE || part == 2 || (part == 0 && along->closure[0]))
                sweep_packs(solid, &row, at, dims, is_force, BY_FLUID_OR_SURFACE, from, to);
            else if (middle == IN_LAYER || part == 0)
                sweep_packs(solid, &row, at, dims, is_force, IN_LAYER, from, to);
            else
                sweep_packs(solid, &row, at, dims, is_force, IN_BULK, from, to);
        }
    }
}

// Makes the stresses of wave.now. One row serves all components.
OPERATION void elastic_stresses_row(const Batch *batch, Row row, const ElasticStep *job) {
    if (batch->grid.dims == 2)
        sweep_elastic(job, row, 2, false);
    else
        sweep_elastic(job, row, 3, false);
}

// Overwrites wave.before with the next displacement.
OPERATION void elastic_displacements_row(const Batch *batch, Row row, const ElasticStep *job) {
    if (batch->grid.dims == 2)
        sweep_elastic(job, row, 2, true);
    else
        sweep_elastic(job, row, 3, true);
}

#endif
