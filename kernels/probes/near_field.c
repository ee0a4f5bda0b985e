#include "kernels/probes/survey.h"
#include "kernels/steps/stencil.h"

#include <stdlib.h>

enum { WAVES = 64, KNOWN_EMITTERS = 1 << 14, KNOWN_PAIRS = 1 << 17, SLOTS_TRIED = 8 };

// Where an emitter's pairs are in NearField.known.
struct KnownEmitter {
    uint64_t hash;
    int64_t first, count;
};

// ---- The kernels

// What minus the second difference along an axis multiplies a wave by, at so many turns a cell. A vector's is
// the square of the staggered first difference.
static double symbol(const NearField *near, int a, double turns) {
    const MeshAxis *axis = &near->mesh->axes[a];
    double second = 0, first = 0;
    for (int j = 1; j <= near->mesh->radius; j++) {
        second += 2 * axis->second[j] * (1 - cos_turns(j * turns));
        first += 2 * axis->scale * near->slope[j] * sin_turns((j - 0.5) * turns);
    }
    return near->mesh->components > 1 ? first * first : second;
}

// The mesh's kernel is the inverse Fourier transform of exp(-s symbol).
static void tabulate_kernel(NearField *near, int a) {
    for (int wave = 0; wave < WAVES; wave++) {
        double turns = (wave + 0.5) / WAVES / 2, rate = symbol(near, a, turns), left[NEAR_TIMES];
        for (int n = 0; n < NEAR_TIMES; n++) left[n] = exp_double(-near->times[n] * rate);
        for (int lag = 0; lag < NEAR_LAGS; lag++) {
            double cosine = near->mesh->axes[a].scale * cos_turns(lag * turns) / WAVES;
            for (int n = 0; n < NEAR_TIMES; n++) near->kernel[a][lag][n] += left[n] * cosine;
        }
    }
}

static void free_known(const Device *device, void *near) {
    (void)device;
    free(((NearField *)near)->known.items);
}

void near_field_open(NearField *near, const Problem *problem, const Mesh *mesh, Queue *queue) {
    *near = (NearField){problem, mesh, queue, .cell = narrowest_mesh_cell(problem)};
    double widest = 1; // in Mesh.unit
    for (int a = 0; a < mesh->dims; a++) widest = fmax(widest, 1 / mesh->axes[a].scale);
    near->reach = NEAR_REACH * widest * mesh->unit;
    for (int n = 0; n < NEAR_TIMES; n++)
        near->times[n] = NEAR_LATEST * widest * widest * exp_double(-NEAR_SPACING * n);
    stencil_staggered(mesh->radius, problem->plan.band, near->slope);
    for (int a = 0; a < mesh->dims; a++) {
        tabulate_kernel(near, a);
        near->grid_taps[a] =
            queue_take(queue, NULL, HOST_MEMORY, sizeof *near->grid_taps[a] * (size_t)problem->shape[a]);
    }
    near->emitters = queue_take(queue, NULL, HOST_MEMORY, sizeof *near->emitters * KNOWN_EMITTERS);
    queue_hold(queue, NULL, free_known, near);
}

// A place less another. On a periodic axis it is the shorter way round.
static double offset_of(const Problem *problem, int a, double place, double other) {
    double offset = place - other;
    if (problem->sides[a][0] != SIDE_PERIODIC) return offset;
    double length = problem_length(problem, a);
    return 2 * fabs(offset) > length ? remainder(offset, length) : offset;
}

int near_images(const NearField *near, int a, double place, double other, double reach, AxisImage images[3]) {
    const Side *sides = near->problem->sides[a];
    double length = problem_length(near->problem, a);
    if (sides[0] == SIDE_PERIODIC) place -= length * rint((place - other) / length);
    int count = 0;
    if (fabs(place - other) <= reach) images[count++] = (AxisImage){place, 1, 1};
    for (int end = 0; end < 2; end++) {
        bool wraps = sides[end] == SIDE_PERIODIC,
             mirrors = sides[end] != SIDE_OPEN && near->mesh->components == 1;
        AxisImage image = wraps ? (AxisImage){place + (end ? length : -length), 1, 1}
                                : (AxisImage){2 * end * length - place, sides[end] == SIDE_WALL ? 1 : -1, -1};
        if ((wraps || mirrors) && fabs(image.place - other) <= reach) images[count++] = image;
    }
    return count;
}

