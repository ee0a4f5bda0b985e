// The key types for texts, words, numbers, lists and distributions.
#include "generator/config/reader.h"

#include <limits.h>
#include <math.h>
#include <string.h>

// ---- Lists

int list_length(Reader *reader, const cJSON *node, int least, int most, const char *what) {
    int length = cJSON_GetArraySize(node);
    if (!cJSON_IsArray(node) || length < least || length > most) reader_expected(reader, node, what);
    return length;
}

void *read_items(Reader *reader, const Key *key, cJSON *node, const KeyType *item, void *array) {
    if (!array) array = reader_allocate(reader, (size_t)cJSON_GetArraySize(node), item->size, NULL);
    char *field = array;
    for (cJSON *child = node->child; child; child = child->next, field += item->size)
        item->read(reader, key, child, field);
    return array;
}

// ---- Texts and words

static void read_text(Reader *reader, const Key *key, cJSON *node, void *field) {
    if (!cJSON_IsString(node)) reader_expected(reader, node, "a text in quotes");
    if (key->min > 0 && !node->valuestring[0]) reader_fail(reader, node, "it is empty; give it a value");
    // "C:\temp\new" is good JSON, but not what was meant.
    if (key->flags & (MARK_PATH | MARK_PER_RUN) && key->min > 0 && strpbrk(node->valuestring, "\b\f\n\r\t"))
        reader_fail(reader, node, "the path holds an escape such as \\t or \\n; use / between folders");
    *(const char **)field = reader_printf(reader, "%s", node->valuestring);
}

static void read_texts(Reader *reader, const Key *key, cJSON *node, void *field) {
    void *texts = *(void **)field =
        reader_allocate(reader, (size_t)cJSON_GetArraySize(node) + 2, key_text.size, NULL);
    if (cJSON_IsArray(node))
        read_items(reader, key, node, &key_text, texts);
    else
        read_text(reader, key, node, texts);
}

int read_word(Reader *reader, cJSON *node, const char *const *words) {
    if (!cJSON_IsString(node))
        reader_expected(reader, node, label_printf("a word such as \"%s\"", words[0]).text);
    int index = 0;
    while (words[index] && !keyword_equal(words[index], node->valuestring)) index++;
    if (!words[index]) reader_unknown(reader, node, "value", node->valuestring, words);
    memcpy(node->valuestring, words[index], strlen(words[index]));
    return index;
}

static void read_one_word(Reader *reader, const Key *key, cJSON *node, void *field) {
    *(int *)field = read_word(reader, node, key->words);
}

// Resolves to each word once, in the order of `words`.
static void read_word_set(Reader *reader, const Key *key, cJSON *node, void *field) {
    list_length(reader, node, 1, INT_MAX, "a list of one or more words");
    unsigned *set = field;
    for (cJSON *item = node->child; item; item = item->next)
        *set |= 1U << read_word(reader, item, key->words);
    const char *chosen[32];
    int count = 0;
    for (int i = 0; key->words[i]; i++)
        if (*set >> i & 1) chosen[count++] = key->words[i];
    cJSON *ordered = cJSON_CreateStringArray(chosen, count);
    need_memory(reader, ordered);
    json_place(ordered, json_line(node), 0);
    json_become(node, ordered);
}

static void read_boolean(Reader *reader, const Key *key, cJSON *node, void *field) {
    (void)key;
    if (!cJSON_IsBool(node)) reader_expected(reader, node, "true or false");
    *(bool *)field = cJSON_IsTrue(node);
}

const KeyType key_text = {read_text, "'type': 'string', <length>", sizeof(char *)};
const KeyType key_texts = {
    read_texts,
    "'anyOf': [{'type': 'string'}, {'type': 'array', 'minItems': 0, 'items': {'type': 'string'}}]"};
const KeyType key_word = {read_one_word, "<words>"};
const KeyType key_word_set = {read_word_set, ANY_LIST_SCHEMA("<words>")};
const KeyType key_boolean = {read_boolean, "'type': 'boolean'"};

// ---- Numbers

static Range key_limits(const Reader *reader, const Key *key) {
    double unit = key->flags & KEY_LENGTH ? problem_longest_side(reader->problem) : 1;
    return (Range){key->min * unit, key->max * unit};
}

bool key_is_whole(const Key *key) {
    return key->flags & KEY_WHOLE || key->type == &key_int || key->type == &key_int64 ||
           key->type == &key_sizes;
}

double read_number(Reader *reader, const Key *key, const cJSON *node) {
    bool whole = key_is_whole(key);
    double number = node->valuedouble + 0.0; // which turns -0 into 0
    if (!cJSON_IsNumber(node) || (whole && number != floor(number)))
        reader_expected(reader, node, whole ? "a whole number" : "a number");
    Range limits = key_limits(reader, key);
    if (number >= limits.low && number <= limits.high) return number;
    reader_fail(reader, node,
                whole ? "%.16g is out of range; use %.0f to %.0f%s" : "%g is out of range; use %g to %g%s",
                number, limits.low, limits.high,
                !whole && key->flags & KEY_LENGTH ? ", in the units of grid.spacing" : "");
}

static void read_double(Reader *reader, const Key *key, cJSON *node, void *field) {
    *(double *)field = read_number(reader, key, node);
}

