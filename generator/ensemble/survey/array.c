// Emitters that fire together, as shots or as a source.
//
// Each element of an array sends out one wavelet, times its weight and after its delay. With the speed c that
// the array assumes, and before the least of them is taken from all, the delay at x is
//     x . direction sin(angle) / c     for a plane wave, where the direction is from the first to the second
//     -|x - focus| / c                 for a focus
#include "generator/ensemble/survey/survey.h"

#include <stdlib.h>

#define MOST_ELEMENTS 1e6            // the limit on an array's elements times its firings
#define BRANCH_OF_FOCI (1ULL << 50)  // added to Random.branch, so that foci and positions are independent
#define BRANCH_OF_ARRAY (1ULL << 32) // added to Random.branch for each further array of a sample

// ---- Reading

const char *const apodisation_names[] = {"none", "hann", NULL};

static void read_angles(Reader *reader, const Key *key, cJSON *node, void *field) {
    PhasedArray *array = field;
    array->firings =
        list_length(reader, node, 1, INT_MAX, "a list with an angle for each shot, such as [-10, 0, 10]");
    array->angles = read_items(reader, key, node, &key_distribution, NULL);
}

const KeyType key_angles = {read_angles, ANY_LIST_SCHEMA("<distribution>")};

double usual_array_speed(const Reader *reader) {
    const double *range = reader_materials(reader)[FIRST_MATERIAL].range;
    return (range[0] + range[1]) / 2;
}

void array_check(Reader *reader, const cJSON *node, const PhasedArray *array) {
    const Positions *positions = &array->positions;
    double elements = (double)positions->count * array->firings;
    if (positions->sets > 1 || array->foci.sets > 1)
        reader_fail(reader, node, "it has a list of lists of positions; give one list");
    if (elements > MOST_ELEMENTS)
        reader_fail(reader, node, "it would fire %.0f elements in all; use at most a million", elements);
    bool is_row = positions->kind != POSITIONS_CIRCLE && positions->count > 1;
    for (int n = 0; array->angles && !is_row && n < array->firings; n++)
        if (array->angles[n].low != 0 || array->angles[n].high != 0)
            reader_fail(reader, node,
                        "only a row of two or more positions can send a plane wave at an angle; use a line, "
                        "or a focus");
    positions_check(reader, node, positions);
}

bool array_varies(const PhasedArray *array) {
    return array->positions.are_drawn || array->foci.are_drawn ||
           (array->angles && distributions_vary(array->angles, array->firings));
}

double array_longest_delay(const PhasedArray *array, int dims) {
    double sine = !array->angles;
    for (int n = 0; array->angles && n < array->firings; n++)
        sine = fmax(sine, sin_turns(fmax(-array->angles[n].low, array->angles[n].high) / 360));
    return array->firings ? sine * positions_span(&array->positions, dims) / array->speed : 0;
}

// ---- Drawing

static Position from_to(Position from, Position to) {
    for (int a = 0; a < MAX_DIMS; a++) to.along[a] -= from.along[a];
    return to;
}

// Draws and records a firing's angle or focus, and gives each element its delay.
static void draw_delays(Draw draw, const PhasedArray *array, int firing, const Emitter *elements,
                        double *delays) {
    int count = array->positions.count, dims = draw.problem->dims;
    double direction[MAX_DIMS] = {0}, sine = 0, least = INFINITY;
    Position origin = elements[0].position;
    if (array->angles) {
        double angle = random_from(draw.random, "angle", (uint32_t)firing, &array->angles[firing]);
        draw_record(&draw, "{'angle': %g", angle);
        if (count > 1 && unit_across(from_to(origin, elements[1].position).along, direction, direction))
            sine = sin_turns(angle / 360);
    } else {
        draw.random.branch += BRANCH_OF_FOCI;
        DrawnPositions foci = positions_draw(&array->foci, draw.random, dims);
        drawn_position(&foci, firing, &origin);
        draw_record(&draw, "{'focus': %p", origin.along);
    }
    for (int n = 0; n < count; n++) {
        const Position to = from_to(origin, elements[n].position);
        delays[n] =
            array->angles ? sine * vector_dot(to.along, direction) : -sqrt(vector_dot(to.along, to.along));
        least = fmin(least, delays[n] /= array->speed);
    }
    for (int n = 0; n < count; n++) delays[n] -= least;
    draw_record_list(&draw, "delays", delays, count);
    draw_record(&draw, "}");
}

