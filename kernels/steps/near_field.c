#include "kernels/steps/near_field.h"

#include "kernels/core/buffer.h"
#include "kernels/steps/stencil.h"

#include <stdlib.h>

#define LATEST 2.0      // of s, in squared cells: waves that the stencil gets wrong have died by then
#define GROWTH 0.5      // of the logarithm of s, from each time to the next
#define FARTHEST 9      // cells along an axis
#define NEGLIGIBLE 1e-7 // of the terms, which are about 0.1 beside the emitter

enum { WAVES = 64 };

// The kernels between two places along one axis, at each time.
typedef struct {
    double exact[NEAR_TIMES], mesh[NEAR_TIMES];
    double apart; // from the nearest image, in configured cells
} NearKernels;

// What the differences along an axis multiply a wave by, at so many turns a cell.
static double symbol(const Mesh *mesh, int a, double turns) {
    const MeshAxis *axis = &mesh->axes[a];
    double sum = 0;
    for (int j = 1; j <= mesh->radius; j++)
        sum += mesh->has_flux ? 2 * axis->first[j] * sin_turns((j - 0.5) * turns)
                              : 2 * axis->second[j] * (1 - cos_turns(j * turns));
    return mesh->has_flux ? sum * sum : sum;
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

void near_field_open(NearField *near, const Problem *problem, const Mesh *mesh) {
    *near = (NearField){problem, mesh};
    for (int n = 0; n < NEAR_TIMES; n++) near->times[n] = LATEST * exp_double(-GROWTH * n);
    for (int a = 0; a < mesh->dims; a++) open_axis(near, a);
    stencil_staggered(mesh->radius, problem->plan.band, near->slope);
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

static void add_image(const NearField *near, int a, double source, double place, double sign, int kind,
                      NearKernels *kernels) {
    const Lattice *lattice = &near->mesh->axes[a].lattice;
    Node from[POINT_NODES], to[2 * MAX_RADIUS * FRAME_TAPS];
    int sent = interpolate(lattice, mesh_interpolant(near->problem, POINT_NODES), source, from),
        heard = reading_nodes(near, a, place, kind, to);
    double weights[NEAR_LAGS] = {0};
    double apart = (place - source) / lattice->step / near->mesh->axes[a].scale;
    for (int i = 0; i < sent; i++)
        for (int j = 0; j < heard; j++)
            weights[abs(to[j].index - from[i].index)] += from[i].weight * to[j].weight;
    for (int n = 0; n < NEAR_TIMES; n++) {
        double time = near->times[n], slope = kind == NEAR_SLOPE + a ? -apart / (2 * time) : 1;
        kernels->exact[n] += sign * slope * exp_double(-apart * apart / (4 * time)) / sqrt(2 * TWO_PI * time);
        for (int lag = 0; lag < NEAR_LAGS; lag++)
            kernels->mesh[n] += sign * weights[lag] * near->kernel[a][n][lag];
    }
}

// The emitter and its images in an axis's two sides. Returns how many lie near the receiver.
static int list_images(const NearField *near, int a, double source, double place, double images[3],
                       double signs[3]) {
    Lattice grid = lattice_of_grid(near->problem, a);
    bool wraps = grid.low == END_WRAPS;
    const double places[] = {source, wraps ? source - grid.cells : -source,
                             wraps ? source + grid.cells : 2 * grid.cells - source};
    const End ends[] = {END_EVEN, grid.low, grid.high};
    int count = 0;
    for (int i = 0; i < 3; i++) {
        if (ends[i] == END_ZERO ||
            fabs(places[i] - place) > FARTHEST * fabs(near->mesh->axes[a].lattice.step))
            continue;
        images[count] = places[i];
        signs[count++] = ends[i] == END_ODD ? -1 : 1;
    }
    return count;
}

// Places count cells of the configured grid. `kind` is one such as NEAR_TRACES, which says how the second is
// read from the mesh. False if the two are so far apart that nothing is missing.
static bool find_kernels(const NearField *near, int axis, double emitter, double place, int kind,
                         NearKernels *kernels) {
    double images[3], signs[3];
    int count = list_images(near, axis, emitter, place, images, signs);
    if (count) *kernels = (NearKernels){.apart = INFINITY};
    for (int i = 0; i < count; i++) {
        add_image(near, axis, images[i], place, signs[i], kind, kernels);
        kernels->apart = fmin(kernels->apart, fabs(images[i] - place));
    }
    return count > 0;
}

// Lengths are in Mesh.unit. The true pressure is infinite on an emitter, so a place within half a configured
// cell gets that at half a cell.
static void integrate_kernels(const NearField *near, const NearKernels *const axes[MAX_DIMS],
                              double terms[2]) {
    double step = near->mesh->unit / problem_narrowest_cell(near->problem), shortfall = 0.25;
    int dims = near->mesh->dims == 3 ? 3 : 2;
    for (int a = 0; a < dims; a++) shortfall -= axes[a]->apart * axes[a]->apart;
    terms[0] = terms[1] = 0;
    for (int n = 0; n < NEAR_TIMES; n++) {
        double time = near->times[n], mesh = 1;
        double exact = shortfall > 0 ? exp_double(-shortfall / (step * step * 4 * time)) : 1;
        for (int a = 0; a < dims; a++) exact *= axes[a]->exact[n], mesh *= axes[a]->mesh[n];
        terms[0] += GROWTH * time * (exact - mesh);
        terms[1] += GROWTH * time * time * (exact - mesh);
    }
}

static void add_pair(NearPairs *pairs, NearPair pair, const NearKernels *const axes[MAX_DIMS],
                     double strength) {
    integrate_kernels(pairs->near, axes, pair.terms);
    if (fabs(pair.terms[0]) + fabs(pair.terms[1]) < NEGLIGIBLE) return;
    if (pairs->count == pairs->capacity) {
        NearPair *items = realloc(pairs->items, sizeof *items * (size_t)(2 * pairs->capacity + 64));
        if (!items) {
            (void)error_no_memory(&pairs->queue->error);
            return;
        }
        pairs->items = items;
        pairs->capacity = 2 * pairs->capacity + 64;
    }
    pair.terms[0] *= strength, pair.terms[1] *= strength;
    pairs->items[pairs->count++] = pair;
}

void near_pairs_add_receivers(NearPairs *pairs, const Position *receivers, Position emitter, int64_t point,
                              double strength) {
    const Problem *problem = pairs->near->problem;
    NearKernels axes[MAX_DIMS] = {0};
    for (int r = 0; r < problem->receivers; r++) {
        Position receiver = receivers[r];
        bool is_near = true;
        for (int a = 0; is_near && a < problem->dims; a++)
            is_near = find_kernels(pairs->near, a, emitter.along[a] / problem->spacing[a],
                                   receiver.along[a] / problem->spacing[a], NEAR_TRACES, &axes[a]);
        if (is_near)
            add_pair(pairs, (NearPair){point, {r}}, (const NearKernels *[]){axes, axes + 1, axes + 2},
                     strength);
    }
}

void near_pairs_add_cells(NearPairs *pairs, int kind, Position emitter, int64_t point, double strength) {
    const Problem *problem = pairs->near->problem;
    struct {
        int cell;
        NearKernels kernels;
    } * near[MAX_DIMS] = {0};
    int counts[MAX_DIMS] = {0, 0, problem->dims == 2};
    for (int a = 0; a < MAX_DIMS; a++) {
        near[a] = queue_calloc(pairs->queue, a < problem->dims ? problem->shape[a] : 1, sizeof **near);
        if (!near[a]) counts[a] = 0;
        for (int i = 0; near[a] && a < problem->dims && i < problem->shape[a]; i++) {
            near[a][counts[a]].cell = i;
            counts[a] +=
                find_kernels(pairs->near, a, emitter.along[a] / problem->spacing[a],
                             i + lattice_of_grid(problem, a).origin, kind, &near[a][counts[a]].kernels);
        }
    }
    for (int i = 0; i < counts[0]; i++)
        for (int j = 0; j < counts[1]; j++)
            for (int k = 0; k < counts[2]; k++)
                add_pair(
                    pairs, (NearPair){point, {near[0][i].cell, near[1][j].cell, near[2][k].cell}},
                    (const NearKernels *[]){&near[0][i].kernels, &near[1][j].kernels, &near[2][k].kernels},
                    strength);
    for (int a = 0; a < MAX_DIMS; a++) free(near[a]);
}
