#include "generator/base/json_writer.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void new_line(const JsonWriter *json, int depth) {
    text_printf(json->text, "\n%*s", 2 * depth, "");
}

// Writes all that comes before a value. False if there is no writer.
static bool begin_value(JsonWriter *json, const char *key) {
    if (!json) return false;
    if (json->depth > JSON_MAX_DEPTH) return true; // the text has failed
    if (json->depth) {
        bool *has_members = &json->open[json->depth - 1].has_members;
        bool indented = json->open[json->depth - 1].style == JSON_INDENTED;
        if (*has_members) text_add(json->text, indented ? "," : ", ");
        if (indented) new_line(json, json->depth);
        *has_members = true;
    }
    if (key) {
        text_add_quoted(json->text, key);
        text_add(json->text, ": ");
    }
    return true;
}

static void begin(JsonWriter *json, const char *key, JsonStyle style, const char brackets[2]) {
    if (!begin_value(json, key)) return;
    text_add_bytes(json->text, brackets, 1);
    int level = json->depth++;
    if (level >= JSON_MAX_DEPTH) {
        json->text->failed = true;
        return;
    }
    json->open[level].closer = brackets[1];
    json->open[level].style = level && json->open[level - 1].style == JSON_INLINE ? JSON_INLINE : style;
    json->open[level].has_members = false;
}

void json_begin_object(JsonWriter *json, const char *key, JsonStyle style) {
    begin(json, key, style, "{}");
}

void json_begin_list(JsonWriter *json, const char *key, JsonStyle style) {
    begin(json, key, style, "[]");
}

void json_end(JsonWriter *json) {
    if (!json || --json->depth >= JSON_MAX_DEPTH) return;
    int level = json->depth;
    if (json->open[level].style == JSON_INDENTED && json->open[level].has_members) new_line(json, level);
    text_add_bytes(json->text, &json->open[level].closer, 1);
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
    char rounded[40];
    bool printed = snprintf(rounded, sizeof rounded, "%.*g", digits, number) > 0;
    json_write_number(json, key, printed ? strtod(rounded, NULL) : number);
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
