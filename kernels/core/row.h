// A row operation is written once for all devices. A CPU thread takes a whole row, and the compiler turns
// FOR_CELLS into vector code; on a GPU the lanes of a warp share the row, and cell z is always lane z % 32's.
#ifndef WAVEGEN_ROW_H
#define WAVEGEN_ROW_H

#include "kernels/core/operation.h"

// The solver's number type. A unit with row operations is compiled with REAL_BITS set to 32 or 64.
#if defined(REAL_BITS) && REAL_BITS == 64
typedef double real;
// The casts keep C++ from choosing an overload for integers, which a GPU lacks.
#define real_fma(a, b, c) fma((double)(a), (double)(b), (double)(c))
#define real_abs fabs
#define real_sqrt sqrt
#define real_exp exp_double
#else
typedef float real;
#define real_fma fmaf
#define real_abs fabsf
#define real_sqrt sqrtf
#define real_exp exp_float
#endif

typedef struct {
    int sample;
    int at[MAX_DIMS - 1]; // on the outer axes; at[1] is 0 in 2D
    int lane;
} Row;

// NOLINTBEGIN(bugprone-macro-parentheses): z is a name
#if defined(__CUDACC__) || defined(WAVEGEN_EMULATED_GPU)
#define FOR_CELLS(z, row, from, to) for (int z = (from) + (((row).lane - (from)) & 31); z < (to); z += 32)
#elif defined(__clang__)
#define FOR_CELLS(z, row, from, to) for (int z = ((void)(row), (from)); z < (to); z++)
#else
#define FOR_CELLS(z, row, from, to) _Pragma("GCC ivdep") for (int z = ((void)(row), (from)); z < (to); z++)
#endif
// NOLINTEND(bugprone-macro-parentheses)

#ifdef __CUDACC__
#define OPERATION INLINE
#else
#define OPERATION static __attribute__((noinline, unused))
#endif

INLINE int min_int(int a, int b) {
    return a < b ? a : b;
}

INLINE int max_int(int a, int b) {
    return a > b ? a : b;
}

// On a CPU, looking first keeps a team's threads from taking turns at one cache line. A GPU would wait for
// that load, while a warp's stores to one address leave as one.
INLINE void raise_flag(uint8_t *flag) {
#ifdef __CUDACC__
    *flag = 1;
#else
    if (!__atomic_load_n(flag, __ATOMIC_RELAXED)) __atomic_store_n(flag, 1, __ATOMIC_RELAXED);
#endif
}

INLINE real *view_row(const View *view, Row row) {
    return (real *)view->first + row.sample * view->sample_stride + row.at[0] * view->stride[0] +
           row.at[1] * view->stride[1];
}

// These two avoid indexing `at`, which would push a GPU's Row out of its registers.
INLINE int row_index(Row row, int axis) {
    return axis == 0 ? row.at[0] : row.at[1];
}

INLINE Row row_moved(Row row, int axis, int index) {
    row.at[0] = axis == 0 ? index : row.at[0];
    row.at[1] = axis == 0 ? row.at[1] : index;
    return row;
}

INLINE const Axis *last_axis(const Batch *batch) {
    return &batch->grid.axes[batch->grid.dims - 1];
}

#endif
