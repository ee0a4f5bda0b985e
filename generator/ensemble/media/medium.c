#include "generator/ensemble/media/medium.h"

#include "generator/ensemble/files/file.h"
#include "kernels/equations/acoustic/variables.h"

#include <math.h>
#include <stdlib.h>

#define OBSTACLES_BRANCH (UINT64_C(1) << 40)

void take_as_given(const Draw *draw, MapNumber number) {
    Range range = draw->problem->bounds.maps[number];
    recipe_latest(draw->book)->maps[number] =
        (Map){.low = range.low, .high = range.high, .series = -1, .cells = -1, .is_given = true};
}

static bool draw_material(Draw draw, const char *key, const Part *part, MapNumber number) {
    Map *map = &recipe_latest(draw.book)->maps[number];
    draw.map = number;
    draw.random.part = PART_OF_MAP(number);
    // Obstacles have a geometry of their own. A file's keep the entry of the sample's other files.
    if (part->is_mask && part->type != &file_medium) draw.random.branch = OBSTACLES_BRANCH + draw.placing;
    // Sources are placed among the drawn obstacles even if others are given, and so as in the dataset.
    if (draw.given >> number & 1 && (!part->is_mask || part->type == &given_medium)) {
        take_as_given(&draw, number);
        json_write_string(draw.record, key, given_medium.name);
        return true;
    }
    if (!part->type && draw.problem->equation->materials[number].is_optional && part->range[1] == 0) {
        map->base = map->low = map->high = 0;
        return true;
    }
    if (part->type) {
        map->base = 0;
        map->low = part->range[0];
        map->high = part->range[1];
        return draw_typed(&draw, key, part);
    }
    map->base = map->low = map->high = random_from(draw.random, "value", 0, &part->value);
    draw_record(&draw, key, map->base);
    return true;
}

// A material that is a function of another, which has been drawn.
static void draw_follower(Draw *draw, const char *key, const Part *materials, MapNumber number) {
    const Part *part = &materials[number];
    Map *map = &recipe_latest(draw->book)->maps[number];
    map->law_of = part->follows;
    map->modulus = part->modulus;
    map->factor = part->factor;
    map->power = part->power;
    map->zero_up_to = part->zero_up_to;
    recipe_settle_followers(recipe_latest(draw->book), part->follows);
    if (part->modulus > 0) draw_record(draw, "bulk_modulus", part->modulus);
    bool is_given = draw->given >> part->follows & 1;
    if (is_given ? draw->problem->variation[part->follows] == VARIES_BY_CELL
                 : materials[part->follows].type != NULL)
        map->follows = part->follows;
    if (!map->follows && !is_given)
        draw_record(draw, key, map->base);
    else if (part->type)
        (void)draw_typed(draw, key, part); // it only records
}

bool density_changes_speed(const Problem *problem, const Part *materials) {
    const Part *density = &materials[MAP_DENSITY],
               *drawn = density->follows ? &materials[density->follows] : density;
    bool fills_cells = drawn->type == &file_medium || drawn->type == &given_medium;
    return problem->sampling == SAMPLING_AVERAGE && materials[MAP_SPEED].modulus == 0 && density->is_sharp &&
           !fills_cells;
}

// At one speed c the means give c / sqrt(<rho> <1 / rho>), which is least for equal shares of the extremes.
double slowing_by_means(Range density) {
    return 2 * sqrt(density.low * density.high) / (density.low + density.high);
}

