// From seed, split and index to everything that is random about a sample. Safe from several threads.
#ifndef WAVEGEN_SAMPLE_H
#define WAVEGEN_SAMPLE_H

#include "generator/ensemble/part.h"

// The index of the sample's family, or -1 if no family serves the split.
int sample_family(const Ensemble *ensemble, Split split, int64_t index);

// Appends the sample's recipe to the book and, unless `parameters` is NULL, the JSON of all that was drawn.
bool sample_draw(const Ensemble *ensemble, Split split, int64_t index, RecipeBook *book, Text *parameters,
                 Error *error);
// The same, less the maps whose bits are in `given`. A given start replaces all sources but emitters.
bool sample_draw_rest(const Ensemble *ensemble, Split split, int64_t index, unsigned given, RecipeBook *book,
                      Text *parameters, Error *error);
// Writes the coordinates of all the sample's shots, or of its receivers, to `values`: [position][axis], or
// [shot][position][axis] for receivers that follow the shots. `positions` is one of the ensemble's own.
bool sample_positions(const Ensemble *ensemble, Split split, int64_t index, const Positions *positions,
                      double *values, Error *error);

// Appends one of the family's pilots: the samples on which a plan is tried. They are in no dataset, and
// depend on neither the seed nor the sample counts. Files give entries from all over, unless "index" chooses
// them. `given` is as above.
bool sample_draw_pilot(const Ensemble *ensemble, int family, int64_t number, unsigned given, RecipeBook *book,
                       Error *error);
// Appends a trial: a recipe that is never rendered, and only shows whether the family's samples can recur.
bool sample_draw_trial(const Ensemble *ensemble, int family, int64_t number, RecipeBook *book,
                       Uniqueness *uniqueness, Error *error);

bool part_is_emitter(const Part *part);

#endif
