// A solver's gradients: what a call asks for, its cotangents, and the tapes that forward calls leave. A tape
// holds the snapshots of a forward solve, so that the gradient need not solve it again.
#ifndef WAVEGEN_API_GRADIENTS_H
#define WAVEGEN_API_GRADIENTS_H

#include "generator/api/api.h"
#include "generator/run/worker.h"
#include "kernels/solver/gradient.h"

// What a call differentiates. All is zero if it has no gradients.
typedef struct {
    int arrays[MAX_GIVEN], count; // in the order of the result's channels
    unsigned wanted;              // Pullback.wanted, and also the materials that follow from those
    unsigned varying;             // see PlanKey
    int64_t tape;

    // These are for a call that finds the gradients.
    bool is_backward;
    wavegen_array cotangents[MAX_ITEM_ARRAYS]; // without `data` where there is none
    Items items;                               // of its result
} Derivative;

// Reads the names of the arrays whose gradients the call wants, and refuses those that have no gradient.
bool derivative_read(Derivative *derivative, const Call *call, const wavegen_inputs *inputs, Error *error);
// `items` are those of the forward call's result.
bool derivative_read_cotangents(Derivative *derivative, const Call *call,
                                const wavegen_cotangents *cotangents, const Items *items, Error *error);

// Solves for the gradients of the worker's book, whose samples are the call's from `first` on, into the
// results. The caller sets only the job's tape and budget.
bool derivative_solve(const Derivative *derivative, const Items *items, Worker *worker, GradientJob job,
                      const Results *results, int first, Error *error);

typedef struct {
    void *memory;
    size_t bytes;
    int samples; // how many samples it holds; 0 if it is unused
} Tape;

// The tapes of the latest forward call that had gradients, by the first sample of each. Set the budget, and
// zero the rest.
typedef struct {
    double budget;
    const Device *device;
    int64_t number; // wavegen_inputs.tape of that call; 0 until it has succeeded
    unsigned wanted;
    Tape *items;
    int count;
    size_t bytes;
} Tapes;

// Forgets the tapes' contents, and makes room for those of a call of `samples` samples.
bool tapes_begin(Tapes *tapes, const Device *device, int samples, Error *error);
// The memory for the tape of `samples` samples from `first` on, or NULL if it does not fit. From any thread.
void *tapes_take(Tapes *tapes, int first, int samples, size_t bytes);
// The tape that the derivative's forward call left for just these samples, or NULL.
void *tapes_find(const Tapes *tapes, const Derivative *derivative, int call_samples, int first, int samples);
void tapes_close(Tapes *tapes);

#endif
