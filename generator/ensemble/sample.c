#include "generator/ensemble/sample.h"

#include "generator/ensemble/content.h"
#include "generator/ensemble/media/medium.h"
#include "generator/ensemble/sections.h"
#include "generator/ensemble/splits.h"
#include "generator/ensemble/survey.h"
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
        if (ensemble->families[f].splits >> split & 1) total += ensemble->families[f].weight;
    double left = total * random_uniform(sample_random(ensemble, split, index), "family", 0);
    int chosen = -1;
    for (int f = 0; f < ensemble->family_count && left >= 0; f++) {
        if (!(ensemble->families[f].splits >> split & 1)) continue;
        chosen = f;
        left -= ensemble->families[f].weight;
    }
    return chosen;
}

bool part_is_emitter(const Part *part) {
    return part->emitters > 0;
}

static bool draw_sources(Draw draw, const Family *family) {
    bool is_given = draw.given >> MAP_INITIAL & 1;
    draw.obstacles = family->obstacles;
    if (!is_given) draw_direction(&draw, "direction", family->direction, recipe_latest(draw.book)->direction);
    json_begin_list(draw.record, "sources", JSON_INLINE);
    for (int p = 0; p < family->part_count; p++) {
        if (is_given && !part_is_emitter(&family->parts[p])) continue;
        draw.random.part = (uint32_t)p;
        draw.random.item = 0;
        uint32_t count = (uint32_t)random_from(draw.random, "count", 0, &family->parts[p].count);
        for (; draw.random.item < count; draw.random.item++)
            if (!draw_typed(&draw, NULL, &family->parts[p])) return false;
    }
    json_end(draw.record);
    return draw.obstacles == OBSTACLES_IGNORE || is_given || clear_obstacles(&draw);
}

static void draw_scalars(Draw draw, const Ensemble *ensemble) {
    const Equation *equation = draw.problem->equation;
    json_begin_object(draw.record, "equation", JSON_INLINE);
    json_write_string(draw.record, "type", equation->name);
    for (int s = 0; s < equation_scalars(equation); s++) {
        const char *key = ensemble->equation_type->scalars[s].key.name;
        double *values = recipe_latest(draw.book)->scalars[s];
        int count = scalar_components(draw.problem, s);
        for (int a = 0; a < count; a++)
            values[a] = random_from(draw.random, key, (uint32_t)a, &ensemble->scalars[s][a]);
        if (count > 1)
            draw_record_list(&draw, key, values, count);
        else
            draw_record(&draw, key, values[0]);
    }
    json_end(draw.record);
}

static void draw_end(Draw draw, const Ensemble *ensemble) {
    if (!problem_draws_end(draw.problem)) return;
    Recipe *recipe = recipe_latest(draw.book);
    Random random = ends_on_steps(draw.problem) ? random_not_unique(draw.random) : draw.random;
    double end = nearest_end(draw.problem, random_from(random, "end", 0, ensemble->scalars[SCALAR_END]));
    recipe->scalars[SCALAR_END][0] = end;
    for (int64_t e = 0; e < recipe->emitters; e++)
        draw.book->emitters[recipe->first_emitter + e].wavelet.run_end = end;
    draw_record(&draw, problem_scalar(draw.problem, SCALAR_END)->name, end);
}

// `draw` has its address, book, error, uniqueness and given maps. The medium comes first, since sources may
// avoid its obstacles.
static bool draw_placing(Draw *draw, const Ensemble *ensemble, int family, Text *parameters) {
    if (!recipe_begin(draw->book)) return error_no_memory(draw->error);
    *draw->uniqueness = (Uniqueness){0};
    draw->random.is_unique = &draw->uniqueness->is_unique;
    draw->problem = &ensemble->problem;
    draw->family = family;
    Draw recorded = *draw;
    JsonWriter record = {parameters};
    recorded.record = parameters ? &record : NULL;
    Draw placed = recorded;
    placed.random.branch += draw->placing;
    json_begin_object(recorded.record, NULL, JSON_INLINE);
    json_write_string(recorded.record, "family", ensemble->families[family].name);
    if (!draw_medium(recorded, ensemble, ensemble_materials(ensemble, family)) ||
        !(ensemble->problem.shots || draw_sources(recorded, &ensemble->families[family])) ||
        !draw_survey(placed, ensemble))
        return false;
    draw_scalars(recorded, ensemble);
    draw_end(recorded, ensemble);
    json_end(recorded.record);
    return !(parameters && parameters->failed) || error_no_memory(draw->error);
}

