// The spectral engine: one forward transform a sample, and one inverse for each stored component and frame.
#ifndef WAVEGEN_SPECTRAL_H
#define WAVEGEN_SPECTRAL_H

#include "kernels/core/equation.h"
#include "kernels/spectral/modes.h"

enum { MAX_MODE_TABLES = 64 };

typedef struct {
    Spectrum spectrum;
    FftShape shape;
    void *fft;
    View box, modes;
    View tables[MAX_MODE_TABLES];
    int64_t table_steps[MAX_MODE_TABLES]; // what each was made for, or 0
    double table_value;                   // likewise, of the equation's table_map
    int table_count;
} Spectral;

// What the device's FFT library takes for one solver, beside the arrays that are laid out here.
bool spectral_work_bytes(const Problem *problem, const Device *device, size_t *bytes, Error *error);

// The cells of the periodic box, which holds the domain and its mirror images.
double spectral_box_cells(const Problem *problem);

// Whether FFT_BLUESTEIN changes how a CPU transforms that box.
bool spectral_suits_bluestein(const Problem *problem);

void spectral_lay_out(Spectral *spectral, const Problem *problem, const Backend *backend, Arena *arena);
void spectral_open(Spectral *spectral, Queue *queue, const Problem *problem);
void spectral_close(Spectral *spectral, Queue *queue);

// Transforms the rendered initial fields. `first` is the host's copy of the batch's first recipe.
void spectral_start(Spectral *spectral, Simulation *simulation, const Recipe *first);
// One of Batch.fields at the cells and at the simulation's step; good until the next call.
View spectral_field(Spectral *spectral, Simulation *simulation, int component);

#endif
