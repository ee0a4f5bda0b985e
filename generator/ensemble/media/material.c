// One material of a medium: a number, a distribution, or a typed medium, which may hold others.
#include "generator/ensemble/media/medium.h"

enum { MAX_HALVINGS = 6 }; // each can double the work of drawing

const char *const axis_words[] = {"x", "y", "z", NULL};
static const char *const scale_words[] = {"linear", "log", NULL};

void check_axis(Reader *reader, cJSON *node) {
    if (reader->problem->dims == 2 && keyword_equal(node->valuestring, "z"))
        reader_fail(reader, node, "a 2D grid has no z axis; use x or y");
}

static void derive_scale(const Reader *reader, Text *fallback) {
    text_add_quoted(fallback, scale_words[reader->medium->part->scale]);
}

static const char *unless_drawn(Reader *reader) {
    return reader->medium->part->type->why_no_scale;
}

static const Key range_keys[] = {
    {KEY(Part, range), NULL,
     "The lowest and highest value that it draws. Within another medium, by default that one's. A file of "
     "arrays needs none.",
     0, MEDIUM_MAX},
    {KEY(Part, scale), NULL,
     "Whether values are even in the range, or in its logarithm. By default linear; or, without a range of "
     "its own, as in the medium around it.",
     .words = scale_words, .derive = derive_scale, .excluded = unless_drawn},
    {0},
};

// The reader's scope is the part's own, and `outer` is the medium around it or NULL.
static void read_typed(Reader *reader, cJSON *node, Part *part, const Part *outer) {
    const MediumScope *scope = reader->medium;
    part->type = read_type(reader, node, medium_types);
    if (part->type == &file_medium && scope->halvings)
        reader_fail(reader, node, "a file cannot fill a half; join the two halves in the file itself");
    if (outer && part->type != &file_medium && !json_get(node, "range"))
        part->range = outer->range, part->scale = outer->scale;
    part->variation = VARIES_BY_CELL;
    part->is_sharp = !part->type->is_smooth;
    part->has_obstacles = part->type->has_obstacles;
    read_part(reader, node, medium_types, part, range_keys);
    if (part->type->only_combines) {
        if (scope->inner_range.low < INFINITY) part->range = scope->inner_range;
        return;
    }
    if (part->scale == SCALE_LOG && part->range.low == 0 && part->range.high > 0)
        reader_fail(reader, node, "a log scale needs a range above 0; use \"linear\"");
    if (part->range.high == 0 && !json_get(node, "range"))
        reader_fail(reader, node,
                    "the key \"range\" is missing; add the lowest and highest value, such as [1, 2]");
    part->own_range = part->range;
    part->range = range_join(part->range, scope->inner_range);
}

static void read_material(Reader *reader, const Key *key, cJSON *node, void *field) {
    MediumScope *outer = reader->medium;
    Part *part = field;
    int halvings = outer->halvings + (key->type == &key_half_medium);
    if (halvings > MAX_HALVINGS)
        reader_fail(reader, node, "halves can lie at most %d deep; use fewer levels", MAX_HALVINGS);
    part->map = outer->part ? outer->part->map : (MapNumber)(part - outer->materials);
    if (json_get(node, "type") || json_get(node, "range")) {
        reader->medium = &(MediumScope){outer->materials, part, {INFINITY, 0}, outer->part != NULL, halvings};
        read_typed(reader, node, part, outer->part);
        reader->medium = outer;
    } else {
        read_as(reader, &key_distribution, key, node, &part->value);
        part->range = distribution_range(&part->value);
        part->variation = part->value.kind == DISTRIBUTION_CONSTANT ? SAME_EVERYWHERE : VARIES_BY_SAMPLE;
    }
    if (!part->follows && part->range.low < material_least(reader, part->map))
        reader_fail(reader, json_get(node, "range") ? json_get(node, "range") : node,
                    "%g is out of range; use %g to %g", part->range.low, MEDIUM_MIN, MEDIUM_MAX);
    if (!outer->part) return;
    outer->inner_range = range_join(outer->inner_range, part->range);
    outer->part->is_sharp |= part->is_sharp;
    outer->part->has_obstacles |= part->has_obstacles;
}

#define MATERIAL_SCHEMA "'$ref': '#/$defs/material'"
const KeyType key_material = {read_material, MATERIAL_SCHEMA, sizeof(Part)};
const KeyType key_half_medium = {read_material, MATERIAL_SCHEMA};

static const KeyType any_material = {
    NULL, "'anyOf': [{<distribution>}, <rest>]", 0, describe_types, .keys = range_keys, medium_types};
const Key material_definitions[] = {
    {"material", &any_material, 0, NULL, "A number, a distribution of one value a sample, or a typed medium.",
     0, MEDIUM_MAX, KEY_BOUNDED},
    {0},
};

const Key background_keys[] = {
    {"background", &key_material, 0, NULL,
     "What lies around them: a number, a distribution or a typed medium. By default a value in the range.", 0,
     MEDIUM_MAX, KEY_BOUNDED},
    {0},
};

// ---- Obstacles: a medium that is 1 in solids and 0 elsewhere, and how the solids meet the fluid

typedef struct {
    bool is_free;
    double density;
} Solids;

static const Key solid_keys[] = {
    {NAMED("boundary", Solids, is_free), "'wall'",
     "wall: they are rigid. free: the pressure on them is zero.", WORDS("wall", "free")},
    {KEY(Solids, density), NULL,
     "Stored as the density of solids, for loaders that know no mask. The labels do not depend on it.",
     MEDIUM_MIN, MEDIUM_MAX},
    {0},
};

static void read_obstacles(Reader *reader, const Key *key, cJSON *node, void *field) {
    static const char *const of_values[] = {"range", "scale", "wall", "background", "smooth", "path"};
    MediumScope *outer = reader->medium;
    Part *part = field;
    *part = (Part){read_type(reader, node, key->type->types), .variation = VARIES_BY_CELL, .is_mask = true};
    part->map = (MapNumber)(part - outer->materials);
    part->range = part->own_range = (Range){0, 1};
    for (int n = 0; n < COUNT_OF(of_values) - (part->type == &file_medium); n++)
        if (!cJSON_IsFalse(json_get(node, of_values[n])))
            reader_refuse(reader, json_get(node, of_values[n]), "each cell is either solid or not");
    Solids solids = {0};
    reader->medium = &(MediumScope){outer->materials, part};
    read_part(reader, node, obstacle_types, part, TABLE({INCLUDE(solid_keys), .object = &solids}));
    reader->medium = outer;
    part->is_sharp = true;

    Problem *problem = reader->problem;
    Side side = solids.is_free ? SIDE_FREE : SIDE_WALL;
    double density = (float)solids.density; // so that a Solver knows it again in a stored array
    if (problem->obstacles && (problem->obstacles != side || problem->solid_density != density))
        reader_fail(reader, node,
                    "an item does not say which kind of obstacles it has; give all the same \"boundary\" and "
                    "\"density\"");
    problem->obstacles = side;
    problem->solid_density = density;
}

const KeyType key_obstacles = {read_obstacles, "'anyOf': [<rest>]", 0,
                               describe_types, .keys = solid_keys,  obstacle_types};
