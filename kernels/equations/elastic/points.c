// Emitters and receivers in a solid.
//
// A force f at one point adds amplitude f w(t) delta to rho u_tt. An explosion takes amplitude w(t) delta
// from each normal stress. The pressure is minus the mean of the mesh's normal stresses, so of two in 2D.
//
// The near field (probes/near_field.h) is that of the static solution. With the heat kernel K(s) and
// M = lambda + 2 mu, a force and an explosion give
//     u = integral over s of K f / mu + (1 / mu - 1 / M) s grad (f . grad K)
//     u = - integral over s of grad K / M
// and the same holds for the staggered mesh with its own differences. A pair's first term is over mu, and its
// second over M. Both are for an endless solid, so nothing is added beside a closed side. Nor is it for
// elements or for the pressure.
#include "kernels/equations/elastic/elastic.h"

#define CLEARANCE 4 // cells from a closed side

// From physical units to those of variables.h, or for a receiver back.
static double unit_of(const Problem *problem, const Mesh *mesh, const Emitter *emitter, int component,
                      bool is_stress) {
    double stress_unit =
        elastic_reference_density(problem) * mesh->unit / (problem->plan.dt * problem->plan.dt);
    if (!emitter) return is_stress ? -stress_unit / mesh->dims : mesh_direction(mesh, component);
    double strength = 1 / stress_unit;
    for (int a = 0; a < mesh->dims; a++) strength *= mesh->axes[a].scale / mesh->unit;
    return is_stress ? strength
                     : strength * mesh->unit * emitter->force[component] * mesh_direction(mesh, component);
}

// A point on the border of two cells lies in the later one.
static void locate(const Problem *problem, const Mesh *mesh, const double place[MAX_DIMS],
                   const Emitter *emitter, int component, Located *located) {
    Point *point = &located->point;
    point->is_stress = emitter ? !emitter_has_force(emitter) : problem->record == RECORD_PRESSURE;
    for (int a = 0; a < mesh->dims; a++) {
        bool on_faces = a == component && !point->is_stress;
        Lattice lattice = elastic_lattice(mesh, a, on_faces, on_faces),
                cells = elastic_lattice(mesh, a, false, false);
        Node nodes[POINT_NODES];
        point_take_nodes(point, a, &lattice, nodes,
                         elastic_nodes(problem, mesh, a, lattice, false, place[a], nodes),
                         located->weights[a]);
        for (int n = 0; point->is_stress && !emitter && n < point->count[a]; n++)
            located->weights[a][n] /= elastic_volume(mesh, a, false, (point->first[a] + n) % lattice.cells);
        point->cell[a] =
            lattice_fold(&cells, (int)floor((place[a] + ON_BORDER - cells.origin) / cells.step + 0.5)).index;
    }
    double unit = unit_of(problem, mesh, emitter, component, point->is_stress);
    for (int n = 0; n < POINT_NODES; n++) located->weights[0][n] *= unit;
}

// ---- The near field

// Along each axis, one component of the displacement takes a kernel from the emitter's value and one from its
// slope. On its own axis those are heard by their slopes, and a third kernel joins the two values on the
// faces.
enum { FROM_VALUE, FROM_SLOPE, BETWEEN_VALUES, AXIS_KERNELS };

typedef struct {
    NearField *near;
    const Emitter *emitter;
    bool is_frame;
    int component;
    Taps source[MAX_DIMS][TAP_FORMS];
} PairSearch;

// Makes the taps that are not yet known. False beside a closed side.
static bool find_taps(const NearField *near, int a, double place, bool is_frame, Taps taps[TAP_FORMS]) {
    const Problem *problem = near->problem;
    for (int end = 0; end < 2; end++)
        if ((problem->sides[a][end] == SIDE_WALL || problem->sides[a][end] == SIDE_FREE) &&
            fabs(place - end * problem_length(problem, a)) <
                CLEARANCE * near->mesh->unit / near->mesh->axes[a].scale)
            return false;
    for (TapForm form = CELL_TAPS; form < TAP_FORMS && !taps[form].count; form++) {
        Node nodes[FRAME_TAPS];
        Lattice lattice = elastic_lattice(near->mesh, a, form != CELL_TAPS, false);
        int count =
            elastic_nodes(problem, near->mesh, a, lattice, is_frame, place / problem->spacing[a], nodes);
        taps[form] = near_taps(near, a, place, nodes, count, form == SLOPE_TAPS);
    }
    return true;
}

