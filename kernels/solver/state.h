// What a solver holds, for the files of this folder.
#ifndef WAVEGEN_SOLVER_STATE_H
#define WAVEGEN_SOLVER_STATE_H

#include "kernels/solver/workspace.h"

struct Solver {
    Setup setup;
    Problem fine; // the plan's, refined
    Queue queue;
    void *memory;
    Workspace workspace;
    Buffer recipes, shapes, numbers;
    Buffer uploaded; // a caller's array from the host, on its way into the numbers
    Surveyor surveyor;
    StoreFlags *flags;     // the host's copy, for each sample
    bool *has_grown;       // likewise
    double *energies;      // [check][run][lane]; NULL unless growth is watched
    int samples;           // of the book in hand
    Group group;           // those of its runs that are being solved
    Simulation simulation; // of the fine problem
    Simulation configured; // with a refined problem, on the plan's own grid
    int next_check;        // of the energy
};

static inline bool is_refined(const Solver *solver) {
    return solver->setup.problem.refine > 1;
}

static inline bool sums_steps(const Solver *solver) {
    return solver->setup.stepper && solver->fine.scheme == SCHEME_CHEBYSHEV;
}

// Brings the batch's main field, or all its fields, up to date with the stepper's own.
void solver_reveal(Solver *solver, bool all);
// Each puts the group's values in their places. `first` is that of the book's first sample in the results.
void solver_store_frame(Solver *solver, const Results *results, int first, int frame);
void solver_store_traces(Solver *solver, const Results *results, int first);

#endif
