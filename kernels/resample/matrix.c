#include "kernels/resample/matrix.h"

#include <stdlib.h>

typedef struct {
    const MatrixRule *rule;
    int width; // of a block
    Node *nodes;
    int counts[ROW_ALIGNMENT];
    double *weights;
    int64_t length, capacity;
    bool is_shift; // each output so far is just the input `shift` places on
    int shift;
} MatrixBuilder;

// A lattice that wraps keeps its indices as they are, so that a block's inputs stay together.
static int list_nodes(MatrixBuilder *builder, int output, Node *nodes) {
    const MatrixRule *rule = builder->rule;
    int listed = rule->nodes(rule->context, output, nodes), count = 0;
    for (int n = 0; n < listed; n++) {
        Node folded = lattice_fold(&rule->source, nodes[n].index);
        Node node = {rule->source.low == END_WRAPS ? nodes[n].index : folded.index,
                     folded.weight * nodes[n].weight};
        if (node.weight != 0) nodes[count++] = node;
    }
    if (output == 0 && count) builder->shift = nodes[0].index;
    builder->is_shift &= count == 1 && nodes[0].weight == 1 && nodes[0].index == output + builder->shift &&
                         lattice_fold(&rule->source, nodes[0].index).index == nodes[0].index;
    return count;
}

static bool add_block(MatrixBuilder *builder, int first_output, MatrixBlock *block) {
    const MatrixRule *rule = builder->rule;
    int outputs = min_int(builder->width, rule->outputs - first_output),
        inputs = lattice_points(&rule->source);
    int low = INT32_MAX, high = INT32_MIN;
    for (int o = 0; o < outputs; o++) {
        Node *nodes = builder->nodes + (int64_t)o * rule->most_nodes;
        builder->counts[o] = list_nodes(builder, first_output + o, nodes);
        for (int n = 0; n < builder->counts[o]; n++) {
            low = min_int(low, nodes[n].index);
            high = max_int(high, nodes[n].index);
        }
    }
    if (low > high) return true;
    *block = (MatrixBlock){lattice_fold(&rule->source, low).index, min_int(high - low + 1, inputs),
                           builder->length};
    double *weights = LIST_APPEND(builder->weights, builder->length, builder->capacity,
                                  (int64_t)block->count * builder->width);
    if (!weights) return false;
    for (int o = 0; o < outputs; o++)
        for (int n = 0; n < builder->counts[o]; n++) {
            Node node = builder->nodes[(int64_t)o * rule->most_nodes + n];
            weights[(int64_t)((node.index - low) % inputs) * builder->width + o] += node.weight;
        }
    return true;
}

Matrix matrix_make(Tables *tables, bool is_last_axis, const MatrixRule *rule) {
    Queue *queue = tables->queue;
    MatrixBuilder builder = {rule, is_last_axis ? ROW_ALIGNMENT : PRODUCT_ROWS, .is_shift = rule->may_shift};
    int count = (rule->outputs + builder.width - 1) / builder.width;
    SCOPED(memory_free) MatrixBlock *blocks = queue_calloc(queue, count, sizeof *blocks);
    builder.nodes = queue_calloc(queue, (int64_t)builder.width * rule->most_nodes, sizeof(Node));
    for (int b = 0; blocks && builder.nodes && b < count && !queue_halted(queue); b++)
        if (!add_block(&builder, b * builder.width, &blocks[b])) (void)error_no_memory(&queue->error);
    Matrix matrix = {lattice_points(&rule->source), rule->outputs, .shift = builder.shift};
    if (!builder.is_shift && !queue_halted(queue)) {
        matrix.blocks = tables_add(tables, blocks, sizeof *blocks * (size_t)count);
        matrix.weights = tables_add_reals(tables, builder.weights, builder.length);
    }
    free(builder.nodes);
    free(builder.weights);
    return matrix;
}

// ---- Transposes, which adjoints need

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

