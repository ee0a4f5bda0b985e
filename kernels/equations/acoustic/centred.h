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

// The weight times the density times the divergence of a velocity along the axis. A face takes its two cells'
// velocities by their masses, which makes this the transpose of the operation above.
OPERATION void centred_divergence_row(const Batch *batch, Row row, const Centring *job) {
    (void)batch;
    const Passage *passage = &job->passage;
    PassageRow medium = passage_row(passage, row);
    Line3 velocity = line_of(&job->source, lattice_of_gradient(passage->field, false), passage->is_last,
                             passage->axis, row);
    Line3 density =
        line_of(&passage->density, lattice_of_material(passage->field), passage->is_last, passage->axis, row);
    FOR_PACKS (z, row, passage->cells) {
        Pack mass = pack_load(density.own + z), own = mass * pack_load(velocity.own + z);
        Pack low = pack_fma(beside_on(&density, z, -1), beside_on(&velocity, z, -1), own);
        Pack high = pack_fma(beside_on(&density, z, 1), beside_on(&velocity, z, 1), own);
        pack_store(view_row(&job->target, row) + z,
                   pack_all((real)(job->weight / 2)) * mass *
                       (pack_load(medium.high + z) * high - pack_load(medium.low + z) * low));
    }
}

#endif
