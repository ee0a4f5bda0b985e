// The CPU's transforms. FFTW is loaded on first use, so nothing else needs it to be installed.
#ifndef WAVEGEN_FFTW_H
#define WAVEGEN_FFTW_H

#include "kernels/core/backend.h"

bool cpu_fft_work_bytes(const Device *device, const FftShape *shape, size_t *bytes, Error *error);
void *cpu_fft_create(Queue *queue, const FftShape *shape);
void cpu_fft_destroy(Queue *queue, void *fft);
void cpu_fft_forward(Queue *queue, void *fft, void *values, void *modes);
void cpu_fft_inverse(Queue *queue, void *fft, void *modes, void *values);

#endif
