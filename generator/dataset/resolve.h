// Solving stored samples again in float64, to see that they are what their config says.
//
// A channel is right if it lies as close to the float64 solution as rounding usually leaves it. Where waves
// cancel or have left, little but rounding remains, and no such estimate holds. So a sample that seems wrong
// is also solved just as it was made, which shows how far rounding really takes it.
#ifndef WAVEGEN_RESOLVE_H
#define WAVEGEN_RESOLVE_H

#include "generator/dataset/folder.h"
#include "generator/run/hardware.h"

typedef struct {
    Shard shard; // which must be sound
    int64_t index;
    // These are the results.
    double distance; // the largest relative L2 distance of any output from the float64 solution
    bool is_right;
} Verdict;

// `ensemble` has the recorded plan, and its input files open. If it is NULL, `inputs` says why those cannot
// be used, and samples start from their stored first frame.
bool resolve_samples(const Folder *folder, const Ensemble *ensemble, const Error *inputs,
                     HardwareOptions options, Verdict *verdicts, int64_t count, Error *error);

#endif
