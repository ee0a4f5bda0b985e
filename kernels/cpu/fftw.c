#include "kernels/cpu/fftw.h"

#include "kernels/core/process_lock.h"
#include "kernels/cpu/bluestein.h"
#include "kernels/cpu/team.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

// FFTW_ESTIMATE: a plan chosen by timing would give other bits from run to run.
enum { ESTIMATE = 1 << 6 };

typedef void *Planner(int rank, const int *sizes, void *in, void *out, unsigned flags);
typedef void *LinePlanner(int length, void *in, void *out, int sign, unsigned flags);

typedef struct {
    NumberType precision;
    void (*destroy)(void *plan);
    // Either FFTW transforms the whole box,
    void *plans[DIRECTIONS];
    FftExecutor *execute[DIRECTIONS];
    // or these passes do, and give it one line at a time.
    const BluesteinPasses *passes;
    Bluestein bluestein;
    void *work;
} Fft;

static void *find(void *library, NumberType precision, const char *name) {
    char symbol[64];
    if (snprintf(symbol, sizeof symbol, "fftw%s_%s", precision == FLOAT32 ? "f" : "", name) < 0) return NULL;
    return dlsym(library, symbol);
}

static bool plan_box(Fft *fft, void *library, const FftShape *shape, void *in, void *out) {
    static const char *const planners[] = {"plan_dft_r2c", "plan_dft_c2r"}, *const executors[] = {
                                                                                "execute_dft_r2c",
                                                                                "execute_dft_c2r"};
    for (int d = 0; d < DIRECTIONS; d++) {
        Planner *planner = (Planner *)find(library, shape->precision, planners[d]);
        fft->execute[d] = (FftExecutor *)find(library, shape->precision, executors[d]);
        if (!planner || !fft->execute[d]) return false;
        fft->plans[d] = planner(shape->dims, shape->size, in, out, ESTIMATE);
    }
    return fft->plans[FORWARD] && fft->plans[INVERSE];
}

static bool plan_lines(Fft *fft, void *library, void *in, void *out) {
    Bluestein *bluestein = &fft->bluestein;
    LinePlanner *planner = (LinePlanner *)find(library, fft->precision, "plan_dft_1d");
    bluestein->execute = (FftExecutor *)find(library, fft->precision, "execute_dft");
    if (!planner || !bluestein->execute) return false;
    for (FftAxis *axis = bluestein->axes; axis < bluestein->axes + bluestein->dims; axis++)
        for (int d = 0; d < DIRECTIONS; d++) {
            axis->plans[d] = planner(axis->planned_length, in, out, d == FORWARD ? -1 : 1, ESTIMATE);
            if (!axis->plans[d]) return false;
        }
    return true;
}

// 0 if FFTW transforms the whole box.
static size_t work_bytes(const FftShape *shape) {
    for (int a = 0; a < shape->dims; a++)
        if (shape->by_chirp[a]) return bluestein_lay_out(&(Bluestein){0}, shape, NULL);
    return 0;
}

bool cpu_fft_work_bytes(const Device *device, const FftShape *shape, size_t *bytes, Error *error) {
    (void)device;
    (void)error;
    *bytes = work_bytes(shape);
    return true;
}

static bool make_plans(Fft *fft, void *library, const FftShape *shape) {
    // Estimating reads neither array; it only notes that they differ, and how they are aligned.
    _Alignas(64) char stand_ins[2][64] = {{0}};
    fft->precision = shape->precision;
    fft->destroy = (void (*)(void *))find(library, shape->precision, "destroy_plan");
    if (!fft->destroy) return false;
    size_t bytes = work_bytes(shape);
    if (!bytes) return plan_box(fft, library, shape, stand_ins[0], stand_ins[1]);
    fft->passes = shape->precision == FLOAT32 ? &bluestein_passes32 : &bluestein_passes64;
    fft->work = aligned_alloc(64, bytes);
    return fft->work && bluestein_lay_out(&fft->bluestein, shape, fft->work) == bytes &&
           plan_lines(fft, library, stand_ins[0], stand_ins[1]);
}

// By the team, so that the caller's float mode cannot change the tables.
static void prepare(void *context, int member, int members) {
    (void)members;
    const Fft *fft = context;
    if (member == 0) fft->passes->prepare(&fft->bluestein);
}

// FFTW's planner is one for the whole process, and not thread-safe. Nor may a fork find it half loaded.
void *cpu_fft_create(Queue *queue, const FftShape *shape) {
    const char *name = shape->precision == FLOAT32 ? "libfftw3f.so.3" : "libfftw3.so.3";
    process_lock(LOCK_FFT);
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL); // it stays loaded: its planner remembers things
    if (!library) {
        error_write(&queue->error, ERROR_RUN,
                    "the spectral engine needs FFTW on a CPU: %s; install FFTW 3 or load its module, or use "
                    "solver.engine \"stencil\"",
                    dlerror());
        process_unlock(LOCK_FFT);
        return NULL;
    }
    Fft *fft = calloc(1, sizeof *fft);
    bool planned = fft && make_plans(fft, library, shape);
    process_unlock(LOCK_FFT);
    if (planned) {
        if (fft->passes) team_run(queue->state, fft->precision, prepare, fft);
        return fft;
    }
    error_write(&queue->error, ERROR_RUN, "%s could not plan the transform; try a smaller grid", name);
    if (fft) cpu_fft_destroy(queue, fft);
    return NULL;
}

void cpu_fft_destroy(Queue *queue, void *fft) {
    (void)queue;
    Fft *own = fft;
    process_lock(LOCK_FFT);
    for (int d = 0; d < DIRECTIONS; d++) {
        if (own->plans[d]) own->destroy(own->plans[d]);
        for (int a = 0; a < own->bluestein.dims; a++)
            if (own->bluestein.axes[a].plans[d]) own->destroy(own->bluestein.axes[a].plans[d]);
    }
    process_unlock(LOCK_FFT);
    free(own->work);
    free(own);
}

typedef struct {
    const Fft *fft;
    Direction direction;
    void *in, *out;
} Transform;

// One member does it all, since splitting a transform could change its bits; the team sets the float mode.
static void execute(void *context, int member, int members) {
    (void)members;
    const Transform *job = context;
    const Fft *fft = job->fft;
    if (member != 0) return;
    if (fft->passes)
        fft->passes->transform[job->direction](&fft->bluestein, job->in, job->out);
    else
        fft->execute[job->direction](fft->plans[job->direction], job->in, job->out);
}

void cpu_fft_forward(Queue *queue, void *fft, void *values, void *modes) {
    team_run(queue->state, ((Fft *)fft)->precision, execute, &(Transform){fft, FORWARD, values, modes});
}

void cpu_fft_inverse(Queue *queue, void *fft, void *modes, void *values) {
    team_run(queue->state, ((Fft *)fft)->precision, execute, &(Transform){fft, INVERSE, modes, values});
}
