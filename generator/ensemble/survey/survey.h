// Emitters, shots and receivers: where they lie, how large they are, and what they send out.
#ifndef WAVEGEN_ENSEMBLE_SURVEY_H
#define WAVEGEN_ENSEMBLE_SURVEY_H

#include "generator/ensemble/part.h"

// ---- positions.c: a list, a line or a circle of points within the domain

#define LENGTH_SLACK 1e-9 // relative; for lengths that were rounded on their way through text

extern const KeyType key_positions; // Positions; its key's `max` is the most that a list may have

// What is asked of a position, besides that it cannot lie beyond a side.
enum {
    PLACE_INSIDE = 1,         // on a periodic axis too, where it may otherwise lie up to a period outside
    PLACE_OFF_ZERO_SIDES = 2, // not right on a free or fixed side, where its mirror image would cancel it
};
void position_check(Reader *reader, const cJSON *node, const Distribution vector[MAX_DIMS], unsigned rules);
// These two take the object that has the keys "positions" and "element". The second keeps the elements within
// the sides. The first does that too, and holds the positions to both rules; but a line or a circle of
// receivers may touch a free side.
void positions_check(Reader *reader, const cJSON *parent, const Positions *positions);
void elements_check(Reader *reader, const cJSON *parent, const Positions *positions);
double positions_span(const Positions *positions, int dims); // no two lie further apart

// One sample's positions.
typedef struct {
    const Positions *positions;
    Random random;
    int dims;
    Position origin, span; // a circle's centre; or a line's first point, and the way to its last
    double radius;
    Element element; // at the first position
    double turn;     // about z, from each element to the next
} DrawnPositions;

DrawnPositions positions_draw(const Positions *positions, Random random, int dims);
void drawn_position(DrawnPositions *drawn, int number,
                    Position *position); // `number` counts through all sets

// ---- elements.c: emitters and receivers of finite size

extern const KeyType key_element; // Face
double face_radius(const Face *face);
// Its width lies as nearly along `heading` as its normal allows. Either of the two may be zero.
Element face_element(const Face *face, int dims, Position heading);
// Makes `unit` the part of a vector that lies across a unit vector, at length 1. False if it has none.
bool unit_across(const double vector[MAX_DIMS], const double across[MAX_DIMS], double unit[MAX_DIMS]);

// ---- array.c: emitters that fire together

extern const KeyType key_angles; // PhasedArray
extern const char *const apodisation_names[];
double usual_array_speed(const Reader *reader);
void array_check(Reader *reader, const cJSON *node, const PhasedArray *array); // `node` has its keys
bool array_varies(const PhasedArray *array);                                   // between samples
double array_longest_delay(const PhasedArray *array, int dims);
// Adds the elements of each of its firings in turn, and records them in the open object.
void draw_array(Draw draw, const PhasedArray *array, const Signature *signature);

// ---- emitters.c

extern const KeyType key_wavelet; // Part
// For Key.excluded, of the keys that output.frequencies leaves no use for.
const char *unless_in_time(Reader *reader);
// Notes that the problem has an emitter, or shots. `node` has the key "wavelet". Refuses a wavelet that suits
// neither the grid nor the receivers' rows.
void accept_emitter(Reader *reader, const cJSON *node, const Signature *signature);
bool signature_varies(const Signature *signature); // between samples
int count_source_rows(const Ensemble *ensemble);   // see Ensemble.source_rows
// About how much of a solver's memory each sample of a batch takes for emitters and receivers of its own.
double survey_sample_bytes(const Ensemble *ensemble);

// A wavelet's `draw` fills this in: that of the book's latest emitter.
Wavelet *drawn_wavelet(const Draw *draw);
double draw_frequency(const Draw *draw, const Distribution *frequency);
// Adds an emitter at each position, and records those if the draw has a record. Returns the first.
Emitter *draw_emitters(const Draw *draw, const Positions *positions);
// Draws and records the wavelet, the amplitude and the force of the book's latest emitter, and returns that.
Emitter draw_signature(Draw *draw, const Signature *signature);
// Adds the ensemble's shots and receivers, if it has any, to the latest recipe.
void draw_survey(Draw draw);
// Begins a recipe that has only their positions, and no array.
void draw_survey_positions(Draw draw);

// clang-format off
#define ELEMENT_KEY(offset)                                                                                  \
    {"element", &key_element, offset, NULL, "Gives each a finite size, such as {\"width\": 0.01}."}
#define FIRING_KEYS(offset, unless)                                                                          \
    {"speed", &key_number, (offset) + offsetof(PhasedArray, speed), NULL,                                          \
     "The speed that the delays assume. By default the middle of the medium's range.", 1e-15, 1e15,          \
     .usual = usual_array_speed, .excluded = (unless)},                                                      \
    {"apodisation", &key_word, (offset) + offsetof(PhasedArray, apodisation), "'none'",                            \
"hann: the elements' amplitudes fall toward both ends of the array.", .words = apodisation_names,       \
     .excluded = (unless)}
#define SIGNATURE_KEYS(offset)                                                                               \
    {"wavelet", &key_wavelet, (offset) + offsetof(Signature, wavelet), NULL,                                 \
     "Its course in time, such as {\"type\": \"ricker\", \"frequency\": 15}.", .flags = KEY_REQUIRED,        \
     .excluded = unless_in_time},                                                                            \
    AMPLITUDE_KEY((offset) + offsetof(Signature, amplitude), "Multiplies the wavelet."),                       \
    {"force", &key_vector, (offset) + offsetof(Signature, force), NULL,                                      \
     "Elastic: the force that the wavelet multiplies. Without it the source is an explosion.", -1e100,       \
     1e100, .excluded = unless_elastic, .check = check_direction}
// clang-format on

#endif
