// The solver trusts its plan. One that comes from a file is checked here first.
#ifndef WAVEGEN_PLAN_CHECK_H
#define WAVEGEN_PLAN_CHECK_H

#include "kernels/core/problem.h"

// Why the plan cannot solve the problem, such as "its stride is too long"; or NULL.
const char *plan_check(const Plan *plan, const Problem *problem);

#endif
