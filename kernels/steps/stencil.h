// The weights of finite differences, for a spacing of 1.
//
// With a `band` of 0 they are Taylor's. Otherwise they have the least squared error in wavenumber k for waves
// whose spectrum is exp(-(k / band)^2), which is several times less at the same radius.
#ifndef WAVEGEN_STENCIL_H
#define WAVEGEN_STENCIL_H

#include "kernels/core/plan.h"

// f'' = sum over j from 1 to the radius of w[j] (f[j] + f[-j]), plus w[0] f[0].
void stencil_second(int radius, double band, double w[1 + MAX_RADIUS]);
// f' = sum over j from 1 to the radius of w[j] (f[j - 1/2] - f[1/2 - j]). w[0] is 0.
void stencil_staggered(int radius, double band, double w[1 + MAX_RADIUS]);
// The second difference that two of those make, one after the other. It reaches 2 radius - 1 cells.
void stencil_staggered_twice(int radius, double band, double w[1 + MAX_RADIUS]);

// The one-sided first difference D f = sum over j from 0 to the radius of d[j] f[j], for which -D'D is just
// the second difference `w`. Here D' is the transpose.
void stencil_factor(int radius, const double w[1 + MAX_RADIUS], double d[1 + MAX_RADIUS]);

// The most that the second difference multiplies any wave by.
double stencil_norm(int radius, const double w[1 + MAX_RADIUS]);

#endif
