#include "kernels/core/recipe.h"

#include <stdlib.h>
#include <string.h>

void recipe_book_rewind(RecipeBook *book, const RecipeBook *earlier) {
    book->recipe_count = earlier->recipe_count;
    book->shape_count = earlier->shape_count;
    book->number_count = earlier->number_count;
    book->emitter_count = earlier->emitter_count;
    book->receiver_count = earlier->receiver_count;
}

void recipe_book_clear(RecipeBook *book) {
    recipe_book_rewind(book, &(RecipeBook){0});
}

void recipe_book_free(RecipeBook *book) {
    free(book->recipes);
    free(book->shapes);
    free(book->numbers);
    free(book->emitters);
    free(book->receivers);
    *book = (RecipeBook){0};
}

// Returns the array with `more` zeroed items at its end, or NULL and the array untouched.
static void *grown(void *items, int64_t *count, int64_t *capacity, int64_t more, size_t size) {
    if (*count + more > *capacity) {
        int64_t larger = *capacity + *capacity / 2 + more;
        items = realloc(items, (size_t)larger * size);
        if (!items) return NULL;
        *capacity = larger;
    }
    memset((char *)items + (size_t)*count * size, 0, (size_t)more * size);
    *count += more;
    return items;
}

Recipe *recipe_latest(RecipeBook *book) {
    return &book->recipes[book->recipe_count - 1];
}

Recipe *recipe_begin(RecipeBook *book) {
    Recipe *recipes = grown(book->recipes, &book->recipe_count, &book->recipe_capacity, 1, sizeof *recipes);
    if (!recipes) return NULL;
    book->recipes = recipes;
    Recipe *recipe = recipe_latest(book);
    for (int m = 0; m < MAX_MAPS; m++) {
        double value = m != MAP_INITIAL;
        recipe->maps[m] = (Map){.base = value, .low = value, .high = value, .series = -1, .cells = -1};
    }
    return recipe;
}

Shape *recipe_add_shape(RecipeBook *book, MapNumber map, ShapeKind kind) {
    Shape *shapes = grown(book->shapes, &book->shape_count, &book->shape_capacity, 1, sizeof *shapes);
    if (!shapes) return NULL;
    book->shapes = shapes;
    Map *owner = &recipe_latest(book)->maps[map];
    if (owner->shapes++ == 0) owner->first_shape = book->shape_count - 1;
    shapes[book->shape_count - 1].kind = kind;
    return &shapes[book->shape_count - 1];
}

static double *numbers_at(RecipeBook *book, int64_t *position, int64_t count) {
    if (*position < 0) {
        double *numbers =
            grown(book->numbers, &book->number_count, &book->number_capacity, count, sizeof *numbers);
        if (!numbers) return NULL;
        book->numbers = numbers;
        *position = book->number_count - count;
    }
    return book->numbers + *position;
}

double *recipe_add_table(RecipeBook *book, int64_t count) {
    Shape *shape = &book->shapes[book->shape_count - 1];
    shape->table = -1;
    return numbers_at(book, &shape->table, count);
}

int64_t recipe_series_length(const Problem *problem, MapNumber map) {
    int64_t length = 1;
    for (int a = 0; a < problem->dims; a++) length *= 2 * problem->cycles[map] + 1;
    return length;
}

double *recipe_series(RecipeBook *book, const Problem *problem, MapNumber map) {
    return numbers_at(book, &recipe_latest(book)->maps[map].series, recipe_series_length(problem, map));
}

double *recipe_cells(RecipeBook *book, const Problem *problem, MapNumber map) {
    Map *owner = &recipe_latest(book)->maps[map];
    return numbers_at(book, &owner->cells, problem_cells(problem));
}

Emitter *recipe_add_emitter(RecipeBook *book) {
    Emitter *emitters =
        grown(book->emitters, &book->emitter_count, &book->emitter_capacity, 1, sizeof *emitters);
    if (!emitters) return NULL;
    book->emitters = emitters;
    Recipe *recipe = recipe_latest(book);
    if (recipe->emitters++ == 0) recipe->first_emitter = book->emitter_count - 1;
    return &emitters[book->emitter_count - 1];
}

Position *recipe_add_receivers(RecipeBook *book, const Problem *problem) {
    int64_t first = book->receiver_count;
    Position *receivers = grown(book->receivers, &book->receiver_count, &book->receiver_capacity,
                                problem->receivers, sizeof *receivers);
    if (!receivers) return NULL;
    book->receivers = receivers;
    Recipe *recipe = recipe_latest(book);
    if (recipe->receiver_sets++ == 0) recipe->first_receiver = first;
    return receivers + first;
}

const Position *recipe_receivers(const RecipeBook *book, const Problem *problem, const Recipe *recipe,
                                 int shot) {
    return book->receivers + recipe->first_receiver + shot % recipe->receiver_sets * problem->receivers;
}

void recipe_settle_followers(Recipe *recipe, MapNumber leader) {
    for (Map *map = recipe->maps + FIRST_MATERIAL; map < recipe->maps + MAX_MAPS; map++) {
        if (map->law_of != leader) continue;
        double one = map_following(map, recipe->maps[leader].low);
        double other = map_following(map, recipe->maps[leader].high);
        map->low = fmin(one, other);
        map->base = map->high = fmax(one, other);
    }
}

Bounds recipe_bounds(const Recipe *recipe) {
    const Map *speed = &recipe->maps[FIRST_MATERIAL];
    Bounds bounds = {.has_one_modulus = speed->follows && speed->modulus > 0};
    for (MapNumber m = 0; m < MAX_MAPS; m++)
        bounds.maps[m] = (Range){recipe->maps[m].low, recipe->maps[m].high};
    for (int s = 0; s < MAX_SCALARS; s++)
        for (int a = 0; a < MAX_DIMS; a++)
            bounds.scalars[s][a] = (Range){recipe->scalars[s][a], recipe->scalars[s][a]};
    return bounds;
}

// Returns the array with the others at its end; or sets *failed, and returns it untouched.
static void *joined(void *items, int64_t *count, int64_t *capacity, const void *others, int64_t more,
                    size_t size, bool *failed) {
    char *all = more ? grown(items, count, capacity, more, size) : NULL;
    *failed |= more && !all;
    if (all) memcpy(all + (size_t)(*count - more) * size, others, (size_t)more * size);
    return all ? all : items;
}

bool recipe_book_append(RecipeBook *book, const RecipeBook *other) {
    const RecipeBook before = *book;
    bool failed = false;
#define JOIN(item)                                                                                           \
    book->item##s = joined(book->item##s, &book->item##_count, &book->item##_capacity, other->item##s,       \
                           other->item##_count, sizeof *other->item##s, &failed)
    JOIN(recipe), JOIN(shape), JOIN(number), JOIN(emitter), JOIN(receiver);
    if (failed) return false;
    for (int64_t s = before.shape_count; s < book->shape_count; s++)
        book->shapes[s].table += before.number_count;
    for (int64_t r = before.recipe_count; r < book->recipe_count; r++) {
        Recipe *recipe = &book->recipes[r];
        recipe->first_emitter += before.emitter_count;
        recipe->first_receiver += before.receiver_count;
        for (Map *map = recipe->maps; map < recipe->maps + MAX_MAPS; map++) {
            map->first_shape += before.shape_count;
            if (map->series >= 0) map->series += before.number_count;
            if (map->cells >= 0) map->cells += before.number_count;
        }
    }
    return true;
}
