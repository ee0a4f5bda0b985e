#include "generator/dataset/shard_writer.h"

#include "generator/base/crc.h"
#include "generator/base/hdf5_guard.h"
#include "generator/base/parallel.h"
#include "generator/base/waiting.h"
#include "generator/dataset/chunks.h"
#include "generator/dataset/identity.h"
#include "generator/dataset/moments.h"
#include "generator/dataset/skeleton.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

struct ShardWriter {
    const Layout *layout;
    Shard shard;
    const int *stop;
    Path path, temporary;
    int file;
    bool is_lost; // another run took this one for dead, and removed the file

    Hdf5Scope scope;
    hid_t root, arrays[MAX_OUTPUTS];
    Offsets offsets;

    // For each sample.
    char **parameters;
    Scalars *scalars;
    uint32_t (*field_crcs)[MAX_OUTPUTS];
    uint32_t *frame_crcs;
    Moments *moments;

    Monitor turn;
    int64_t next_row; // whose chunks go in next
};

static bool fail_in_hdf5(const ShardWriter *writer, Error *error) {
    disk_describe(error, "write", writer->path.text, hdf5_errno(), hdf5_cause());
    return false;
}

static bool is_lost(const ShardWriter *writer) {
    return __atomic_load_n(&writer->is_lost, __ATOMIC_RELAXED);
}

static bool lay_out(ShardWriter *writer, Error *error) {
    const Layout *layout = writer->layout;
    hdf5_enter();
    writer->root = hdf5_create_file(&writer->scope, writer->temporary.text);
    // HDF5 looks the new file up by name, and keeps the reason to itself if another run has just removed it.
    if (writer->scope.failed && disk_is_gone(errno) && !disk_exists(writer->temporary.text)) {
        hdf5_leave();
        return disk_fail_with(error, "write", writer->path.text, ENOENT);
    }
    error->kind = ERROR_NONE;
    if (!writer->scope.failed) {
        Hdf5Scope parts = {0};
        writer->offsets = skeleton_build(&parts, writer->root, layout, writer->shard, error);
        if (!hdf5_scope_close(&parts)) writer->scope.failed = true;
    }
    for (int f = 0; writer->layout->is_compressed && f < layout->field_count; f++)
        writer->arrays[f] =
            hdf5_open_array(&writer->scope, writer->root, output_path(&layout->fields[f]).text);
    bool ok = !writer->scope.failed || (error->kind == ERROR_NONE && fail_in_hdf5(writer, error));
    hdf5_leave();
    return ok;
}

static int64_t field_end(const ShardWriter *writer, int f) {
    return writer->offsets.fields[f] + writer->shard.count * (int64_t)writer->layout->fields[f].bytes;
}

// Reserves the file's room, so that a full disk shows before the solving. On tmpfs that would only cost time.
// posix_fallocate is no use, as it writes the whole file where the file system cannot reserve.
static bool reserve(const ShardWriter *writer) {
    struct statfs system;
    if (writer->layout->is_compressed ||
        (fstatfs(writer->file, &system) == 0 && system.f_type == TMPFS_MAGIC))
        return true;
    if (fallocate(writer->file, 0, 0, field_end(writer, writer->layout->field_count - 1)) == 0) return true;
    return errno != ENOSPC && errno != EDQUOT && errno != EFBIG;
}

static bool start(ShardWriter *writer, Error *error) {
    size_t rows = (size_t)writer->shard.count;
    writer->parameters = calloc(rows, sizeof *writer->parameters);
    writer->scalars = calloc(rows, sizeof *writer->scalars);
    writer->field_crcs = calloc(rows, sizeof *writer->field_crcs);
    writer->frame_crcs = calloc(rows * (size_t)layout_checked_frames(writer->layout) + 1, sizeof(uint32_t));
    writer->moments = calloc(rows, (size_t)writer->layout->channel_count * sizeof *writer->moments);
    if (!writer->parameters || !writer->scalars || !writer->field_crcs || !writer->frame_crcs ||
        !writer->moments)
        return error_no_memory(error);
    if (!lay_out(writer, error)) return false;
    writer->file = open(writer->temporary.text, O_RDWR | O_CLOEXEC);
    return (writer->file >= 0 && reserve(writer)) || disk_fail(error, "write", writer->path.text);
}

