#include "kernels/steps/near_field.h"

#include "kernels/core/equation.h"
#include "kernels/steps/stencil.h"
#include "kernels/steps/steps.h"

#include <stdlib.h>

#define LATEST 2.0      // of s, in the widest cell's square: waves that the stencil gets wrong have died
#define FARTHEST 9      // cells along an axis
#define NEGLIGIBLE 1e-3 // times the tolerance, of terms that are about 0.1 beside a point emitter

enum { WAVES = 64, KEPT_KERNELS = 1024, KEPT_EMITTERS = 1 << 14, KEPT_PAIRS = 1 << 17, SLOTS_TRIED = 8 };

struct NearMemory {
    // The kernels between two places along one axis, at each time.
    struct KeptKernel {
        uint64_t digest;
        double exact[NEAR_TIMES], mesh[NEAR_TIMES];
    } kernels[MAX_DIMS][KEPT_KERNELS];
    // Where an emitter's pairs are in NearField.known.
    struct KeptEmitter {
        uint64_t digest;
        int64_t first, count;
    } emitters[KEPT_EMITTERS];
};

// ---- The mesh's kernel

// What the differences along an axis multiply a wave by, at so many turns a cell.
static double symbol(const Mesh *mesh, int a, double turns) {
    const MeshAxis *axis = &mesh->axes[a];
    double sum = 0;
    for (int j = 1; j <= mesh->radius; j++) sum += 2 * axis->second[j] * (1 - cos_turns(j * turns));
    return sum;
}

static void open_axis(NearField *near, int a) {
    const Mesh *mesh = near->mesh;
    for (int wave = 0; wave < WAVES; wave++) {
        double turns = (wave + 0.5) / WAVES / 2, rate = symbol(mesh, a, turns), cosines[NEAR_LAGS];
        for (int lag = 0; lag < NEAR_LAGS; lag++)
            cosines[lag] = mesh->axes[a].scale * cos_turns(lag * turns) / WAVES;
        for (int n = 0; n < NEAR_TIMES; n++) {
            double left = exp_double(-near->times[n] * rate);
            for (int lag = 0; lag < NEAR_LAGS; lag++) near->kernel[a][n][lag] += left * cosines[lag];
        }
    }
}

void near_field_open(NearField *near, const Problem *problem, const Mesh *mesh, Queue *queue) {
    *near = (NearField){problem, mesh, queue, .cell = narrowest_mesh_cell(problem)};
    double widest = 1; // in Mesh.unit
    for (int a = 0; a < mesh->dims; a++) widest = fmax(widest, 1 / mesh->axes[a].scale);
    near->reach = FARTHEST * widest * mesh->unit;
    for (int n = 0; n < NEAR_TIMES; n++)
        near->times[n] = LATEST * widest * widest * exp_double(-NEAR_GROWTH * n);
    for (int a = 0; a < mesh->dims; a++) open_axis(near, a);
    stencil_staggered(mesh->radius, problem->plan.band, near->slope);
    near->memory = queue_calloc(queue, 1, sizeof *near->memory);
}

void near_field_close(NearField *near) {
    free(near->memory);
    free(near->known.items);
}

// The mesh's cells from which a place is read. A slope is taken on the faces, and interpolated from there.
static int reading_nodes(const NearField *near, int a, double place, int kind, Node *nodes) {
    const Mesh *mesh = near->mesh;
    Lattice cells = mesh->axes[a].lattice, faces = lattice_of_gradient(cells, true);
    Interpolant interpolant = mesh_interpolant(near->problem, kind == NEAR_TRACES ? POINT_NODES : FRAME_TAPS);
    if (kind != NEAR_SLOPE + a) return interpolate(&cells, interpolant, place, nodes);
    Node on_faces[FRAME_TAPS];
    int count = 0;
    for (int n = interpolate(&faces, interpolant, place, on_faces) - 1; n >= 0; n--)
        for (int j = 1; j <= mesh->radius; j++) {
            double weight = on_faces[n].weight * near->slope[j] * mesh->axes[a].scale;
            nodes[count++] = (Node){on_faces[n].index + j - 1, weight};
            nodes[count++] = (Node){on_faces[n].index - j, -weight};
        }
    return count;
}

