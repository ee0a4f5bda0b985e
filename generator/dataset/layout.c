#include "generator/dataset/layout.h"

#include "generator/config/lookup.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define SHARD_NAME "%s_%05" PRId64 ".h5"

Layout layout_make(const Ensemble *ensemble, const char *directory) {
    const Problem *problem = &ensemble->problem;
    Layout layout = {.ensemble = ensemble,
                     .directory = directory,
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
    if (layout->fields[0].components > 1) return 3;
    int version = 1;
    for (int f = 0; f < layout->field_count; f++)
        if (!output_is_on_grid(&layout->fields[f])) version = layout->fields[f].interleaved > 1 ? 3 : 2;
    return version;
}

const Output *layout_target(const Layout *layout) {
    return output_with_role(layout->fields, layout->field_count, ROLE_TARGET);
}

int64_t samples_total(const int64_t samples[SPLIT_COUNT]) {
    return samples[SPLIT_TRAIN] + samples[SPLIT_VALID] + samples[SPLIT_TEST];
}

Split samples_locate(const int64_t samples[SPLIT_COUNT], int64_t *index) {
    Split split = SPLIT_TRAIN;
    while (split + 1 < SPLIT_COUNT && *index >= samples[split]) *index -= samples[split++];
    return split;
}

double layout_sample_bytes(const Layout *layout) {
    double bytes = 0;
    for (int f = 0; f < layout->field_count; f++) bytes += (double)layout->fields[f].bytes;
    return bytes;
}

Shard layout_shard(const Layout *layout, int64_t position) {
    Split split = SPLIT_TRAIN;
    while (split + 1 < SPLIT_COUNT && position >= layout->starts[split + 1]) split++;
    return layout_shard_of(layout, split, position - layout->starts[split]);
}

Shard layout_shard_of(const Layout *layout, Split split, int64_t number) {
    int64_t size = layout->samples_per_shard, left = layout->samples[split] - number * size;
    return (Shard){split, number, number * size, left < 0 ? 0 : left < size ? left : size};
}

int64_t layout_position(const Layout *layout, Split split, int64_t number) {
    bool exists = number >= 0 && number < layout->starts[split + 1] - layout->starts[split];
    return exists ? layout->starts[split] + number : -1;
}

Path layout_file(const Layout *layout, const char *name) {
    return path_printf("%s/%s", layout->directory, name);
}

Path layout_folder(const Layout *layout, Split split) {
    return path_printf("%s/data/%s", layout->directory, split_names[split]);
}

Path layout_shard_name(const Layout *layout, Shard shard) {
    return path_printf("data/%s/" SHARD_NAME, split_names[shard.split], layout->name, shard.number);
}

Path layout_shard_path(const Layout *layout, Shard shard) {
    return layout_file(layout, layout_shard_name(layout, shard).text);
}

static int64_t shard_number(const Layout *layout, const char *file_name) {
    const char *underscore = strrchr(file_name, '_');
    int64_t number = underscore ? strtoll(underscore + 1, NULL, 10) : -1;
    bool is_sane = number >= 0 && (double)number * (double)layout->samples_per_shard < 1e18;
    return is_sane && strcmp(path_printf(SHARD_NAME, layout->name, number).text, file_name) == 0 ? number
                                                                                                 : -1;
}

typedef struct {
    const Layout *layout;
    EntryVisitor *visit;
    void *context;
    FolderEntry entry;
} Listing;

static bool visit_entry(void *context, const char *name, Error *error) {
    Listing *listing = context;
    FolderEntry *entry = &listing->entry;
    bool in_split = entry->split < SPLIT_COUNT;
    entry->name = name;
    entry->relative =
        in_split ? path_printf("data/%s/%s", split_names[entry->split], name) : path_printf("%s", name);
    entry->path = layout_file(listing->layout, entry->relative.text);
    entry->number = in_split ? shard_number(listing->layout, name) : -1;
    entry->position = in_split ? layout_position(listing->layout, entry->split, entry->number) : -1;
    return listing->visit(listing->context, entry, error);
}

bool layout_list(const Layout *layout, EntryVisitor *visit, void *context, Error *error) {
    Listing listing = {layout, visit, context};
    for (; listing.entry.split < SPLIT_COUNT; listing.entry.split++)
        if (!disk_list(layout_folder(layout, listing.entry.split).text, visit_entry, &listing, error))
            return false;
    return disk_list(layout->directory, visit_entry, &listing, error);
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
    Text text = {0};
    Error ignored;
    bool read =
        text_read_file(&text, path_printf("%s/%s", directory, name).text, INT_MAX, ERROR_RUN, &ignored);
    cJSON *root = read ? cJSON_Parse(text_get(&text)) : NULL;
    text_free(&text);
    return root;
}

// The Well groups fields by their tensor order.
Path output_path(const Output *output) {
    if (!output_is_on_grid(output)) return path_printf("/%s", output->name);
    return path_printf("/t%d_fields/%s", output->components > 1, output->name);
}
