#include "generator/dataset/reader.h"

#include "generator/dataset/shard.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libdeflate.h>
#include <stdlib.h>

static void close_shard(DatasetReader *reader) {
    if (!reader->shard.count) return;
    hdf5_enter();
    (void)hdf5_close_and_leave(&reader->file);
    disk_close(reader->descriptor);
    reader->file = (Hdf5Scope){0};
    reader->shard.count = 0;
}

void dataset_reader_close(DatasetReader *reader) {
    close_shard(reader);
    packer_free(&reader->packer);
    text_free(&reader->parameters);
    for (int o = 0; o < MAX_OUTPUTS; o++) free(reader->values[o]);
}

static bool fail_as_corrupt(const DatasetReader *reader, const char *cause, Error *error) {
    return error_set(error, ERROR_RUN, "%.1500s is corrupt: %.300s; " SEE_VERIFY,
                     shard_path(reader->dataset, reader->shard).text, cause);
}

// Opens the sample's shard unless that is open, and sets `row`. To read outputs it is enough to check the
// seal and the size, since HDF5's own structures have checksums.
static bool seek(DatasetReader *reader, Split split, int64_t index, ShardDepth depth, Error *error) {
    const Dataset *dataset = reader->dataset;
    Hdf5Scope *file = &reader->file;
    if (index < 0 || index >= dataset->samples[split])
        return error_set(error, ERROR_USAGE, "the dataset has no %s sample %" PRId64, split_names[split],
                         index);
    Shard shard = dataset_shard_of(dataset, split, index / dataset->samples_per_shard);
    reader->row = index - shard.first;
    if (reader->trusts_shards) depth = READ_SEAL;
    bool is_open = reader->shard.count && reader->shard.position == shard.position && !file->failed;
    if (is_open && (reader->is_verified || depth == READ_SEAL)) return true;
    close_shard(reader);
    if (!shard_require(dataset, shard, depth, error)) return false;
    Path path = shard_path(dataset, shard);
    reader->descriptor = open(path.text, O_RDONLY | O_CLOEXEC);
    if (reader->descriptor < 0) return disk_fail(error, "read", path.text);
    reader->shard = shard;
    reader->is_verified = depth == READ_EVERY_BYTE;
    hdf5_enter();
    hdf5_open_file(file, path.text);
    reader->checksums_at = hdf5_offset(file, hdf5_open_array(file, "checksum"));
    for (int o = 0; o < dataset->output_count; o++) {
        reader->arrays[o] = hdf5_open_array(file, output_path(&dataset->outputs[o]).text);
        if (!dataset->is_compressed) reader->offsets[o] = hdf5_offset(file, reader->arrays[o]);
    }
    hdf5_leave();
    return !file->failed || fail_as_corrupt(reader, hdf5_cause(), error);
}

static bool read_row(const DatasetReader *reader, int64_t offset, void *bytes, size_t length, Error *error) {
    int64_t got = disk_read_at(reader->descriptor, bytes, length, offset + reader->row * (int64_t)length);
    int cause = errno;
    if (got < 0) return disk_fail_with(error, "read", shard_path(reader->dataset, reader->shard).text, cause);
    return got == (int64_t)length || fail_as_corrupt(reader, "it ends early", error);
}

static bool read_chunk(DatasetReader *reader, Chunk chunk, Error *error) {
    hid_t array = reader->arrays[chunk.output];
    hsize_t length = 0;
    uint32_t skipped_filters = 0;
    hdf5_enter();
    bool found = H5Dget_chunk_storage_size(array, chunk.corner, &length) >= 0 && length > 0 &&
                 length <= 2 * chunk.room + 1024;
    SCOPED(memory_free) void *packed = found ? malloc(length) : NULL;
#if H5_VERSION_GE(2, 0, 0)
    bool read = packed && H5Dread_chunk2(array, H5P_DEFAULT, chunk.corner, &skipped_filters, packed,
                                         &(size_t){length}) >= 0;
#else
    bool read = packed && H5Dread_chunk(array, H5P_DEFAULT, chunk.corner, &skipped_filters, packed) >= 0;
#endif
    hdf5_leave();
    if (found && !packed) return error_no_memory(error);
    return (read && packer_unpack(&reader->packer, &chunk, packed, length, reader->values[chunk.output])) ||
           fail_as_corrupt(reader, "a chunk cannot be unpacked", error);
}

