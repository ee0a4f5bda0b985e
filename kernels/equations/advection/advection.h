// Advection: see drift.h.
#ifndef WAVEGEN_ADVECTION_H
#define WAVEGEN_ADVECTION_H

#include "kernels/core/equation.h"

enum { SCALAR_FLOW };

extern const Equation advection_equation;

#endif
