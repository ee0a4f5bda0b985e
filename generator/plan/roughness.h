// Sorts a caller's samples into classes (array_class.h) by the spectra of their arrays.
//
// A plan's error grows with the wavenumber. So a plan serves any array that has no more of its power beyond
// each wavenumber than the pilots have. An array that is no rougher than the config's own draws is left to
// those. The others take the next of a geometric series of wavenumbers, which ends at noise.
#ifndef WAVEGEN_ROUGHNESS_H
#define WAVEGEN_ROUGHNESS_H

#include "generator/plan/array_class.h"
#include "generator/plan/spectrum.h"
#include "generator/run/worker.h"

// An array's edges are the wavenumbers, in radians a cell, beyond which ever smaller shares of its norm lie.
enum { EDGES = 8 };

typedef struct {
    const Ensemble *ensemble;
    double least;                  // a share of a start's norm that is too small to matter
    ArrayClass smoothest;          // has wavenumbers only for the maps that the config cannot draw
    double drawn[MAX_MAPS][EDGES]; // for each other map, the highest edges among the config's pilots
} Classifier;

// The ensemble must outlive it. It holds nothing that needs freeing.
bool classifier_make(Classifier *classifier, const Ensemble *ensemble, const int *stop, Error *error);
// Finds the classes of the arrays' samples at the range's places. The range's own samples give whatever
// medium the arrays lack. A sample with a bad value is in the smoothest class. `analyser` starts as NULL and
// is kept for the thread's next call; the caller destroys it in the end.
bool classify_arrays(const Classifier *classifier, const Worker *thread, Analyser **analyser,
                     const GivenArray arrays[MAX_GIVEN], SampleRange range, ArrayClass *classes,
                     Error *error);

#endif
