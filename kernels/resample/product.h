// The product of a matrix with an array along one of its axes, and sums of arrays cell by cell.
//
// A matrix is stored in blocks of outputs. Each block holds only the inputs that it uses, so one form serves
// interpolation, which is banded, and transforms, which are dense. Each output is one chain of multiply-adds
// in the order of its block's inputs.
#ifndef WAVEGEN_PRODUCT_H
#define WAVEGEN_PRODUCT_H

#include "kernels/core/pack.h"

// An operation's row makes PRODUCT_ROWS rows of the target. That is also the size of a block on an outer
// axis, while on the last axis a block has ROW_ALIGNMENT outputs.
enum { PRODUCT_ROWS = 8 };

typedef struct {
    int first, count; // its inputs; they wrap round after the matrix's last
    int64_t weights;  // where its [input][output] begins
} MatrixBlock;

typedef struct {
    int inputs, outputs;
    const MatrixBlock *blocks; // NULL if output i is just input i + shift
    const void *weights;
    int shift;
} Matrix;

typedef struct {
    Matrix matrix;
    View source, target;
    int axis;    // the matrix's, if it is an outer one; else the outer axis whose rows are taken together
    int breadth; // of the array: along the last axis if the matrix's is an outer one, and else along `axis`
} Product;

// Each loaded weight serves PACKS_AT_ONCE packs of a row, and the registers hold ROWS_AT_ONCE such rows.
enum {
    PACKS_AT_ONCE = sizeof(Pack) == 16 ? 1 : 3,
    ROWS_AT_ONCE = PRODUCT_ROWS / (sizeof(Pack) == 32 ? 2 : 1)
};

// Makes `rows` of a block's rows, from row `skipped` on.
INLINE void multiply_packs(Row row, const Product *product, int z, int packs, int skipped, int rows) {
    const Matrix *matrix = &product->matrix;
    int axis = product->axis, first = row_index(row, axis) * PRODUCT_ROWS + skipped;
    MatrixBlock block = matrix->blocks[row_index(row, axis)];
    const real *source = view_row(&product->source, row_moved(row, axis, 0)) + z;
    const real *weights =
        (const real *)__builtin_assume_aligned((const real *)matrix->weights + block.weights + skipped, 16);
    int64_t stride = axis ? product->source.stride[1] : product->source.stride[0];
    int64_t offsets[PACKS_AT_ONCE]; // a GPU's lanes that would pass the row's end repeat its last cell
    UNROLLED for (int p = 0; p < packs; p++) offsets[p] =
        PACK_CELLS > 1 ? p * PACK_GAP : min_int(p * PACK_GAP, product->breadth - 1 - z);
    Pack sums[PRODUCT_ROWS][PACKS_AT_ONCE];
    UNROLLED for (int n = 0; n < rows * packs; n++) sums[n / packs][n % packs] = pack_all(0);
    for (int64_t input = block.first, left = block.count; left > 0; input = 0) {
        int64_t end = input + left < matrix->inputs ? input + left : matrix->inputs;
        left -= end - input;
        OVERLAPPED for (; input < end; input++, weights += PRODUCT_ROWS) {
            Pack values[PACKS_AT_ONCE];
            UNROLLED for (int64_t p = 0; p < packs; p++) values[p] =
                pack_load(source + input * stride + offsets[p]);
            UNROLLED for (int n = 0; n < rows * packs; n++) sums[n / packs][n % packs] =
                pack_fma(pack_all(weights[n / packs]), values[n % packs], sums[n / packs][n % packs]);
        }
    }
    real *target = view_row(&product->target, row_moved(row, axis, first)) + z;
    stride = axis ? product->target.stride[1] : product->target.stride[0];
    int wanted = matrix->outputs - first;
    UNROLLED for (int64_t n = 0; n < (int64_t)rows * packs; n++) if (n / packs < wanted)
        pack_store(target + n / packs * stride + offsets[n % packs], sums[n / packs][n % packs]);
}

OPERATION void multiply_across_row(const Batch *batch, Row row, const Product *product) {
    (void)batch;
    int wide = PACKS_AT_ONCE * PACK_GAP, done = 0;
    for (; PACKS_AT_ONCE > 1 && done + wide - PACK_GAP < product->breadth; done += wide)
        for (int skipped = 0; skipped < PRODUCT_ROWS; skipped += ROWS_AT_ONCE)
            multiply_packs(row, product, done + row.lane, PACKS_AT_ONCE, skipped, ROWS_AT_ONCE);
    FOR_PACKS (z, row, product->breadth - done) multiply_packs(row, product, done + z, 1, 0, PRODUCT_ROWS);
}

OPERATION void multiply_along_row(const Batch *batch, Row row, const Product *product) {
    (void)batch;
    const Matrix *matrix = &product->matrix;
    int axis = product->axis, first = row_index(row, axis) * PRODUCT_ROWS;
    int rows = min_int(PRODUCT_ROWS, product->breadth - first);
    const real *sources[PRODUCT_ROWS];
    UNROLLED for (int r = 0; r < PRODUCT_ROWS; r++) sources[r] =
        view_row(&product->source, row_moved(row, axis, first + min_int(r, rows - 1)));
    real *target = view_row(&product->target, row_moved(row, axis, first));
    int64_t target_stride = axis ? product->target.stride[1] : product->target.stride[0];
    FOR_PACKS (z, row, matrix->outputs) {
        MatrixBlock block = matrix->blocks[z / ROW_ALIGNMENT];
        Pack sums[PRODUCT_ROWS];
        UNROLLED for (int r = 0; r < PRODUCT_ROWS; r++) sums[r] = pack_all(0);
        const real *weights = (const real *)matrix->weights + block.weights + z % ROW_ALIGNMENT;
        for (int64_t input = block.first, left = block.count; left > 0; input = 0) {
            int64_t end = input + left < matrix->inputs ? input + left : matrix->inputs;
            left -= end - input;
            OVERLAPPED for (; input < end; input++, weights += ROW_ALIGNMENT) {
                Pack factors = pack_load(weights);
                UNROLLED for (int r = 0; r < PRODUCT_ROWS; r++) sums[r] =
                    pack_fma(factors, pack_all(sources[r][input]), sums[r]);
            }
        }
        UNROLLED for (int r = 0; r < PRODUCT_ROWS; r++) if (r < rows)
            pack_store(target + r * target_stride + z, sums[r]);
    }
}

// target = x_weight x + y_weight coefficient y. An array without a `first` is left out.
typedef struct {
    View target;
    int cells; // of a row
    View x;
    double x_weight;
    View y;
    double y_weight;
    View coefficient;
    // With a `power` of 1 or -1, y_weight is also multiplied or divided by the sample's lowest value of
    // `map`.
    MapNumber map;
    int power;
} Combination;

OPERATION void combine_row(const Batch *batch, Row row, const Combination *job) {
    double unit = job->power ? batch->recipes[row.sample].maps[job->map].low : 1;
    Pack x_weight = pack_all((real)job->x_weight);
    Pack y_weight = pack_all((real)(job->power < 0 ? job->y_weight / unit : job->y_weight * unit));
    const real *x = job->x.first ? view_row(&job->x, row) : NULL, *y = view_row(&job->y, row);
    const real *coefficient = job->coefficient.first ? view_row(&job->coefficient, row) : NULL;
    real *target = view_row(&job->target, row);
    FOR_PACKS (z, row, job->cells) {
        Pack term = (coefficient ? y_weight * pack_load(coefficient + z) : y_weight) * pack_load(y + z);
        pack_store(target + z, x ? pack_fma(x_weight, pack_load(x + z), term) : term);
    }
}

#endif
