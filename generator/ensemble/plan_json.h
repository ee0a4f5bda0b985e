// A Plan as a JSON object. A fingerprint hashes this form, so it must hold every member of the struct.
#ifndef WAVEGEN_PLAN_JSON_H
#define WAVEGEN_PLAN_JSON_H

#include "generator/base/json_writer.h"
#include "kernels/core/problem.h"

struct cJSON;

void plan_write(const Plan *plan, JsonWriter *json, const char *key);
// False if a member is missing or out of range.
bool plan_read(const struct cJSON *object, Plan *plan);
// The solver trusts its plan, so one from a file is checked first. Returns why it cannot solve the problem,
// such as "its stride is too long"; or NULL.
const char *plan_check(const Plan *plan, const Problem *problem);

#endif
