// One call of a Solver: a batch of the caller's arrays, and the memory that its results go to.
#ifndef WAVEGEN_CALL_H
#define WAVEGEN_CALL_H

#include "generator/run/worker.h"
#include "kernels/solver/given.h"

typedef struct {
    // These are the same in all of a solver's calls.
    Split split;
    bool wants_frames;
    bool draws_survey; // its emitters, shots or receivers differ between samples

    GivenArray arrays[MAX_GIVEN];
    int count; // samples
    // Pairs, and behind them any frames as [sample][frame][channel][cell]. Its `samples` say whose draws
    // supply all that is not given.
    BatchBuffer *buffer;
} Call;

static inline bool call_has_velocity(const Call *call) {
    return call->arrays[GIVEN_VELOCITY].first != NULL;
}

// As the caller names it: "initial", "velocity", or a material's key. NULL if the equation has no such array.
const char *call_array_name(const Ensemble *ensemble, int array);

// In a buffer for so many samples.
size_t call_frames_offset(const Problem *problem, int capacity);
size_t call_bytes(const Problem *problem, int capacity, bool wants_frames);

// Solves and judges at most the worker's batch of the call's samples. A bad value is an ERROR_USAGE.
bool call_solve(const Call *call, Worker *worker, int first, int count, Error *error);

#endif
