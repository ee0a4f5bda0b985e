#include "generator/dataset/shard_reader.h"

#include "generator/base/crc.h"
#include "generator/base/hdf5_guard.h"
#include "generator/dataset/chunks.h"
#include "generator/dataset/skeleton.h"

#include <fcntl.h>
#include <stdlib.h>

struct ShardReader {
    const Layout *layout;
    void *fields[MAX_OUTPUTS];
    Packer packer;

    Path path;
    int file;
    Hdf5Scope scope;
    hid_t root, arrays[MAX_OUTPUTS];
    Offsets offsets;
};

static void close_shard(ShardReader *reader) {
    hdf5_enter();
    (void)hdf5_scope_close(&reader->scope);
    hdf5_leave();
    reader->scope.failed = false;
    disk_close(reader->file);
    reader->file = -1;
}

void shard_reader_destroy(ShardReader *reader) {
    if (!reader) return;
    close_shard(reader);
    packer_free(&reader->packer);
    for (int f = 0; f < MAX_OUTPUTS; f++) free(reader->fields[f]);
    free(reader);
}

ShardReader *shard_reader_create(const Layout *layout, Error *error) {
    ShardReader *reader = malloc(sizeof *reader);
    bool ok = reader != NULL;
    if (ok) *reader = (ShardReader){layout, .file = -1};
    for (int f = 0; ok && f < layout->field_count; f++) {
        reader->fields[f] = malloc(layout->fields[f].bytes);
        ok = reader->fields[f] != NULL;
    }
    if (ok) return reader;
    shard_reader_destroy(reader);
    (void)error_no_memory(error);
    return NULL;
}

static bool fail_as_corrupt(const ShardReader *reader, const char *cause, Error *error) {
    return error_set(error, ERROR_RUN,
                     "%.1500s is corrupt (%s); remove it with `gen verify --repair`, and make it again",
                     reader->path.text, cause);
}

bool shard_reader_open(ShardReader *reader, Shard shard, Error *error) {
    close_shard(reader);
    reader->path = layout_shard_path(reader->layout, shard);
    reader->file = open(reader->path.text, O_RDONLY | O_CLOEXEC);
    if (reader->file < 0) return disk_fail(error, "read", reader->path.text);
    Hdf5Scope *scope = &reader->scope;
    hdf5_enter();
    reader->root = hdf5_open_file(scope, reader->path.text);
    reader->offsets.checksums =
        hdf5_offset(scope, hdf5_keep(scope, H5Dopen2(reader->root, "checksum", H5P_DEFAULT)));
    for (int f = 0; f < reader->layout->field_count; f++) {
        reader->arrays[f] = skeleton_open_field(scope, reader->root, &reader->layout->fields[f]);
        if (!reader->layout->is_compressed) reader->offsets.fields[f] = hdf5_offset(scope, reader->arrays[f]);
    }
    bool ok = !scope->failed || fail_as_corrupt(reader, hdf5_cause(), error);
    hdf5_leave();
    return ok;
}

static bool read_row(const ShardReader *reader, int64_t offset, int64_t row, void *bytes, size_t length,
                     Error *error) {
    int64_t got = disk_read_at(reader->file, bytes, length, offset + row * (int64_t)length);
    if (got < 0) return disk_fail(error, "read", reader->path.text);
    return got == (int64_t)length || fail_as_corrupt(reader, "it ends early", error);
}

