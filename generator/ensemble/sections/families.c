// `families`. Each is one kind of source or a mixture of several; or, with shots, just a kind of medium.
#include "generator/ensemble/sections/sections.h"

enum { MAX_SOURCES = 10000 };

// ---- A mixture

static const Key count_keys[] = {
    {KEY(Part, count), "1", "How many such sources a sample adds up.", 0, MAX_SOURCES, KEY_WHOLE},
    {0},
};

static void read_source(Reader *reader, const Key *key, cJSON *node, void *field) {
    if (read_type(reader, node, source_types) == &mixture_source)
        reader_fail(reader, node, "a mixture cannot hold another; list all the parts in one");
    read_part(reader, node, source_types, field, key->type->keys);
}

static const KeyType key_source = {read_source,    "'anyOf': [<rest>]", sizeof(Part),
                                   describe_types, .keys = count_keys,  source_types};
static const KeyType key_sources = {LIST_OF(key_source, 1, ANY_LENGTH, "a list of one or more sources")};
typedef LIST(Part) Mixture;

static const Key mixture_keys[] = {
    {"parts", &key_sources, 0, NULL, "The kinds of source; every sample draws from each.",
     .flags = KEY_REQUIRED},
    {0},
};

const PartType mixture_source = {"mixture", "The sum of several kinds of source.", mixture_keys,
                                 sizeof(Mixture)};

// ---- A family

static void derive_name(const Reader *reader, Text *fallback) {
    text_add_quoted(fallback, ((const Family *)reader->object)->type);
}

static const char *unless_displaces(Reader *reader) {
    const char *reason = unless_elastic(reader);
    return reason ? reason : ((const Family *)reader->object)->parts->type->why_no_direction;
}

static const Key family_keys[] = {
    {KEY(Family, name), NULL, "Labels its samples. By default the type.", 1, .derive = derive_name},
    {KEY(Family, weight), "1", "How often it is picked, relative to the others.", 1e-12, 1e12},
    {"splits", &key_word_set, offsetof(Family, splits), "['train', 'valid', 'test']",
     "The splits that may pick it.", .words = split_names},
    {"medium", &key_family_medium, 0, NULL, "Materials that replace the top-level ones for its samples.",
     .excluded = unless_materials},
    {"direction", &key_direction, offsetof(Family, direction), NULL,
     "Elastic: the displacement starts as its field times this vector. By default along x.", -1e100, 1e100,
     .derive = derive_along_x, .excluded = unless_displaces},
    {KEY(Family, obstacles), "'ignore'",
     "avoid: its sources lie outside a maze's walls and outside inclusions, where the field starts at zero.",
     WORDS("ignore", "avoid")},
    {0},
};

static const Key untyped_keys[] = {
    {REFUSED("type", "shots are the only sources, so a family has just a name, weight, splits and medium")},
    {INCLUDE(family_keys)},
    {0},
};

Family untyped_family(Ensemble *ensemble) {
    const PartType *type = ensemble->shot_source.type;
    const char *name = type ? type->name : "given";
    return (Family){name, name, 1, ALL_SPLITS, &ensemble->shot_source, type != NULL};
}

static void read_typed_family(Reader *reader, cJSON *node, Family *family) {
    Part *part = reader_allocate(reader, 1, sizeof *part, NULL);
    part->type = read_type(reader, node, source_types);
    bool is_mixture = part->type == &mixture_source;
    *family = (Family){.type = part->type->name, .parts = part, .part_count = 1};
    read_part(reader, node, source_types, part,
              TABLE({INCLUDE(family_keys), .object = family}, {INCLUDE(is_mixture ? NULL : count_keys)}));
    const Mixture *mixture = part->settings;
    if (is_mixture) family->parts = mixture->items, family->part_count = mixture->count;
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
}

static void check_avoiding(Reader *reader, const cJSON *key, const Family *family) {
    for (int p = 0; p < family->part_count; p++)
        if (!family->parts[p].type->can_avoid_obstacles)
            reader_fail(reader, key, "a source of type \"%s\" cannot avoid obstacles; remove this key",
                        family->parts[p].type->name);
    for (MapNumber m = FIRST_MATERIAL; m < MAX_MAPS; m++)
        if (ensemble_materials(reader->ensemble, reader->family)[m].has_obstacles) return;
    reader_refuse(reader, key, "this family's medium has neither a maze nor inclusions");
}

static void read_family(Reader *reader, const Key *key, cJSON *node, void *field) {
    Family *family = field;
    reader->family = reader->ensemble->family_count++;
    reader->ensemble->families = family - reader->family; // its sources look at it while they are read
    *family = untyped_family(reader->ensemble);
    if (family->part_count)
        read_object(reader, node, key->type->keys, family);
    else
        read_typed_family(reader, node, family);
    if (family->obstacles == OBSTACLES_AVOID) check_avoiding(reader, json_get(node, "obstacles"), family);
}

static void describe_family(const Key *key, Text *schema) {
    for (const PartType *const *type = source_types; *type; type++)
        describe_type(*type,
                      TABLE({INCLUDE(family_keys)}, {INCLUDE(*type == &mixture_source ? NULL : count_keys)}),
                      schema);
    describe_value("{'description': 'With shots, a kind of medium.', <keys>}", key, schema);
}

static const KeyType key_family = {read_family, "'anyOf': [<rest>]", sizeof(Family), describe_family,
                                   .keys = untyped_keys};

static void read_families(Reader *reader, const Key *key, cJSON *node, void *field) {
    Ensemble *ensemble = field;
    LIST(Family) list;
    read_list(reader, key, node, &list);
    unsigned served = 0;
    for (int f = 0; f < list.count; f++) served |= list.items[f].splits;
    for (Split split = 0; split < SPLIT_COUNT; split++)
        if (ensemble->samples[split] && !has_split(served, split))
            reader_fail(reader, node, UNSERVED_SPLIT, split_names[split]);
}

#define FAMILIES "a list of one or more families, such as [{\"type\": \"point\"}]"
const KeyType key_families = {read_families, "<items>", .item = &key_family, 1, ANY_LENGTH, FAMILIES};
