#include "generator/dataset/resolve.h"

#include "generator/ensemble/equation_type.h"
#include "generator/ensemble/sample.h"

#include <cJSON.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *obstacle_to_stored_start(const Ensemble *ensemble) {
    const Problem *problem = &ensemble->problem;
    if (ensemble->family_materials) return "their families have media of their own";
    bool has_medium = false;
    for (MapNumber m = FIRST_MATERIAL; m < MAX_MAPS; m++)
        has_medium |= problem->variation[m] != SAME_EVERYWHERE;
    if (problem_stored_cells(problem) != problem_cells(problem)) return "they are resampled";
    if (problem->has_emitters || problem->receivers) return "they have emitters or receivers";
    if (problem->starts_moving) return "some start moving";
    return has_medium && problem->mantissa_bits < FLT_MANT_DIG - 1 ? "their medium is rounded" : NULL;
}

static bool find_inputs(Resolver *resolver, Listener listener, Error *error) {
    const Ensemble *ensemble = resolver->layout->ensemble;
    Path path = layout_file(resolver->layout, CONFIG_FILE);
    resolver->with_inputs = ensemble_load(&(ConfigSource){.path = path.text}, error);
    if (resolver->with_inputs && strcmp(resolver->with_inputs->config_hash, ensemble->config_hash) == 0)
        return ensemble_adopt_plan(resolver->with_inputs, &ensemble->problem.plan, &ensemble->label_error,
                                   error);
    if (resolver->with_inputs) {
        error_write(error, ERROR_RUN, "an input file has changed");
        ensemble_free(resolver->with_inputs);
        resolver->with_inputs = NULL;
    }
    const char *obstacle = obstacle_to_stored_start(ensemble);
    if (obstacle)
        return error_set(
            error, ERROR_RUN,
            "--resolve needs the input files, and cannot start from the stored fields because %s: %.1800s",
            obstacle, error->message);
    listener_tell(listener, NOTICE_INFO,
                  "the input files cannot be used, so samples start from their stored first frame: %s",
                  error->message);
    resolver->from_stored = true;
    return true;
}

static bool is_solved_in_float64(const Problem *problem) {
    return problem->precision == FLOAT64 || problem->plan.precision == FLOAT64;
}

static double solver_rounding(const Ensemble *ensemble, bool from_stored) {
    const Problem *problem = &ensemble->problem;
    bool exact_start = !from_stored || problem->mantissa_bits == DBL_MANT_DIG - 1;
    double epsilon = is_solved_in_float64(problem) && exact_start ? 16 * DBL_EPSILON : FLT_EPSILON;
    // A rounded coefficient shifts the phase a little more with every step.
    return epsilon * (1000 + (double)problem_steps_taken(problem));
}

static double tolerance_for(const Ensemble *ensemble, bool from_stored) {
    return ldexp(4, -ensemble->problem.mantissa_bits) + solver_rounding(ensemble, from_stored);
}

bool resolver_open(Resolver *resolver, const Layout *layout, const FleetOptions *options, Error *error) {
    *resolver = (Resolver){layout};
    if (layout->ensemble->reads_files && !find_inputs(resolver, options->listener, error)) return false;
    resolver->tolerance = tolerance_for(layout->ensemble, resolver->from_stored);
    resolver->precise = resolver->with_inputs ? *resolver->with_inputs : *layout->ensemble;
    Problem *problem = &resolver->precise.problem;
    problem->precision = problem->plan.precision = problem->dtype = FLOAT64;
    problem->mantissa_bits = number_type_mantissa_bits(FLOAT64);
    FleetOptions for_one = *options;
    for_one.samples = for_one.batch = for_one.streams = 1;
    resolver->reader = shard_reader_create(layout, error);
    return resolver->reader && fleet_plan(&resolver->fleet, &resolver->precise, &for_one, error);
}

void resolver_close(Resolver *resolver) {
    shard_reader_destroy(resolver->reader);
    if (resolver->with_inputs) ensemble_free(resolver->with_inputs);
}

// From the record of what was drawn, since /scalars may be rounded.
static bool set_scalars(Resolver *resolver, int64_t row, Recipe *recipe, Error *error) {
    const EquationType *type = resolver->layout->ensemble->equation_type;
    if (!equation_scalars(type->equation)) return true;
    Text text = {0};
    bool ok = shard_reader_parameters(resolver->reader, row, &text, error);
    cJSON *drawn = cJSON_Parse(text_get(&text));
    for (int s = 0; s < equation_scalars(type->equation); s++) {
        const cJSON *value =
            cJSON_GetObjectItem(cJSON_GetObjectItem(drawn, "equation"), type->scalars[s].key.name);
        for (int a = 0; a < scalar_components(&resolver->precise.problem, s); a++)
            recipe->scalars[s][a] =
                cJSON_GetNumberValue(cJSON_IsArray(value) ? cJSON_GetArrayItem(value, a) : value);
    }
    cJSON_Delete(drawn);
    text_free(&text);
    return ok;
}

// `values` is NULL for a medium that is the same in all samples.
static bool set_medium(const Problem *stored, RecipeBook *book, MapNumber map, const Part *part,
                       const void *values) {
    Map *target = &recipe_latest(book)->maps[map];
    if (stored->variation[map] != VARIES_BY_CELL) {
        target->base = part->value.low;
        if (values) output_widen(stored->dtype, values, 1, 1, &target->base);
        target->low = target->high = target->base;
        return true;
    }
    target->base = 0;
    target->low = stored->bounds.maps[map].low;
    target->high = stored->bounds.maps[map].high;
    double *cells = recipe_cells(book, stored, map);
    if (cells) output_widen(stored->dtype, values, 1, problem_cells(stored), cells);
    return cells != NULL;
}

