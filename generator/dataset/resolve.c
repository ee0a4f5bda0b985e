#include "generator/dataset/resolve.h"

#include "generator/dataset/dataset.h"
#include "generator/run/executor.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

typedef struct {
    const Folder *folder;
    const Ensemble *ensemble; // as the samples were made
    bool from_stored;
    HardwareOptions options;
    Verdict *verdicts;
    Dataset *datasets; // for each worker
} Resolver;

// The work on one sample.
typedef struct {
    const Resolver *resolver;
    Dataset *dataset;
    Verdict *verdict;
    const void *stored[MAX_OUTPUTS], *truth[MAX_OUTPUTS];
} Check;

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

// The scalars come from the record of what was drawn, since /scalars may be rounded.
static void set_scalars(const Ensemble *ensemble, const Text *parameters, Recipe *recipe) {
    const EquationDescription *type = ensemble->equation_type;
    SCOPED(json_release) cJSON *drawn = cJSON_Parse(text_get(parameters));
    for (int s = 0; s < equation_scalars(type->equation); s++) {
        const cJSON *value = lookup(lookup(drawn, "equation"), type->scalars[s].key.name);
        for (int a = 0; a < scalar_components(&ensemble->problem, s); a++)
            recipe->scalars[s][a] =
                cJSON_GetNumberValue(cJSON_IsArray(value) ? cJSON_GetArrayItem(value, a) : value);
    }
    const Scalar *end = problem_scalar(&ensemble->problem, SCALAR_END);
    if (end) recipe->scalars[SCALAR_END][0] = lookup_number(drawn, end->name);
}

// `values` is NULL for a material that is the same in all samples.
static bool set_map(const Ensemble *ensemble, RecipeBook *book, MapNumber number, const void *values) {
    const Problem *problem = &ensemble->problem;
    Map *map = &recipe_latest(book)->maps[number];
    if (number != MAP_INITIAL && problem->variation[number] != VARIES_BY_CELL) {
        map->base = ensemble->materials[number].value.low;
        if (values) output_widen(problem->dtype, values, 1, 1, &map->base);
        map->low = map->high = map->base;
        return true;
    }
    if (number != MAP_INITIAL) {
        map->base = 0;
        map->low = problem->bounds.maps[number].low;
        map->high = problem->bounds.maps[number].high;
    }
    double *cells = recipe_cells(book, problem, number);
    if (cells) output_widen(problem->dtype, values, 1, problem_cells(problem), cells);
    return cells != NULL;
}

static bool recipe_from_stored(const Check *check, RecipeBook *book, Error *error) {
    const Layout *layout = check->dataset->layout;
    SCOPED(text_free) Text parameters = {0};
    const void *maps[MAX_MAPS] = {[MAP_INITIAL] = check->stored[0]};
    for (int f = 0; f < layout->field_count; f++)
        if (layout->fields[f].source == FROM_MATERIAL) maps[layout->fields[f].index] = check->stored[f];
    recipe_book_clear(book);
    if (!recipe_begin(book)) return error_no_memory(error);
    for (MapNumber m = MAP_INITIAL; m < equation_maps(layout->ensemble->problem.equation); m++)
        if (!set_map(layout->ensemble, book, m, maps[m])) return error_no_memory(error);
    if (!dataset_parameters(check->dataset, check->verdict->shard.split, check->verdict->index, &parameters,
                            error))
        return false;
    set_scalars(layout->ensemble, &parameters, recipe_latest(book));
    return true;
}

static bool solve(const Check *check, Worker *worker, const void *fields[MAX_OUTPUTS], Error *error) {
    SampleRange range = {check->verdict->shard.split, check->verdict->index, 1, 1};
    return (check->resolver->from_stored ? recipe_from_stored(check, &worker->book, error)
                                         : worker_draw(worker, range, 0, error)) &&
           worker_run(worker, NULL, 0, error) && worker_download(worker, fields, error);
}

// The L2 norms of a channel's true values, and of their difference from those of the stored type.
typedef struct {
    double truth, difference;
} ErrorNorms;

static ErrorNorms measure(const Check *check, const Channel *channel, const void *const fields[MAX_OUTPUTS]) {
    enum { BLOCK = 1024 };
    const Layout *layout = check->dataset->layout;
    const Output *output = &layout->fields[channel->field];
    const char *values = fields[channel->field];
    const double *truth = check->truth[channel->field];
    size_t size = number_type_size(layout->dtype), stride = (size_t)output->components;
    size_t count = output->bytes / size / stride;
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
    return (ErrorNorms){(double)sqrtl(squares), (double)sqrtl(differences)};
}

