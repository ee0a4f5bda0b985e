// The arrays of the samples that are solved together. It is plain data, so that a GPU can take it by value.
#ifndef WAVEGEN_BATCH_H
#define WAVEGEN_BATCH_H

#include "kernels/core/grid.h"
#include "kernels/core/recipe.h"

// An array for each sample, in the solver's precision and contiguous along the last axis. Strides count
// values; those of the outer axes are 0 where one row serves for all. stride[1] is unused in 2D.
typedef struct {
    void *first;
    int64_t sample_stride, stride[MAX_DIMS - 1];
} View;

enum { MAX_AUXILIARIES = 17, POINT_NODES = 8 };

// An emitter or a receiver: a box of cells, whose weights are the products of one for each axis. The box
// begins at a cell of the arrays, and on a periodic axis may wrap round.
typedef struct {
    int first[MAX_DIMS], count[MAX_DIMS];
    double weights[MAX_DIMS][POINT_NODES];
    int64_t signal; // of an emitter
} Point;

// Where one run's points are in Survey.points.
typedef struct {
    int64_t first_emitter, emitters, first_receiver;
} RunPoints;

// What each step injects and records: see survey/points.h.
typedef struct {
    const Point *points;
    const RunPoints *runs;
    int64_t first_step;    // signals and records count from it
    const double *signals; // [signal][step], each holding its last value ever after; NULL for no emitters
    int64_t signal_length;
    View records; // a row for each multiple of `every` steps, with a value for each receiver
    int64_t every;
    int receivers;
} Survey;

typedef struct {
    Grid grid;
    int samples;                     // runs, where a sample has several
    View fields[MAX_COMPONENTS];     // the equation's fields in order, a vector as one for each axis
    View spare[MAX_COMPONENTS];      // a second set, for steps that cannot work in place
    View cell, face[MAX_DIMS];       // the coefficients; single rows unless the grid says that they vary
    View maps[MAX_MAPS];             // over the domain; the initial field lies inside fields[0]
    View auxiliary[MAX_AUXILIARIES]; // whatever else the equation lays out

    const Recipe *recipes;
    const Shape *shapes;
    const double *numbers;
    Survey survey;
    View motion[MAX_DIMS]; // with Problem.starts_moving, the initial velocity at the domain's cells
} Batch;

// An operation runs once for each sample and each position on the outer axes. size[1] is 1 in 2D.
typedef struct {
    int samples, size[MAX_DIMS - 1];
} Rows;

#endif
