#include "generator/ensemble/sample.h"

#include "generator/ensemble/media/medium.h"
#include "generator/ensemble/sections/sections.h"
#include "generator/ensemble/splits.h"
#include "generator/ensemble/survey/emitters.h"
#include "kernels/render/renderer.h"

#define TRIAL_SEED (PILOT_SEED / 2) // above every config's seed
// A family may draw both unique samples and ones that can recur. When one of the latter belongs to another
// split, the first REDRAWS_OF_KIND redraws skip unique samples. That keeps the mix the same in all splits.
enum { REDRAWS_OF_KIND = 100, MOST_REDRAWS = 100000, MOST_PLACINGS = 1000 };

static Random sample_random(const Ensemble *ensemble, Split split, int64_t index) {
    return (Random){(uint64_t)ensemble->seed, split, (uint64_t)index, PART_OF_SAMPLE, 0};
}

int sample_family(const Ensemble *ensemble, Split split, int64_t index) {
    double total = 0;
    for (int f = 0; f < ensemble->family_count; f++)
        if (has_split(ensemble->families[f].splits, split)) total += ensemble->families[f].weight;
    double left = total * random_uniform(sample_random(ensemble, split, index), "family", 0);
    int chosen = -1;
    for (int f = 0; f < ensemble->family_count && left >= 0; f++) {
        if (!has_split(ensemble->families[f].splits, split)) continue;
        chosen = f;
        left -= ensemble->families[f].weight;
    }
    return chosen;
}

bool part_is_emitter(const Part *part) {
    return part->emitters > 0;
}

// ---- One draw

static void draw_sources(Draw draw) {
    const Family *family = &draw.ensemble->families[draw.family];
    bool is_given = draw.given >> MAP_INITIAL & 1;
    if (family->part_count && !family->parts->type->draw) return; // they are shots, which draw_survey draws
    if (!is_given) draw_direction(&draw, "direction", family->direction, recipe_latest(draw.book)->direction);
    draw_record(&draw, "'sources': [");
    for (int p = 0; p < family->part_count; p++) {
        if (is_given && !part_is_emitter(&family->parts[p])) continue;
        draw.random.part = (uint32_t)p;
        draw.random.item = 0;
        uint32_t count = (uint32_t)random_from(draw.random, "count", 0, &family->parts[p].count);
        for (; draw.random.item < count; draw.random.item++) draw_typed(&draw, NULL, &family->parts[p]);
    }
    draw_record(&draw, "]");
    if (family->obstacles == OBSTACLES_AVOID && !is_given) clear_obstacles(&draw);
}

static void draw_scalars(const Draw *draw) {
    const Problem *problem = draw->problem;
    draw_record(draw, "'equation': {'type': %s", problem->equation->name);
    for (int s = 0; s < equation_scalars(problem->equation); s++) {
        const char *key = draw->ensemble->equation_type->scalars[s].key.name;
        double *values = recipe_latest(draw->book)->scalars[s];
        for (int a = 0; a < scalar_components(problem, s); a++)
            values[a] = random_from(draw->random, key, (uint32_t)a, &draw->ensemble->scalars[s][a]);
        if (scalar_components(problem, s) > 1)
            draw_record(draw, "%s: %p", key, values);
        else
            draw_record(draw, "%s: %g", key, values[0]);
    }
    draw_record(draw, "}");
}

static void draw_end(const Draw *draw) {
    const Problem *problem = draw->problem;
    Recipe *recipe = recipe_latest(draw->book);
    Random random = ends_on_steps(problem) ? random_not_unique(draw->random) : draw->random;
    double end = nearest_end(problem, random_from(random, "end", 0, draw->ensemble->scalars[SCALAR_END]));
    recipe->scalars[SCALAR_END][0] = end;
    for (int64_t e = 0; e < recipe->emitters; e++)
        draw->book->emitters[recipe->first_emitter + e].wavelet.run_end = end;
    draw_record(draw, "%s: %g", problem_scalar(problem, SCALAR_END)->name, end);
}

