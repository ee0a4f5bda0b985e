// The JSON Schema of configs, from the tables of keys and from each key type's template. It is written with
// trailing commas, which parsing then drops.
#include "generator/config/reader.h"

#include <string.h>

static void describe_words(const char *const *words, Text *schema) {
    text_add(schema, "\"enum\": [");
    for (int i = 0; words[i]; i++) text_printf(schema, "\"%s\", ", words[i]);
    text_add(schema, "]");
}

static void describe_number(const Key *key, Text *schema) {
    text_printf(schema, "\"type\": \"%s\", ", key_is_whole(key) ? "integer" : "number");
    if (!(key->flags & KEY_LENGTH)) {
        text_add(schema, "\"minimum\": ");
        text_add_number(schema, key->min);
        text_add(schema, ", \"maximum\": ");
        text_add_number(schema, key->max);
    } else if (key->min >= 0) { // a length's limits depend on the grid, so only its sign is known
        text_printf(schema, "\"%s\": 0", key->min > 0 ? "exclusiveMinimum" : "minimum");
    }
}

static void describe_distribution(const Key *key, Text *schema) {
    const char *kinds = key->flags & KEY_WHOLE ? "whole" : key->flags & KEY_BOUNDED ? "bounded" : "any";
    describe_value("'anyOf': [{<number>}, {'$ref': '#/$defs/", key, schema);
    text_printf(schema, "%s_distribution\"}]", kinds);
}

static void describe_items(Key key, Text *schema) {
    const KeyType *list = key.type;
    text_printf(schema, "\"type\": \"array\", \"minItems\": %d, ", list->least);
    if (list->most != ANY_LENGTH)
        text_printf(schema, "\"maxItems\": %d, ", list->most == FOR_EACH_AXIS ? MAX_DIMS : list->most);
    key.type = list->item;
    describe_value("'items': {<value>}", &key, schema);
}

// Expands a schema's template. Only a placeholder's first letter is read. <value> stands for the whole
// template of the key's type.
void describe_value(const char *form, const Key *key, Text *schema) {
    const KeyType *type = key->type;
    const char *const *words = type->words ? type->words : key->words;
    for (const char *at = form; *at; at += 1 + (*at == '<' ? strcspn(at, ">") : 0)) {
        char letter = *at == '<' ? at[1] : '\0';
        if (!letter) text_add_bytes(schema, *at == '\'' ? "\"" : at, 1);
        if (letter == 'n') describe_number(key, schema);
        if (letter == 'd') describe_distribution(key, schema);
        if (letter == 'l' && key->min > 0) text_add(schema, "\"minLength\": 1");
        if (letter == 'b') describe_value(words ? "<words>" : "'type': 'boolean'", key, schema);
        if (letter == 'w') describe_words(words, schema);
        if (letter == 'k') describe_object(type->keys ? type->keys : key->keys, NULL, schema);
        if (letter == 'i') describe_items(*key, schema);
        if (letter == 'v') describe_value(type->schema, key, schema);
        if (letter == 'r') type->describe_rest(key, schema);
    }
}

// Describes each key, and adds those that are always required to `required`. The schema leaves out
// conditional requirements.
static void describe_keys(const Key *keys, const char *type_name, Text *schema, Text *required) {
    for (const Key *key = keys; key && key->name; key++) {
        if (!key->type) describe_keys(key->keys, type_name, schema, required);
        if (!key->type || key_is_refused(key)) continue;
        text_printf(schema, "\"%s\": {\"description\": ", key->name);
        text_add_quoted(schema, key->help);
        if (key->fallback && strcmp(key->fallback, "{}") != 0) {
            text_add(schema, ", \"default\": ");
            describe_value(key->fallback, key, schema);
        }
        if (type_name && keyword_equal(key->name, "type"))
            text_printf(schema, ", \"const\": \"%s\"}, ", type_name);
        else
            describe_value(", <value>}, ", key, schema);
        if (key->flags & KEY_REQUIRED && !key->excluded && !key->needs && !key->replaced_by)
            text_printf(required, "\"%s\", ", key->name);
    }
}

void describe_object(const Key *keys, const char *type_name, Text *schema) {
    SCOPED(text_free) Text required = {0};
    text_add(schema, "\"type\": \"object\", \"additionalProperties\": false, \"properties\": {");
    describe_keys(keys, type_name, schema, &required);
    text_printf(schema, required.length ? "}, \"required\": [%s]" : "}%s", text_get(&required));
    schema->failed |= required.failed;
}

static const KeyType any_number = {NULL, "'type': 'number'"}, any_integer = {NULL, "'type': 'integer'"};
static const Key whole_kinds[] = {
    {"choice", &(const KeyType){LIST_OF(any_number, 1, ANY_LENGTH)},
     .help = "One of these values, each as likely."},
    {"integers", &(const KeyType){LIST_OF(any_integer, 2, 2)},
     .help = "A whole number from the first to the second, both included."},
    {0},
};
static const KeyType pair = {LIST_OF(any_number, 2, 2)};
static const Key bounded_kinds[] = {
    {INCLUDE(whole_kinds)},
    {"uniform", &pair, .help = "Uniform from the first to the second."},
    {"loguniform", &pair, .help = "Uniform in the logarithm, from the first to the second."},
    {0},
};
static const Key any_kinds[] = {
    {INCLUDE(bounded_kinds)},
    {"normal", &pair, .help = "Mean and standard deviation. A value outside the key's range is drawn again."},
    {0},
};

static void define_distribution(const char *name, const Key *kinds, Text *schema) {
    text_printf(schema,
                "\"%s_distribution\": {\"type\": \"object\", \"additionalProperties\": false, "
                "\"minProperties\": 1, \"maxProperties\": 1, \"properties\": {",
                name);
    describe_keys(kinds, NULL, schema, NULL);
    text_add(schema, "}}, ");
}

void schema_write(const Key *keys, const Key *definitions, const char *head, Text *text) {
    SCOPED(text_free) Text schema = {0};
    const Key top = {.type = &key_section, .keys = keys};
    describe_value("{'$schema': 'https://json-schema.org/draft/2020-12/schema', ", &top, &schema);
    describe_value(head, &top, &schema);
    describe_value("<keys>, '$defs': {", &top, &schema);
    define_distribution("whole", whole_kinds, &schema);
    define_distribution("bounded", bounded_kinds, &schema);
    define_distribution("any", any_kinds, &schema);
    describe_keys(definitions, NULL, &schema, NULL);
    text_add(&schema, "}}");
    cJSON *root = json_parse(&schema, "schema", &(Error){0});
    if (root) json_print_file(text, root, 0);
    text->failed |= !root;
    cJSON_Delete(root);
}
