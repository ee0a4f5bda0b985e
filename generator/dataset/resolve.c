// Solving stored samples again in float64, to see that they are what their config says.
//
// A channel is right if it lies as close to the float64 solution as rounding usually leaves it. Where waves
// cancel or have left, little but rounding remains, and no such estimate holds. So a sample that seems wrong
// is also solved just as it was made, which shows how far rounding really takes it.
#include "generator/dataset/reader.h"
#include "generator/dataset/verification.h"
#include "generator/run/executor.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

typedef struct {
    Shard shard;
    int64_t index;
    double distance; // the largest relative L2 distance of any output from the float64 solution
    bool is_right;
} Verdict;

typedef struct {
    const Folder *folder;
    const Ensemble *ensemble; // as the samples were made
    bool from_stored; // the input files cannot be used, so samples start from their stored first frame
    HardwareOptions options;
    Verdict *verdicts;
} Resolver;

typedef struct {
    const Resolver *resolver;
    DatasetReader *reader; // holds its stored values
    Verdict *verdict;
    const void *truth[MAX_OUTPUTS];
} SampleCheck;

static const char *obstacle_to_stored_start(const Dataset *dataset) {
    const Problem *problem = &dataset->ensemble->problem;
    if (dataset->ensemble->family_materials) return "their families have media of their own";
    bool has_medium = false;
    for (MapNumber m = FIRST_MATERIAL; m < MAX_MAPS; m++)
        has_medium |= problem->variation[m] != SAME_EVERYWHERE;
    if (problem_stored_cells(problem) != problem_cells(problem)) return "they are resampled";
    if (problem->has_emitters || dataset->channel_count > dataset->input_count)
        return "they have emitters or receivers";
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

static bool recipe_from_stored(const SampleCheck *check, RecipeBook *book, Error *error) {
    const Dataset *dataset = check->reader->dataset;
    const void *maps[MAX_MAPS] = {[MAP_INITIAL] = check->reader->values[0]};
    for (int o = 0; o < dataset->output_count; o++)
        if (dataset->outputs[o].source == FROM_MATERIAL)
            maps[dataset->outputs[o].index] = check->reader->values[o];
    recipe_book_clear(book);
    if (!recipe_begin(book)) return error_no_memory(error);
    for (MapNumber m = MAP_INITIAL; m < equation_maps(dataset->ensemble->problem.equation); m++)
        if (!set_map(dataset->ensemble, book, m, maps[m])) return error_no_memory(error);
    if (!dataset_read_draws(check->reader, check->verdict->shard.split, check->verdict->index, error))
        return false;
    set_scalars(dataset->ensemble, &check->reader->parameters, recipe_latest(book));
    return true;
}

static bool solve(const SampleCheck *check, Worker *worker, const void *fields[MAX_OUTPUTS], Error *error) {
    SampleRange range = {check->verdict->shard.split, check->verdict->index, 1, 1};
    return (check->resolver->from_stored ? recipe_from_stored(check, &worker->book, error)
                                         : worker_draw(worker, range, 0, error)) &&
           worker_run(worker, NULL, 0, error) && worker_download(worker, fields, error);
}

// The L2 norms of a channel's true values, and of their difference from those of the stored type.
typedef struct {
    double truth, difference;
} ErrorNorms;

static ErrorNorms measure(const SampleCheck *check, const Channel *channel, const char *values) {
    enum { BLOCK = 1024 };
    const Dataset *dataset = check->reader->dataset;
    const Output *output = &dataset->outputs[channel->field];
    const double *truth = check->truth[channel->field];
    size_t size = number_type_size(dataset->dtype), stride = (size_t)output->components;
    size_t count = output->bytes / size / stride;
    long double differences = 0, squares = 0;
    for (size_t first = 0; first < count; first += BLOCK) {
        double wide[BLOCK];
        size_t length = count - first < BLOCK ? count - first : BLOCK;
        size_t at = first * stride + (size_t)channel->component;
        output_widen(dataset->dtype, values + at * size, (int64_t)stride, (int64_t)length, wide);
        for (size_t i = 0; i < length; i++) {
            long double want = truth[at + i * stride], off = wide[i] - want;
            differences += off * off;
            squares += want * want;
        }
    }
    return (ErrorNorms){(double)sqrtl(squares), (double)sqrtl(differences)};
}

// The relative distance within which a channel passes at once. Rounded coefficients shift the phase a little
// more with every step. A stored start determines its label only to ten times the tolerance.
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
static void judge(const SampleCheck *check, const void *const *replica) {
    const Dataset *dataset = check->reader->dataset;
    int count = check->resolver->from_stored ? 1 : dataset->channel_count;
    ErrorNorms channels[MAX_CHANNELS], outputs[MAX_OUTPUTS] = {0};
    for (int c = 0; c < count; c++) {
        int o = dataset->channels[c].field;
        channels[c] = measure(check, &dataset->channels[c], check->reader->values[o]);
        outputs[o].truth = hypot(outputs[o].truth, channels[c].truth);
        outputs[o].difference = hypot(outputs[o].difference, channels[c].difference);
    }
    Verdict *verdict = check->verdict;
    verdict->is_right = true;
    for (int c = 0; c < count; c++) {
        const Channel *channel = &dataset->channels[c];
        ErrorNorms output = outputs[channel->field];
        double allowed = usual_rounding(check->resolver) * channels[c].truth;
        if (replica)
            allowed += 4 * measure(check, channel, replica[channel->field]).difference + 1e-6 * output.truth;
        verdict->is_right &= channels[c].difference <= allowed;
        if (output.difference > 0)
            verdict->distance =
                fmax(verdict->distance, output.difference / fmax(output.truth, output.difference));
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
    SCOPED(dataset_reader_close) DatasetReader reader = {resolver->folder->dataset, .trusts_shards = true};
    SampleCheck check = {resolver, &reader, &resolver->verdicts[number]};
    if (!dataset_read_sample(&reader, check.verdict->shard.split, check.verdict->index, error) ||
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

static bool solve_all(Resolver *resolver, int64_t count, Error *error) {
    Ensemble precise = *resolver->ensemble;
    precise.problem.precision = precise.problem.plan.precision = precise.problem.dtype = FLOAT64;
    precise.problem.mantissa_bits = number_type_mantissa_bits(FLOAT64);
    resolver->options.samples = count;
    resolver->options.batch = resolver->options.streams = 1;
    Hardware hardware;
    if (!hardware_choose(&hardware, &precise, &resolver->options, error)) return false;
    // The hardware's memory is planned for the solvers alone, and a worker also holds the stored sample.
    const double memory_for_samples = 1e9;
    int workers =
        (int)fmin(hardware.worker_count, 1 + memory_for_samples / resolver->folder->dataset->sample_bytes);
    stage_begin(resolver->folder->stage, "solving again in float64", count);
    return executor_run(&hardware, workers, (Job){check_sample, resolver, count, 1}, error);
}

static bool take_verdicts(Verification *check, const Resolver *resolver, int64_t count, Error *error) {
    double worst = 0;
    for (const Verdict *verdict = resolver->verdicts; verdict < resolver->verdicts + count; verdict++) {
        Text *trouble = &check->findings[verdict->shard.position].trouble;
        if (!(verdict->distance <= worst)) worst = verdict->distance;
        if (verdict->is_right || trouble->length) continue;
        Path sample = path_printf("%s sample %" PRId64 " is %.2e", split_names[verdict->shard.split],
                                  verdict->index, verdict->distance);
        if (resolver->from_stored)
            return error_set(
                error, ERROR_RUN,
                "%.100s from the solution of its stored start, which may only be coarser than the true one; "
                "--resolve needs the input files to judge it: %.1500s",
                sample.text, check->inputs.message);
        text_printf(trouble, "wrong: %s from its float64 solution, and rounding does not explain it",
                    sample.text);
        if (trouble->failed) return error_no_memory(error);
    }
    text_printf(check->lines, "re-solved %s in float64: the largest relative error is %.2e\n",
                label_count(count, "sample").text, worst);
    return true;
}

// The samples are spread evenly over the dataset, and those of damaged shards are left out.
bool verify_labels(Verification *check, Error *error) {
    const Dataset *dataset = check->folder.dataset;
    int64_t total = samples_total(dataset->samples), count = 0;
    int64_t wanted = check->options->to_resolve < total ? check->options->to_resolve : total;
    SCOPED(memory_free) Verdict *verdicts = memory_allocate((size_t)wanted, sizeof *verdicts, error);
    if (!verdicts) return false;
    for (int64_t k = 0; k < wanted; k++) {
        int64_t index = llround((double)k * (double)(total - 1) / fmax((double)wanted - 1, 1));
        Split split = SPLIT_TRAIN;
        while (split + 1 < SPLIT_COUNT && index >= dataset->samples[split])
            index -= dataset->samples[split++];
        Shard shard = dataset_shard_of(dataset, split, index / dataset->samples_per_shard);
        if (!check->findings[shard.position].trouble.length) verdicts[count++] = (Verdict){shard, index};
    }
    if (!count) return true;
    if (!dataset->ensemble)
        return error_set(error, ERROR_RUN,
                         "--resolve needs the dataset's own " CONFIG_FILE " and " PLAN_FILE);
    bool from_stored = check->inputs.kind != ERROR_NONE;
    const char *obstacle = from_stored ? obstacle_to_stored_start(dataset) : NULL;
    if (obstacle)
        return error_set(
            error, ERROR_RUN,
            "--resolve needs the input files, and cannot start from the stored fields because %s: %.1800s",
            obstacle, check->inputs.message);
    if (from_stored)
        listener_tell(check->folder.listener, NOTICE_INFO,
                      "the input files cannot be used, so samples start from their stored first frame: %s",
                      check->inputs.message);
    Resolver resolver = {&check->folder,
                         check->with_inputs && !from_stored ? check->with_inputs : dataset->ensemble,
                         from_stored, check->options->hardware, verdicts};
    return solve_all(&resolver, count, error) && take_verdicts(check, &resolver, count, error);
}
