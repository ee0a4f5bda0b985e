#include "generator/dataset/dataset.h"

#include "generator/dataset/shard.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libdeflate.h>
#include <stdlib.h>

#define SEE_VERIFY "`gen verify` says how to mend the dataset"

static void close_shard(Dataset *dataset) {
    if (!dataset->shard.count) return;
    hdf5_enter();
    (void)hdf5_scope_close(&dataset->scope);
    hdf5_leave();
    disk_close(dataset->file);
    dataset->scope.failed = false;
    dataset->shard.count = 0;
}

void dataset_close(Dataset *dataset) {
    close_shard(dataset);
    packer_free(&dataset->packer);
    for (int f = 0; f < MAX_OUTPUTS; f++) free(dataset->fields[f]);
}

// To read outputs it is enough to check the seal and the size, since HDF5's own structures have checksums.
bool dataset_check_shard(const Layout *layout, Shard shard, bool every_byte, Error *error) {
    ShardStatus status;
    return shard_inspect(layout, shard, every_byte ? READ_EVERY_BYTE : READ_SEAL, &status, error) &&
           (status.state == SHARD_WHOLE ||
            error_set(error, ERROR_RUN, "%.1500s is %.200s; " SEE_VERIFY,
                      layout_shard_path(layout, shard).text, shard_describe(layout, shard, &status).text));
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
    dataset->shard = shard;
    hdf5_enter();
    dataset->root = hdf5_open_file(scope, dataset->path.text);
    dataset->checksums_at = hdf5_offset(scope, hdf5_open_array(scope, dataset->root, "checksum"));
    for (int f = 0; f < layout->field_count; f++) {
        dataset->arrays[f] = hdf5_open_array(scope, dataset->root, output_path(&layout->fields[f]).text);
        if (!layout->is_compressed) dataset->field_at[f] = hdf5_offset(scope, dataset->arrays[f]);
    }
    hdf5_leave();
    return !scope->failed || fail_as_corrupt(dataset, hdf5_cause(), error);
}

// Opens the sample's shard unless that is open, and sets `row`.
static bool seek(Dataset *dataset, Split split, int64_t index, bool every_byte, Error *error) {
    const Layout *layout = dataset->layout;
    if (index < 0 || index >= layout->samples[split])
        return error_set(error, ERROR_USAGE, "the dataset has no %s sample %" PRId64, split_names[split],
                         index);
    Shard shard = layout_shard_of(layout, split, index / layout->samples_per_shard);
    dataset->row = index - shard.first;
    bool is_open =
        dataset->shard.count && dataset->shard.position == shard.position && !dataset->scope.failed;
    if (is_open && (dataset->is_verified || !every_byte)) return true;
    close_shard(dataset);
    dataset->is_verified = every_byte;
    return dataset_check_shard(layout, shard, every_byte, error) && open_shard(dataset, shard, error);
}

static bool read_row(const Dataset *dataset, int64_t offset, void *bytes, size_t length, Error *error) {
    int64_t got = disk_read_at(dataset->file, bytes, length, offset + dataset->row * (int64_t)length);
    if (got < 0) return disk_fail(error, "read", dataset->path.text);
    return got == (int64_t)length || fail_as_corrupt(dataset, "it ends early", error);
}

static bool read_chunk(Dataset *dataset, int f, Chunk chunk, Error *error) {
    hid_t array = dataset->arrays[f];
    hsize_t length = 0;
    uint32_t skipped_filters = 0;
    hdf5_enter();
    bool found = H5Dget_chunk_storage_size(array, chunk.corner, &length) >= 0 && length > 0 &&
                 length <= 2 * chunk.room + 1024;
    void *packed = found ? malloc(length) : NULL;
#if H5_VERSION_GE(2, 0, 0)
    bool read = packed && H5Dread_chunk2(array, H5P_DEFAULT, chunk.corner, &skipped_filters, packed,
                                         &(size_t){length}) >= 0;
#else
    bool read = packed && H5Dread_chunk(array, H5P_DEFAULT, chunk.corner, &skipped_filters, packed) >= 0;
#endif
    hdf5_leave();
    if (found && !packed) return error_no_memory(error);
    bool ok = read && packer_unpack(&dataset->packer, &chunk, packed, length, dataset->fields[f]);
    free(packed);
    return ok || fail_as_corrupt(dataset, "a chunk cannot be unpacked", error);
}