ShardWriter *shard_writer_create(const Layout *layout, Shard shard, const char *owner, const int *stop,
                                 Error *error) {
    ShardWriter *writer = malloc(sizeof *writer);
    if (!writer) return (void)error_no_memory(error), NULL;
    Path tag = path_printf("%lld", (long long)shard.number);
    *writer = (ShardWriter){
        .layout = layout,
        .shard = shard,
        .stop = stop,
        .path = layout_shard_path(layout, shard),
        .temporary = disk_temporary(layout_folder(layout, shard.split).text, owner, tag.text),
        .file = -1,
        .turn = MONITOR_START,
    };
    if (start(writer, error)) return writer;
    shard_writer_destroy(writer);
    return NULL;
}

// RHEL 8's HDF5 1.10.5 crashes if it cannot write while closing, as on a full disk. So the last writes to a
// file that is being abandoned go to /dev/null.
static void discard_further_writes(hid_t file) {
    void *descriptor = NULL;
    if (H5_VERSION_GE(1, 10, 8) || H5Fget_vfd_handle(file, H5P_DEFAULT, &descriptor) < 0) return;
    int sink = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (sink >= 0) (void)dup3(sink, *(int *)descriptor, O_CLOEXEC); // or else closing takes its chance
    disk_close(sink);
}

void shard_writer_destroy(ShardWriter *writer) {
    if (!writer) return;
    if (writer->scope.handle_count) {
        hdf5_enter();
        discard_further_writes(writer->root);
        (void)hdf5_scope_close(&writer->scope);
        hdf5_leave();
    }
    disk_close(writer->file);
    if (writer->temporary.text[0]) (void)unlink(writer->temporary.text); // or else the next run does
    for (int64_t row = 0; writer->parameters && row < writer->shard.count; row++)
        free(writer->parameters[row]);
    free((void *)writer->parameters);
    free(writer->scalars);
    free(writer->field_crcs);
    free(writer->frame_crcs);
    free(writer->moments);
    free(writer);
}

typedef struct {
    int field;
    Chunk chunk;
    void *bytes;
    size_t length;
} Packed;

// The work on one batch.
typedef struct {
    ShardWriter *writer;
    const SolvedRows *batch;
    double write_seconds;
    Chunking chunkings[MAX_OUTPUTS];
    Packer packers[MAX_MEMBERS];
    Packed *packed;
    int64_t packed_count;
} BatchWrite;

static const void *sample_field(const BatchWrite *put, int sample, int f) {
    return (const char *)put->batch->fields[f] + (size_t)sample * put->writer->layout->fields[f].bytes;
}

static bool digest(const BatchWrite *put, int sample, Error *error) {
    ShardWriter *writer = put->writer;
    const Layout *layout = writer->layout;
    int64_t row = put->batch->row + sample;
    int frames = layout_checked_frames(layout);
    Digest found;
    worker_digest(put->batch->worker, put->batch->fields, sample, &found,
                  frames ? writer->frame_crcs + row * frames : NULL);
    memcpy(writer->field_crcs[row], found.crcs, sizeof found.crcs);
    for (int c = 0; c < layout->channel_count; c++)
        writer->moments[row * layout->channel_count + c] =
            found.moments[layout->channels[c].field][layout->channels[c].component];
    memcpy(writer->scalars[row].of, put->batch->worker->book.recipes[sample].scalars, sizeof(Scalars));
    writer->parameters[row] = strdup(put->batch->worker->parameters[sample]);
    return writer->parameters[row] || error_no_memory(error);
}

static bool write_plain(BatchWrite *put, Error *error) {
    enum { WORTH_FLUSHING = 1 << 18 };
    const ShardWriter *writer = put->writer;
    double began = clock_now();
    for (int f = 0; f < writer->layout->field_count; f++) {
        int64_t each = (int64_t)writer->layout->fields[f].bytes, bytes = put->batch->count * each;
        int64_t offset = writer->offsets.fields[f] + put->batch->row * each;
        if (!disk_write_at(writer->file, put->batch->fields[f], (size_t)bytes, offset))
            return disk_fail(error, "write", writer->path.text);
        // Only a hint to start the disk now; fsync reports any failure.
        if (bytes >= WORTH_FLUSHING)
            (void)sync_file_range(writer->file, offset, bytes, SYNC_FILE_RANGE_WRITE);
    }
    put->write_seconds = clock_now() - began;
    return true;
}

static bool plain_task(void *context, int64_t item, int member, Error *error) {
    (void)member;
    return item == 0 ? write_plain(context, error) : digest(context, (int)item - 1, error);
}

