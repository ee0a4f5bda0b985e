#include "kernels/equations/description.h"

#include "kernels/equations/acoustic/acoustic.h"

const EquationDescription acoustic_type = {
    .equation = &acoustic_equation,
    .subject = "acoustics",
    .phrase = "the acoustic equation",
    .formula = "∂p/∂t = −ρc² ∇·v and ∂v/∂t = −∇p / ρ",
    .driving = "∂²p/∂t² / (ρc²) − ∇·(∇p / ρ) = a w(t) δ(x − s)",
    .motion = MOTION_WAVE,
    .materials[MAP_SPEED] =
        {{"speed", "The speed of sound: a number, a distribution of one value a sample, or a typed medium."},
         "speed of sound",
         "c"},
    .materials[MAP_DENSITY] = {{"density", "The density, in the same forms as the speed."}, "density", "ρ"},
    .materials[MAP_SOLID] =
        {{"obstacles", "Solids, which no wave enters: a maze, inclusions, or a file's mask."}, "solid", "χ"},
    .materials[MAP_QUALITY] = {{"quality", "The quality factor Q, the same at all frequencies, in the same "
                                           "forms as the speed. By default waves do not attenuate."},
                               "quality factor",
                               "Q"},
    .materials[MAP_ATTENUATION] = {{"attenuation", "In place of the quality, for metres and seconds: in dB / "
                                                   "(cm MHz^y), where y is attenuation_power."},
                                   "attenuation",
                                   "α"},
    .usual_courant = 0.625,
};