// The exact kernel along one axis, or its derivative of order 1 or 2.
static double near_heat(const NearField *near, int a, double apart, int order, double time) {
    double x = apart / copysign(near->mesh->unit, near->mesh->axes[a].lattice.step), rate = x / (2 * time);
    if (x * x > HEAT_FAINT * 4 * time) return 0;
    double gaussian = exp_double(-rate * x / 2) / sqrt(2 * TWO_PI * time);
    return gaussian * (order == 0 ? 1 : order == 1 ? -rate : rate * rate - 1 / (2 * time));
}

Taps near_taps(const NearField *near, int a, double place, const Node *nodes, int count, bool is_slope) {
    int radius = is_slope ? near->mesh->radius : 0;
    Taps taps = {place, is_slope, nodes[0].index - radius, count + 2 * radius - is_slope};
    for (int n = 0; n < count; n++) {
        if (!is_slope) taps.weights[n] = nodes[n].weight;
        for (int j = 1; j <= radius; j++) {
            double weight = nodes[n].weight * near->slope[j] * near->mesh->axes[a].scale;
            taps.weights[radius + n + j - 1] += weight;
            taps.weights[radius + n - j] -= weight;
        }
    }
    return taps;
}

// Adds the mesh's kernel from one of the source's images, whose taps are the source's, moved or mirrored.
static void add_mesh_kernel(const NearField *near, int a, const Taps *source, AxisImage image,
                            const Taps *hearer, HeatKernel *kernel) {
    const Lattice *lattice = &near->mesh->axes[a].lattice;
    double moved = (image.place - image.heading * source->place) / near->problem->spacing[a];
    int shift = (int)rint((moved - (1 - image.heading) * lattice->origin) / lattice->step);
    double by_lag[NEAR_LAGS] = {0}, sums[NEAR_TIMES] = {0};
    for (int i = 0; i < source->count; i++) {
        int lag = hearer->first - shift - (int)image.heading * (source->first + i);
        for (int j = 0; j < hearer->count; j++)
            by_lag[abs(lag + j)] += source->weights[i] * hearer->weights[j];
    }
    for (int lag = 0; lag < NEAR_LAGS; lag++)
        if (by_lag[lag] != 0) {
            UNROLLED for (int n = 0; n < NEAR_TIMES; n++) sums[n] += by_lag[lag] * near->kernel[a][lag][n];
        }
    for (int n = 0; n < NEAR_TIMES; n++) kernel->mesh[n] += image.sign * sums[n];
}

// Beyond NEAR_REACH of its own cells, the mesh has an axis's exact kernel.
HeatKernel near_kernel(const NearField *near, int a, const Taps *source, const Taps *hearer) {
    AxisImage images[3];
    int count = near_images(near, a, source->place, hearer->place, near->reach, images);
    HeatKernel kernel = {count > 0};
    for (int i = 0; i < count; i++) {
        double apart = hearer->place - images[i].place,
               sign = source->is_slope ? -images[i].sign : images[i].sign;
        bool is_far = fabs(apart) / near->mesh->unit * near->mesh->axes[a].scale > NEAR_REACH;
        for (int n = 0; n < NEAR_TIMES; n++) {
            double heat =
                sign * near_heat(near, a, apart, source->is_slope + hearer->is_slope, near->times[n]);
            if (heat == 0) break; // it is fainter still at shorter times
            kernel.exact[n] += heat;
            if (is_far) kernel.mesh[n] += heat;
        }
        if (!is_far) add_mesh_kernel(near, a, source, images[i], hearer, &kernel);
    }
    return kernel;
}

double near_shortfall(const NearField *near, Position source, Position place) {
    const Problem *problem = near->problem;
    double shortfall = 0.25;
    for (int a = 0; a < problem->dims; a++) {
        double apart = offset_of(problem, a, place.along[a], source.along[a]) / problem->spacing[a];
        shortfall -= apart * apart;
        if (shortfall <= 0) return 0;
    }
    double cell = problem_narrowest_cell(problem) / near->mesh->unit;
    return shortfall * cell * cell;
}

