// The sides of a solid. A wall is a mirror: the solid slides along it, but cannot leave it.
//
// A free side bears no traction. Mirroring the stresses oddly would leave Rayleigh waves an error of first
// order, so there the differences sum by parts instead.
// With a matrix Q, and shares V of a cell's volume, the slope at the cells is Q f / V, and that on
// the faces is -Q' f / V. The forces are then the strains' transpose, which keeps the energy and leaves no
// traction. The shear stress on the side itself is zero.
//
// The tables below are the corner of Q, and the first volumes; the rest are those of Taylor's weights. They
// make both slopes exact for parabolas. The freedom that is left was fitted by least squares to waves with
// the spectrum exp(-(k h / 0.3)^2). A Rayleigh wave of 10 cells is 0.1% too slow, and one of 20 cells 0.007%.
#include "kernels/equations/elastic/elastic.h"
#include "kernels/steps/stencil.h"

enum { CORNER = 6, CELL_NODES = 4 };

// [cell][face]
static const double corner[CORNER][CORNER] = {
    {-1.118540180106, 1.113662685862, -0.013401544541, 0.026159443293, -0.003431814934, -0.004448589573},
    {0.081436249565, -1.001528463051, 1.054567461791, -0.141352332597, -0.006217859093, 0.013094943385},
    {0.051475765643, -0.150782846501, -1.064300644027, 1.158029245574, 0.009143627216, -0.002867603262},
    {-0.003347083137, 0.005420317595, 0.060003765713, -1.118015252333, 1.127773373623, -0.080707889318},
    {-0.014918046359, 0.049440291808, -0.058204004146, 0.082377659699, -1.173021068266, 1.185205003573},
    {0.003893294394, -0.016211985713, 0.021334965211, -0.007896308279, 0.054626509311, -1.181155701115},
};

// The first row has the volumes of the cells, and the second those of the faces.
static const double volumes[2][CORNER] = {
    {1.129367719055, 0.724152743293, 1.212754826866, 0.931475202425, 0.997002212771, 1.005247295590},
    {0.365859182023, 1.170131964602, 1.020163719654, 0.885125233189, 1.076101272800, 0.982618627731},
};

// The mesh's own lattice is that of a pressure, which is odd in a free side.
static bool is_free(const Mesh *mesh, int axis, int end) {
    const Lattice *lattice = &mesh->axes[axis].lattice;
    return (end ? lattice->high : lattice->low) == END_ODD;
}

static End elastic_end(End end, bool is_odd) {
    return end == END_ODD ? END_ZERO : end == END_EVEN && is_odd ? END_ODD : end;
}

Lattice elastic_lattice(const Mesh *mesh, int axis, bool on_faces, bool is_odd) {
    Lattice cells = mesh->axes[axis].lattice;
    return (Lattice){cells.cells - is_free(mesh, axis, 1),     on_faces,
                     elastic_end(cells.low, is_odd),           elastic_end(cells.high, is_odd),
                     cells.origin - on_faces * cells.step / 2, cells.step};
}

double elastic_volume(const Mesh *mesh, int axis, bool on_faces, int index) {
    Lattice lattice = elastic_lattice(mesh, axis, on_faces, false);
    int from_end = lattice_points(&lattice) - 1 - index;
    if (from_end < 0) return 0;
    if (is_free(mesh, axis, 0) && index < CORNER) return volumes[on_faces][index];
    return is_free(mesh, axis, 1) && from_end < CORNER ? volumes[on_faces][from_end] : 1;
}

// What is odd in a wall is zero on it. Returns the count.
static int without_walls(const Lattice *lattice, Node *nodes, int count) {
    for (int n = 0; lattice->on_faces && n < count; n++)
        if ((lattice->low == END_ODD && nodes[n].index == 0) ||
            (lattice->high == END_ODD && nodes[n].index == lattice_points(lattice) - 1))
            nodes[n].weight = 0;
    return count;
}

// Where a fluid slips along a solid, wide interpolation rings. Such borders lie between configured cells, so
// this takes up to CELL_NODES from the one that holds the place; on a border, from the later one.
static int nodes_in_cell(const Problem *problem, int axis, Lattice lattice, int parts, double place,
                         Node *nodes) {
    double origin = lattice_of_grid(problem, axis).origin, cell = floor(place - origin + 0.5 + ON_BORDER);
    if (!problem_is_periodic(problem, axis)) cell = fmin(cell, problem->shape[axis] - 1);
    int points = parts + lattice.on_faces, count = min_int(parts, CELL_NODES);
    double lowest = rint((origin + cell - lattice.origin) / lattice.step - (points - 1) / 2.0);
    double at = (place - lattice.origin) / lattice.step;
    int first = (int)fmin(fmax(floor(at + 1 - count / 2.0), lowest), lowest + points - count);
    for (int n = 0; n < count; n++) nodes[n] = (Node){first + n, lagrange_weight(at - first, n, count)};
    return count;
}