static bool compressed_task(void *context, int64_t item, int member, Error *error) {
    BatchWrite *put = context;
    if (stop_requested(put->writer->stop)) return error_stopped(error);
    if (item < put->batch->count) return digest(put, (int)item, error);
    Packed *packed = &put->packed[item - put->batch->count];
    const void *field =
        sample_field(put, (int)((int64_t)packed->chunk.corner[0] - put->batch->row), packed->field);
    packed->bytes = packer_pack(&put->packers[member], &put->chunkings[packed->field], packed->chunk, field,
                                &packed->length);
    return packed->bytes || error_no_memory(error);
}

static bool list_chunks(BatchWrite *put, Error *error) {
    const Layout *layout = put->writer->layout;
    int64_t per_sample = 0;
    for (int f = 0; f < layout->field_count; f++) {
        put->chunkings[f] = chunking_of(layout->dtype, &layout->fields[f]);
        per_sample += put->chunkings[f].per_sample;
    }
    put->packed = calloc((size_t)(per_sample * put->batch->count + 1), sizeof *put->packed);
    if (!put->packed) return error_no_memory(error);
    for (int64_t row = put->batch->row; row < put->batch->row + put->batch->count; row++)
        for (int f = 0; f < layout->field_count; f++)
            for (int64_t c = 0; c < put->chunkings[f].per_sample; c++)
                put->packed[put->packed_count++] = (Packed){f, chunking_chunk(&put->chunkings[f], row, c)};
    return true;
}

// A chunk's place in the file depends on those before it, so they go in by sample, whatever the batches.
static bool commit_chunks(BatchWrite *put, Error *error) {
    ShardWriter *writer = put->writer;
    monitor_enter(&writer->turn);
    while (writer->next_row != put->batch->row && !stop_requested(writer->stop) && !is_lost(writer))
        monitor_wait(&writer->turn, POLL_SECONDS);
    monitor_leave(&writer->turn);
    if (stop_requested(writer->stop)) return error_stopped(error);
    if (is_lost(writer)) return true;

    double began = clock_now();
    bool ok = true;
    hdf5_enter();
    for (const Packed *packed = put->packed; ok && packed && packed < put->packed + put->packed_count;
         packed++)
        ok = H5Dwrite_chunk(writer->arrays[packed->field], H5P_DEFAULT, 0, packed->chunk.corner,
                            packed->length, packed->bytes) >= 0 ||
             fail_in_hdf5(writer, error);
    hdf5_leave();
    put->write_seconds = clock_now() - began;

    monitor_enter(&writer->turn);
    if (ok) writer->next_row += put->batch->count;
    monitor_wake(&writer->turn);
    monitor_leave(&writer->turn);
    return ok;
}

static bool put_compressed(BatchWrite *put, int threads, Error *error) {
    bool ok = list_chunks(put, error) &&
              parallel_for(put->batch->count + put->packed_count, threads, compressed_task, put, error) &&
              commit_chunks(put, error);
    for (int64_t c = 0; c < put->packed_count; c++) free(put->packed[c].bytes);
    for (int member = 0; member < MAX_MEMBERS; member++) packer_free(&put->packers[member]);
    free(put->packed);
    return ok;
}

bool shard_writer_put(ShardWriter *writer, const SolvedRows *batch, int threads, WriteSeconds *seconds,
                      Error *error) {
    enum { BYTES_PER_THREAD = 1 << 20 }; // less is not worth another thread
    size_t worth =
        1 + (size_t)batch->count * output_sample_bytes(&writer->layout->ensemble->problem) / BYTES_PER_THREAD;
    if ((size_t)threads > worth) threads = (int)worth;
    BatchWrite put = {writer, batch};
    double began = clock_now();
    bool ok = is_lost(writer) || (writer->layout->is_compressed
                                      ? put_compressed(&put, threads, error)
                                      : parallel_for(1 + batch->count, threads, plain_task, &put, error));
    if (!ok && disk_is_gone(error->system_error)) {
        __atomic_store_n(&writer->is_lost, true, __ATOMIC_RELAXED);
        ok = true;
    }
    *seconds = (WriteSeconds){.pack = clock_now() - began - put.write_seconds, .write = put.write_seconds};
    return ok;
}

