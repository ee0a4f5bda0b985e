// What the mesh misses of the field close to an emitter, which is made of waves shorter than its cells.
//
// Such waves do not travel: they follow the wavelet w at once. With the wavenumber q = omega / c of those
// that do,
//     1 / (k^2 - q^2) = integral over s from 0 to infinity of exp(-s k^2) exp(s q^2)
// and exp(-s k^2) is the kernel of heat, a product of one for each axis. Past a small s it is smooth, so the
// mesh has it right. Up to there, its true value less the mesh's own gives the missing field. With exp(s q^2)
// as 1 + s q^2,
//     p = rho (terms[0] w - terms[1] w'' / c^2)
// The velocity's part follows from the slope of that, with the integral of w over time in place of w. For
// elements, the true kernel is its mean over their faces, and the mesh's is the sum over their points.
#ifndef WAVEGEN_NEAR_FIELD_H
#define WAVEGEN_NEAR_FIELD_H

#include "kernels/steps/element.h"
#include "kernels/steps/operations.def"

#define NEAR_GROWTH 0.5 // of the logarithm of s, from each time to the next

enum { NEAR_TIMES = 25, NEAR_LAGS = 26 + MAX_RADIUS };

// Receivers or cells that lie close to emitters, with what the mesh misses at each. Its owner frees the
// items.
typedef struct {
    NearPair *items;
    int64_t count, capacity;
} NearPairs;

typedef struct {
    const Problem *problem;
    const Mesh *mesh;
    Queue *queue;
    double times[NEAR_TIMES];                       // the values of s
    double kernel[MAX_DIMS][NEAR_TIMES][NEAR_LAGS]; // the mesh's, between cells so many apart
    double slope[1 + MAX_RADIUS];                   // stencil_staggered
    double cell, reach; // the mesh's narrowest cell, and the length beyond which nothing is missing
    // Places recur, within an array and from sample to sample, so what was worked out is kept.
    struct NearMemory *memory;
    NearPairs known; // for a strength of 1
} NearField;

// In these, a failure stays in the queue.
void near_field_open(NearField *near, const Problem *problem, const Mesh *mesh, Queue *queue);
void near_field_close(NearField *near);

// What hears an emitter: a run's receivers for NEAR_TRACES, and else the configured grid.
typedef struct {
    int kind;
    const Recipe *recipe;
    const Position *receivers;
    uint64_t digest; // of the receivers
} Hearers;

// Appends an emitter's pairs. `point` is the number in Survey.points of one of its own.
void near_pairs_add(NearField *near, NearPairs *pairs, const Hearers *hearers, const Emitter *emitter,
                    int64_t point, double strength);

// Mixes numbers into a digest, by which equal lists of them are known again. The steps are SplitMix64's.
static inline uint64_t digest_add(uint64_t digest, const double *numbers, int count) {
    for (int n = 0; n < count; n++) {
        digest = (digest ^ double_bits(numbers[n])) + 0x9e3779b97f4a7c15;
        digest = (digest ^ digest >> 30) * 0xbf58476d1ce4e5b9;
        digest = (digest ^ digest >> 27) * 0x94d049bb133111eb;
        digest ^= digest >> 31;
    }
    return digest;
}

#endif
