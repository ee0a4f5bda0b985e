// Emitters and receivers beside a jump in density or an obstacle.
//
// A point's weights interpolate a smooth field, but the pressure has a kink at a jump. So they interpolate
// its smooth continuation from the point's own side. From each cell to the next, the continuation rises by
// the flux times the point's own density, and the flux changes by T (steps/jumps.h) times the field. Such
// weights mirror the point in a wall, and reach through none.
//
// The weights are still a product of one list for each axis. That is right only if the density in their box
// is such a product too. Beside a corner it is not, so the box shrinks until it is. A finer mesh leaves fewer
// points so close to a corner.
#ifndef WAVEGEN_BESIDE_JUMPS_H
#define WAVEGEN_BESIDE_JUMPS_H

#include "kernels/probes/pairs.h"

#define UNLIKE_DENSITIES 1.1 // cells whose densities differ by less have no jump between them
#define STRONG_JUMP 3        // a ratio of densities that reflects half of a pressure
#define ON_FACE 1e-4         // a point within so many cells of a face lies on it

enum { POINTS_A_ROW = 32 };

typedef struct {
    Mesh mesh;
    View density, buoyancy[MAX_DIMS];
    Point *points;
    NearPair *pairs;
    int64_t count; // of the points, or of the pairs
} Reweighing;

// An array's value at a cell, or along `face_axis` at a face. Either may lie beyond the mesh.
INLINE double medium_at(const Mesh *mesh, const View *view, int sample, const int cell[MAX_DIMS],
                        int face_axis) {
    const real *value = (const real *)view->first + sample * view->sample_stride;
    for (int a = 0; a < mesh->dims; a++) {
        Lattice lattice = lattice_of_material(mesh->axes[a].lattice);
        lattice.on_faces = a == face_axis;
        value += lattice_fold(&lattice, cell[a]).index * (a == mesh->dims - 1 ? 1 : view->stride[a % 2]);
    }
    return *value;
}

INLINE double medium_along(const Reweighing *job, const View *view, const Point *point,
                           const int home[MAX_DIMS], int axis, int index, bool on_faces) {
    int cell[MAX_DIMS];
    for (int a = 0; a < MAX_DIMS; a++) cell[a] = a == axis ? index : home[a];
    return medium_at(&job->mesh, view, point->sample, cell, on_faces ? axis : -1);
}

INLINE bool are_alike(double one, double other) {
    return one <= UNLIKE_DENSITIES * other && other <= UNLIKE_DENSITIES * one;
}

// The cell that the point lies in. One on a solid's face lies in the fluid. False within a solid.
INLINE bool find_home(const Reweighing *job, const Point *point, int home[MAX_DIMS]) {
    for (int corner = 0; corner < 1 << job->mesh.dims; corner++) {
        for (int a = 0; a < MAX_DIMS; a++)
            home[a] = (int)floor(point->place[a] + 0.5 + (corner >> a & 1 ? -ON_FACE : ON_FACE));
        if (medium_at(&job->mesh, &job->density, point->sample, home, -1) > 0) return true;
    }
    return false;
}

// The cells along an axis that Lagrange's polynomial of so many nodes reads.
typedef struct {
    int first, count;
} Reach;

INLINE Reach reach_of(const Point *point, const int home[MAX_DIMS], int axis, int nodes) {
    bool is_on_cell = nodes == 1 || fabs(point->place[axis] - home[axis]) < ON_FACE;
    Reach reach = {is_on_cell ? home[axis] : (int)floor(point->place[axis]) + 1 - nodes / 2,
                   is_on_cell ? 1 : nodes};
    return reach;
}

typedef enum { BOX_SMOOTH, BOX_LAYERED, BOX_CORNERED } BoxKind;

INLINE BoxKind kind_of_box(const Reweighing *job, const Point *point, const int home[MAX_DIMS], int nodes) {
    int dims = job->mesh.dims, cells = 1;
    Reach reaches[MAX_DIMS];
    for (int a = 0; a < dims; a++) cells *= (reaches[a] = reach_of(point, home, a, nodes)).count;
    double own = medium_at(&job->mesh, &job->density, point->sample, home, -1);
    BoxKind kind = BOX_SMOOTH;
    for (int n = 0; n < cells; n++) {
        int cell[MAX_DIMS] = {0};
        double product = own;
        for (int a = 0, rest = n; a < dims; rest /= reaches[a++].count) {
            cell[a] = reaches[a].first + rest % reaches[a].count;
            product *= medium_along(job, &job->density, point, home, a, cell[a], false) / own;
        }
        double density = medium_at(&job->mesh, &job->density, point->sample, cell, -1);
        if (!are_alike(density, product)) return BOX_CORNERED;
        if (!are_alike(density, own)) kind = BOX_LAYERED;
    }
    return kind;
}

// Lists of weights on the cells from LIST_REACH before a point's own to as many after it.
enum { LIST_REACH = LAGRANGE_TAPS / 2 + 1, LIST_CELLS = 2 * LIST_REACH + 1 };

// With S = 1 - T / 2, the continuation obeys p[k + 1] = 2 S p[k] - p[k - 1]. Each p[k] is a list of
// weights, so it is multiplied by S from the right.
INLINE void continue_field(const double *density, const double *buoyancy, const double *latest,
                           double *earlier) {
    for (int m = 1; m < LIST_CELLS - 1; m++) {
        double own = density[m] * latest[m];
        earlier[m] = 2 * latest[m] - earlier[m] + buoyancy[m] * (density[m - 1] * latest[m - 1] - own) +
                     buoyancy[m + 1] * (density[m + 1] * latest[m + 1] - own);
    }
}