static bool close_library(ShardWriter *writer, Error *error) {
    hdf5_enter();
    skeleton_record(&writer->scope, writer->root, writer->layout, writer->shard, writer->parameters,
                    writer->scalars);
    bool ok = hdf5_scope_close(&writer->scope) || fail_in_hdf5(writer, error);
    hdf5_leave();
    return ok;
}

static bool write_checksums(const ShardWriter *writer) {
    uint32_t *checksums = calloc((size_t)writer->shard.count, sizeof *checksums);
    if (!checksums) return false;
    for (int f = 0; f < writer->layout->field_count; f++) {
        uint32_t shift = crc_shift(writer->layout->fields[f].bytes);
        for (int64_t row = 0; row < writer->shard.count; row++)
            checksums[row] = crc_join(checksums[row], writer->field_crcs[row][f], shift);
    }
    size_t bytes = (size_t)writer->shard.count * sizeof *checksums;
    bool ok =
        disk_write_at(writer->file, checksums, bytes, writer->offsets.checksums) &&
        disk_write_at(writer->file, writer->frame_crcs, bytes * (size_t)layout_checked_frames(writer->layout),
                      writer->offsets.frame_checksums);
    free(checksums);
    return ok;
}

static bool write_moments(const ShardWriter *writer, Seal *seal) {
    const Layout *layout = writer->layout;
    Moments total[MAX_CHANNELS] = {0};
    size_t bytes = (size_t)layout->channel_count * sizeof *total;
    for (int64_t row = 0; row < writer->shard.count; row++)
        moments_add(layout, total, writer->moments + row * layout->channel_count);
    seal->moments_at = writer->offsets.moments;
    seal->moments_crc = libdeflate_crc32(0, total, bytes);
    return disk_write_at(writer->file, total, bytes, seal->moments_at);
}

// The CRC of all that follows the seal. Uncompressed fields are not read back, since their CRCs are known.
static bool measure_tail(const ShardWriter *writer, Seal *seal) {
    int64_t at = writer->offsets.seal + SEAL_BYTES;
    for (int f = 0; !writer->layout->is_compressed && f < writer->layout->field_count; f++) {
        if (writer->offsets.fields[f] < at) continue; // HDF5 put a tiny array in an earlier gap
        if (!crc_add_file(&seal->tail_crc, writer->file, at, writer->offsets.fields[f])) return false;
        uint32_t shift = crc_shift(writer->layout->fields[f].bytes);
        for (int64_t row = 0; row < writer->shard.count; row++)
            seal->tail_crc = crc_join(seal->tail_crc, writer->field_crcs[row][f], shift);
        at = field_end(writer, f);
    }
    return crc_add_file(&seal->tail_crc, writer->file, at, seal->bytes);
}

static bool write_seal(const ShardWriter *writer, int64_t *bytes) {
    Seal seal = {.first = writer->shard.first, .count = writer->shard.count};
    const char *split = split_names[writer->shard.split];
    memcpy(seal.fingerprint, writer->layout->fingerprint, sizeof seal.fingerprint);
    memcpy(seal.split, split, strlen(split) + 1);
    struct stat status;
    if (!write_checksums(writer) || !write_moments(writer, &seal) || fstat(writer->file, &status) != 0)
        return false;
    *bytes = seal.bytes = status.st_size;
    if (!crc_add_file(&seal.head_crc, writer->file, 0, writer->offsets.seal) || !measure_tail(writer, &seal))
        return false;
    char text[SEAL_BYTES];
    seal_format(&seal, text);
    return disk_write_at(writer->file, text, sizeof text, writer->offsets.seal);
}

static bool finish_file(ShardWriter *writer, int64_t *bytes, Error *error) {
    if (!close_library(writer, error)) return false;
    if (!write_seal(writer, bytes) || fsync(writer->file) != 0)
        return disk_fail(error, "write", writer->path.text);
    int file = writer->file;
    writer->file = -1;
    return close(file) == 0 || disk_fail(error, "write", writer->path.text);
}

bool shard_writer_publish(ShardWriter *writer, int64_t *bytes, Error *error) {
    *bytes = 0;
    if (is_lost(writer)) return true;
    if (finish_file(writer, bytes, error) && identity_check(writer->layout, SAME_OR_EXTENDED, error) &&
        disk_publish(layout_folder(writer->layout, writer->shard.split).text, writer->temporary.text,
                     writer->path.text, KEEP_FIRST, error)) {
        writer->temporary.text[0] = '\0';
        return true;
    }
    *bytes = 0;
    return disk_is_gone(error->system_error);
}
