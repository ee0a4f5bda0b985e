// A Solver's plans, one for each class of arrays, and the workers that run them. Each is made on first use.
#ifndef WAVEGEN_PLAN_CACHE_H
#define WAVEGEN_PLAN_CACHE_H

#include "generator/plan/array_class.h"
#include "generator/run/worker.h"

// What decides a sample's workers.
typedef struct {
    ArrayClass arrays;
    bool moves;       // the call has a velocity
    unsigned varying; // bit m for each uniform material m that is solved cell by cell, for its gradient
    int samples;      // of the call
    bool has_gradients;
} PlanKey;

// With gradients a worker takes up to this many times its usual memory, besides its snapshots.
enum { GRADIENT_MEMORY = 4 };

typedef struct PlanCache PlanCache;

// The ensemble has the plan of these arrays, and the options name one device. The ensemble, the options'
// listener and `stop` must outlive the cache.
PlanCache *plan_cache_create(const Ensemble *ensemble, ArrayClass arrays, const HardwareOptions *options,
                             const int *stop, Error *error);
void plan_cache_destroy(PlanCache *cache);

// The hardware that was chosen for the first plan.
const Hardware *plan_cache_hardware(const PlanCache *cache);
// The largest error of any plan so far. Ask only between calls.
const LabelError *plan_cache_label_error(const PlanCache *cache);

// From any thread. Waits until a worker and its memory are free. NULL on failure, which is ERROR_USAGE where
// no plan meets the tolerance.
Worker *plan_cache_borrow(PlanCache *cache, PlanKey key, Error *error);
void plan_cache_return(PlanCache *cache, Worker *worker);

#endif
