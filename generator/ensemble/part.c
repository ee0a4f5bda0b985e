#include "generator/ensemble/part.h"

#include "generator/base/hash.h"
#include "generator/ensemble/content.h"
#include "kernels/render/renderer.h"

enum { MOST_PLACINGS = 2000 };

void draw_record(Draw *draw, const char *key, double value) {
    json_write_number(draw->record, key, value);
}

void draw_record_list(Draw *draw, const char *key, const double *values, int count) {
    json_write_numbers(draw->record, key, values, count);
}

double draw_value(Draw *draw, const char *key, const Distribution *distribution) {
    double value = random_from(draw->random, key, 0, distribution);
    draw_record(draw, key, value);
    return value;
}

void draw_direction(Draw *draw, const char *key, const Distribution vector[MAX_DIMS],
                    double values[MAX_DIMS]) {
    if (vector->kind == DISTRIBUTION_ABSENT) return;
    bool is_zero = true;
    for (uint32_t attempt = 0; is_zero && attempt < MOST_PLACINGS; attempt++)
        for (int a = 0; a < draw->problem->dims; a++) {
            values[a] = random_from(draw->random, key, MAX_DIMS * attempt + (uint32_t)a, &vector[a]);
            is_zero &= values[a] == 0;
        }
    draw_record_list(draw, key, values, draw->problem->dims);
}

bool draw_typed(Draw *draw, const char *key, const Part *part) {
    json_begin_object(draw->record, key, JSON_INLINE);
    json_write_string(draw->record, "type", part->type->name);
    bool drawn = part->type->draw(draw, part);
    json_end(draw->record);
    return drawn;
}

bool draw_file_entry(Draw *draw, uint64_t shared, double scale) {
    draw->uniqueness->is_reserved |= !shared;
    draw->uniqueness->shared_entries += scale * hash_weight(hash_bytes(shared, &draw->map, sizeof draw->map));
    return !draw->is_trial;
}

Shape *draw_shape(Draw *draw, ShapeKind kind) {
    Shape *shape = recipe_add_shape(draw->book, draw->map, kind);
    if (!shape) (void)error_no_memory(draw->error);
    if (shape && draw->region) {
        shape->is_clipped = true;
        memcpy(shape->region, draw->region, sizeof shape->region);
    }
    return shape;
}

bool draw_position(Draw *draw, const Distribution distributions[MAX_DIMS], double position[MAX_DIMS]) {
    for (uint32_t attempt = 0; attempt < MOST_PLACINGS; attempt++) {
        for (int a = 0; a < draw->problem->dims; a++)
            position[a] =
                random_from(draw->random, "position", MAX_DIMS * attempt + (uint32_t)a, &distributions[a]);
        if (draw->obstacles == OBSTACLES_AVOID && point_is_obstructed(draw->book, draw->problem, position))
            continue;
        bool can_move = attempt + 1 < MOST_PLACINGS && distributions_vary(distributions, draw->problem->dims);
        if (can_move && point_is_solid(draw->book, draw->problem, position)) continue;
        draw_record_list(draw, "position", position, draw->problem->dims);
        return true;
    }
    return error_set(draw->error, ERROR_USAGE,
                     "in %s sample %lld, a source fell inside an obstacle in all of %d draws; widen its "
                     "\"position\", or use fewer or smaller inclusions",
                     split_names[draw->random.split], (long long)draw->random.index, MOST_PLACINGS);
}

double draw_in_range(const Draw *draw, const Part *part, uint32_t item) {
    if (part->is_mask) return 1;
    Random random = draw->random;
    random.item = item;
    DistributionKind kind = part->scale == SCALE_LOG ? DISTRIBUTION_LOGUNIFORM : DISTRIBUTION_UNIFORM;
    return random_from(random, "value", 0, &(Distribution){kind, part->own_range[0], part->own_range[1]});
}

Random draw_geometry(const Draw *draw, uint32_t item) {
    Random random = random_not_unique(draw->random);
    random.part = PART_OF_GEOMETRY;
    random.item = item;
    return random;
}

double domain_diagonal(const Problem *problem) {
    double squares = 0;
    for (int a = 0; a < problem->dims; a++)
        squares += problem_length(problem, a) * problem_length(problem, a);
    return sqrt(squares);
}
