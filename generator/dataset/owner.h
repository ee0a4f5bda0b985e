// The name under which a run holds claims and temporary files: host_machine_pid_start_random_config.
#ifndef WAVEGEN_OWNER_H
#define WAVEGEN_OWNER_H

#include "generator/base/disk.h"
#include "generator/ensemble/ensemble.h"

typedef struct {
    char name[128];
} Owner;

// `data` tells apart runs that make different samples.
Owner owner_of_this_run(const char *data, const int64_t samples[SPLIT_COUNT]);

typedef enum { PROCESS_ELSEWHERE, PROCESS_RUNNING, PROCESS_DEAD } ProcessState;
ProcessState owner_process(const Owner *owner, const Owner *self);

// Whether both make the same data and as many samples.
bool owner_agrees(const Owner *owner, const Owner *self);

// A temporary file carries its owner's name, so that no two clash and those of dead runs can be found.
Path owner_temporary(const Owner *owner, const char *folder, const char *tag);
// False unless the path is that of such a file.
bool owner_of_temporary(const char *path, Owner *owner);

// "process 123 on node7"
Path owner_describe(const Owner *owner);

#endif
