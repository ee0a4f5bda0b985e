// The key types for texts, words and numbers.
#include "generator/config/reader.h"

#include <math.h>
#include <string.h>

static bool read_text(Reader *reader, const Key *key, cJSON *node, void *field) {
    if (!cJSON_IsString(node)) return reader_expected(reader, node, "a text in quotes");
    if (key->min > 0 && !node->valuestring[0])
        return reader_fail(reader, node, "it is empty; give it a value");
    // "C:\temp\new" is good JSON, but not what was meant.
    if (key->flags & (MARK_PATH | MARK_PER_RUN) && key->min > 0 && strpbrk(node->valuestring, "\b\f\n\r\t"))
        return reader_fail(reader, node,
                           "the path holds an escape such as \\t or \\n; use / between folders");
    Text copy = {0};
    text_add(&copy, node->valuestring);
    *(const char **)field = reader_keep(reader, &copy);
    return *(const char **)field != NULL;
}

const KeyType key_text = {read_text, "'type': 'string', <length>"};

static bool read_texts(Reader *reader, const Key *key, cJSON *node, void *field) {
    bool is_list = cJSON_IsArray(node);
    size_t count = is_list ? (size_t)cJSON_GetArraySize(node) : 1;
    const char **texts = *(const char ***)field =
        (const char **)reader_allocate(reader, (count + 1) * sizeof *texts, NULL);
    if (!texts) return false;
    if (!is_list) return read_text(reader, key, node, (void *)texts);
    for (cJSON *item = node->child; item; item = item->next)
        if (!read_text(reader, key, item, (void *)texts++)) return false;
    return true;
}

const KeyType key_texts = {
    read_texts,
    "'anyOf': [{'type': 'string'}, {'type': 'array', 'minItems': 0, 'items': {'type': 'string'}}]"};

bool read_word(Reader *reader, cJSON *node, const char *const *words, int *index) {
    if (!cJSON_IsString(node))
        return reader_expected(reader, node, label_printf("a word such as \"%s\"", words[0]).text);
    for (*index = 0; words[*index]; ++*index)
        if (keyword_equal(words[*index], node->valuestring))
            return json_set_string(node, words[*index]) || error_no_memory(reader->error);
    return reader_unknown(reader, node, "value", node->valuestring, words);
}

static bool read_one_word(Reader *reader, const Key *key, cJSON *node, void *field) {
    return read_word(reader, node, key->words, field);
}

const KeyType key_word = {read_one_word, "<words>"};

static bool read_word_set(Reader *reader, const Key *key, cJSON *node, void *field) {
    if (!cJSON_IsArray(node) || !node->child)
        return reader_expected(reader, node, "a list of one or more words");
    unsigned *set = field;
    for (cJSON *item = node->child; item; item = item->next) {
        int index = 0;
        if (!read_word(reader, item, key->words, &index)) return false;
        *set |= 1U << index;
    }
    const char *chosen[32];
    int count = 0;
    for (int i = 0; key->words[i]; i++)
        if (*set >> i & 1) chosen[count++] = key->words[i];
    cJSON *ordered = cJSON_CreateStringArray(chosen, count);
    if (!ordered) return error_no_memory(reader->error);
    json_place(ordered, json_line(node), 0);
    json_become(node, ordered);
    return true;
}

const KeyType key_word_set = {read_word_set, ANY_LIST_SCHEMA("<words>")};

void key_limits(const Reader *reader, const Key *key, double *min, double *max) {
    double unit = key->flags & KEY_LENGTH ? problem_longest_side(reader->problem) : 1;
    *min = key->min * unit;
    *max = key->max * unit;
}

bool key_is_whole(const Key *key) {
    return key->flags & KEY_WHOLE || key->type == &key_int || key->type == &key_int64 ||
           key->type == &key_sizes;
}

bool read_number(Reader *reader, const Key *key, const cJSON *node, double *number) {
    bool whole = key_is_whole(key);
    if (!cJSON_IsNumber(node)) return reader_expected(reader, node, whole ? "a whole number" : "a number");
    double min = 0, max = 0;
    key_limits(reader, key, &min, &max);
    *number = node->valuedouble + 0.0;
    if (whole && *number != floor(*number)) return reader_expected(reader, node, "a whole number");
    if (*number >= min && *number <= max) return true;
    if (whole) return reader_fail(reader, node, "%.16g is out of range; use %.0f to %.0f", *number, min, max);
    return reader_fail(reader, node, "%g is out of range; use %g to %g%s", *number, min, max,
                       key->flags & KEY_LENGTH ? ", in the units of grid.spacing" : "");
}

static bool read_double(Reader *reader, const Key *key, cJSON *node, void *field) {
    return read_number(reader, key, node, field);
}

static bool read_integer(Reader *reader, const Key *key, cJSON *node, void *field) {
    double number = 0;
    if (!read_number(reader, key, node, &number)) return false;
    if (key->type == &key_int64)
        *(int64_t *)field = (int64_t)number;
    else
        *(int *)field = (int)number;
    return true;
}

static bool read_boolean(Reader *reader, const Key *key, cJSON *node, void *field) {
    (void)key;
    *(bool *)field = cJSON_IsTrue(node);
    return cJSON_IsBool(node) || reader_expected(reader, node, "true or false");
}

const KeyType key_boolean = {read_boolean, "'type': 'boolean'"};
const KeyType key_number = {read_double, "<number>"};
const KeyType key_int = {read_integer, "<number>"};
const KeyType key_int64 = {read_integer, "<number>"};

static bool read_sizes(Reader *reader, const Key *key, cJSON *node, void *field) {
    int count = cJSON_IsArray(node) ? cJSON_GetArraySize(node) : 0, *size = field;
    if (count != 2 && count != 3)
        return reader_expected(reader, node, "two or three sizes, such as [128, 128]");
    for (cJSON *item = node->child; item; item = item->next)
        if (!read_integer(reader, key, item, size++)) return false;
    return true;
}

const KeyType key_sizes = {read_sizes, LIST_SCHEMA(2, 3, "<number>")};

static bool read_range(Reader *reader, const Key *key, cJSON *node, void *field) {
    double *range = field;
    if (!cJSON_IsArray(node) || cJSON_GetArraySize(node) != 2)
        return reader_expected(reader, node, "[low, high]");
    if (!read_number(reader, key, node->child, &range[0]) ||
        !read_number(reader, key, node->child->next, &range[1]))
        return false;
    return range[0] <= range[1] ||
           reader_fail(reader, node, "the range is reversed; write [%g, %g]", range[1], range[0]);
}

const KeyType key_range = {read_range, LIST_SCHEMA(2, 2, "<number>")};
