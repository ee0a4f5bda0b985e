// Solving stored samples again in float64, to see that they are what their config says.
//
// A channel is right if it lies as close to the float64 solution as rounding usually leaves it. Where waves
// cancel or have left, little but rounding remains, and no such estimate holds. So a sample that seems wrong
// is also solved just as it was made, which shows how far rounding really takes it.
#ifndef WAVEGEN_RESOLVE_H
#define WAVEGEN_RESOLVE_H

#include "generator/dataset/layout.h"
#include "generator/run/hardware.h"

typedef struct Resolver Resolver;

// The ensemble has the recorded plan, and its input files open. If those cannot be used, `inputs` says why,
// and samples start from their stored first frame.
Resolver *resolver_open(const Layout *layout, const Ensemble *ensemble, const Error *inputs,
                        const HardwareOptions *options, Error *error);
void resolver_close(Resolver *resolver);

typedef struct {
    double distance; // the largest relative L2 distance of any array from the float64 solution
    bool is_right;
} Verdict;

// The sample's shard must be sound.
bool resolver_judge(Resolver *resolver, Split split, int64_t index, Verdict *verdict, Error *error);

#endif
