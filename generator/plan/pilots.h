// Pilots are the samples on which plans are tried. Their random numbers differ from those of every split.
//
// A few draws at random would mostly miss the narrow sources that have the largest errors. So many recipes of
// each family are drawn, which is cheap, and sorted by how short their waves are. That order is cut into
// stretches, which shrink towards the hardest, and one pilot stands for each stretch.
#ifndef WAVEGEN_PILOTS_H
#define WAVEGEN_PILOTS_H

#include "generator/ensemble/ensemble.h"
#include "generator/plan/array_class.h"

// How short a sample's waves are.
typedef struct {
    // In radians a unit of length: that of the Gaussian spectrum exp(-(k / wavenumber)^2) that is most like
    // theirs. An emitter's is in the slowest medium.
    double wavenumber;
    double highest; // under 1e-6 of the start lies beyond this wavenumber
    // Beyond an open side that cuts a start, its interpolant rings. This is the norm of that ringing at
    // TAILS_DISTANCE, over the start's own.
    double tails;
} Waves;

#define TAILS_DISTANCE 1.5 // cells from the centres of those at the edge

enum { KEPT_PLANS = 4 };

typedef struct {
    int family;
    int64_t number;
    Waves waves;
    double share; // of its family
    RecipeBook book;
    // The search keeps the pilot's solutions by several plans here, each NULL or from malloc. The duration
    // and the distance are the latest that it measured.
    char *solutions[KEPT_PLANS];
    double duration, distance;
} Pilot;

typedef struct {
    const Ensemble *ensemble;
    ArrayClass arrays;
    Pilot *sorted; // [family][draw], the hardest first; without books
    int draws;
    bool have_fields; // the field is stored, and a sample has a start
    Waves hardest;
    double source_work; // the most that a solve spends on shapes and emitters, whatever its mesh
    Pilot *items;       // the hardest of each family first
    int count;
    int screening; // the first `screening` pilots try each candidate before the others do
} Pilots;

// Draws the recipes and sorts them. Free the pilots even if this fails.
bool pilots_sort(Pilots *pilots, const Ensemble *ensemble, ArrayClass arrays, Error *error);
// Takes about `count` pilots, and at least one of each family unless there are very many. Their surveys are
// thinned.
bool pilots_choose(Pilots *pilots, int count, Error *error);
// Drops all but `count` pilots, but keeps one of each family. Their shares grow to make up for the others.
void pilots_keep(Pilots *pilots, int count);
// Makes a pilot a screening one. False if it already is, or if each of those is its family's only one.
bool pilots_promote(Pilots *pilots, int pilot);
void pilots_forget(Pilots *pilots, int place); // frees each one's solution there
void pilots_free(Pilots *pilots);

// What a pilot weighs in the mean of a split. These add up to 1, or to 0 if no pilot serves the split.
double pilot_weight(const Pilots *pilots, int pilot, Split split);

// These are measured over the part of a wavelet that lies within the run.
typedef struct {
    double energy;    // the integral of its square
    double frequency; // the root mean square, in radians a unit of time
} WaveletMoments;

WaveletMoments wavelet_moments(const Wavelet *wavelet, double end);
// Whether they differ at most by a delay.
bool wavelet_has_same_shape(const Wavelet *one, const Wavelet *other);

#endif
