// Acoustics: see variables.h.
#ifndef WAVEGEN_ACOUSTIC_H
#define WAVEGEN_ACOUSTIC_H

#include "kernels/core/equation.h"
#include "kernels/equations/acoustic/variables.h"

extern const Equation acoustic_equation;

#endif