// An element is tried at the middles of parts that are at most half a cell wide.
static bool emitter_is_in_solid(RecipeBook *book, const Problem *problem, const Emitter *emitter) {
    const Element *element = &emitter->element;
    int counts[2];
    for (int side = 0; side < 2; side++)
        counts[side] = (int)(2 * element->size[side] / problem_narrowest_cell(problem)) + 1;
    for (int n = 0; n < counts[0] * counts[1]; n++) {
        int first = n % counts[0], second = n / counts[0];
        double u = (first + 0.5) / counts[0] - 0.5, v = (second + 0.5) / counts[1] - 0.5;
        if (element->is_disc && 4 * (u * u + v * v) > 1) continue;
        Position place = emitter->position;
        for (int a = 0; a < problem->dims; a++)
            place.along[a] +=
                u * element->size[0] * element->axes[0][a] + v * element->size[1] * element->axes[1][a];
        if (point_is_solid(book, problem, place.along)) return true;
    }
    return false;
}

// Fronts and rings reach beyond their position, which may therefore lie anywhere.
static bool has_source_in_solid(RecipeBook *book, const Problem *problem) {
    if (!problem->obstacles) return false;
    const Recipe *recipe = recipe_latest(book);
    const Map *start = &recipe->maps[MAP_INITIAL];
    for (int64_t s = start->first_shape; s < start->first_shape + start->shapes; s++) {
        const Shape *shape = &book->shapes[s];
        if (shape->kind == SHAPE_SHELL && shape->radius == 0 &&
            point_is_solid(book, problem, shape->position))
            return true;
    }
    for (int64_t e = recipe->first_emitter; e < recipe->first_emitter + recipe->emitters; e++)
        if (emitter_is_in_solid(book, problem, &book->emitters[e])) return true;
    return false;
}

// Shots' traces would then be all zero.
static bool has_all_receivers_in_solid(RecipeBook *book, const Problem *problem) {
    if (!problem->shots || !problem->receivers) return false;
    for (int64_t r = recipe_latest(book)->first_receiver; r < book->receiver_count; r++)
        if (!point_is_solid(book, problem, book->receivers[r].along)) return false;
    return true;
}

// Draws the obstacles and the survey until no source lies in a solid, and some receiver lies outside them.
static bool draw_once(Draw *draw, const Ensemble *ensemble, int family, Text *parameters) {
    const RecipeBook before = *draw->book;
    size_t recorded = parameters ? parameters->length : 0;
    for (draw->placing = 0; draw->placing < MOST_PLACINGS; draw->placing++) {
        if (!draw_placing(draw, ensemble, family, parameters)) return false;
        if (!has_source_in_solid(draw->book, draw->problem) &&
            !has_all_receivers_in_solid(draw->book, draw->problem)) {
            if (draw->problem->obstacles && draw->given >> WAVE_SOLID & 1) take_as_given(draw, WAVE_SOLID);
            return true;
        }
        recipe_book_rewind(draw->book, &before);
        if (parameters) text_cut(parameters, recorded);
    }
    return error_set(draw->error, ERROR_USAGE,
                     "in all of %d draws of a sample, a source, a part of its element or every receiver lay "
                     "inside an obstacle%s; move it, or use fewer or smaller obstacles",
                     MOST_PLACINGS, draw->problem->obstacles == SIDE_FREE ? " or on its face" : "");
}

// Draws until the sample is one that its split may have (see splits.h), and leaves `draw` at that address.
static bool draw_for_split(Draw *draw, const Ensemble *ensemble, int family, Text *parameters) {
    const RecipeBook before = *draw->book;
    size_t recorded = parameters ? parameters->length : 0;
    Split split = (Split)draw->random.split;
    bool is_left_out = ensemble->families[family].repeats && ensemble->divide_among &&
                       !(ensemble->divide_among >> split & 1);
    if (!ensemble->keeps_splits_apart || ensemble->divide_among == 1U << split ||
        (is_left_out && ensemble->takes_arrays))
        return draw_once(draw, ensemble, family, parameters);
    for (uint64_t *redraw = &draw->random.redraw; !is_left_out && *redraw < MOST_REDRAWS; ++*redraw) {
        uint64_t content = 0;
        if (!draw_once(draw, ensemble, family, parameters)) return false;
        bool can_recur = !draw->uniqueness->is_unique && !draw->uniqueness->is_reserved;
        if (can_recur && !content_hash(draw, &content)) return false;
        if (can_recur ? splits_owner(ensemble, content) == split : *redraw == 0 || *redraw > REDRAWS_OF_KIND)
            return true;
        recipe_book_rewind(draw->book, &before);
        if (parameters) text_cut(parameters, recorded);
    }
    return error_set(
        draw->error, ERROR_USAGE,
        "the family \"%s\" has few possible samples, and all belong to other splits than %s; give "
        "that split a count in \"samples\", or draw something from a range",
        ensemble->families[family].name, split_names[split]);
}

