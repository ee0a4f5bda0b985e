// A Solver's plans, and the slots that run them. Each is made on first use.
#ifndef WAVEGEN_RUN_VARIANTS_H
#define WAVEGEN_RUN_VARIANTS_H

#include "generator/calls/call.h"
#include "generator/plan/array_class.h"

// What decides a sample's slots.
typedef struct {
    ArrayClass arrays;
    bool moves;       // the call has a velocity
    int most_samples; // of a call with too few to go round the CPU's threads, which then share them; else 0
} VariantKey;

typedef struct Variant {
    VariantKey key;
    Ensemble ensemble; // a shallow copy, with the key's problem and plan
    Fleet fleet;
    CallSlot *slots; // each makes its solver on first use
    Error refusal;   // why the class has no plan; then there are no slots
    struct Variant *next;
} Variant;

typedef struct {
    FleetOptions options;
    Variant *first;         // for large batches from rest, in the ensemble's own class
    LabelError label_error; // the largest of any plan so far
} Variants;

// The ensemble has the plan of these arrays, and the options name one device. The ensemble and their listener
// must outlive the variants. Close them even if this fails.
bool variants_open(Variants *variants, const Ensemble *ensemble, ArrayClass arrays,
                   const FleetOptions *options, Error *error);
void variants_close(Variants *variants);

// For a call of `count` samples. NULL on failure, which is ERROR_USAGE where the tolerance cannot be met.
Variant *variants_find(Variants *variants, ArrayClass arrays, bool moves, int count, const int *stop,
                       Error *error);
// Slots of one number belong to one thread. It frees its others first, if they and this one would take more
// than its share of the memory.
CallSlot *variants_slot(const Variants *variants, Variant *variant, int number);

#endif
