#include "generator/plan/array_class.h"

#include "generator/ensemble/random.h"
#include "kernels/core/equation.h"
#include "kernels/steps/smoothing.h"

#include <stdlib.h>

#define GAUSSIAN_REACH 4.0 // beyond so many widths a Gaussian is 1e-7 of its peak
#define CLEARANCE 3.0      // a start's Gaussians keep so many widths away from open sides
#define CUT_WAVENUMBER 1.7 // beyond it a class holds starts that an open side cuts at their full height
#define SMOOTHED_SHARE 0.7 // a start's smoothing makes up this share of its Gaussians' squared width
#define LONG_WIDTH 0.1     // a Gaussian that stands for long waves is this share of the shortest side wide
#define SOLID_LEVEL 0.7    // a mask is solid where a normal field is above this: in a quarter of its cells
#define EMITTER_ROOM 3     // so many cells on each side of an emitter stay free of solids

enum { START_GAUSSIANS = 6 };

unsigned array_class_maps(ArrayClass arrays) {
    unsigned maps = 0;
    for (MapNumber m = 0; m < MAX_MAPS; m++) maps |= (unsigned)(arrays.wavenumbers[m] > 0) << m;
    return maps;
}

bool array_class_equals(ArrayClass one, ArrayClass other) {
    for (MapNumber m = 0; m < MAX_MAPS; m++)
        if (one.wavenumbers[m] != other.wavenumbers[m]) return false;
    return one.moves == other.moves;
}

Problem problem_with_given_motion(const Problem *problem) {
    Problem moving = *problem;
    moving.is_motion_given = true;
    moving.starts_moving = !problem_is_vector(problem);
    // The two schemes differ only in their first step. A stored velocity has the pressure's time, as in
    // Verlet's.
    if (moving.scheme == SCHEME_LEAPFROG) moving.scheme = SCHEME_VERLET;
    return moving;
}

Problem problem_with_varying(const Problem *problem, unsigned maps) {
    Problem varying = *problem;
    for (MapNumber m = FIRST_MATERIAL; m < MAX_MAPS; m++) {
        if (!(maps >> m & 1)) continue;
        varying.variation[m] = VARIES_BY_CELL;
        varying.is_smooth[m] = true;
    }
    return varying;
}

// Lengths count cells.
typedef struct {
    int dims;
    Lattice axes[MAX_DIMS];
    double width;
    double clearance; // from the ends that are END_ZERO; negative to go beyond them
} Gaussians;

static Gaussians gaussians_on_grid(const Problem *problem, double width, double clearance) {
    Gaussians field = {problem->dims, {{1}, {1}, {1}}, width, clearance};
    for (int a = 0; a < problem->dims; a++) field.axes[a] = lattice_of_grid(problem, a);
    return field;
}

// One Gaussian's factor along an axis, with its images in the sides. Returns the number of nodes.
static int draw_profile(const Gaussians *field, int axis, Random random, Node *nodes) {
    const Lattice *lattice = &field->axes[axis];
    if (axis >= field->dims) return nodes[0] = (Node){0, 1}, 1;
    double margin = fmin(field->clearance, lattice->cells / 2.0);
    double low = lattice->low == END_ZERO ? margin : 0,
           high = lattice->cells - (lattice->high == END_ZERO ? margin : 0);
    double centre = low + (high - low) * random_uniform(random, "position", (uint32_t)axis) - 0.5;
    double width = field->width;
    int first = (int)ceil(centre - GAUSSIAN_REACH * width), count = 0;
    for (int i = first; i <= centre + GAUSSIAN_REACH * width; i++) {
        Node node = lattice_fold(lattice, i);
        node.weight *= exp_double(-(i - centre) * (i - centre) / (width * width));
        if (node.weight == 0) continue;
        int at = 0;
        while (at < count && nodes[at].index != node.index) at++;
        if (at == count) nodes[count++] = (Node){node.index};
        nodes[at].weight += node.weight;
    }
    return count;
}

// Adds `count` Gaussians, at random places and with normally distributed amplitudes.
static bool add_gaussians(const Gaussians *field, int64_t count, double amplitude, Random random,
                          double *cells) {
    int most = (int)(2 * GAUSSIAN_REACH * field->width) + 2, counts[MAX_DIMS];
    Node *nodes = calloc((size_t)MAX_DIMS * (size_t)most, sizeof *nodes);
    if (!nodes) return false;
    const Node *x = nodes, *y = x + most, *z = y + most;
    for (random.item = 0; random.item < count; random.item++) {
        for (int a = 0; a < MAX_DIMS; a++)
            counts[a] = draw_profile(field, a, random, nodes + (ptrdiff_t)a * most);
        double size = amplitude * random_normal(random, "amplitude", 0);
        for (int i = 0; i < counts[0]; i++)
            for (int j = 0; j < counts[1]; j++) {
                double *row =
                    cells + ((int64_t)x[i].index * field->axes[1].cells + y[j].index) * field->axes[2].cells;
                double factor = size * x[i].weight * y[j].weight;
                for (int k = 0; k < counts[2]; k++) row[z[k].index] += factor * z[k].weight;
            }
    }
    free(nodes);
    return true;
}

static double middle_of(const Map *map) {
    return sqrt(map->low * map->high);
}

