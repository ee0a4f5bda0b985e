// `equation`, and the keys that each equation declares for it and for `medium`.
#include "generator/ensemble/part.h"
#include "generator/ensemble/sections.h"

// ---- Keys

static void derive_unit_vector(const Reader *reader, const void *object, Text *fallback) {
    (void)object;
    text_add_numbers(fallback, (const double[]){1, 0, 0}, reader->problem->dims);
}

static Key key_of(const EquationDescription *type, bool is_material, int number) {
    const Quantity *quantity = is_material ? &type->materials[number] : &type->scalars[number];
    Key key = {quantity->key.name,
               &key_material,
               (size_t)number * sizeof(Part),
               quantity->key.fallback ? quantity->key.fallback : "1",
               quantity->key.help,
               quantity->is_signed ? -MEDIUM_MAX
               : is_material       ? 0
                                   : MEDIUM_MIN,
               MEDIUM_MAX,
               KEY_BOUNDED};
    if (is_material && type->equation->materials[number].is_optional) key.fallback = NULL;
    if (is_material && type->equation->materials[number].is_mask) key.type = &key_obstacles;
    if (is_material) return key;
    key.type = &key_distribution;
    key.offset = (size_t)number * sizeof(Distribution[MAX_DIMS]);
    if (!type->equation->scalars[number].component_names[0]) return key;
    key.type = &key_vector;
    key.fallback = NULL;
    key.derive = derive_unit_vector;
    return key;
}

void list_equation_keys(const EquationDescription *only, bool of_materials, Key keys[MOST_KEYS]) {
    int count = 0;
    keys[0] = (Key){0};
    for (const EquationDescription *const *type = equation_types; *type; type++) {
        int end = of_materials ? equation_maps((*type)->equation) : equation_scalars((*type)->equation);
        for (int n = of_materials ? FIRST_MATERIAL : 0; (!only || *type == only) && n < end; n++) {
            Key key = key_of(*type, of_materials, n);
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
    Text reason = {0};
    for (const EquationDescription *const *type = equation_types; *type; type++)
        if (has(*type, feature, name))
            text_printf(&reason, "%s %s", reason.length ? " and" : "this key is only for", (*type)->phrase);
    const char *kept = reader_keep(reader, &reason);
    return kept ? kept : "this equation has no such key";
}

const char *unless_materials(Reader *reader, const cJSON *parent) {
    (void)parent;
    return unless(reader, HAS_MATERIAL, NULL);
}

const char *unless_density(Reader *reader, const cJSON *parent) {
    if (!unless_elastic(reader, parent)) return "a solid is given by its speed and shear_speed";
    return unless(reader, HAS_MATERIAL, "density");
}

const char *unless_waves(Reader *reader, const cJSON *parent) {
    (void)parent;
    return unless(reader, HAS_WAVES, NULL);
}

const char *unless_elastic(Reader *reader, const cJSON *parent) {
    (void)parent;
    return reader->problem->equation->shear_speed ? NULL : "this key is only for the elastic equation";
}

bool check_direction(Reader *reader, cJSON *node, void *object) {
    (void)object;
    Distribution vector[MAX_DIMS] = {0};
    if (!key_vector.read(reader, &(Key){.min = -INFINITY, .max = INFINITY}, node, vector)) return false;
    for (int a = 0; a < MAX_DIMS; a++)
        if (vector[a].low != 0 || vector[a].high != 0) return true;
    return reader_fail(reader, node, "it is zero; give it a direction, or leave it out");
}

bool refuse_other_equations_keys(Reader *reader, const cJSON *node, bool of_materials) {
    Feature feature = of_materials ? HAS_MATERIAL : HAS_SCALAR;
    for (const cJSON *member = cJSON_IsObject(node) ? node->child : NULL; member; member = member->next) {
        const char *reason =
            has(NULL, feature, member->string) ? unless(reader, feature, member->string) : NULL;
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

// Resolves to a word if the equation has no other keys, and to an object if it has.
static bool read_equation(Reader *reader, const Key *key, cJSON *node, void *field) {
    (void)key;
    Ensemble *ensemble = field;
    const char *names[MAX_EQUATIONS + 1];
    Key word_keys[2] = {type_key(names)}, keys[MOST_KEYS];
    int index = 0;
    cJSON *word = cJSON_IsObject(node) ? cJSON_GetObjectItem(node, "type") : node;
    if (word && !read_word(reader, word, names, &index)) return false;
    if (word == node && !json_wrap(node, "type")) return error_no_memory(reader->error);
    ensemble->equation_type = equation_types[index];
    ensemble->problem.equation = equation_types[index]->equation;
    // Without a type, reading fails at that key or at a misspelling of it.
    list_equation_keys(word ? ensemble->equation_type : NULL, false, keys);
    if ((word && !refuse_other_equations_keys(reader, node, false)) ||
        !read_object(reader, node, (const Binding[]){{word_keys, &index}, {keys, ensemble->scalars}}, 2))
        return false;
    for (int s = 0; s < MAX_SCALARS; s++)
        for (int a = 0; a < MAX_DIMS; a++)
            ensemble->problem.bounds.scalars[s][a] =
                (Range){ensemble->scalars[s][a].low, ensemble->scalars[s][a].high};
    return node->child->next || json_set_string(node, node->child->valuestring) ||
           error_no_memory(reader->error);
}

static void describe_equation(const Key *key, Text *schema) {
    (void)key;
    const char *names[MAX_EQUATIONS + 1];
    Key word_keys[2] = {type_key(names)}, keys[MOST_KEYS];
    list_equation_keys(NULL, false, keys);
    describe_value("'anyOf': [{<words>}, {", word_keys, schema);
    describe_object((const Key *[]){word_keys, keys}, 2, NULL, schema);
    text_add(schema, "}]");
}

const KeyType key_equation = {read_equation, "<rest>", describe_equation};
