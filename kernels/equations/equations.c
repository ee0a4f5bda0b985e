// Every equation that a config can name.
#include "kernels/equations/description.h"

extern const EquationDescription acoustic_type, advection_type, heat_type, elastic_type;

const EquationDescription *const equation_types[] = {&acoustic_type, &advection_type, &heat_type,
                                                     &elastic_type, NULL};

_Static_assert(COUNT_OF(equation_types) <= MAX_EQUATIONS + 1, "raise MAX_EQUATIONS");
