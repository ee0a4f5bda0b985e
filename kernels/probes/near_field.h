// The near field: what the mesh misses close to an emitter, where the field has waves shorter than a cell.
//
// Such waves do not travel, but follow the wavelet at once. For a wavenumber k, and the wavenumber
// q = omega / c of the waves that do travel,
//     1 / (k^2 - q^2) = integral over s from 0 to infinity of exp(-s k^2) exp(s q^2)
// In space, exp(-s k^2) is the heat kernel at the "time" s, which is a product of one Gaussian for each axis.
// Past a small s it is smooth, and the mesh has it right. So the missing field is an integral over small s of
// the exact heat kernel less the mesh's own.
//
// This file has those kernels. Each equation turns them into a NearPair (pairs.h) for every receiver or cell
// close to an emitter. Lengths in the kernels count Mesh.unit, and slopes are along the mesh's own axes.
#ifndef WAVEGEN_NEAR_FIELD_H
#define WAVEGEN_NEAR_FIELD_H

#include "kernels/core/buffer.h"
#include "kernels/probes/element.h"
#include "kernels/probes/pairs.h"

#define NEAR_LATEST 2.0 // the largest s, over the square of the widest cell
#define NEAR_REACH 9    // of the mesh's cells, along an axis
// An integral below this share of the tolerance is left out. Beside a point emitter they are about 0.1.
#define NEAR_NEGLIGIBLE 1e-3
#define NEAR_SPACING 0.5 // the step in log s from each time to the next smaller one

enum { NEAR_TIMES = 25, NEAR_LAGS = 26 + MAX_RADIUS };

// A value is interpolated from the cells, or from the faces; or a slope is, which is taken on the faces.
typedef enum { CELL_TAPS, FACE_TAPS, SLOPE_TAPS, TAP_FORMS } TapForm;

// How the mesh reads or feeds a place along one axis: weights on consecutive points.
typedef struct {
    double place; // a length
    bool is_slope;
    int first, count;
    double weights[FRAME_TAPS + 2 * MAX_RADIUS];
} Taps;

// The heat kernel between two places along one axis, at each time.
typedef struct {
    bool is_near; // otherwise all is 0
    double exact[NEAR_TIMES], mesh[NEAR_TIMES];
} HeatKernel;

// Its owner frees the items.
typedef struct {
    NearPair *items;
    int64_t count, capacity;
} NearPairs;

typedef struct {
    const Problem *problem;
    const Mesh *mesh;
    Queue *queue;
    double times[NEAR_TIMES];                       // the values of s
    double kernel[MAX_DIMS][NEAR_LAGS][NEAR_TIMES]; // the mesh's, between points so many apart
    double slope[1 + MAX_RADIUS];                   // stencil_staggered
    double cell, reach; // the mesh's narrowest cell, and the length beyond which nothing is missing
    Taps (*grid_taps[MAX_DIMS])[TAP_FORMS]; // of each configured cell; all 0 until an equation makes them

    // Emitters recur, in an array's firings and from sample to sample, so their pairs are kept.
    NearPairs known;
    struct KnownEmitter *emitters;
} NearField;

// What hears an emitter: a run's receivers for NEAR_TRACES, and otherwise the configured grid.
typedef struct {
    int kind;
    const Recipe *recipe;
    const Position *receivers;
    uint64_t hash; // of the receivers
} Hearers;

// A failure stays in the queue.
void near_field_open(NearField *near, const Problem *problem, const Mesh *mesh, Queue *queue);
// Appends an emitter's pairs, times a strength. `point` is the number of one of its Survey.points.
void near_pairs_add(NearField *near, NearPairs *pairs, const Hearers *hearers, const Emitter *emitter,
                    int64_t point, double strength);

// ---- For PointRules.find_pairs

// Gives the emitter a pair, for a strength of 1.
void near_keep(NearField *near, NearPair pair);

// Goes through the receivers or the configured cells that are close to an emitter. Each coordinate of those
// cells has `count` kernels, found once.
typedef struct {
    void *context;
    void (*find_receiver)(void *context, const Hearers *hearers, int receiver);
    int count;
    void (*find_kernels)(void *context, int axis, double place, Taps known[TAP_FORMS], HeatKernel *kernels);
    void (*find_cell)(void *context, const HeatKernel *const kernels[MAX_DIMS], Position place,
                      NearPair pair);
} NearVisitor;

void near_visit(NearField *near, const Emitter *emitter, const Hearers *hearers, NearVisitor visitor);

// A place, or its image in a side of one axis.
typedef struct {
    double place;
    double sign, heading; // of the field there, and of the axis
} AxisImage;

// Lists those that lie within `reach` of the other place, and returns their number. A vector is not mirrored.
int near_images(const NearField *near, int axis, double place, double other, double reach,
                AxisImage images[3]);
// From an interpolant's nodes. For a slope they lie on the faces, and the taps lie on the cells.
Taps near_taps(const NearField *near, int axis, double place, const Node *nodes, int count, bool is_slope);
HeatKernel near_kernel(const NearField *near, int axis, const Taps *source, const Taps *hearer);

// The exact field is infinite on a point emitter, so a place within half a configured cell gets the field at
// half a cell. This returns what that adds to the square of their distance.
double near_shortfall(const NearField *near, Position source, Position place);
// Adds the product of kernel which[a] of each axis a: the exact one times `exact`, less the mesh's times
// `mesh`.
void near_add_missing(const NearField *near, const HeatKernel *const kernels[MAX_DIMS],
                      const int which[MAX_DIMS], double exact, double mesh, double shortfall,
                      double missing[NEAR_TIMES]);
// Adds its integral over s to the first term, and that of s times it to the second.
void near_integrate(const NearField *near, const double missing[NEAR_TIMES], double terms[2]);
// Past the latest time the mesh has the exact kernel, so all that a shortfall takes from that is missing.
// Without it a finer mesh would give a higher value. This adds it, with derivatives of these orders along the
// axes. The second term's integral ends at the time `last`.
void near_add_later(const NearField *near, Position source, Position place, const int orders[MAX_DIMS],
                    double shortfall, double last, double terms[2]);

// ---- Hashes, by which equal lists of numbers are known again

// The steps are those of SplitMix64.
static inline uint64_t hash_add(uint64_t hash, const double *numbers, int count) {
    for (int n = 0; n < count; n++) {
        hash = (hash ^ double_bits(numbers[n])) + 0x9e3779b97f4a7c15;
        hash = (hash ^ hash >> 30) * 0xbf58476d1ce4e5b9;
        hash = (hash ^ hash >> 27) * 0x94d049bb133111eb;
        hash ^= hash >> 31;
    }
    return hash;
}

static inline uint64_t hash_join(uint64_t hash, uint64_t other) {
    return hash_add(hash ^ other, &(double){0}, 1);
}

// All of an emitter but its amplitude and its wavelet.
uint64_t hash_add_emitter(uint64_t hash, const Emitter *emitter);

#endif
