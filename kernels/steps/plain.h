// A step as two row operations, which look each neighbour up. They define what the tuned steppers must give.
//
// The first works on the layer's faces across one axis, and the second on the cells.
#ifndef WAVEGEN_PLAIN_H
#define WAVEGEN_PLAIN_H

#include "kernels/steps/update.h"

typedef struct {
    Wave wave;
    int axis; // of the faces
} Sweep;

// The pack that lies `by` points along an axis from cell z of a row.
INLINE Pack neighbour(const View *view, const Lattice *lattice, bool is_last, int axis, Row row, int z,
                      int by) {
    if (!is_last) {
        Node node = lattice_fold(lattice, row_index(row, axis) + by);
        return pack_all((real)node.weight) * pack_load(view_row(view, row_moved(row, axis, node.index)) + z);
    }
    const real *values = view_row(view, row);
    if (z + by >= 0 && z + by + PACK_CELLS <= lattice_points(lattice)) return pack_load(values + z + by);
    Pack pack = pack_all(0);
    for (int cell = 0; cell < PACK_CELLS; cell++) {
        Node node = lattice_fold(lattice, z + by + cell);
        PACK_CELL(pack, cell) = (real)node.weight * values[node.index];
    }
    return pack;
}

typedef struct {
    Pack packs[2 * MAX_RADIUS + 1];
} Neighbours;

// Returns the middle one.
INLINE const Pack *gather_neighbours(Neighbours *into, const Mesh *mesh, const View *view, Lattice lattice,
                                     int axis, Row row, int z) {
    for (int j = -mesh->radius; j <= mesh->radius; j++)
        into->packs[MAX_RADIUS + j] = neighbour(view, &lattice, axis == mesh->dims - 1, axis, row, z, j);
    return into->packs + MAX_RADIUS;
}

INLINE bool is_in_strip(const Mesh *mesh, int axis, Row row, int z) {
    return (axis == mesh->dims - 1 ? z : row_index(row, axis)) < mesh->axes[axis].strip;
}

INLINE Pack profile_at(const Wave *wave, int axis, int table, Row row, int z) {
    const real *values = profile_row(wave, medium_row(wave, row).sample, axis, table);
    return axis == wave->mesh.dims - 1 ? pack_load(values + z) : pack_all(values[row_index(row, axis)]);
}

INLINE Stretch stretch_at(const Wave *wave, int axis, int tables, Row row, int z) {
    Stretch stretch = {profile_at(wave, axis, tables + LAYER_KEPT, row, z),
                       profile_at(wave, axis, tables + LAYER_GAINED, row, z),
                       profile_at(wave, axis, tables + LAYER_DIRECT, row, z)};
    return stretch;
}

// The layer's part of the gradient, over the strip.
OPERATION void step_faces_row(const Batch *batch, Row row, const Sweep *sweep) {
    (void)batch;
    const Wave *wave = &sweep->wave;
    const Mesh *mesh = &wave->mesh;
    int a = sweep->axis, last = mesh->dims - 1;
    Weights weights;
    weights_of(wave, &weights);
    FOR_PACKS (z, row, a == last ? mesh->axes[a].strip : mesh->axes[last].lattice.cells) {
        Neighbours around;
        const Pack *p = gather_neighbours(&around, mesh, &wave->now, mesh->axes[a].lattice, a, row, z);
        pack_store(view_row(&wave->flux[a], row) + z,
                   stretch_change(stretch_at(wave, a, LAYER_ON_FACES, row, z),
                                  one_sided(weights.first[a], p, mesh->radius, 1),
                                  (Pack *)(view_row(&wave->face_memory[a], row) + z)));
    }
}

