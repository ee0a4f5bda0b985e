#include "kernels/equations/description.h"

#include "kernels/equations/advection/advection.h"

const EquationDescription advection_type = {
    .equation = &advection_equation,
    .subject = "advection",
    .phrase = "advection",
    .formula = "∂f/∂t = −u·∇f",
    .motion = MOTION_DRIFT,
    .scalars[SCALAR_FLOW] = {{"velocity",
                              "Advection: the flow, drawn for each sample. By default 1 along x."},
                             "velocity",
                             "u",
                             true},
};
