CUDA_OBJECTS := $(call objects,kernels/cuda/absent.c)
CUDA_LIBS :=
