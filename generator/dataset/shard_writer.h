// One shard on its way to disk, under a temporary name. HDF5 allows one thread at a time, so it is used only
// to lay out the file. Each worker then writes its own samples straight to their offsets.
#ifndef WAVEGEN_SHARD_WRITER_H
#define WAVEGEN_SHARD_WRITER_H

#include "generator/dataset/chunks.h"
#include "generator/dataset/folder.h"
#include "generator/run/worker.h"

// What a shard records of a sample, beside its outputs.
typedef struct {
    char *parameters; // the JSON of all that was drawn
    double scalars[MAX_SCALARS][MAX_DIMS];
    uint32_t crcs[MAX_OUTPUTS];
} SampleRecord;

typedef struct {
    const Folder *folder;
    const Dataset *dataset;
    Shard shard;
    Path path, temporary;
    int descriptor;
    atomic_bool is_lost; // another run took this one for dead, and removed the file

    Hdf5Scope file;
    hid_t arrays[MAX_OUTPUTS];
    int64_t seal_at, offsets[MAX_OUTPUTS]; // in the file; a compressed output has none
    Seal seal;

    SampleRecord *records;
    uint32_t *frame_crcs; // [sample][frame]
    Moments *moments;     // [sample][channel], to be summed in an order that no thread affects
    Monitor turn;
    int64_t next_row; // the row of the sample whose compressed chunks must be written next
} ShardWriter;

// End with shard_writer_close even if it fails. That removes the temporary file.
bool shard_writer_open(ShardWriter *writer, const Folder *folder, Shard shard, Error *error);
void shard_writer_close(ShardWriter *writer);

// Writes the worker's latest batch, which worker_download_digested left in `fields`, and adds the time spent
// in the file system to *seconds. Several threads may call it at once. A compressed batch waits for those
// before it, so hand batches out in order.
bool shard_writer_put(ShardWriter *writer, const Worker *worker, const void *const fields[MAX_OUTPUTS],
                      double *seconds, Error *error);

// After the last batch: seals and syncs the file, and gives it its name if the folder is still this
// dataset's. *bytes is its size, or 0 if the file was lost.
bool shard_writer_publish(ShardWriter *writer, int64_t *bytes, Error *error);

// ---- The shard's HDF5 objects (skeleton.c). Call these between hdf5_enter and hdf5_leave.

// Creates the outputs' arrays and the seal, and leaves their bytes to the caller.
void skeleton_begin(ShardWriter *writer);
// Adds all other objects. False if a draw or memory fails; HDF5's own failures show in the scope.
bool skeleton_finish(ShardWriter *writer, Error *error);

#endif
