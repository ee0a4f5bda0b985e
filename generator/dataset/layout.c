#include "generator/dataset/layout.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

Layout layout_make(const Ensemble *ensemble) {
    const Problem *problem = &ensemble->problem;
    Layout layout = {.ensemble = ensemble,
                     .directory = ensemble->directory,
                     .name = ensemble->name,
                     .fingerprint = ensemble->fingerprint,
                     .samples_per_shard = ensemble->samples_per_shard,
                     .dtype = problem->dtype,
                     .is_compressed = ensemble->compression != COMPRESSION_NONE,
                     .dims = problem->dims};
    memcpy(layout.samples, ensemble->samples, sizeof layout.samples);
    memcpy(layout.shape, problem->stored_shape, sizeof layout.shape);
    layout.field_count = output_list(problem, layout.fields);
    layout_list_channels(&layout);
    layout_number_shards(&layout);
    return layout;
}

void layout_number_shards(Layout *layout) {
    int64_t size = layout->samples_per_shard;
    for (Split split = 0; split < SPLIT_COUNT; split++)
        layout->starts[split + 1] = layout->starts[split] + (layout->samples[split] + size - 1) / size;
    layout->shard_count = layout->starts[SPLIT_COUNT];
}

void layout_list_channels(Layout *layout) {
    layout->target_count = channels_of_outputs(layout->fields, layout->field_count, false, layout->channels);
    layout->input_count = channels_of_outputs(layout->fields, layout->field_count, true, layout->channels);
    layout->channel_count = layout->input_count;
    for (int f = 0; f < layout->field_count; f++)
        if (!output_is_on_grid(&layout->fields[f]))
            layout->channels[layout->channel_count++] = (Channel){layout->fields[f].name, f};
}

int layout_format_version(const Layout *layout) {
    const Output *last = &layout->fields[layout->field_count - 1]; // those off the grid come last
    if (layout->fields[0].components > 1) return 3;
    return output_is_on_grid(last) ? 1 : last->interleaved > 1 ? 3 : 2;
}

const Output *layout_target(const Layout *layout) {
    return output_with_role(layout->fields, layout->field_count, ROLE_TARGET);
}

int layout_checked_frames(const Layout *layout) {
    return layout->fields[0].frames > 2 ? layout->fields[0].frames : 0;
}

double layout_sample_bytes(const Layout *layout) {
    double bytes = 0;
    for (int f = 0; f < layout->field_count; f++) bytes += (double)layout->fields[f].bytes;
    return bytes;
}

int64_t samples_total(const int64_t samples[SPLIT_COUNT]) {
    return samples[SPLIT_TRAIN] + samples[SPLIT_VALID] + samples[SPLIT_TEST];
}

Split first_split(const int64_t samples[SPLIT_COUNT]) {
    return samples[SPLIT_TRAIN] ? SPLIT_TRAIN : samples[SPLIT_VALID] ? SPLIT_VALID : SPLIT_TEST;
}

Shard layout_shard(const Layout *layout, int64_t position) {
    Split split = SPLIT_TRAIN;
    while (split + 1 < SPLIT_COUNT && position >= layout->starts[split + 1]) split++;
    return layout_shard_of(layout, split, position - layout->starts[split]);
}

Shard layout_shard_of(const Layout *layout, Split split, int64_t number) {
    int64_t size = layout->samples_per_shard, left = layout->samples[split] - number * size;
    if (left <= 0) return (Shard){split, number, number * size, 0, -1};
    return (Shard){split, number, number * size, left < size ? left : size, layout->starts[split] + number};
}

Path layout_file(const Layout *layout, const char *name) {
    return path_printf("%s/%s", layout->directory, name);
}

Path layout_folder(const Layout *layout, Split split) {
    return path_printf("%s/data/%s", layout->directory, split_names[split]);
}

Path layout_shard_name(const Layout *layout, Shard shard) {
    return path_printf("data/%s/%s_%05" PRId64 ".h5", split_names[shard.split], layout->name, shard.number);
}

Path layout_shard_path(const Layout *layout, Shard shard) {
    return layout_file(layout, layout_shard_name(layout, shard).text);
}

// The Well groups fields by their tensor order.
Path output_path(const Output *output) {
    if (!output_is_on_grid(output)) return path_printf("/%s", output->name);
    return path_printf("/t%d_fields/%s", output->components > 1, output->name);
}

bool layout_list(const Layout *layout, Text *names, Error *error) {
    for (Split split = 0; split < SPLIT_COUNT; split++)
        if (!disk_list(layout->directory, path_printf("data/%s/", split_names[split]).text, names, error))
            return false;
    return disk_list(layout->directory, "", names, error);
}

Shard layout_shard_named(const Layout *layout, const char *name) {
    const char *underscore = strrchr(name, '_');
    int64_t number = underscore ? strtoll(underscore + 1, NULL, 10) : -1;
    bool is_sane = number >= 0 && (double)number * (double)layout->samples_per_shard < 1e18;
    for (Split split = 0; is_sane && split < SPLIT_COUNT; split++) {
        Shard shard = layout_shard_of(layout, split, number);
        if (strcmp(layout_shard_name(layout, shard).text, name) == 0) return shard;
    }
    return (Shard){.number = -1, .position = -1};
}

bool layout_read_samples(const cJSON *root, int64_t samples[SPLIT_COUNT]) {
    const cJSON *counts = lookup(root, "samples");
    for (Split split = 0; split < SPLIT_COUNT; split++) {
        const cJSON *count =
            split == SPLIT_TRAIN && cJSON_IsNumber(counts) ? counts : lookup(counts, split_names[split]);
        samples[split] = 0;
        if (count && !node_integer(count, 0, (int64_t)MAX_SAMPLES, &samples[split])) return false;
    }
    return counts != NULL;
}

cJSON *layout_read_json(const char *directory, const char *name) {
    SCOPED(text_free) Text text = {0};
    Path path = path_printf("%s/%s", directory, name);
    return text_read_file(&text, path.text, INT_MAX, ERROR_RUN, &(Error){0}) ? cJSON_Parse(text_get(&text))
                                                                             : NULL;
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
