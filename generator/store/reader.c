#include "generator/store/reader.h"

#include "generator/store/folder.h"
#include "generator/store/seal.h"
#include "generator/store/shard_reader.h"

#include <inttypes.h>
#include <stdlib.h>

struct Reader {
    Ensemble *ensemble;
    Path directory;
    Layout layout;
    ShardReader *shard;
    int64_t position; // of the open shard, or -1
};

Reader *reader_open(const char *directory, Error *error) {
    Reader *reader = malloc(sizeof *reader);
    if (!reader) {
        (void)error_no_memory(error);
        return NULL;
    }
    *reader = (Reader){folder_load_config(directory, error), path_printf("%s", directory), .position = -1};
    if (reader->ensemble) {
        reader->layout = layout_make(reader->ensemble, reader->directory.text);
        reader->shard = shard_reader_create(&reader->layout, error);
    }
    if (reader->shard) return reader;
    reader_close(reader);
    return NULL;
}

void reader_close(Reader *reader) {
    if (!reader) return;
    shard_reader_destroy(reader->shard);
    if (reader->ensemble) ensemble_free(reader->ensemble);
    free(reader);
}

const Ensemble *reader_ensemble(const Reader *reader) {
    return reader->ensemble;
}

// The seal and the size have to do. All that HDF5 parses on the way to the fields has checksums of its own.
static bool open_shard(Reader *reader, Shard shard, Error *error) {
    Seal seal;
    ShardState state;
    if (!seal_inspect(&reader->layout, shard, &seal, &state, error)) return false;
    if (state == SHARD_WHOLE) return shard_reader_open(reader->shard, shard, error);
    Text what = {0};
    seal_describe(&reader->layout, shard, &seal, state, &what);
    error_write(error, ERROR_RUN, "%.1500s is %s; `gen verify` says how to mend the dataset",
                layout_shard_path(&reader->layout, shard).text, text_get(&what));
    text_free(&what);
    return false;
}

bool reader_sample(Reader *reader, Split split, int64_t index, const void *fields[MAX_FIELDS], Error *error) {
    if (index < 0 || index >= reader->ensemble->samples[split])
        return error_set(error, ERROR_USAGE, "the dataset has no %s sample %" PRId64, split_names[split],
                         index);
    int64_t position = layout_position(&reader->layout, split, index / reader->ensemble->samples_per_shard);
    Shard shard = layout_shard(&reader->layout, position);
    if (position != reader->position) {
        reader->position = -1;
        if (!open_shard(reader, shard, error)) return false;
        reader->position = position;
    }
    StoredSample sample;
    if (!shard_reader_sample(reader->shard, index - shard.first, &sample, error)) return false;
    if (!sample.matches)
        return error_set(error, ERROR_RUN,
                         "%.1500s is corrupt: %s sample %" PRId64
                         " fails its checksum; `gen verify` says how to mend the dataset",
                         layout_shard_path(&reader->layout, shard).text, split_names[split], index);
    for (int f = 0; f < MAX_FIELDS; f++) fields[f] = sample.fields[f];
    return true;
}