static bool recipe_from_stored(Resolver *resolver, int64_t row, const StoredSample *sample, RecipeBook *book,
                               Error *error) {
    const Layout *layout = resolver->layout;
    const Problem *stored = &layout->ensemble->problem;
    const void *materials[MAX_MAPS] = {0};
    for (int f = 0; f < layout->field_count; f++)
        if (layout->fields[f].source == FROM_MATERIAL) materials[layout->fields[f].index] = sample->fields[f];
    double *start = recipe_begin(book) ? recipe_cells(book, stored, MAP_INITIAL) : NULL;
    if (!start) return error_no_memory(error);
    output_widen(stored->dtype, sample->fields[0], 1, problem_cells(stored), start);
    for (MapNumber m = FIRST_MATERIAL; m < equation_maps(stored->equation); m++)
        if (!set_medium(stored, book, m, &layout->ensemble->materials[m], materials[m]))
            return error_no_memory(error);
    return set_scalars(resolver, row, recipe_latest(book), error);
}

// Of one channel, over all its frames.
typedef struct {
    double difference; // without those below the stored type's smallest step
    double norm;       // of the true values
} Norms;

static Norms compare_channel(const Problem *stored, const Output *field, int component, const char *values,
                             const double *truth) {
    enum { BLOCK = 1024 };
    size_t size = number_type_size(stored->dtype), stride = (size_t)field->components;
    size_t count = field->bytes / size / stride;
    double step = stored->dtype == FLOAT16 ? ldexp(1, -14 - stored->mantissa_bits) : 1e3 * FLT_MIN;
    if (stored->dtype == FLOAT64 && is_solved_in_float64(stored)) step = 0;
    long double difference = 0, norm = 0;
    for (size_t first = 0; first < count; first += BLOCK) {
        double wide[BLOCK];
        size_t length = count - first < BLOCK ? count - first : BLOCK,
               at = first * stride + (size_t)component;
        output_widen(stored->dtype, values + at * size, (int64_t)stride, (int64_t)length, wide);
        for (size_t i = 0; i < length; i++) {
            long double want = truth[at + i * stride], off = wide[i] - want;
            if (!(fabsl(off) <= step)) difference += off * off;
            norm += want * want;
        }
    }
    return (Norms){(double)sqrtl(difference), (double)sqrtl(norm)};
}

static double largest_of(const Map *map) {
    return fmax(map->base, map->high);
}

static double worse(double a, double b) {
    return isnan(a) || a > b ? a : b;
}

// Each channel is judged against its own norm. But one that hardly moves holds only the solver's rounding,
// which is in proportion to the other channels, or to `around`: the norm of what drives them.
static double field_distance(const Resolver *resolver, const Norms *channels, int count, double around) {
    double scale = around, worst = 0;
    for (int c = 0; c < count; c++) scale = fmax(scale, channels[c].norm);
    double noise = resolver->from_stored
                       ? 1
                       : solver_rounding(resolver->layout->ensemble, false) / resolver->tolerance / 8;
    for (int c = 0; c < count; c++)
        if (channels[c].difference != 0)
            worst = worse(worst, channels[c].difference / fmax(channels[c].norm, noise * scale));
    return worst;
}

static double compare(const Resolver *resolver, const Recipe *recipe, const StoredSample *sample,
                      const char *solved) {
    const Layout *layout = resolver->layout;
    const Problem *stored = &layout->ensemble->problem;
    int velocity = fault_velocity_output(stored);
    unsigned factors = velocity < 0 ? 0 : stored->equation->fields[layout->fields[velocity].index].impedance;
    double worst = 0, impedance = 1;
    for (MapNumber m = FIRST_MATERIAL; m < MAX_MAPS; m++)
        if (factors >> m & 1) impedance *= largest_of(&recipe->maps[m]);
    double main_norm = 0;
    for (int f = 0; f < layout->field_count; f++) {
        const Output *field = &layout->fields[f];
        const void *truth = solved + results_block_offset(&resolver->precise.problem, ARRANGE_FIELDS, 1, f);
        Norms channels[MAX_DIMS] = {0};
        for (int c = 0; c < field->components; c++)
            channels[c] = compare_channel(&layout->ensemble->problem, field, c, sample->fields[f], truth);
        if (f == 0) main_norm = channels[0].norm;
        double around = f == velocity ? main_norm / impedance : 0;
        // Receivers where waves cancel hold only the solver's rounding, which is in proportion to the field.
        if (field->role == ROLE_RECORD)
            around = main_norm * sqrt((double)field->bytes / (double)layout->fields[0].bytes);
        worst = worse(worst, field_distance(resolver, channels, field->components, around));
    }
    return worst;
}

bool resolver_distance(Resolver *resolver, Shard shard, int64_t row, double *distance, Error *error) {
    StoredSample sample;
    RecipeBook book = {0};
    bool drawn = shard_reader_open(resolver->reader, shard, error) &&
                 shard_reader_sample(resolver->reader, row, &sample, error) &&
                 (resolver->from_stored
                      ? recipe_from_stored(resolver, row, &sample, &book, error)
                      : sample_draw(&resolver->precise, shard.split, shard.first + row, &book, NULL, error));
    void *solved = drawn ? solve_once(&resolver->fleet.setups[0], &book, ARRANGE_FIELDS, NULL, error) : NULL;
    bool ok = solved != NULL;
    if (ok) *distance = compare(resolver, recipe_latest(&book), &sample, solved);
    free(solved);
    recipe_book_free(&book);
    return ok;
}
