#include "generator/base/json_writer.h"

#include <math.h>
#include <stdlib.h>

// Writes all that comes before a value. False if there is no writer, or its text has failed.
static bool begin_value(JsonWriter *json, const char *key) {
    if (!json || json->text->failed) return false;
    bool is_indented = json->depth && json->depth == json->indented;
    if (json->depth && json->has_members) text_add(json->text, is_indented ? "," : ", ");
    if (is_indented) text_printf(json->text, "\n%*s", 2 * json->depth, "");
    if (key) text_add_quoted(json->text, key), text_add(json->text, ": ");
    json->has_members = true;
    return true;
}

static void begin(JsonWriter *json, const char *key, JsonStyle style, const char brackets[2]) {
    if (!json) return;
    json->text->failed |= json->depth == JSON_MAX_DEPTH;
    if (!begin_value(json, key)) return;
    text_add_bytes(json->text, brackets, 1);
    json->indented += style == JSON_INDENTED && json->indented == json->depth;
    json->closers[json->depth++] = brackets[1];
    json->has_members = false;
}

void json_begin_object(JsonWriter *json, const char *key, JsonStyle style) {
    begin(json, key, style, "{}");
}

void json_begin_list(JsonWriter *json, const char *key, JsonStyle style) {
    begin(json, key, style, "[]");
}

void json_end(JsonWriter *json) {
    if (!json || json->text->failed) return;
    bool was_indented = json->depth-- == json->indented;
    if (was_indented && json->has_members) text_printf(json->text, "\n%*s", 2 * json->depth, "");
    text_add_bytes(json->text, &json->closers[json->depth], 1);
    json->indented -= was_indented;
    json->has_members = true;
}

void json_write_raw(JsonWriter *json, const char *key, const char *value) {
    if (begin_value(json, key)) text_add(json->text, value);
}

void json_write_null(JsonWriter *json, const char *key) {
    json_write_raw(json, key, "null");
}

void json_write_bool(JsonWriter *json, const char *key, bool value) {
    json_write_raw(json, key, value ? "true" : "false");
}

void json_write_string(JsonWriter *json, const char *key, const char *string) {
    if (!string)
        json_write_null(json, key);
    else if (begin_value(json, key))
        text_add_quoted(json->text, string);
}

void json_write_number(JsonWriter *json, const char *key, double number) {
    if (!isfinite(number))
        json_write_null(json, key);
    else if (begin_value(json, key))
        text_add_number(json->text, number);
}

void json_write_rounded(JsonWriter *json, const char *key, double number, int digits) {
    json_write_number(json, key, strtod(label_printf("%.*g", digits, number).text, NULL));
}

void json_write_integer(JsonWriter *json, const char *key, int64_t number) {
    if (begin_value(json, key)) text_printf(json->text, "%lld", (long long)number);
}

void json_write_numbers(JsonWriter *json, const char *key, const double *numbers, int count) {
    json_begin_list(json, key, JSON_INLINE);
    for (int i = 0; i < count; i++) json_write_number(json, NULL, numbers[i]);
    json_end(json);
}

void json_write_ints(JsonWriter *json, const char *key, const int *numbers, int count) {
    json_begin_list(json, key, JSON_INLINE);
    for (int i = 0; i < count; i++) json_write_integer(json, NULL, numbers[i]);
    json_end(json);
}

void json_write_strings(JsonWriter *json, const char *key, const char *const *strings, int count) {
    json_begin_list(json, key, JSON_INLINE);
    for (int i = 0; i < count; i++) json_write_string(json, NULL, strings[i]);
    json_end(json);
}
