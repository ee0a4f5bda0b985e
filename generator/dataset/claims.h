// How runs that share a folder keep out of each other's way. In .claims/ each run keeps one heartbeat file,
// and a file for each thing that it is working on. Claims only save duplicate work: shards are published
// atomically, and every run would write the same bytes.
#ifndef WAVEGEN_CLAIMS_H
#define WAVEGEN_CLAIMS_H

#include "generator/dataset/dataset.h"

#define CLAIMS_FOLDER ".claims"
#define FOLDER_CLAIM "folder" // held while config.json or the manifest is changed

// ---- The name under which a run holds claims and temporary files (owner.c)

typedef struct {
    char name[128]; // host_machine_pid_start_random_config
} Owner;

Owner owner_of_this_run(const Ensemble *ensemble);
// Whether both make the same data and as many samples.
bool owner_agrees(const Owner *owner, const Owner *self);
typedef enum { PROCESS_ELSEWHERE, PROCESS_RUNNING, PROCESS_DEAD } ProcessState;
ProcessState owner_process(const Owner *owner, const Owner *self);
Path owner_describe(const Owner *owner); // "process 123 on node7"

// A temporary file carries its owner's name, so that no two clash and those of dead runs can be found.
Path owner_temporary(const Owner *owner, const char *folder, const char *tag);
// False unless the path is that of such a file.
bool owner_of_temporary(const char *path, Owner *owner);

// ---- Claims

typedef struct Claims Claims;

// Starts the heartbeat, in a directory that exists. Another run counts as dead once it has been silent for
// `timeout` seconds.
Claims *claims_open(const char *directory, const Owner *self, double timeout, Error *error);
void claims_close(Claims *claims); // accepts NULL
// Frees all the run's claims by removing its heartbeat. It is for a process that exits with threads at work.
void claims_abandon(const char *directory, const Owner *self);

// Several threads may call the next four functions at once.
bool claims_try(Claims *claims, const char *name, bool *taken, Error *error);
void claims_release(Claims *claims, const char *name);
bool claims_is_held(const Claims *claims, const char *name);
// False once others have taken this run for dead, or the path leads to another folder.
bool claims_is_own(const Claims *claims, const char *name);

// Looks at the other runs, and frees the claims of dead ones. Unless `held` is NULL, it gets the names that
// stay claimed, as from disk_list.
bool claims_review(Claims *claims, Text *held, Error *error);
// For a claim that this run waits for: frees it if no other run in the folder owns it.
bool claims_recheck(Claims *claims, const char *name, Error *error);

// The runs that claims_review last found in the folder, this one included.
int claims_run_count(const Claims *claims);
bool claims_run_exists(const Claims *claims, const Owner *owner);
// How long to leave between reviews, so that their total rate stays level however many runs wait.
double claims_pause(const Claims *claims, double waited);

// Fails (ERROR_USAGE) if a run with another config is alive. May take the timeout to find out.
bool claims_require_no_rival(Claims *claims, const int *stop, Listener listener, Error *error);

#endif
