#include "generator/dataset/dataset.h"

#include "generator/base/crc.h"
#include "generator/base/hdf5_guard.h"
#include "generator/dataset/chunks.h"
#include "generator/dataset/shard.h"
#include "generator/dataset/skeleton.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define SEE_VERIFY "`gen verify` says how to mend the dataset"

struct Dataset {
    const Layout *layout;
    void *fields[MAX_OUTPUTS]; // of one sample
    Packer packer;
    int64_t row; // of the sample that is being read, in the open shard

    int64_t position; // of the open shard, or -1
    bool is_verified; // all its bytes were checked
    Path path;
    int file;
    Hdf5Scope scope;
    hid_t root, arrays[MAX_OUTPUTS];
    Offsets offsets;
};

static void close_shard(Dataset *dataset) {
    hdf5_enter();
    (void)hdf5_scope_close(&dataset->scope);
    hdf5_leave();
    dataset->scope.failed = false;
    disk_close(dataset->file);
    dataset->position = dataset->file = -1;
}

void dataset_close(Dataset *dataset) {
    if (!dataset) return;
    close_shard(dataset);
    packer_free(&dataset->packer);
    for (int f = 0; f < MAX_OUTPUTS; f++) free(dataset->fields[f]);
    free(dataset);
}

Dataset *dataset_open(const Layout *layout, Error *error) {
    Dataset *dataset = malloc(sizeof *dataset);
    bool ok = dataset != NULL;
    if (ok) *dataset = (Dataset){layout, .position = -1, .file = -1};
    for (int f = 0; ok && f < layout->field_count; f++) {
        dataset->fields[f] = malloc(layout->fields[f].bytes);
        ok = dataset->fields[f] != NULL;
    }
    if (ok) return dataset;
    dataset_close(dataset);
    return (void)error_no_memory(error), NULL;
}

// To read fields it is enough to check the seal and the size, since HDF5's own structures have checksums.
bool dataset_check_shard(const Layout *layout, Shard shard, bool every_byte, Error *error) {
    ShardStatus status;
    return shard_inspect(layout, shard, every_byte ? READ_EVERY_BYTE : READ_SEAL, &status, error) &&
           (status.state == SHARD_WHOLE ||
            error_set(error, ERROR_RUN, "%.1500s is %.200s; " SEE_VERIFY,
                      layout_shard_path(layout, shard).text, shard_describe(layout, shard, &status).text));
}

bool dataset_require(const Layout *layout, Split split, int64_t count, Error *error) {
    for (int64_t number = 0; number * layout->samples_per_shard < count; number++)
        if (!dataset_check_shard(layout, layout_shard_of(layout, split, number), false, error)) return false;
    return true;
}

static bool fail_as_corrupt(const Dataset *dataset, const char *cause, Error *error) {
    return error_set(error, ERROR_RUN, "%.1500s is corrupt: %.300s; " SEE_VERIFY, dataset->path.text, cause);
}

static bool open_shard(Dataset *dataset, Shard shard, Error *error) {
    const Layout *layout = dataset->layout;
    Hdf5Scope *scope = &dataset->scope;
    dataset->path = layout_shard_path(layout, shard);
    dataset->file = open(dataset->path.text, O_RDONLY | O_CLOEXEC);
    if (dataset->file < 0) return disk_fail(error, "read", dataset->path.text);
    hdf5_enter();
    dataset->root = hdf5_open_file(scope, dataset->path.text);
    dataset->offsets.checksums = hdf5_offset(scope, hdf5_open_array(scope, dataset->root, "checksum"));
    for (int f = 0; f < layout->field_count; f++) {
        dataset->arrays[f] = hdf5_open_array(scope, dataset->root, output_path(&layout->fields[f]).text);
        if (!layout->is_compressed) dataset->offsets.fields[f] = hdf5_offset(scope, dataset->arrays[f]);
    }
    bool ok = !scope->failed || fail_as_corrupt(dataset, hdf5_cause(), error);
    hdf5_leave();
    return ok;
}

// Opens the sample's shard unless that is open, and sets `row`.
static bool seek(Dataset *dataset, Split split, int64_t index, bool every_byte, Error *error) {
    const Layout *layout = dataset->layout;
    if (index < 0 || index >= layout->samples[split])
        return error_set(error, ERROR_USAGE, "the dataset has no %s sample %" PRId64, split_names[split],
                         index);
    int64_t position = layout_position(layout, split, index / layout->samples_per_shard);
    dataset->row = index % layout->samples_per_shard;
    if (position == dataset->position && (dataset->is_verified || !every_byte)) return true;
    close_shard(dataset);
    Shard shard = layout_shard(layout, position);
    if (!dataset_check_shard(layout, shard, every_byte, error) || !open_shard(dataset, shard, error))
        return false;
    dataset->position = position;
    dataset->is_verified = every_byte;
    return true;
}

static bool read_row(const Dataset *dataset, int64_t offset, void *bytes, size_t length, Error *error) {
    int64_t got = disk_read_at(dataset->file, bytes, length, offset + dataset->row * (int64_t)length);
    if (got < 0) return disk_fail(error, "read", dataset->path.text);
    return got == (int64_t)length || fail_as_corrupt(dataset, "it ends early", error);
}

