// All row operations behind one call, which each back end wraps in its own loop over rows. Reading their list
// again leaves ROW_OPERATION undefined.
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
