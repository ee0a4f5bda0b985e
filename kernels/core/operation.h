// Work on a device is a sequence of row operations, each written once for all devices (row.h).
//
// The operation `kick` is a function kick_row(const Batch *, Row, const Kick *), and a line
//     ROW_OPERATION(kick, Kick)
// in its folder's operations.def. Including that file declares it; the back ends read the same lines to build
// their tables. The host then calls RUN(simulation, kick, rows, .axis = 0).
#ifndef WAVEGEN_OPERATION_H
#define WAVEGEN_OPERATION_H

#include "kernels/core/backend.h"

// A batch, and where it is solved.
typedef struct {
    Queue *queue;
    const Problem *problem;
    Batch batch;
} Simulation;

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#define ROW_OPERATION(name, Arguments)                                                                       \
    extern const Operation name##_operation;                                                                 \
    typedef Arguments name##_arguments;

#define RUN(simulation, name, rows, ...)                                                                     \
    simulation_run(simulation, name##_operation, rows, &(name##_arguments){__VA_ARGS__})
// NOLINTEND(bugprone-macro-parentheses)

static inline void simulation_run(Simulation *simulation, Operation operation, Rows rows,
                                  const void *arguments) {
    Queue *queue = simulation->queue;
    if (!queue_halted(queue))
        queue->device.backend->run(queue, operation, &simulation->batch, rows, arguments);
}

#endif
