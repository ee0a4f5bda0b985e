// The config's sections. They are read in the order of ensemble_keys, so each may look at those before it.
#ifndef WAVEGEN_SECTIONS_H
#define WAVEGEN_SECTIONS_H

#include "generator/ensemble/part.h"

#define MAX_STEPS 1e12
#define MAX_CELLS 4294967296.0
enum { MAX_AXIS_CELLS = 1 << 24 };
#define IN_THE_SAME_UNITS "in the same units (a file in km/s beside metres needs \"multiply\": 1000)"
#define UNSERVED_SPLIT "no family serves the split \"%s\"; add it to a family's \"splits\""

extern const Key ensemble_keys[], solver_keys[], time_keys[], receiver_keys[], shot_keys[], output_keys[];
extern const KeyType key_equation, key_medium, key_family_medium, key_families;
void check_solver(Reader *reader, cJSON *node);
void check_time(Reader *reader, cJSON *node);
void check_receivers(Reader *reader, cJSON *node);
void check_shots(Reader *reader, cJSON *node);

// ---- equation.c

enum { MOST_KEYS = MAX_EQUATIONS * (MAX_MAPS + MAX_SCALARS) };
// Lists the keys of one equation, or of all if `only` is NULL. The keys of materials fill an array of Parts,
// and those of scalars an array of vectors.
void list_equation_keys(const EquationDescription *only, bool of_materials, Key keys[MOST_KEYS]);
// Another equation's key gets a better message than an unknown one.
void refuse_other_equations_keys(Reader *reader, const cJSON *node, bool of_materials);
const char *unless_materials(Reader *reader);
const char *unless_density(Reader *reader);

// ---- material.c

extern const KeyType key_obstacles;   // Part
extern const Key material_definition; // for the schema

// ---- time.c

// Whether frames can lie only at steps. A drawn end is then moved to the nearest at which they all do.
bool ends_on_steps(const Problem *problem);
double nearest_end(const Problem *problem, double end);

// ---- survey.c and spectra.c

const char *unless_surveys(Reader *reader);
const char *unless_spectra(Reader *reader);
// Refuses a frequency whose waves are far shorter than a cell, or longer than the domain. One of 0 passes.
void check_wavelength(Reader *reader, const cJSON *node, double frequency);
extern const KeyType key_frequencies;
// If the config has frequencies, reads them, and gives the shots their wavelet.
void supply_pulse(Reader *reader);

#endif
