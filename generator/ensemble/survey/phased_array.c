// A phased array: emitters that fire together, as shots or as a source.
//
// Each element of an array sends out one wavelet, times its weight and after its delay. With the speed c that
// the array assumes, and before the least of them is taken from all, the delay at x is
//     x . direction sin(angle) / c     for a plane wave, where the direction is from the first to the second
//     -|x - focus| / c                 for a focus
#include "generator/ensemble/survey/emitters.h"

#include <stdlib.h>

#define MOST_ELEMENTS 1e6           // the limit on an array's elements times its firings
#define BRANCH_OF_FOCI (1ULL << 50) // added to Random.branch, so that foci and positions are independent

// ---- Reading

static double usual_speed(const Reader *reader) {
    return (reader_speeds(reader).low + reader_speeds(reader).high) / 2;
}

static const char *unless_array(Reader *reader) {
    const cJSON *node = reader->parent;
    bool is_array = json_get(node, "type") || json_get(node, "angles") || json_get(node, "foci");
    return is_array ? NULL : "without \"angles\" or \"foci\", each position fires alone";
}

const Key firing_keys[] = {
    {KEY(Emitters, speed), NULL,
     "The speed that the delays assume. By default the middle of the medium's range.", 1e-15, 1e15,
     .usual = usual_speed, .excluded = unless_array},
    {NAMED("apodisation", Emitters, is_apodised), "'none'",
     "hann: the elements' amplitudes fall toward both ends of the array.", WORDS("none", "hann"),
     .excluded = unless_array},
    {INCLUDE(signal_keys)},
    {0},
};

// In degrees.
static double widest_angle(const Emitters *array) {
    double widest = 0;
    for (int n = 0; n < array->angles.count; n++)
        widest = fmax(widest, fmax(-array->angles.items[n].low, array->angles.items[n].high));
    return widest;
}

void check_array(Reader *reader, const cJSON *node, const Emitters *array) {
    const Positions *positions = &array->positions;
    double elements = (double)positions->count * array->firings;
    if (positions->sets > 1 || array->foci.sets > 1)
        reader_fail(reader, node, "it has a list of lists of positions; give one list");
    if (elements > MOST_ELEMENTS)
        reader_fail(reader, node, "it would fire %.0f elements in all; use at most a million", elements);
    if (widest_angle(array) > 0 && (positions->kind == POSITIONS_CIRCLE || positions->count < 2))
        reader_fail(
            reader, node,
            "only a row of two or more positions can send a plane wave at an angle; use a line, or a focus");
}

double array_longest_delay(const Emitters *array, int dims) {
    double sine = array->foci.count ? 1 : sin_turns(widest_angle(array) / 360);
    return array->firings ? sine * positions_span(&array->positions, dims) / array->speed : 0;
}

// ---- Drawing

static Position from_to(Position from, Position to) {
    for (int a = 0; a < MAX_DIMS; a++) to.along[a] -= from.along[a];
    return to;
}

// Draws and records a firing's angle or focus, and gives each element its delay.
static void draw_delays(Draw draw, const Emitters *array, int firing, const Emitter *elements,
                        double *delays) {
    int count = array->positions.count, dims = draw.problem->dims;
    double direction[MAX_DIMS] = {0}, sine = 0, least = INFINITY;
    Position origin = elements[0].position;
    if (array->angles.count) {
        double angle = random_from(draw.random, "angle", (uint32_t)firing, &array->angles.items[firing]);
        draw_record(&draw, "{'angle': %g", angle);
        if (count > 1 && unit_across(from_to(origin, elements[1].position).along, direction, direction))
            sine = sin_turns(angle / 360);
    } else {
        draw.random.branch += BRANCH_OF_FOCI;
        DrawnPositions foci = positions_draw(&array->foci, draw.random, dims);
        origin = drawn_position(&foci, firing);
        draw_record(&draw, "{'focus': %p", origin.along);
    }
    for (int n = 0; n < count; n++) {
        const Position to = from_to(origin, elements[n].position);
        delays[n] = array->angles.count ? sine * vector_dot(to.along, direction)
                                        : -sqrt(vector_dot(to.along, to.along));
        least = fmin(least, delays[n] /= array->speed);
    }
    for (int n = 0; n < count; n++) delays[n] -= least;
    draw_record_list(&draw, "delays", delays, count);
    draw_record(&draw, "}");
}

void draw_firings(Draw draw, const Emitters *array) {
    int count = array->positions.count;
    int64_t first = draw.book->emitter_count - count;
    for (int n = count; n < count * array->firings; n++) draw_checked(&draw, recipe_add_emitter(draw.book));
    Emitter *elements = draw.book->emitters + first;
    const Wavelet wavelet = elements->wavelet;
    SCOPED(memory_free) double *numbers = draw_checked(&draw, calloc((size_t)count, sizeof *numbers));
    for (int n = 0; n < count; n++) {
        double sine = array->is_apodised ? sin_turns((n + 1.0) / (count + 1) / 2) : 1;
        elements[n].amplitude *= numbers[n] = sine * sine;
    }
    draw_record_list(&draw, "weights", numbers, count);
    draw_record(&draw, "'firings': [");
    for (int firing = 0; firing < array->firings; firing++) {
        draw_delays(draw, array, firing, elements, numbers);
        for (int n = 0; n < count; n++) {
            elements[firing * count + n] = elements[n];
            elements[firing * count + n].wavelet = wavelet_delayed(wavelet, numbers[n]);
        }
    }
    draw_record(&draw, "]");
}
