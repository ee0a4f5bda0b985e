// Emitters and receivers in a fluid. An emitter at s with the wavelet w drives
//     p_tt / (rho c^2) - div(grad p / rho) = amplitude w(t) delta(x - s)
//
// In its near field (steps/near_field.h), exp(s q^2) is taken as 1 + s q^2. So a pair adds
//     p = rho (terms[0] w - terms[1] w'' / c^2)
// The velocity's part is the slope of that, with the integral of w over time in place of w. For an element,
// the exact kernel is its mean over the face, and the mesh's is the sum over its points.
#include "kernels/equations/acoustic/acoustic.h"

#include <stdlib.h>

#define ON_SIDE 1e-9    // of a cell; for lengths that were rounded on their way through text
#define NEGLIGIBLE 1e-3 // times the tolerance, of terms that are about 0.1 beside a point emitter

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
    Position centre;
    Element element;
    int count;
    struct PartPoint {
        double weight;
        Taps taps[MAX_DIMS];
    } * points;
} Party;

// The caller frees its points. It has none after a failure, which stays in the queue.
static Party party_of(const NearField *near, Position centre, Element element) {
    int count = element_point_count(&element, near->cell);
    Party party = {centre, element, .points = queue_calloc(near->queue, count, sizeof *party.points)};
    for (; party.points && party.count < count; party.count++) {
        ElementPoint point = element_point(&element, centre, near->cell, party.count);
        party.points[party.count].weight = point.weight;
        for (int a = 0; a < near->mesh->dims; a++)
            party.points[party.count].taps[a] = taps_at(near, a, point.position.along[a], POINT_NODES, false);
    }
    return party;
}

// After the latest time the mesh has the exact kernel, so all that the shortfall takes from that is missing.
// Without this, a finer mesh would give a higher value. The second term's integral has no limit, so it ends
// at a time that is the same for all meshes.
static void add_later_shortfall(const NearField *near, Position source, Position place, int kind,
                                double shortfall, double terms[2]) {
    double time = near->times[0], cell = problem_widest_cell(near->problem) / near->mesh->unit;
    for (int n = 0; n < NEAR_TIMES; n++) {
        time *= exp_double(NEAR_SPACING);
        double missing = NEAR_SPACING * time * (exp_double(-shortfall / (4 * time)) - 1);
        for (int a = 0; a < MAX_DIMS && a < near->mesh->dims; a++) {
            AxisImage images[3];
            double heat = 0;
            for (int i = near_images(near, a, source.along[a], place.along[a], INFINITY, images); i-- > 0;)
                heat += images[i].sign *
                        near_heat(near, a, place.along[a] - images[i].place, kind == NEAR_SLOPE + a, time);
            missing *= heat;
        }
        terms[0] += missing;
        if (time <= NEAR_LATEST * cell * cell) terms[1] += time * missing;
    }
}

