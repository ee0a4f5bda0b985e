// `families`. Each is one kind of source or a mixture of several; or, with shots, just a kind of medium.
#include "generator/ensemble/sections/sections.h"

enum { MAX_SOURCES = 10000 };

static const Key count_keys[] = {
    {KEY(Part, count), "1", "How many such sources a sample adds up.", 0, MAX_SOURCES, KEY_WHOLE},
    {0},
};

static void derive_name(const Reader *reader, Text *fallback) {
    text_add_quoted(fallback, ((const Family *)reader->object)->type);
}

static const char *unless_displaces(Reader *reader) {
    if (reader->problem->shots) return "shots start from rest";
    const char *type = ((const Family *)reader->object)->type;
    bool is_emitter = keyword_equal(type, "emitter") || keyword_equal(type, "array");
    return is_emitter && !unless_elastic(reader) ? "an emitter has a force instead" : unless_elastic(reader);
}

static const Key family_keys[] = {
    {KEY(Family, name), NULL, "Labels its samples. By default the type.", 1, .derive = derive_name},
    {KEY(Family, weight), "1", "How often it is picked, relative to the others.", 1e-12, 1e12},
    {"splits", &key_word_set, offsetof(Family, splits), "['train', 'valid', 'test']",
     "The splits that may pick it.", .words = split_names},
    {"medium", &key_family_medium, 0, NULL, "Materials that replace the top-level ones for its samples.",
     .excluded = unless_materials},
    {KEY(Family, direction), NULL,
     "Elastic: the displacement starts as its field times this vector. By default along x.", -1e100, 1e100,
     .derive = derive_along_x, .excluded = unless_displaces, .check = check_direction},
    {KEY(Family, obstacles), "'ignore'",
     "avoid: its sources lie outside a maze's walls and outside inclusions, where the field starts at zero.",
     .words = (const char *const[]){"ignore", "avoid", NULL}},
    {0},
};

static void read_parts(Reader *reader, const Key *key, cJSON *node, void *field) {
    (void)key, (void)field;
    Family *family = &reader->ensemble->families[reader->ensemble->family_count - 1];
    int count = list_length(reader, node, 1, INT_MAX, "a list of one or more sources");
    family->parts = reader_allocate(reader, (size_t)count, sizeof(Part), NULL);
    for (cJSON *item = node->child; item; item = item->next) {
        Part *part = &family->parts[family->part_count++];
        part->type = read_type(reader, item, source_types, "mixture");
        if (!part->type)
            reader_fail(reader, item, "a mixture cannot hold another; list all the parts in one");
        read_part(reader, item, source_types, part, (Binding){count_keys, part}, (Binding){0});
    }
}

static const KeyType key_parts = {
    read_parts, ANY_LIST_SCHEMA("'anyOf': [<rest>]"), 0, describe_types, .keys = count_keys, source_types};

static const Key mixture_keys[] = {
    {"parts", &key_parts, 0, NULL, "The kinds of source; every sample draws from each.",
     .flags = KEY_REQUIRED},
    {0},
};
static const PartType mixture = {"mixture", "The sum of several kinds of source.", mixture_keys};

static void read_shots_family(Reader *reader, cJSON *node, Family *family) {
    family->type = "shots";
    if (json_get(node, "type"))
        reader_refuse(reader, json_get(node, "type"),
                      "shots are the only sources, so a family has just a name, weight, splits and medium");
    read_object(reader, node, {family_keys, family});
    if (family->obstacles == OBSTACLES_AVOID)
        reader_refuse(reader, json_get(node, "obstacles"), "shots lie at their positions");
}

static void check_avoiding(Reader *reader, const cJSON *key, const Family *family) {
    for (int p = 0; p < family->part_count; p++)
        if (!family->parts[p].type->can_avoid_obstacles)
            reader_fail(reader, key, "a source of type \"%s\" cannot avoid obstacles; remove this key",
                        family->parts[p].type->name);
    for (MapNumber m = FIRST_MATERIAL; m < MAX_MAPS; m++)
        if (reader_materials(reader)[m].has_obstacles) return;
    reader_refuse(reader, key, "this family's medium has neither a maze nor inclusions");
}

static void read_family(Reader *reader, cJSON *node, Family *family) {
    const PartType *type = read_type(reader, node, source_types, mixture.name);
    Part *part = reader_allocate(reader, 1, sizeof *part, NULL);
    part->type = type ? type : &mixture;
    *family = (Family){.type = part->type->name, .parts = part, .part_count = type != NULL};
    read_part(reader, node, source_types, part, (Binding){family_keys, family},
              (Binding){type ? count_keys : NULL, part});
    double fewest = 0, most = 0;
    for (int p = 0; p < family->part_count; p++) {
        fewest += family->parts[p].count.low;
        most += family->parts[p].count.high * fmax(family->parts[p].emitters, 1);
    }
    if (fewest < 1)
        reader_fail(reader, node, "a sample could have no source at all; make a count at least 1");
    if (most > MAX_SOURCES)
        reader_fail(reader, node, "a sample could have %.0f sources; lower the counts to at most %d in all",
                    most, MAX_SOURCES);
    if (family->obstacles == OBSTACLES_AVOID) check_avoiding(reader, json_get(node, "obstacles"), family);
}

static void read_families(Reader *reader, const Key *key, cJSON *node, void *field) {
    (void)key;
    Ensemble *ensemble = field;
    int count = list_length(reader, node, 1, INT_MAX,
                            "a list of one or more families, such as [{\"type\": \"point\"}]");
    ensemble->families = reader_allocate(reader, (size_t)count, sizeof(Family), NULL);
    unsigned served = 0;
    for (cJSON *item = node->child; item; item = item->next) {
        Family *family = &ensemble->families[ensemble->family_count++];
        (ensemble->problem.shots ? read_shots_family : read_family)(reader, item, family);
        served |= family->splits;
    }
    for (Split split = 0; split < SPLIT_COUNT; split++)
        if (ensemble->samples[split] && !has_split(served, split))
            reader_fail(reader, node, UNSERVED_SPLIT, split_names[split]);
}

static void describe_families(const Key *key, Text *schema) {
    (void)key;
    for (const PartType *const *type = source_types; *type; type++)
        describe_type(*type, family_keys, count_keys, schema);
    describe_type(&mixture, family_keys, NULL, schema);
    text_add(schema, "{\"description\": \"With shots, a kind of medium.\", ");
    describe_object((const Key *[MAX_BINDINGS]){family_keys}, NULL, schema);
    text_add(schema, "}, ");
}

const KeyType key_families = {read_families, ANY_LIST_SCHEMA("'anyOf': [<rest>]"), 0, describe_families};
