// Layered ground. A point is moved back along each fault that it lies above, the latest first. Its depth
//     d = down . x - sum of the folds,        a fold being height * sin(2 pi (wave . x + phase))
// then says which layer it was laid down in: the last whose top, with its ripples, is at or above d.
#ifndef WAVEGEN_STRATA_H
#define WAVEGEN_STRATA_H

#include "kernels/render/line.h"

enum { RIPPLES = 3 };

typedef struct {
    double normal[MAX_DIMS], offset; // the side that slipped has normal . x > offset
    double slip[MAX_DIMS];
} Slip;

typedef struct {
    double height, wave[MAX_DIMS], phase;
} Fold;

typedef struct {
    double depth, value; // the depth of the layer's top, and the layer's value
    double reach;        // the sum of its ripples' heights
    Fold ripples[RIPPLES];
} Stratum;

// A shape's table has its faults, its folds and its strata but the first, and `counts` says how many of each.
// Its `normal` points down, and its `value` is the first stratum's.
enum { STRATA_FAULTS, STRATA_FOLDS, STRATA_TOPS };

INLINE double dot_product(const double a[MAX_DIMS], const double b[MAX_DIMS]) {
    return fma(a[0], b[0], fma(a[1], b[1], a[2] * b[2]));
}

// A CPU thread takes a block of points through each fault, fold and stratum together, as vector code. On a
// GPU each lane has a point of its own.
#if defined(__CUDACC__) || defined(WAVEGEN_EMULATED_GPU)
enum { BLOCK_POINTS = 1 };
#define FOR_BLOCKS FOR_CELLS
#else
enum { BLOCK_POINTS = 32 };
// NOLINTNEXTLINE(bugprone-macro-parentheses): z is a name
#define FOR_BLOCKS(z, row, from, to) for (int z = ((void)(row), (from)); z < (to); z += BLOCK_POINTS)
#endif

typedef struct {
    double at[MAX_DIMS][BLOCK_POINTS];
} Points;

INLINE double project_point(const double direction[MAX_DIMS], const Points *points, int n) {
    return fma(direction[0], points->at[0][n],
               fma(direction[1], points->at[1][n], direction[2] * points->at[2][n]));
}

INLINE void fold_heights(const Fold *folds, int count, const Points *points, double heights[BLOCK_POINTS]) {
    for (int n = 0; n < BLOCK_POINTS; n++) heights[n] = 0;
    for (int f = 0; f < count; f++) {
        Fold fold = folds[f];
        for (int n = 0; n < BLOCK_POINTS; n++)
            heights[n] =
                fma(fold.height, sin_turns(project_point(fold.wave, points, n) + fold.phase), heights[n]);
    }
}

INLINE void undo_fault(Slip fault, Points *points) {
    for (int n = 0; n < BLOCK_POINTS; n++) {
        bool has_slipped = project_point(fault.normal, points, n) > fault.offset;
        for (int a = 0; a < MAX_DIMS; a++) points->at[a][n] -= has_slipped ? fault.slip[a] : 0;
    }
}

SUBROUTINE void strata_values(const Shape *shape, const double *table, Points points,
                              real values[BLOCK_POINTS]) {
    const Slip *faults = (const Slip *)table;
    const Fold *folds = (const Fold *)(faults + shape->counts[STRATA_FAULTS]);
    const Stratum *strata = (const Stratum *)(folds + shape->counts[STRATA_FOLDS]);
    for (int f = shape->counts[STRATA_FAULTS] - 1; f >= 0; f--) undo_fault(faults[f], &points);
    double depths[BLOCK_POINTS], heights[BLOCK_POINTS], found[BLOCK_POINTS];
    fold_heights(folds, shape->counts[STRATA_FOLDS], &points, heights);
    for (int n = 0; n < BLOCK_POINTS; n++) {
        depths[n] = project_point(shape->normal, &points, n) - heights[n];
        found[n] = shape->value;
    }
    for (int s = 0; s < shape->counts[STRATA_TOPS]; s++) {
        double top = strata[s].depth, reach = strata[s].reach, value = strata[s].value;
        int64_t near = 0; // the ripples are needed only if they can reach a point
        if (reach > 0)
            for (int n = 0; n < BLOCK_POINTS; n++) near |= fabs(depths[n] - top) < reach;
        fold_heights(strata[s].ripples, near ? RIPPLES : 0, &points, heights);
        for (int n = 0; n < BLOCK_POINTS; n++) found[n] = depths[n] - top < heights[n] ? found[n] : value;
    }
    for (int n = 0; n < BLOCK_POINTS; n++) values[n] = (real)found[n];
}

INLINE void paint_strata(const Shape *shape, const double *table, const Line *line, Row row, real *values) {
    FOR_BLOCKS (z, row, 0, line->cells) {
        Points points;
        for (int n = 0; n < BLOCK_POINTS; n++) {
            double along = fma((double)(z + n), line->step, line->start);
            points.at[0][n] = line->outer[0];
            points.at[1][n] = line->dims == 3 ? line->outer[1] : along;
            points.at[2][n] = line->dims == 3 ? along : 0;
        }
        real block[BLOCK_POINTS];
        strata_values(shape, table, points, block);
        for (int n = 0; n < min_int(BLOCK_POINTS, line->cells - z); n++) values[z + n] = block[n];
    }
}

#endif
