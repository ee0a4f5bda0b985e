// How fast a fleet makes samples when nothing has to take them.
#ifndef WAVEGEN_RUN_TIMING_H
#define WAVEGEN_RUN_TIMING_H

#include "generator/run/fleet.h"

// Runs every worker for about `seconds`, and for at least one batch. It counts drawing, rendering, stepping
// and converting, but neither set-up nor the copy to the host.
bool fleet_time(const Fleet *fleet, double seconds, double *samples_per_second, Error *error);

#endif
