// Row operations for the gradient by the density: see gradient.c.
#ifndef WAVEGEN_ACOUSTIC_GRADIENT_DENSITY_H
#define WAVEGEN_ACOUSTIC_GRADIENT_DENSITY_H

#include "kernels/adjoint/correlation.h"
#include "kernels/equations/acoustic/links.h"
#include "kernels/steps/through.h"

typedef struct {
    Wave wave;
    int axis;
    View integral, target;
} Across;

// The wave times the stretches of all axes but one. Where two layers meet, the term in I I is left out.
OPERATION void stretch_across_row(const Batch *batch, Row row, const Across *job) {
    const Wave *wave = &job->wave;
    int last = batch->grid.dims - 1, layered = cells_in_layer(&wave->mesh, row);
    unsigned axes = ~(1U << job->axis);
    Row medium = medium_row(wave, row);
    Stretches outer = stretched(no_stretches(), wave, axes & ~(1U << last), 0, medium, 0);
    const real *field = view_row(&wave->now, row), *integral = view_row(&job->integral, row);
    real *target = view_row(&job->target, row);
    FOR_PACKS (z, row, wave->mesh.axes[last].lattice.cells) {
        Pack value = pack_load(field + z);
        if (z < layered) {
            Stretches by = stretched(outer, wave, axes & 1U << last, 0, medium, z);
            value = pack_fma(by.terms[1], pack_load(integral + z), by.terms[0] * value);
        }
        pack_store(target + z, value);
    }
}

// The sum gains the weight times the gradient of q . T p / rho by log rho, with q / rho held fixed.
typedef struct {
    Passage passage;
    View p, q, sum;
    double weight;
    // Optional. Each face then counts by this share, and the second gains the gradient by that share.
    View corners, by_corners;
} FaceProduct;

// A face's B is 2 over the sum of its cells' densities, so it changes by -B^2 / 2 times either's change.
OPERATION void correlate_faces_row(const Batch *batch, Row row, const FaceProduct *job) {
    (void)batch;
    const Passage *passage = &job->passage;
    PassageRow medium = passage_row(passage, row);
    Line3 p = line_of(&job->p, passage->field, passage->is_last, passage->axis, row);
    Line3 q = line_of(&job->q, passage->field, passage->is_last, passage->axis, row);
    real *sum = view_row(&job->sum, row),
         *by_corners = job->corners.first ? view_row(&job->by_corners, row) : NULL;
    row.sample /= passage->shots;
    const real *corners = by_corners ? view_row(&job->corners, row) : NULL;
    Pack weight = pack_all((real)job->weight);
    int cells = passage->cells;
    FOR_PACKS (z, row, cells) {
        Fluxes of_p = fluxes_at(medium, &p, z), of_q = fluxes_at(medium, &q, z);
        Pack own = pack_load(q.own + z), half = pack_all(0.5) * pack_load(medium.density + z);
        Pack low = of_p.low * (own - half * of_q.low), high = of_p.high * pack_fma(half, of_q.high, own);
        if (corners) {
            low *= pack_load(corners + z);
            high *= pack_load(corners + (medium.high - medium.low) + z);
            pack_store(by_corners + z,
                       pack_fma(weight * of_p.low, own - beside_on(&q, z, -1), pack_load(by_corners + z)));
        }
        pack_store(sum + z, pack_fma(weight, low - high, pack_load(sum + z)));
    }
}

typedef struct {
    Wave wave;
    int axis;
    View p, q, sum;
    double weight;
} LinkProduct;

