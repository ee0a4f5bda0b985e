// The field at any time, with no error in time, as a weighted sum of leapfrog's steps. Times count steps.
//
// Leapfrog turns a mode by theta a step where it should turn by Omega = 2 sin(theta / 2). By the Jacobi-Anger
// expansion,
//     exp(i Omega t) = sum over m of Jm(2 t) exp(i theta m / 2)
// so the true field is a sum of the steps at times m / 2, with Bessel functions for weights. This is the
// rapid expansion method of Kosloff and others (Geophysical Prospecting 37, 1989), and the inverse
// time-dispersion transform of Koene and others (Geophysical Journal International 213, 2018).
//
// The field is smooth in time, so a windowed sinc gives all those steps from every `stride`th. That also
// filters out the weights' fast oscillations, which leaves a window of steps round t. A run from rest is even
// in time, so its steps before 0 are those after. A moving start has to take a few steps backward.
#ifndef WAVEGEN_TIMING_H
#define WAVEGEN_TIMING_H

#include "kernels/core/buffer.h"

enum { MOST_STRIDE = 8, MOST_BETA = 26, MOST_REACH = 3 * MOST_BETA * MOST_STRIDE / 2 };

// The steps that are kept are numbered in the order in which they are taken: first the backward ones, from
// -stride on, and then those from 0 on.
typedef struct {
    double dt;
    int stride;
    int backward;     // how many are kept
    bool is_exact;    // else each time is a step, and has the scheme's error
    bool is_filtered; // else every mode is right, and all steps count
    bool kicks_first; // the first step takes all of the start's pressure to speed the medium up, not half
    double beta;      // weights are right to about exp(-beta)
    int reach;        // of the sinc, in steps
    double cut_off;   // of the sinc, in turns a step
    double sinc[2 * MOST_REACH]; // at half steps from its middle
} Timing;

Timing timing_make(const Problem *problem);

// A range of kept steps, by their numbers, with both ends included.
typedef struct {
    int64_t first, last;
} Window;

// The kept steps that give the field at any time from one to the other.
Window timing_window(const Timing *timing, double from, double to);
// The step that has this number, for one that is not a backward one.
int64_t timing_step(const Timing *timing, int64_t number);

// What a sum of steps gives: the field at a time; its integral since an earlier time, in steps; or its rate
// of change a unit of time, which needs Timing.is_exact.
typedef enum { SUM_VALUE, SUM_INTEGRAL, SUM_RATE } SumKind;

// The weights of the window's steps in such a sum at the time `to`. Only an integral uses `from`. The caller
// frees them. A failure stays in the queue, and may give NULL.
double *timing_weights(const Timing *timing, Queue *queue, Window window, SumKind kind, double from,
                       double to);

// How many of the first `steps` steps a wavelet sounds in.
int64_t timing_signal_length(const Timing *timing, const Wavelet *wavelet, int64_t steps);
// What those steps must be fed, for their sums to be the true response to it.
void timing_signal(const Timing *timing, Queue *queue, const Wavelet *wavelet, int64_t steps, double *signal);

#endif
