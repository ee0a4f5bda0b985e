// `medium.obstacles`: a medium that is 1 in solids and 0 elsewhere, and how the solids meet the fluid.
#include "generator/ensemble/files/file.h"
#include "generator/ensemble/media/medium.h"
#include "generator/ensemble/sections.h"

extern const PartType inclusions_medium;
static const PartType *const types[] = {&maze_medium, &inclusions_medium, &file_medium, &given_medium, NULL};

typedef struct {
    int boundary;
    double density;
} Solids;

static const Key keys[] = {
    {"boundary", &key_word, offsetof(Solids, boundary), "\"wall\"",
     "wall: they are rigid. free: the pressure on them is zero.",
     .words = (const char *const[]){"wall", "free", NULL}},
    {"density", &key_number, offsetof(Solids, density), NULL,
     "Stored as the density of solids, for loaders that know no mask. The labels do not depend on it.",
     MEDIUM_MIN, MEDIUM_MAX},
    {0},
};

static bool refuse_values(Reader *reader, const cJSON *node, const PartType *type) {
    static const char *const of_values[] = {"range", "scale", "wall", "background", "smooth", "path"};
    for (const cJSON *member = node->child; member; member = member->next)
        for (int n = 0; n < COUNT_OF(of_values) - (type == &file_medium); n++)
            if (keyword_equal(member->string, of_values[n]) && !cJSON_IsFalse(member))
                return reader_refuse(reader, member, "each cell is either solid or not");
    return true;
}

static bool adopt(Reader *reader, const cJSON *node, Solids solids) {
    Problem *problem = &reader->ensemble->problem;
    Side side = solids.boundary ? SIDE_FREE : SIDE_WALL;
    double density = (float)solids.density; // so that a Solver knows it again in a stored array
    if (problem->obstacles && (problem->obstacles != side || problem->solid_density != density))
        return reader_fail(reader, node,
                           "an item does not say which kind of obstacles it has; give all the same "
                           "\"boundary\" and \"density\"");
    problem->obstacles = side;
    problem->solid_density = density;
    return true;
}

static bool read_obstacles(Reader *reader, const Key *key, cJSON *node, void *field) {
    (void)key;
    const MediumScope *outer = reader->medium;
    Part *part = field;
    *part = (Part){.variation = VARIES_BY_CELL,
                   .map = (MapNumber)(part - outer->materials),
                   .range = {0, 1},
                   .own_range = {0, 1},
                   .is_mask = true};
    if (!cJSON_IsObject(node)) return reader_expected(reader, node, "an object such as {\"type\": \"maze\"}");
    const char *name = NULL;
    Solids solids = {0};
    reader->medium = &(MediumScope){outer->materials, part, (double[2]){0}};
    bool read =
        read_type(reader, node, types, NULL, &part->type) && refuse_values(reader, node, part->type) &&
        read_part(reader, node, types, part, (Binding[MAX_BINDINGS]){{type_keys, &name}, {keys, &solids}}, 2);
    reader->medium = outer;
    part->is_sharp = true;
    return read && adopt(reader, node, solids);
}

static void describe_obstacles(const Key *key, Text *schema) {
    (void)key;
    describe_types(types, (const Key *[MAX_BINDINGS]){type_keys, keys}, 2, schema);
}

const KeyType key_obstacles = {read_obstacles, "'anyOf': [<rest>]", describe_obstacles};
