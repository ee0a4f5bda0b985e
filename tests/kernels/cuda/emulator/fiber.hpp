// Cooperative threads with stacks of their own.
#ifndef WAVEGEN_EMULATOR_FIBER_HPP
#define WAVEGEN_EMULATOR_FIBER_HPP

namespace emulator {

struct Fiber {
    void *resume_point[5];
    char *stack;
    bool started;
};

// Runs the fiber until it yields. One that has not started calls `entry`, which must never return.
void fiber_resume(Fiber *fiber, void (*entry)());
void fiber_yield(Fiber *fiber);

} // namespace emulator

#endif