// A class includes all longer waves, which the layer absorbs less well. So with open sides every fourth pilot
// has long waves.
static bool draw_start(ArrayClass arrays, const Problem *problem, Random random, RecipeBook *book) {
    Recipe *recipe = book->recipes;
    double width = 2 / arrays.wavenumbers[MAP_INITIAL];
    int shortest = problem->shape[0];
    for (int a = 1; a < problem->dims; a++) shortest = min_int(shortest, problem->shape[a]);
    if (random.index % 4 == 3 && problem_has_side(problem, SIDE_OPEN))
        width = fmax(width, LONG_WIDTH * shortest);
    double clearance =
        arrays.wavenumbers[MAP_INITIAL] > CUT_WAVENUMBER && !arrays.moves ? 0 : CLEARANCE * width;
    // A class holds only starts that suit the medium, so most of their width comes from smoothing through it.
    if (mesh_follows_jumps(problem)) {
        recipe->maps[MAP_INITIAL].smoothing = fmin(SMOOTHED_SHARE * width * width / (4 * SMOOTHING), 1);
        width = sqrt(width * width - 4 * SMOOTHING * recipe->maps[MAP_INITIAL].smoothing);
    }
    // Either the start or the emitters may be far the stronger, so the pilots have them in turn.
    bool emits = recipe->emitters && random.index % 2;
    if (!emits) recipe->emitters = book->emitter_count = 0;
    // Successive calls of recipe_cells give adjacent arrays, so Map.cells need only point to the first.
    int64_t first = book->number_count;
    recipe->direction[0] = 1;
    for (int c = 0; c <= (arrays.moves ? problem->dims : 0); c++, random.branch++) {
        recipe->maps[MAP_INITIAL].cells = -1;
        double *cells = recipe_cells(book, problem, MAP_INITIAL);
        Gaussians field = gaussians_on_grid(problem, width, clearance);
        if (c) field.axes[c - 1] = lattice_of_gradient(field.axes[c - 1], false);
        double impedance = middle_of(&recipe->maps[MAP_SPEED]) * middle_of(&recipe->maps[MAP_DENSITY]);
        if (!cells ||
            !add_gaussians(&field, emits ? 0 : START_GAUSSIANS, c ? 1 / impedance : 1, random, cells))
            return false;
    }
    recipe->maps[MAP_INITIAL].cells = first;
    return true;
}

// Makes room round each emitter in a mask, as a caller would.
static void clear_emitters(const Problem *problem, const RecipeBook *book, double *mask) {
    int side = 2 * EMITTER_ROOM + 1, box = side * side * (problem->dims == 3 ? side : 1);
    for (int64_t n = 0; n < book->emitter_count * box; n++) {
        const double *position = book->emitters[n / box].position.along;
        int64_t cell = 0;
        for (int a = 0, rest = (int)(n % box); a < problem->dims; a++, rest /= side) {
            int index = (int)(position[a] / problem->spacing[a]) + rest % side - EMITTER_ROOM;
            cell = cell * problem->shape[a] + min_int(max_int(index, 0), problem->shape[a] - 1);
        }
        mask[cell] = 0;
    }
}

// A random field with a variance of about 1, squeezed into the material's range; or if the material can jump,
// the range's two ends by the field's sign. Solids that filled half of the domain would cut the fluid into
// pockets, from which no wave reaches a receiver; so they take only the field's peaks.
static bool draw_material(ArrayClass arrays, const Problem *problem, MapNumber map, Random random,
                          RecipeBook *book) {
    double width = 2 / arrays.wavenumbers[map];
    Gaussians field = gaussians_on_grid(problem, width, -width);
    double count = 1, variance = 1;
    for (int a = 0; a < problem->dims; a++) {
        Lattice *axis = &field.axes[a];
        if (axis->low != END_WRAPS) axis->low = axis->high = END_ZERO;
        double length = axis->cells + (axis->low == END_WRAPS ? 0 : 2 * field.width),
               along = ceil(length / (1.5 * field.width));
        count *= along;
        variance *= along / length * field.width * sqrt(TWO_PI / 4);
    }
    double *cells = recipe_cells(book, problem, map);
    if (!cells || !add_gaussians(&field, (int64_t)count, 1 / sqrt(variance), random, cells)) return false;
    Range range = problem->bounds.maps[map];
    bool is_sharp = problem_is_sharp(problem, map), is_mask = problem->equation->materials[map].is_mask;
    double level = is_mask ? SOLID_LEVEL : 0;
    for (int64_t i = 0, end = problem_cells(problem); i < end; i++) {
        double share = is_sharp ? cells[i] > level : (1 + cells[i] / sqrt(1 + cells[i] * cells[i])) / 2;
        cells[i] = range.low + share * (range.high - range.low);
    }
    if (is_mask) clear_emitters(problem, book, cells);
    return true;
}

bool array_class_draw(ArrayClass arrays, const Problem *problem, int pilot, RecipeBook *book, Error *error) {
    double *speed = &arrays.wavenumbers[FIRST_MATERIAL],
           *shear = &arrays.wavenumbers[problem->equation->shear_speed];
    // A solid's shear speed rises and falls with its speed, or it could not stay below it.
    bool are_alike = problem->equation->shear_speed && *speed > 0 && *shear > 0;
    if (are_alike) *speed = *shear = fmax(*speed, *shear);
    for (MapNumber m = 0; m < MAX_MAPS; m++) {
        bool follows = are_alike && m == problem->equation->shear_speed;
        Random random = {.index = (uint64_t)pilot, .part = (uint32_t)(follows ? FIRST_MATERIAL : m)};
        if (arrays.wavenumbers[m] > 0 &&
            !(m == MAP_INITIAL ? draw_start(arrays, problem, random, book)
                               : draw_material(arrays, problem, m, random, book)))
            return error_no_memory(error);
    }
    return true;
}
