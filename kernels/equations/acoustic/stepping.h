// Now acoustic.h.
#ifndef WAVEGEN_ACOUSTIC_STEPPING_H
#define WAVEGEN_ACOUSTIC_STEPPING_H
#include "kernels/equations/acoustic/acoustic.h"
#endif
