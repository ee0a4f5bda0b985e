#include "generator/ensemble/part.h"

#include "kernels/render/renderer.h"

#include <stdarg.h>

enum { MAX_TYPES = 16, MOST_ATTEMPTS = 2000 };

// ---- Reading

static const Key type_keys[] = {
    {"type", &key_unread, .help = "Its kind, which decides its other keys.", .flags = KEY_REQUIRED},
    {0},
};

const PartType *read_type(Reader *reader, cJSON *node, const PartType *const *types) {
    const char *names[MAX_TYPES + 1] = {0};
    for (int t = 0; types[t] && t < MAX_TYPES; t++) names[t] = types[t]->name;
    if (!cJSON_IsObject(node))
        reader_expected(reader, node,
                        reader_printf(reader, "an object such as {\"type\": \"%s\"%s}", names[0],
                                      types == wavelet_types ? ", \"frequency\": 15" : ""));
    cJSON *word = json_get(node, "type");
    if (!word) reader_fail(reader, node, "the key \"type\" is missing; add one, such as \"%s\"", names[0]);
    return types[read_word(reader, word, names)];
}

void read_part(Reader *reader, cJSON *node, const PartType *const *types, Part *part, const Key *shared) {
    const PartType *type = part->type = read_type(reader, node, types);
    part->settings = type->size ? reader_allocate(reader, 1, type->size, NULL) : part;
    const Key *keys =
        TABLE({INCLUDE(type_keys)}, {INCLUDE(shared)}, {INCLUDE(type->keys), .object = part->settings});
    // A key of another type gets a better message than an unknown one.
    for (const cJSON *member = node->child; member; member = member->next)
        for (int t = 0; types[t] && !key_find(keys, member->string); t++)
            if (key_find(types[t]->keys, member->string))
                reader_fail(reader, member, "this is a key of \"%s\", not of \"%s\"; %s", types[t]->name,
                            type->name,
                            type->draw ? "remove it, or change the type" : "put it in one of the parts");
    read_object(reader, node, keys, part);
    if (type->check) type->check(reader, node, part);
}

void describe_type(const PartType *type, const Key *shared, Text *schema) {
    text_printf(schema, "{\"description\": \"%s\", ", type->help);
    describe_object(TABLE({INCLUDE(type_keys)}, {INCLUDE(shared)}, {INCLUDE(type->keys)}), type->name,
                    schema);
    text_add(schema, "}, ");
}

// Mixtures are skipped, since only a family can be one, and describe_family covers that.
void describe_types(const Key *key, Text *schema) {
    for (const PartType *const *type = key->type->types; *type && *type != &mixture_source; type++)
        describe_type(*type, key->type->keys, schema);
}

static void read_direction(Reader *reader, const Key *key, cJSON *node, void *field) {
    const Distribution *vector = field;
    read_as(reader, &key_vector, key, node, field);
    for (int a = 0; a < MAX_DIMS; a++)
        if (vector[a].low != 0 || vector[a].high != 0) return;
    reader_fail(reader, node, "it is zero; give it a direction, or leave it out");
}

const KeyType key_direction = {read_direction, VECTOR_SCHEMA};

// ---- Drawing

void *draw_checked(const Draw *draw, void *memory) {
    if (memory) return memory;
    error_write_no_memory(draw->error);
    longjmp(*draw->escape, 1);
}

void draw_record(const Draw *draw, const char *format, ...) {
    Text *text = draw->record;
    if (!text) return;
    if (text->length && !strchr("[{ ", text->bytes[text->length - 1]) && !strchr("]}", *format))
        text_add(text, ", ");
    va_list arguments;
    va_start(arguments, format);
    for (const char *at = format; *at; at++) {
        size_t plain = strcspn(at, "%'");
        text_add_bytes(text, at, plain);
        if (!*(at += plain)) break;
        char kind = *at == '%' ? *++at : *at;
        if (kind == '\'') text_add(text, "\"");
        if (kind == 'g') text_add_number(text, va_arg(arguments, double));
        if (kind == 's') text_add_quoted(text, va_arg(arguments, const char *));
        if (kind == 'p') text_add_numbers(text, va_arg(arguments, const double *), draw->problem->dims);
    }
    va_end(arguments);
}

void draw_record_list(const Draw *draw, const char *key, const double *values, int count) {
    draw_record(draw, "%s: ", key);
    if (draw->record) text_add_numbers(draw->record, values, count);
}

double draw_value(const Draw *draw, const char *key, const Distribution *distribution) {
    double value = random_from(draw->random, key, 0, distribution);
    draw_record(draw, "%s: %g", key, value);
    return value;
}

static void draw_vector(const Draw *draw, const char *key, uint32_t attempt, const Distribution *vector,
                        double *values) {
    for (int a = 0; a < draw->problem->dims; a++)
        values[a] = random_from(draw->random, key, MAX_DIMS * attempt + (uint32_t)a, &vector[a]);
}

void draw_direction(const Draw *draw, const char *key, const Distribution vector[MAX_DIMS],
                    double values[MAX_DIMS]) {
    if (vector->kind == DISTRIBUTION_ABSENT) return;
    for (uint32_t attempt = 0; attempt < MOST_ATTEMPTS && !values[0] && !values[1] && !values[2]; attempt++)
        draw_vector(draw, key, attempt, vector, values);
    draw_record(draw, "%s: %p", key, values);
}

void draw_position(const Draw *draw, const Distribution vector[MAX_DIMS], double position[MAX_DIMS]) {
    bool avoids = draw->ensemble->families[draw->family].obstacles == OBSTACLES_AVOID;
    for (uint32_t attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        draw_vector(draw, "position", attempt, vector, position);
        if (avoids && point_is_obstructed(draw->book, draw->problem, position)) continue;
        bool can_move = attempt + 1 < MOST_ATTEMPTS && distributions_vary(vector, draw->problem->dims);
        if (can_move && point_is_solid(draw->book, draw->problem, position)) continue;
        draw_record(draw, "'position': %p", position);
        return;
    }
    draw_fail(draw, ERROR_USAGE,
              "in %s sample %lld, a source fell inside an obstacle in all of %d draws; widen its "
              "\"position\", or use fewer or smaller inclusions",
              split_names[draw->random.split], (long long)draw->random.index, MOST_ATTEMPTS);
}

void draw_typed(Draw *draw, const char *key, const Part *part) {
    if (key) draw_record(draw, "%s: ", key);
    draw_record(draw, "{'type': %s", part->type->name);
    part->type->draw(draw, part);
    draw_record(draw, "}");
}

Shape *draw_shape(const Draw *draw, ShapeKind kind) {
    Shape *shape = draw_checked(draw, recipe_add_shape(draw->book, draw->map, kind));
    shape->is_clipped = draw->region != NULL;
    if (draw->region) memcpy(shape->region, draw->region, sizeof shape->region);
    return shape;
}

// ---- Geometry

double domain_diagonal(const Problem *problem) {
    double squares = 0;
    for (int a = 0; a < problem->dims; a++)
        squares += problem_length(problem, a) * problem_length(problem, a);
    return sqrt(squares);
}

double shortest_side(const Problem *problem) {
    double shortest = INFINITY;
    for (int a = 0; a < problem->dims; a++) shortest = fmin(shortest, problem_length(problem, a));
    return shortest;
}
