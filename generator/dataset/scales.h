#ifndef WAVEGEN_SCALES_H
#define WAVEGEN_SCALES_H

#include "generator/dataset/layout.h"

#define scale_names axis_names
#define SCALE_OUTPUT_AXES 0

#endif
