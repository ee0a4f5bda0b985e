// Estimates how the power of a caller's arrays is spread over wavenumbers. Each array is folded into a sketch
// of a few lines along each axis (kernels/render/sketch.h), and those are transformed. The result depends on
// a sample's values alone: not on their type, their device or their batch.
#ifndef WAVEGEN_SPECTRUM_H
#define WAVEGEN_SPECTRUM_H

#include "kernels/core/buffer.h"
#include "kernels/render/renderer.h"
#include "kernels/render/sketch.h"
#include "kernels/solver/given.h"

// One cell of all the lines. Two real lines make a complex one, whose powers at k and -k add up to theirs.
typedef struct {
    float real[SKETCH_LINES / 2], imaginary[SKETCH_LINES / 2];
} LineCells;

// The lines along one axis.
typedef struct {
    int64_t offset; // in an array's sketch
    int length;     // of their transform: a power of two
    int margin;     // points beyond each end
    double *taper;  // for those
    double weight;  // the sum of the window's squares
} Lines;

// Only one thread at a time may use it. Failures stay in its queues, until analyser_finish reports them.
typedef struct {
    Problem problem;
    double least; // spectra are right down to about this share of the norm
    Queue host, device;
    Buffer on_host, on_device;
    Lines axes[MAX_DIMS];
    int64_t sketch_size;         // of one array of one sample
    double *sketches[MAX_GIVEN]; // on the host; NULL for an array that was not read

    int longest; // of the transforms
    struct Twiddle *twiddles;
    LineCells *points;
    double *tails;

    // For analyser_render.
    Buffer canvas;
    Simulation rendering;
    Renderer renderer;
    View work;
    struct StartSizes *start_sizes;
} Analyser;

// ---- spectrum.c

// The power spectrum of a start with its velocity, or of a material.
typedef struct {
    int bins;
    // tails[n] is the power of the waves with over pi n / bins radians a cell along an axis, summed over the
    // axes. A start's is a share of all its power. A material's is that of its values over the middle of its
    // range, for one cell. NULL if the map is not given.
    const double *tails;
    bool is_bad; // a value is out of bounds or not finite
} PowerSpectrum;

// The arrays may lie on the host or on the device.
Analyser *analyser_create(const Problem *problem, const Device *device, double least, Error *error);
void analyser_destroy(Analyser *analyser);
bool analyser_finish(Analyser *analyser, Error *error);
// The spectrum of one of the sketched samples, counted from 0. It lasts until the next call.
PowerSpectrum analyser_spectrum(Analyser *analyser, int sample, MapNumber map);

// ---- sketching.c

// Sketches the first `count` samples of the arrays. Wait for that with analyser_finish.
void analyser_sketch(Analyser *analyser, const GivenArray arrays[MAX_GIVEN], int count);
// Sketches one sample's start again, allowing for its density and solids. `arrays` point at that sample.
void analyser_sketch_beside_jumps(Analyser *analyser, const GivenArray arrays[MAX_GIVEN], int sample);
// Gives the arrays of a book's one recipe. They last until the next call.
void analyser_render(Analyser *analyser, const RecipeBook *book, GivenArray arrays[MAX_GIVEN]);

#endif
