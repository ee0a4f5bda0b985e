// A real transform, one axis after another, for boxes with lengths at which FFTW is slow. Bluestein's method
// turns such an axis's transform into a convolution with a chirp, which may be padded to a fast length.
#ifndef WAVEGEN_BLUESTEIN_H
#define WAVEGEN_BLUESTEIN_H

#include "kernels/core/backend.h"

typedef enum { FORWARD, INVERSE, DIRECTIONS } Direction;
typedef void FftExecutor(void *plan, void *in, void *out);

// Columns that are gathered together, so as to use the whole of each cache line.
enum { TILE_LINES = 8 };

// Its arrays, like all here, hold complex numbers.
typedef struct {
    int length;
    int planned_length;
    void *plans[DIRECTIONS]; // FFTW's: complex, out of place, and of planned_length
    void *chirp, *response;  // the second is the spectrum of the chirp's conjugate; NULL on an ordinary axis
} FftAxis;

typedef struct {
    int dims;
    bool has_avx;
    FftAxis axes[MAX_DIMS];
    FftExecutor *execute;
    void *tile; // TILE_LINES lines, tile_pitch numbers apart
    int64_t tile_pitch;
    void *padded, *spectrum;
} Bluestein;

// Sets all but the plans and the executor. Returns the bytes that it takes of `memory`, which is aligned to
// 64 bytes, or NULL to measure.
size_t bluestein_lay_out(Bluestein *bluestein, const FftShape *shape, void *memory);

typedef struct {
    void (*prepare)(const Bluestein *bluestein); // once, when the plans are made
    void (*transform[DIRECTIONS])(const Bluestein *bluestein, void *in, void *out); // as the Backend's
} BluesteinPasses;

extern const BluesteinPasses bluestein_passes32, bluestein_passes64;

#endif