// The medium comes first, since sources may avoid its obstacles.
static void draw_recipe(Draw draw) {
    draw_checked(&draw, recipe_begin(draw.book));
    *draw.uniqueness = (Uniqueness){0};
    draw.random.is_unique = &draw.uniqueness->is_unique;
    draw_record(&draw, "{'family': %s", draw.ensemble->families[draw.family].name);
    draw_medium(&draw);
    draw_sources(draw);
    draw_survey(draw);
    draw_scalars(&draw);
    if (problem_draws_end(draw.problem)) draw_end(&draw);
    draw_record(&draw, "}");
}

// Undoes the latest draw. Before it, the book was `before` and the record was `recorded` bytes long.
static void take_back(const Draw *draw, const RecipeBook *before, size_t recorded) {
    recipe_book_rewind(draw->book, before);
    if (draw->record) text_cut(draw->record, recorded);
}

// ---- Keeping out of solids

// Whether a point source lies in a solid. Fronts and rings reach beyond their position, which may lie
// anywhere.
static bool has_point_in_solid(const Draw *draw) {
    const Map *start = &recipe_latest(draw->book)->maps[MAP_INITIAL];
    for (int64_t s = start->first_shape; s < start->first_shape + start->shapes; s++) {
        const Shape *shape = &draw->book->shapes[s];
        if (shape->kind == SHAPE_SHELL && shape->radius == 0 &&
            point_is_solid(draw->book, draw->problem, shape->position))
            return true;
    }
    return false;
}

// Draws the obstacles and the survey until no source lies in a solid, and some receiver lies outside them.
static void draw_clear_of_solids(Draw draw) {
    const Problem *problem = draw.problem;
    const RecipeBook before = *draw.book;
    for (size_t recorded = draw.record ? draw.record->length : 0; draw.placing < MOST_PLACINGS;
         draw.placing++) {
        draw_recipe(draw);
        if (!problem->obstacles) return;
        if (!has_point_in_solid(&draw) && !survey_is_in_solid(&draw)) {
            if (draw.given >> MAP_SOLID & 1) take_as_given(&draw, MAP_SOLID);
            return;
        }
        take_back(&draw, &before, recorded);
    }
    draw_fail(&draw, ERROR_USAGE,
              "in all of %d draws of a sample, a source, a part of its element or every receiver lay inside "
              "an obstacle%s; move it, or use fewer or smaller obstacles",
              MOST_PLACINGS, problem->obstacles == SIDE_FREE ? " or on its face" : "");
}

// ---- Keeping to a split

// Draws until the sample is one that its split may have (see splits.h). Returns its Random.redraw.
static uint64_t draw_for_split(Draw draw) {
    const Ensemble *ensemble = draw.ensemble;
    const Family *family = &ensemble->families[draw.family];
    const RecipeBook before = *draw.book;
    size_t recorded = draw.record ? draw.record->length : 0;
    Split split = (Split)draw.random.split;
    bool is_left_out = family->repeats && ensemble->divide_among && !has_split(ensemble->divide_among, split);
    bool takes_any = !ensemble->keeps_splits_apart || ensemble->divide_among == 1U << split ||
                     (is_left_out && ensemble->takes_arrays);
    for (uint64_t redraw = 0; (takes_any || !is_left_out) && redraw < MOST_REDRAWS; redraw++) {
        draw.random.redraw = redraw;
        draw_clear_of_solids(draw);
        bool can_recur = !draw.uniqueness->is_unique && !draw.uniqueness->is_reserved;
        if (takes_any || (can_recur ? splits_owner(ensemble, content_hash(&draw)) == split
                                    : redraw == 0 || redraw > REDRAWS_OF_KIND))
            return redraw;
        take_back(&draw, &before, recorded);
    }
    draw_fail(&draw, ERROR_USAGE,
              "the family \"%s\" has few possible samples, and all belong to other splits than %s; give that "
              "split a count in \"samples\", or draw something from a range",
              family->name, split_names[split]);
}

