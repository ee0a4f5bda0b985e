// Gaussian random fields, as a source and as a medium. With independent standard normal numbers z,
//     g(x) = sum over 0 < |k| <= cutoff of z_k |k|^(-slope / 2) e_k(x)
// scaled to a mean square of 1, where e_k are the products of sines and cosines that fit the domain. Each z
// is keyed by its wave numbers, so g is the same function at every resolution.
#include "generator/ensemble/media/medium.h"
#include "generator/ensemble/sources/sides.h"
#include "kernels/core/elementary.h"

enum { USUAL_CUTOFF = 8, MAX_CUTOFF = 256, MAX_CUTOFF_3D = 48 };

typedef struct {
    Distribution slope, cutoff, amplitude;
} RandomField;

// Across the longest side, with two cells each.
static int most_cycles(const Problem *problem) {
    return (int)lround(problem_longest_side(problem) / problem_widest_cell(problem)) / 2;
}

static void derive_cutoff(const Reader *reader, const void *object, Text *fallback) {
    (void)object;
    text_add_number(fallback, fmin(USUAL_CUTOFF, most_cycles(reader->problem)));
}

// clang-format off
#define SPECTRUM_KEYS                                                                                        \
    {"slope", &key_distribution, offsetof(RandomField, slope), "2",                                          \
     "Power falls as the wave number to the minus this.", -10, 20},                                          \
    {"cutoff", &key_distribution, offsetof(RandomField, cutoff), NULL,                                       \
     "The most cycles across the domain's longest side. By default 8, or as many as the grid holds.",        \
     1, MAX_CUTOFF, KEY_BOUNDED, .derive = derive_cutoff}
// clang-format on

static const Key source_keys[] = {
    SPECTRUM_KEYS, AMPLITUDE_KEY(offsetof(RandomField, amplitude), "Its expected root mean square."), {0}};
static const Key medium_keys[] = {SPECTRUM_KEYS,
                                  {"deviation", &key_distribution, offsetof(RandomField, amplitude), NULL,
                                   "The field's, before it is squeezed into the range; by default 1. With "
                                   "less, values keep near the middle.",
                                   0.01, 100, KEY_BOUNDED},
                                  {0}};

static bool check_field(Reader *reader, cJSON *node, Part *part) {
    Problem *problem = &reader->ensemble->problem;
    const cJSON *cutoff = cJSON_GetObjectItem(node, "cutoff");
    int cycles = (int)((const RandomField *)part->settings)->cutoff.high;
    if (problem->dims == 3 && cycles > MAX_CUTOFF_3D)
        return reader_fail(reader, cutoff, "that is too many modes for 3D; use at most %d", MAX_CUTOFF_3D);
    double cells_a_cycle = problem_longest_side(problem) / problem_widest_cell(problem) / cycles;
    if (cycles > most_cycles(problem))
        return reader_fail(reader, cutoff,
                           "its shortest wave has only %.2g cells, so the stored field would be aliased; use "
                           "at most %d, or a finer grid",
                           cells_a_cycle, most_cycles(problem));
    MapNumber map = part->map;
    bool is_whole_map = map == MAP_INITIAL || (!reader->medium->is_inner && part->scale == SCALE_LINEAR);
    if (is_whole_map && cycles > problem->cycles[map]) problem->cycles[map] = cycles;
    return map != MAP_INITIAL ||
           check_start_band(reader, cutoff, cells_a_cycle * problem_widest_cell(problem));
}

typedef struct {
    double power; // its share of the mean square, before normalising
    double gain;  // over the mean square of its product of sines and cosines
    uint32_t address;
} Term;

static Term series_term(const Problem *problem, int terms, int64_t n, double slope, double cutoff) {
    double wave_number2 = 0, longest = problem_longest_side(problem);
    Term term = {.gain = 1};
    for (int a = problem->dims - 1; a >= 0; a--, n /= terms) {
        int m = (int)(n % terms), cycles = (m + 1) / 2;
        double wave_number = cycles * (longest / problem_length(problem, a));
        wave_number2 += wave_number * wave_number;
        term.gain *= m ? 2 : 1;
        term.address |= (uint32_t)m << 10 * a;
        if (cycles > cutoff) return term;
    }
    // The factor just over 1 lets a mode right on the cutoff count at every resolution.
    if (wave_number2 > 0 && wave_number2 <= cutoff * cutoff * (1 + 1e-12))
        term.power = exp_double(-slope / 2 * log_double(wave_number2));
    return term;
}

// The map's own series renders fastest, but it fills the whole of a smooth map, on a linear scale. Any other
// is a shape. NULL with the error set when memory runs out.
static double *begin_series(Draw *draw, const Part *part, int *terms) {
    int cycles = draw->problem->cycles[draw->map];
    if (cycles && !draw->random.branch && part->scale == SCALE_LINEAR) {
        *terms = 2 * cycles + 1;
        double *series = recipe_series(draw->book, draw->problem, draw->map);
        if (!series) (void)error_no_memory(draw->error);
        return series;
    }
    *terms = 2 * (int)((const RandomField *)part->settings)->cutoff.high + 1;
    Shape *shape = NULL;
    double *series = draw_table(draw, SHAPE_SERIES, *terms, &shape);
    if (!series) return NULL;
    shape->range = (Range){part->own_range[0], part->own_range[1]};
    if (part->scale == SCALE_LOG) shape->value = log_double(shape->range.high / shape->range.low);
    return series;
}

static bool draw_field(Draw *draw, const Part *part) {
    const Problem *problem = draw->problem;
    const RandomField *field = part->settings;
    double slope = draw_value(draw, "slope", &field->slope),
           cutoff = draw_value(draw, "cutoff", &field->cutoff);
    double amplitude = !field->amplitude.kind
                           ? 1
                           : draw_value(draw, draw->map == MAP_INITIAL ? "amplitude" : "deviation",
                                        &field->amplitude),
           total = 0;
    *draw->random.is_unique = true;
    if (draw->is_trial) return true;
    int terms = 0;
    double *series = begin_series(draw, part, &terms);
    if (!series) return false;
    if (draw->map == MAP_INITIAL)
        series_meet_sides(problem, problem_longest_side(problem) / cutoff,
                          &recipe_latest(draw->book)->maps[MAP_INITIAL]);
    int64_t length = (int64_t)terms * terms * (problem->dims == 3 ? terms : 1);
    for (int64_t n = 0; n < length; n++) total += series_term(problem, terms, n, slope, cutoff).power;
    for (int64_t n = 0; n < length; n++) {
        Term term = series_term(problem, terms, n, slope, cutoff);
        if (term.power > 0)
            series[n] += amplitude * sqrt(term.gain * term.power / total) *
                         random_normal(draw->random, "mode", term.address);
    }
    return true;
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