static bool read_output(Dataset *dataset, int f, Error *error) {
    const Layout *layout = dataset->layout;
    const Output *output = &layout->fields[f];
    if (!dataset->fields[f]) dataset->fields[f] = malloc(output->bytes);
    if (!dataset->fields[f]) return error_no_memory(error);
    if (!layout->is_compressed)
        return read_row(dataset, dataset->field_at[f], dataset->fields[f], output->bytes, error);
    for (int64_t c = 0, count = chunk_of(layout->dtype, output, 0, 0).per_sample; c < count; c++)
        if (!read_chunk(dataset, f, chunk_of(layout->dtype, output, dataset->row, c), error)) return false;
    return true;
}

bool dataset_read(Dataset *dataset, Split split, int64_t index, Error *error) {
    uint32_t crc = 0;
    if (!seek(dataset, split, index, false, error)) return false;
    for (int f = 0; f < dataset->layout->field_count; f++) {
        if (!read_output(dataset, f, error)) return false;
        crc = libdeflate_crc32(crc, dataset->fields[f], dataset->layout->fields[f].bytes);
    }
    if (!read_row(dataset, dataset->checksums_at, &dataset->checksum, sizeof crc, error)) return false;
    dataset->matches = crc == dataset->checksum;
    return true;
}

bool dataset_sample(Dataset *dataset, Split split, int64_t index, const void *fields[MAX_OUTPUTS],
                    Error *error) {
    if (!dataset_read(dataset, split, index, error)) return false;
    for (int f = 0; f < MAX_OUTPUTS; f++) fields[f] = dataset->fields[f];
    if (dataset->matches) return true;
    Path cause = path_printf("%s sample %" PRId64 " fails its checksum", split_names[split], index);
    return fail_as_corrupt(dataset, cause.text, error);
}

// The array's row must hold `bytes` bytes, which this reads in the array's own type. HDF5 allocates a text.
static bool read_record(Dataset *dataset, Split split, int64_t index, const char *path, H5T_class_t kind,
                        void *values, size_t bytes, Error *error) {
    if (!seek(dataset, split, index, true, error)) return false;
    Hdf5Scope scope = {0};
    hdf5_enter();
    hid_t array = hdf5_open_array(&scope, dataset->root, path), type = hdf5_keep(&scope, H5Dget_type(array));
    hid_t wanted = 0, row = hdf5_select_row(&scope, array, dataset->row, &wanted);
    bool fits = H5Tget_class(type) == kind &&
                (size_t)H5Sget_simple_extent_npoints(wanted) * H5Tget_size(type) == bytes;
    hdf5_check(&scope, fits ? H5Dread(array, kind == H5T_STRING ? hdf5_text_type(&scope) : type, wanted, row,
                                      H5P_DEFAULT, values)
                            : -1);
    bool ok = hdf5_scope_close(&scope);
    hdf5_leave();
    return ok || fail_as_corrupt(dataset, hdf5_cause(), error);
}

bool dataset_parameters(Dataset *dataset, Split split, int64_t index, Text *parameters, Error *error) {
    char *json = NULL;
    bool ok = read_record(dataset, split, index, "parameters", H5T_STRING, (void *)&json, sizeof json, error);
    text_cut(parameters, 0);
    if (json) text_add(parameters, json);
    hdf5_enter();
    (void)H5free_memory(json);
    hdf5_leave();
    return ok && (!parameters->failed || error_no_memory(error));
}

bool dataset_numbers(Dataset *dataset, Split split, int64_t index, const char *path, void *values,
                     size_t bytes, Error *error) {
    return read_record(dataset, split, index, path, H5T_FLOAT, values, bytes, error);
}

bool dataset_family(Dataset *dataset, Split split, int64_t index, int families, int32_t *family,
                    Error *error) {
    return read_record(dataset, split, index, "family", H5T_INTEGER, family, sizeof *family, error) &&
           ((*family >= 0 && *family < families) ||
            fail_as_corrupt(dataset, "a sample is of no family of the dataset", error));
}