INLINE Pack axis_links(const Wave *wave, int a, Row row, int z, const Pack *p) {
    Neighbours links;
    Pack *w = links.packs + MAX_RADIUS;
    int64_t stride = a == wave->mesh.dims - 1 ? 1 : wave->links[a].stride[a];
    for (int j = 1; j <= wave->mesh.radius; j++) {
        const real *own = link_row(wave, a, j, medium_row(wave, row)) + z;
        w[j] = pack_load(own);
        w[-j] = pack_load(own - j * stride);
    }
    return linked_terms(w, p, wave->mesh.radius);
}

// One axis's part of L; at constant density, without its middle term.
INLINE Pack axis_term(const Wave *wave, const Weights *weights, int a, Row row, int z) {
    const Mesh *mesh = &wave->mesh;
    Neighbours around;
    const Pack *p = gather_neighbours(&around, mesh, &wave->now, mesh->axes[a].lattice, a, row, z);
    return mesh->has_links ? axis_links(wave, a, row, z, p)
                           : outer_terms(weights->second[a], p, mesh->radius);
}

INLINE Pack axis_layer_term(const Wave *wave, const Weights *weights, int a, Row row, int z) {
    const Mesh *mesh = &wave->mesh;
    Lattice strip = {mesh->axes[a].strip, false, END_ZERO, END_ZERO};
    Neighbours around, changes;
    const Pack *p = gather_neighbours(&around, mesh, &wave->now, mesh->axes[a].lattice, a, row, z);
    Pack second = second_difference(weights->second[a], p, mesh->radius);
    Pack term = layer_term(weights->first[a], mesh->radius, second,
                           gather_neighbours(&changes, mesh, &wave->flux[a], strip, a, row, z),
                           stretch_at(wave, a, LAYER_AT_CELLS, row, z),
                           (Pack *)(view_row(&wave->cell_memory[a], row) + z));
    if (!mesh->has_links) return term;
    return linked_layer_term(term, second, axis_links(wave, a, row, z, p),
                             pack_load(view_row(&wave->inverse_density, medium_row(wave, row)) + z),
                             profile_at(wave, a, LAYER_INSIDE, row, z));
}

INLINE Pack relaxed_at(const Wave *wave, const Weights *weights, Row row, int z, Pack next, Pack now) {
    const Relaxation *relaxation = &wave->relaxation;
    Row medium = medium_row(wave, row);
    return relaxed(weights->kept, relaxation->terms, next, now,
                   pack_load(view_row(&relaxation->scale, medium) + z),
                   view_row(&relaxation->gain, medium) + z, relaxation->gain_gap,
                   view_row(&relaxation->states, row) + z, relaxation->gap);
}

OPERATION void step_cells_row(const Batch *batch, Row row, const Sweep *sweep) {
    (void)batch;
    const Wave *wave = &sweep->wave;
    const Mesh *mesh = &wave->mesh;
    Weights weights;
    weights_of(wave, &weights);
    real *before = view_row(&wave->before, row);
    FOR_PACKS (z, row, mesh->axes[mesh->dims - 1].lattice.cells) {
        Pack now = pack_load(view_row(&wave->now, row) + z), sum = pack_all(0);
        Pack factor = pack_load(view_row(&wave->factor, medium_row(wave, row)) + z);
        for (int a = 0; a < mesh->dims; a++) sum += axis_term(wave, &weights, a, row, z);
        if (!mesh->has_links) sum = with_middle_term(weights.centre, now, sum);
        Pack next = next_value(weights.inertia, now, pack_load(before + z), factor, sum);
        real left = 1;
        for (int a = 0; a < mesh->dims; a++) {
            if (!is_in_strip(mesh, a, row, z)) continue;
            Pack loss = profile_at(wave, a, LAYER_LOSS, row, z);
            next = absorbed(next, now, factor, left, axis_layer_term(wave, &weights, a, row, z), loss);
            left *= 1 - PACK_CELL(loss, 0);
        }
        pack_store(before + z, wave->relaxation.terms ? relaxed_at(wave, &weights, row, z, next, now) : next);
    }
}

#endif
