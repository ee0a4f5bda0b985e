// Elastic waves (variables.h): what the files of this folder share.
#ifndef WAVEGEN_ELASTIC_H
#define WAVEGEN_ELASTIC_H

#include "kernels/adjoint/adjoint.h"
#include "kernels/core/equation.h"
#include "kernels/equations/elastic/operations.def"

extern const Equation elastic_equation;
extern const struct PointRules elastic_points;
extern const struct AdjointRules elastic_adjoint;

// For each axis, a matrix for the cells and one for the faces.
typedef Matrix Staggered[MAX_DIMS][2];

typedef struct {
    Solid solid;
    Ghosting of_displacement, of_stress; // less their arrays
    Staggered onto_mesh[ELASTIC_MAPS];   // of the materials
    Staggered means;                     // of the cells round each point
    Staggered start, frames;             // of a component of u, from the configured grid and back
    const double *volumes[MAX_DIMS][2];
    View materials[ELASTIC_MAPS]; // on the mesh
    View ones;

    // These are an adjoint's, for each sample.
    View by_logs[ELASTIC_MAPS]; // the gradients by the materials' logarithms, on the cells
    View work;
    Stack first; // a snapshot of step 0
} Elasticity;

_Static_assert(sizeof(Elasticity) <= RULES_STATE_BYTES, "it must fit Steps.own");

static inline Elasticity *elasticity_of(Steps *steps) {
    return (void *)steps->own;
}

static inline Transform transform_for(const Steps *steps, Staggered matrices, FaceAxes faces) {
    return (Transform){steps->problem->dims,
                       {matrices[0][faces & 1], matrices[1][faces >> 1 & 1], matrices[2][faces >> 2]}};
}

// One component of an array that has one for each axis, for each of so many shots of each sample.
static inline View component_of(const Steps *steps, View view, int component, int shots) {
    view = view_shifted(view, view.sample_stride * shots * component, steps->problem->plan.precision);
    view.sample_stride *= (int64_t)shots * steps->problem->dims;
    return view;
}

// One of the arrays that lie on the edges, as Solid.edge_mu does.
static inline View on_edge(Steps *steps, View arrays, int edge) {
    return view_shifted(arrays, edge * elasticity_of(steps)->solid.lambda.sample_stride,
                        steps->problem->plan.precision);
}

// ---- sides.c

// The points along an axis of something that mirrors evenly or oddly in a wall, and is zero beyond a free
// side.
Lattice elastic_lattice(const Mesh *mesh, int axis, bool on_faces, bool is_odd);
// The axis's factor of V at a point: see variables.h.
double elastic_volume(const Mesh *mesh, int axis, bool on_faces, int index);
// The nodes that interpolate on a elastic_lattice, for a frame or else for an emitter or a receiver.
int elastic_nodes(const Problem *problem, const Mesh *mesh, int axis, Lattice lattice, bool is_frame,
                  double place, Node *nodes);
#define ON_BORDER 1e-9 // a point so many cells from a border lies on it, since lengths are rounded as text
Ghosts elastic_ghosts(const Mesh *mesh, int axis, Lattice lattice, bool is_read);
ElasticAxis elastic_axis(const Steps *steps, int axis);

// ---- medium.c

bool elastic_can_slip(const Problem *problem);
double elastic_reference_density(const Problem *problem);
double elastic_layer_shift(const Problem *problem); // see Profiling
double elastic_longest_step(const Problem *problem);
void elastic_medium_lay_out(Steps *steps, Arena *arena);
void elastic_medium_open(Steps *steps);
void elastic_medium_load(Steps *steps);
// The arguments of an operation of coefficients.h, for some points.
ElasticMedium elastic_medium_on(Steps *steps, FaceAxes faces, View first_target, View second_target);

// ---- stepper.c

extern const Stepper elastic_stepper;
void elastic_stepper_open(Steps *steps);
// Fills the ghosts of the job's arrays, for so many shots of each sample.
void elastic_fill_ghosts(Steps *steps, Ghosting *job, int shots);
// Takes the explosions of a step from some normal stresses, times a stiffness if there is one.
void elastic_explode(Steps *steps, int64_t step, View normal, View stiffness);
// Makes the stresses of wave.now, with the explosions of its step.
void elastic_make_stresses(Steps *steps, int64_t step);
// Overwrites wave.before with the displacement a step after wave.now, whose stresses must be at hand.
void elastic_displace(Steps *steps);

#endif