void near_add_missing(const NearField *near, const HeatKernel *const kernels[MAX_DIMS],
                      const int which[MAX_DIMS], double exact, double mesh, double shortfall,
                      double missing[NEAR_TIMES]) {
    const HeatKernel *x = kernels[0] + which[0], *y = kernels[1] + which[1],
                     *z = near->mesh->dims == 3 ? kernels[2] + which[2] : NULL;
    if (!x->is_near || !y->is_near || (z && !z->is_near)) return;
    for (int n = 0; n < NEAR_TIMES; n++) {
        double wanted = exact * x->exact[n] * y->exact[n], present = mesh * x->mesh[n] * y->mesh[n];
        if (z) wanted *= z->exact[n], present *= z->mesh[n];
        if (shortfall > 0) wanted *= exp_double(-shortfall / (4 * near->times[n]));
        missing[n] += wanted - present;
    }
}

// By the trapezoidal rule in log s.
void near_integrate(const NearField *near, const double missing[NEAR_TIMES], double terms[2]) {
    double plain = 0, weighted = 0;
    for (int n = 0; n < NEAR_TIMES; n++) {
        plain += near->times[n] * missing[n];
        weighted += near->times[n] * near->times[n] * missing[n];
    }
    terms[0] += NEAR_SPACING * plain;
    terms[1] += NEAR_SPACING * weighted;
}

void near_add_later(const NearField *near, Position source, Position place, const int orders[MAX_DIMS],
                    double shortfall, double last, double terms[2]) {
    double time = near->times[0];
    for (int n = 0; shortfall > 0 && n < NEAR_TIMES; n++) {
        time *= exp_double(NEAR_SPACING);
        double missing = NEAR_SPACING * time * (exp_double(-shortfall / (4 * time)) - 1);
        for (int a = 0; a < MAX_DIMS && a < near->mesh->dims; a++) {
            AxisImage images[3];
            double heat = 0;
            for (int i = near_images(near, a, source.along[a], place.along[a], INFINITY, images); i-- > 0;)
                heat +=
                    images[i].sign * near_heat(near, a, place.along[a] - images[i].place, orders[a], time);
            missing *= heat;
        }
        terms[0] += missing;
        if (time <= last) terms[1] += time * missing;
    }
}

// ---- An emitter's pairs

// No mirror image lies closer than the emitter itself.
static void visit_receivers(const NearField *near, const Emitter *emitter, const Hearers *hearers,
                            NearVisitor visitor) {
    const Problem *problem = near->problem;
    double reach[MAX_DIMS] = {0};
    for (int a = 0; a < problem->dims; a++)
        reach[a] = near->reach + element_extent(&emitter->element, a) +
                   (problem->receiver_element.size[0] + problem->receiver_element.size[1]) / 2;
    for (int receiver = 0; receiver < problem->receivers; receiver++) {
        const double *centre = emitter->position.along, *place = hearers->receivers[receiver].along;
        int a = 0;
        while (a < problem->dims && fabs(offset_of(problem, a, place[a], centre[a])) <= reach[a]) a++;
        if (a == problem->dims) visitor.find_receiver(visitor.context, hearers, receiver);
    }
}

// The configured cells along one axis that lie close to an emitter.
typedef struct {
    int count, *cells;
    HeatKernel *kernels; // [cell][kernel]
} CloseCells;

static double place_of_cell(const Problem *problem, int a, int cell) {
    return (cell + (problem->sides[a][0] == SIDE_PERIODIC ? 0 : 0.5)) * problem->spacing[a];
}

static CloseCells close_cells(NearField *near, const Emitter *emitter, NearVisitor visitor, int a) {
    const Problem *problem = near->problem;
    double reach = near->reach + element_extent(&emitter->element, a);
    int64_t most = (int64_t)fmin(2 * reach / problem->spacing[a] + 3, problem->shape[a]);
    CloseCells close = {0, queue_calloc(near->queue, most, sizeof(int)),
                        queue_calloc(near->queue, most * visitor.count, sizeof(HeatKernel))};
    for (int cell = 0; close.cells && close.kernels && cell < problem->shape[a]; cell++) {
        double place = place_of_cell(problem, a, cell);
        if (fabs(offset_of(problem, a, place, emitter->position.along[a])) > reach) continue;
        visitor.find_kernels(visitor.context, a, place, near->grid_taps[a][cell],
                             close.kernels + (ptrdiff_t)close.count * visitor.count);
        close.cells[close.count++] = cell;
    }
    return close;
}

