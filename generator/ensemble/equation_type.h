#ifndef WAVEGEN_EQUATION_TYPE_H
#define WAVEGEN_EQUATION_TYPE_H
#include "generator/ensemble/part.h"
#endif