// A place, or its image in a side of one axis.
typedef struct {
    double place;
    double sign, heading; // of the field there, and of the axis
} Image;

// Those that lie within `reach` of the other place. Returns their number.
static int list_images(const NearField *near, int a, double place, double other, double reach,
                       Image images[3]) {
    const Side *sides = near->problem->sides[a];
    double length = problem_length(near->problem, a);
    int count = 0;
    if (fabs(place - other) <= reach) images[count++] = (Image){place, 1, 1};
    for (int end = 0; end < 2; end++) {
        Image image = sides[end] == SIDE_PERIODIC
                          ? (Image){place + (end ? length : -length), 1, 1}
                          : (Image){2 * end * length - place, sides[end] == SIDE_WALL ? 1 : -1, -1};
        if (sides[end] != SIDE_OPEN && fabs(image.place - other) <= reach) images[count++] = image;
    }
    return count;
}

// The true kernel along one axis.
static double image_heat(const NearField *near, int a, Image source, double place, int kind, double time) {
    double apart = (place - source.place) / copysign(near->mesh->unit, near->mesh->axes[a].lattice.step);
    return source.sign * element_heat(&(Element){0}, 1, (const double[MAX_DIMS]){apart},
                                      kind == NEAR_SLOPE + a ? 0 : -1, time);
}

// Past FARTHEST of its own cells, an axis has the true kernel.
static void add_image(const NearField *near, int a, Image source, double place, int kind,
                      struct KeptKernel *kernel) {
    const MeshAxis *axis = &near->mesh->axes[a];
    bool is_far = fabs(place - source.place) / near->mesh->unit * axis->scale > FARTHEST;
    for (int n = 0; n < NEAR_TIMES; n++) {
        double heat = image_heat(near, a, source, place, kind, near->times[n]);
        if (heat == 0) break; // it is fainter still at shorter times
        kernel->exact[n] += heat;
        if (is_far) kernel->mesh[n] += heat;
    }
    if (is_far) return;
    Node from[POINT_NODES], to[2 * MAX_RADIUS * FRAME_TAPS];
    double spacing = near->problem->spacing[a], weights[NEAR_LAGS] = {0};
    int sent = interpolate(&axis->lattice, mesh_interpolant(near->problem, POINT_NODES),
                           source.place / spacing, from),
        heard = reading_nodes(near, a, place / spacing, kind, to);
    for (int i = 0; i < sent; i++)
        for (int j = 0; j < heard; j++)
            weights[abs(to[j].index - from[i].index)] += source.sign * from[i].weight * to[j].weight;
    for (int lag = 0; lag < NEAR_LAGS; lag++)
        for (int n = 0; weights[lag] != 0 && n < NEAR_TIMES; n++)
            kernel->mesh[n] += weights[lag] * near->kernel[a][n][lag];
}

// `kind` is one such as NEAR_TRACES, which says how the place is read from the mesh. NULL if the two are far
// apart. The result lasts until the next call for this axis.
static const struct KeptKernel *axis_kernel(NearField *near, int a, double source, double place, int kind) {
    Image images[3];
    int count = list_images(near, a, source, place, near->reach, images);
    if (!count) return NULL;
    uint64_t digest = digest_add(0, (const double[]){kind, source, place}, 3);
    struct KeptKernel *kept = &near->memory->kernels[a][digest % KEPT_KERNELS];
    if (kept->digest == digest) return kept;
    *kept = (struct KeptKernel){digest};
    for (int i = 0; i < count; i++) add_image(near, a, images[i], place, kind, kept);
    return kept;
}

// ---- What is missing between an emitter and one receiver or cell

// One of the two, as the mesh has it.
typedef struct {
    Position centre;
    Element element;
    const ElementPoint *points;
    int count;
} Party;

// The true pressure is infinite on a point emitter, so a place within half a configured cell gets that at
// half a cell. Returns what that adds to the square of their distance, in Mesh.unit.
static double shortfall_of(const NearField *near, Position source, Position place) {
    const Problem *problem = near->problem;
    double shortfall = 0.25;
    for (int a = 0; a < problem->dims; a++) {
        double apart = fabs(place.along[a] - source.along[a]) / problem->spacing[a];
        if (problem->sides[a][0] == SIDE_PERIODIC && 2 * apart > problem->shape[a])
            apart -= problem->shape[a];
        shortfall -= apart * apart;
        if (shortfall <= 0) return 0;
    }
    double cell = problem_narrowest_cell(problem) / near->mesh->unit;
    return shortfall * cell * cell;
}