static void find_kernels(void *context, int a, double place, Taps taps[TAP_FORMS], HeatKernel *kernels) {
    const PairSearch *search = context;
    const Taps *source = search->source[a], *hearer = &taps[a == search->component ? SLOPE_TAPS : CELL_TAPS];
    if (!find_taps(search->near, a, place, search->is_frame, taps)) return;
    kernels[FROM_VALUE] = near_kernel(search->near, a, &source[CELL_TAPS], hearer);
    if (!emitter_has_force(search->emitter)) return;
    kernels[FROM_SLOPE] = near_kernel(search->near, a, &source[SLOPE_TAPS], hearer);
    kernels[BETWEEN_VALUES] = a == search->component
                                  ? near_kernel(search->near, a, &source[FACE_TAPS], &taps[FACE_TAPS])
                                  : kernels[FROM_VALUE];
}

// The integral of s^power times what is missing of K, differenced along the component's axis and along axis
// b. With a b of -1 that second difference is left out, and with -2 both are.
static double missing_of(const PairSearch *search, const HeatKernel *const kernels[MAX_DIMS], Position place,
                         int b, int power) {
    const NearField *near = search->near;
    int which[MAX_DIMS] = {0}, orders[MAX_DIMS] = {0};
    double missing[NEAR_TIMES] = {0}, integrals[2] = {0}, sign = 1,
           shortfall = near_shortfall(near, search->emitter->position, place);
    for (int a = 0; a < MAX_DIMS && a < near->mesh->dims; a++) {
        which[a] = b == -2 ? BETWEEN_VALUES : a == b ? FROM_SLOPE : FROM_VALUE;
        orders[a] = b == -2 ? 0 : (a == b) + (a == search->component);
        if (orders[a] == 1) sign *= mesh_direction(near->mesh, a);
        if (!kernels[a][which[a]].is_near) return 0;
    }
    double toward = b >= 0 ? -1 : 1; // a slope at the emitter is minus that at the place
    near_add_missing(near, kernels, which, toward, toward, shortfall, missing);
    near_integrate(near, missing, integrals);
    near_add_later(near, search->emitter->position, place, orders, shortfall, INFINITY, integrals);
    return sign * integrals[power];
}

static void find_pair(void *context, const HeatKernel *const kernels[MAX_DIMS], Position place,
                      NearPair pair) {
    const PairSearch *search = context;
    const Problem *problem = search->near->problem;
    const double *force = search->emitter->force;
    double h = search->near->mesh->unit,
           unit = problem->plan.dt * problem->plan.dt / elastic_reference_density(problem), size = 0;
    for (int a = 0; a < problem->dims; a++) {
        if (force[a] != 0) pair.terms[1] -= force[a] * missing_of(search, kernels, place, a, 1);
        unit /= h, size += fabs(force[a]);
    }
    if (size > 0)
        pair.terms[0] = force[search->component] * missing_of(search, kernels, place, -2, 0) - pair.terms[1];
    else
        pair.terms[1] = -missing_of(search, kernels, place, -1, 0), unit /= h, size = 1;
    if (fabs(pair.terms[0]) + fabs(pair.terms[1]) < NEAR_NEGLIGIBLE * problem->tolerance * size) return;
    pair.terms[0] *= unit, pair.terms[1] *= unit;
    near_keep(search->near, pair);
}

static void find_receiver(void *context, const Hearers *hearers, int receiver) {
    PairSearch *search = context;
    Position place = hearers->receivers[receiver];
    Taps taps[MAX_DIMS][TAP_FORMS] = {0};
    for (search->component = 0; search->component < search->near->mesh->dims; search->component++) {
        HeatKernel kernels[MAX_DIMS][AXIS_KERNELS] = {0};
        for (int a = 0; a < MAX_DIMS && a < search->near->mesh->dims; a++)
            find_kernels(search, a, place.along[a], taps[a], kernels[a]);
        find_pair(search, (const HeatKernel *[]){kernels[0], kernels[1], kernels[2]}, place,
                  (NearPair){0, {receiver, search->component}});
    }
}

static void find_pairs(NearField *near, const Emitter *emitter, const Hearers *hearers) {
    const Problem *problem = near->problem;
    PairSearch search = {near, emitter, hearers->kind != NEAR_TRACES, hearers->kind - NEAR_VECTOR};
    if (emitter->element.size[0] > 0 || (!search.is_frame && problem->receiver_element.size[0] > 0)) return;
    for (int a = 0; a < MAX_DIMS && a < problem->dims; a++)
        if (!find_taps(near, a, emitter->position.along[a], false, search.source[a])) return;
    near_visit(near, emitter, hearers,
               (NearVisitor){&search, find_receiver, AXIS_KERNELS, find_kernels, find_pair});
}

static void add_near(Steps *steps, const NearValues *values) {
    const Solid *solid = &elasticity_of(steps)->solid;
    RUN(steps->simulation, elastic_near_field, ((Rows){values->wave.runs / steps->problem->dims, {1, 1}}),
        *values, solid->lambda, solid->twice_mu);
}

const struct PointRules elastic_points = {locate, NULL, find_pairs, add_near};
