#include "kernels/core/recipe.h"

#include "kernels/core/error.h"

#include <stdlib.h>

#define APPEND(item, more) LIST_APPEND(book->item##s, book->item##_count, book->item##_capacity, more)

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

Recipe *recipe_latest(RecipeBook *book) {
    return &book->recipes[book->recipe_count - 1];
}

Recipe *recipe_begin(RecipeBook *book) {
    Recipe *recipe = APPEND(recipe, 1);
    for (int m = 0; recipe && m < MAX_MAPS; m++) {
        double value = m != MAP_INITIAL;
        recipe->maps[m] = (Map){.base = value, .low = value, .high = value, .series = -1, .cells = -1};
    }
    return recipe;
}

Shape *recipe_add_shape(RecipeBook *book, MapNumber map, ShapeKind kind) {
    Shape *shape = APPEND(shape, 1);
    if (!shape) return NULL;
    Map *owner = &recipe_latest(book)->maps[map];
    if (owner->shapes++ == 0) owner->first_shape = book->shape_count - 1;
    shape->kind = kind;
    return shape;
}

static double *numbers_at(RecipeBook *book, int64_t *position, int64_t count) {
    if (*position < 0 && APPEND(number, count)) *position = book->number_count - count;
    return *position < 0 ? NULL : book->numbers + *position;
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
    Emitter *emitter = APPEND(emitter, 1);
    Recipe *recipe = recipe_latest(book);
    if (emitter && recipe->emitters++ == 0) recipe->first_emitter = emitter - book->emitters;
    return emitter;
}

Position *recipe_add_receivers(RecipeBook *book, const Problem *problem) {
    Position *receivers = APPEND(receiver, problem->receivers);
    Recipe *recipe = recipe_latest(book);
    if (receivers && recipe->receiver_sets++ == 0) recipe->first_receiver = receivers - book->receivers;
    return receivers;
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

static bool copied(void *to, const void *from, size_t bytes) {
    return to && (!bytes || memcpy(to, from, bytes));
}

bool recipe_book_append(RecipeBook *book, const RecipeBook *other) {
    const RecipeBook before = *book;
#define JOIN(item)                                                                                           \
    copied(APPEND(item, other->item##_count), other->item##s,                                                \
           (size_t)other->item##_count * sizeof *other->item##s)
    if (!JOIN(recipe) || !JOIN(shape) || !JOIN(number) || !JOIN(emitter) || !JOIN(receiver)) return false;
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