// After the latest time the mesh has the true kernel, so all that the shortfall takes from that is missing.
// Without it, a finer mesh would give a higher value. The second term's integral has no limit, and ends at a
// time that is the same for all meshes.
static void add_later_shortfall(const NearField *near, Position source, Position place, int kind,
                                NearPair *pair) {
    double shortfall = shortfall_of(near, source, place), time = near->times[0];
    double cell = problem_widest_cell(near->problem) / near->mesh->unit;
    for (int n = 0; shortfall > 0 && n < NEAR_TIMES; n++) {
        time *= exp_double(NEAR_GROWTH);
        double missing = NEAR_GROWTH * time * (exp_double(-shortfall / (4 * time)) - 1);
        for (int a = 0; a < MAX_DIMS && a < near->mesh->dims; a++) {
            Image images[3];
            double heat = 0;
            for (int i = list_images(near, a, source.along[a], place.along[a], INFINITY, images); i-- > 0;)
                heat += image_heat(near, a, images[i], place.along[a], kind, time);
            missing *= heat;
        }
        pair->terms[0] += missing;
        if (time <= LATEST * cell * cell) pair->terms[1] += time * missing;
    }
}

// Subtracts the mesh's kernel between two points, and adds the true one unless either is part of an element.
static void add_points(NearField *near, const ElementPoint *from, const ElementPoint *to, int kind,
                       bool are_points, double missing[NEAR_TIMES]) {
    const struct KeptKernel *axes[MAX_DIMS] = {0};
    double shortfall = are_points ? shortfall_of(near, from->position, to->position) : 0,
           weight = from->weight * to->weight;
    for (int a = 0; a < MAX_DIMS && a < near->mesh->dims; a++) {
        axes[a] = axis_kernel(near, a, from->position.along[a], to->position.along[a], kind);
        if (!axes[a]) return;
    }
    for (int n = 0; axes[0] && axes[1] && n < NEAR_TIMES; n++) {
        double exact = are_points ? axes[0]->exact[n] * axes[1]->exact[n] : 0,
               mesh = weight * axes[0]->mesh[n] * axes[1]->mesh[n];
        if (axes[2]) exact *= axes[2]->exact[n], mesh *= axes[2]->mesh[n];
        if (shortfall > 0 && exact != 0) exact *= exp_double(-shortfall / (4 * near->times[n]));
        missing[n] += exact - mesh;
    }
}

// Adds the true kernel between an element and a place.
static void add_truth(const NearField *near, const Party *source, Position place, int kind, double weight,
                      double missing[NEAR_TIMES]) {
    const Mesh *mesh = near->mesh;
    Image images[MAX_DIMS][3] = {[2] = {{0, 1, 1}}};
    int counts[MAX_DIMS] = {1, 1, 1}, slope = kind >= NEAR_SLOPE ? kind - NEAR_SLOPE : -1;
    for (int a = 0; a < MAX_DIMS && a < mesh->dims; a++)
        counts[a] = list_images(near, a, place.along[a], source->centre.along[a],
                                near->reach + element_extent(&source->element, a), images[a]);
    Element element = source->element;
    element.size[0] /= mesh->unit, element.size[1] /= mesh->unit;
    for (int image = 0; image < counts[0] * counts[1] * counts[2]; image++) {
        double offset[MAX_DIMS], factor = weight;
        for (int a = 0, rest = image; a < MAX_DIMS; rest /= counts[a++]) {
            const Image *own = &images[a][rest % counts[a]];
            offset[a] = (own->place - source->centre.along[a]) / mesh->unit;
            factor *= own->sign * (a == slope ? copysign(1, own->heading * mesh->axes[a].lattice.step) : 1);
        }
        for (int n = 0; n < NEAR_TIMES; n++) {
            double heat = element_heat(&element, mesh->dims, offset, slope, near->times[n]);
            if (heat == 0) break;
            // On an element the integrand falls as sqrt(s), so the times after the last add a geometric
            // series.
            missing[n] += factor * heat / (n == NEAR_TIMES - 1 ? 1 - exp_double(-NEAR_GROWTH / 2) : 1);
        }
    }
}

