// Families, and what they share with media: objects whose `type` says which further keys they have.
#include "generator/ensemble/media/medium.h"
#include "generator/ensemble/sections.h"

#include <string.h>

enum { MAX_SOURCES = 10000, MAX_TYPES = 16 };

static const char mixture[] = "mixture";

const Key type_keys[] = {
    {"type", &key_text, 0, NULL, "Its kind, which decides its other keys.", .flags = KEY_REQUIRED},
    {0},
};

bool read_type(Reader *reader, cJSON *node, const PartType *const *types, const char *also,
               const PartType **type) {
    const char *names[MAX_TYPES + 2] = {0};
    int count = 0, index = 0;
    for (; types[count] && count < MAX_TYPES; count++) names[count] = types[count]->name;
    names[count] = also;
    if (!cJSON_IsObject(node))
        return reader_expected(reader, node,
                               types == wavelet_types
                                   ? "an object such as {\"type\": \"ricker\", \"frequency\": 15}"
                                   : "an object such as {\"type\": \"point\"}");
    cJSON *word = node->child;
    while (word && !keyword_equal(word->string, "type")) word = word->next;
    if (!word)
        return reader_fail(reader, node, "the key \"type\" is missing; add one, such as \"%s\"", names[0]);
    if (!read_word(reader, word, names, &index)) return false;
    *type = types[index];
    return true;
}

// A key of another type gets a better message than an unknown one.
static bool refuse_foreign_keys(Reader *reader, const cJSON *node, const Binding *bindings, int count,
                                const PartType *const *types, const char *own_name) {
    for (const cJSON *member = node->child; member; member = member->next) {
        bool own = false;
        for (int b = 0; b < count; b++) own |= key_find(bindings[b].keys, member->string) != NULL;
        for (int t = 0; !own && types[t]; t++)
            if (key_find(types[t]->keys, member->string))
                return reader_fail(
                    reader, member, "this is a key of \"%s\", not of \"%s\"; %s", types[t]->name, own_name,
                    own_name == mixture ? "put it in one of the parts" : "remove it, or change the type");
    }
    return true;
}

bool read_part(Reader *reader, cJSON *node, const PartType *const *types, Part *part, Binding *bindings,
               int count) {
    const PartType *type = part->type;
    part->settings = reader_allocate(reader, type->size, NULL);
    bindings[count++] = (Binding){type->keys, part->settings};
    return part->settings && refuse_foreign_keys(reader, node, bindings, count, types, type->name) &&
           read_object(reader, node, bindings, count) && (!type->check || type->check(reader, node, part));
}

void describe_types(const PartType *const *types, const Key **tables, int count, Text *schema) {
    for (int t = 0; types[t]; t++) {
        tables[count] = types[t]->keys;
        text_printf(schema, "{\"description\": \"%s\", ", types[t]->help);
        describe_object(tables, count + 1, types[t]->name, schema);
        text_add(schema, "}, ");
    }
}

// ---- Families

static const Key count_keys[] = {
    {"count", &key_distribution, offsetof(Part, count), "1", "How many such sources a sample adds up.", 0,
     MAX_SOURCES, KEY_WHOLE},
    {0},
};

static void derive_name(const Reader *reader, const void *object, Text *fallback) {
    (void)reader;
    text_add_quoted(fallback, ((const Family *)object)->type);
}

static void derive_direction(const Reader *reader, const void *object, Text *fallback) {
    (void)object;
    text_add_numbers(fallback, (const double[]){1, 0, 0}, reader->problem->dims);
}

static const char *unless_displaces(Reader *reader, const cJSON *parent) {
    if (reader->problem->shots) return "shots start from rest";
    const char *type = cJSON_GetObjectItem(parent, "type")->valuestring;
    bool is_emitter = keyword_equal(type, "emitter") || keyword_equal(type, "array");
    return is_emitter && !unless_elastic(reader, parent) ? "an emitter has a force instead"
                                                         : unless_elastic(reader, parent);
}

static const Key family_keys[] = {
    {"name", &key_text, offsetof(Family, name), NULL, "Labels its samples. By default the type.", 1,
     .derive = derive_name},
    {"weight", &key_number, offsetof(Family, weight), "1", "How often it is picked, relative to the others.",
     1e-12, 1e12},
    {"splits", &key_word_set, offsetof(Family, splits), "[\"train\", \"valid\", \"test\"]",
     "The splits that may pick it.", .words = split_names},
    {"medium", &key_family_medium, 0, NULL, "Materials that replace the top-level ones for its samples.",
     .excluded = unless_materials},
    {"direction", &key_vector, offsetof(Family, direction), NULL,
     "Elastic: the displacement starts as its field times this vector. By default along x.", -1e100, 1e100,
     .derive = derive_direction, .excluded = unless_displaces, .check = check_direction},
    {"obstacles", &key_word, offsetof(Family, obstacles), "\"ignore\"",
     "avoid: its sources lie outside a maze's walls and outside inclusions, where the field starts at zero.",
     .words = (const char *const[]){"ignore", "avoid", NULL}},
    {0},
};

static bool read_parts(Reader *reader, const Key *key, cJSON *node, void *field) {
    (void)key;
    Family *family = field;
    if (!cJSON_IsArray(node) || !node->child)
        return reader_expected(reader, node, "a list of one or more sources");
    family->parts = reader_allocate(reader, sizeof(Part) * (size_t)cJSON_GetArraySize(node), NULL);
    if (!family->parts) return false;
    for (cJSON *item = node->child; item; item = item->next) {
        Part *part = &family->parts[family->part_count++];
        const char *name = NULL;
        Binding bindings[MAX_BINDINGS] = {{type_keys, &name}, {count_keys, part}};
        if (!read_type(reader, item, source_types, mixture, &part->type)) return false;
        if (!part->type)
            return reader_fail(reader, item, "a mixture cannot hold another; list all the parts in one");
        if (!read_part(reader, item, source_types, part, bindings, 2)) return false;
    }
    return true;
}

