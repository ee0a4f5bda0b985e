// The row operations for one precision and one instruction set; the build names it VARIANT.
#include "kernels/cpu/variants.h"
#include "kernels/solver/operations.h"

void VARIANT(Operation operation, const Batch *batch, Rows rows, const void *arguments, int64_t first,
             int64_t end) {
    int64_t line = first / rows.size[1];
    Row row = {(int)(line / rows.size[0]), {(int)(line % rows.size[0]), (int)(first % rows.size[1])}, 0};
    for (int64_t n = first; n < end; n++) {
        run_row(operation, batch, row, arguments);
        if (++row.at[1] < rows.size[1]) continue;
        row.at[1] = 0;
        if (++row.at[0] < rows.size[0]) continue;
        row.at[0] = 0;
        row.sample++;
    }
}
