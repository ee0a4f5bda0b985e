#define REAL_BITS 64
#include "kernels/cpu/bluestein_passes.h"

const BluesteinPasses bluestein_passes64 = {prepare, {forward, inverse}};