void near_visit(NearField *near, const Emitter *emitter, const Hearers *hearers, NearVisitor visitor) {
    if (hearers->kind == NEAR_TRACES) {
        visit_receivers(near, emitter, hearers, visitor);
        return;
    }
    int dims = min_int(near->mesh->dims, MAX_DIMS), at[MAX_DIMS];
    CloseCells close[MAX_DIMS] = {[2] = {1}};
    for (int a = 0; a < dims; a++) close[a] = close_cells(near, emitter, visitor, a);
    for (at[0] = 0; at[0] < close[0].count && !queue_halted(near->queue); at[0]++)
        for (at[1] = 0; at[1] < close[1].count; at[1]++)
            for (at[2] = 0; at[2] < close[2].count; at[2]++) {
                NearPair pair = {0};
                Position place = {0};
                const HeatKernel *kernels[MAX_DIMS] = {0};
                for (int a = 0; a < dims; a++) {
                    pair.at[a] = close[a].cells[at[a]];
                    kernels[a] = close[a].kernels + (ptrdiff_t)at[a] * visitor.count;
                    place.along[a] = place_of_cell(near->problem, a, pair.at[a]);
                }
                visitor.find_cell(visitor.context, kernels, place, pair);
            }
    for (int a = 0; a < dims; a++) free(close[a].cells), free(close[a].kernels);
}

static NearPair *append_pairs(NearPairs *pairs, int64_t more, Queue *queue) {
    NearPair *first = LIST_APPEND(pairs->items, pairs->count, pairs->capacity, more);
    if (!first) (void)error_no_memory(&queue->error);
    return first;
}

void near_keep(NearField *near, NearPair pair) {
    NearPair *kept = append_pairs(&near->known, 1, near->queue);
    if (kept) *kept = pair;
}

uint64_t hash_add_emitter(uint64_t hash, const Emitter *emitter) {
    const Element *element = &emitter->element;
    hash = hash_add(hash, (const double[]){element->size[0], element->size[1], element->is_disc}, 3);
    for (int side = 0; side < 2 && element->size[0] > 0; side++)
        hash = hash_add(hash, element->axes[side], MAX_DIMS);
    return hash_add(hash_add(hash, emitter->position.along, MAX_DIMS), emitter->force, MAX_DIMS);
}

// The slot that has this hash, or else one to put it in.
static struct KnownEmitter *slot_of(const NearField *near, uint64_t hash) {
    struct KnownEmitter *slot = near->emitters + hash % (KNOWN_EMITTERS - SLOTS_TRIED);
    for (int n = 1; n < SLOTS_TRIED && slot->hash && slot->hash != hash; n++) slot++;
    return slot;
}

static struct KnownEmitter pairs_of(NearField *near, const Hearers *hearers, const Emitter *emitter) {
    uint64_t hash = hash_add_emitter(hash_add(hearers->hash, &(double){hearers->kind}, 1), emitter);
    if (slot_of(near, hash)->hash == hash) return *slot_of(near, hash);
    if (near->known.count > KNOWN_PAIRS) {
        memset(near->emitters, 0, KNOWN_EMITTERS * sizeof *near->emitters);
        near->known.count = 0;
    }
    int64_t first = near->known.count;
    near->problem->equation->stepping->points->find_pairs(near, emitter, hearers);
    if (queue_halted(near->queue)) return (struct KnownEmitter){0};
    return *slot_of(near, hash) = (struct KnownEmitter){hash, first, near->known.count - first};
}

void near_pairs_add(NearField *near, NearPairs *pairs, const Hearers *hearers, const Emitter *emitter,
                    int64_t point, double strength) {
    struct KnownEmitter known = pairs_of(near, hearers, emitter);
    NearPair *pair = append_pairs(pairs, known.count, near->queue);
    for (int64_t n = 0; pair && n < known.count; n++, pair++) {
        *pair = near->known.items[known.first + n];
        pair->emitter = point;
        pair->terms[0] *= strength, pair->terms[1] *= strength;
    }
}
