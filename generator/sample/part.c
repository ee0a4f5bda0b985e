#include "generator/sample/part.h"

#include <math.h>

void draw_record_text(Draw *draw, const char *json) {
    if (draw->record) text_add(draw->record, json);
}

static bool record_key(Draw *draw, const char *key) {
    if (!draw->record) return false;
    text_add(draw->record, ", ");
    text_add_quoted(draw->record, key);
    text_add(draw->record, ": ");
    return true;
}

void draw_record(Draw *draw, const char *key, double value) {
    if (record_key(draw, key)) text_add_number(draw->record, value);
}

void draw_record_list(Draw *draw, const char *key, const double *values, int count) {
    if (record_key(draw, key)) text_add_numbers(draw->record, values, count);
}

double draw_value(Draw *draw, const char *key, const Distribution *distribution) {
    double value = random_from(draw->random, key, 0, distribution);
    draw_record(draw, key, value);
    return value;
}

Shape *draw_shape(Draw *draw, ShapeKind kind) {
    Shape *shape = recipe_add_shape(draw->book, draw->map, kind);
    if (!shape) (void)error_no_memory(draw->error);
    return shape;
}

double draw_in_range(const Draw *draw, const Part *part, uint32_t item) {
    Random random = draw->random;
    random.item = item;
    return random_from(random, "value", 0,
                       &(Distribution){DISTRIBUTION_UNIFORM, part->range[0], part->range[1]});
}

Random draw_geometry(const Draw *draw, uint32_t item) {
    Random random = draw->random;
    random.part = UINT32_MAX;
    random.item = item;
    return random;
}

void pulse_derive_position(const Reader *reader, const void *object, Text *fallback) {
    (void)object;
    const Problem *problem = &reader->ensemble->problem;
    for (int a = 0; a < problem->dims; a++) {
        text_add(fallback, a ? ", {\"uniform\": " : "[{\"uniform\": ");
        text_add_numbers(fallback, (const double[]){0, problem_length(problem, a)}, 2);
        text_add(fallback, "}");
    }
    text_add(fallback, "]");
}

// This and the warning of wide sources catch lengths that were given in cells.
bool pulse_check_position(Reader *reader, cJSON *node, void *object) {
    const Problem *problem = &reader->ensemble->problem;
    for (int a = 0; a < problem->dims; a++) {
        const Distribution *position = &((const Pulse *)object)->position[a];
        bool is_normal = position->kind == DISTRIBUTION_NORMAL;
        double low = is_normal ? position->mean : position->low,
               high = is_normal ? position->mean : position->high;
        double length = problem_length(problem, a);
        double slack = length * (problem_is_periodic(problem, a) ? 1 : 1e-9);
        if (low >= -slack && high <= length + slack) continue;
        reader_warn(reader, node,
                    "a source can lie outside the domain, at %c = %g; that axis runs from 0 to %g, which is "
                    "its cells times grid.spacing",
                    "xyz"[a], low < -slack ? low : high, length);
        break;
    }
    return true;
}

bool pulse_check_width(Reader *reader, cJSON *node, void *object) {
    const Distribution *width = &((const Pulse *)object)->width;
    double narrowest =
        width->kind == DISTRIBUTION_NORMAL ? fmax(width->mean - 4 * width->deviation, 0) : width->low;
    double spacing = reader->ensemble->problem.spacing;
    if (narrowest < 3 * spacing * (1 - 1e-9))
        reader_warn(reader, node,
                    "a source can be narrower than 3 cells (%.2g), which the grid resolves poorly; use a "
                    "width of %.3g or more, or a finer grid",
                    narrowest / spacing, 3 * spacing);
    double widest = width->kind == DISTRIBUTION_NORMAL ? width->mean : width->high;
    double longest = problem_longest_side(&reader->ensemble->problem);
    if (widest > longest * (1 + 1e-9))
        reader_warn(reader, node,
                    "a source can be wider than the domain, and so nearly constant; the longest side is %g, "
                    "which is its cells times grid.spacing",
                    longest);
    return true;
}

Shape *pulse_draw(Draw *draw, const Pulse *pulse, ShapeKind kind) {
    Shape *shape = draw_shape(draw, kind);
    if (!shape) return NULL;
    for (int a = 0; a < draw->problem->dims; a++)
        shape->position[a] = random_from(draw->random, "position", (uint32_t)a, &pulse->position[a]);
    draw_record_list(draw, "position", shape->position, draw->problem->dims);
    shape->width = draw_value(draw, "width", &pulse->width);
    shape->value = draw_value(draw, "amplitude", &pulse->amplitude);
    return shape;
}
