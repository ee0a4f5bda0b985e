// Emitters that fire together, as a plane wave or toward a focus: see arrays.h.
#include "generator/ensemble/arrays.h"
#include "generator/ensemble/survey.h"
#include "generator/ensemble/wavelets/wavelet.h"

typedef struct {
    Array array;
    Signature signature;
    Distribution angle, focus[MAX_DIMS];
} ArraySettings;

static const Key keys[] = {
    {"positions", &key_positions, offsetof(Array, positions), NULL,
     "Of its elements: a list of vectors, a line or a circle.", 1, 1e4, KEY_REQUIRED},
    ELEMENT_KEY(offsetof(Array, positions.face)),
    {"focus", &key_vector, offsetof(ArraySettings, focus), NULL,
     "The point that all its waves reach at once.", -1e6, 1e6, KEY_LENGTH | KEY_BOUNDED},
    {"angle", &key_distribution, offsetof(ArraySettings, angle), "0",
     "Of a plane wave, in degrees from the array's normal toward its later positions.", -90, 90, KEY_BOUNDED,
     .replaced_by = "focus"},
    FIRING_KEYS(0, NULL),
    SIGNATURE_KEYS(offsetof(ArraySettings, signature)),
    {0},
};

static bool check_array(Reader *reader, cJSON *node, Part *part) {
    ArraySettings *settings = part->settings;
    Array *array = &settings->array;
    array->firings = 1;
    if (settings->angle.kind)
        array->angles = &settings->angle;
    else
        array->foci = (Positions){POSITIONS_LIST, 1, 1, &settings->focus,
                                  .are_drawn = distributions_vary(settings->focus, MAX_DIMS)};
    part->emitters = array->positions.count;
    if (array_varies(array) || signature_varies(&settings->signature)) part->variation = VARIES_BY_SAMPLE;
    return accept_emitter(reader, node, &settings->signature) && array_check(reader, node, array);
}

static bool draw_array_source(Draw *draw, const Part *part) {
    const ArraySettings *settings = part->settings;
    return draw_array(*draw, &settings->array, &settings->signature);
}

const PartType array_source = {"array",
                               "Emitters that fire together, as a plane wave or toward a focus.",
                               keys,
                               sizeof(ArraySettings),
                               draw_array_source,
                               check_array};
