// Draws a sample's materials, with what the types of media share.
#include "generator/ensemble/media/medium.h"

#include <stdlib.h>

#define OBSTACLES_BRANCH (UINT64_C(1) << 40)

void take_as_given(const Draw *draw, MapNumber number) {
    Range range = draw->problem->bounds.maps[number];
    recipe_latest(draw->book)->maps[number] =
        (Map){.low = range.low, .high = range.high, .series = -1, .cells = -1, .is_given = true};
}

static void draw_material(Draw draw, const char *key, const Part *part, MapNumber number) {
    Map *map = &recipe_latest(draw.book)->maps[number];
    draw.map = number;
    draw.random.part = PART_OF_MAP(number);
    // Obstacles have a geometry of their own. A file's keep the entry of the sample's other files.
    if (part->is_mask && part->type != &file_medium) draw.random.branch = OBSTACLES_BRANCH + draw.placing;
    // Sources are placed among the drawn obstacles even if others are given, and so as in the dataset.
    if (draw.given >> number & 1 && (!part->is_mask || part->type == &given_medium)) {
        take_as_given(&draw, number);
        draw_record(&draw, "%s: 'given'", key);
    } else if (part->type) {
        map->base = 0;
        map->low = part->range.low;
        map->high = part->range.high;
        draw_typed(&draw, key, part);
    } else {
        map->base = map->low = map->high = random_from(draw.random, "value", 0, &part->value);
        bool is_absent = draw.problem->equation->materials[number].is_optional && part->range.high == 0;
        if (!is_absent) draw_record(&draw, "%s: %g", key, map->base);
    }
}

// A material that is a function of another, which has been drawn.
static void draw_follower(Draw draw, const char *key, const Part *materials, MapNumber number) {
    const Part *part = &materials[number];
    Map *map = &recipe_latest(draw.book)->maps[number];
    map->law_of = part->follows;
    map->modulus = part->modulus;
    map->factor = part->factor;
    map->power = part->power;
    map->zero_up_to = part->zero_up_to;
    recipe_settle_followers(recipe_latest(draw.book), part->follows);
    if (part->modulus > 0) draw_record(&draw, "'bulk_modulus': %g", part->modulus);
    bool is_given = draw.given >> part->follows & 1;
    if (is_given ? draw.problem->variation[part->follows] == VARIES_BY_CELL
                 : materials[part->follows].type != NULL)
        map->follows = part->follows;
    if (!map->follows && !is_given)
        draw_record(&draw, "%s: %g", key, map->base);
    else if (part->type)
        draw_typed(&draw, key, part); // it only records
}

void draw_medium(const Draw *draw) {
    const Part *materials = ensemble_materials(draw->ensemble, draw->family);
    const Quantity *quantities = draw->ensemble->equation_type->materials;
    int count = equation_maps(draw->problem->equation);
    draw_record(draw, "'medium': {");
    for (MapNumber m = FIRST_MATERIAL; m < count; m++)
        if (!materials[m].follows || draw->given >> m & 1)
            draw_material(*draw, quantities[m].key.name, &materials[m], m);
    for (MapNumber m = FIRST_MATERIAL; m < count; m++)
        if (materials[m].follows && !(draw->given >> m & 1))
            draw_follower(*draw, quantities[m].key.name, materials, m);
    draw_record(draw, "}");
    Map *speed = &recipe_latest(draw->book)->maps[MAP_SPEED];
    if (materials[MAP_SPEED].slowing > 0 && !speed->is_given) speed->low *= materials[MAP_SPEED].slowing;
}

void clear_obstacles(const Draw *draw) {
    for (MapNumber m = FIRST_MATERIAL; m < MAX_MAPS; m++) {
        const Map *map = &recipe_latest(draw->book)->maps[m];
        for (int64_t s = map->first_shape; s < map->first_shape + map->shapes; s++) {
            Shape obstacle = draw->book->shapes[s];
            if (!obstacle.is_obstacle || draw->problem->equation->materials[m].is_mask) continue;
            obstacle.value = 0;
            *draw_shape(draw, obstacle.kind) = obstacle;
        }
    }
}

// ---- For each type of medium

double draw_in_range(const Draw *draw, const Part *part, uint32_t item) {
    if (part->is_mask) return 1;
    Random random = draw->random;
    random.item = item;
    DistributionKind kind = part->scale == SCALE_LOG ? DISTRIBUTION_LOGUNIFORM : DISTRIBUTION_UNIFORM;
    return random_from(random, "value", 0, &(Distribution){kind, part->own_range.low, part->own_range.high});
}

Random draw_geometry(const Draw *draw, uint32_t item) {
    Random random = random_not_unique(draw->random);
    random.part = PART_OF_GEOMETRY;
    random.item = item;
    return random;
}

void draw_fill(const Draw *draw, double value) {
    if (draw->region)
        draw_shape(draw, SHAPE_FILL)->value = value;
    else // nothing has been drawn yet
        recipe_latest(draw->book)->maps[draw->map].base = value;
}

static void draw_uniform(const Draw *draw, const char *key, double value) {
    draw_record(draw, "%s: %g", key, value);
    draw_fill(draw, value);
}

void draw_inner(Draw draw, const char *key, const Part *inner, uint32_t number) {
    draw.random.branch = draw.random.branch * 0x9e3779b97f4a7c15U + number;
    if (inner->type)
        draw_typed(&draw, key, inner);
    else
        draw_uniform(&draw, key, random_from(draw.random, "value", 0, &inner->value));
}

void draw_shapes(const Draw *draw, const Part *part, const Part *background, uint32_t count,
                 void (*draw_one)(const Draw *draw, const Part *part, uint32_t number)) {
    draw_record(draw, "'count': %g", (double)count);
    if (background->type)
        draw_inner(*draw, "background", background, 1);
    else if (background->value.kind)
        draw_fill(draw, draw_value(draw, "background", &background->value));
    else if (!part->is_mask)
        draw_uniform(draw, "background", draw_in_range(draw, part, 0));
    draw_record(draw, "'shapes': [");
    for (uint32_t n = 1; n <= count; n++) draw_one(draw, part, n);
    draw_record(draw, "]");
}

double *draw_table(const Draw *draw, Shape *shape, int count) {
    int64_t entries = 1;
    for (int a = 0; a < draw->problem->dims; a++) {
        entries *= shape->counts[a] = count;
        shape->wave[a] = 1 / problem_length(draw->problem, a);
    }
    return draw_checked(draw, recipe_add_table(draw->book, entries));
}

bool is_visible(const Draw *draw, const Shape *shape) {
    return !draw->region && shape->value != recipe_latest(draw->book)->maps[draw->map].base;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

void sort_rising(double *values, size_t count) {
    qsort(values, count, sizeof *values, ascending);
}
