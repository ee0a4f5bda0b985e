// What solving costs. Work is counted in cell updates of a tuned kernel, never timed, so that every machine
// comes to the same figure.
#ifndef WAVEGEN_COST_H
#define WAVEGEN_COST_H

#include "kernels/core/problem.h"

// The work of solving one sample, with all its frames, on a CPU.
double cost_work(const Problem *problem);
// The plan's cells in the domain, times its steps in one run; 0 if it takes none.
double cost_cell_updates(const Problem *problem);

// Roughly how long the samples take when solved in parallel. GPUs, if there are any, do all the solving.
double cost_seconds(const Problem *problem, int64_t samples, int64_t cpus, int64_t gpus);
double cost_storing_seconds(const Problem *problem, int64_t samples, int64_t cpus, bool compresses);
// The CPUs that a job needs to keep its GPUs busy.
int64_t cost_cpus(const Problem *problem, int64_t gpus, bool compresses);

#endif
