#include "kernels/equations/description.h"

#include "kernels/equations/heat/heat.h"

const EquationDescription heat_type = {
    .equation = &heat_equation,
    .subject = "heat",
    .phrase = "the heat equation",
    .formula = "∂f/∂t = k ∇²f",
    .motion = MOTION_DIFFUSION,
    .scalars[SCALAR_DIFFUSIVITY] = {{"diffusivity", "Heat: drawn for each sample."}, "diffusivity", "k"},
};
