// A Plan as a JSON object. A fingerprint hashes this form, so it must hold every member of the struct.
#ifndef WAVEGEN_PLAN_JSON_H
#define WAVEGEN_PLAN_JSON_H

#include "generator/base/json_writer.h"
#include "kernels/core/plan.h"

struct cJSON;

void plan_write(const Plan *plan, JsonWriter *json, const char *key);
// False if a member is missing or out of range.
bool plan_read(const struct cJSON *object, Plan *plan);

#endif
