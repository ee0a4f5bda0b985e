// One material of a medium: a number, a distribution, or a typed medium, which may hold others.
#include "generator/ensemble/files/file.h"
#include "generator/ensemble/media/medium.h"
#include "generator/ensemble/sections.h"

#include <math.h>
#include <string.h>

enum { MAX_HALVINGS = 6 }; // each can double the work of drawing

const char *const axis_words[] = {"x", "y", "z", NULL};
static const char *const scale_words[] = {"linear", "log", NULL};

bool check_axis(Reader *reader, cJSON *node, void *object) {
    (void)object;
    return reader->problem->dims == 3 || !keyword_equal(node->valuestring, "z") ||
           reader_fail(reader, node, "a 2D grid has no z axis; use x or y");
}

static void derive_scale(const Reader *reader, const void *object, Text *fallback) {
    (void)reader;
    text_add_quoted(fallback, scale_words[((const Part *)object)->scale]);
}

static const char *unless_drawn(Reader *reader, const cJSON *parent) {
    (void)parent;
    if (reader->medium->part->type == &given_medium) return "given values are not drawn";
    if (reader->medium->part->type == &power_law_medium) return "a power law draws nothing";
    if (reader->medium->part->type == &maze_medium)
        return "a maze takes the ends of its range, and draws nothing between";
    return reader->medium->part->type == &file_medium ? "a file's values are not drawn" : NULL;
}

static const Key range_keys[] = {
    {"range", &key_range, offsetof(Part, range), NULL,
     "The lowest and highest value that it draws. Within another medium, by default that one's. A file of "
     "arrays needs none.",
     0, MEDIUM_MAX},
    {"scale", &key_word, offsetof(Part, scale), NULL,
     "Whether values are even in the range, or in its logarithm. By default linear; or, without a range of "
     "its own, as in the medium around it.",
     .words = scale_words, .derive = derive_scale, .excluded = unless_drawn},
    {0},
};

static void widen(double range[2], const double other[2]) {
    range[0] = fmin(range[0], other[0]);
    range[1] = fmax(range[1], other[1]);
}

// The reader's scope is the part's own, and `outer` the medium around it or NULL.
static bool read_typed(Reader *reader, cJSON *node, const Part *outer) {
    const MediumScope *scope = reader->medium;
    Part *part = scope->part;
    if (!read_type(reader, node, medium_types, NULL, &part->type)) return false;
    if (part->type == &file_medium && scope->halvings)
        return reader_fail(reader, node, "a file cannot fill a half; join the two halves in the file itself");
    if (outer && part->type != &file_medium && !cJSON_HasObjectItem(node, "range")) {
        memcpy(part->range, outer->range, sizeof part->range);
        part->scale = outer->scale;
    }
    part->variation = VARIES_BY_CELL;
    part->is_sharp = !part->type->is_smooth;
    part->has_obstacles = part->type->has_obstacles;
    const char *name = NULL;
    Binding bindings[MAX_BINDINGS] = {{type_keys, &name}, {range_keys, part}};
    if (!read_part(reader, node, medium_types, part, bindings, 2)) return false;
    if (part->type->only_combines) {
        if (scope->inner_range[0] < INFINITY) memcpy(part->range, scope->inner_range, sizeof part->range);
        return true;
    }
    if (part->scale == SCALE_LOG && part->range[0] == 0 && part->range[1] > 0)
        return reader_fail(reader, node, "a log scale needs a range above 0; use \"linear\"");
    if (part->range[1] == 0 && !cJSON_HasObjectItem(node, "range"))
        return reader_fail(reader, node,
                           "the key \"range\" is missing; add the lowest and highest value, such as [1, 2]");
    memcpy(part->own_range, part->range, sizeof part->range);
    widen(part->range, scope->inner_range);
    return true;
}

static bool check_positive(Reader *reader, const cJSON *node, const Part *part) {
    bool may_vanish = reader->problem->equation->materials[part->map].may_vanish;
    const cJSON *range = cJSON_GetObjectItem(node, "range");
    return may_vanish || part->follows || part->range[0] >= MEDIUM_MIN ||
           reader_fail(reader, range ? range : node, "%g is out of range; use %g to %g", part->range[0],
                       MEDIUM_MIN, MEDIUM_MAX);
}

static bool read_material(Reader *reader, const Key *key, cJSON *node, void *field) {
    const MediumScope *outer = reader->medium;
    Part *part = field;
    int halvings = outer->halvings + (key->type == &key_half_medium);
    if (halvings > MAX_HALVINGS)
        return reader_fail(reader, node, "halves can lie at most %d deep; use fewer levels", MAX_HALVINGS);
    part->map = outer->part ? outer->part->map : (MapNumber)(part - outer->materials);
    if (!cJSON_IsObject(node) || !(cJSON_GetObjectItem(node, "type") || cJSON_GetObjectItem(node, "range"))) {
        if (!key_distribution.read(reader, key, node, &part->value)) return false;
        part->range[0] = part->value.low;
        part->range[1] = part->value.high;
        part->variation = part->value.kind == DISTRIBUTION_CONSTANT ? SAME_EVERYWHERE : VARIES_BY_SAMPLE;
        return check_positive(reader, node, part);
    }
    double inner_range[2] = {INFINITY, 0};
    MediumScope scope = *outer;
    part->map = outer->part ? outer->part->map : (MapNumber)(part - outer->materials);
    scope.part = part;
    scope.inner_range = inner_range;
    scope.is_inner = outer->part != NULL;
    scope.halvings = halvings;
    reader->medium = &scope;
    bool read = read_typed(reader, node, outer->part);
    reader->medium = outer;
    return read && check_positive(reader, node, part);
}

static bool read_inner(Reader *reader, const Key *key, cJSON *node, void *field) {
    if (!read_material(reader, key, node, field)) return false;
    const Part *inner = field;
    widen(reader->medium->inner_range, inner->range);
    reader->medium->part->is_sharp |= inner->is_sharp;
    reader->medium->part->has_obstacles |= inner->has_obstacles;
    return true;
}

const KeyType key_material = {read_material, MATERIAL_SCHEMA};
const KeyType key_inner_medium = {read_inner, MATERIAL_SCHEMA};
const KeyType key_half_medium = {read_inner, MATERIAL_SCHEMA};

static void describe_types_of_medium(const Key *key, Text *schema) {
    (void)key;
    describe_types(medium_types, (const Key *[MAX_BINDINGS]){type_keys, range_keys}, 2, schema);
}

static const KeyType any_material = {NULL, "'anyOf': [{<distribution>}, <rest>]", describe_types_of_medium};
const Key material_definition = {
    "material", &any_material, .help = "A number, a distribution of one value a sample, or a typed medium.",
    0,          MEDIUM_MAX,    KEY_BOUNDED};
