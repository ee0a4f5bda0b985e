// Emitters and receivers in a fluid. An emitter at s with the wavelet w drives
//     p_tt / (rho c^2) - div(grad p / rho) = amplitude w(t) delta(x - s)
//
// In its near field (probes/near_field.h), exp(s q^2) is taken as 1 + s q^2. So a pair adds
//     p = rho (terms[0] w - terms[1] w'' / c^2)
// The velocity's part is the slope of that, with the integral of w over time in place of w. For an element,
// the exact kernel is its mean over the face, and the mesh's is the sum over its points.
#include "kernels/equations/acoustic/acoustic.h"

#include <stdlib.h>

#define ON_SIDE 1e-9 // a point so many cells from a side lies on it, since lengths are rounded as text

// Weights beyond a closed side are mirrored back, as in Hicks (Geophysics 67, 2002). An emitter and a
// receiver have the same weights, so exchanging them leaves a trace as it is. Right on a free side they would
// cancel, but for their rounding.
static void locate(const Problem *problem, const Mesh *mesh, const double place[MAX_DIMS],
                   const Emitter *emitter, int component, Located *located) {
    (void)emitter, (void)component;
    Point *point = &located->point;
    for (int a = 0; a < mesh->dims; a++) {
        const Lattice *lattice = &mesh->axes[a].lattice;
        Node nodes[POINT_NODES];
        int count = interpolate(lattice, mesh_interpolant(problem, POINT_NODES), place[a], nodes);
        point_take_nodes(point, a, lattice, nodes, count, located->weights[a]);
        point->place[a] = (place[a] - lattice->origin) / lattice->step;
        point->cell[a] = lattice_fold(lattice, (int)floor(point->place[a] + 0.5)).index;
        if ((problem->sides[a][0] == SIDE_FREE && place[a] < ON_SIDE) ||
            (problem->sides[a][1] == SIDE_FREE && place[a] > problem->shape[a] - ON_SIDE))
            memset(located->weights[a], 0, sizeof located->weights[a]);
    }
}

// On the mesh, delta is 1 over a cell's volume, and dt^2 rho c^2 is the factor times rho0 h^2.
static double strength(const Problem *problem, const Mesh *mesh, const Recipe *recipe) {
    double strength = mesh->unit * mesh->unit * recipe->maps[MAP_DENSITY].low;
    for (int a = 0; a < mesh->dims; a++) strength /= fabs(mesh->axes[a].lattice.step) * problem->spacing[a];
    return strength;
}

// ---- What is missing between an emitter and one receiver or cell

static Taps taps_at(const NearField *near, int a, double place, int taps, bool is_slope) {
    Lattice cells = near->mesh->axes[a].lattice,
            lattice = is_slope ? lattice_of_gradient(cells, true) : cells;
    Node nodes[FRAME_TAPS];
    int count = interpolate(&lattice, mesh_interpolant(near->problem, taps),
                            place / near->problem->spacing[a], nodes);
    return near_taps(near, a, place, nodes, count, is_slope);
}

// An emitter, a receiver or a cell, with the points that stand for it on the mesh.
typedef struct {
    NearField *near;
    int kind; // of its pairs
    Position centre;
    Element element;
    int count;
    struct TransducerPoint {
        double weight;
        Taps taps[MAX_DIMS];
    } * points;
} Transducer;

// The caller frees its points. It has none after a failure, which stays in the queue.
static Transducer transducer_of(NearField *near, int kind, Position centre, Element element) {
    int count = element_point_count(&element, near->cell);
    Transducer own = {near, kind, centre, element,
                      .points = queue_calloc(near->queue, count, sizeof *own.points)};
    for (; own.points && own.count < count; own.count++) {
        ElementPoint point = element_point(&element, centre, near->cell, own.count);
        own.points[own.count].weight = point.weight;
        for (int a = 0; a < near->mesh->dims; a++)
            own.points[own.count].taps[a] = taps_at(near, a, point.position.along[a], POINT_NODES, false);
    }
    return own;
}

// Adds the exact kernel between an element and a place.
static void add_element(const Transducer *source, Position place, double weight, double missing[NEAR_TIMES]) {
    const NearField *near = source->near;
    const Mesh *mesh = near->mesh;
    AxisImage images[MAX_DIMS][3] = {[2] = {{0, 1, 1}}};
    int counts[MAX_DIMS] = {1, 1, 1}, slope = source->kind >= NEAR_VECTOR ? source->kind - NEAR_VECTOR : -1;
    for (int a = 0; a < MAX_DIMS && a < mesh->dims; a++)
        counts[a] = near_images(near, a, place.along[a], source->centre.along[a],
                                near->reach + element_extent(&source->element, a), images[a]);
    Element element = source->element;
    element.size[0] /= mesh->unit, element.size[1] /= mesh->unit;
    for (int image = 0; image < counts[0] * counts[1] * counts[2]; image++) {
        double offset[MAX_DIMS], factor = weight;
        for (int a = 0, rest = image; a < MAX_DIMS; rest /= counts[a++]) {
            const AxisImage *own = &images[a][rest % counts[a]];
            offset[a] = (own->place - source->centre.along[a]) / mesh->unit;
            factor *= own->sign * (a == slope ? own->heading * mesh_direction(mesh, a) : 1);
        }
        for (int n = 0; n < NEAR_TIMES; n++) {
            double heat = element_heat(&element, mesh->dims, offset, slope, near->times[n]);
            if (heat == 0) break;
            // On an element the integrand falls as sqrt(s), so the times after the last are a geometric
            // series.
            missing[n] += factor * heat / (n == NEAR_TIMES - 1 ? 1 - exp_double(-NEAR_SPACING / 2) : 1);
        }
    }
}