static void describe_parts(const Key *key, Text *schema) {
    (void)key;
    describe_types(source_types, (const Key *[MAX_BINDINGS]){type_keys, count_keys}, 2, schema);
}

static const KeyType key_parts = {read_parts, ANY_LIST_SCHEMA("'anyOf': [<rest>]"), describe_parts};

static const Key mixture_keys[] = {
    {"parts", &key_parts, 0, NULL, "The kinds of source; every sample draws from each.",
     .flags = KEY_REQUIRED},
    {0},
};

static bool check_source_count(Reader *reader, const cJSON *node, const Family *family) {
    double fewest = 0, most = 0;
    for (int p = 0; p < family->part_count; p++) {
        fewest += family->parts[p].count.low;
        most += family->parts[p].count.high * fmax(family->parts[p].emitters, 1);
    }
    if (fewest < 1)
        return reader_fail(reader, node, "a sample could have no source at all; make a count at least 1");
    return most <= MAX_SOURCES ||
           reader_fail(reader, node,
                       "a sample could have %.0f sources; lower the counts to at most %d in all", most,
                       MAX_SOURCES);
}

static bool check_obstacles(Reader *reader, const cJSON *node, const Family *family) {
    if (family->obstacles == OBSTACLES_IGNORE) return true;
    const cJSON *key = cJSON_GetObjectItem(node, "obstacles");
    for (int p = 0; p < family->part_count; p++)
        if (!family->parts[p].type->can_avoid_obstacles)
            return reader_fail(reader, key, "a source of type \"%s\" cannot avoid obstacles; remove this key",
                               family->parts[p].type->name);
    for (MapNumber m = FIRST_MATERIAL; m < MAX_MAPS; m++)
        if (reader_materials(reader)[m].has_obstacles) return true;
    return reader_refuse(reader, key, "this family's medium has neither a maze nor inclusions");
}

static bool read_shots_family(Reader *reader, cJSON *node, Family *family) {
    const cJSON *type = cJSON_GetObjectItem(node, "type"),
                *obstacles = cJSON_GetObjectItem(node, "obstacles");
    family->type = "shots";
    if (type)
        return reader_refuse(
            reader, type,
            "shots are the only sources, so a family has just a name, weight, splits and medium");
    return read_object(reader, node, &(Binding){family_keys, family}, 1) &&
           (family->obstacles == OBSTACLES_IGNORE ||
            reader_refuse(reader, obstacles, "shots lie at their positions"));
}

static bool read_family(Reader *reader, cJSON *node, Family *family) {
    if (reader->problem->shots) return read_shots_family(reader, node, family);
    const PartType *type = NULL;
    if (!read_type(reader, node, source_types, mixture, &type)) return false;
    Binding bindings[MAX_BINDINGS] = {
        {type_keys, &family->type}, {family_keys, family}, {mixture_keys, family}};
    if (!type)
        return refuse_foreign_keys(reader, node, bindings, 3, source_types, mixture) &&
               read_object(reader, node, bindings, 3) && check_source_count(reader, node, family);
    family->parts = reader_allocate(reader, sizeof(Part), NULL);
    if (!family->parts) return false;
    family->part_count = 1;
    family->parts->type = type;
    bindings[2] = (Binding){count_keys, family->parts};
    return read_part(reader, node, source_types, family->parts, bindings, 3) &&
           check_source_count(reader, node, family);
}

static bool read_families(Reader *reader, const Key *key, cJSON *node, void *field) {
    (void)key;
    Ensemble *ensemble = field;
    if (!cJSON_IsArray(node) || !node->child)
        return reader_expected(reader, node,
                               "a list of one or more families, such as [{\"type\": \"point\"}]");
    ensemble->families = reader_allocate(reader, sizeof(Family) * (size_t)cJSON_GetArraySize(node), NULL);
    if (!ensemble->families) return false;
    unsigned served = 0;
    for (cJSON *item = node->child; item; item = item->next) {
        Family *family = &ensemble->families[ensemble->family_count++];
        if (!read_family(reader, item, family) || !check_obstacles(reader, item, family)) return false;
        served |= family->splits;
    }
    for (int split = 0; split < SPLIT_COUNT; split++)
        if (ensemble->samples[split] && !(served >> split & 1))
            return reader_fail(reader, node,
                               "no family serves the split \"%s\"; add it to a family's \"splits\"",
                               split_names[split]);
    return true;
}

bool add_only_family(Reader *reader, const char *name) {
    Ensemble *ensemble = reader->ensemble;
    ensemble->families = reader_allocate(reader, sizeof(Family), NULL);
    if (ensemble->families)
        ensemble->families[ensemble->family_count++] = (Family){name, name, 1, ALL_SPLITS};
    return ensemble->families != NULL;
}

static void describe_families(const Key *key, Text *schema) {
    (void)key;
    static const PartType sum = {mixture, "The sum of several kinds of source.", mixture_keys};
    const Key *tables[MAX_BINDINGS] = {type_keys, family_keys, count_keys};
    describe_types(source_types, tables, 3, schema);
    describe_types((const PartType *[]){&sum, NULL}, tables, 2, schema);
    text_add(schema, "{\"description\": \"With shots, a kind of medium.\", ");
    describe_object((const Key *[]){family_keys}, 1, NULL, schema);
    text_add(schema, "}, ");
}

const KeyType key_families = {read_families, ANY_LIST_SCHEMA("'anyOf': [<rest>]"), describe_families};
