// Sorts a caller's samples into classes (array_class.h) by the spectra of their arrays.
//
// A plan's error grows with the wavenumber. So a plan serves any array that has no more of its power beyond
// each wavenumber than the pilots have. An array that is no rougher than the config's own draws is left to
// those. The others take the next rung of a ladder, which ends at noise.
#ifndef WAVEGEN_ROUGHNESS_H
#define WAVEGEN_ROUGHNESS_H

#include "generator/ensemble/ensemble.h"
#include "generator/plan/array_class.h"
#include "generator/plan/spectrum.h"
#include "generator/run/worker.h"

enum { EDGES = 8 };

// For each map, in radians a cell: the wavenumbers beyond which ever smaller shares of its norm lie.
typedef struct {
    double edges[MAX_MAPS][EDGES];
} Roughness;

typedef struct {
    const Ensemble *ensemble;
    const Problem *problem;
    double least;         // a share of a start's norm that is too small to matter
    ArrayClass smoothest; // it makes up only the maps that the config cannot draw
    Roughness drawn;      // the most of the others
} Classifier;

// The ensemble must outlive it. It holds nothing that needs freeing.
bool classifier_make(Classifier *classifier, const Ensemble *ensemble, const int *stop, Error *error);
// Loads the analyser with the arrays at the range's places. Its samples give whatever medium the arrays lack.
bool classifier_load(const Classifier *classifier, Analyser *analyser, const GivenArray arrays[MAX_GIVEN],
                     SampleRange range, Error *error);
// Finds the class of a sample that the analyser has loaded. A sample with a bad value is in the smoothest
// class.
ArrayClass classifier_sort(const Classifier *classifier, Analyser *analyser, int sample, bool moves);

#endif
