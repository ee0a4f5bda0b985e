// Writes JSON into a Text, and places every comma, quote and escape itself. YAML reads the result too.
//
// Each call that adds a value takes its `key`, which is NULL inside a list and at the top. Every function
// accepts a NULL writer, and then does nothing. Failure shows in the text's `failed`.
#ifndef WAVEGEN_JSON_WRITER_H
#define WAVEGEN_JSON_WRITER_H

#include "generator/base/text.h"

#include <stdint.h>

enum { JSON_MAX_DEPTH = 64 };

typedef enum {
    JSON_INLINE,   // all on one line; so is whatever it holds
    JSON_INDENTED, // a line for each member
} JsonStyle;

// Start from {text}.
typedef struct {
    Text *text;
    int depth, indented; // the objects and lists that are open, and how many of the outer ones are indented
    bool has_members;    // whether the innermost open one has a member yet
    char closers[JSON_MAX_DEPTH];
} JsonWriter;

void json_begin_object(JsonWriter *json, const char *key, JsonStyle style);
void json_begin_list(JsonWriter *json, const char *key, JsonStyle style);
void json_end(JsonWriter *json);

void json_write_string(JsonWriter *json, const char *key, const char *string); // null if it is NULL
void json_write_number(JsonWriter *json, const char *key, double number);      // null unless it is finite
void json_write_rounded(JsonWriter *json, const char *key, double number, int digits);
void json_write_integer(JsonWriter *json, const char *key, int64_t number);
void json_write_bool(JsonWriter *json, const char *key, bool value);
void json_write_null(JsonWriter *json, const char *key);
void json_write_numbers(JsonWriter *json, const char *key, const double *numbers, int count);
void json_write_ints(JsonWriter *json, const char *key, const int *numbers, int count);
void json_write_strings(JsonWriter *json, const char *key, const char *const *strings, int count);
// `value` is JSON already.
void json_write_raw(JsonWriter *json, const char *key, const char *value);

#endif
