#include "generator/ensemble/media/medium.h"

#include "generator/ensemble/files/file.h"
#include "kernels/equations/acoustic/variables.h"

#include <math.h>
#include <stdlib.h>

static bool draw_typed_medium(Draw *draw, const char *key, const Part *part) {
    json_begin_object(draw->record, key, JSON_INLINE);
    json_write_string(draw->record, "type", part->type->name);
    bool drawn = part->type->draw(draw, part);
    json_end(draw->record);
    return drawn;
}

static bool draw_material(Draw draw, const char *key, const Part *part, MapNumber number) {
    Map *map = &recipe_latest(draw.book)->maps[number];
    draw.map = number;
    draw.random.part = PART_OF_MAP(number);
    if (draw.given >> number & 1) {
        map->is_given = true;
        map->base = 0;
        map->low = draw.problem->bounds.maps[number].low;
        map->high = draw.problem->bounds.maps[number].high;
        json_write_string(draw.record, key, given_medium.name);
        return true;
    }
    if (part->type) {
        map->base = 0;
        map->low = part->range[0];
        map->high = part->range[1];
        return draw_typed_medium(&draw, key, part);
    }
    map->base = map->low = map->high = random_from(draw.random, "value", 0, &part->value);
    draw_record(&draw, key, map->base);
    return true;
}

static void derive_speed(Draw *draw, const Part *materials) {
    Map *speed = &recipe_latest(draw->book)->maps[MAP_SPEED];
    const Map *density = &recipe_latest(draw->book)->maps[MAP_DENSITY];
    speed->modulus = materials[MAP_SPEED].modulus;
    speed->low = sqrt(speed->modulus / density->high);
    speed->base = speed->high = sqrt(speed->modulus / density->low);
    draw_record(draw, "bulk_modulus", speed->modulus);
    bool is_given = draw->given >> MAP_DENSITY & 1;
    if (is_given ? draw->problem->variation[MAP_DENSITY] == VARIES_BY_CELL
                 : materials[MAP_DENSITY].type != NULL)
        speed->follows = MAP_DENSITY;
    else if (!is_given)
        draw_record(draw, "speed", speed->base);
}

bool density_changes_speed(const Problem *problem, const Part *materials) {
    const Part *density = &materials[MAP_DENSITY];
    bool fills_cells = density->type == &file_medium || density->type == &given_medium;
    return problem->sampling == SAMPLING_AVERAGE && materials[MAP_SPEED].modulus == 0 && density->is_sharp &&
           !fills_cells;
}

// At one speed c the means give c / sqrt(<rho> <1 / rho>), which is least for equal shares of the extremes.
double slowing_by_means(Range density) {
    return 2 * sqrt(density.low * density.high) / (density.low + density.high);
}

bool draw_medium(Draw draw, const Ensemble *ensemble, const Part *materials, const char *key) {
    json_begin_object(draw.record, key, JSON_INLINE);
    for (MapNumber m = FIRST_MATERIAL; m < equation_maps(draw.problem->equation); m++)
        if ((materials[m].modulus == 0 || draw.given >> m & 1) &&
            !draw_material(draw, ensemble->equation_type->materials[m].key.name, &materials[m], m))
            return false;
    if (materials[MAP_SPEED].modulus > 0 && !(draw.given >> MAP_SPEED & 1)) derive_speed(&draw, materials);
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
            if (!obstacle.is_obstacle) continue;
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
    if (inner->type) return draw_typed_medium(&draw, key, inner);
    double value = random_from(draw.random, "value", 0, &inner->value);
    draw_record(&draw, key, value);
    return draw_fill(&draw, value);
}

bool draw_background(Draw *draw, const Part *part, const Part *background) {
    if (background->type) return draw_inner(*draw, "background", background, 1);
    double value = background->value.kind ? random_from(draw->random, "background", 0, &background->value)
                                          : draw_in_range(draw, part, 0);
    draw_record(draw, "background", value);
    return draw_fill(draw, value);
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
