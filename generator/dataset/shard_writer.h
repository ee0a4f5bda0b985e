// One shard on its way to disk, under a temporary name. Only one thread at a time may call HDF5, so that only
// lays out the file. Each worker then writes its own samples straight to their offsets.
#ifndef WAVEGEN_SHARD_WRITER_H
#define WAVEGEN_SHARD_WRITER_H

#include "generator/dataset/folder.h"
#include "generator/run/worker.h"

typedef struct ShardWriter ShardWriter;

ShardWriter *shard_writer_create(const Folder *folder, Shard shard, Error *error);
// Removes the temporary file. Accepts NULL.
void shard_writer_destroy(ShardWriter *writer);

// Writes the worker's latest batch, which worker_download_digested left in `fields`, and adds the time spent
// in the file system to *seconds. Several threads may call it at once. A compressed batch waits for those
// before it, so hand batches out in order.
bool shard_writer_put(ShardWriter *writer, const Worker *worker, const void *const fields[MAX_OUTPUTS],
                      double *seconds, Error *error);

// After the last batch: seals and syncs the file, and gives it its name if the folder is still this
// dataset's. *bytes is its size, or 0 if another run took this one for dead and removed the file.
bool shard_writer_publish(ShardWriter *writer, int64_t *bytes, Error *error);

#endif
