// Emitters and receivers in a solid.
//
// A force f at one point adds amplitude f w(t) delta to rho u_tt. An explosion takes amplitude w(t) delta
// from each normal stress. The pressure is minus the mean of the mesh's normal stresses, so of two in 2D.
//
// The near field (steps/near_field.h) is that of the static solution. With the heat kernel K(s) and
// M = lambda + 2 mu, a force and an explosion give
//     u = integral over s of K f / mu + (1 / mu - 1 / M) s grad (f . grad K)
//     u = - integral over s of grad K / M
// and the same holds for the staggered mesh with its own differences. A pair's first term is over mu, and its
// second over M. Both are for an endless solid, so nothing is added beside a closed side. Nor is it for
// elements, for the pressure or for frames.
#include "kernels/equations/elastic/elastic.h"

#define CLEARANCE 4 // cells from a closed side

static int point_nodes(const Problem *problem, const Mesh *mesh, int a, Lattice lattice, double place,
                       Node *nodes) {
    int count = solid_nodes_in_cell(problem, a, lattice, CELL_NODES, place, nodes);
    return count ? count
                 : solid_nodes(mesh, a, lattice, mesh_interpolant(problem, POINT_NODES), place, nodes);
}

// From physical units to those of variables.h, or for a receiver back.
static double unit_of(const Problem *problem, const Mesh *mesh, const Emitter *emitter, int component,
                      bool is_stress) {
    double stress_unit =
        solid_reference_density(problem) * mesh->unit / (problem->plan.dt * problem->plan.dt);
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
        Lattice lattice = solid_lattice(mesh, a, on_faces, on_faces),
                cells = solid_lattice(mesh, a, false, false);
        Node nodes[POINT_NODES];
        point_take_nodes(point, a, &lattice, nodes, point_nodes(problem, mesh, a, lattice, place[a], nodes),
                         located->weights[a]);
        for (int n = 0; point->is_stress && !emitter && n < point->count[a]; n++)
            located->weights[a][n] /= solid_volume(mesh, a, false, (point->first[a] + n) % lattice.cells);
        point->cell[a] =
            lattice_fold(&cells, (int)floor((place[a] + ON_BORDER - cells.origin) / cells.step + 0.5)).index;
    }
    double unit = unit_of(problem, mesh, emitter, component, point->is_stress);
    for (int n = 0; n < POINT_NODES; n++) located->weights[0][n] *= unit;
}

// ---- The near field

// Along each axis, a place's taps on the cells, on the faces, and for the slope on the faces.
typedef enum { CELL_TAPS, FACE_TAPS, SLOPE_TAPS, TAP_FORMS } TapForm;

typedef struct {
    Taps along[MAX_DIMS][TAP_FORMS];
} SolidTaps;

// False beside a closed side.
static bool find_taps(const NearField *near, Position position, SolidTaps *taps) {
    const Problem *problem = near->problem;
    for (int a = 0; a < problem->dims; a++) {
        double place = position.along[a],
               clearance = CLEARANCE * near->mesh->unit / near->mesh->axes[a].scale;
        for (int end = 0; end < 2; end++)
            if ((problem->sides[a][end] == SIDE_WALL || problem->sides[a][end] == SIDE_FREE) &&
                fabs(place - end * problem_length(problem, a)) < clearance)
                return false;
        for (TapForm form = CELL_TAPS; form < TAP_FORMS; form++) {
            Node nodes[POINT_NODES];
            Lattice lattice = solid_lattice(near->mesh, a, form != CELL_TAPS, false);
            int count = point_nodes(problem, near->mesh, a, lattice, place / problem->spacing[a], nodes);
            taps->along[a][form] = near_taps(near, a, place, nodes, count, form == SLOPE_TAPS);
        }
    }
    return true;
}

// The integral of s^power times the missing kernel. The source has the form along axis `from`, unless that is
// -1, and the receiver has it along axis `to`.
static double missing_between(const NearField *near, const SolidTaps ends[2], double shortfall, TapForm form,
                              int from, int to, int power) {
    HeatKernel kernels[MAX_DIMS] = {0};
    double missing[NEAR_TIMES] = {0}, integrals[2] = {0}, sign = 1;
    for (int a = 0; a < near->mesh->dims; a++) {
        kernels[a] = near_kernel(near, a, &ends[0].along[a][a == from ? form : CELL_TAPS],
                                 &ends[1].along[a][a == to ? form : CELL_TAPS]);
        if ((a == from) != (a == to)) sign *= mesh_direction(near->mesh, a);
    }
    near_add_missing(near, (const HeatKernel *[]){kernels, kernels + 1, kernels + 2}, sign, sign, shortfall,
                     missing);
    near_integrate(near, missing, integrals);
    return integrals[power];
}

static void find_pairs(NearField *near, const Emitter *emitter, const Hearers *hearers) {
    const Problem *problem = near->problem;
    SolidTaps ends[2];
    if (emitter->element.size[0] > 0 || problem->receiver_element.size[0] > 0 ||
        !find_taps(near, emitter->position, &ends[0]))
        return;
    double unit = problem->plan.dt * problem->plan.dt / solid_reference_density(problem);
    for (int a = 0; a < problem->dims; a++) unit /= near->mesh->unit;
    for (int r = 0; (r = near_next_receiver(near, emitter, hearers, r)) < problem->receivers; r++) {
        if (!find_taps(near, hearers->receivers[r], &ends[1])) continue;
        double shortfall = near_shortfall(near, emitter->position, hearers->receivers[r]);
        for (int c = 0; c < problem->dims; c++) {
            NearPair pair = {0, {r, c}};
            if (emitter_has_force(emitter)) {
                for (int b = 0; b < problem->dims; b++)
                    pair.terms[1] += unit * emitter->force[b] *
                                     missing_between(near, ends, shortfall, SLOPE_TAPS, b, c, 1);
                pair.terms[0] =
                    unit * emitter->force[c] * missing_between(near, ends, shortfall, FACE_TAPS, c, c, 0) -
                    pair.terms[1];
            } else {
                pair.terms[1] =
                    -unit / near->mesh->unit * missing_between(near, ends, shortfall, SLOPE_TAPS, -1, c, 0);
            }
            near_keep(near, pair);
        }
    }
}

static void add_near(Steps *steps, const NearValues *values) {
    const Solid *solid = &elasticity_of(steps)->solid;
    RUN(steps->simulation, solid_near_field, ((Rows){values->wave.runs, {1, 1}}), *values, solid->lambda,
        solid->twice_mu);
}

const struct PointRules solid_points = {locate, NULL, find_pairs, add_near};
