#include "generator/dataset/shard_writer.h"

#include "generator/base/crc.h"
#include "generator/run/executor.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <math.h>
#include <stdlib.h>
#include <sys/vfs.h>
#include <unistd.h>

static int64_t output_end(const ShardWriter *writer, int o) {
    return writer->offsets[o] + writer->shard.count * (int64_t)writer->dataset->outputs[o].bytes;
}

// Reserves the file's room, so that a full disk shows before the solving. On tmpfs that would only cost time.
// posix_fallocate is no use, as it writes the whole file where the file system cannot reserve.
static bool reserve(const ShardWriter *writer) {
    struct statfs system;
    if (writer->dataset->is_compressed ||
        (fstatfs(writer->descriptor, &system) == 0 && system.f_type == TMPFS_MAGIC))
        return true;
    return fallocate(writer->descriptor, 0, 0, output_end(writer, writer->dataset->output_count - 1)) == 0 ||
           (errno != ENOSPC && errno != EDQUOT && errno != EFBIG);
}

bool shard_writer_open(ShardWriter *writer, const Folder *folder, Shard shard, Error *error) {
    const Dataset *dataset = folder->dataset;
    size_t rows = (size_t)shard.count;
    *writer = (ShardWriter){
        folder, dataset, shard, shard_path(dataset, shard), .descriptor = -1, .turn = MONITOR_START};
    writer->temporary = owner_temporary(&folder->self, dataset_split_folder(dataset, shard.split).text,
                                        label_printf("%lld", (long long)shard.number).text);
    writer->records = calloc(rows, sizeof(SampleRecord));
    writer->frame_crcs = calloc(rows * (size_t)dataset->checked_frames + 1, sizeof(uint32_t));
    writer->moments = calloc(rows, (size_t)dataset->channel_count * sizeof(Moments));
    if (!writer->records || !writer->frame_crcs || !writer->moments) return error_no_memory(error);
    hdf5_enter();
    hdf5_create_file(&writer->file, writer->temporary.text);
    // HDF5 looks the new file up by name, and reports no errno if another run has just removed it.
    bool has_vanished = writer->file.failed && disk_is_gone(errno) && !disk_exists(writer->temporary.text);
    if (!writer->file.failed) skeleton_begin(writer);
    hdf5_leave();
    if (has_vanished) return disk_fail_with(error, "write", writer->path.text, ENOENT);
    if (writer->file.failed) return hdf5_fail(error, writer->path.text);
    writer->descriptor = open(writer->temporary.text, O_RDWR | O_CLOEXEC);
    return (writer->descriptor >= 0 && reserve(writer)) || disk_fail(error, "write", writer->path.text);
}

// RHEL 8's HDF5 1.10.5 crashes if it cannot write while closing, as on a full disk. So the last writes to a
// file that is being abandoned go to /dev/null.
static void discard_further_writes(hid_t file) {
    void *descriptor = NULL;
    if (H5_VERSION_GE(1, 10, 8) || H5Fget_vfd_handle(file, H5P_DEFAULT, &descriptor) < 0) return;
    int sink = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (sink >= 0) (void)dup3(sink, *(int *)descriptor, O_CLOEXEC); // if this fails, closing may still work
    disk_close(sink);
}

void shard_writer_close(ShardWriter *writer) {
    if (writer->file.handle_count) {
        hdf5_enter();
        discard_further_writes(writer->file.root);
        (void)hdf5_close_and_leave(&writer->file);
    }
    disk_close(writer->descriptor);
    // If this fails, the next run removes it.
    if (writer->temporary.text[0]) (void)unlink(writer->temporary.text);
    for (int64_t row = 0; writer->records && row < writer->shard.count; row++)
        free(writer->records[row].parameters);
    free(writer->records);
    free(writer->frame_crcs);
    free(writer->moments);
}

// ---- Writing a batch

typedef struct {
    void *bytes;
    size_t length;
} PackedChunk;

// The work on one batch is a job. Its first items each record a sample, and the others store the values:
// one item for each chunk, or without compression one for all.
typedef struct {
    ShardWriter *writer;
    const Worker *worker;
    const void *const *fields;
    int64_t row, samples, chunks_each, chunk_count;
    PackedChunk *chunks;
    double seconds; // in the file system
} BatchWrite;