void draw_array(Draw draw, const PhasedArray *array, const Signature *signature) {
    int count = array->positions.count;
    int64_t first = draw.book->emitter_count;
    draw.random.branch += BRANCH_OF_ARRAY * draw.random.item;
    draw_emitters(&draw, &array->positions);
    for (int n = count; n < count * array->firings; n++) draw_checked(&draw, recipe_add_emitter(draw.book));
    Emitter sent = draw_signature(&draw, signature), *elements = draw.book->emitters + first;
    double *weights = draw_checked(&draw, calloc((size_t)count, 2 * sizeof *weights)),
           *delays = weights + count;
    for (int n = 0; n < count; n++) {
        double sine = array->apodisation ? sin_turns((n + 1.0) / (count + 1) / 2) : 1;
        weights[n] = sine * sine;
    }
    draw_record_list(&draw, "weights", weights, count);
    draw_record(&draw, "'firings': [");
    for (int firing = 0; firing < array->firings; firing++) {
        draw_delays(draw, array, firing, elements, delays);
        for (int n = 0; n < count; n++)
            elements[firing * count + n] = (Emitter){elements[n].position,
                                                     sent.amplitude * weights[n],
                                                     wavelet_delayed(sent.wavelet, delays[n]),
                                                     elements[n].element,
                                                     {sent.force[0], sent.force[1], sent.force[2]}};
    }
    draw_record(&draw, "]");
    free(weights);
}

// ---- As a source

typedef struct {
    PhasedArray array;
    Signature signature;
    Distribution angle, focus[MAX_DIMS];
} ArraySettings;

static const Key keys[] = {
    {"positions", &key_positions, offsetof(PhasedArray, positions), NULL,
     "Of its elements: a list of vectors, a line or a circle.", 1, 1e4, KEY_REQUIRED},
    ELEMENT_KEY(offsetof(PhasedArray, positions.face)),
    {KEY(ArraySettings, focus), NULL, "The point that all its waves reach at once.", -1e6, 1e6,
     KEY_LENGTH | KEY_BOUNDED},
    {KEY(ArraySettings, angle), "0",
     "Of a plane wave, in degrees from the array's normal toward its later positions.", -90, 90, KEY_BOUNDED,
     .replaced_by = "focus"},
    FIRING_KEYS(0, NULL),
    SIGNATURE_KEYS(offsetof(ArraySettings, signature)),
    {0},
};

static void check_source(Reader *reader, cJSON *node, Part *part) {
    ArraySettings *settings = part->settings;
    PhasedArray *array = &settings->array;
    array->firings = 1;
    if (settings->angle.kind)
        array->angles = &settings->angle;
    else
        array->foci = (Positions){POSITIONS_LIST, 1, 1, &settings->focus,
                                  .are_drawn = distributions_vary(settings->focus, MAX_DIMS)};
    part->emitters = array->positions.count;
    if (array_varies(array) || signature_varies(&settings->signature)) part->variation = VARIES_BY_SAMPLE;
    accept_emitter(reader, node, &settings->signature);
    array_check(reader, node, array);
}

static void draw_source(Draw *draw, const Part *part) {
    const ArraySettings *settings = part->settings;
    draw_array(*draw, &settings->array, &settings->signature);
}

const PartType array_source = {"array",     "Emitters that fire together, as a plane wave or toward a focus.",
                               keys,        sizeof(ArraySettings),
                               draw_source, check_source};
