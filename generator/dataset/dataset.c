#include "generator/dataset/dataset.h"

#include <inttypes.h>
#include <stdlib.h>

Dataset dataset_of(const Ensemble *ensemble) {
    Dataset dataset = {ensemble, ensemble->directory, ensemble->name, ensemble->fingerprint};
    memcpy(dataset.samples, ensemble->samples, sizeof dataset.samples);
    dataset.samples_per_shard = ensemble->samples_per_shard;
    dataset.dtype = ensemble->problem.dtype;
    dataset.is_compressed = ensemble->compression != COMPRESSION_NONE;
    dataset.family_count = ensemble->family_count;
    dataset.output_count = output_list(&ensemble->problem, dataset.outputs);
    dataset_derive(&dataset);
    return dataset;
}

// Relies on the order of the outputs: the first lies on the grid, and those off it come last. Format 2 added
// traces. Format 3 added spectra, and traces and main fields that are vectors.
void dataset_derive(Dataset *dataset) {
    const Output *outputs = dataset->outputs;
    int64_t size = dataset->samples_per_shard;
    for (Split split = 0; split < SPLIT_COUNT; split++)
        dataset->starts[split + 1] = dataset->starts[split] + (dataset->samples[split] + size - 1) / size;
    dataset->shard_count = dataset->starts[SPLIT_COUNT];
    dataset->dims = outputs->rank - outputs->time_varying - (outputs->components > 1) > 2 ? 3 : 2;
    for (int a = 0; a < dataset->dims; a++) dataset->shape[a] = outputs->shape[outputs->time_varying + a];
    dataset->target_count = channels_of_outputs(outputs, dataset->output_count, false, dataset->channels);
    dataset->input_count = channels_of_outputs(outputs, dataset->output_count, true, dataset->channels);
    dataset->channel_count = dataset->input_count;
    dataset->checked_frames = outputs->frames > 2 ? outputs->frames : 0;
    dataset->format_version = 1;
    dataset->sample_bytes = 0;
    for (int o = 0; o < dataset->output_count; o++) {
        dataset->sample_bytes += (double)outputs[o].bytes;
        if (output_is_on_grid(&outputs[o])) continue;
        dataset->channels[dataset->channel_count++] = (Channel){outputs[o].name, o};
        dataset->format_version = outputs[o].interleaved > 1 ? 3 : 2;
    }
    if (outputs->components > 1) dataset->format_version = 3;
}

const Output *dataset_target(const Dataset *dataset) {
    return output_with_role(dataset->outputs, dataset->output_count, ROLE_TARGET);
}

Shard dataset_shard(const Dataset *dataset, int64_t position) {
    Split split = SPLIT_TRAIN;
    while (split + 1 < SPLIT_COUNT && position >= dataset->starts[split + 1]) split++;
    return dataset_shard_of(dataset, split, position - dataset->starts[split]);
}

Shard dataset_shard_of(const Dataset *dataset, Split split, int64_t number) {
    int64_t size = dataset->samples_per_shard, left = dataset->samples[split] - number * size;
    if (left <= 0) return (Shard){split, number, number * size, 0, -1};
    return (Shard){split, number, number * size, left < size ? left : size, dataset->starts[split] + number};
}

Path dataset_file(const Dataset *dataset, const char *name) {
    return path_printf("%s/%s", dataset->directory, name);
}

Path dataset_split_folder(const Dataset *dataset, Split split) {
    return path_printf("%s/data/%s", dataset->directory, split_names[split]);
}

Path shard_name(const Dataset *dataset, Shard shard) {
    return path_printf("data/%s/%s_%05" PRId64 ".h5", split_names[shard.split], dataset->name, shard.number);
}

Path shard_path(const Dataset *dataset, Shard shard) {
    return dataset_file(dataset, shard_name(dataset, shard).text);
}

Shard shard_named(const Dataset *dataset, const char *name) {
    const char *underscore = strrchr(name, '_');
    int64_t number = underscore ? strtoll(underscore + 1, NULL, 10) : -1;
    bool is_sane = number >= 0 && (double)number * (double)dataset->samples_per_shard < 1e18;
    for (Split split = 0; is_sane && split < SPLIT_COUNT; split++) {
        Shard shard = dataset_shard_of(dataset, split, number);
        if (strcmp(shard_name(dataset, shard).text, name) == 0) return shard;
    }
    return (Shard){.number = -1, .position = -1};
}

bool dataset_list(const Dataset *dataset, Text *names, Error *error) {
    for (Split split = 0; split < SPLIT_COUNT; split++)
        if (!disk_list(dataset->directory, path_printf("data/%s/", split_names[split]).text, names, error))
            return false;
    return disk_list(dataset->directory, "", names, error);
}

// The Well groups fields by their tensor order.
Path output_path(const Output *output) {
    if (!output_is_on_grid(output)) return path_printf("/%s", output->name);
    return path_printf("/t%d_fields/%s", output->components > 1, output->name);
}

bool axis_has_coordinates(int axis) {
    return axis < AXIS_COMPONENT || axis == AXIS_TRACE_TIME || axis == AXIS_FREQUENCY;
}

bool samples_read(const cJSON *root, int64_t samples[SPLIT_COUNT]) {
    const cJSON *counts = lookup(root, "samples");
    for (Split split = 0; split < SPLIT_COUNT; split++) {
        const cJSON *count =
            split == SPLIT_TRAIN && cJSON_IsNumber(counts) ? counts : lookup(counts, split_names[split]);
        samples[split] = 0;
        if (count && !node_integer(count, 0, (int64_t)MAX_SAMPLES, &samples[split])) return false;
    }
    return counts != NULL;
}

void samples_write(JsonWriter *json, const int64_t samples[SPLIT_COUNT]) {
    json_begin_object(json, "samples", JSON_INLINE);
    for (Split split = 0; split < SPLIT_COUNT; split++)
        json_write_integer(json, split_names[split], samples[split]);
    json_end(json);
}

cJSON *json_read_file(const char *path) {
    SCOPED(text_free) Text text = {0};
    return text_read_file(&text, path, INT_MAX, ERROR_RUN, &(Error){0}) ? cJSON_Parse(text_get(&text)) : NULL;
}

bool has_string(const cJSON *object, const char *key, const char *value) {
    const char *found = lookup_string(object, key);
    return found && strcmp(found, value) == 0;
}

void json_release(cJSON **json) {
    cJSON_Delete(*json);
}

void ensemble_release(Ensemble **ensemble) {
    ensemble_free(*ensemble);
}