static bool record_sample(const BatchWrite *batch, int sample, Error *error) {
    const ShardWriter *writer = batch->writer;
    const Dataset *dataset = writer->dataset;
    int64_t row = batch->row + sample;
    SampleRecord *record = &writer->records[row];
    Digest digest;
    worker_digest(batch->worker, batch->fields, sample, &digest,
                  dataset->checked_frames ? writer->frame_crcs + row * dataset->checked_frames : NULL);
    for (int c = 0; c < dataset->channel_count; c++)
        writer->moments[row * dataset->channel_count + c] =
            digest.moments[dataset->channels[c].field][dataset->channels[c].component];
    memcpy(record->crcs, digest.crcs, sizeof record->crcs);
    memcpy(record->scalars, batch->worker->book.recipes[sample].scalars, sizeof record->scalars);
    record->parameters = strdup(batch->worker->parameters[sample]);
    return record->parameters || error_no_memory(error);
}

static bool write_plain(BatchWrite *batch, Error *error) {
    enum { WORTH_FLUSHING = 1 << 18 };
    const ShardWriter *writer = batch->writer;
    double began = clock_now();
    for (int o = 0; o < writer->dataset->output_count; o++) {
        int64_t each = (int64_t)writer->dataset->outputs[o].bytes, bytes = batch->samples * each;
        int64_t offset = writer->offsets[o] + batch->row * each;
        if (!disk_write_at(writer->descriptor, batch->fields[o], (size_t)bytes, offset))
            return disk_fail(error, "write", writer->path.text);
        // This is only a hint to start the disk now; fsync reports any failure.
        if (bytes >= WORTH_FLUSHING)
            (void)sync_file_range(writer->descriptor, offset, bytes, SYNC_FILE_RANGE_WRITE);
    }
    batch->seconds = clock_now() - began;
    return true;
}

static Chunk chunk_of_batch(const BatchWrite *batch, int64_t number) {
    return chunk_numbered(batch->writer->dataset, batch->row + number / batch->chunks_each,
                          number % batch->chunks_each);
}

static bool pack_chunk(const BatchWrite *batch, int64_t number, Packer *packer, Error *error) {
    const Dataset *dataset = batch->writer->dataset;
    if (stop_requested(batch->writer->folder->stop)) return error_stopped(error);
    Chunk chunk = chunk_of_batch(batch, number);
    size_t offset = (chunk.corner[0] - (size_t)batch->row) * dataset->outputs[chunk.output].bytes;
    PackedChunk *packed = &batch->chunks[number];
    packed->bytes =
        packer_pack(packer, &chunk, (const char *)batch->fields[chunk.output] + offset, &packed->length);
    return packed->bytes || error_no_memory(error);
}

static bool do_items(void *context, Worker *helper, int64_t first, int count, Error *error) {
    (void)helper;
    BatchWrite *batch = context;
    SCOPED(packer_free) Packer packer = {0};
    bool ok = true;
    for (int64_t item = first; ok && item < first + count; item++)
        ok = item < batch->samples ? record_sample(batch, (int)item, error)
             : batch->chunks       ? pack_chunk(batch, item - batch->samples, &packer, error)
                                   : write_plain(batch, error);
    return ok;
}

// A chunk's place in the file depends on those before it, so batches take turns in the order of their
// samples.
static bool write_chunks(BatchWrite *batch, Error *error) {
    ShardWriter *writer = batch->writer;
    monitor_enter(&writer->turn);
    while (writer->next_row != batch->row && !stop_requested(writer->folder->stop) && !writer->is_lost)
        monitor_wait(&writer->turn, POLL_SECONDS);
    bool has_turn = writer->next_row == batch->row, ok = has_turn;
    double began = clock_now();
    hdf5_enter();
    for (int64_t c = 0; ok && c < batch->chunk_count; c++) {
        Chunk chunk = chunk_of_batch(batch, c);
        ok = H5Dwrite_chunk(writer->arrays[chunk.output], H5P_DEFAULT, 0, chunk.corner,
                            batch->chunks[c].length, batch->chunks[c].bytes) >= 0;
    }
    hdf5_leave();
    batch->seconds = clock_now() - began;
    if (ok) writer->next_row += batch->samples;
    monitor_wake(&writer->turn);
    monitor_leave(&writer->turn);
    return has_turn ? ok || hdf5_fail(error, writer->path.text) : writer->is_lost || error_stopped(error);
}

