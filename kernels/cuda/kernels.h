// What the .cu files offer to the back end.
#ifndef WAVEGEN_CUDA_KERNELS_H
#define WAVEGEN_CUDA_KERNELS_H

#include "kernels/steps/stepper.h"

extern const Stepper cuda_resident, cuda_marching;

void cuda_rows32(Queue *queue, Operation operation, const Batch *batch, Rows rows, const void *arguments);
void cuda_rows64(Queue *queue, Operation operation, const Batch *batch, Rows rows, const void *arguments);

#endif
