// The transposes of matrices, which adjoints need.
#include "kernels/resample/matrix.h"

#include <stdlib.h>

// A matrix in the host's memory.
typedef struct {
    Matrix matrix;
    int width, block_count;
    NumberType precision;
} HostMatrix;

static int column_nodes(const void *context, int input, Node *nodes) {
    const HostMatrix *host = context;
    const Matrix *matrix = &host->matrix;
    if (!matrix->blocks) return nodes[0] = (Node){input - matrix->shift, 1}, 1;
    int count = 0;
    for (int b = 0; b < host->block_count; b++) {
        MatrixBlock block = matrix->blocks[b];
        int place = (input - block.first + matrix->inputs) % matrix->inputs, first = b * host->width;
        for (int o = 0; place < block.count && o < min_int(host->width, matrix->outputs - first); o++) {
            int64_t at = block.weights + (int64_t)place * host->width + o;
            nodes[count++] =
                (Node){first + o, host->precision == FLOAT64 ? ((const double *)matrix->weights)[at]
                                                             : ((const float *)matrix->weights)[at]};
        }
    }
    return count;
}

// NULL on failure, which stays in the queue.
static void *fetch(Queue *queue, const void *items, int64_t count, size_t size) {
    void *copy = queue_calloc(queue, count, size);
    if (copy && count) queue->device.backend->download(queue, copy, items, (size_t)count * size);
    if (queue->device.backend->finish(queue)) return copy;
    free(copy);
    return NULL;
}

Matrix matrix_transposed(Tables *tables, bool is_last_axis, const Matrix *matrix) {
    HostMatrix host = {*matrix, is_last_axis ? ROW_ALIGNMENT : PRODUCT_ROWS, .precision = tables->precision};
    host.block_count = (matrix->outputs + host.width - 1) / host.width;
    MatrixBlock *blocks = NULL;
    void *weights = NULL;
    if (matrix->blocks) blocks = fetch(tables->queue, matrix->blocks, host.block_count, sizeof *blocks);
    int64_t length = 0;
    for (int b = 0; blocks && b < host.block_count; b++) length += (int64_t)blocks[b].count * host.width;
    if (blocks) weights = fetch(tables->queue, matrix->weights, length, number_type_size(tables->precision));
    host.matrix.blocks = blocks;
    host.matrix.weights = weights;
    MatrixRule rule = {{matrix->outputs, false, END_ZERO, END_ZERO},
                       matrix->inputs,
                       matrix->outputs,
                       column_nodes,
                       &host,
                       .may_shift = !matrix->blocks};
    Matrix transposed = matrix_make(tables, is_last_axis, &rule);
    free(blocks);
    free(weights);
    return transposed;
}
