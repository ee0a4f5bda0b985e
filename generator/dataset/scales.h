#include "generator/dataset/layout.h"

#define scale_names axis_names
#define SCALE_OUTPUT_AXES 0
