// Estimates how the power of a caller's arrays is spread over wavenumbers. The result depends on a sample's
// values alone: not on their type, their device or their batch.
#ifndef WAVEGEN_SPECTRUM_H
#define WAVEGEN_SPECTRUM_H

#include "kernels/solver/given.h"

// The power spectrum of a start with its velocity, or of a material.
typedef struct {
    int bins;
    // tails[n] is the power of the waves with over pi n / bins radians a cell along an axis, summed over the
    // axes. A start's is a share of all its power. A material's is that of its values over the middle of its
    // range, for one cell. NULL if the map is not given.
    const double *tails;
    bool is_bad; // a value is out of bounds or not finite
} Spectrum;

// Only one thread at a time may use an analyser.
typedef struct Analyser Analyser;

// The arrays may lie on the host or on the device. Spectra are right down to about `least` of the norm.
Analyser *analyser_create(const Problem *problem, const Device *device, double least, Error *error);
void analyser_destroy(Analyser *analyser);

// Reads so many samples of the arrays, from `first` on.
bool analyser_load(Analyser *analyser, const GivenArray arrays[MAX_GIVEN], int64_t first, int count,
                   Error *error);
// Reads the starts that were just loaded again, through the density and the solids of these arrays: see
// unfolding.h. The arrays begin at the first loaded sample.
bool analyser_unfold(Analyser *analyser, const GivenArray arrays[MAX_GIVEN], int count, Error *error);
// The spectrum of one of the loaded samples, counted from 0. It lasts until the next call.
Spectrum analyser_spectrum(Analyser *analyser, int sample, MapNumber map);

#endif