// `draw` has its book, error and given maps.
static bool draw_sample(Draw draw, const Ensemble *ensemble, Split split, int64_t index, Text *parameters) {
    int family = sample_family(ensemble, split, index);
    if (family < 0)
        return error_set(draw.error, ERROR_USAGE,
                         "no family serves the split \"%s\"; add it to a family's \"splits\"",
                         split_names[split]);
    draw.uniqueness = &(Uniqueness){0};
    draw.random = sample_random(ensemble, split, index);
    if (!draw.given) return draw_for_split(&draw, ensemble, family, parameters);
    // What is not given must be that of the dataset's sample, so a trial of the whole finds its address.
    const RecipeBook before = *draw.book;
    Draw whole = draw;
    whole.given = 0;
    whole.is_trial = true;
    if (ensemble->keeps_splits_apart && !draw_for_split(&whole, ensemble, family, NULL)) return false;
    recipe_book_rewind(draw.book, &before);
    draw.random = whole.random;
    return draw_once(&draw, ensemble, family, parameters);
}

bool sample_draw(const Ensemble *ensemble, Split split, int64_t index, RecipeBook *book, Text *parameters,
                 Error *error) {
    return sample_draw_rest(ensemble, split, index, 0, book, parameters, error);
}

bool sample_draw_rest(const Ensemble *ensemble, Split split, int64_t index, unsigned given, RecipeBook *book,
                      Text *parameters, Error *error) {
    return draw_sample((Draw){.book = book, .error = error, .given = given}, ensemble, split, index,
                       parameters);
}

bool sample_positions(const Ensemble *ensemble, Split split, int64_t index, const Positions *positions,
                      double *values, Error *error) {
    RecipeBook book = {0};
    Draw draw = {&ensemble->problem, .book = &book, .error = error, .is_trial = true};
    // Positions that are not drawn need nothing else of the sample.
    bool drawn = positions->are_drawn ? draw_sample(draw, ensemble, split, index, NULL)
                                      : (recipe_begin(&book) || error_no_memory(error)) &&
                                            draw_survey_positions(draw, ensemble);
    bool of_shots = positions == &ensemble->shots;
    for (int64_t n = 0; drawn && n < (of_shots ? book.emitter_count : book.receiver_count); n++)
        for (int a = 0; a < ensemble->problem.dims; a++)
            *values++ = (of_shots ? book.emitters[n].position : book.receivers[n]).along[a];
    recipe_book_free(&book);
    return drawn;
}

// An address outside every dataset, in the first split that the family serves.
static Random spare_random(const Ensemble *ensemble, uint64_t seed, int family, int64_t number) {
    Split split = SPLIT_TRAIN;
    while (split < SPLIT_TEST && !(ensemble->families[family].splits >> split & 1)) split++;
    return (Random){seed, split, (uint64_t)number, PART_OF_SAMPLE};
}

bool sample_draw_pilot(const Ensemble *ensemble, int family, int64_t number, unsigned given, RecipeBook *book,
                       Error *error) {
    Draw draw = {.random = spare_random(ensemble, PILOT_SEED + (uint64_t)family, family, number),
                 .book = book,
                 .error = error,
                 .given = given,
                 .uniqueness = &(Uniqueness){0}};
    return draw_once(&draw, ensemble, family, NULL);
}

bool sample_draw_trial(const Ensemble *ensemble, int family, int64_t number, RecipeBook *book,
                       Uniqueness *uniqueness, uint64_t *content, Error *error) {
    Draw draw = {.random = spare_random(ensemble, TRIAL_SEED, family, number),
                 .book = book,
                 .error = error,
                 .is_trial = true,
                 .uniqueness = uniqueness};
    return draw_once(&draw, ensemble, family, NULL) &&
           (uniqueness->is_unique || content_hash(&draw, content));
}
