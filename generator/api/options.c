#include "generator/api/api.h"
#include "generator/config/lookup.h"
#include "generator/ensemble/plan_json.h"
#include "generator/ensemble/sample.h"
#include "generator/plan/planner.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#define LAST_INDEX (INT64_C(1) << 53) // the largest whole number that JSON holds exactly
#define MOST_ITEMS (INT64_C(1) << 62) // what an endless stream counts as having

#define SPREAD UINT64_C(0x9e3779b97f4a7c15) // keeps the multiples of small numbers far apart

// Fewer CUDA streams than gen takes, since nothing is written and the model in training needs the memory.
enum { DEFAULT_STREAMS = 4 };

static bool in_range(const char *name, int64_t value, int64_t low, int64_t high, Error *error) {
    return (low <= value && value <= high) ||
           error_set(error, ERROR_USAGE, "%s is %" PRId64 ", and must be from %" PRId64 " to %" PRId64, name,
                     value, low, high);
}

bool options_read(const wavegen_options *given, wavegen_options *options, Error *error) {
    if (!STRUCT_IS_OURS(given, wavegen_options, error)) return false;
    *options = *given;
    if (!options->config_path && !options->config_text && !options->like)
        return error_set(error, ERROR_USAGE, "there is no config; set config_path or config_text");
    if (!options->config_path) options->config_path = "config";
    if (!options->split) options->split = split_names[SPLIT_TRAIN];
    if (!options->device) options->device = "cpu";
    if (!options->batch_size) options->batch_size = 1;
    if (!options->streams) options->streams = DEFAULT_STREAMS;
    if (!options->world_size) options->world_size = 1;
    return in_range("batch_size", options->batch_size, 1, 1 << 20, error) &&
           in_range("world_size", options->world_size, 1, 1 << 30, error) &&
           in_range("rank", options->rank, 0, options->world_size - 1, error) &&
           in_range("prefetch", options->prefetch, 0, 1 << 12, error) &&
           in_range("threads", options->threads, 0, 1 << 12, error) &&
           in_range("streams", options->streams, 0, 64, error) &&
           in_range("memory", options->memory, 0, INT64_MAX, error) &&
           in_range("index_count", options->index_count, 0, options->indices ? LAST_INDEX : 0, error) &&
           (options->stop == WAVEGEN_ENDLESS || in_range("stop", options->stop, 0, LAST_INDEX, error));
}

// A model lives on one GPU, so several are used only if they are listed.
bool options_hardware(const wavegen_options *options, Listener listener, Device devices[MAX_DEVICES],
                      HardwareOptions *wanted, Error *error) {
    const char *device = strcasecmp(options->device, "cuda") == 0 ? "cuda:0" : options->device;
    if (strcasecmp(device, "auto") == 0) {
        devices_warn(device, listener);
        if (!devices_select(device, devices, error)) return false;
        device = devices[0].label;
    }
    *wanted = (HardwareOptions){.device = device,
                                .threads = (int)options->threads,
                                .streams = (int)options->streams,
                                .listener = listener,
                                .memory = (double)options->memory};
    return true;
}

// The fingerprint covers the config, its input files and the plan, so it shows a change in any of them.
bool options_plan(const wavegen_options *options, Ensemble *ensemble, ArrayClass arrays, Error *error) {
    cJSON *earlier = options->plan ? cJSON_Parse(options->plan) : NULL;
    const char *fingerprint = lookup_string(earlier, "fingerprint");
    Plan plan = {0};
    LabelError label_error;
    Fingerprint own;
    bool serves = fingerprint && plan_read(lookup(earlier, "plan"), &plan) &&
                  label_error_read(earlier, &label_error) &&
                  fingerprint_make(ensemble->config_hash, &plan, own, error) && strcmp(own, fingerprint) == 0;
    cJSON_Delete(earlier);
    if (serves) return ensemble_adopt_plan(ensemble, &plan, &label_error, error);
    // As in options_hardware, several GPUs are used only if they are listed.
    bool is_any = strcasecmp(options->device, "cuda") == 0 || strcasecmp(options->device, "auto") == 0;
    PlanOptions how = {(int)options->threads, options->cancel, .arrays = arrays,
                       .device = is_any ? "cuda:0" : options->device, .memory = (double)options->memory};
    return plan_ensemble(ensemble, how, error);
}

bool options_check_indices(const int64_t *indices, int64_t count, Error *error) {
    for (int64_t i = 0; i < count; i++)
        if (!in_range("an index", indices[i], 0, LAST_INDEX - 1, error)) return false;
    return true;
}

bool options_split(const wavegen_options *options, const Ensemble *ensemble, Split *split, Error *error) {
    const char *name = options->split;
    int found = 0;
    while (split_names[found] && strcasecmp(split_names[found], name) != 0) found++;
    if (!split_names[found])
        return error_set(error, ERROR_USAGE, "there is no split \"%s\"; use train, valid or test", name);
    *split = (Split)found;
    return sample_family(ensemble, *split, 0) >= 0 ||
           error_set(error, ERROR_USAGE, "no family serves the %s split; add it to a family's splits", name);
}

static bool find_stop_in_indices(const wavegen_options *options, int64_t *stop, Error *error) {
    if (options->stop == WAVEGEN_ENDLESS)
        return error_set(error, ERROR_USAGE, "an endless stream has no indices; give one or the other");
    if (!options_check_indices(options->indices, options->index_count, error)) return false;
    *stop = options->stop ? options->stop : options->index_count;
    return in_range("stop", *stop, 0, options->index_count, error);
}

static bool find_stop(const wavegen_options *options, const Ensemble *ensemble, Split split, int64_t *stop,
                      Error *error) {
    if (options->indices) return find_stop_in_indices(options, stop, error);
    *stop = options->stop == WAVEGEN_ENDLESS ? LAST_INDEX : options->stop;
    if (!*stop) *stop = ensemble->samples[split];
    return *stop ||
           error_set(error, ERROR_USAGE, "the config has no %s samples; set samples.%s, or give a stop",
                     split_names[split], split_names[split]);
}

bool options_order(const wavegen_options *options, const Ensemble *ensemble, const Items *items,
                   StreamOrder *order, Error *error) {
    Split split;
    int64_t stop;
    if (!options_split(options, ensemble, &split, error) ||
        !find_stop(options, ensemble, split, &stop, error) ||
        !in_range("start", options->start, 0, stop, error))
        return false;

    int64_t total = stop - options->start, ranks = options->world_size, each = items->per_sample;
    int64_t samples = options->drop_last ? total / ranks : (total - options->rank + ranks - 1) / ranks;
    int64_t count = samples < MOST_ITEMS / each ? samples * each : MOST_ITEMS;
    if (options->drop_last) count -= count % options->batch_size;
    *order = (StreamOrder){
        .split = split,
        .first = options->start + options->rank,
        .stride = ranks,
        .count = (count + each - 1) / each,
        .indices = options->indices,
        .items = items,
        .item_count = count,
        .batch_size = (int)options->batch_size,
        .prefetch = (int)options->prefetch,
        .memory = (double)options->memory,
        .shuffle = options->shuffle ? (uint64_t)options->shuffle * SPREAD + (uint64_t)ensemble->seed : 0};
    return true;
}