bool dataset_read_values(DatasetReader *reader, Split split, int64_t index, Error *error) {
    const Dataset *dataset = reader->dataset;
    bool ok = seek(reader, split, index, READ_SEAL, error);
    for (int o = 0; ok && o < dataset->output_count; o++) {
        size_t bytes = dataset->outputs[o].bytes;
        if (!reader->values[o]) reader->values[o] = memory_allocate(1, bytes, error);
        ok = reader->values[o] && (dataset->is_compressed ||
                                   read_row(reader, reader->offsets[o], reader->values[o], bytes, error));
    }
    for (int64_t c = 0, count = dataset->is_compressed ? chunks_per_sample(dataset) : 0; ok && c < count; c++)
        ok = read_chunk(reader, chunk_numbered(dataset, reader->row, c), error);
    uint32_t crc = 0;
    if (!ok || !read_row(reader, reader->checksums_at, &reader->checksum, sizeof crc, error)) return false;
    for (int o = 0; o < dataset->output_count; o++)
        crc = libdeflate_crc32(crc, reader->values[o], dataset->outputs[o].bytes);
    reader->matches = crc == reader->checksum;
    return true;
}

bool dataset_read_sample(DatasetReader *reader, Split split, int64_t index, Error *error) {
    if (!dataset_read_values(reader, split, index, error)) return false;
    if (reader->matches) return true;
    Path cause = path_printf("%s sample %" PRId64 " fails its checksum", split_names[split], index);
    return fail_as_corrupt(reader, cause.text, error);
}

// The array's row must hold `bytes` bytes, which this reads in the array's own type. HDF5 allocates a text.
static bool read_record(DatasetReader *reader, const char *path, H5T_class_t kind, void *values, size_t bytes,
                        Error *error) {
    Hdf5Scope scope = {reader->file.root};
    hdf5_enter();
    hid_t array = hdf5_open_array(&scope, path), type = hdf5_keep(&scope, H5Dget_type(array));
    hid_t wanted = 0, row = hdf5_select_row(&scope, array, reader->row, &wanted);
    if (hdf5_require(&scope, H5Tget_class(type) == kind &&
                                 (size_t)H5Sget_simple_extent_npoints(wanted) * H5Tget_size(type) == bytes))
        hdf5_check(&scope, H5Dread(array, type, wanted, row, H5P_DEFAULT, values));
    return hdf5_close_and_leave(&scope) || fail_as_corrupt(reader, hdf5_cause(), error);
}

bool dataset_read_draws(DatasetReader *reader, Split split, int64_t index, Error *error) {
    char *json = NULL;
    bool ok = seek(reader, split, index, READ_EVERY_BYTE, error) &&
              read_record(reader, "parameters", H5T_STRING, (void *)&json, sizeof json, error) &&
              read_record(reader, "family", H5T_INTEGER, &reader->family, sizeof reader->family, error);
    text_cut(&reader->parameters, 0);
    if (json) text_add(&reader->parameters, json);
    hdf5_enter();
    (void)H5free_memory(json);
    hdf5_leave();
    if (ok && (reader->family < 0 || reader->family >= reader->dataset->family_count))
        return fail_as_corrupt(reader, "a sample is of no family of the dataset", error);
    return ok && (!reader->parameters.failed || error_no_memory(error));
}

bool dataset_read_numbers(DatasetReader *reader, const char *path, void *values, size_t bytes, Error *error) {
    return read_record(reader, path, H5T_FLOAT, values, bytes, error);
}