bool draw_medium(Draw draw, const Ensemble *ensemble, const Part *materials) {
    json_begin_object(draw.record, "medium", JSON_INLINE);
    for (int followers = 0; followers < 2; followers++)
        for (MapNumber m = FIRST_MATERIAL; m < equation_maps(draw.problem->equation); m++) {
            const char *key = ensemble->equation_type->materials[m].key.name;
            if ((materials[m].follows && !(draw.given >> m & 1)) != followers) continue;
            if (followers)
                draw_follower(&draw, key, materials, m);
            else if (!draw_material(draw, key, &materials[m], m))
                return false;
        }
    Map *maps = recipe_latest(draw.book)->maps;
    if (density_changes_speed(draw.problem, materials) && !maps[MAP_SPEED].is_given)
        maps[MAP_SPEED].low *=
            slowing_by_means((Range){materials[MAP_DENSITY].range[0], materials[MAP_DENSITY].range[1]});
    json_end(draw.record);
    return true;
}

bool clear_obstacles(Draw *draw) {
    for (MapNumber m = FIRST_MATERIAL; m < MAX_MAPS; m++) {
        const Map *map = &recipe_latest(draw->book)->maps[m];
        for (int64_t s = map->first_shape; s < map->first_shape + map->shapes; s++) {
            Shape obstacle = draw->book->shapes[s];
            if (!obstacle.is_obstacle || draw->problem->equation->materials[m].is_mask) continue;
            Shape *hole = draw_shape(draw, obstacle.kind);
            if (!hole) return false;
            *hole = obstacle;
            hole->value = 0;
        }
    }
    return true;
}

bool draw_fill(Draw *draw, double value) {
    if (!draw->region) { // then nothing has been drawn yet
        recipe_latest(draw->book)->maps[draw->map].base = value;
        return true;
    }
    Shape *shape = draw_shape(draw, SHAPE_FILL);
    if (shape) shape->value = value;
    return shape != NULL;
}

bool draw_inner(Draw draw, const char *key, const Part *inner, uint32_t number) {
    draw.random.branch = draw.random.branch * 0x9e3779b97f4a7c15U + number;
    if (inner->type) return draw_typed(&draw, key, inner);
    double value = random_from(draw.random, "value", 0, &inner->value);
    draw_record(&draw, key, value);
    return draw_fill(&draw, value);
}

static bool draw_background(Draw *draw, const Part *part, const Part *background) {
    if (part->is_mask) return true;
    if (background->type) return draw_inner(*draw, "background", background, 1);
    double value = background->value.kind ? random_from(draw->random, "background", 0, &background->value)
                                          : draw_in_range(draw, part, 0);
    draw_record(draw, "background", value);
    return draw_fill(draw, value);
}

bool draw_shapes(Draw *draw, const Part *part, const Part *background, uint32_t count, const char *type,
                 bool (*draw_one)(Draw *draw, const Part *part, uint32_t number)) {
    draw_record(draw, "count", count);
    if (!draw_background(draw, part, background)) return false;
    json_begin_list(draw->record, "shapes", JSON_INLINE);
    for (uint32_t n = 1; n <= count; n++) {
        json_begin_object(draw->record, NULL, JSON_INLINE);
        json_write_string(draw->record, "type", type);
        if (!draw_one(draw, part, n)) return false;
        json_end(draw->record);
    }
    json_end(draw->record);
    return true;
}

double *draw_table(Draw *draw, ShapeKind kind, int count, Shape **shape) {
    *shape = draw_shape(draw, kind);
    if (!*shape) return NULL;
    int64_t entries = 1;
    for (int a = 0; a < draw->problem->dims; a++) {
        entries *= (*shape)->counts[a] = count;
        (*shape)->wave[a] = 1 / problem_length(draw->problem, a);
    }
    double *table = recipe_add_table(draw->book, entries);
    if (!table) (void)error_no_memory(draw->error);
    return table;
}

bool is_visible(const Draw *draw, const Shape *shape) {
    return !draw->region && shape->value != recipe_latest(draw->book)->maps[draw->map].base;
}

double shortest_side(const Problem *problem) {
    double shortest = INFINITY;
    for (int a = 0; a < problem->dims; a++) shortest = fmin(shortest, problem_length(problem, a));
    return shortest;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

void sort_rising(double *values, size_t count) {
    qsort(values, count, sizeof *values, ascending);
}
