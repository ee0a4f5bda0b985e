// Gaussian random fields, as a source and as a medium. With independent standard normal numbers z,
//     g(x) = sum over 0 < |k| <= cutoff of z_k |k|^(-slope / 2) e_k(x)
// scaled to a mean square of 1, where e_k are the products of sines and cosines that fit the domain. Each z
// is keyed by its wave numbers, so g is the same function at every resolution.
#include "generator/ensemble/media/medium.h"
#include "generator/ensemble/sources/pulse.h"

#include <stdlib.h>

enum { USUAL_CUTOFF = 8, MAX_CUTOFF = 256, MAX_CUTOFF_3D = 48 };

typedef struct {
    Distribution slope, cutoff, amplitude;
} RandomField;

// The most cycles across the longest side that the grid holds, at two cells a cycle.
static int most_cycles(const Problem *problem) {
    return (int)lround(problem_longest_side(problem) / problem_widest_cell(problem)) / 2;
}

static double usual_cutoff(const Reader *reader) {
    return fmin(USUAL_CUTOFF, most_cycles(reader->problem));
}

static const Key power_keys[] = {
    {KEY(RandomField, slope), "2", "Power falls as the wave number to the minus this.", -10, 20},
    {KEY(RandomField, cutoff), NULL,
     "The most cycles across the domain's longest side. By default 8, or as many as the grid holds.", 1,
     MAX_CUTOFF, KEY_BOUNDED, .usual = usual_cutoff},
    {0},
};
static const Key source_keys[] = {
    {INCLUDE(power_keys)}, AMPLITUDE_KEY(RandomField, "Its expected root mean square."), {0}};
static const Key medium_keys[] = {
    {INCLUDE(power_keys)},
    {NAMED("deviation", RandomField, amplitude), NULL,
     "The field's, before it is squeezed into the range; by default 1. With less, values keep near the "
     "middle.",
     0.01, 100, KEY_BOUNDED},
    {0},
};

static void check_field(Reader *reader, cJSON *node, Part *part) {
    Problem *problem = reader->problem;
    const cJSON *cutoff = json_get(node, "cutoff");
    int cycles = (int)((const RandomField *)part->settings)->cutoff.high;
    if (problem->dims == 3 && cycles > MAX_CUTOFF_3D)
        reader_fail(reader, cutoff, "that is too many modes for 3D; use at most %d", MAX_CUTOFF_3D);
    double wavelength = problem_longest_side(problem) / cycles;
    if (cycles > most_cycles(problem))
        reader_fail(reader, cutoff,
                    "its shortest wave has only %.2g cells, so the stored field would be aliased; use at "
                    "most %d, or a finer grid",
                    wavelength / problem_widest_cell(problem), most_cycles(problem));
    MapNumber map = part->map;
    bool is_whole_map = !part->outer && part->scale == SCALE_LINEAR;
    if (is_whole_map && cycles > problem->cycles[map]) problem->cycles[map] = cycles;
    if (map == MAP_INITIAL) check_start_band(reader, cutoff, wavelength);
}

// Along each axis, term m of a series has (m + 1) / 2 cycles: it is 1, cos 1, sin 1, cos 2 and so on.
typedef struct {
    int64_t place; // in the series
    double weight; // its mean square before normalising, over that of its product of sines and cosines
} Term;

// |k|^-slope for the modes with these cycles along each axis; or 0 beyond the cutoff.
USES_FMA static double mode_power(const double units[MAX_DIMS], const int cycles[MAX_DIMS], double slope,
                                  double cutoff) {
    double squared = 0;
    for (int a = MAX_DIMS - 1; a >= 0; a--) squared += (cycles[a] * units[a]) * (cycles[a] * units[a]);
    // The factor just over 1 lets a mode right on the cutoff count at every resolution.
    bool counts = squared > 0 && squared <= cutoff * cutoff * (1 + 1e-12);
    return counts ? exp_double(-slope / 2 * log_double(squared)) : 0;
}

