// The config's sections. They are read in the order of ensemble_keys, so each may look at those before it.
#ifndef WAVEGEN_SECTIONS_H
#define WAVEGEN_SECTIONS_H

#include "generator/ensemble/part.h"

#define MAX_STEPS 1e12
#define MAX_CELLS 4294967296.0
enum { MAX_AXIS_CELLS = 1 << 24 };
#define IN_THE_SAME_UNITS "in the same units (a file in km/s beside metres needs \"multiply\": 1000)"
#define UNSERVED_SPLIT "no family serves the split \"%s\"; add it to a family's \"splits\""

extern const Key ensemble_keys[], solver_keys[], time_keys[], output_keys[];
extern const KeyType key_equation, key_medium, key_family_medium, key_families;
void check_solver(Reader *reader, cJSON *node);
void check_means(Reader *reader); // of a medium, once the scheme is known
void check_time(Reader *reader, cJSON *node);

// A family with no source of its own. It has the shots, if there are any, and serves all splits.
Family untyped_family(Ensemble *ensemble);

enum { MOST_KEYS = MAX_EQUATIONS * (MAX_MAPS + MAX_SCALARS) };
// Lists the keys of all equations' materials, which fill an array of Parts, or of their scalars, which fill
// an array of vectors. With a reader, those of its equation come first, and the others are refused.
void list_equation_keys(Reader *reader, bool of_materials, Key keys[MOST_KEYS]);
const char *unless_materials(Reader *reader);

// Whether frames can lie only on steps. If so, nearest_end moves a drawn end to the nearest at which they all
// do.
bool ends_on_steps(const Problem *problem);
double nearest_end(const Problem *problem, double end);

#endif
