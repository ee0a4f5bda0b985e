#include "generator/dataset/resolve.h"

#include "generator/config/lookup.h"
#include "generator/dataset/dataset.h"
#include "generator/ensemble/equation_type.h"
#include "generator/run/worker.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

// A solver in one precision. Its device is chosen when it is first needed.
typedef struct {
    Ensemble ensemble;
    Hardware hardware;
    Worker worker;
} Arithmetic;

struct Resolver {
    const Layout *layout;
    Dataset *dataset;
    HardwareOptions options;
    bool from_stored;
    double rounding; // the relative distance that needs no further look
    Arithmetic precise, as_made;
};

static const char *obstacle_to_stored_start(const Ensemble *ensemble) {
    const Problem *problem = &ensemble->problem;
    if (ensemble->family_materials) return "their families have media of their own";
    bool has_medium = false;
    for (MapNumber m = FIRST_MATERIAL; m < MAX_MAPS; m++)
        has_medium |= problem->variation[m] != SAME_EVERYWHERE;
    if (problem_stored_cells(problem) != problem_cells(problem)) return "they are resampled";
    if (problem->has_emitters || problem->receivers) return "they have emitters or receivers";
    if (problem->starts_moving) return "some start moving";
    if (problem_is_vector(problem)) return "their start is a vector";
    return has_medium && problem->mantissa_bits < FLT_MANT_DIG - 1 ? "their medium is rounded" : NULL;
}

// A rounded coefficient shifts the phase a little more with every step. A sample's stored input determines
// its label only to ten times the tolerance.
static double usual_rounding(const Problem *problem, bool from_stored) {
    bool is_float64 = problem->precision == FLOAT64 || problem->plan.precision == FLOAT64;
    double epsilon = is_float64 ? 16 * DBL_EPSILON : FLT_EPSILON;
    return ldexp(4, -problem->mantissa_bits) + epsilon * (1000 + (double)problem_steps_taken(problem)) +
           (from_stored ? 10 * problem->tolerance : 0);
}

Resolver *resolver_open(const Layout *layout, const Ensemble *ensemble, const Error *inputs,
                        const HardwareOptions *options, Error *error) {
    const char *obstacle = inputs ? obstacle_to_stored_start(ensemble) : NULL;
    if (obstacle) {
        error_write(
            error, ERROR_RUN,
            "--resolve needs the input files, and cannot start from the stored fields because %s: %.1800s",
            obstacle, inputs->message);
        return NULL;
    }
    if (inputs)
        listener_tell(options->listener, NOTICE_INFO,
                      "the input files cannot be used, so samples start from their stored first frame: %s",
                      inputs->message);
    Resolver *resolver = malloc(sizeof *resolver);
    if (!resolver) return (void)error_no_memory(error), NULL;
    *resolver = (Resolver){layout,
                           dataset_open(layout, error),
                           *options,
                           inputs != NULL,
                           usual_rounding(&ensemble->problem, inputs != NULL),
                           {*ensemble},
                           {*ensemble}};
    resolver->options.samples = resolver->options.batch = resolver->options.streams = 1;
    resolver->precise.worker = (Worker){&resolver->precise.hardware};
    resolver->as_made.worker = (Worker){&resolver->as_made.hardware};
    Problem *precise = &resolver->precise.ensemble.problem;
    precise->precision = precise->plan.precision = precise->dtype = FLOAT64;
    precise->mantissa_bits = number_type_mantissa_bits(FLOAT64);
    if (resolver->dataset) return resolver;
    free(resolver);
    return NULL;
}

void resolver_close(Resolver *resolver) {
    if (!resolver) return;
    worker_close(&resolver->precise.worker);
    worker_close(&resolver->as_made.worker);
    dataset_close(resolver->dataset);
    free(resolver);
}

// From the record of what was drawn, since /scalars may be rounded.
static void set_scalars(const Ensemble *ensemble, const Text *parameters, Recipe *recipe) {
    const EquationDescription *type = ensemble->equation_type;
    cJSON *drawn = cJSON_Parse(text_get(parameters));
    for (int s = 0; s < equation_scalars(type->equation); s++) {
        const cJSON *value = lookup(lookup(drawn, "equation"), type->scalars[s].key.name);
        for (int a = 0; a < scalar_components(&ensemble->problem, s); a++)
            recipe->scalars[s][a] =
                cJSON_GetNumberValue(cJSON_IsArray(value) ? cJSON_GetArrayItem(value, a) : value);
    }
    const Scalar *end = problem_scalar(&ensemble->problem, SCALAR_END);
    if (end) recipe->scalars[SCALAR_END][0] = lookup_number(drawn, end->name);
    cJSON_Delete(drawn);
}

