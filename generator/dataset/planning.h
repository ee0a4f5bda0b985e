// Moved to plan_file.h.
#ifndef WAVEGEN_PLANNING_H
#define WAVEGEN_PLANNING_H

#include "generator/dataset/plan_file.h"

#endif
