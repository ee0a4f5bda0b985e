// `equation`, and the keys that each equation declares for it and for `medium`.
#include "generator/ensemble/media/medium.h"
#include "generator/ensemble/sections/sections.h"

// ---- What only some equations have

// Builds a reason such as "this key is only for X and Y", by adding one more equation to it.
static const char *only_for(Reader *reader, const char *reason, const EquationDescription *type) {
    return reader_printf(reader, "%s %s %s", reason ? reason : "this key is only", reason ? "and" : "for",
                         type->phrase);
}

static const char *unless(Reader *reader, bool (*has)(const Equation *equation)) {
    const char *reason = NULL;
    for (const EquationDescription *const *type = equation_types; *type && !has(reader->problem->equation);
         type++)
        if (has((*type)->equation)) reason = only_for(reader, reason, *type);
    return reason;
}

static bool has_materials(const Equation *equation) {
    return equation_maps(equation) > FIRST_MATERIAL;
}

static bool has_waves(const Equation *equation) {
    return equation->has_waves;
}

const char *unless_materials(Reader *reader) {
    return unless(reader, has_materials);
}

const char *unless_waves(Reader *reader) {
    return unless(reader, has_waves);
}

const char *unless_elastic(Reader *reader) {
    return reader->problem->equation->shear_speed ? NULL : "this key is only for the elastic equation";
}

// ---- Keys

void derive_along_x(const Reader *reader, Text *fallback) {
    text_add(fallback, reader->problem->dims == 3 ? "[1, 0, 0]" : "[1, 0]");
}

// material_key and scalar_key return a key without a name once `number` is past the equation's last.
static Key material_key(const EquationDescription *type, int number) {
    MapNumber map = FIRST_MATERIAL + number;
    if (map >= equation_maps(type->equation)) return (Key){0};
    const Quantity *quantity = &type->materials[map];
    const Material *material = &type->equation->materials[map];
    Key key = {quantity->key.name,
               material->is_mask ? &key_obstacles : &key_material,
               (size_t)map * sizeof(Part),
               .help = quantity->key.help,
               0,
               MEDIUM_MAX,
               KEY_BOUNDED};
    if (!material->is_optional) key.fallback = quantity->key.fallback ? quantity->key.fallback : "1";
    return key;
}

static Key scalar_key(const EquationDescription *type, int number) {
    if (number >= equation_scalars(type->equation)) return (Key){0};
    const Quantity *quantity = &type->scalars[number];
    Key key = {quantity->key.name, &key_distribution, (size_t)number * key_vector.size, "1",
               quantity->key.help};
    key.min = quantity->is_signed ? -MEDIUM_MAX : MEDIUM_MIN, key.max = MEDIUM_MAX, key.flags = KEY_BOUNDED;
    if (type->equation->scalars[number].component_names[0])
        key.type = &key_vector, key.fallback = NULL, key.derive = derive_along_x;
    return key;
}

void list_equation_keys(Reader *reader, bool of_materials, Key keys[MOST_KEYS]) {
    Key (*key_of)(const EquationDescription *, int) = of_materials ? material_key : scalar_key;
    int own = 0;
    while (reader && (keys[own] = key_of(reader->ensemble->equation_type, own)).name) own++;
    int count = own;
    for (const EquationDescription *const *type = equation_types; *type; type++)
        for (int n = 0; (keys[count] = key_of(*type, n)).name; n++) {
            int first = 0;
            while (strcmp(keys[first].name, keys[count].name) != 0) first++;
            count += first == count;
            if (reader && first >= own) keys[first].reason = only_for(reader, keys[first].reason, *type);
        }
}

// ---- The equation

static Key type_key(const char *names[MAX_EQUATIONS + 1]) {
    for (int e = 0; equation_types[e]; e++) names[e] = equation_types[e]->equation->name;
    return (Key){"type", &key_word, 0, NULL, "Which equation it is.", .flags = KEY_REQUIRED, .words = names};
}

// Resolves to a word if the equation has no other keys, and to an object if it has.
static void read_equation(Reader *reader, const Key *key, cJSON *node, void *field) {
    (void)key;
    Ensemble *ensemble = field;
    Key keys[1 + MOST_KEYS];
    keys[0] = type_key((const char *[MAX_EQUATIONS + 1]){0});
    cJSON *word = cJSON_IsObject(node) ? json_get(node, "type") : node;
    int index = word ? read_word(reader, word, keys->words) : 0;
    if (word == node) need_memory(reader, json_wrap(node, "type"));
    ensemble->equation_type = equation_types[index];
    ensemble->problem.equation = equation_types[index]->equation;
    keys->object = &index;
    // Without a type, reading fails at that key or at a misspelling of it.
    list_equation_keys(word ? reader : NULL, false, keys + 1);
    read_object(reader, node, keys, ensemble->scalars);
    for (int s = 0; s < MAX_SCALARS; s++)
        for (int a = 0; a < MAX_DIMS; a++)
            ensemble->problem.bounds.scalars[s][a] = distribution_range(&ensemble->scalars[s][a]);
    if (!node->child->next) need_memory(reader, json_set_string(node, keys->words[index]));
}

static void describe_equation(const Key *key, Text *schema) {
    Key keys[1 + MOST_KEYS];
    keys[0] = type_key((const char *[MAX_EQUATIONS + 1]){0});
    list_equation_keys(NULL, false, keys + 1);
    describe_value("'anyOf': [{<words>}, {<keys>}]", &(Key){.type = key->type, .words = keys->words, keys},
                   schema);
}

const KeyType key_equation = {read_equation, "<rest>", .describe_rest = describe_equation};
