// The heat equation: see diffusion.h.
#ifndef WAVEGEN_HEAT_H
#define WAVEGEN_HEAT_H

#include "kernels/core/equation.h"

enum { SCALAR_DIFFUSIVITY };

extern const Equation heat_equation;

#endif