static bool reserve_pairs(NearPairs *pairs, int64_t more, Queue *queue) {
    if (pairs->count + more <= pairs->capacity) return true;
    int64_t capacity = pairs->capacity + pairs->capacity / 2 + more + 64;
    NearPair *items = realloc(pairs->items, sizeof *items * (size_t)capacity);
    if (!items) return error_no_memory(&queue->error);
    *pairs = (NearPairs){items, pairs->count, capacity};
    return true;
}

// The true kernel is symmetric, so its closed form is taken over whichever of the two is an element. The
// field of an element is less smooth than the mesh's, and so takes more points of the other.
static void find_pair(NearField *near, const Party *source, const Party *hearer, int kind, NearPair pair) {
    double missing[NEAR_TIMES] = {0};
    for (const ElementPoint *from = source->points; from < source->points + source->count; from++)
        for (const ElementPoint *to = hearer->points; to < hearer->points + hearer->count; to++)
            add_points(near, from, to, kind, source->count == 1 && hearer->count == 1, missing);
    if (source->count == 1 && hearer->count == 1)
        add_later_shortfall(near, source->centre, hearer->centre, kind, &pair);
    if (source->count > 1 && hearer->count == 1) add_truth(near, source, hearer->centre, kind, 1, missing);
    if (source->count == 1 && hearer->count > 1) add_truth(near, hearer, source->centre, kind, 1, missing);
    if (source->count > 1 && hearer->count > 1) {
        ElementPoint *points = element_points(&hearer->element, hearer->centre, near->cell / 3, near->queue);
        for (int n = 0; points && n < element_point_count(&hearer->element, near->cell / 3); n++)
            add_truth(near, source, points[n].position, kind, points[n].weight, missing);
        free(points);
    }
    for (int n = 0; n < NEAR_TIMES; n++) {
        pair.terms[0] += NEAR_GROWTH * near->times[n] * missing[n];
        pair.terms[1] += NEAR_GROWTH * near->times[n] * near->times[n] * missing[n];
    }
    for (int a = 0; a < MAX_DIMS && a < near->mesh->dims; a++) {
        const Lattice *lattice = &near->mesh->axes[a].lattice;
        pair.place[a] =
            (float)((hearer->centre.along[a] / near->problem->spacing[a] - lattice->origin) / lattice->step);
    }
    double least = NEGLIGIBLE * near->problem->tolerance / source->count / hearer->count;
    if (fabs(pair.terms[0]) + fabs(pair.terms[1]) >= least && reserve_pairs(&near->known, 1, near->queue))
        near->known.items[near->known.count++] = pair;
}

// ---- An emitter's pairs

// Whether a place lies within a reach of the centre along one axis. No mirror image lies closer than it does.
static bool lies_within(const Problem *problem, int a, double centre, double place, double reach) {
    double apart = fabs(place - centre);
    return apart <= reach ||
           (problem->sides[a][0] == SIDE_PERIODIC && problem_length(problem, a) - apart <= reach);
}

// A vector has a pair for each component, whose terms its equation finds.
static void find_components(NearField *near, const Emitter *emitter, const Party *source, Position place,
                            int receiver) {
    for (int c = 0; c < near->mesh->components; c++) {
        NearPair pair = {0, {receiver, c}};
        near->problem->equation->stepping->find_near(
            near, emitter, place, source->count > 1 ? 0 : shortfall_of(near, source->centre, place), &pair);
        if ((pair.terms[0] != 0 || pair.terms[1] != 0) && reserve_pairs(&near->known, 1, near->queue))
            near->known.items[near->known.count++] = pair;
    }
}

