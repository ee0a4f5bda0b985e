#include "generator/config/lookup.h"

#include <math.h>
#include <string.h>

const cJSON *lookup(const cJSON *object, const char *key) {
    return cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, key) : NULL;
}

const char *lookup_string(const cJSON *object, const char *key) {
    return cJSON_GetStringValue(lookup(object, key));
}

double lookup_number(const cJSON *object, const char *key) {
    return cJSON_GetNumberValue(lookup(object, key));
}

bool node_integer(const cJSON *node, int64_t min, int64_t max, int64_t *value) {
    double number = cJSON_GetNumberValue(node);
    if (!(number >= (double)min && number <= (double)max && number == floor(number))) return false;
    *value = (int64_t)number;
    return true;
}

bool node_int(const cJSON *node, int min, int max, int *value) {
    int64_t wide = 0;
    if (!node_integer(node, min, max, &wide)) return false;
    *value = (int)wide;
    return true;
}

bool node_phrase(const cJSON *node, char *copy, size_t capacity) {
    if (!cJSON_IsString(node) || strlen(node->valuestring) >= capacity) return false;
    for (const char *at = node->valuestring; *at; at++)
        if (*at < ' ' || *at > '~' || strchr("<[`\\", *at)) return false;
    memcpy(copy, node->valuestring, strlen(node->valuestring) + 1);
    return true;
}