// Adds the field to a series that has `side` terms along each axis.
static void add_field(const Draw *draw, double slope, double cutoff, double amplitude, int side,
                      double *series) {
    const Problem *problem = draw->problem;
    int most = (int)cutoff, depth = problem->dims == 3 ? most : 0, count = 0;
    size_t capacity = (size_t)(2 * most + 1) * (size_t)(2 * most + 1) * (size_t)(2 * depth + 1);
    Term *terms = draw_checked(draw, malloc(capacity * (sizeof *terms + sizeof(double))));
    double *normals = (double *)(terms + capacity), units[MAX_DIMS] = {0}, total = 0;
    double powers[(MAX_CUTOFF_3D + 1) * (MAX_CUTOFF_3D + 1)]; // by the cycles along y and z
    for (int a = 0; a < problem->dims; a++)
        units[a] = problem_longest_side(problem) / problem_length(problem, a);
    for (int x = 0; x <= 2 * most; x++)
        for (int y = 0; y <= 2 * most; y++)
            for (int z = 0; z <= 2 * depth; z++) {
                const int cycles[] = {(x + 1) / 2, (y + 1) / 2, (z + 1) / 2};
                double *power = &powers[cycles[1] * (depth + 1) + cycles[2]];
                // A sine has the power of the cosine before it.
                if ((!x || x % 2) && (!y || y % 2) && (!z || z % 2))
                    *power = mode_power(units, cycles, slope, cutoff);
                if (*power == 0) continue;
                total += *power;
                normals[count] = x | y << 10 | z << 20;
                terms[count++] = (Term){(int64_t)(x * side + y) * (depth ? side : 1) + z,
                                        *power * (1 << (!!x + !!y + !!z))};
            }
    random_normals(draw->random, "mode", count, normals);
    for (int n = 0; n < count; n++)
        series[terms[n].place] += amplitude * sqrt(terms[n].weight / total) * normals[n];
    free(terms);
}

static void draw_field(Draw *draw, const Part *part) {
    const Problem *problem = draw->problem;
    const RandomField *field = part->settings;
    double slope = draw_value(draw, "slope", &field->slope),
           cutoff = draw_value(draw, "cutoff", &field->cutoff);
    const char *name = draw->map == MAP_INITIAL ? "amplitude" : "deviation";
    double amplitude = field->amplitude.kind ? draw_value(draw, name, &field->amplitude) : 1, *series = NULL;
    *draw->random.is_unique = true;
    if (draw->is_trial) return;
    // The map's own series renders fastest, but can only fill a whole smooth map on a linear scale. Any other
    // field is drawn as a shape.
    int cycles = problem->cycles[draw->map];
    if (cycles && !draw->random.branch && part->scale == SCALE_LINEAR) {
        series = draw_checked(draw, recipe_series(draw->book, problem, draw->map));
    } else {
        cycles = (int)field->cutoff.high;
        Shape *shape = draw_shape(draw, SHAPE_SERIES);
        series = draw_table(draw, shape, 2 * cycles + 1);
        shape->range = part->own_range;
        if (part->scale == SCALE_LOG) shape->value = log_double(shape->range.high / shape->range.low);
    }
    if (draw->map == MAP_INITIAL)
        series_meet_sides(problem, problem_longest_side(problem) / cutoff,
                          &recipe_latest(draw->book)->maps[MAP_INITIAL]);
    add_field(draw, slope, cutoff, amplitude, 2 * cycles + 1, series);
}

const PartType random_field_source = {"random_field",
                                      "A Gaussian random field of zero mean.",
                                      source_keys,
                                      sizeof(RandomField),
                                      draw_field,
                                      check_field,
                                      .can_avoid_obstacles = true};
const PartType random_field_medium = {
    "random_field",   "A Gaussian random field, squeezed smoothly into the range.",
    medium_keys,      sizeof(RandomField),
    draw_field,       check_field,
    .is_smooth = true};
