// The velocity on a mesh that follows jumps (steps/jumps.h). It lies at the cells' centres, where it has one
// value: its part along an interface jumps there.
#ifndef WAVEGEN_ACOUSTIC_CENTRED_H
#define WAVEGEN_ACOUSTIC_CENTRED_H

#include "kernels/steps/through.h"

// The flux through a face that touches a corner is mostly that of the corner's own field, little of which
// reaches a cell's centre. So in the mean of the cell's two fluxes that face counts for less, and the other
// for more. The numbers were fitted to the flows round squares and discs.
#define CORNER_LESS 0.1
#define CORNER_MORE 0.14

typedef struct {
    Passage passage;
    View source, target;
    double weight;
    bool adds;           // to the target
    bool has_free_faces; // whose fluxes would give their solids a velocity
    View corners;        // optional: see links.h
    bool by_mass;        // see centred_divergence
} Centring;

// The weight times the buoyancy times the source's slope, and 0 in a solid.
OPERATION void centred_flux_row(const Batch *batch, Row row, const Centring *job) {
    (void)batch;
    const Passage *passage = &job->passage;
    PassageRow medium = passage_row(passage, row);
    Line3 line = line_of(&job->source, passage->field, passage->is_last, passage->axis, row);
    const real *corners = job->corners.first ? view_row(&job->corners, row) : NULL;
    real *target = view_row(&job->target, row);
    Pack weight = pack_all((real)job->weight);
    int cells = passage->cells;
    bool adds = job->adds, has_free_faces = job->has_free_faces;
    FOR_PACKS (z, row, cells) {
        Fluxes fluxes = fluxes_at(medium, &line, z);
        Pack low = pack_all(0.5), high = low;
        if (corners) {
            Pack at_low = pack_load(corners + z),
                 at_high = pack_load(corners + (medium.high - medium.low) + z);
            low += (real)CORNER_MORE * at_high - (real)CORNER_LESS * at_low;
            high += (real)CORNER_MORE * at_low - (real)CORNER_LESS * at_high;
        }
        Pack flux = weight * pack_fma(low, fluxes.low, high * fluxes.high);
        for (int cell = 0; has_free_faces && cell < PACK_CELLS; cell++)
            if (medium.density[z + cell] == 0) PACK_CELL(flux, cell) = 0;
        pack_store(target + z, adds ? pack_load(target + z) + flux : flux);
    }
}

// Minus the density times the transpose of that: a divergence along the axis, in which a face takes its share
// of each of its two cells' values. With `by_mass` those are first multiplied by the density.
OPERATION void centred_divergence_row(const Batch *batch, Row row, const Centring *job) {
    (void)batch;
    const Passage *passage = &job->passage;
    PassageRow medium = passage_row(passage, row);
    Line3 values = line_of(&job->source, lattice_of_gradient(passage->field, false), passage->is_last,
                           passage->axis, row);
    Lattice faces = lattice_of_material(passage->field);
    Line3 density = line_of(&passage->density, faces, passage->is_last, passage->axis, row);
    faces.on_faces = true;
    FOR_PACKS (z, row, passage->cells) {
        Pack corners[4], sums[2],
            mass = pack_load(density.own + z); // the faces are the cell's and its neighbours'
        for (int n = 0; n < 4; n++)
            corners[n] = job->corners.first ? neighbour(&job->corners, &faces, passage->is_last,
                                                        passage->axis, row, z, n - 1)
                                            : pack_all(0);
        for (int high = 0; high < 2; high++) {
            Pack own = mass, other = beside_on(&density, z, 2 * high - 1);
            if (!job->by_mass)
                own /= own + (real)1e-30, other /= other + (real)1e-30; // 0 in a solid, and else 1
            Pack share = 1 - (real)(2 * CORNER_LESS) * corners[1 + high];
            own *= share + (real)(2 * CORNER_MORE) * corners[2 - high];
            other *= share + (real)(2 * CORNER_MORE) * corners[high ? 3 : 0];
            sums[high] =
                pack_fma(other, beside_on(&values, z, 2 * high - 1), own * pack_load(values.own + z));
        }
        pack_store(view_row(&job->target, row) + z,
                   pack_all((real)(job->weight / 2)) * mass *
                       (pack_load(medium.high + z) * sums[1] - pack_load(medium.low + z) * sums[0]));
    }
}

#endif
