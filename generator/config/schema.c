// The JSON Schema of configs, from the tables of keys and from each key type's template.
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
    text_add(schema, "\"anyOf\": [{");
    describe_number(key, schema);
    text_printf(schema, "}, {\"$ref\": \"#/$defs/%s_distribution\"}]", kinds);
}

static void fill_placeholder(char letter, const Key *key, Text *schema) {
    const KeyType *type = key->type;
    if (letter == 'n') describe_number(key, schema);
    if (letter == 'd') describe_distribution(key, schema);
    if (letter == 'w') describe_words(type->words ? type->words : key->words, schema);
    if (letter == 'k')
        describe_object((const Key *[MAX_BINDINGS]){type->keys ? type->keys : key->keys}, NULL, schema);
    if (letter == 'l' && key->min > 0) text_add(schema, "\"minLength\": 1");
    if (letter == 'r') type->describe_rest(key, schema);
}

void describe_value(const char *form, const Key *key, Text *schema) {
    for (const char *at = form; *at; at++)
        if (*at == '<') {
            fill_placeholder(at[1], key, schema);
            at += strcspn(at, ">");
        } else {
            text_add_bytes(schema, *at == '\'' ? "\"" : at, 1);
        }
}

static void describe_key(const Key *key, const char *type_name, Text *schema) {
    text_printf(schema, "\"%s\": {\"description\": ", key->name);
    text_add_quoted(schema, key->help);
    text_add(schema, ", ");
    if (type_name && keyword_equal(key->name, "type")) {
        text_printf(schema, "\"const\": \"%s\"", type_name);
    } else {
        if (key->fallback && strcmp(key->fallback, "{}") != 0) {
            text_add(schema, "\"default\": ");
            describe_value(key->fallback, key, schema);
            text_add(schema, ", ");
        }
        describe_value(key->type->schema, key, schema);
    }
    text_add(schema, "}, ");
}

// The schema does not follow the conditions under which a key is needed.
void describe_object(const Key *const tables[MAX_BINDINGS], const char *type_name, Text *schema) {
    Text required = {0};
    text_add(schema, "\"type\": \"object\", \"additionalProperties\": false, \"properties\": {");
    for (int t = 0; t < MAX_BINDINGS; t++)
        for (const Key *key = tables[t]; key && key->name; key++) {
            describe_key(key, type_name, schema);
            if (key->flags & KEY_REQUIRED && !key->excluded && !key->needs && !key->replaced_by)
                text_printf(&required, "\"%s\", ", key->name);
        }
    text_printf(schema, required.length ? "}, \"required\": [%s]" : "}%s", text_get(&required));
    schema->failed |= required.failed;
    text_free(&required);
}

// Defines a name for the first `count` of these kinds of distribution.
static void define_distributions(const char *name, int count, Text *schema) {
    static const KeyType list = {NULL, ANY_LIST_SCHEMA("'type': 'number'")};
    static const KeyType integers = {NULL, LIST_SCHEMA(2, 2, "'type': 'integer'")};
    static const KeyType pair = {NULL, LIST_SCHEMA(2, 2, "'type': 'number'")};
    static const Key kinds[] = {
        {"choice", &list, .help = "One of these values, each as likely."},
        {"integers", &integers, .help = "A whole number from the first to the second, both included."},
        {"uniform", &pair, .help = "Uniform from the first to the second."},
        {"loguniform", &pair, .help = "Uniform in the logarithm, from the first to the second."},
        {"normal", &pair,
         .help = "Mean and standard deviation. A value outside the key's range is drawn again."},
    };
    text_printf(schema,
                "\"%s\": {\"type\": \"object\", \"additionalProperties\": false, \"minProperties\": 1, "
                "\"maxProperties\": 1, \"properties\": {",
                name);
    for (int k = 0; k < count; k++) describe_key(&kinds[k], NULL, schema);
    text_add(schema, "}}, ");
}

void schema_write(const Key *keys, const Key *definition, const char *head, Text *text) {
    Text schema = {0};
    describe_value("{'$schema': 'https://json-schema.org/draft/2020-12/schema', ", keys, &schema);
    describe_value(head, keys, &schema);
    describe_object((const Key *[MAX_BINDINGS]){keys}, NULL, &schema);
    text_add(&schema, ", \"$defs\": {");
    define_distributions("whole_distribution", 2, &schema);
    define_distributions("bounded_distribution", 4, &schema);
    define_distributions("any_distribution", 5, &schema);
    describe_key(definition, NULL, &schema);
    text_add(&schema, "}}");
    // Parsing drops the trailing commas, and printing gives the layout of a config.json.
    Error ignored;
    cJSON *root = json_parse(&schema, "schema", &ignored);
    if (root) json_print_indented(text, root, 0);
    text_add(text, "\n");
    text->failed |= !root;
    cJSON_Delete(root);
    text_free(&schema);
}
