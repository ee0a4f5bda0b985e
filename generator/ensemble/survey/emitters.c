// What emitters send out, and the draws of shots and receivers.
#include "generator/ensemble/sample.h"
#include "generator/ensemble/survey/survey.h"
#include "kernels/probes/near_field.h"

static void read_wavelet(Reader *reader, const Key *key, cJSON *node, void *field) {
    Part *part = field;
    part->type = read_type(reader, node, key->type->types, NULL);
    read_part(reader, node, wavelet_types, part, (Binding){0}, (Binding){0});
}

const KeyType key_wavelet = {read_wavelet, "'anyOf': [<rest>]", 0, describe_types, .types = wavelet_types};

bool signature_varies(const Signature *signature) {
    for (const Key *key = signature->wavelet.type->keys; key->name; key++)
        if (key->type == &key_distribution &&
            distributions_vary((const void *)((const char *)signature->wavelet.settings + key->offset), 1))
            return true;
    return distributions_vary(&signature->amplitude, 1) || distributions_vary(signature->force, MAX_DIMS);
}

// The most that one sample has. Unless `counts_shared`, 0 if all samples have the same ones.
static int count_emitters(const Ensemble *ensemble, bool counts_shared) {
    const PhasedArray *array = &ensemble->shot_array;
    int most = ensemble->shots.count + array->firings * array->positions.count;
    bool varies =
        most ? ensemble->shots.are_drawn || array_varies(array) || signature_varies(&ensemble->shot_signature)
             : ensemble->family_count > 1;
    for (int f = 0; f < ensemble->family_count; f++) {
        int count = 0;
        for (int p = 0; p < ensemble->families[f].part_count; p++) {
            const Part *part = &ensemble->families[f].parts[p];
            if (!part_is_emitter(part)) continue;
            count += (int)part->count.high * part->emitters;
            varies |= part->variation != SAME_EVERYWHERE || distributions_vary(&part->count, 1);
        }
        if (count > most) most = count;
    }
    return varies || counts_shared ? most : 0;
}

int count_source_rows(const Ensemble *ensemble) {
    return count_emitters(ensemble, false);
}

// Samples share equal points, except beside jumps. On the grid, an emitter has a pair for each cell nearby.
double survey_sample_bytes(const Ensemble *ensemble) {
    const Problem *problem = &ensemble->problem;
    if (!problem->has_emitters && !problem->receivers) return 0;
    bool has_jumps = mesh_follows_jumps(problem),
         is_on_grid = problem->frequency_count ? !problem->is_spectrum_at_receivers : !problem->shots;
    double point = (double)point_bytes(problem->plan.precision),
           pairs = is_on_grid && problem->scheme == SCHEME_AUTO;
    if (problem_is_vector(problem) || problem_stores_velocity(problem)) pairs *= 1 + problem->dims;
    for (int a = 0; a < problem->dims; a++)
        pairs *= problem->shape[a] * fmin(1, 2.0 * NEAR_REACH / problem->plan.cells[a]);
    double sets = ensemble->receivers.follow_shots ? problem->shots : 1;
    return count_emitters(ensemble, has_jumps) * (point + pairs * sizeof(NearPair)) +
           sets * problem->receivers *
               (sizeof(Position) + (ensemble->receivers.are_drawn || has_jumps) * point);
}

// ---- Drawing

Wavelet *drawn_wavelet(const Draw *draw) {
    return &draw->book->emitters[draw->book->emitter_count - 1].wavelet;
}

double draw_frequency(const Draw *draw, const Distribution *frequency) {
    return draw_is_hardest(draw) ? frequency->high : draw_value(draw, "frequency", frequency);
}

Emitter draw_signature(Draw *draw, const Signature *signature) {
    Emitter *emitter = &draw->book->emitters[draw->book->emitter_count - 1];
    emitter->amplitude = draw_value(draw, "amplitude", &signature->amplitude);
    draw_direction(draw, "force", signature->force, emitter->force);
    draw_typed(draw, "wavelet", &signature->wavelet);
    return *emitter;
}

Emitter *draw_emitters(const Draw *draw, const Positions *positions) {
    DrawnPositions drawn = positions_draw(positions, draw->random, draw->problem->dims);
    draw_record(draw, "'positions': [");
    for (int n = 0; n < positions->count; n++) {
        Emitter *emitter = draw_checked(draw, recipe_add_emitter(draw->book));
        drawn_position(&drawn, n, &emitter->position);
        emitter->element = element_turned(drawn.element, n * drawn.turn);
        draw_record(draw, "%p", emitter->position.along);
    }
    draw_record(draw, "]");
    return draw->book->emitters + draw->book->emitter_count - positions->count;
}

// Positions that are the same in all samples are not recorded, since the config has them.
static Draw for_positions(Draw draw, const Positions *positions) {
    if (!positions->are_drawn) draw.record = NULL;
    return draw;
}

// All of a sample's shots share one wavelet and one amplitude.
static void draw_single_shots(Draw *draw, const Positions *positions) {
    Draw placing = for_positions(*draw, positions);
    Emitter *shots = draw_emitters(&placing, positions),
            sent = draw_signature(draw, &draw->ensemble->shot_signature);
    for (int n = 0; n < positions->count; n++) {
        sent.position = shots[n].position, sent.element = shots[n].element;
        shots[n] = sent;
    }
}

static void draw_receivers(Draw draw, const Positions *positions) {
    const Problem *problem = draw.problem;
    // Beside frames, other receivers would leave a training pair as it is.
    Random random = problem->shots ? draw.random : random_not_unique(draw.random);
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
            drawn_position(&drawn, skipped + r, &receivers[r]);
            for (int a = 0; positions->are_relative && a < problem->dims; a++)
                receivers[r].along[a] += draw.book->emitters[recipe->first_emitter + shot].position.along[a];
            if (draw.record) draw_record(&draw, "%p", receivers[r].along);
        }
        if (positions->follow_shots) draw_record(&draw, "]");
    }
    draw_record(&draw, "]");
}

void draw_survey(Draw draw) {
    const Ensemble *ensemble = draw.ensemble;
    draw.random.branch += draw.placing;
    draw.random.part = 0;
    if (draw.problem->shots) {
        draw_record(&draw, "'shots': {");
        if (ensemble->shot_array.firings)
            draw_array(draw, &ensemble->shot_array, &ensemble->shot_signature);
        else
            draw_single_shots(&draw, &ensemble->shots);
        draw_record(&draw, "}");
    }
    if (ensemble->receivers.count)
        draw_receivers(for_positions(draw, &ensemble->receivers), &ensemble->receivers);
}

void draw_survey_positions(Draw draw) {
    draw_checked(&draw, recipe_begin(draw.book));
    if (draw.ensemble->shots.count) draw_emitters(&draw, &draw.ensemble->shots);
    if (draw.ensemble->receivers.count) draw_receivers(draw, &draw.ensemble->receivers);
}