// A smooth density's link is about the root of the product of its two cells' buoyancies.
OPERATION void correlate_links_row(const Batch *batch, Row row, const LinkProduct *job) {
    (void)batch;
    const Wave *wave = &job->wave;
    const Mesh *mesh = &wave->mesh;
    int a = job->axis, last = mesh->dims - 1, cells = mesh->axes[last].lattice.cells;
    int64_t stride = a == last ? 1 : wave->links[a].stride[a];
    Lattice lattice = mesh->axes[a].lattice;
    const real *own_p = view_row(&job->p, row), *own_q = view_row(&job->q, row);
    real *sum = view_row(&job->sum, row);
    for (int j = -mesh->radius; j <= mesh->radius; j += j == -1 ? 2 : 1) {
        const real *links =
            link_row(wave, a, j < 0 ? -j : j, medium_row(wave, row)) + (j < 0 ? j * stride : 0);
        Node node = lattice_fold(&lattice, a == last ? 0 : row_index(row, a) + j);
        const real *p = a == last ? own_p + j : view_row(&job->p, row_moved(row, a, node.index));
        const real *q = a == last ? own_q + j : view_row(&job->q, row_moved(row, a, node.index));
        Pack sign = pack_all((real)node.weight), weight = pack_all((real)(job->weight / 2));
        FOR_PACKS (z, row, cells) {
            bool folds = a == last && (z + j < 0 || z + j + PACK_CELLS > cells);
            Pack other_p = folds ? neighbour(&job->p, &lattice, true, a, row, z, j) : sign * pack_load(p + z);
            Pack other_q = folds ? neighbour(&job->q, &lattice, true, a, row, z, j) : sign * pack_load(q + z);
            pack_store(sum + z, pack_fma(weight * pack_load(links + z) * (other_p - pack_load(own_p + z)),
                                         other_q + pack_load(own_q + z), pack_load(sum + z)));
        }
    }
}

typedef struct {
    Mesh mesh;
    View density, sum;
    View corners[MAX_DIMS], by_corners[MAX_DIMS];
} CornerGradient;

// A cell that lies some steps along two axes from another.
typedef struct {
    int at[MAX_DIMS];
} Cell;

INLINE Cell cell_moved(const Mesh *mesh, Cell cell, int axis, int by) {
    Lattice lattice = lattice_of_material(mesh->axes[axis].lattice);
    cell.at[axis] = lattice_fold(&lattice, cell.at[axis] + by).index;
    return cell;
}

INLINE real value_at(const View *view, int dims, int sample, Cell cell) {
    Row row = {sample, {cell.at[0], dims == 3 ? cell.at[1] : 0}, 0};
    return view_row(view, row)[cell.at[dims - 1]];
}

// The gradient by the corners of the face between a cell and the next one on a side. find_corners may have
// held them at 0 or 1.
INLINE real by_corners_at(const CornerGradient *job, int sample, Cell cell, int axis, int side) {
    if (side > 0) cell = cell_moved(&job->mesh, cell, axis, 1);
    real share = value_at(&job->corners[axis], job->mesh.dims, sample, cell);
    return share > 0 && share < 1 ? value_at(&job->by_corners[axis], job->mesh.dims, sample, cell) : 0;
}

// Transposes find_corners. A corner is the square of a contrast k, and changes by k (1 - k^2) times log rho.
OPERATION void pull_corners_row(const Batch *batch, Row row, const CornerGradient *job) {
    const Mesh *mesh = &job->mesh;
    int dims = batch->grid.dims, s = row.sample;
    real *sum = view_row(&job->sum, row);
    FOR_CELLS (z, row, 0, mesh->axes[dims - 1].lattice.cells)
        for (int n = 0; n < (dims == 3 ? 12 : 4); n++) {
            int a = n / 8, b = n < 4 ? 1 : 2, along = n % 2 ? 1 : -1, aside = n / 2 % 2 ? 1 : -1;
            Cell own = {{row.at[0], dims == 3 ? row.at[1] : z, z}};
            Cell next = cell_moved(mesh, own, a, along), beside = cell_moved(mesh, own, b, aside);
            double one = (double)value_at(&job->density, dims, s, own) *
                         value_at(&job->density, dims, s, cell_moved(mesh, next, b, aside));
            double other =
                (double)value_at(&job->density, dims, s, next) * value_at(&job->density, dims, s, beside);
            if (one == other) continue;
            double contrast = (one - other) / (one + other);
            sum[z] += (real)(contrast * (1 - contrast * contrast)) *
                      (by_corners_at(job, s, own, a, along) + by_corners_at(job, s, beside, a, along) +
                       by_corners_at(job, s, own, b, aside) + by_corners_at(job, s, next, b, aside));
        }
}

#endif