// A worker that has several threads to itself shares the items among them.
bool shard_writer_put(ShardWriter *writer, const Worker *worker, const void *const fields[MAX_OUTPUTS],
                      double *seconds, Error *error) {
    const double bytes_a_thread = 1 << 20, pieces_a_thread = 8;
    if (writer->is_lost) return true;
    int64_t row = worker->range.first - writer->shard.first, samples = worker->range.count;
    int64_t each = writer->dataset->is_compressed ? chunks_per_sample(writer->dataset) : 0;
    BatchWrite batch = {writer, worker, fields, row, samples, each, samples * each};
    if (each) batch.chunks = calloc((size_t)batch.chunk_count, sizeof *batch.chunks);
    if (each && !batch.chunks) return error_no_memory(error);
    int64_t items = samples + (each ? batch.chunk_count : 1);
    int threads = (int)fmin(ceil((double)worker->hardware->threads / worker->hardware->worker_count),
                            1 + (double)samples * writer->dataset->sample_bytes / bytes_a_thread);
    Job job = {do_items, &batch, items, (int)ceil((double)items / threads / pieces_a_thread)};
    bool ok = (threads > 1 ? executor_run(NULL, threads, job, error)
                           : do_items(&batch, NULL, 0, (int)items, error)) &&
              (!each || write_chunks(&batch, error));
    for (int64_t c = 0; c < batch.chunk_count; c++) free(batch.chunks[c].bytes);
    free(batch.chunks);
    *seconds += batch.seconds;
    if (!ok && disk_is_gone(error->system_error)) writer->is_lost = true;
    return ok || writer->is_lost;
}

// ---- Sealing and publishing

// The CRC of all that follows the seal. Uncompressed outputs are not read back, since their CRCs are known.
static bool measure_tail(const ShardWriter *writer, Seal *seal) {
    int64_t at = writer->seal_at + SEAL_BYTES;
    for (int o = 0; o < writer->dataset->output_count; o++) {
        if (writer->offsets[o] < at) continue; // it is compressed, or so small that it lies in an earlier gap
        if (!crc_add_file(&seal->tail_crc, writer->descriptor, at, writer->offsets[o])) return false;
        uint32_t shift = crc_shift(writer->dataset->outputs[o].bytes);
        for (int64_t row = 0; row < writer->shard.count; row++)
            seal->tail_crc = crc_join(seal->tail_crc, writer->records[row].crcs[o], shift);
        at = output_end(writer, o);
    }
    return crc_add_file(&seal->tail_crc, writer->descriptor, at, seal->bytes);
}

// Also syncs and closes the file. Sets errno on failure.
static bool write_seal(ShardWriter *writer) {
    Seal *seal = &writer->seal;
    int file = writer->descriptor;
    memcpy(seal->fingerprint, writer->dataset->fingerprint, sizeof seal->fingerprint);
    strncpy(seal->split, split_names[writer->shard.split], sizeof seal->split - 1);
    seal->first = writer->shard.first;
    seal->count = writer->shard.count;
    seal->bytes = lseek(file, 0, SEEK_END);
    if (seal->bytes < 0 || !crc_add_file(&seal->head_crc, file, 0, writer->seal_at) ||
        !measure_tail(writer, seal) ||
        !disk_write_at(file, seal_format(seal).text, SEAL_BYTES, writer->seal_at) || fsync(file) != 0)
        return false;
    writer->descriptor = -1;
    return close(file) == 0;
}

static bool finish_file(ShardWriter *writer, Error *error) {
    hdf5_enter();
    bool is_drawn = skeleton_finish(writer, error);
    if (!is_drawn || writer->file.failed) discard_further_writes(writer->file.root);
    bool is_written = hdf5_close_and_leave(&writer->file);
    return is_drawn && (is_written || hdf5_fail(error, writer->path.text)) &&
           (write_seal(writer) || disk_fail(error, "write", writer->path.text));
}

bool shard_writer_publish(ShardWriter *writer, int64_t *bytes, Error *error) {
    *bytes = 0;
    if (writer->is_lost) return true;
    if (!finish_file(writer, error) || !folder_check(writer->folder, SAME_OR_EXTENDED, error) ||
        !disk_publish(writer->temporary.text, writer->path.text, KEEP_FIRST, error))
        return disk_is_gone(error->system_error);
    writer->temporary.text[0] = '\0';
    *bytes = writer->seal.bytes;
    return true;
}
