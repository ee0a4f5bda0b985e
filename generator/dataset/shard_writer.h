// One shard on its way to disk, under a temporary name. HDF5 serialises its callers, so it only lays out
// the file; the fields are written straight to their offsets.
#ifndef WAVEGEN_SHARD_WRITER_H
#define WAVEGEN_SHARD_WRITER_H

#include "generator/dataset/layout.h"
#include "generator/run/worker.h"

typedef struct ShardWriter ShardWriter;

ShardWriter *shard_writer_create(const Layout *layout, Shard shard, const char *owner, const int *stop,
                                 Error *error);
// Removes the temporary file.
void shard_writer_destroy(ShardWriter *writer);

// Samples row, row + 1, ... of the shard, as worker_download_digested left them.
typedef struct {
    int64_t row;
    int count;
    const Worker *worker;
    const void *fields[MAX_OUTPUTS];
} SolvedRows;

typedef struct {
    double pack;  // checksums, moments and compression
    double write; // in the file system
} WriteSeconds;

// Safe from several threads. A compressed batch waits for those before it, so hand rows out in order.
bool shard_writer_put(ShardWriter *writer, const SolvedRows *batch, int threads, WriteSeconds *seconds,
                      Error *error);

// After the last batch: seals and syncs the file, and gives it its name if the folder is still this
// dataset's. *bytes is its size, or 0 if another run took this one for dead and removed the file.
bool shard_writer_publish(ShardWriter *writer, int64_t *bytes, Error *error);

#endif
