// run_row calls any row operation by its number, and each back end wraps it in its own loop over rows. This
// file reads their list with its own definitions of ROW_OPERATION, and leaves that macro undefined.
#ifndef WAVEGEN_OPERATIONS_H
#define WAVEGEN_OPERATIONS_H

#include "kernels/solver/operations.def"
#undef ROW_OPERATION

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
enum {
#define ROW_OPERATION(name, Arguments) NUMBER_OF_##name,
#include "kernels/solver/operations.def"
#undef ROW_OPERATION
};

INLINE void run_row(Operation operation, const Batch *batch, Row row, const void *arguments) {
    switch (operation) {
#define ROW_OPERATION(name, Arguments)                                                                       \
    case NUMBER_OF_##name:                                                                                   \
        name##_row(batch, row, (const Arguments *)arguments);                                                \
        break;
#include "kernels/solver/operations.def"
#undef ROW_OPERATION
    }
}
// NOLINTEND(bugprone-macro-parentheses)

#endif
