// Linear acoustics, for pressure p and velocity v in a medium of speed c and density rho:
//     dp/dt = -rho c^2 div v        dv/dt = -grad p / rho
// The pressure obeys an equation of its own, which is the one that is stepped:
//     p_tt = rho c^2 div(grad p / rho)
// With a sample's lowest density rho0 and the mesh's unit h, the coefficients of steps/wave.h are
//     factor = (rho / rho0) (c dt / h)^2
// and links that are made from the buoyancy, rho0 / rho.
// The velocity is then its start less the gradient of the pressure's integral, over rho.
#ifndef WAVEGEN_ACOUSTIC_VARIABLES_H
#define WAVEGEN_ACOUSTIC_VARIABLES_H

#include "kernels/core/row.h"

enum { MAP_QUALITY = MAP_SOLID + 1, MAP_ATTENUATION };

#endif
