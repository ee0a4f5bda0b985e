// The sides of the domain.
#include "generator/ensemble/sections.h"

#include <string.h>

static bool read_side(Reader *reader, cJSON *node, Side *side) {
    const Equation *equation = reader->ensemble->problem.equation;
    int index = 0;
    if (!read_word(reader, node, side_names, &index)) return false;
    *side = (Side)index;
    if (equation->sides >> index & 1) return true;
    Text allowed = {0};
    for (int s = 0; side_names[s]; s++) {
        if (!(equation->sides >> s & 1)) continue;
        if (allowed.length) text_add(&allowed, equation->sides >> s > 1 ? ", " : " or ");
        text_add(&allowed, side_names[s]);
    }
    reader_report(reader, node, "the %s equation has no \"%s\" boundary; use %s", equation->name,
                  side_names[index], text_get(&allowed));
    text_free(&allowed);
    return false;
}

static bool read_axis_sides(Reader *reader, const Key *key, cJSON *node, void *field) {
    (void)key;
    Side *sides = field;
    bool pair = cJSON_IsArray(node);
    if (pair && cJSON_GetArraySize(node) != 2)
        return reader_expected(reader, node, "one word, or two: the low and the high side");
    if (!read_side(reader, pair ? node->child : node, &sides[0]) ||
        !read_side(reader, pair ? node->child->next : node, &sides[1]))
        return false;
    if ((sides[0] == SIDE_PERIODIC) != (sides[1] == SIDE_PERIODIC))
        return reader_fail(reader, node, "only one side is periodic; make both so, or neither");
    return sides[0] != sides[1] || json_set_string(node, side_names[sides[0]]) ||
           error_no_memory(reader->error);
}

static const KeyType key_axis_sides = {
    read_axis_sides, "'anyOf': [{<words>}, {" LIST_SCHEMA(2, 2, "<words>") "}]", .words = side_names};

typedef struct {
    Side all[2], axes[MAX_DIMS][2];
} Boundary;

// A survey's waves would otherwise come round again. Only an equation with open sides has surveys.
void derive_boundary(const Reader *reader, const void *object, Text *fallback) {
    (void)object;
    const cJSON *root = reader->storage->root;
    bool is_survey = cJSON_HasObjectItem(root, "shots") || cJSON_HasObjectItem(root, "receivers");
    bool is_open = is_survey && reader->problem->equation->sides >> SIDE_OPEN & 1;
    text_add_quoted(fallback, side_names[is_open ? SIDE_OPEN : SIDE_PERIODIC]);
}

static void derive_axis_sides(const Reader *reader, const void *object, Text *fallback) {
    (void)reader;
    const Side *all = ((const Boundary *)object)->all;
    text_printf(fallback, "[\"%s\", \"%s\"]", side_names[all[0]], side_names[all[1]]);
}

static const char *unless_3d(Reader *reader, const cJSON *parent) {
    (void)parent;
    return reader->ensemble->problem.dims == 3 ? NULL : "a 2D grid has no z axis";
}

static const Key boundary_keys[] = {
    {"all", &key_axis_sides, offsetof(Boundary, all), NULL,
     "For the axes that are not named; by default periodic, or open with shots or receivers.",
     .derive = derive_boundary},
    {"x", &key_axis_sides, offsetof(Boundary, axes[0]), NULL, "The sides across x.",
     .derive = derive_axis_sides},
    {"y", &key_axis_sides, offsetof(Boundary, axes[1]), NULL, "The sides across y.",
     .derive = derive_axis_sides},
    {"z", &key_axis_sides, offsetof(Boundary, axes[2]), NULL, "The sides across z.",
     .derive = derive_axis_sides, .excluded = unless_3d},
    {0},
};

// Resolves to one word if all sides are alike, and else to an object that names every axis.
static bool read_boundary(Reader *reader, const Key *key, cJSON *node, void *field) {
    (void)key;
    Boundary boundary = {0};
    bool by_axis = cJSON_IsObject(node), alike = true;
    if (!(by_axis ? read_object(reader, node, &(Binding){boundary_keys, &boundary}, 1)
                  : read_side(reader, node, boundary.all)))
        return false;
    for (int a = 0; a < reader->ensemble->problem.dims; a++)
        for (int end = 0; end < 2; end++) {
            if (!by_axis) boundary.axes[a][end] = boundary.all[0];
            alike &= boundary.axes[a][end] == boundary.axes[0][0];
        }
    memcpy(field, boundary.axes, sizeof boundary.axes);
    if (alike)
        return json_set_string(node, side_names[boundary.axes[0][0]]) || error_no_memory(reader->error);
    cJSON_DeleteItemFromObjectCaseSensitive(node, "all");
    json_place(node, json_line(node), 0); // without "all", the axes must count as typed
    return true;
}

const KeyType key_boundary = {read_boundary, "'anyOf': [{<words>}, {<keys>}]", .words = side_names,
                              .keys = boundary_keys};
