// The row operations, for the precision that REAL_BITS names. A warp takes a row.
#include "kernels/cuda/launch.cuh"
#include "kernels/solver/operations.h"

#include <type_traits>

#if REAL_BITS == 64
#define cuda_rows cuda_rows64
#else
#define cuda_rows cuda_rows32
#endif

namespace {

constexpr int ROWS_A_BLOCK = 4;

// A kernel for each operation, so that a light one does not pay for the registers of a heavy one. Asking for
// few blocks on a multiprocessor lets the compiler spend registers on early loads, which products need most.
template <Operation WHICH, typename Arguments, typename Real>
__global__ void __launch_bounds__(ROWS_A_BLOCK *WARP, std::is_same_v<Arguments, Product> ? 3 : 4)
    plain(const __grid_constant__ Batch batch, Rows rows, const __grid_constant__ Arguments arguments) {
    unsigned number = blockIdx.x * ROWS_A_BLOCK + threadIdx.x / WARP;
    unsigned line = number / rows.size[1], sample = line / rows.size[0];
    if (sample >= unsigned(rows.samples)) return;
    Row row = {int(sample), {int(line % rows.size[0]), int(number % rows.size[1])}, int(threadIdx.x % WARP)};
    run_row(WHICH, &batch, row, &arguments);
}

template <Operation WHICH, typename Arguments>
void launch_rows(Queue *queue, Launch shape, const Batch *batch, Rows rows, const void *arguments) {
    launch(queue, plain<WHICH, Arguments, real>, shape, *batch, rows,
           *static_cast<const Arguments *>(arguments));
}

} // namespace

void cuda_rows(Queue *queue, Operation operation, const Batch *batch, Rows rows, const void *arguments) {
    void (*const launchers[])(Queue *, Launch, const Batch *, Rows, const void *) = {
#define ROW_OPERATION(name, Arguments) launch_rows<NUMBER_OF_##name, Arguments>,
#include "kernels/solver/operations.def"
    };
    int64_t count = int64_t(rows.samples) * rows.size[0] * rows.size[1];
    if (count > UINT32_MAX) {
        error_write(&queue->error, ERROR_RUN, "the batch has more rows than a GPU kernel can count");
        return;
    }
    launchers[operation](queue, {divide_up(count, ROWS_A_BLOCK), ROWS_A_BLOCK}, batch, rows, arguments);
}
