#include "kernels/equations/description.h"

#include "kernels/equations/elastic/elastic.h"

const EquationDescription elastic_type = {
    .equation = &elastic_equation,
    .subject = "elastic waves",
    .phrase = "the elastic equation",
    .formula = "ρ ∂²u/∂t² = ∇·σ and σ = ρ (c² − 2β²) (∇·u) I + ρ β² (∇u + ∇uᵀ)",
    .driving = "ρ ∂²u/∂t² − ∇·σ = a f w(t) δ(x − s) with a force f, or −a w(t) ∇δ(x − s) as an explosion",
    .motion = MOTION_WAVE,
    .materials[SOLID_SPEED] = {{"speed", "The speed of pressure waves."}, "speed of pressure waves", "c"},
    .materials[SOLID_DENSITY] = {{"density", "The density, in the same forms as the speed."}, "density", "ρ"},
    .materials[SOLID_SHEAR_SPEED] =
        {{"shear_speed",
          "Elastic: the speed of shear waves, in the same forms as the speed, and under 0.866 of it. It is 0 "
          "in a fluid. By default Poisson's ratio is 1/4.",
          "{\"type\": \"power_law\", \"of\": \"speed\", \"factor\": 0.5773502691896258}"},
         "speed of shear waves",
         "β"},
};
