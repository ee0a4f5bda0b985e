// `equation`, and the keys that each equation declares for it and for `medium`.
#include "generator/ensemble/media/medium.h"
#include "generator/ensemble/sections/sections.h"

// ---- Keys

void derive_along_x(const Reader *reader, Text *fallback) {
    text_add(fallback, reader->problem->dims == 3 ? "[1, 0, 0]" : "[1, 0]");
}

static Key material_key(const EquationDescription *type, MapNumber map) {
    const Quantity *quantity = &type->materials[map];
    const Material *material = &type->equation->materials[map];
    const char *fallback = material->is_optional    ? NULL
                           : quantity->key.fallback ? quantity->key.fallback
                                                    : "1";
    return (Key){quantity->key.name,
                 material->is_mask ? &key_obstacles : &key_material,
                 (size_t)map * sizeof(Part),
                 fallback,
                 quantity->key.help,
                 0,
                 MEDIUM_MAX,
                 KEY_BOUNDED};
}

static Key scalar_key(const EquationDescription *type, int number) {
    const Quantity *quantity = &type->scalars[number];
    bool is_vector = type->equation->scalars[number].component_names[0];
    return (Key){quantity->key.name,
                 is_vector ? &key_vector : &key_distribution,
                 (size_t)number * key_vector.size,
                 is_vector ? NULL : "1",
                 quantity->key.help,
                 quantity->is_signed ? -MEDIUM_MAX : MEDIUM_MIN,
                 MEDIUM_MAX,
                 KEY_BOUNDED,
                 .derive = is_vector ? derive_along_x : NULL};
}

void list_equation_keys(const EquationDescription *only, bool of_materials, Key keys[MOST_KEYS]) {
    int count = 0;
    keys[0] = (Key){0};
    for (const EquationDescription *const *type = equation_types; *type; type++) {
        int end = of_materials ? equation_maps((*type)->equation) : equation_scalars((*type)->equation);
        for (int n = of_materials ? FIRST_MATERIAL : 0; (!only || *type == only) && n < end; n++) {
            Key key = (of_materials ? material_key : scalar_key)(*type, n);
            if (key_find(keys, key.name)) continue;
            keys[count++] = key;
            keys[count] = (Key){0};
        }
    }
}

// ---- What only some equations have

typedef enum { HAS_SCALAR, HAS_MATERIAL, HAS_WAVES } Feature;

// Without a name, any material or scalar will do.
static bool has(const EquationDescription *type, Feature feature, const char *name) {
    if (feature == HAS_WAVES) return type->equation->has_waves;
    Key keys[MOST_KEYS];
    list_equation_keys(type, feature == HAS_MATERIAL, keys);
    return name ? key_find(keys, name) != NULL : keys[0].name != NULL;
}

static const char *unless(Reader *reader, Feature feature, const char *name) {
    if (has(reader->ensemble->equation_type, feature, name)) return NULL;
    const char *reason = NULL;
    for (const EquationDescription *const *type = equation_types; *type; type++)
        if (has(*type, feature, name))
            reason = reader_printf(reader, reason ? "%s and %s" : "%s %s",
                                   reason ? reason : "this key is only for", (*type)->phrase);
    return reason;
}

const char *unless_materials(Reader *reader) {
    return unless(reader, HAS_MATERIAL, NULL);
}

const char *unless_density(Reader *reader) {
    return unless_elastic(reader) ? unless(reader, HAS_MATERIAL, "density")
                                  : "a solid is given by its speed and shear_speed";
}

const char *unless_waves(Reader *reader) {
    return unless(reader, HAS_WAVES, NULL);
}

const char *unless_elastic(Reader *reader) {
    return reader->problem->equation->shear_speed ? NULL : "this key is only for the elastic equation";
}

void refuse_other_equations_keys(Reader *reader, const cJSON *node, bool of_materials) {
    for (const cJSON *member = cJSON_IsObject(node) ? node->child : NULL; member; member = member->next) {
        const char *reason = unless(reader, of_materials ? HAS_MATERIAL : HAS_SCALAR, member->string);
        if (reason) reader_refuse(reader, member, reason);
    }
}

// ---- The equation

static Key type_key(const char *names[MAX_EQUATIONS + 1]) {
    int count = 0;
    for (; equation_types[count]; count++) names[count] = equation_types[count]->equation->name;
    names[count] = NULL;
    return (Key){"type", &key_word, 0, NULL, "Which equation it is.", .flags = KEY_REQUIRED, .words = names};
}

// Resolves to a word if the equation has no other keys, and to an object if it has.
static void read_equation(Reader *reader, const Key *key, cJSON *node, void *field) {
    (void)key;
    Ensemble *ensemble = field;
    const char *names[MAX_EQUATIONS + 1];
    Key word_keys[2] = {type_key(names)}, keys[MOST_KEYS];
    cJSON *word = cJSON_IsObject(node) ? json_get(node, "type") : node;
    int index = word ? read_word(reader, word, names) : 0;
    if (word == node) need_memory(reader, json_wrap(node, "type"));
    ensemble->equation_type = equation_types[index];
    ensemble->problem.equation = equation_types[index]->equation;
    // Without a type, reading fails at that key or at a misspelling of it.
    list_equation_keys(word ? ensemble->equation_type : NULL, false, keys);
    if (word) refuse_other_equations_keys(reader, node, false);
    read_object(reader, node, {word_keys, &index}, {keys, ensemble->scalars});
    for (int s = 0; s < MAX_SCALARS; s++)
        for (int a = 0; a < MAX_DIMS; a++)
            ensemble->problem.bounds.scalars[s][a] =
                (Range){ensemble->scalars[s][a].low, ensemble->scalars[s][a].high};
    if (!node->child->next) need_memory(reader, json_set_string(node, names[index]));
}

static void describe_equation(const Key *key, Text *schema) {
    (void)key;
    const char *names[MAX_EQUATIONS + 1];
    Key word_keys[2] = {type_key(names)}, keys[MOST_KEYS];
    list_equation_keys(NULL, false, keys);
    describe_value("'anyOf': [{<words>}, {", word_keys, schema);
    describe_object((const Key *[MAX_BINDINGS]){word_keys, keys}, NULL, schema);
    text_add(schema, "}]");
}

const KeyType key_equation = {read_equation, "<rest>", .describe_rest = describe_equation};