static bool read_chunk(ShardReader *reader, int f, const Chunking *chunking, Chunk chunk, Error *error) {
    hsize_t length = 0;
    uint32_t skipped_filters = 0;
    hdf5_enter();
    bool found = H5Dget_chunk_storage_size(reader->arrays[f], chunk.corner, &length) >= 0 && length > 0 &&
                 length <= 2 * chunking->chunk_bytes + 1024;
    void *packed = found ? malloc(length) : NULL;
#if H5_VERSION_GE(2, 0, 0)
    bool read = packed && H5Dread_chunk2(reader->arrays[f], H5P_DEFAULT, chunk.corner, &skipped_filters,
                                         packed, &(size_t){length}) >= 0;
#else
    bool read =
        packed && H5Dread_chunk(reader->arrays[f], H5P_DEFAULT, chunk.corner, &skipped_filters, packed) >= 0;
#endif
    hdf5_leave();
    if (found && !packed) return error_no_memory(error);
    bool ok = read && packer_unpack(&reader->packer, chunking, chunk, packed, length, reader->fields[f]);
    free(packed);
    return ok || fail_as_corrupt(reader, "a chunk cannot be unpacked", error);
}

static bool read_field(ShardReader *reader, int f, int64_t row, Error *error) {
    const Output *field = &reader->layout->fields[f];
    if (!reader->layout->is_compressed)
        return read_row(reader, reader->offsets.fields[f], row, reader->fields[f], field->bytes, error);
    Chunking chunking = chunking_of(reader->layout->dtype, field);
    for (int64_t c = 0; c < chunking.per_sample; c++)
        if (!read_chunk(reader, f, &chunking, chunking_chunk(&chunking, row, c), error)) return false;
    return true;
}

bool shard_reader_sample(ShardReader *reader, int64_t row, StoredSample *sample, Error *error) {
    uint32_t crc = 0;
    *sample = (StoredSample){0};
    for (int f = 0; f < reader->layout->field_count; f++) {
        if (!read_field(reader, f, row, error)) return false;
        sample->fields[f] = reader->fields[f];
        crc = libdeflate_crc32(crc, reader->fields[f], reader->layout->fields[f].bytes);
    }
    if (!read_row(reader, reader->offsets.checksums, row, &sample->checksum, sizeof crc, error)) return false;
    sample->matches = crc == sample->checksum;
    return true;
}

bool shard_reader_parameters(ShardReader *reader, int64_t row, Text *text, Error *error) {
    Hdf5Scope scope = {0};
    char *json = NULL;
    hdf5_enter();
    hid_t array = hdf5_keep(&scope, H5Dopen2(reader->root, "parameters", H5P_DEFAULT));
    hid_t one = hdf5_space(&scope, (Extent){0}), space = hdf5_keep(&scope, H5Dget_space(array));
    hdf5_check(&scope, H5Sselect_elements(space, H5S_SELECT_SET, 1, &(hsize_t){(hsize_t)row}));
    hdf5_check(&scope, H5Dread(array, hdf5_text_type(&scope), one, space, H5P_DEFAULT, (void *)&json));
    if (json) text_add(text, json);
    if (json) hdf5_check(&scope, H5free_memory(json));
    bool ok = hdf5_scope_close(&scope) || fail_as_corrupt(reader, hdf5_cause(), error);
    hdf5_leave();
    return ok && (!text->failed || error_no_memory(error));
}

bool shard_reader_numbers(ShardReader *reader, int64_t row, const char *path, double *values, size_t count,
                          Error *error) {
    Hdf5Scope scope = {0};
    hsize_t start[H5S_MAX_RANK] = {(hsize_t)row}, sizes[H5S_MAX_RANK] = {0};
    hdf5_enter();
    hid_t array = hdf5_keep(&scope, H5Dopen2(reader->root, path, H5P_DEFAULT));
    hid_t wanted = hdf5_space(&scope, (Extent){1, {count}}), space = hdf5_keep(&scope, H5Dget_space(array));
    hdf5_check(&scope, H5Sget_simple_extent_dims(space, sizes, NULL));
    sizes[0] = 1;
    hdf5_check(&scope, H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, sizes, NULL));
    hdf5_check(&scope, H5Dread(array, H5T_NATIVE_DOUBLE, wanted, space, H5P_DEFAULT, values));
    bool ok = hdf5_scope_close(&scope) || fail_as_corrupt(reader, hdf5_cause(), error);
    hdf5_leave();
    return ok;
}
