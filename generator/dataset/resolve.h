// Solving stored samples again in float64, to see that they are what their config says.
#ifndef WAVEGEN_RESOLVE_H
#define WAVEGEN_RESOLVE_H

#include "generator/dataset/shard_reader.h"
#include "generator/run/fleet.h"

typedef struct {
    const Layout *layout;
    Ensemble *with_inputs; // loaded again, if the config reads files and they are still there
    bool from_stored;      // they are not, so samples start from their stored first frame
    Fleet fleet;
    Ensemble precise;
    ShardReader *reader;
    double tolerance; // far above rounding, and far below any other fault
} Resolver;

// The layout must have its ensemble, with the recorded plan. If it fails, or otherwise, call resolver_close.
bool resolver_open(Resolver *resolver, const Layout *layout, const FleetOptions *options, Error *error);
void resolver_close(Resolver *resolver);

// The largest relative L2 distance of any channel, over all its frames. The shard must be sound.
bool resolver_distance(Resolver *resolver, Shard shard, int64_t row, double *distance, Error *error);

#endif
