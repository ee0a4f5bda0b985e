// `equation`, and the keys that each equation declares for it and for `medium`.
#include "generator/ensemble/sections.h"

// ---- What only some equations have

typedef bool Test(const EquationType *type, const char *key);

static const char *unless(Reader *reader, Test *has, const char *key) {
    if (has(reader->ensemble->equation_type, key)) return NULL;
    Text reason = {0};
    for (const EquationType *const *type = equation_types; *type; type++)
        if (has(*type, key))
            text_printf(&reason, "%s %s", reason.length ? " and" : "this key is only for", (*type)->phrase);
    const char *kept = reader_keep(reader, &reason);
    return kept ? kept : "this equation has no such key";
}

static bool has_materials(const EquationType *type, const char *key) {
    (void)key;
    return equation_maps(type->equation) > FIRST_MATERIAL;
}

static bool has_waves(const EquationType *type, const char *key) {
    (void)key;
    return type->equation->has_waves;
}

const char *unless_materials(Reader *reader, const cJSON *parent) {
    (void)parent;
    return unless(reader, has_materials, NULL);
}

const char *unless_waves(Reader *reader, const cJSON *parent) {
    (void)parent;
    return unless(reader, has_waves, NULL);
}

// ---- Tables of keys

// Each fills a table that ends in an empty key, with offsets into the Settings or into an array of Parts.
typedef void ListKeys(const EquationType *type, Key *keys);

static void list_scalars(const EquationType *type, Key *keys) {
    for (int s = 0; s < equation_scalars(type->equation); s++, keys++) {
        *keys = type->scalars[s].key;
        keys->offset = IN_ENSEMBLE(scalars) + (size_t)s * sizeof(Distribution[MAX_DIMS]);
    }
    *keys = (Key){0};
}

static void list_materials(const EquationType *type, Key *keys) {
    for (MapNumber m = FIRST_MATERIAL; m < equation_maps(type->equation); m++, keys++) {
        *keys = type->materials[m].key;
        keys->offset = (size_t)m * sizeof(Part);
    }
    *keys = (Key){0};
}

// The keys of all equations, each once.
static void list_all(ListKeys *list, Key all[MOST_KEYS]) {
    int count = 0;
    all[0] = (Key){0};
    for (const EquationType *const *type = equation_types; *type; type++) {
        Key keys[MOST_KEYS];
        list(*type, keys);
        for (const Key *key = keys; key->name; key++) {
            if (key_find(all, key->name)) continue;
            all[count++] = *key;
            all[count] = (Key){0};
        }
    }
}

static bool lists(ListKeys *list, const EquationType *type, const char *key) {
    Key keys[MOST_KEYS];
    list(type, keys);
    return key_find(keys, key) != NULL;
}

static bool has_scalar(const EquationType *type, const char *key) {
    return lists(list_scalars, type, key);
}

static bool has_material(const EquationType *type, const char *key) {
    return lists(list_materials, type, key);
}

// Another equation's key gets a better message than an unknown one.
static bool refuse_foreign_keys(Reader *reader, const cJSON *node, ListKeys *list, Test *has) {
    Key all[MOST_KEYS];
    list_all(list, all);
    for (const cJSON *member = cJSON_IsObject(node) ? node->child : NULL; member; member = member->next) {
        const char *reason = key_find(all, member->string) ? unless(reader, has, member->string) : NULL;
        if (reason) return reader_refuse(reader, member, reason);
    }
    return true;
}

// ---- The equation

static Key type_key(const char *names[MAX_EQUATIONS + 1]) {
    int count = 0;
    for (; equation_types[count]; count++) names[count] = equation_types[count]->equation->name;
    names[count] = NULL;
    return (Key){"type", &key_word, 0, NULL, "Which equation it is.", .flags = KEY_REQUIRED, .words = names};
}

static bool become_object(Reader *reader, cJSON *node, const char *type) {
    cJSON *object = cJSON_CreateObject();
    bool made = cJSON_AddStringToObject(object, "type", type) != NULL;
    if (made) json_place(object, json_line(node), 0);
    if (object) json_become(node, object);
    return made || error_no_memory(reader->error);
}

// Resolves to a word if the equation has no other keys, and to an object if it has.
static bool read_equation(Reader *reader, const Key *key, cJSON *node, void *field) {
    (void)key;
    Ensemble *ensemble = reader->ensemble;
    const char *names[MAX_EQUATIONS + 1];
    Key word_keys[2] = {type_key(names)}, keys[MOST_KEYS];
    int index = 0;
    cJSON *word = cJSON_IsObject(node) ? cJSON_GetObjectItem(node, "type") : node;
    if (word && !read_word(reader, word, names, &index)) return false;
    if (word == node && !become_object(reader, node, names[index])) return false;
    ensemble->equation_type = equation_types[index];
    ensemble->problem.equation = equation_types[index]->equation;
    // Without a type, reading fails at that key or at a misspelling of it.
    if (word)
        list_scalars(ensemble->equation_type, keys);
    else
        list_all(list_scalars, keys);
    if ((word && !refuse_foreign_keys(reader, node, list_scalars, has_scalar)) ||
        !read_object(reader, node, (const Binding[]){{word_keys, &index}, {keys, field}}, 2))
        return false;
    for (int s = 0; s < MAX_SCALARS; s++)
        for (int a = 0; a < MAX_DIMS; a++)
            ensemble->problem.bounds.scalars[s][a] =
                (Range){ensemble->scalars[s][a].low, ensemble->scalars[s][a].high};
    return node->child->next || json_set_string(node, node->child->valuestring) ||
           error_no_memory(reader->error);
}

static void describe_equation(const Key *key, JsonWriter *schema) {
    (void)key;
    const char *names[MAX_EQUATIONS + 1];
    Key word_keys[2] = {type_key(names)}, keys[MOST_KEYS];
    list_all(list_scalars, keys);
    describe_first_form(schema);
    describe_words(names, schema);
    describe_next_form(schema);
    describe_object((const Key *[]){word_keys, keys}, 2, NULL, schema);
    describe_end_forms(schema);
}

const KeyType key_equation = {read_equation, describe_equation};

// ---- The medium

const char *unless_density(Reader *reader, const cJSON *parent) {
    (void)parent;
    return unless(reader, has_material, "density");
}

void list_material_keys(const EquationType *type, Key keys[MOST_KEYS]) {
    if (type)
        list_materials(type, keys);
    else
        list_all(list_materials, keys);
}

bool refuse_foreign_materials(Reader *reader, const cJSON *node) {
    return refuse_foreign_keys(reader, node, list_materials, has_material);
}
