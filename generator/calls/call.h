// One call of a Solver: a batch of the caller's arrays, and the memory that its results go to.
#ifndef WAVEGEN_CALL_H
#define WAVEGEN_CALL_H

#include "generator/run/fleet.h"
#include "generator/run/stream_pool.h"
#include "kernels/solver/given.h"

typedef struct {
    GivenArray arrays[MAX_GIVEN];
    int count; // samples
    Split split;
    bool wants_frames;
    // Pairs, and behind them any frames as [sample][frame][channel][cell]. Its `samples` say whose draws
    // supply all that is not given.
    Buffer *buffer;
    Fault *faults; // for each sample
    bool *is_cut;  // likewise: see solver_take_given
} Call;

// As the caller names it: "initial", "velocity", or a material's key. NULL if the equation has no such array.
const char *call_array_name(const Ensemble *ensemble, int array);

// In a buffer for so many samples.
size_t call_frames_offset(const Problem *problem, int capacity);
size_t call_bytes(const Problem *problem, int capacity, bool wants_frames);

// A solver of a fleet's plan, with what it needs to take part in calls. Start from a zeroed one.
typedef struct {
    Solver *solver;
    RecipeBook book;
    void *fields; // on the device: all frames of a batch, before they are gathered
} CallSlot;

// Solves at most the fleet's batch of the call's samples, and waits. A bad value is an error that names it.
// After any other error the slot must be cleared.
bool call_solve(const Call *call, const Fleet *fleet, CallSlot *slot, const int *stop, int first, int count,
                Error *error);
void call_slot_clear(CallSlot *slot, const Fleet *fleet);

// Fails for the first sample whose fault would end a run of gen, and warns of others.
bool call_judge(const Call *call, const Ensemble *ensemble, Listener listener, Error *error);

#endif
