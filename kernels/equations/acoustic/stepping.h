// Now acoustic.h.
#include "kernels/equations/acoustic/acoustic.h"
