// The key types for texts, words, numbers, lists and distributions.
#include "generator/config/reader.h"

#include <math.h>
#include <string.h>

// ---- Lists

void read_as(Reader *reader, const KeyType *type, const Key *key, cJSON *node, void *field) {
    Key retyped = *key;
    retyped.type = type;
    type->read(reader, &retyped, node, field);
}

void read_list(Reader *reader, const Key *key, cJSON *node, void *field) {
    const KeyType *type = key->type;
    int count = cJSON_GetArraySize(node), dims = reader->problem->dims;
    if (!cJSON_IsArray(node) ||
        (type->most == FOR_EACH_AXIS ? count != dims : count < type->least || count > type->most))
        reader_expected(reader, node, reader_printf(reader, type->what, dims));
    if (type->most == ANY_LENGTH) {
        LIST(void) list = {reader_allocate(reader, (size_t)count, type->item->size, NULL), count};
        memcpy(field, &list, sizeof list);
        field = list.items;
    }
    for (cJSON *child = node->child; child; child = child->next, field = (char *)field + type->item->size)
        read_as(reader, type->item, key, child, field);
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

int read_word(Reader *reader, cJSON *node, const char *const *words) {
    if (!cJSON_IsString(node))
        reader_expected(reader, node, label_printf("a word such as \"%s\"", words[0]).text);
    return reader_match(reader, node, "value", node->valuestring, words);
}

static void read_one_word(Reader *reader, const Key *key, cJSON *node, void *field) {
    *(int *)field = read_word(reader, node, key->words);
}

// Resolves to each word once, in the order of `words`.
static void read_word_set(Reader *reader, const Key *key, cJSON *node, void *field) {
    if (!cJSON_IsArray(node) || !node->child) reader_expected(reader, node, "a list of one or more words");
    unsigned *set = field;
    *set = 0;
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
    if (!key->words && !cJSON_IsBool(node)) reader_expected(reader, node, "true or false");
    *(bool *)field = key->words ? read_word(reader, node, key->words) : cJSON_IsTrue(node);
}

const KeyType key_text = {read_text, "'type': 'string', <length>", sizeof(char *)};
const KeyType key_word = {read_one_word, "<words>"};
const KeyType key_word_set = {read_word_set, "<items>", .item = &key_word, 1, ANY_LENGTH};
const KeyType key_boolean = {read_boolean, "<boolean>"};

// ---- Numbers

static Range key_limits(const Reader *reader, const Key *key) {
    double unit = key->flags & KEY_LENGTH ? problem_longest_side(reader->problem) : 1;
    return (Range){key->min * unit, key->max * unit};
}

bool key_is_whole(const Key *key) {
    return key->flags & KEY_WHOLE || key->type == &key_int || key->type == &key_int64;
}

static double read_number(Reader *reader, const Key *key, const cJSON *node) {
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

static void read_plain_number(Reader *reader, const Key *key, cJSON *node, void *field) {
    double number = read_number(reader, key, node);
    if (key->type == &key_int) *(int *)field = (int)number;
    if (key->type == &key_int64) *(int64_t *)field = (int64_t)number;
    if (key->type == &key_number) *(double *)field = number;
}

static void read_range(Reader *reader, const Key *key, cJSON *node, void *field) {
    double ends[2] = {0};
    read_list(reader, key, node, ends);
    if (ends[0] > ends[1])
        reader_fail(reader, node, "the range is reversed; write [%g, %g]", ends[1], ends[0]);
    *(Range *)field = (Range){ends[0], ends[1]};
}

const KeyType key_number = {read_plain_number, "<number>", sizeof(double)};
const KeyType key_int = {read_plain_number, "<number>", sizeof(int)};
const KeyType key_int64 = {read_plain_number, "<number>", sizeof(int64_t)};
const KeyType key_sizes = {LIST_OF(key_int, 2, 3, "two or three sizes, such as [128, 128]")};
const KeyType key_range = {read_range, "<items>", .item = &key_number, 2, 2, "[low, high]"};

// ---- Distributions

static Distribution read_choices(Reader *reader, const Key *key, cJSON *node) {
    static const KeyType numbers = {LIST_OF(key_number, 1, ANY_LENGTH, "a list of one or more numbers")};
    LIST(double) choices;
    read_as(reader, &numbers, key, node, &choices);
    Range all = {INFINITY, -INFINITY};
    for (int n = 0; n < choices.count; n++)
        all = range_join(all, (Range){choices.items[n], choices.items[n]});
    return (Distribution){DISTRIBUTION_CHOICE, all.low, all.high, .choices = choices.items, choices.count};
}

static Distribution read_normal(Reader *reader, const Key *key, cJSON *node) {
    if (key->flags & KEY_BOUNDED)
        reader_fail(reader, node,
                    "this key needs a distribution with bounds; use uniform, loguniform or choice");
    if (!cJSON_IsArray(node) || cJSON_GetArraySize(node) != 2)
        reader_expected(reader, node, "[mean, standard deviation]");
    Range limits = key_limits(reader, key);
    double mean = read_number(reader, key, node->child);
    // A far wider one would hardly ever land in the key's range.
    double deviation = read_number(reader, &(Key){.max = 10 * (limits.high - limits.low)}, node->child->next);
    return (Distribution){DISTRIBUTION_NORMAL, limits.low, limits.high, mean, deviation};
}

static Distribution read_bounds(Reader *reader, Key key, cJSON *node, DistributionKind kind) {
    if (kind == DISTRIBUTION_INTEGERS) key.flags |= KEY_WHOLE;
    Range range = {0};
    read_as(reader, &key_range, &key, node, &range);
    if (kind == DISTRIBUTION_LOGUNIFORM && range.low <= 0)
        reader_fail(reader, node, "both ends must be above 0; use uniform for a range that is not");
    return (Distribution){kind, range.low, range.high};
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
    DistributionKind kind =
        DISTRIBUTION_UNIFORM + reader_match(reader, body, "distribution", body->string, names);
    if (key->flags & KEY_WHOLE && kind != DISTRIBUTION_INTEGERS && kind != DISTRIBUTION_CHOICE)
        reader_fail(reader, body, "this key is a whole number; use integers or choice");
    *(Distribution *)field = kind == DISTRIBUTION_CHOICE   ? read_choices(reader, key, body)
                             : kind == DISTRIBUTION_NORMAL ? read_normal(reader, key, body)
                                                           : read_bounds(reader, *key, body, kind);
}

const KeyType key_distribution = {read_distribution, "<distribution>", sizeof(Distribution)};
const KeyType key_vector = {LIST_OF(key_distribution, 2, FOR_EACH_AXIS,
                                    "a list of %d, one number or distribution for each axis of the grid"),
                            .size = sizeof(Distribution[MAX_DIMS])};