// A failure stays in the queue.
static void *fetch(Queue *queue, const void *items, int64_t count, size_t size) {
    void *copy = queue_calloc(queue, count, size);
    queue_download(queue, copy, items, (size_t)count * size);
    (void)queue->device.backend->finish(queue);
    return copy;
}

Matrix matrix_transposed(Tables *tables, bool is_last_axis, const Matrix *matrix) {
    HostMatrix host = {*matrix, is_last_axis ? ROW_ALIGNMENT : PRODUCT_ROWS, .precision = tables->precision};
    host.block_count = (matrix->outputs + host.width - 1) / host.width;
    SCOPED(memory_free)
    MatrixBlock *blocks =
        matrix->blocks ? fetch(tables->queue, matrix->blocks, host.block_count, sizeof *blocks) : NULL;
    int64_t length = 0;
    for (int b = 0; blocks && b < host.block_count; b++) length += (int64_t)blocks[b].count * host.width;
    SCOPED(memory_free)
    void *weights =
        blocks ? fetch(tables->queue, matrix->weights, length, number_type_size(tables->precision)) : NULL;
    host.matrix.blocks = blocks, host.matrix.weights = weights;
    return matrix_make(tables, is_last_axis,
                       &(MatrixRule){lattice_of_list(matrix->outputs), matrix->inputs, matrix->outputs,
                                     column_nodes, &host, .may_shift = !blocks});
}

// ---- Products

Scratch scratch_take(Arena *arena, int dims, const int sizes[MAX_DIMS]) {
    Scratch scratch = {0};
    for (int a = 0; a < dims - 1; a++)
        scratch.arrays[a] = arena_view(arena, dims, sizes, odd_pitch(sizes[dims - 1]));
    return scratch;
}

static void multiply(Simulation *simulation, int dims, const int sizes[MAX_DIMS], int axis, Product product) {
    bool is_last = axis == dims - 1;
    Rows rows = box_rows(simulation->batch.samples, dims, sizes);
    product.axis = is_last ? dims - 2 : axis;
    product.breadth = sizes[is_last ? dims - 2 : dims - 1];
    rows.size[product.axis] = (rows.size[product.axis] + PRODUCT_ROWS - 1) / PRODUCT_ROWS;
    simulation_run(simulation, is_last ? multiply_along_operation : multiply_across_operation, rows,
                   &product);
}

View transform_view(Simulation *simulation, const Transform *transform, const Scratch *scratch, View source,
                    View target) {
    int dims = transform->dims, sizes[MAX_DIMS] = {0}, left = 0;
    for (int a = 0; a < dims; a++) {
        const Matrix *matrix = &transform->axes[a];
        sizes[a] = matrix->blocks ? matrix->inputs : matrix->outputs;
        left += matrix->blocks != NULL;
        if (!matrix->blocks)
            source = view_shifted(source, matrix->shift * (a == dims - 1 ? 1 : source.stride[a]),
                                  simulation->batch.grid.precision);
    }
    // The last axis has the widest blocks, so it takes its turn while the array is at its smallest.
    bool grows = transform->axes[0].outputs > transform->axes[0].inputs;
    for (int turn = 0; turn < dims; turn++) {
        int a = grows ? dims - 1 - turn : turn;
        if (!transform->axes[a].blocks) continue;
        View result = --left ? scratch->arrays[left - 1] : target;
        sizes[a] = transform->axes[a].outputs;
        multiply(simulation, dims, sizes, a, (Product){transform->axes[a], source, result});
        source = result;
    }
    return source;
}

void transform_into(Simulation *simulation, const Transform *transform, const Scratch *scratch, View source,
                    View target) {
    View result = transform_view(simulation, transform, scratch, source, target);
    int dims = transform->dims, sizes[MAX_DIMS] = {0};
    for (int a = 0; a < dims; a++) sizes[a] = transform->axes[a].outputs;
    if (result.first != target.first)
        RUN(simulation, combine, box_rows(simulation->batch.samples, dims, sizes), target, sizes[dims - 1],
            .y = result, .y_weight = 1);
}
