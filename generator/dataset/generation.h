// One run of gen: makes a dataset, or what it still lacks, alone or beside other runs.
#ifndef WAVEGEN_GENERATION_H
#define WAVEGEN_GENERATION_H

#include "generator/base/stage.h"
#include "generator/dataset/pipeline.h"

typedef struct {
    HardwareOptions hardware; // its listener hears the whole run
    TaskShare share;
    bool overwrite;
    double claim_timeout;
    int64_t rank, expected_runs; // hints from a Slurm array; 0 without one
    int *stop;                   // set it, even from a signal handler, to stop; a failure sets it too
    Stage *stage;                // optional; has no name while shards are being made
    // Called once the devices are chosen, before any solving.
    void (*on_start)(void *context, const Hardware *hardware);
    void *context;
} GenerationOptions;

typedef struct {
    Ensemble *ensemble;
    GenerationOptions options;
    Layout layout;
    Owner self;
    Backlog backlog;
    bool distrusts_manifest; // there was one at the start, and it has to be checked against the shards

    SharedTally shared;
    Hardware hardware; // has no workers if there was nothing to do
    bool is_complete;  // the whole dataset, not just the share
    double startup_seconds, work_seconds, finish_seconds;
} Generation;

// Writes into ensemble->directory, and gives the ensemble its plan. A Generation holds nothing that needs
// freeing.
void generation_prepare(Generation *run, Ensemble *ensemble, const GenerationOptions *options);
bool generation_run(Generation *run, Error *error);

// Other threads may call the next two functions during generation_run.
Tally generation_tally(Generation *run);
// Before leaving a process whose run will not stop: removes its temporary files, and frees its claims.
void generation_abandon(Generation *run);

#endif
