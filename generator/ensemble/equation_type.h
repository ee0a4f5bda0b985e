// The keys that follow from what an equation declares: see section_equation.c.
#ifndef WAVEGEN_EQUATION_TYPE_H
#define WAVEGEN_EQUATION_TYPE_H

#include "generator/config/reader.h"
#include "kernels/equations/description.h"

// The limits of a material, and of a scalar's size.
#define MEDIUM_MIN 1e-15
#define MEDIUM_MAX 1e15

// For Key.excluded. Each gives NULL if the config's equation has that feature.
const char *unless_materials(Reader *reader, const cJSON *parent);
const char *unless_waves(Reader *reader, const cJSON *parent);

#endif
