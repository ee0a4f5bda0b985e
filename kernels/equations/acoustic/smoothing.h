#ifndef WAVEGEN_ACOUSTIC_SMOOTHING_H
#define WAVEGEN_ACOUSTIC_SMOOTHING_H
#include "kernels/steps/smoothing.h"
#endif
