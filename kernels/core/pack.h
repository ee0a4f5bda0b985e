// A pack is the cells of a row that one thread works on at once: a vector on a CPU, and one cell on a GPU.
// Code that is written in packs gives the same bits on both. Rows are padded, so the last pack may reach past
// the end.
#ifndef WAVEGEN_PACK_H
#define WAVEGEN_PACK_H

#include "kernels/core/row.h"

// NOLINTBEGIN(bugprone-macro-parentheses): z is a name
#if defined(__CUDACC__) || defined(WAVEGEN_EMULATED_GPU)

typedef real Pack, LoosePack;
#define PACK_CELLS 1
#define PACK_GAP 32 // cells from one pack of a thread to its next
#define PACK_CELL(pack, cell) (pack)
#define FOR_PACKS(z, row, cells) FOR_CELLS (z, row, 0, cells)
#define pack_all(value) ((real)(value))
#define pack_fma real_fma

#else

#ifndef VECTOR_BYTES
#define VECTOR_BYTES 16
#endif
#ifdef __FMA__
#include <immintrin.h>
#endif

typedef real Pack __attribute__((vector_size(VECTOR_BYTES)));
typedef real LoosePack __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(real)), may_alias));
#define PACK_CELLS ((int)(VECTOR_BYTES / sizeof(real)))
#define PACK_GAP PACK_CELLS
#define PACK_CELL(pack, cell) (pack)[cell]
#define FOR_PACKS(z, row, cells) for (int z = ((void)(row), 0); z < (cells); z += PACK_CELLS)

// Subtracting 0 changes no value, so the compiler leaves it out.
INLINE Pack pack_all(real value) {
    return value - (Pack){0};
}

INLINE Pack pack_fma(Pack a, Pack b, Pack c) {
#if VECTOR_BYTES == 64 && REAL_BITS == 64
    return _mm512_fmadd_pd(a, b, c);
#elif VECTOR_BYTES == 64
    return _mm512_fmadd_ps(a, b, c);
#elif VECTOR_BYTES == 32 && REAL_BITS == 64
    return _mm256_fmadd_pd(a, b, c);
#elif VECTOR_BYTES == 32
    return _mm256_fmadd_ps(a, b, c);
#else
    for (int cell = 0; cell < PACK_CELLS; cell++) c[cell] = real_fma(a[cell], b[cell], c[cell]);
    return c;
#endif
}

#endif
// NOLINTEND(bugprone-macro-parentheses)

// UNROLLED is for a loop whose length is a small constant where speed matters. OVERLAPPED is for a long one
// without stores, so that a GPU waits for several turns' loads at once.
#ifdef __CUDACC__
#define UNROLLED _Pragma("unroll")
#define OVERLAPPED _Pragma("unroll 8")
#else
#define UNROLLED
#define OVERLAPPED
#endif
#if !defined(__CUDACC__) && !defined(__clang__) && !defined(WAVEGEN_EMULATED_GPU) && !defined(ROLLED_LOOPS)
#undef UNROLLED
#define UNROLLED _Pragma("GCC unroll 24")
#endif

INLINE Pack pack_load(const real *first) {
    return *(const LoosePack *)first;
}

INLINE void pack_store(real *first, Pack value) {
    *(LoosePack *)first = value;
}

// For a loop that walks through more arrays at once than a CPU follows by itself: asks for a later pack.
INLINE void pack_prefetch(const real *at) {
#if defined(__CUDACC__) || defined(WAVEGEN_EMULATED_GPU)
    (void)at;
#else
    __builtin_prefetch(at + (ptrdiff_t)2 * PACK_CELLS);
#endif
}

#endif
