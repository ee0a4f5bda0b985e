// Draws a sample's emitters, shots and receivers.
#include "generator/ensemble/survey/emitters.h"
#include "kernels/probes/element.h"
#include "kernels/render/renderer.h"

#define BRANCH_OF_SOURCE (1ULL << 32) // added to Random.branch for each further such source of a sample

Emitter draw_signal(Draw draw, const Emitters *emitters) {
    Emitter signal = {.amplitude = draw_value(&draw, "amplitude", &emitters->amplitude)};
    draw_direction(&draw, "force", emitters->force, signal.force);
    draw.wavelet = &signal.wavelet;
    draw_typed(&draw, "wavelet", &emitters->wavelet);
    return signal;
}

// Adds a silent emitter at each position. Returns the first.
static Emitter *draw_places(const Draw *draw, const Positions *positions) {
    DrawnPositions drawn = positions_draw(positions, draw->random, draw->problem->dims);
    draw_record(draw, "'positions': [");
    for (int n = 0; n < positions->count; n++) {
        Emitter *emitter = draw_checked(draw, recipe_add_emitter(draw->book));
        emitter->position = drawn_position(&drawn, n);
        emitter->element = element_turned(drawn.element, n * drawn.turn);
        draw_record(draw, "%p", emitter->position.along);
    }
    draw_record(draw, "]");
    return draw->book->emitters + draw->book->emitter_count - positions->count;
}

// Positions that are the same in all samples are recorded only for an array, since the config has them.
void draw_emitters(Draw draw, const Emitters *emitters) {
    draw.random.branch += BRANCH_OF_SOURCE * draw.random.item;
    Draw placing = draw;
    if (!emitters->firings && !emitters->positions.are_drawn) placing.record = NULL;
    Emitter *placed = draw_places(&placing, &emitters->positions), signal = draw_signal(draw, emitters);
    for (int n = 0; n < emitters->positions.count; n++) {
        signal.position = placed[n].position, signal.element = placed[n].element;
        placed[n] = signal;
    }
    if (emitters->firings) draw_firings(draw, emitters);
}

static void draw_receivers(Draw draw) {
    const Problem *problem = draw.problem;
    const Positions *positions = &draw.ensemble->receivers;
    if (!positions->count) return;
    if (!positions->are_drawn) draw.record = NULL;
    Random random =
        problem->shots ? draw.random : random_not_unique(draw.random); // see survey_telling_receivers
    random.part = PART_OF_RECEIVERS;
    Recipe *recipe = recipe_latest(draw.book);
    DrawnPositions drawn = positions_draw(positions, random, problem->dims);
    recipe->receiver_turn = drawn.turn;
    memcpy(recipe->receiver_axes, drawn.element.axes, sizeof recipe->receiver_axes);
    draw_record(&draw, "'receivers': [");
    for (int shot = 0; shot < (positions->follow_shots ? problem->shots : 1); shot++) {
        Position *receivers = draw_checked(&draw, recipe_add_receivers(draw.book, problem));
        if (positions->follow_shots) draw_record(&draw, "[");
        for (int r = 0, skipped = shot % positions->sets * positions->count; r < positions->count; r++) {
            receivers[r] = drawn_position(&drawn, skipped + r);
            for (int a = 0; positions->are_relative && a < problem->dims; a++)
                receivers[r].along[a] += draw.book->emitters[recipe->first_emitter + shot].position.along[a];
            if (draw.record) draw_record(&draw, "%p", receivers[r].along);
        }
        if (positions->follow_shots) draw_record(&draw, "]");
    }
    draw_record(&draw, "]");
}

void draw_survey(Draw draw) {
    draw.random.branch += draw.placing;
    draw.random.part = 0;
    if (draw.problem->shots) {
        draw_record(&draw, "'shots': {");
        draw_emitters(draw, &draw.ensemble->shots);
        draw_record(&draw, "}");
    }
    draw_receivers(draw);
}

void draw_survey_positions(Draw draw) {
    draw_checked(&draw, recipe_begin(draw.book));
    if (draw.problem->shots) draw_places(&draw, &draw.ensemble->shots.positions);
    draw_receivers(draw);
}

int64_t survey_telling_receivers(const Draw *draw) {
    return draw->problem->shots ? draw->book->receiver_count - recipe_latest(draw->book)->first_receiver : 0;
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

bool survey_is_in_solid(const Draw *draw) {
    RecipeBook *book = draw->book;
    for (int64_t e = book->emitter_count - recipe_latest(book)->emitters; e < book->emitter_count; e++)
        if (emitter_is_in_solid(book, draw->problem, &book->emitters[e])) return true;
    int64_t receivers = survey_telling_receivers(draw);
    for (int64_t r = book->receiver_count - receivers; r < book->receiver_count; r++)
        if (!point_is_solid(book, draw->problem, book->receivers[r].along)) return false;
    return receivers > 0;
}
