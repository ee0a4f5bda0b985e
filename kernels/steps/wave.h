// The field that is stepped, with all that a step needs. It is plain data, so that a GPU can take it by
// value.
//
// A step of the pressure p is
//     p[n + 1] = p[n] + inertia (p[n] - p[n - 1]) + factor L p[n]
// Waves have an inertia of 1, and heat has 0. At constant density L is a sum of second differences. Otherwise
// each two cells of an axis that lie within the radius have a link, with a weight W of its own:
//     L p[i] = sum over the axes, and over j from 1 to the radius, of
//              Wj[i] (p[i + j] - p[i]) + Wj[i - j] (p[i - j] - p[i])
// update.h has the arithmetic, and plain.h the order in which every stepper applies it.
#ifndef WAVEGEN_WAVE_H
#define WAVEGEN_WAVE_H

#include "kernels/core/row.h"
#include "kernels/steps/mesh.h"

enum { POINT_NODES = 12, FRAME_TAPS = 16 }; // of the interpolants along an axis

// An emitter or a receiver: a box of cells, whose weights are the products of one for each axis. The box may
// wrap round an axis that does.
typedef struct {
    int first[MAX_DIMS], count[MAX_DIMS];
    int cell[MAX_DIMS]; // the one that it lies in
    int signal;         // of an emitter
    bool is_stress;     // in a solid, it drives or records the normal stress of its component
    // For probes/beside_jumps.h: its medium, its place among the mesh's cells, and the sum of its weights.
    int sample;
    double place[MAX_DIMS], strength;
    real weights[MAX_DIMS][POINT_NODES]; // 0 past the count
} Point;

// For the host, whose own `real` may be another.
static inline size_t point_bytes(NumberType precision) {
    return offsetof(Point, weights) + number_type_size(precision) * MAX_DIMS * POINT_NODES;
}

// Gives a point its box along an axis, and returns its weights. Nodes beyond the lattice's ends are folded
// back.
INLINE void point_take_nodes(Point *point, int axis, const Lattice *lattice, const Node *nodes, int count,
                             double weights[POINT_NODES]) {
    int first = lattice_fold(lattice, nodes[0].index).index, points = lattice_points(lattice);
    for (int n = 0; lattice->low != END_WRAPS && n < count; n++)
        first = min_int(first, lattice_fold(lattice, nodes[n].index).index);
    point->first[axis] = first;
    point->count[axis] = 0;
    for (int node = 0; node < POINT_NODES; node++) weights[node] = 0;
    for (int n = 0; n < count; n++) {
        Node folded = lattice_fold(lattice, nodes[n].index);
        int node = (folded.index - first + points) % points;
        point->count[axis] = max_int(point->count[axis], node + 1);
        weights[node] += folded.weight * nodes[n].weight;
    }
}

// What the field close to an emitter is added to (probes/near_field.h): traces, a frame of a scalar, or a
// frame of each component of a vector.
enum { NEAR_TRACES, NEAR_FRAME, NEAR_VECTOR, NEAR_KINDS = NEAR_VECTOR + MAX_DIMS };

// Where one run's points are in Survey.points.
typedef struct {
    int64_t first_emitter, emitters, first_receiver;
    int64_t first_pair[NEAR_KINDS], pairs[NEAR_KINDS]; // see probes/pairs.h
} RunPoints;

// Emitters act before each step, and receivers after some: see points.h.
typedef struct {
    const Point *points;
    const RunPoints *runs;
    const double *signals; // [signal][step]
    int64_t signal_length; // no emitter sounds from this step on
    int receivers;
    int64_t every; // row n / every of the records gets the field after n steps, if that divides
    View records;
    View stresses;  // if it has a `first`, the receivers read this and not the field
    View stiffness; // if it has a `first`, it multiplies what emitters add to the stresses
} Survey;

// Slot i gets a copy of the field after first_step + i stride steps, for i below `count`.
enum { MOST_HISTORY = 16 };
typedef struct {
    View slots;
    int64_t gap; // values from one slot to the next
    int64_t first_step, stride;
    int count;
} History;

// A profile of the absorbing layer has these tables, over the strip: see update.h.
typedef enum { LAYER_KEPT, LAYER_GAINED, LAYER_DIRECT, LAYER_TABLES } LayerTable;
enum { LAYER_ON_FACES = 0, LAYER_AT_CELLS = LAYER_TABLES, LAYER_LOSS = 2 * LAYER_TABLES };
enum { LAYER_INSIDE = LAYER_LOSS + 1, PROFILE_ROWS }; // 1 in the layer, and 0 in the rest of the strip

// A medium that attenuates remembers the field's increments d = p[n + 1] - p[n], in one state s for each
// term. Its step corrects the increment d0 of a step without attenuation:
//     d = scale (d0 + sum over the terms l of gain[l] s[l])
//     s[l] = kept[l] s[l] + d
enum { MOST_RELAXATIONS = 8 };

typedef struct {
    int terms; // 0 without attenuation
    double kept[MOST_RELAXATIONS];
    View states;           // for each run: the first term's
    View scale, gain;      // for each sample, and with outer strides of 0 in a uniform medium
    int64_t gap, gain_gap; // values from one term's states or gain to the next's
} Relaxation;

typedef struct {
    Mesh mesh;
    double inertia;
    int runs, shots; // a run is one simulation, or one component of it; so many in a row share a medium
    int64_t step;    // how many have been taken

    // For each run.
    View now, before;    // p[n] and p[n - 1]. A step overwrites the second, and then they change places.
    View flux[MAX_DIMS]; // the layer's part of the gradient, over the strip and 0 before it
    View face_memory[MAX_DIMS], cell_memory[MAX_DIMS]; // the layer's, over the strip
    bool has_ghosts; // for a CPU's stepper: the margins of `now` hold what lies beyond the ends

    // For each sample. The factor's outer strides are 0 in a uniform medium.
    View factor;
    View profile[MAX_DIMS]; // PROFILE_ROWS rows
    // With Mesh.has_links. Wj[i] is read from i = -j on, so the margin before each axis holds links too.
    View links[MAX_DIMS]; // W1
    int64_t link_gap;     // values from Wj to Wj+1
    View inverse_density; // of the cells, and 0 in a solid, as the factor is

    Relaxation relaxation;

    Survey survey;
    History history;
} Wave;

// From a run's row to that of its sample.
INLINE Row medium_row(const Wave *wave, Row row) {
    row.sample /= wave->shots;
    return row;
}

INLINE real *profile_row(const Wave *wave, int sample, int axis, int table) {
    Row row = {sample, {table, 0}, 0};
    return view_row(&wave->profile[axis], row);
}

// Wj, in one of a sample's rows.
INLINE real *link_row(const Wave *wave, int axis, int j, Row row) {
    return view_row(&wave->links[axis], row) + (j - 1) * wave->link_gap;
}

#endif
