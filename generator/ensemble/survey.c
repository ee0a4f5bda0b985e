#include "generator/ensemble/survey.h"

#include "generator/ensemble/arrays.h"
#include "generator/ensemble/sample.h"
#include "generator/ensemble/wavelets/wavelet.h"

static bool draw_receivers(Draw draw, const Positions *positions) {
    const Problem *problem = draw.problem;
    // Beside frames, other receivers would leave a training pair as it is.
    Random random = problem->shots ? draw.random : random_not_unique(draw.random);
    random.part = PART_OF_RECEIVERS;
    Recipe *recipe = recipe_latest(draw.book);
    Placement placement = positions_place(positions, random, problem->dims);
    recipe->receiver_turn = placement.turn;
    memcpy(recipe->receiver_axes, placement.element.axes, sizeof recipe->receiver_axes);
    for (int shot = 0; shot < (positions->follow_shots ? problem->shots : 1); shot++) {
        Position *receivers = recipe_add_receivers(draw.book, problem);
        if (!receivers) return error_no_memory(draw.error);
        int64_t emitter = recipe->first_emitter + shot;
        for (int r = 0, skipped = shot % positions->sets * positions->count; r < positions->count; r++) {
            placement_get(&placement, skipped + r, &receivers[r]);
            for (int a = 0; positions->are_relative && a < problem->dims; a++)
                receivers[r].along[a] += draw.book->emitters[emitter].position.along[a];
        }
    }
    return true;
}

bool draw_survey_positions(Draw draw, const Ensemble *ensemble) {
    draw.random.part = 0;
    return draw_emitters(&draw, &ensemble->shots, false) &&
           (!ensemble->receivers.count || draw_receivers(draw, &ensemble->receivers));
}

// All of a sample's shots share one wavelet and one amplitude.
static bool draw_single_shots(Draw draw, const Ensemble *ensemble) {
    if (!draw_emitters(&draw, &ensemble->shots, ensemble->shots.are_drawn) ||
        !draw_signature(&draw, &ensemble->shot_signature))
        return false;
    Emitter *last = draw.book->emitters + draw.book->emitter_count - 1;
    for (Emitter *shot = last - (ensemble->shots.count - 1); shot < last; shot++) {
        shot->amplitude = last->amplitude, shot->wavelet = last->wavelet;
        memcpy(shot->force, last->force, sizeof shot->force);
    }
    return true;
}

static bool draw_shots(Draw draw, const Ensemble *ensemble) {
    draw.random.part = 0;
    json_begin_object(draw.record, "shots", JSON_INLINE);
    bool drawn = ensemble->shot_array.firings
                     ? draw_array(draw, &ensemble->shot_array, &ensemble->shot_signature)
                     : draw_single_shots(draw, ensemble);
    json_end(draw.record);
    return drawn;
}

static void record_receivers(Draw *draw, const Positions *positions) {
    int sets = positions->follow_shots ? draw->problem->shots : 1;
    json_begin_list(draw->record, "receivers", JSON_INLINE);
    for (int shot = 0; shot < sets; shot++) {
        const Position *receivers =
            recipe_receivers(draw->book, draw->problem, recipe_latest(draw->book), shot);
        if (positions->follow_shots) json_begin_list(draw->record, NULL, JSON_INLINE);
        for (int r = 0; r < positions->count; r++)
            draw_record_list(draw, NULL, receivers[r].along, draw->problem->dims);
        if (positions->follow_shots) json_end(draw->record);
    }
    json_end(draw->record);
}

// Positions that are the same in all samples are not recorded, since the config has them.
bool draw_survey(Draw draw, const Ensemble *ensemble) {
    if ((draw.problem->shots && !draw_shots(draw, ensemble)) ||
        (ensemble->receivers.count && !draw_receivers(draw, &ensemble->receivers)))
        return false;
    if (ensemble->receivers.are_drawn) record_receivers(&draw, &ensemble->receivers);
    return true;
}

bool signature_varies(const Signature *signature) {
    for (const Key *key = signature->wavelet.type->keys; key->name; key++)
        if (key->type == &key_distribution &&
            distributions_vary((const void *)((const char *)signature->wavelet.settings + key->offset), 1))
            return true;
    return distributions_vary(&signature->amplitude, 1) || distributions_vary(signature->force, MAX_DIMS);
}

int count_source_rows(const Ensemble *ensemble) {
    const Array *array = &ensemble->shot_array;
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
    return varies ? most : 0;
}
