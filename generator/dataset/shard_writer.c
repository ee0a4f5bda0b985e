#include "generator/dataset/shard_writer.h"

#include "generator/base/crc.h"
#include "generator/dataset/chunks.h"
#include "generator/dataset/skeleton.h"
#include "generator/run/executor.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

struct ShardWriter {
    const Folder *folder;
    Skeleton skeleton;
    Path path, temporary;
    int file;
    atomic_bool is_lost; // another run took this one for dead, and removed the file
    Moments *moments;    // [sample][channel], to be summed in an order that no thread affects
    Monitor turn;
    int64_t next_row; // whose chunks go in next
};

static int64_t field_end(const Skeleton *skeleton, int f) {
    return skeleton->field_at[f] + skeleton->shard.count * (int64_t)skeleton->layout->fields[f].bytes;
}

// Reserves the file's room, so that a full disk shows before the solving. On tmpfs that would only cost time.
// posix_fallocate is no use, as it writes the whole file where the file system cannot reserve.
static bool reserve(const ShardWriter *writer) {
    const Layout *layout = writer->skeleton.layout;
    struct statfs system;
    if (layout->is_compressed || (fstatfs(writer->file, &system) == 0 && system.f_type == TMPFS_MAGIC))
        return true;
    if (fallocate(writer->file, 0, 0, field_end(&writer->skeleton, layout->field_count - 1)) == 0)
        return true;
    return errno != ENOSPC && errno != EDQUOT && errno != EFBIG;
}

static bool start(ShardWriter *writer, Error *error) {
    Skeleton *skeleton = &writer->skeleton;
    size_t rows = (size_t)skeleton->shard.count;
    skeleton->records = calloc(rows, sizeof(SampleRecord));
    skeleton->frame_crcs =
        calloc(rows * (size_t)layout_checked_frames(skeleton->layout) + 1, sizeof(uint32_t));
    writer->moments = calloc(rows, (size_t)skeleton->layout->channel_count * sizeof(Moments));
    if (!skeleton->records || !skeleton->frame_crcs || !writer->moments) return error_no_memory(error);
    hdf5_enter();
    skeleton->root = hdf5_create_file(&skeleton->scope, writer->temporary.text);
    // HDF5 looks the new file up by name, and reports no errno if another run has just removed it.
    bool has_vanished = skeleton->scope.failed && disk_is_gone(errno) && !disk_exists(writer->temporary.text);
    if (!skeleton->scope.failed) skeleton_begin(skeleton);
    hdf5_leave();
    if (has_vanished) return disk_fail_with(error, "write", writer->path.text, ENOENT);
    if (skeleton->scope.failed) return hdf5_fail(error, writer->path.text);
    writer->file = open(writer->temporary.text, O_RDWR | O_CLOEXEC);
    return (writer->file >= 0 && reserve(writer)) || disk_fail(error, "write", writer->path.text);
}

ShardWriter *shard_writer_create(const Folder *folder, Shard shard, Error *error) {
    const Layout *layout = &folder->layout;
    ShardWriter *writer = malloc(sizeof *writer);
    if (!writer) return (void)error_no_memory(error), NULL;
    *writer = (ShardWriter){
        folder, {layout, shard}, layout_shard_path(layout, shard), .file = -1, .turn = MONITOR_START};
    Label number = label_printf("%lld", (long long)shard.number);
    writer->temporary = owner_temporary(&folder->self, layout_folder(layout, shard.split).text, number.text);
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
    if (sink >= 0)
        (void)dup3(sink, *(int *)descriptor, O_CLOEXEC); // should this fail, closing may still work
    disk_close(sink);
}

void shard_writer_destroy(ShardWriter *writer) {
    if (!writer) return;
    Skeleton *skeleton = &writer->skeleton;
    if (skeleton->scope.handle_count) {
        hdf5_enter();
        discard_further_writes(skeleton->root);
        (void)hdf5_scope_close(&skeleton->scope);
        hdf5_leave();
    }
    disk_close(writer->file);
    if (writer->temporary.text[0]) (void)unlink(writer->temporary.text); // or else the next run does
    for (int64_t row = 0; skeleton->records && row < skeleton->shard.count; row++)
        free(skeleton->records[row].parameters);
    free(skeleton->records);
    free(skeleton->frame_crcs);
    free(writer->moments);
    free(writer);
}

typedef struct {
    int field;
    Chunk chunk;
    void *bytes;
    size_t length;
} Packed;

// The work on one batch is a job. Its first items each record a sample, and the others store the values:
// one item for each chunk, or without compression one for all.
typedef struct {
    ShardWriter *writer;
    const Worker *worker;
    const void *const *fields;
    int64_t row, samples, chunk_count;
    Packed *chunks;
    double *seconds;
} Put;

