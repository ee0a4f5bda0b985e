// The wavefront stepper's work on a box of places, which is compiled for each instruction set.
#ifndef WAVEGEN_TILES_H
#define WAVEGEN_TILES_H

#include "kernels/core/stepper.h"
#include "kernels/cpu/lines.h"
#include "kernels/cpu/padded.h"

#define APART static __attribute__((noinline))

// Several steps of one sample, which are taken together. Each is a level.
typedef struct {
    Padded *padded;
    const Batch *batch;
    int sample, levels;
    int64_t step;  // at level 0
    int64_t taken; // by the passes before it, which the outlets have seen
    const Outlet *outlets;
    int outlet_count;
    Lines emitters, receivers;
    float *line_sums; // of the receivers, by level and line
} Pass;

// The places that are drifted, and those at which each axis's faces are kicked. The kicks begin a margin
// earlier where nothing lies before the tile, and end earlier where another tile has made them.
typedef struct {
    int from[MAX_DIMS], to[MAX_DIMS];
    int kick_from[MAX_DIMS], kick_to[MAX_DIMS];
} Tile;

struct TileKernels {
    int lanes;
    void (*load)(const Pass *pass, const Tile *tile);
    // Gives the outlets the present state.
    void (*save)(const Pass *pass, const Tile *tile);
    void (*step)(const Pass *pass, const Tile *tile, int level);
    // After a pass, adds up the lines of these receivers.
    void (*record)(const Pass *pass, int64_t first, int64_t end);
};

extern const TileKernels cpu_tiles_portable, cpu_tiles_avx2, cpu_tiles_avx512;

#endif
