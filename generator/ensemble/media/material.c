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
    text_add_quoted(fallback, scale_words[reader->medium->scale]);
}

static const char *unless_drawn(Reader *reader) {
    return reader->medium->type->why_no_scale;
}

static const Key range_keys[] = {
    {NAMED("range", Part, own_range), NULL,
     "The lowest and highest value that it draws. Within another medium, by default that one's. A file of "
     "arrays needs none.",
     0, MEDIUM_MAX},
    {KEY(Part, scale), NULL,
     "Whether values are even in the range, or in its logarithm. By default linear; or, without a range of "
     "its own, as in the medium around it.",
     .words = scale_words, .derive = derive_scale, .excluded = unless_drawn},
    {0},
};

static int halvings(const Part *part) {
    return part->outer ? halvings(part->outer) + (part->outer->type == &halves_medium) : 0;
}

static void read_typed(Reader *reader, cJSON *node, Part *part) {
    part->type = read_type(reader, node, medium_types);
    if (part->type == &file_medium && halvings(part))
        reader_fail(reader, node, "a file cannot fill a half; join the two halves in the file itself");
    if (part->outer && part->type != &file_medium && !json_get(node, "range"))
        part->own_range = part->outer->own_range, part->scale = part->outer->scale;
    part->variation = VARIES_BY_CELL;
    part->is_sharp = !part->type->is_smooth;
    part->has_obstacles = part->type->has_obstacles;
    part->range = (Range){INFINITY, 0}; // the media within it widen this as they are read
    reader->medium = part;
    read_part(reader, node, medium_types, part, range_keys);
    reader->medium = part->outer;
    if (part->type->only_combines) return;
    if (part->scale == SCALE_LOG && part->own_range.low == 0 && part->own_range.high > 0)
        reader_fail(reader, node, "a log scale needs a range above 0; use \"linear\"");
    if (part->own_range.high == 0 && !json_get(node, "range"))
        reader_fail(reader, node,
                    "the key \"range\" is missing; add the lowest and highest value, such as [1, 2]");
    part->range = range_join(part->range, part->own_range);
}

static void read_material(Reader *reader, const Key *key, cJSON *node, void *field) {
    Part *part = field, *outer = reader->medium;
    *part = (Part){.map = outer ? outer->map : (MapNumber)(key->offset / sizeof *part), .outer = outer};
    if (halvings(part) > MAX_HALVINGS)
        reader_fail(reader, node, "halves can lie at most %d deep; use fewer levels", MAX_HALVINGS);
    if (json_get(node, "type") || json_get(node, "range")) {
        read_typed(reader, node, part);
    } else {
        read_as(reader, &key_distribution, key, node, &part->value);
        part->range = distribution_range(&part->value);
        part->variation = part->value.kind == DISTRIBUTION_CONSTANT ? SAME_EVERYWHERE : VARIES_BY_SAMPLE;
    }
    if (part->range.low < material_least(reader, part->map))
        reader_fail(reader, json_get(node, "range") ? json_get(node, "range") : node,
                    "%g is out of range; use %g to %g", part->range.low, MEDIUM_MIN, MEDIUM_MAX);
    if (!outer) return;
    outer->range = range_join(outer->range, part->range);
    outer->is_sharp |= part->is_sharp;
    outer->has_obstacles |= part->has_obstacles;
}

const KeyType key_material = {read_material, "'$ref': '#/$defs/material'", sizeof(Part)};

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
    Part *part = field;
    *part = (Part){read_type(reader, node, obstacle_types), .variation = VARIES_BY_CELL, .is_mask = true};
    part->map = (MapNumber)(key->offset / sizeof *part);
    part->range = part->own_range = (Range){0, 1};
    for (int n = 0; n < COUNT_OF(of_values) - (part->type == &file_medium); n++)
        if (!cJSON_IsFalse(json_get(node, of_values[n])))
            reader_refuse(reader, json_get(node, of_values[n]), "each cell is either solid or not");
    Solids solids = {0};
    read_part(reader, node, obstacle_types, part, TABLE({INCLUDE(solid_keys), .object = &solids}));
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