static void find_receivers(NearField *near, const Emitter *emitter, const Party *source,
                           const Hearers *hearers) {
    const Problem *problem = near->problem;
    double reach[MAX_DIMS] = {0};
    for (int a = 0; a < problem->dims; a++)
        reach[a] = near->reach + element_extent(&source->element, a) +
                   (problem->receiver_element.size[0] + problem->receiver_element.size[1]) / 2;
    for (int r = 0; r < problem->receivers; r++) {
        const Position *centre = &hearers->receivers[r];
        int a = 0;
        while (a < problem->dims &&
               lies_within(problem, a, source->centre.along[a], centre->along[a], reach[a]))
            a++;
        if (a == problem->dims && problem_is_vector(problem))
            find_components(near, emitter, source, *centre, r);
        if (a < problem->dims || problem_is_vector(problem)) continue;
        Element element = receiver_element(problem, hearers->recipe, r);
        ElementPoint *points = element_points(&element, *centre, near->cell, near->queue);
        Party hearer = {*centre, element, points, element_point_count(&element, near->cell)};
        if (points) find_pair(near, source, &hearer, NEAR_TRACES, (NearPair){0, {r}});
        free(points);
    }
}

// Goes through the cells along this axis and the later ones. `pair` and `cell` have the earlier coordinates.
static void find_cells(NearField *near, const Party *source, int kind, int a, NearPair pair, Position cell) {
    const Problem *problem = near->problem;
    if (a == problem->dims || a == MAX_DIMS) {
        find_pair(near, source, &(Party){cell, .points = &(ElementPoint){cell, 1}, .count = 1}, kind, pair);
        return;
    }
    double origin = lattice_of_grid(problem, a).origin,
           reach = near->reach + element_extent(&source->element, a);
    for (pair.at[a] = 0; pair.at[a] < problem->shape[a] && !queue_halted(near->queue); pair.at[a]++) {
        cell.along[a] = (pair.at[a] + origin) * problem->spacing[a];
        if (lies_within(problem, a, source->centre.along[a], cell.along[a], reach))
            find_cells(near, source, kind, a + 1, pair, cell);
    }
}

// The slot that has this digest, or else one to put it in.
static struct KeptEmitter *slot_of(struct NearMemory *memory, uint64_t digest) {
    struct KeptEmitter *slot = memory->emitters + digest % (KEPT_EMITTERS - SLOTS_TRIED);
    for (int n = 1; n < SLOTS_TRIED && slot->digest && slot->digest != digest; n++) slot++;
    return slot;
}

static struct KeptEmitter pairs_of(NearField *near, const Hearers *hearers, const Emitter *emitter) {
    const Element *element = &emitter->element;
    const double form[] = {hearers->kind, element->size[0], element->size[1], element->is_disc};
    uint64_t digest =
        digest_add(digest_add(hearers->digest, form, COUNT_OF(form)), emitter->position.along, MAX_DIMS);
    for (int side = 0; side < 2; side++) digest = digest_add(digest, element->axes[side], MAX_DIMS);
    digest = digest_add(digest, emitter->force, MAX_DIMS);
    if (slot_of(near->memory, digest)->digest == digest) return *slot_of(near->memory, digest);
    if (near->known.count > KEPT_PAIRS) {
        memset(near->memory->emitters, 0, sizeof near->memory->emitters);
        near->known.count = 0;
    }
    int64_t first = near->known.count;
    ElementPoint *points = element_points(element, emitter->position, near->cell, near->queue);
    Party source = {emitter->position, *element, points, element_point_count(element, near->cell)};
    if (points && hearers->kind == NEAR_TRACES)
        find_receivers(near, emitter, &source, hearers);
    else if (points)
        find_cells(near, &source, hearers->kind, 0, (NearPair){0}, (Position){0});
    free(points);
    if (queue_halted(near->queue)) return (struct KeptEmitter){0};
    return *slot_of(near->memory, digest) = (struct KeptEmitter){digest, first, near->known.count - first};
}

void near_pairs_add(NearField *near, NearPairs *pairs, const Hearers *hearers, const Emitter *emitter,
                    int64_t point, double strength) {
    struct KeptEmitter kept = pairs_of(near, hearers, emitter);
    if (!reserve_pairs(pairs, kept.count, near->queue)) return;
    for (int64_t n = 0; n < kept.count; n++) {
        NearPair *pair = &pairs->items[pairs->count++];
        *pair = near->known.items[kept.first + n];
        pair->emitter = point;
        pair->terms[0] *= strength, pair->terms[1] *= strength;
    }
}
