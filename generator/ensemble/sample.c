#include "generator/ensemble/sample.h"

#include "generator/ensemble/media/medium.h"
#include "generator/ensemble/positions.h"
#include "generator/ensemble/wavelets/wavelet.h"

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
    extern const PartType emitter_source;
    return part->type == &emitter_source;
}

static bool draw_sources(Draw draw, const Family *family) {
    json_begin_list(draw.record, "sources", JSON_INLINE);
    for (int p = 0; p < family->part_count; p++) {
        if (draw.given >> MAP_INITIAL & 1 && !part_is_emitter(&family->parts[p])) continue;
        draw.random.part = (uint32_t)p;
        draw.random.item = 0;
        uint32_t count = (uint32_t)random_from(draw.random, "count", 0, &family->parts[p].count);
        for (; draw.random.item < count; draw.random.item++)
            if (!draw_typed(&draw, NULL, &family->parts[p])) return false;
    }
    json_end(draw.record);
    return true;
}

static Position position_of(Random random, const Ensemble *ensemble, const Positions *positions, int number) {
    random.part = positions == &ensemble->receivers ? PART_OF_RECEIVERS : 0;
    return positions_draw(positions, random, ensemble->problem.dims, number);
}

Position sample_position(const Ensemble *ensemble, Split split, int64_t index, const Positions *positions,
                         int number) {
    return position_of(sample_random(ensemble, split, index), ensemble, positions, number);
}

// Those that are the same in all samples are left to the config.
static void record_positions(Draw *draw, const Ensemble *ensemble, const char *key,
                             const Positions *positions) {
    if (!positions->are_drawn || !draw->record) return;
    json_begin_list(draw->record, key, JSON_INLINE);
    for (int n = 0; n < positions->count; n++) {
        Position position = position_of(draw->random, ensemble, positions, n);
        draw_record_list(draw, NULL, position.along, draw->problem->dims);
    }
    json_end(draw->record);
}

// They share one wavelet and one amplitude.
static bool draw_shots(Draw draw, const Ensemble *ensemble) {
    JsonWriter *record = draw.record;
    json_begin_object(record, "shots", JSON_INLINE);
    record_positions(&draw, ensemble, "positions", &ensemble->shots);
    draw.random.part = 0;
    for (int shot = 0; shot < ensemble->shots.count; shot++, draw.record = NULL)
        if (!draw_emitter(&draw, &ensemble->shot_signature,
                          position_of(draw.random, ensemble, &ensemble->shots, shot)))
            return false;
    json_end(record);
    return true;
}

static bool draw_receivers(Draw draw, const Ensemble *ensemble) {
    Position *receivers = recipe_add_receivers(draw.book, draw.problem);
    if (!receivers) return error_no_memory(draw.error);
    for (int r = 0; r < draw.problem->receivers; r++)
        receivers[r] = position_of(draw.random, ensemble, &ensemble->receivers, r);
    record_positions(&draw, ensemble, "receivers", &ensemble->receivers);
    return true;
}

// Sources may depend on the medium, so it is drawn first. The record has it second.
static bool draw_family(Draw draw, const Ensemble *ensemble, int family) {
    Text text = {0};
    JsonWriter record = {&text};
    Draw medium = draw;
    medium.record = draw.record ? &record : NULL;
    draw.obstacles = ensemble->families[family].obstacles;
    bool drawn =
        draw_medium(medium, ensemble, ensemble_materials(ensemble, family), NULL) &&
        (ensemble->shots.count ? draw_shots(draw, ensemble)
                               : draw_sources(draw, &ensemble->families[family])) &&
        (!draw.problem->receivers || draw_receivers(draw, ensemble)) &&
        (draw.obstacles == OBSTACLES_IGNORE || draw.given >> MAP_INITIAL & 1 || clear_obstacles(&draw)) &&
        (!text.failed || error_no_memory(draw.error));
    json_write_raw(draw.record, "medium", text_get(&text));
    text_free(&text);
    return drawn;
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

// `draw` has its address, book, error and given maps.
static bool draw_sample(Draw draw, const Ensemble *ensemble, int family, Text *parameters) {
    if (!recipe_begin(draw.book)) return error_no_memory(draw.error);
    JsonWriter record = {parameters};
    draw.problem = &ensemble->problem;
    draw.map = MAP_INITIAL;
    draw.record = parameters ? &record : NULL;
    json_begin_object(draw.record, NULL, JSON_INLINE);
    json_write_string(draw.record, "family", ensemble->families[family].name);
    if (!draw_family(draw, ensemble, family)) return false;
    draw_scalars(draw, ensemble);
    json_end(draw.record);
    return !(parameters && parameters->failed) || error_no_memory(draw.error);
}

bool sample_draw(const Ensemble *ensemble, Split split, int64_t index, RecipeBook *book, Text *parameters,
                 Error *error) {
    return sample_draw_rest(ensemble, split, index, 0, book, parameters, error);
}

bool sample_draw_rest(const Ensemble *ensemble, Split split, int64_t index, unsigned given, RecipeBook *book,
                      Text *parameters, Error *error) {
    int family = sample_family(ensemble, split, index);
    if (family < 0)
        return error_set(error, ERROR_USAGE,
                         "no family serves the split \"%s\"; add it to a family's \"splits\"",
                         split_names[split]);
    Draw draw = {
        .random = sample_random(ensemble, split, index), .book = book, .error = error, .given = given};
    return draw_sample(draw, ensemble, family, parameters);
}

bool sample_draw_pilot(const Ensemble *ensemble, int family, int64_t number, unsigned given, RecipeBook *book,
                       Error *error) {
    Split split = SPLIT_TRAIN;
    while (split < SPLIT_TEST && !(ensemble->families[family].splits >> split & 1)) split++;
    Random random = {PILOT_SEED + (uint64_t)family, split, (uint64_t)number, PART_OF_SAMPLE, 0};
    return draw_sample((Draw){.random = random, .book = book, .error = error, .given = given}, ensemble,
                       family, NULL);
}