INLINE void weigh_axis(const Reweighing *job, const Point *point, const int home[MAX_DIMS], int axis,
                       Reach reach, double weights[LIST_CELLS]) {
    double density[LIST_CELLS], buoyancy[LIST_CELLS];
    for (int m = 0; m < LIST_CELLS; m++) {
        density[m] = medium_along(job, &job->density, point, home, axis, home[axis] + m - LIST_REACH, false);
        buoyancy[m] =
            medium_along(job, &job->buoyancy[axis], point, home, axis, home[axis] + m - LIST_REACH, true);
        weights[m] = 0;
    }
    double place = point->place[axis] - reach.first;
    weights[LIST_REACH] = lagrange_weight(place, home[axis] - reach.first, reach.count);
    for (int by = -1; by < 2; by += 2) {
        double lists[2][LIST_CELLS] = {{0}}, rise = density[LIST_REACH] * buoyancy[LIST_REACH + (by > 0)];
        lists[0][LIST_REACH] = 1;
        lists[1][LIST_REACH] = 1 - rise, lists[1][LIST_REACH + by] = rise;
        for (int k = 1, node = home[axis] - reach.first + by; node >= 0 && node < reach.count;
             k++, node += by) {
            if (k > 1) continue_field(density, buoyancy, lists[(k - 1) % 2], lists[k % 2]);
            for (int m = 0; m < LIST_CELLS; m++)
                weights[m] += lagrange_weight(place, node, reach.count) * lists[k % 2][m];
        }
    }
    for (int m = 0; m < LIST_CELLS; m++) weights[m] *= density[m] > 0;
}

INLINE void reweigh_point(const Reweighing *job, Point *point) {
    int home[MAX_DIMS], nodes = LAGRANGE_TAPS;
    if (!find_home(job, point, home)) {
        for (int node = 0; node < POINT_NODES; node++) point->weights[0][node] = 0;
        return;
    }
    for (int a = 0; a < job->mesh.dims; a++)
        point->cell[a] = lattice_fold(&job->mesh.axes[a].lattice, home[a]).index;
    BoxKind kind = kind_of_box(job, point, home, nodes);
    if (kind == BOX_SMOOTH) return;
    for (; kind == BOX_CORNERED; kind = kind_of_box(job, point, home, nodes)) nodes = max_int(nodes - 2, 1);
    for (int a = 0; a < job->mesh.dims; a++) {
        double weights[LIST_CELLS], boxed[POINT_NODES];
        Node list[LIST_CELLS];
        int count = 0;
        weigh_axis(job, point, home, a, reach_of(point, home, a, nodes), weights);
        for (int m = 0; m < LIST_CELLS; m++)
            if (weights[m] != 0 || m == LIST_REACH) {
                list[count].index = home[a] + m - LIST_REACH;
                list[count++].weight = weights[m] * (a ? 1 : point->strength);
            }
        point_take_nodes(point, a, &job->mesh.axes[a].lattice, list, count, boxed);
        for (int node = 0; node < POINT_NODES; node++) point->weights[a][node] = (real)boxed[node];
    }
}

OPERATION void reweigh_points_row(const Batch *batch, Row row, const Reweighing *job) {
    (void)batch;
    int64_t first = (int64_t)row.at[0] * POINTS_A_ROW;
    FOR_CELLS (n, row, 0, POINTS_A_ROW)
        if (first + n < job->count) reweigh_point(job, &job->points[first + n]);
}

// An emitter's near field (near_field.h) is that of a uniform medium. It reaches no place past a solid or a
// strong jump.
INLINE bool is_in_sight(const Reweighing *job, const NearPair *pair) {
    const Point *emitter = &job->points[pair->emitter];
    double apart[MAX_DIMS] = {0}, farthest = 0;
    for (int a = 0; a < job->mesh.dims; a++) {
        const Lattice *lattice = &job->mesh.axes[a].lattice;
        apart[a] = pair->place[a] - emitter->place[a];
        if (lattice->low == END_WRAPS) apart[a] -= lattice->cells * floor(apart[a] / lattice->cells + 0.5);
        farthest = fmax(farthest, fabs(apart[a]));
    }
    double own = medium_at(&job->mesh, &job->density, emitter->sample, emitter->cell, -1);
    Point passed = *emitter;
    for (int n = 0, count = (int)(4 * farthest) + 1; n <= count; n++) {
        for (int a = 0; a < MAX_DIMS; a++) passed.place[a] = emitter->place[a] + apart[a] * n / count;
        if (!find_home(job, &passed, passed.cell)) return false;
        double density = medium_at(&job->mesh, &job->density, passed.sample, passed.cell, -1);
        if (density > STRONG_JUMP * own || own > STRONG_JUMP * density) return false;
    }
    return true;
}

OPERATION void screen_pairs_row(const Batch *batch, Row row, const Reweighing *job) {
    (void)batch;
    int64_t first = (int64_t)row.at[0] * POINTS_A_ROW;
    FOR_CELLS (n, row, 0, POINTS_A_ROW)
        if (first + n < job->count && !is_in_sight(job, &job->pairs[first + n]))
            job->pairs[first + n].terms[0] = job->pairs[first + n].terms[1] = 0;
}

#endif
