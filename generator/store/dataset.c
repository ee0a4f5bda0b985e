#include "generator/store/dataset.h"

#include "generator/store/folder.h"
#include "generator/store/seal.h"
#include "generator/store/shard_reader.h"

#include <inttypes.h>
#include <stdlib.h>

struct Dataset {
    Ensemble *ensemble;
    Path directory;
    Layout layout;
    ShardReader *shard;
    int64_t position; // of the open shard, or -1
};

Dataset *dataset_open(const char *directory, Error *error) {
    Dataset *dataset = malloc(sizeof *dataset);
    if (!dataset) {
        (void)error_no_memory(error);
        return NULL;
    }
    *dataset = (Dataset){folder_load_config(directory, error), path_printf("%s", directory), .position = -1};
    if (dataset->ensemble) {
        dataset->layout = layout_make(dataset->ensemble, dataset->directory.text);
        dataset->shard = shard_reader_create(&dataset->layout, error);
    }
    if (dataset->shard) return dataset;
    dataset_close(dataset);
    return NULL;
}

void dataset_close(Dataset *dataset) {
    if (!dataset) return;
    shard_reader_destroy(dataset->shard);
    if (dataset->ensemble) ensemble_free(dataset->ensemble);
    free(dataset);
}

const Ensemble *dataset_ensemble(const Dataset *dataset) {
    return dataset->ensemble;
}

// The seal and the size have to do. All that HDF5 parses on the way to the fields has checksums of its own.
static bool open_shard(Dataset *dataset, Shard shard, Error *error) {
    Seal seal;
    ShardState state;
    if (!seal_inspect(&dataset->layout, shard, &seal, &state, error)) return false;
    if (state == SHARD_WHOLE) return shard_reader_open(dataset->shard, shard, error);
    Text what = {0};
    seal_describe(&dataset->layout, shard, &seal, state, &what);
    error_write(error, ERROR_RUN, "%.1500s is %s; `gen verify` says how to mend the dataset",
                layout_shard_path(&dataset->layout, shard).text, text_get(&what));
    text_free(&what);
    return false;
}

bool dataset_sample(Dataset *dataset, Split split, int64_t index, const void *fields[MAX_FIELDS],
                    Error *error) {
    if (index < 0 || index >= dataset->ensemble->samples[split])
        return error_set(error, ERROR_USAGE, "the dataset has no %s sample %" PRId64, split_names[split],
                         index);
    int64_t position = layout_position(&dataset->layout, split, index / dataset->ensemble->samples_per_shard);
    Shard shard = layout_shard(&dataset->layout, position);
    if (position != dataset->position) {
        dataset->position = -1;
        if (!open_shard(dataset, shard, error)) return false;
        dataset->position = position;
    }
    StoredSample sample;
    if (!shard_reader_sample(dataset->shard, index - shard.first, &sample, error)) return false;
    if (!sample.matches)
        return error_set(error, ERROR_RUN,
                         "%.1500s is corrupt: %s sample %" PRId64
                         " fails its checksum; `gen verify` says how to mend the dataset",
                         layout_shard_path(&dataset->layout, shard).text, split_names[split], index);
    for (int f = 0; f < MAX_FIELDS; f++) fields[f] = sample.fields[f];
    return true;
}