static bool record_sample(const Put *put, int sample, Error *error) {
    Skeleton *skeleton = &put->writer->skeleton;
    const Layout *layout = skeleton->layout;
    int64_t row = put->row + sample;
    SampleRecord *record = &skeleton->records[row];
    int frames = layout_checked_frames(layout);
    Digest digest;
    worker_digest(put->worker, put->fields, sample, &digest,
                  frames ? skeleton->frame_crcs + row * frames : NULL);
    for (int c = 0; c < layout->channel_count; c++)
        put->writer->moments[row * layout->channel_count + c] =
            digest.moments[layout->channels[c].field][layout->channels[c].component];
    memcpy(record->crcs, digest.crcs, sizeof record->crcs);
    memcpy(record->scalars, put->worker->book.recipes[sample].scalars, sizeof record->scalars);
    record->parameters = strdup(put->worker->parameters[sample]);
    return record->parameters || error_no_memory(error);
}

static bool write_plain(const Put *put, Error *error) {
    enum { WORTH_FLUSHING = 1 << 18 };
    const ShardWriter *writer = put->writer;
    const Layout *layout = writer->skeleton.layout;
    double began = clock_now();
    for (int f = 0; f < layout->field_count; f++) {
        int64_t each = (int64_t)layout->fields[f].bytes, bytes = put->samples * each;
        int64_t offset = writer->skeleton.field_at[f] + put->row * each;
        if (!disk_write_at(writer->file, put->fields[f], (size_t)bytes, offset))
            return disk_fail(error, "write", writer->path.text);
        // This is only a hint to start the disk now; fsync reports any failure.
        if (bytes >= WORTH_FLUSHING)
            (void)sync_file_range(writer->file, offset, bytes, SYNC_FILE_RANGE_WRITE);
    }
    *put->seconds += clock_now() - began;
    return true;
}

static bool pack_chunk(const Put *put, Packed *packed, Packer *packer, Error *error) {
    if (stop_requested(put->writer->folder->stop)) return error_stopped(error);
    size_t sample = (size_t)packed->chunk.corner[0] - (size_t)put->row;
    size_t offset = sample * put->writer->skeleton.layout->fields[packed->field].bytes;
    packed->bytes = packer_pack(packer, &packed->chunk, (const char *)put->fields[packed->field] + offset,
                                &packed->length);
    return packed->bytes || error_no_memory(error);
}

static bool do_items(void *context, Worker *helper, int64_t first, int count, Error *error) {
    (void)helper;
    const Put *put = context;
    SCOPED(packer_free) Packer packer = {0};
    bool ok = true;
    for (int64_t item = first; ok && item < first + count; item++)
        ok = item < put->samples ? record_sample(put, (int)item, error)
             : put->chunks       ? pack_chunk(put, &put->chunks[item - put->samples], &packer, error)
                                 : write_plain(put, error);
    return ok;
}

static bool list_chunks(Put *put, Error *error) {
    const Layout *layout = put->writer->skeleton.layout;
    int64_t counts[MAX_OUTPUTS], per_sample = 0;
    for (int f = 0; f < layout->field_count; f++)
        per_sample += counts[f] = chunk_of(layout->dtype, &layout->fields[f], 0, 0).per_sample;
    put->chunks = calloc((size_t)(per_sample * put->samples + 1), sizeof *put->chunks);
    if (!put->chunks) return error_no_memory(error);
    for (int64_t row = put->row; row < put->row + put->samples; row++)
        for (int f = 0; f < layout->field_count; f++)
            for (int64_t c = 0; c < counts[f]; c++)
                put->chunks[put->chunk_count++] =
                    (Packed){f, chunk_of(layout->dtype, &layout->fields[f], row, c)};
    return true;
}

// A chunk's place in the file depends on those before it, so batches take turns in the order of their
// samples.
static bool write_chunks(const Put *put, Error *error) {
    ShardWriter *writer = put->writer;
    monitor_enter(&writer->turn);
    while (writer->next_row != put->row && !stop_requested(writer->folder->stop) && !writer->is_lost)
        monitor_wait(&writer->turn, POLL_SECONDS);
    bool has_turn = writer->next_row == put->row, ok = has_turn;
    double began = clock_now();
    hdf5_enter();
    for (int64_t c = 0; ok && c < put->chunk_count; c++) {
        const Packed *packed = &put->chunks[c];
        ok = H5Dwrite_chunk(writer->skeleton.arrays[packed->field], H5P_DEFAULT, 0, packed->chunk.corner,
                            packed->length, packed->bytes) >= 0;
    }
    hdf5_leave();
    *put->seconds += clock_now() - began;
    if (ok) writer->next_row += put->samples;
    monitor_wake(&writer->turn);
    monitor_leave(&writer->turn);
    return has_turn ? ok || hdf5_fail(error, writer->path.text) : writer->is_lost || error_stopped(error);
}

