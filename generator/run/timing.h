// How fast the hardware makes samples when nothing has to take them.
#ifndef WAVEGEN_RUN_TIMING_H
#define WAVEGEN_RUN_TIMING_H

#include "generator/run/hardware.h"

// Runs every worker for about `seconds`, and for at least one batch. It counts drawing, rendering, stepping
// and converting, but neither set-up nor the copy to the host.
bool hardware_time(const Hardware *hardware, double seconds, double *samples_per_second, Error *error);

#endif
