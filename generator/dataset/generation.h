// One run of gen: makes a dataset, or what it still lacks, alone or beside other runs.
#ifndef WAVEGEN_GENERATION_H
#define WAVEGEN_GENERATION_H

#include "generator/dataset/backlog.h"
#include "generator/run/usage.h"
#include "generator/run/worker.h"

typedef struct {
    int64_t solved;                 // samples, published or not
    int64_t samples, shards, bytes; // published
    WorkerSeconds seconds;          // summed over the workers; digesting includes compressing
    double writing, busy;           // the workers' seconds in the file system, and on batches altogether
    double waited;                  // seconds on the clock in which all work was in other runs' hands
} Tally;

typedef enum {
    FOLDER_NEW,      // holds no dataset
    FOLDER_SAME,     // holds this one, finished or not
    FOLDER_OUTDATED, // holds this data, but fewer samples, other texts for the card, or no record of its plan
    FOLDER_TO_CLEAR, // holds something else, and may be overwritten
} FolderState;

// The caller sets the first group of members, and zeroes the rest. It holds nothing that needs freeing.
typedef struct {
    Ensemble *ensemble; // gets its plan here
    HardwareOptions options;
    TaskShare share;
    bool overwrite, is_verbose;
    double claim_timeout;
    int64_t expected_runs; // the size of a Slurm array, or 0; shards are left for runs that have not started
    double began;          // by clock_now
    Folder folder;         // the caller sets only its listener, stage and stop

    Dataset dataset;
    FolderState found; // the folder's state when it was last examined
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

// Gives the ensemble the plan that its directory records for it, if there is one.
bool planning_recall(Ensemble *ensemble, Error *error);
// Makes a plan, but fails first if the options' devices cannot be had. `stop` and `stage` may be NULL.
bool planning_make(Ensemble *ensemble, const HardwareOptions *options, const int *stop, Stage *stage,
                   Error *error);

// ---- What the folder holds already (contents.c), and taking it over without losing any of that (takeover.c)

// Only reads. Refuses (ERROR_USAGE) if going on would lose anything. The ensemble need not have its plan yet,
// but shards that have lost their plan.json are judged only once it has.
bool contents_examine(const Dataset *dataset, bool overwrite, FolderState *state, Error *error);
// Brings the folder to FOLDER_SAME: clears it if need be, and writes plan.json and config.json. A recorded
// plan for this config is kept. The run's `found` is set to the folder's earlier state.
bool contents_take_over(Generation *run, Error *error);
// The bytes that clearing the folder would free.
double contents_bytes(const Dataset *dataset);

// A config may read files that gen wrote earlier. This refuses (ERROR_USAGE) if writing to `output` would
// replace such an input: `output` itself, or one of gen's files of this kind within it. Kind 0 means shards.
bool require_inputs_elsewhere(const Ensemble *ensemble, const char *output, OwnedKind kind, Error *error);

// ---- Making shards (pipeline.c)

// Returns once the backlog is empty. A failure sets the folder's `stop`.
bool pipeline_run(Generation *run, Error *error);

#endif