static double shortfall_between(const Transducer *source, const Transducer *hearer) {
    return source->count == 1 && hearer->count == 1
               ? near_shortfall(source->near, source->centre, hearer->centre)
               : 0;
}

// `missing` lacks only the exact kernel of elements. That is symmetric, so its closed form is taken over
// whichever of the two is an element. If both are, the mean over the other takes three times the mesh's
// points, since the exact field is less smooth. With a shortfall the second term's integral has no limit, so
// it ends at a time that is the same for all meshes.
static void finish_pair(const Transducer *source, const Transducer *hearer, double shortfall,
                        double missing[NEAR_TIMES], NearPair pair) {
    NearField *near = source->near;
    if (shortfall > 0) {
        int axis = source->kind - NEAR_VECTOR;
        double cell = problem_widest_cell(near->problem) / near->mesh->unit;
        near_add_later(near, source->centre, hearer->centre, (const int[]){axis == 0, axis == 1, axis == 2},
                       shortfall, NEAR_LATEST * cell * cell, pair.terms);
    }
    if (source->count == 1 && hearer->count > 1) add_element(hearer, source->centre, 1, missing);
    for (int n = 0; source->count > 1 && n < element_point_count(&hearer->element, near->cell / 3); n++) {
        ElementPoint point = element_point(&hearer->element, hearer->centre, near->cell / 3, n);
        add_element(source, point.position, point.weight, missing);
    }
    near_integrate(near, missing, pair.terms);
    double least = NEAR_NEGLIGIBLE * near->problem->tolerance / source->count / hearer->count;
    if (fabs(pair.terms[0]) + fabs(pair.terms[1]) < least) return;
    for (int a = 0; a < MAX_DIMS && a < near->mesh->dims; a++) {
        const MeshAxis *axis = &near->mesh->axes[a];
        pair.place[a] = (float)((hearer->centre.along[a] / near->problem->spacing[a] - axis->lattice.origin) /
                                axis->lattice.step);
        // The strength is over a cell's volume, and these kernels are over h^dims.
        pair.terms[0] /= axis->scale, pair.terms[1] /= axis->scale;
    }
    near_keep(near, pair);
}

static void find_receiver(void *context, const Hearers *hearers, int receiver) {
    const Transducer *source = context;
    NearField *near = source->near;
    Transducer hearer = transducer_of(near, NEAR_TRACES, hearers->receivers[receiver],
                                      receiver_element(near->problem, hearers->recipe, receiver));
    double missing[NEAR_TIMES] = {0}, shortfall = shortfall_between(source, &hearer);
    HeatKernel kernels[MAX_DIMS] = {0};
    for (const struct TransducerPoint *from = source->points; from < source->points + source->count; from++)
        for (int n = 0; n < hearer.count; n++) {
            for (int a = 0; a < near->mesh->dims; a++)
                kernels[a] = near_kernel(near, a, &from->taps[a], &hearer.points[n].taps[a]);
            near_add_missing(near, (const HeatKernel *[]){kernels, kernels, kernels}, (const int[]){0, 1, 2},
                             source->count == 1 && hearer.count == 1, from->weight * hearer.points[n].weight,
                             shortfall, missing);
        }
    if (hearer.count) finish_pair(source, &hearer, shortfall, missing, (NearPair){0, {receiver}});
    free(hearer.points);
}

// A cell has a kernel from each of the emitter's points.
static void find_cell_kernels(void *context, int a, double place, Taps known[TAP_FORMS],
                              HeatKernel *kernels) {
    const Transducer *source = context;
    TapForm form = source->kind == NEAR_VECTOR + a ? SLOPE_TAPS : CELL_TAPS;
    if (!known[form].count) known[form] = taps_at(source->near, a, place, FRAME_TAPS, form == SLOPE_TAPS);
    for (int n = 0; n < source->count; n++)
        kernels[n] = near_kernel(source->near, a, &source->points[n].taps[a], &known[form]);
}

static void find_cell(void *context, const HeatKernel *const kernels[MAX_DIMS], Position place,
                      NearPair pair) {
    const Transducer *source = context, cell = {.centre = place, .count = 1};
    double missing[NEAR_TIMES] = {0}, shortfall = shortfall_between(source, &cell);
    for (int n = 0; n < source->count; n++)
        near_add_missing(source->near, kernels, (const int[]){n, n, n}, source->count == 1,
                         source->points[n].weight, shortfall, missing);
    finish_pair(source, &cell, shortfall, missing, pair);
}

static void find_pairs(NearField *near, const Emitter *emitter, const Hearers *hearers) {
    Transducer source = transducer_of(near, hearers->kind, emitter->position, emitter->element);
    if (source.points)
        near_visit(near, emitter, hearers,
                   (NearVisitor){&source, find_receiver, source.count, find_cell_kernels, find_cell});
    free(source.points);
}

static void add_near(Steps *steps, const NearValues *values) {
    simulation_run(steps->simulation, acoustic_near_field_operation, (Rows){values->wave.runs, {1, 1}},
                   values);
}

const struct PointRules acoustic_points = {locate, strength, find_pairs, add_near};
