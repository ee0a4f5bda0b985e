#include "kernels/steps/mesh.h"

#include "kernels/core/equation.h"
#include "kernels/steps/stencil.h"

// A fitted stencil's waves reach about this many times its band, in radians a cell.
#define WAVES_OF_BAND 1.85

static MapNumber map_on_faces(const Problem *problem) {
    for (MapNumber m = FIRST_MATERIAL; m < equation_maps(problem->equation); m++)
        if (problem->equation->materials[m].staggering == ON_FACES && problem->variation[m] == VARIES_BY_CELL)
            return m;
    return MAP_INITIAL;
}

bool problem_has_links(const Problem *problem) {
    return map_on_faces(problem) != MAP_INITIAL || problem->obstacles;
}

bool problem_has_sharp_density(const Problem *problem) {
    if (problem_is_vector(problem)) return problem_has_interfaces(problem);
    return problem->obstacles ||
           (problem_has_links(problem) && problem_is_sharp(problem, map_on_faces(problem)));
}

bool mesh_follows_jumps(const Problem *problem) {
    return problem->obstacles || (problem->scheme == SCHEME_AUTO && problem_has_links(problem) &&
                                  problem_has_sharp_density(problem));
}

// A named scheme takes a varying density's second difference as two staggered first differences.
static bool is_staggered(const Problem *problem) {
    return problem->scheme != SCHEME_AUTO && problem_has_links(problem) && !problem->obstacles;
}

// No stepper is compiled for a radius of 5 or 7, so those are rounded up, with a last weight of 0.
int mesh_radius(const Problem *problem) {
    int radius = problem->plan.radius;
    return is_staggered(problem) ? 2 * radius - (radius < 3) : radius;
}

// A solid's two free sides must not reach each other.
int mesh_fewest_cells(const Problem *problem) {
    return MESH_MARGIN * (problem_is_vector(problem) && problem_has_side(problem, SIDE_FREE) ? 2 : 1);
}

int problem_open_sides(const Problem *problem, int axis) {
    return (problem->sides[axis][0] == SIDE_OPEN) + (problem->sides[axis][1] == SIDE_OPEN);
}

static Lattice make_lattice(const Problem *problem, int a) {
    Lattice grid = lattice_of_grid(problem, a), lattice = grid;
    int layer = problem->plan.layer[a];
    lattice.cells = problem->plan.cells[a] + layer;
    // Where the mesh wraps round, the high side's margin comes after the domain, and all the rest before it.
    if (grid.low == END_ZERO && grid.high == END_ZERO) layer -= problem->plan.margin;
    lattice.step = (double)grid.cells / problem->plan.cells[a];
    // Jumps in density lie on faces. Otherwise a periodic axis has a point at 0, as the configured grid has.
    bool keeps_origin = grid.low == END_WRAPS && !problem->obstacles &&
                        !(problem->scheme == SCHEME_AUTO && problem_has_sharp_density(problem));
    lattice.origin = keeps_origin ? 0 : grid.origin - 0.5 + (0.5 - layer) * lattice.step;
    if (grid.low == END_ZERO && grid.high == END_ZERO) lattice.low = lattice.high = END_WRAPS;
    if (grid.low != END_ZERO && grid.high == END_ZERO)
        lattice =
            (Lattice){lattice.cells, false, grid.high, grid.low, grid.cells - lattice.origin, -lattice.step};
    lattice.cells += problem_is_vector(problem) && lattice.high == END_ODD;
    // Heat's named scheme holds the edge cells themselves, so what lies beyond them does not matter.
    if (problem->scheme == SCHEME_EULER) lattice = lattice_of_material(lattice);
    return lattice;
}

// Weights that do not sum to zero as they are rounded would let a constant field drift. The smallest takes up
// the others' rounding. w[0] counts once, and the others `times` times.
static void round_to_zero_sum(double *w, int radius, int times) {
    double sum = (w[0] = (float)w[0]) / times;
    for (int j = 1; j < radius; j++) sum += w[j] = (float)w[j];
    w[radius] = -sum;
}

// The axes' middle weights must add up without rounding too, so each becomes a multiple of their sum's last
// bit.
static void round_weights(Mesh *mesh) {
    int exponent = 0;
    (void)frexp(mesh->centre * 1.001, &exponent);
    mesh->centre = 0;
    for (int a = 0; a < mesh->dims; a++) {
        double *second = mesh->axes[a].second,
               middle = ldexp(rint(ldexp(second[0], 24 - exponent)), exponent - 24);
        second[1] -= (middle - second[0]) / 2;
        mesh->centre += second[0] = middle;
        round_to_zero_sum(second, mesh->radius, 2);
        round_to_zero_sum(mesh->axes[a].first, mesh->radius, 1);
    }
}

