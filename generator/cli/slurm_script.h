// The text of gen slurm's script.
#ifndef WAVEGEN_SLURM_SCRIPT_H
#define WAVEGEN_SLURM_SCRIPT_H

#include "generator/base/disk.h"
#include "generator/cli/command.h"

// The script asks for a signal this long before the time limit. Slurm may send it up to a minute sooner.
enum { WARNING_SECONDS = 30 };

// The checked arguments, and the values that follow from them.
typedef struct {
    const Arguments *arguments;
    const Ensemble *ensemble;
    const char *device;
    int64_t tasks, at_once, gpus, cpus;
    bool passes_gpus; // --sbatch asks for some
    Path gpu_type;    // with its colon, or empty
    Path here, program;
} Script;

// Whether any option given by --sbatch begins with `start`, after its dashes.
bool slurm_script_passes(const Script *script, const char *start);

void slurm_script_render(const Script *script, Text *text);

#endif