// A frame is read at a cell's centre, for which two points within it are enough, and a component has no jump
// along its own axis. Close to a free side, all nodes lie on the solid's side of it.
int elastic_nodes(const Problem *problem, const Mesh *mesh, int axis, Lattice lattice, bool is_frame,
                  double place, Node *nodes) {
    int parts = problem->plan.cells[axis] / problem->shape[axis], points = lattice_points(&lattice);
    if (elastic_can_slip(problem) && (is_frame ? parts >= 2 && !lattice.on_faces : parts >= CELL_NODES))
        return without_walls(&lattice, nodes, nodes_in_cell(problem, axis, lattice, parts, place, nodes));
    int count =
        interpolate(&lattice, mesh_interpolant(problem, is_frame ? FRAME_TAPS : POINT_NODES), place, nodes);
    if ((is_free(mesh, axis, 0) && nodes[0].index < 0) ||
        (is_free(mesh, axis, 1) && nodes[count - 1].index >= points))
        return interpolate_within(&(Lattice){points, false, END_ZERO, END_ZERO, lattice.origin, lattice.step},
                                  place, nodes);
    return without_walls(&lattice, nodes, count);
}

// A wall's last face is not in the mesh, since it never moves. So it is a ghost too.
Ghosts elastic_ghosts(const Mesh *mesh, int axis, Lattice lattice, bool is_read) {
    int cells = mesh->axes[axis].lattice.cells;
    Ghosts ghosts = {is_read, lattice.low == END_WRAPS, min_int(lattice_points(&lattice), cells)};
    for (int g = 0; g < 2 * ELASTIC_RADIUS; g++) {
        Node node = lattice_fold(&lattice, ghost_index(&ghosts, g));
        ghosts.from[g] = min_int(node.index, cells - 1);
        ghosts.sign[g] = (signed char)(node.index < cells ? node.weight : 0);
    }
    return ghosts;
}

// What a face adds to the staggered difference at a cell.
static double usual_weight(const double *weights, int cell, int face) {
    int j = face > cell ? face - cell : cell + 1 - face;
    return j > ELASTIC_RADIUS ? 0 : face > cell ? weights[j] : -weights[j];
}

// What a value adds to a strain, beyond the usual weights. Both count from a free side at the low end.
static double closure_term(const double *weights, bool is_shear, int value, int strain) {
    int cell = is_shear ? value : strain, face = is_shear ? strain : value;
    if (strain < is_shear || strain >= CORNER || value < 0) return 0;
    double usual = usual_weight(weights, cell, face), own = value < CORNER ? corner[cell][face] : usual;
    return (is_shear ? -1 : 1) * (own / volumes[is_shear][strain] - usual);
}

// At the high end the axis runs the other way, and the table's last point is a face.
static const void *make_closure(Tables *tables, const double *weights, double scale, int end) {
    double table[DIFFERENCES][CLOSURE_POINTS][CLOSURE_ROW] = {0};
    for (int is_shear = 0; is_shear < 2; is_shear++)
        for (int value = 0; value < CLOSURE_POINTS; value++)
            for (int strain = 0; strain < CLOSURE_POINTS; strain++) {
                double term = end ? -closure_term(weights, is_shear, CLOSURE_POINTS - 1 - is_shear - value,
                                                  CLOSURE_POINTS - 2 + is_shear - strain)
                                  : closure_term(weights, is_shear, value, strain);
                table[NORMAL_STRAIN + is_shear][value][ROW_ALIGNMENT + strain] = scale * term;
                table[NORMAL_FORCE + is_shear][strain][ROW_ALIGNMENT + value] = -scale * term;
            }
    return tables_add_reals(tables, &table[0][0][0], sizeof table / sizeof(double));
}

ElasticAxis elastic_axis(const Steps *steps, int axis) {
    const Mesh *mesh = &steps->wave.mesh;
    double weights[1 + MAX_RADIUS], scale = mesh->axes[axis].scale;
    stencil_staggered(ELASTIC_RADIUS, steps->problem->plan.band, weights);
    ElasticAxis solid = {.closure_start = {0, mesh->axes[axis].lattice.cells - CLOSURE_POINTS}};
    for (int j = 1; j <= ELASTIC_RADIUS; j++) solid.weights[j] = scale * weights[j];
    for (int end = 0; end < 2; end++)
        if (is_free(mesh, axis, end))
            solid.closure[end] = make_closure(&steps->workspace->tables, weights, scale, end);
    return solid;
}