Mesh mesh_make(const Problem *problem) {
    const Plan *plan = &problem->plan;
    Mesh mesh = {problem->dims, mesh_radius(problem), .has_links = problem_has_links(problem),
                 .components = field_components(problem, 0)};
    double first[1 + MAX_RADIUS], second[1 + MAX_RADIUS] = {0}, moments[2] = {0};
    (is_staggered(problem) ? stencil_staggered_twice : stencil_second)(plan->radius, plan->band, second);
    stencil_factor(mesh.radius, second, first);
    for (int j = 1; j <= mesh.radius; j++) moments[0] += j * first[j], moments[1] += j * j * first[j];
    for (int a = 0; a < mesh.dims; a++) {
        MeshAxis *axis = &mesh.axes[a];
        int layer = plan->layer[a] - plan->margin * problem_open_sides(problem, a);
        *axis = (MeshAxis){make_lattice(problem, a), layer, layer ? layer + mesh.radius : 0,
                           .first_place = moments[1] / moments[0] / 2};
        double scale = axis->scale = fabs(mesh.axes[0].lattice.step / axis->lattice.step) *
                                     (problem->spacing[0] / problem->spacing[a]);
        for (int j = 0; j <= mesh.radius; j++) {
            axis->first[j] = scale * first[j];
            axis->second[j] = scale * scale * second[j];
        }
        mesh.centre += axis->second[0];
    }
    mesh.unit = fabs(mesh.axes[0].lattice.step) * problem->spacing[0];
    if (plan->precision == FLOAT32) round_weights(&mesh);
    return mesh;
}

int64_t mesh_cells(const Mesh *mesh) {
    int64_t cells = 1;
    for (int a = 0; a < mesh->dims; a++) cells *= mesh->axes[a].lattice.cells;
    return cells;
}

double mesh_place(const MeshAxis *axis, double index) {
    bool is_beyond_high_side = axis->layer && axis->lattice.low == END_WRAPS && 2 * index + 1 < axis->layer;
    return axis->lattice.origin +
           (index + (is_beyond_high_side ? axis->lattice.cells : 0)) * axis->lattice.step;
}

double mesh_norm(const Mesh *mesh) {
    double norm = 0;
    for (int a = 0; a < mesh->dims; a++) norm += stencil_norm(mesh->radius, mesh->axes[a].second);
    return norm;
}

Interpolant mesh_interpolant(const Problem *problem, int taps) {
    const Plan *plan = &problem->plan;
    if (plan->band == 0 || mesh_follows_jumps(problem)) return (Interpolant){LAGRANGE_TAPS};
    return (Interpolant){taps, (TWO_PI / 2 - WAVES_OF_BAND * plan->band) * taps / 2};
}

void mesh_sizes(const Mesh *mesh, int face_axis, int sizes[MAX_DIMS]) {
    for (int a = 0; a < mesh->dims; a++) {
        Lattice lattice = mesh->axes[a].lattice;
        lattice.on_faces = a == face_axis;
        sizes[a] = lattice_points(&lattice);
    }
}

Rows mesh_rows(const Mesh *mesh, int samples, int face_axis) {
    int sizes[MAX_DIMS] = {0};
    mesh_sizes(mesh, face_axis, sizes);
    return box_rows(samples, mesh->dims, sizes);
}

// One row's high margin and the next row's low margin share ROW_ALIGNMENT values. Outer axes need margins
// only as far as the stencil reaches. Odd sizes keep a cell's neighbours in different cache sets.
View mesh_array(const Mesh *mesh, Arena *arena, int strip_axis) {
    int last = mesh->dims - 1, sizes[MAX_DIMS] = {0};
    mesh_sizes(mesh, -1, sizes);
    if (strip_axis >= 0) sizes[strip_axis] = mesh->axes[strip_axis].strip;
    for (int a = 0; a < last; a++) sizes[a] = (sizes[a] + 2 * mesh->radius) | 1;
    int pitch = row_pitch(sizes[last]) + 2 * MESH_MARGIN;
    View view =
        arena_view(arena, mesh->dims, sizes, pitch % (8 * ROW_ALIGNMENT) ? pitch : pitch + ROW_ALIGNMENT);
    int64_t offset = ROW_ALIGNMENT + mesh->radius * (view.stride[0] + view.stride[1]);
    if (view.first) view.first = (char *)view.first + (size_t)offset * arena->value_size;
    return view;
}

View mesh_arrays(const Mesh *mesh, Arena *arena, int count, int64_t *gap) {
    int samples = arena->samples;
    arena->samples *= count;
    View view = mesh_array(mesh, arena, -1);
    arena->samples = samples;
    *gap = view.sample_stride;
    view.sample_stride *= count;
    return view;
}