static void draw_sample(Draw draw) {
    draw.family = sample_family(draw.ensemble, (Split)draw.random.split, (int64_t)draw.random.index);
    if (draw.family < 0) draw_fail(&draw, ERROR_USAGE, UNSERVED_SPLIT, split_names[draw.random.split]);
    if (!draw.given) {
        draw_for_split(draw);
        return;
    }
    // What is not given must equal that of the dataset's sample, which may have been drawn again for its
    // split. A trial with nothing given finds how often.
    const RecipeBook before = *draw.book;
    Draw whole = draw;
    whole.given = 0, whole.is_trial = true, whole.record = NULL;
    if (draw.ensemble->keeps_splits_apart) draw.random.redraw = draw_for_split(whole);
    recipe_book_rewind(draw.book, &before);
    draw_clear_of_solids(draw);
}

// ---- For callers outside

// Completes a draw that has its ensemble, book, error and address, and runs the function on it.
static bool try_drawing(void (*function)(Draw draw), Draw *draw) {
    jmp_buf escape;
    Uniqueness uniqueness = {0};
    if (setjmp(escape)) return false;
    Draw whole = *draw;
    whole.problem = &draw->ensemble->problem;
    whole.escape = &escape;
    whole.uniqueness = draw->uniqueness ? draw->uniqueness : &uniqueness;
    function(whole);
    return !(draw->record && draw->record->failed) || error_no_memory(draw->error);
}

bool sample_draw(const Ensemble *ensemble, Split split, int64_t index, RecipeBook *book, Text *parameters,
                 Error *error) {
    return sample_draw_rest(ensemble, split, index, 0, book, parameters, error);
}

bool sample_draw_rest(const Ensemble *ensemble, Split split, int64_t index, unsigned given, RecipeBook *book,
                      Text *parameters, Error *error) {
    Draw draw = {ensemble,       .book = book,
                 .error = error, .record = parameters,
                 .given = given, .random = sample_random(ensemble, split, index)};
    return try_drawing(draw_sample, &draw);
}

bool sample_positions(const Ensemble *ensemble, Split split, int64_t index, const Positions *positions,
                      double *values, Error *error) {
    RecipeBook book = {0};
    Draw draw = {ensemble, .book = &book, .error = error, .is_trial = true,
                 .random = sample_random(ensemble, split, index)};
    // Positions that are not drawn need nothing else of the sample.
    bool drawn = try_drawing(positions->are_drawn ? draw_sample : draw_survey_positions, &draw);
    bool of_shots = positions != &ensemble->receivers;
    for (int64_t n = 0; drawn && n < (of_shots ? book.emitter_count : book.receiver_count); n++)
        for (int a = 0; a < ensemble->problem.dims; a++)
            *values++ = (of_shots ? book.emitters[n].position : book.receivers[n]).along[a];
    recipe_book_free(&book);
    return drawn;
}

// Draws at an address outside every dataset, in the first split that the family serves.
static bool draw_spare(void (*function)(Draw draw), Draw draw, uint64_t seed, int family, int64_t number) {
    Split split = (Split)__builtin_ctz(draw.ensemble->families[family].splits);
    draw.random = (Random){seed, split, (uint64_t)number, PART_OF_SAMPLE};
    draw.family = family;
    return try_drawing(function, &draw);
}

bool sample_draw_pilot(const Ensemble *ensemble, int family, int64_t number, unsigned given, RecipeBook *book,
                       Error *error) {
    Draw draw = {ensemble, .book = book, .error = error, .given = given};
    return draw_spare(draw_clear_of_solids, draw, PILOT_SEED + (uint64_t)family, family, number);
}

static void draw_trial(Draw draw) {
    draw_clear_of_solids(draw);
    if (!draw.uniqueness->is_unique) draw.uniqueness->content = content_hash(&draw);
}

bool sample_draw_trial(const Ensemble *ensemble, int family, int64_t number, RecipeBook *book,
                       Uniqueness *uniqueness, Error *error) {
    Draw draw = {ensemble, .book = book, .error = error, .uniqueness = uniqueness, .is_trial = true};
    return draw_spare(draw_trial, draw, TRIAL_SEED, family, number);
}