// `values` is NULL for a medium that is the same in all samples.
static bool set_medium(const Ensemble *ensemble, RecipeBook *book, MapNumber map, const void *values) {
    const Problem *stored = &ensemble->problem;
    Map *target = &recipe_latest(book)->maps[map];
    if (stored->variation[map] != VARIES_BY_CELL) {
        target->base = ensemble->materials[map].value.low;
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

static bool recipe_from_stored(Resolver *resolver, Split split, int64_t index,
                               const void *const fields[MAX_OUTPUTS], RecipeBook *book, Error *error) {
    const Layout *layout = resolver->layout;
    const Problem *stored = &layout->ensemble->problem;
    const void *materials[MAX_MAPS] = {0};
    for (int f = 0; f < layout->field_count; f++)
        if (layout->fields[f].source == FROM_MATERIAL) materials[layout->fields[f].index] = fields[f];
    recipe_book_clear(book);
    double *start = recipe_begin(book) ? recipe_cells(book, stored, MAP_INITIAL) : NULL;
    if (!start) return error_no_memory(error);
    output_widen(stored->dtype, fields[0], 1, problem_cells(stored), start);
    for (MapNumber m = FIRST_MATERIAL; m < equation_maps(stored->equation); m++)
        if (!set_medium(layout->ensemble, book, m, materials[m])) return error_no_memory(error);
    Text parameters = {0};
    bool ok = dataset_parameters(resolver->dataset, split, index, &parameters, error);
    if (ok) set_scalars(layout->ensemble, &parameters, recipe_latest(book));
    text_free(&parameters);
    return ok;
}

// `fields` stays valid until the next call with this `how`.
static bool solve(Resolver *resolver, Arithmetic *how, SampleRange sample,
                  const void *const stored[MAX_OUTPUTS], const void *fields[MAX_OUTPUTS], Error *error) {
    Worker *worker = &how->worker;
    return (how->hardware.worker_count ||
            hardware_choose(&how->hardware, &how->ensemble, &resolver->options, error)) &&
           (resolver->from_stored
                ? recipe_from_stored(resolver, sample.split, sample.first, stored, &worker->book, error)
                : worker_draw(worker, sample, 0, error)) &&
           worker_run(worker, NULL, 0, error) && worker_download(worker, fields, error);
}

// The L2 norms of a channel's true values, and of their difference from those of the stored type.
typedef struct {
    double truth, difference;
} Norms;

static Norms measure(const Layout *layout, const Channel *channel, const void *const fields[MAX_OUTPUTS],
                     const void *const truths[MAX_OUTPUTS]) {
    enum { BLOCK = 1024 };
    const Output *field = &layout->fields[channel->field];
    const char *values = fields[channel->field];
    const double *truth = truths[channel->field];
    size_t size = number_type_size(layout->dtype), stride = (size_t)field->components;
    size_t count = field->bytes / size / stride;
    long double differences = 0, squares = 0;
    for (size_t first = 0; first < count; first += BLOCK) {
        double wide[BLOCK];
        size_t length = count - first < BLOCK ? count - first : BLOCK;
        size_t at = first * stride + (size_t)channel->component;
        output_widen(layout->dtype, values + at * size, (int64_t)stride, (int64_t)length, wide);
        for (size_t i = 0; i < length; i++) {
            long double want = truth[at + i * stride], off = wide[i] - want;
            differences += off * off;
            squares += want * want;
        }
    }
    return (Norms){(double)sqrtl(squares), (double)sqrtl(differences)};
}

// `truth` is the float64 solution, and `replica`, if given, the sample solved again in its own precision. A
// channel may then be off by four times the replica's error and a millionth of its array's norm, since
// another kind of processor rounds differently, but by about as much. From a stored start, which is rounded,
// only the main field is judged.
static Verdict judge(const Resolver *resolver, const void *const *stored, const void *const *truth,
                     const void *const *replica) {
    const Layout *layout = resolver->layout;
    int count = resolver->from_stored ? 1 : layout->channel_count;
    Norms channels[MAX_CHANNELS], arrays[MAX_OUTPUTS] = {0};
    for (int c = 0; c < count; c++) {
        Norms *array = &arrays[layout->channels[c].field];
        channels[c] = measure(layout, &layout->channels[c], stored, truth);
        *array =
            (Norms){hypot(array->truth, channels[c].truth), hypot(array->difference, channels[c].difference)};
    }
    Verdict verdict = {0, true};
    for (int c = 0; c < count; c++) {
        const Norms *array = &arrays[layout->channels[c].field];
        double allowed = resolver->rounding * channels[c].truth;
        if (replica)
            allowed +=
                4 * measure(layout, &layout->channels[c], replica, truth).difference + 1e-6 * array->truth;
        verdict.is_right = verdict.is_right && channels[c].difference <= allowed;
        if (array->difference > 0)
            verdict.distance =
                fmax(verdict.distance, array->difference / fmax(array->truth, array->difference));
    }
    return verdict;
}

bool resolver_judge(Resolver *resolver, Split split, int64_t index, Verdict *verdict, Error *error) {
    const void *stored[MAX_OUTPUTS], *truth[MAX_OUTPUTS], *replica[MAX_OUTPUTS];
    SampleRange sample = {split, index, 1, 1};
    if (!dataset_sample(resolver->dataset, split, index, stored, error) ||
        !solve(resolver, &resolver->precise, sample, stored, truth, error))
        return false;
    *verdict = judge(resolver, stored, truth, NULL);
    if (verdict->is_right) return true;
    if (!solve(resolver, &resolver->as_made, sample, stored, replica, error)) return false;
    *verdict = judge(resolver, stored, truth, replica);
    return true;
}