// A worker that has several threads to itself shares the items among them.
bool shard_writer_put(ShardWriter *writer, const Worker *worker, const void *const fields[MAX_OUTPUTS],
                      double *seconds, Error *error) {
    const double bytes_a_thread = 1 << 20, pieces_a_thread = 8;
    const Layout *layout = writer->skeleton.layout;
    if (writer->is_lost) return true;
    Put put = {writer,
               worker,
               fields,
               worker->range.first - writer->skeleton.shard.first,
               worker->range.count,
               .seconds = seconds};
    if (layout->is_compressed && !list_chunks(&put, error)) return false;
    int64_t items = put.samples + (put.chunks ? put.chunk_count : 1);
    int threads = (int)fmin(ceil((double)worker->hardware->threads / worker->hardware->worker_count),
                            1 + (double)put.samples * layout_sample_bytes(layout) / bytes_a_thread);
    Job job = {do_items, &put, items, (int)ceil((double)items / threads / pieces_a_thread)};
    bool ok = (threads > 1 ? executor_run(NULL, threads, job, error)
                           : do_items(&put, NULL, 0, (int)items, error)) &&
              (!put.chunks || write_chunks(&put, error));
    for (int64_t c = 0; put.chunks && c < put.chunk_count; c++) free(put.chunks[c].bytes);
    free(put.chunks);
    if (!ok && disk_is_gone(error->system_error)) writer->is_lost = true;
    return ok || writer->is_lost;
}

// The CRC of all that follows the seal. Uncompressed outputs are not read back, since their CRCs are known.
static bool measure_tail(const ShardWriter *writer, Seal *seal) {
    const Skeleton *skeleton = &writer->skeleton;
    int64_t at = skeleton->seal_at + SEAL_BYTES;
    for (int f = 0; f < skeleton->layout->field_count; f++) {
        if (skeleton->field_at[f] < at)
            continue; // it is compressed, or so small that it lies in an earlier gap
        if (!crc_add_file(&seal->tail_crc, writer->file, at, skeleton->field_at[f])) return false;
        uint32_t shift = crc_shift(skeleton->layout->fields[f].bytes);
        for (int64_t row = 0; row < skeleton->shard.count; row++)
            seal->tail_crc = crc_join(seal->tail_crc, skeleton->records[row].crcs[f], shift);
        at = field_end(skeleton, f);
    }
    return crc_add_file(&seal->tail_crc, writer->file, at, seal->bytes);
}

static bool write_seal(const ShardWriter *writer, Seal *seal) {
    const Skeleton *skeleton = &writer->skeleton;
    const char *split = split_names[skeleton->shard.split];
    *seal = (Seal){
        .first = skeleton->shard.first, .count = skeleton->shard.count, .moments_at = skeleton->moments_at};
    memcpy(seal->fingerprint, skeleton->layout->fingerprint, sizeof seal->fingerprint);
    memcpy(seal->split, split, strlen(split) + 1);
    seal->moments_crc =
        libdeflate_crc32(0, skeleton->moments, (size_t)skeleton->layout->channel_count * sizeof(Moments));
    seal->bytes = lseek(writer->file, 0, SEEK_END);
    if (seal->bytes < 0 || !crc_add_file(&seal->head_crc, writer->file, 0, skeleton->seal_at) ||
        !measure_tail(writer, seal))
        return false;
    char text[SEAL_BYTES];
    seal_format(seal, text);
    return disk_write_at(writer->file, text, sizeof text, skeleton->seal_at);
}

static bool finish_file(ShardWriter *writer, Seal *seal, Error *error) {
    Skeleton *skeleton = &writer->skeleton;
    for (int64_t row = 0; row < skeleton->shard.count; row++)
        moments_add(skeleton->layout, skeleton->moments,
                    writer->moments + row * skeleton->layout->channel_count);
    hdf5_enter();
    bool ok = skeleton_finish(skeleton, error) &&
              ((!skeleton->scope.failed && hdf5_scope_close(&skeleton->scope)) ||
               hdf5_fail(error, writer->path.text));
    hdf5_leave();
    if (!ok) return false;
    if (!write_seal(writer, seal) || fsync(writer->file) != 0)
        return disk_fail(error, "write", writer->path.text);
    int file = writer->file;
    writer->file = -1;
    return close(file) == 0 || disk_fail(error, "write", writer->path.text);
}

bool shard_writer_publish(ShardWriter *writer, int64_t *bytes, Error *error) {
    Seal seal;
    *bytes = 0;
    if (writer->is_lost) return true;
    if (!finish_file(writer, &seal, error) || !folder_check(writer->folder, SAME_OR_EXTENDED, error) ||
        !disk_publish(writer->temporary.text, writer->path.text, KEEP_FIRST, error))
        return disk_is_gone(error->system_error);
    writer->temporary.text[0] = '\0';
    *bytes = seal.bytes;
    return true;
}
