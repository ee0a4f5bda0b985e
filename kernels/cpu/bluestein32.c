#define REAL_BITS 32
#include "kernels/cpu/bluestein_passes.h"

const BluesteinPasses bluestein_passes32 = {prepare, {forward, inverse}};
