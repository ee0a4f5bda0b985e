// The complex field P of each shot at the problem's frequencies, for which
//     div(grad P / rho) + omega^2 P / (rho c^2) = -amplitude delta,   and p = Re(P exp(-i omega t))
//
// Leapfrog's second difference multiplies exp(-i theta n) by -(2 sin(theta / 2))^2. So at
// theta = 2 asin(omega dt / 2) the steps' Fourier sum solves that equation with no error in time. The shots
// send one short pulse s, which serves all frequencies:
//     P = (sum over n of p[n] exp(i theta n)) / (sum over n of s[n] exp(i theta n))
// The pulse has a narrow band, so every `stride`th step is enough for the first sum.
//
// That sum has no end, so it is taken in stages. Each stage ends it with a smooth taper, which leaves out
// what still rings at other frequencies. A run keeps the first such sum that hardly differs from the one
// before. So a sample that traps waves takes more steps than the others, and its values depend on it alone.
#ifndef WAVEGEN_SPECTRA_H
#define WAVEGEN_SPECTRA_H

#include "kernels/steps/steps.h"

// The least length of a stage, in periods of the lowest frequency. A shorter taper would not tell that from
// zero.
enum { STAGE_PERIODS = 2 };

// For Wavelet.value: (1 - 2 b) exp(-b), with b = (pi frequency (t - delay))^2.
double ricker_value(const Wavelet *wavelet, double time);
// The shots' wavelet, which is such a Ricker wavelet. One that is delayed gives P the phase of its delay.
Wavelet spectra_pulse(const Problem *problem);
// The longest stride that the pulse allows at the plan's step.
int spectra_stride(const Problem *problem);

// What stands for a wavelet's rows in near_field.h: for each frequency and part, its value and its second
// derivative by steps.
void spectra_tabulate(const Problem *problem, const Wavelet *wavelet, double (*rows)[2]);

// A frequency's weights: the kept step n has (real + i imaginary) exp(2 pi i turns n).
typedef struct {
    double turns;           // a step
    double real, imaginary; // the stride over the pulse's own sum
} Phasor;

typedef struct {
    int parts; // two for each frequency
    int most_runs;
    View history, sums;
    int64_t gap;         // values between their arrays
    View records_before; // of the stage before, as the survey has those of the latest
    View on_grid;        // for each run
    Scratch scratch;
    double *by_plane, *totals; // of Norms

    Phasor phasors[MAX_FREQUENCIES];
    Buffer weights, settled;
    double *measured; // on the host: [mesh or receivers][part][run][norm][lane]
    // For each run.
    double *changes, *durations; // of its latest stage, and of all its stages
    uint8_t *is_settled;
} Spectra;

// A part of the result on the mesh, for each run.
View spectra_sum(const Steps *steps, int part);

#endif
