// A barrier switches fibers for each thread, so this avoids swapcontext, which makes a system call.
#include "fiber.hpp"

#include "emulator.hpp"

#include <sys/mman.h>
#include <ucontext.h>

#define SWITCHES_STACKS __attribute__((noinline, no_sanitize("address", "thread")))

namespace emulator {

constexpr size_t STACK_BYTES = 128 << 10;
// Stacks that all begin alike would compete for the same few cache sets.
constexpr size_t STAGGER_BYTES = 320, STAGGERS = 64;

static void *scheduler[5];

SWITCHES_STACKS static void jump(void **to) {
    __builtin_longjmp(to, 1);
}

SWITCHES_STACKS static void transfer(void **from, void **to) {
    if (!__builtin_setjmp(from)) jump(to);
}

SWITCHES_STACKS static void enter(const ucontext_t *context) {
    if (!__builtin_setjmp(scheduler)) setcontext(context);
}

static void fiber_start(Fiber *fiber, void (*entry)()) {
    static size_t starts;
    static ucontext_t context;
    require(getcontext(&context) == 0, "getcontext failed");
    if (!fiber->stack) {
        void *stack = mmap(nullptr, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        require(stack != MAP_FAILED, "no memory for a thread's stack");
        fiber->stack = static_cast<char *>(stack);
    }
    context.uc_stack.ss_sp = fiber->stack;
    context.uc_stack.ss_size = STACK_BYTES - starts++ % STAGGERS * STAGGER_BYTES;
    makecontext(&context, entry, 0);
    fiber->started = true;
    enter(&context);
}

void fiber_resume(Fiber *fiber, void (*entry)()) {
    if (fiber->started)
        transfer(scheduler, fiber->resume_point);
    else
        fiber_start(fiber, entry);
}

void fiber_yield(Fiber *fiber) {
    transfer(fiber->resume_point, scheduler);
}

} // namespace emulator
