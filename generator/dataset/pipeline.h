// Shards from the backlog to the disk. The caller's thread claims and lays out shards, an executor's workers
// solve and write batches, and a few more threads sync and publish, so no stage waits for another.
#ifndef WAVEGEN_PIPELINE_H
#define WAVEGEN_PIPELINE_H

#include "generator/base/waiting.h"
#include "generator/dataset/backlog.h"
#include "generator/run/hardware.h"

// What a run has done. Seconds are summed over its workers.
typedef struct {
    int64_t wanted;                 // samples in the share
    int64_t elsewhere;              // of those, made earlier or by other runs
    int64_t solved;                 // samples, published or not
    int64_t samples, shards, bytes; // published
    bool is_waiting;                // for other runs
    double setup, draw, solve, copy, pack, write;
    double stalled; // workers waiting for a shard to be laid out or published
    // These two are seconds on the clock, and not summed.
    double sync;   // publishing, after the last batch
    double waited; // for other runs
} Tally;

// Other threads may read the tally while they hold the monitor.
typedef struct {
    Monitor monitor;
    Tally tally;
} SharedTally;

// Returns once the backlog is empty. A failure sets *stop. `expected_runs` is a hint, to share few shards
// fairly before the others have started.
bool pipeline_run(const Hardware *hardware, Backlog *backlog, int64_t expected_runs, int *stop,
                  SharedTally *shared, Error *error);

#endif
