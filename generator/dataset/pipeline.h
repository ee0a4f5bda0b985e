// Shards from the backlog to the disk. The caller's thread claims and lays out shards, an executor's workers
// solve and write batches, and a few more threads seal and publish, so no stage waits for another.
#ifndef WAVEGEN_PIPELINE_H
#define WAVEGEN_PIPELINE_H

#include "generator/dataset/backlog.h"
#include "generator/run/worker.h"

// What a run has done.
typedef struct {
    int64_t solved;                 // samples, published or not
    int64_t samples, shards, bytes; // published
    WorkerSeconds seconds;          // summed over the workers; digesting includes compressing
    double writing, busy;           // the workers' seconds in the file system, and on batches altogether
    double waited;                  // seconds on the clock in which all work was in other runs' hands
} Tally;

// Adds to the tally, and returns once the backlog is empty. A failure sets the folder's `stop`.
// `expected_runs` is a hint, to share few shards fairly before the other runs have started.
bool pipeline_run(const Hardware *hardware, Backlog *backlog, int64_t expected_runs, Tally *tally,
                  Error *error);

#endif