// Adds the exact kernel between an element and a place.
static void add_element(const NearField *near, const Party *source, Position place, int kind, double weight,
                        double missing[NEAR_TIMES]) {
    const Mesh *mesh = near->mesh;
    AxisImage images[MAX_DIMS][3] = {[2] = {{0, 1, 1}}};
    int counts[MAX_DIMS] = {1, 1, 1}, slope = kind >= NEAR_SLOPE ? kind - NEAR_SLOPE : -1;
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

// `missing` lacks only the exact kernel of elements. That is symmetric, so its closed form is taken over
// whichever of the two is an element. If both are, the mean over the other takes three times the mesh's
// points, since the exact field is less smooth.
static void finish_pair(NearField *near, const Party *source, const Party *hearer, int kind, double shortfall,
                        double missing[NEAR_TIMES], NearPair pair) {
    if (shortfall > 0) add_later_shortfall(near, source->centre, hearer->centre, kind, shortfall, pair.terms);
    if (source->count == 1 && hearer->count > 1) add_element(near, hearer, source->centre, kind, 1, missing);
    for (int n = 0; source->count > 1 && n < element_point_count(&hearer->element, near->cell / 3); n++) {
        ElementPoint point = element_point(&hearer->element, hearer->centre, near->cell / 3, n);
        add_element(near, source, point.position, kind, point.weight, missing);
    }
    near_integrate(near, missing, pair.terms);
    double least = NEGLIGIBLE * near->problem->tolerance / source->count / hearer->count;
    if (!(fabs(pair.terms[0]) + fabs(pair.terms[1]) >= least)) return;
    for (int a = 0; a < MAX_DIMS && a < near->mesh->dims; a++) {
        const MeshAxis *axis = &near->mesh->axes[a];
        pair.place[a] = (float)((hearer->centre.along[a] / near->problem->spacing[a] - axis->lattice.origin) /
                                axis->lattice.step);
        pair.terms[0] /= axis->scale,
            pair.terms[1] /= axis->scale; // the strength has a cell's volume, not h^dims
    }
    near_keep(near, pair);
}

static void find_receiver(NearField *near, const Party *source, const Hearers *hearers, int receiver) {
    Party hearer = party_of(near, hearers->receivers[receiver],
                            receiver_element(near->problem, hearers->recipe, receiver));
    bool are_points = source->count == 1 && hearer.count == 1;
    double missing[NEAR_TIMES] = {0},
           shortfall = are_points ? near_shortfall(near, source->centre, hearer.centre) : 0;
    HeatKernel kernels[MAX_DIMS] = {0};
    for (const struct PartPoint *from = source->points; from < source->points + source->count; from++)
        for (int n = 0; n < hearer.count; n++) {
            for (int a = 0; a < near->mesh->dims; a++)
                kernels[a] = near_kernel(near, a, &from->taps[a], &hearer.points[n].taps[a]);
            near_add_missing(near, (const HeatKernel *[]){kernels, kernels + 1, kernels + 2}, are_points,
                             from->weight * hearer.points[n].weight, shortfall, missing);
        }
    if (hearer.count)
        finish_pair(near, source, &hearer, NEAR_TRACES, shortfall, missing, (NearPair){0, {receiver}});
    free(hearer.points);
}

// The configured cells along one axis that lie close to an emitter, with the kernels from each of its points.
typedef struct {
    int count, *cells;
    HeatKernel *kernels; // [cell][point]
} CloseCells;

static CloseCells close_cells(NearField *near, const Party *source, int kind, int a) {
    const Problem *problem = near->problem;
    double origin = lattice_of_grid(problem, a).origin,
           reach = near->reach + element_extent(&source->element, a);
    int64_t most = (int64_t)fmin(2 * reach / problem->spacing[a] + 2, problem->shape[a]);
    CloseCells close = {0, queue_calloc(near->queue, most, sizeof(int)),
                        queue_calloc(near->queue, most * source->count, sizeof(HeatKernel))};
    bool is_slope = kind == NEAR_SLOPE + a;
    for (int cell = 0; close.cells && close.kernels && cell < problem->shape[a]; cell++) {
        double place = (cell + origin) * problem->spacing[a];
        if (!near_within(near, a, source->centre.along[a], place, reach)) continue;
        Taps *taps = &near->grid_taps[a][cell][is_slope];
        if (!taps->count) *taps = taps_at(near, a, place, FRAME_TAPS, is_slope);
        for (int n = 0; n < source->count; n++)
            close.kernels[close.count * source->count + n] =
                near_kernel(near, a, &source->points[n].taps[a], taps);
        close.cells[close.count++] = cell;
    }
    return close;
}

static void find_cells(NearField *near, const Party *source, int kind) {
    int dims = min_int(near->mesh->dims, MAX_DIMS), total = 1;
    CloseCells close[MAX_DIMS] = {0};
    for (int a = 0; a < dims; a++) total *= (close[a] = close_cells(near, source, kind, a)).count;
    Party cell = {.count = 1};
    for (int number = 0; number < total && !queue_halted(near->queue); number++) {
        NearPair pair = {0};
        const HeatKernel *kernels[MAX_DIMS] = {0};
        for (int a = dims - 1, rest = number; a >= 0; rest /= close[a--].count) {
            pair.at[a] = close[a].cells[rest % close[a].count];
            kernels[a] = close[a].kernels + (ptrdiff_t)(rest % close[a].count) * source->count;
            cell.centre.along[a] = near->grid_taps[a][pair.at[a]][kind == NEAR_SLOPE + a].place;
        }
        double missing[NEAR_TIMES] = {0},
               shortfall = source->count == 1 ? near_shortfall(near, source->centre, cell.centre) : 0;
        for (int n = 0; n < source->count; n++) {
            near_add_missing(near, kernels, source->count == 1, source->points[n].weight, shortfall, missing);
            for (int a = 0; a < dims; a++) kernels[a]++;
        }
        finish_pair(near, source, &cell, kind, shortfall, missing, pair);
    }
    for (int a = 0; a < dims; a++) free(close[a].cells), free(close[a].kernels);
}

static void find_pairs(NearField *near, const Emitter *emitter, const Hearers *hearers) {
    Party source = party_of(near, emitter->position, emitter->element);
    if (!source.points) return;
    if (hearers->kind == NEAR_TRACES)
        for (int r = 0; (r = near_next_receiver(near, emitter, hearers, r)) < near->problem->receivers; r++)
            find_receiver(near, &source, hearers, r);
    else
        find_cells(near, &source, hearers->kind);
    free(source.points);
}

static void add_near(Steps *steps, const NearValues *values) {
    simulation_run(steps->simulation, add_near_field_operation, (Rows){values->wave.runs, {1, 1}}, values);
}

const struct PointRules acoustic_points = {locate, strength, find_pairs, add_near};
