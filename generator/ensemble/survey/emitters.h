// Reading and drawing emitters, shots and receivers. Code outside generator/ensemble uses survey.h instead.
#ifndef WAVEGEN_EMITTERS_H
#define WAVEGEN_EMITTERS_H

#include "generator/ensemble/part.h"

// ---- survey.c and spectra.c: the keys `receivers` and `shots`, and those of `output` that go with them

extern const Key survey_keys[], spectrum_keys[];
void check_survey(Reader *reader, cJSON *root);
void survey_finish(Reader *reader); // once the whole config is read
// For Key.excluded, of the keys that output.frequencies leaves no use for.
const char *unless_in_time(Reader *reader);
// If the config has frequencies, reads them, and gives the shots their wavelet.
void read_spectrum(Reader *reader);

// ---- trace_times.c: the times at which receivers record

// Shrinks the step until all rows lie on one.
void space_rows(Reader *reader);
// Refuses waves that the rows would alias: a wavelet's highest frequency, or a start's shortest wave.
void check_trace_band(Reader *reader, const cJSON *node, double frequency);
void check_start_band(Reader *reader, const cJSON *node, double wavelength);
void check_bandwidth(Reader *reader, const cJSON *node);

// ---- positions.c: a list, a line or a circle of points within the domain

#define LENGTH_SLACK 1e-9 // relative; for lengths that were rounded on their way through text

extern const KeyType key_positions; // Positions; its key's `max` is the most that a list may have
extern const KeyType key_position;  // a key_vector that cannot lie beyond a side, and takes these flags:
enum {
    KEY_INSIDE = KEY_OWN_FLAG, // on a periodic axis too, where it may otherwise lie up to a period outside
    KEY_OFF_ZERO_SIDES = 2 * KEY_OWN_FLAG, // not right on a free or fixed side, whose image would cancel it
};
// Refuses positions that break KEY_INSIDE or KEY_OFF_ZERO_SIDES, and elements that cross a side. A line or a
// circle of receivers may touch a free side. `parent` has the keys "positions", or "position", and "element".
void positions_check(Reader *reader, const cJSON *parent, const Positions *positions);
void positions_set_one(Positions *positions, Distribution (*position)[MAX_DIMS]);
double positions_span(const Positions *positions, int dims); // no two lie further apart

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
Position drawn_position(DrawnPositions *drawn, int number); // `number` counts through all sets

// ---- elements.c: emitters and receivers of finite size

extern const Key element_keys[]; // they fill a Positions, with which an Emitters begins
double face_radius(const Face *face);
// Its width lies as nearly along `heading` as its normal allows. Either of the two may be zero.
Element face_element(const Face *face, int dims, Position heading);
// Makes `unit` the part of a vector that lies across a unit vector, at length 1. False if it has none.
bool unit_across(const double vector[MAX_DIMS], const double across[MAX_DIMS], double unit[MAX_DIMS]);

// ---- emitters.c and phased_array.c. `node` is the object that has their keys.

#define ONLY_WAVES_EMIT "only waves have emitters, shots and receivers"
extern const Key signal_keys[], firing_keys[]; // they fill an Emitters
// The range of speeds of the family that is being read, or else of the media that the shots meet.
Range reader_speeds(const Reader *reader);
// Refuses a frequency whose waves are far shorter than a cell, or longer than the domain. One of 0 passes.
void check_wavelength(Reader *reader, const cJSON *node, double frequency);
void check_array(Reader *reader, const cJSON *node, const Emitters *array);
// Checks where the emitters lie, and sets their count and variation in their Part.
void place_emitters(Reader *reader, const cJSON *node, Emitters *emitters, Part *part);
// Notes that the problem has emitters. Refuses a wavelet that suits neither the grid nor the rows.
void accept_wavelet(Reader *reader, const cJSON *node, const Emitters *emitters);
void require_steps(Reader *reader);
double array_longest_delay(const Emitters *array, int dims);

// ---- draw.c and phased_array.c. Each of these adds to the latest recipe, and records in the open object.

Emitter draw_signal(Draw draw, const Emitters *emitters); // returns one with no position, and adds none
void draw_emitters(Draw draw, const Emitters *emitters);
// From the array's first firing, which is the book's latest emitters, makes all its firings.
void draw_firings(Draw draw, const Emitters *array);
void draw_survey(Draw draw); // the ensemble's shots and receivers, if it has any
// Begins a recipe that has only their positions.
void draw_survey_positions(Draw draw);
// How many of the book's last receivers distinguish its latest sample from another. With frames none do,
// since the training pair would be the same with other receivers.
int64_t survey_telling_receivers(const Draw *draw);
// Whether one of its emitters lies partly in a solid, or all those receivers do.
bool survey_is_in_solid(const Draw *draw);

#endif