static void read_int(Reader *reader, const Key *key, cJSON *node, void *field) {
    *(int *)field = (int)read_number(reader, key, node);
}

static void read_int64(Reader *reader, const Key *key, cJSON *node, void *field) {
    *(int64_t *)field = (int64_t)read_number(reader, key, node);
}

static void read_sizes(Reader *reader, const Key *key, cJSON *node, void *field) {
    list_length(reader, node, 2, 3, "two or three sizes, such as [128, 128]");
    read_items(reader, key, node, &key_int, field);
}

static void read_range(Reader *reader, const Key *key, cJSON *node, void *field) {
    list_length(reader, node, 2, 2, "[low, high]");
    const double *range = read_items(reader, key, node, &key_number, field);
    if (range[0] > range[1])
        reader_fail(reader, node, "the range is reversed; write [%g, %g]", range[1], range[0]);
}

const KeyType key_number = {read_double, "<number>", sizeof(double)};
const KeyType key_int = {read_int, "<number>", sizeof(int)};
const KeyType key_int64 = {read_int64, "<number>", sizeof(int64_t)};
const KeyType key_sizes = {read_sizes, LIST_SCHEMA(2, 3, "<number>")};
const KeyType key_range = {read_range, LIST_SCHEMA(2, 2, "<number>")};

// ---- Distributions

static Distribution read_choices(Reader *reader, const Key *key, cJSON *node) {
    int count = list_length(reader, node, 1, INT_MAX, "a list of one or more numbers");
    const double *choices = read_items(reader, key, node, &key_number, NULL);
    double low = INFINITY, high = -INFINITY;
    for (int n = 0; n < count; n++) low = fmin(low, choices[n]), high = fmax(high, choices[n]);
    return (Distribution){DISTRIBUTION_CHOICE, low, high, .choices = choices, count};
}

static Distribution read_normal(Reader *reader, const Key *key, cJSON *node) {
    if (key->flags & KEY_BOUNDED)
        reader_fail(reader, node,
                    "this key needs a distribution with bounds; use uniform, loguniform or choice");
    list_length(reader, node, 2, 2, "[mean, standard deviation]");
    Range limits = key_limits(reader, key);
    double mean = read_number(reader, key, node->child);
    // A far wider one would hardly ever land in the key's range.
    double deviation = read_number(reader, &(Key){.max = 10 * (limits.high - limits.low)}, node->child->next);
    return (Distribution){DISTRIBUTION_NORMAL, limits.low, limits.high, mean, deviation};
}

static Distribution read_bounds(Reader *reader, Key key, cJSON *node, DistributionKind kind) {
    if (kind == DISTRIBUTION_INTEGERS) key.flags |= KEY_WHOLE;
    double range[2] = {0};
    read_range(reader, &key, node, range);
    if (kind == DISTRIBUTION_LOGUNIFORM && range[0] <= 0)
        reader_fail(reader, node, "both ends must be above 0; use uniform for a range that is not");
    return (Distribution){kind, range[0], range[1]};
}

static void read_distribution(Reader *reader, const Key *key, cJSON *node, void *field) {
    // In the order of DistributionKind, from DISTRIBUTION_UNIFORM on.
    static const char *const names[] = {"uniform", "loguniform", "normal", "integers", "choice", NULL};
    if (cJSON_IsNumber(node)) {
        *(Distribution *)field = distribution_constant(read_number(reader, key, node));
        return;
    }
    cJSON *body = cJSON_IsObject(node) ? node->child : NULL;
    if (!body || body->next)
        reader_expected(reader, node,
                        key->flags & KEY_WHOLE
                            ? "a whole number or one distribution, such as {\"integers\": [1, 4]}"
                            : "a number or one distribution, such as {\"uniform\": [0.1, 0.2]}");
    int index = 0;
    while (names[index] && !keyword_equal(names[index], body->string)) index++;
    if (!names[index]) reader_unknown(reader, body, "distribution", body->string, names);
    memcpy(body->string, names[index], strlen(names[index]));
    DistributionKind kind = (DistributionKind)(DISTRIBUTION_UNIFORM + index);
    if (key->flags & KEY_WHOLE && kind != DISTRIBUTION_INTEGERS && kind != DISTRIBUTION_CHOICE)
        reader_fail(reader, body, "this key is a whole number; use integers or choice");
    *(Distribution *)field = kind == DISTRIBUTION_CHOICE   ? read_choices(reader, key, body)
                             : kind == DISTRIBUTION_NORMAL ? read_normal(reader, key, body)
                                                           : read_bounds(reader, *key, body, kind);
}

static void read_vector(Reader *reader, const Key *key, cJSON *node, void *field) {
    int dims = reader->problem->dims;
    list_length(reader, node, dims, dims,
                dims == 2 ? "a list of 2, one number or distribution for each axis of the grid"
                          : "a list of 3, one number or distribution for each axis of the grid");
    read_items(reader, key, node, &key_distribution, field);
}

const KeyType key_distribution = {read_distribution, "<distribution>", sizeof(Distribution)};
const KeyType key_vector = {read_vector, LIST_SCHEMA(2, 3, "<distribution>"), sizeof(Distribution[MAX_DIMS])};
