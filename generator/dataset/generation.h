// One run of gen: makes a dataset, or what it still lacks, alone or beside other runs.
#ifndef WAVEGEN_GENERATION_H
#define WAVEGEN_GENERATION_H

#include "generator/dataset/pipeline.h"
#include "generator/run/usage.h"

// The caller sets the first group of members, and zeroes the rest. A Generation holds
// nothing that needs freeing.
typedef struct {
    Ensemble *ensemble; // gets its plan here
    HardwareOptions options;
    TaskShare share;
    bool overwrite, is_verbose;
    double claim_timeout;
    int64_t rank, expected_runs; // hints from a Slurm array; 0 without one
    double began;                // by clock_now
    Folder folder;               // only its listener, stage and stop

    Backlog backlog;
    atomic_bool has_joined;  // it may have claims and temporary files in the folder
    bool distrusts_manifest; // there was one at the start, and it has to be checked against the shards
    Hardware hardware;       // has no workers if there was nothing to do
    Tally tally;
    Usage usage;
    bool is_complete; // the whole dataset, not just the share
    double startup_seconds, work_seconds, finish_seconds, total_seconds;
} Generation;

bool generation_run(Generation *run, Error *error);
// For another thread, before it ends a process whose run will not stop: removes the run's temporary files,
// and frees its claims.
void generation_abandon(const Generation *run);

#endif