static bool read_chunk(Dataset *dataset, int f, const Chunking *chunking, Chunk chunk, Error *error) {
    hid_t array = dataset->arrays[f];
    hsize_t length = 0;
    uint32_t skipped_filters = 0;
    hdf5_enter();
    bool found = H5Dget_chunk_storage_size(array, chunk.corner, &length) >= 0 && length > 0 &&
                 length <= 2 * chunking->chunk_bytes + 1024;
    void *packed = found ? malloc(length) : NULL;
#if H5_VERSION_GE(2, 0, 0)
    bool read = packed && H5Dread_chunk2(array, H5P_DEFAULT, chunk.corner, &skipped_filters, packed,
                                         &(size_t){length}) >= 0;
#else
    bool read = packed && H5Dread_chunk(array, H5P_DEFAULT, chunk.corner, &skipped_filters, packed) >= 0;
#endif
    hdf5_leave();
    if (found && !packed) return error_no_memory(error);
    bool ok = read && packer_unpack(&dataset->packer, chunking, chunk, packed, length, dataset->fields[f]);
    free(packed);
    return ok || fail_as_corrupt(dataset, "a chunk cannot be unpacked", error);
}

static bool read_field(Dataset *dataset, int f, Error *error) {
    const Output *field = &dataset->layout->fields[f];
    if (!dataset->layout->is_compressed)
        return read_row(dataset, dataset->offsets.fields[f], dataset->fields[f], field->bytes, error);
    Chunking chunking = chunking_of(dataset->layout->dtype, field);
    for (int64_t c = 0; c < chunking.per_sample; c++)
        if (!read_chunk(dataset, f, &chunking, chunking_chunk(&chunking, dataset->row, c), error))
            return false;
    return true;
}

bool dataset_read(Dataset *dataset, Split split, int64_t index, StoredSample *sample, Error *error) {
    uint32_t crc = 0;
    *sample = (StoredSample){0};
    if (!seek(dataset, split, index, false, error)) return false;
    for (int f = 0; f < dataset->layout->field_count; f++) {
        if (!read_field(dataset, f, error)) return false;
        sample->fields[f] = dataset->fields[f];
        crc = libdeflate_crc32(crc, dataset->fields[f], dataset->layout->fields[f].bytes);
    }
    if (!read_row(dataset, dataset->offsets.checksums, &sample->checksum, sizeof crc, error)) return false;
    sample->matches = crc == sample->checksum;
    return true;
}

bool dataset_sample(Dataset *dataset, Split split, int64_t index, const void *fields[MAX_OUTPUTS],
                    Error *error) {
    StoredSample sample;
    if (!dataset_read(dataset, split, index, &sample, error)) return false;
    memcpy((void *)fields, (const void *)sample.fields, sizeof sample.fields);
    return sample.matches ||
           fail_as_corrupt(
               dataset,
               path_printf("%s sample %" PRId64 " fails its checksum", split_names[split], index).text,
               error);
}

// The sample's `count` values in an array whose first axis is the samples'. Texts are allocated by HDF5.
static bool read_record(Dataset *dataset, const char *path, bool is_text, void *values, size_t count,
                        Error *error) {
    Hdf5Scope scope = {0};
    hsize_t start[H5S_MAX_RANK] = {(hsize_t)dataset->row}, sizes[H5S_MAX_RANK] = {0};
    hdf5_enter();
    hid_t array = hdf5_open_array(&scope, dataset->root, path);
    hid_t wanted = hdf5_space(&scope, (Extent){1, {count}}), space = hdf5_keep(&scope, H5Dget_space(array));
    hid_t type = is_text ? hdf5_text_type(&scope) : H5T_NATIVE_DOUBLE;
    hdf5_check(&scope, H5Sget_simple_extent_dims(space, sizes, NULL));
    sizes[0] = 1;
    hdf5_check(&scope, H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, sizes, NULL));
    hdf5_check(&scope, H5Dread(array, type, wanted, space, H5P_DEFAULT, values));
    bool ok = hdf5_scope_close(&scope) || fail_as_corrupt(dataset, hdf5_cause(), error);
    hdf5_leave();
    return ok;
}

bool dataset_parameters(Dataset *dataset, Split split, int64_t index, Text *parameters, Error *error) {
    char *json = NULL;
    bool ok = seek(dataset, split, index, true, error) &&
              read_record(dataset, "parameters", true, (void *)&json, 1, error);
    if (json) text_add(parameters, json);
    hdf5_enter();
    (void)H5free_memory(json);
    hdf5_leave();
    return ok && (!parameters->failed || error_no_memory(error));
}

bool dataset_numbers(Dataset *dataset, Split split, int64_t index, const char *path, double *values,
                     size_t count, Error *error) {
    return seek(dataset, split, index, true, error) &&
           read_record(dataset, path, false, values, count, error);
}

bool dataset_family(Dataset *dataset, Split split, int64_t index, int families, int32_t *family,
                    Error *error) {
    double number = 0;
    if (!dataset_numbers(dataset, split, index, "family", &number, 1, error)) return false;
    if (!(number >= 0 && number < families))
        return fail_as_corrupt(dataset, "a sample is of no family of the dataset", error);
    *family = (int32_t)number;
    return true;
}
