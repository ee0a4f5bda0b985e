#include "generator/dataset/dataset.h"

#include "generator/dataset/seal.h"
#include "generator/dataset/shard_reader.h"

#include <inttypes.h>
#include <stdlib.h>

struct Dataset {
    const Layout *layout;
    ShardReader *shard;
    int64_t position; // of the open shard, or -1
    bool is_verified; // all its bytes were checked
};

Dataset *dataset_open(const Layout *layout, Error *error) {
    Dataset *dataset = malloc(sizeof *dataset);
    if (!dataset) return (void)error_no_memory(error), NULL;
    *dataset = (Dataset){layout, shard_reader_create(layout, error), .position = -1};
    if (dataset->shard) return dataset;
    dataset_close(dataset);
    return NULL;
}

void dataset_close(Dataset *dataset) {
    if (!dataset) return;
    shard_reader_destroy(dataset->shard);
    free(dataset);
}

// For the fields, the seal and the size have to do: all that HDF5 parses on the way has checksums of its own.
bool dataset_check_shard(const Layout *layout, Shard shard, bool every_byte, Error *error) {
    Seal seal;
    ShardState state;
    if (!(every_byte ? seal_verify : seal_inspect)(layout, shard, &seal, &state, error)) return false;
    if (state == SHARD_WHOLE) return true;
    Text what = {0};
    seal_describe(layout, shard, &seal, state, &what);
    error_write(error, ERROR_RUN, "%.1500s is %s; `gen verify` says how to mend the dataset",
                layout_shard_path(layout, shard).text, text_get(&what));
    text_free(&what);
    return false;
}

bool dataset_require(const Layout *layout, Split split, int64_t count, Error *error) {
    for (int64_t number = 0; number * layout->samples_per_shard < count; number++)
        if (!dataset_check_shard(layout, layout_shard(layout, layout_position(layout, split, number)), false,
                                 error))
            return false;
    return true;
}

static bool open_shard_of(Dataset *dataset, Split split, int64_t index, bool every_byte, Shard *shard,
                          Error *error) {
    if (index < 0 || index >= dataset->layout->samples[split])
        return error_set(error, ERROR_USAGE, "the dataset has no %s sample %" PRId64, split_names[split],
                         index);
    int64_t position = layout_position(dataset->layout, split, index / dataset->layout->samples_per_shard);
    *shard = layout_shard(dataset->layout, position);
    if (position == dataset->position && (dataset->is_verified || !every_byte)) return true;
    dataset->position = -1;
    if (!dataset_check_shard(dataset->layout, *shard, every_byte, error) ||
        !shard_reader_open(dataset->shard, *shard, error))
        return false;
    dataset->position = position;
    dataset->is_verified = every_byte;
    return true;
}

bool dataset_parameters(Dataset *dataset, Split split, int64_t index, Text *parameters, Error *error) {
    Shard shard;
    return open_shard_of(dataset, split, index, true, &shard, error) &&
           shard_reader_parameters(dataset->shard, index - shard.first, parameters, error);
}

bool dataset_numbers(Dataset *dataset, Split split, int64_t index, const char *path, double *values,
                     size_t count, Error *error) {
    Shard shard;
    return open_shard_of(dataset, split, index, true, &shard, error) &&
           shard_reader_numbers(dataset->shard, index - shard.first, path, values, count, error);
}

bool dataset_family(Dataset *dataset, Split split, int64_t index, int families, int32_t *family,
                    Error *error) {
    double number = 0;
    if (!dataset_numbers(dataset, split, index, "family", &number, 1, error)) return false;
    if (!(number >= 0 && number < families))
        return error_set(error, ERROR_RUN, "%s sample %" PRId64 " of %.1500s is of no family of the dataset",
                         split_names[split], index, dataset->layout->directory);
    *family = (int32_t)number;
    return true;
}

bool dataset_sample(Dataset *dataset, Split split, int64_t index, const void *fields[MAX_OUTPUTS],
                    Error *error) {
    Shard shard;
    if (!open_shard_of(dataset, split, index, false, &shard, error)) return false;
    StoredSample sample;
    if (!shard_reader_sample(dataset->shard, index - shard.first, &sample, error)) return false;
    if (!sample.matches)
        return error_set(error, ERROR_RUN,
                         "%.1500s is corrupt: %s sample %" PRId64
                         " fails its checksum; `gen verify` says how to mend the dataset",
                         layout_shard_path(dataset->layout, shard).text, split_names[split], index);
    for (int f = 0; f < MAX_OUTPUTS; f++) fields[f] = sample.fields[f];
    return true;
}
