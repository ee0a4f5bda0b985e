// Members of JSON that gen wrote, and that may have been damaged since. `object` may be NULL.
#ifndef WAVEGEN_LOOKUP_H
#define WAVEGEN_LOOKUP_H

#include <cJSON.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

const cJSON *lookup(const cJSON *object, const char *key);
const char *lookup_string(const cJSON *object, const char *key); // NULL unless it is a string
double lookup_number(const cJSON *object, const char *key);      // NaN unless it is a number

// Each is false, and leaves its result alone, unless the node is of that kind and within the limits.
bool node_integer(const cJSON *node, int64_t min, int64_t max, int64_t *value);
bool node_int(const cJSON *node, int min, int max, int *value);
// Copies a string that is one line of ASCII without markup, and so is safe in a message or a data card.
bool node_phrase(const cJSON *node, char *copy, size_t capacity);

#endif
