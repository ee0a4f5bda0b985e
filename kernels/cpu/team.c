#include "kernels/cpu/team.h"

#include "kernels/core/threads.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#if defined(__x86_64__)
#include <xmmintrin.h>
typedef unsigned FloatMode;
enum { FLUSH_DENORMALS = 0x8040 };
#define get_float_mode _mm_getcsr
#define set_float_mode _mm_setcsr
#elif defined(__aarch64__)
typedef uint64_t FloatMode;
enum { FLUSH_DENORMALS = 1 << 24 };

static FloatMode get_float_mode(void) {
    FloatMode mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}

static void set_float_mode(FloatMode mode) {
    __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory");
}
#else
#error "wavegen needs x86-64 or 64-bit Arm, where it can flush denormals as a GPU does"
#endif

// A step often takes less time than sleeping and waking, so a member yields this many times before it sleeps.
enum { YIELDS_BEFORE_SLEEP = 2000 };

struct Team {
    int size;
    ThreadGroup helpers; // members 1 and up
    pthread_mutex_t lock;
    pthread_cond_t changed;
    atomic_long started, finished; // counts of the rounds begun, and of the parts that helpers have done
    TeamWork *work;                // NULL tells the helpers to return
    void *context;
    NumberType precision;
};

static void wait_for(Team *team, atomic_long *counter, long value) {
    for (int i = 0; i < YIELDS_BEFORE_SLEEP; i++) {
        if (atomic_load(counter) >= value) return;
        sched_yield();
    }
    pthread_mutex_lock(&team->lock);
    while (atomic_load(counter) < value) pthread_cond_wait(&team->changed, &team->lock);
    pthread_mutex_unlock(&team->lock);
}

static void count_up(Team *team, atomic_long *counter) {
    pthread_mutex_lock(&team->lock);
    atomic_fetch_add(counter, 1);
    pthread_cond_broadcast(&team->changed);
    pthread_mutex_unlock(&team->lock);
}

static void do_part(Team *team, int member) {
    FloatMode mode = get_float_mode();
    set_float_mode(team->precision == FLOAT32 ? mode | FLUSH_DENORMALS : mode & ~(FloatMode)FLUSH_DENORMALS);
    team->work(team->context, member, team->size);
    set_float_mode(mode);
}

static void serve(void *context, int helper) {
    Team *team = context;
    for (long round = 1;; round++) {
        wait_for(team, &team->started, round);
        if (!team->work) return;
        do_part(team, helper + 1);
        count_up(team, &team->finished);
    }
}

Team *team_create(int members, Error *error) {
    Team *team = malloc(sizeof *team);
    if (!team) {
        (void)error_no_memory(error);
        return NULL;
    }
    *team = (Team){.size = members > 1 ? members : 1,
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .changed = PTHREAD_COND_INITIALIZER};
    if (threads_start(&team->helpers, team->size - 1, serve, team)) return team;
    threads_fail(error, "use fewer --threads");
    team_destroy(team);
    return NULL;
}

void team_destroy(Team *team) {
    if (!team) return;
    team->work = NULL;
    count_up(team, &team->started);
    threads_join(&team->helpers);
    free(team);
}

int team_size(const Team *team) {
    return team->size;
}

void team_run(Team *team, NumberType precision, TeamWork *work, void *context) {
    team->work = work;
    team->context = context;
    team->precision = precision;
    if (team->size > 1) count_up(team, &team->started);
    do_part(team, 0);
    if (team->size > 1) wait_for(team, &team->finished, atomic_load(&team->started) * (team->size - 1));
}
