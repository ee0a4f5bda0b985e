// The key types for distributions and vectors of them.
#include "generator/config/reader.h"

#include <math.h>
#include <string.h>

// In the order of DistributionKind, from DISTRIBUTION_UNIFORM on.
static const char *const kind_names[] = {"uniform", "loguniform", "normal", "integers", "choice", NULL};

static bool read_choices(Reader *reader, const Key *key, cJSON *node, Distribution *distribution) {
    if (!cJSON_IsArray(node) || !node->child)
        return reader_expected(reader, node, "a list of one or more numbers");
    double *choices = reader_allocate(reader, sizeof *choices * (size_t)cJSON_GetArraySize(node), NULL);
    if (!choices) return false;
    distribution->choices = choices;
    distribution->low = INFINITY;
    distribution->high = -INFINITY;
    for (const cJSON *item = node->child; item; item = item->next, choices++) {
        if (!read_number(reader, key, item, choices)) return false;
        distribution->low = fmin(distribution->low, *choices);
        distribution->high = fmax(distribution->high, *choices);
        distribution->choice_count++;
    }
    return true;
}

static bool read_normal(Reader *reader, const Key *key, cJSON *node, Distribution *distribution) {
    if (key->flags & KEY_BOUNDED)
        return reader_fail(reader, node,
                           "this key needs a distribution with bounds; use uniform, loguniform or choice");
    if (!cJSON_IsArray(node) || cJSON_GetArraySize(node) != 2)
        return reader_expected(reader, node, "[mean, standard deviation]");
    key_limits(reader, key, &distribution->low, &distribution->high);
    // A far wider one would hardly ever land in the key's range.
    Key spread = {.type = &key_number, .max = 10 * (distribution->high - distribution->low)};
    return read_number(reader, key, node->child, &distribution->mean) &&
           read_number(reader, &spread, node->child->next, &distribution->deviation);
}

static bool read_bounds(Reader *reader, const Key *key, cJSON *node, Distribution *distribution) {
    Key ends = *key;
    if (distribution->kind == DISTRIBUTION_INTEGERS) ends.flags |= KEY_WHOLE;
    double range[2];
    if (!key_range.read(reader, &ends, node, range)) return false;
    distribution->low = range[0];
    distribution->high = range[1];
    if (distribution->kind == DISTRIBUTION_LOGUNIFORM && range[0] <= 0)
        return reader_fail(reader, node, "both ends must be above 0; use uniform for a range that is not");
    return true;
}

static bool read_distribution(Reader *reader, const Key *key, cJSON *node, void *field) {
    Distribution *distribution = field;
    if (cJSON_IsNumber(node)) {
        distribution->kind = DISTRIBUTION_CONSTANT;
        bool read = read_number(reader, key, node, &distribution->low);
        distribution->high = distribution->low;
        return read;
    }
    cJSON *body = cJSON_IsObject(node) ? node->child : NULL;
    if (!body || body->next)
        return reader_expected(reader, node,
                               key->flags & KEY_WHOLE
                                   ? "a whole number or one distribution, such as {\"integers\": [1, 4]}"
                                   : "a number or one distribution, such as {\"uniform\": [0.1, 0.2]}");
    int kind = 0;
    while (kind_names[kind] && !keyword_equal(kind_names[kind], body->string)) kind++;
    if (!kind_names[kind]) return reader_unknown(reader, body, "distribution", body->string, kind_names);
    memcpy(body->string, kind_names[kind], strlen(kind_names[kind]));
    distribution->kind = (DistributionKind)(DISTRIBUTION_UNIFORM + kind);
    if (distribution->kind == DISTRIBUTION_CHOICE) return read_choices(reader, key, body, distribution);
    if (key->flags & KEY_WHOLE && distribution->kind != DISTRIBUTION_INTEGERS)
        return reader_fail(reader, body, "this key is a whole number; use integers or choice");
    return (distribution->kind == DISTRIBUTION_NORMAL ? read_normal : read_bounds)(reader, key, body,
                                                                                   distribution);
}

const KeyType key_distribution = {read_distribution, "<distribution>"};

static bool read_vector(Reader *reader, const Key *key, cJSON *node, void *field) {
    int dims = reader->problem->dims;
    if (!cJSON_IsArray(node) || cJSON_GetArraySize(node) != dims)
        return reader_expected(reader, node,
                               dims == 2
                                   ? "a list of 2, one number or distribution for each axis of the grid"
                                   : "a list of 3, one number or distribution for each axis of the grid");
    Distribution *component = field;
    for (cJSON *item = node->child; item; item = item->next)
        if (!read_distribution(reader, key, item, component++)) return false;
    return true;
}

const KeyType key_vector = {read_vector, LIST_SCHEMA(2, 3, "<distribution>")};