// The relative distance that needs no further look. A rounded coefficient shifts the phase a little more with
// every step. A sample's stored input determines its label only to ten times the tolerance.
static double usual_rounding(const Resolver *resolver) {
    const Problem *problem = &resolver->ensemble->problem;
    bool is_float64 = problem->precision == FLOAT64 || problem->plan.precision == FLOAT64;
    double epsilon = is_float64 ? 16 * DBL_EPSILON : FLT_EPSILON;
    return ldexp(4, -problem->mantissa_bits) + epsilon * (1000 + (double)problem_steps_taken(problem)) +
           (resolver->from_stored ? 10 * problem->tolerance : 0);
}

// `replica`, if given, is the sample solved again in its own precision. A channel may then be off by four
// times the replica's error and a millionth of its output's norm, since another kind of processor rounds
// differently, but by about as much. From a stored start, which is rounded, only the main field is judged.
static void judge(const Check *check, const void *const *replica) {
    const Layout *layout = check->dataset->layout;
    int count = check->resolver->from_stored ? 1 : layout->channel_count;
    ErrorNorms channels[MAX_CHANNELS], outputs[MAX_OUTPUTS] = {0};
    for (int c = 0; c < count; c++) {
        ErrorNorms *output = &outputs[layout->channels[c].field];
        channels[c] = measure(check, &layout->channels[c], check->stored);
        *output = (ErrorNorms){hypot(output->truth, channels[c].truth),
                               hypot(output->difference, channels[c].difference)};
    }
    Verdict *verdict = check->verdict;
    verdict->is_right = true;
    for (int c = 0; c < count; c++) {
        const ErrorNorms *output = &outputs[layout->channels[c].field];
        double allowed = usual_rounding(check->resolver) * channels[c].truth;
        if (replica)
            allowed += 4 * measure(check, &layout->channels[c], replica).difference + 1e-6 * output->truth;
        verdict->is_right &= channels[c].difference <= allowed;
        if (output->difference > 0)
            verdict->distance =
                fmax(verdict->distance, output->difference / fmax(output->truth, output->difference));
    }
}

static bool judge_by_replica(void *check, Worker *worker, int64_t first, int count, Error *error) {
    (void)first, (void)count;
    const void *replica[MAX_OUTPUTS];
    if (!solve(check, worker, replica, error)) return false;
    judge(check, replica);
    return true;
}

static bool check_sample(void *context, Worker *worker, int64_t number, int count, Error *error) {
    const Resolver *resolver = context;
    Check check = {resolver, &resolver->datasets[worker->number], &resolver->verdicts[number]};
    if (!dataset_sample(check.dataset, check.verdict->shard.split, check.verdict->index, check.stored,
                        error) ||
        !solve(&check, worker, check.truth, error))
        return false;
    judge(&check, NULL);
    stage_advance(resolver->folder->stage, count);
    if (check.verdict->is_right) return true;
    Hardware as_made;
    HardwareOptions options = resolver->options;
    options.samples = 1;
    options.threads = worker->hardware->setups[0].threads;
    return hardware_choose(&as_made, resolver->ensemble, &options, error) &&
           executor_run(&as_made, 1, (Job){judge_by_replica, &check, 1, 1}, error);
}

bool resolve_samples(const Folder *folder, const Ensemble *ensemble, const Error *inputs,
                     HardwareOptions options, Verdict *verdicts, int64_t count, Error *error) {
    const char *obstacle = ensemble ? NULL : obstacle_to_stored_start(folder->layout.ensemble);
    if (obstacle)
        return error_set(
            error, ERROR_RUN,
            "--resolve needs the input files, and cannot start from the stored fields because %s: %.1800s",
            obstacle, inputs->message);
    if (!ensemble)
        listener_tell(folder->listener, NOTICE_INFO,
                      "the input files cannot be used, so samples start from their stored first frame: %s",
                      inputs->message);
    options.samples = count;
    options.batch = options.streams = 1;
    Resolver resolver = {folder, ensemble ? ensemble : folder->layout.ensemble, !ensemble, options, verdicts};
    Ensemble precise = *resolver.ensemble;
    precise.problem.precision = precise.problem.plan.precision = precise.problem.dtype = FLOAT64;
    precise.problem.mantissa_bits = number_type_mantissa_bits(FLOAT64);
    Hardware hardware;
    if (!hardware_choose(&hardware, &precise, &options, error)) return false;
    // The hardware's memory is planned for the solvers alone, and a worker also holds the stored sample.
    const double memory_for_samples = 1e9;
    int workers =
        (int)fmin(hardware.worker_count, 1 + memory_for_samples / layout_sample_bytes(&folder->layout));
    resolver.datasets = calloc((size_t)workers, sizeof(Dataset));
    if (!resolver.datasets) return error_no_memory(error);
    for (int w = 0; w < workers; w++) resolver.datasets[w].layout = &folder->layout;
    stage_begin(folder->stage, "solving again in float64", count);
    bool ok = executor_run(&hardware, workers, (Job){check_sample, &resolver, count, 1}, error);
    for (int w = 0; w < workers; w++) dataset_close(&resolver.datasets[w]);
    free(resolver.datasets);
    return ok;
}
