#include "generator/calls/variants.h"

#include "generator/plan/planner.h"

#include <stdlib.h>

#define USABLE_MEMORY 0.5 // of what is free, unless the options say

enum { LEAST_SHARED_CELLS = 1 << 15 };

static bool open_slots(const Variants *variants, Variant *variant, Error *error) {
    Ensemble *ensemble = &variant->ensemble;
    ensemble->reads_files = true; // so that room is left for cells
    if (variant->key.moves) ensemble->problem = problem_with_given_motion(&ensemble->problem);
    FleetOptions options = variants->options;
    options.samples = variant->key.most_samples;
    if (!fleet_plan(&variant->fleet, ensemble, &options, error)) return false;
    variant->slots = calloc((size_t)variant->fleet.slot_count, sizeof *variant->slots);
    return variant->slots || error_no_memory(error);
}

bool variants_open(Variants *variants, const Ensemble *ensemble, ArrayClass arrays,
                   const FleetOptions *options, Error *error) {
    Variant *first = calloc(1, sizeof *first);
    *variants = (Variants){*options, first, ensemble->label_error};
    if (!first) return error_no_memory(error);
    first->key.arrays = arrays;
    first->ensemble = *ensemble;
    if (!open_slots(variants, first, error)) return false;
    variants->options.device = first->fleet.setups[0].device.label;
    return true;
}

void variants_close(Variants *variants) {
    while (variants->first) {
        Variant *variant = variants->first;
        variants->first = variant->next;
        for (int s = 0; variant->slots && s < variant->fleet.slot_count; s++)
            call_slot_clear(&variant->slots[s], &variant->fleet);
        free(variant->slots);
        free(variant);
    }
}

// A refusal is kept, as finding it out takes long.
static bool make_plan(Variants *variants, Variant *variant, const int *stop, Error *error) {
    Ensemble planned = variant->ensemble;
    if (variant->key.arrays.moves) planned.problem = problem_with_given_motion(&planned.problem);
    PlanOptions options = {variants->options.threads, stop, .arrays = variant->key.arrays};
    if (!plan_ensemble(&planned, options, error)) {
        variant->refusal = *error;
        return error->kind == ERROR_USAGE;
    }
    if (planned.label_error.mean > variants->label_error.mean) variants->label_error = planned.label_error;
    return ensemble_adopt_plan(&variant->ensemble, &planned.problem.plan, &planned.label_error, error);
}

static Variant *find_or_add(Variants *variants, VariantKey key, const int *stop, Error *error) {
    const Variant *first = variants->first;
    const Variant *same_class = NULL;
    if (!first) return (void)error_set(error, ERROR_USAGE, "the solver is closed"), NULL;
    Variant **end = &variants->first;
    for (; *end; end = &(*end)->next) {
        if (!array_class_equals((*end)->key.arrays, key.arrays)) continue;
        same_class = *end;
        if (!same_class->slots ||
            (same_class->key.moves == key.moves && same_class->key.most_samples == key.most_samples))
            return *end;
    }
    Variant *variant = calloc(1, sizeof *variant);
    if (!variant) return (void)error_no_memory(error), NULL;
    variant->key = key;
    variant->ensemble = first->ensemble;
    // Unlike the config's own starts, these may not vanish on a fixed side.
    if (key.arrays.wavenumbers[MAP_INITIAL] > 0) variant->ensemble.problem.is_smooth[MAP_INITIAL] = false;
    if (same_class) variant->ensemble.problem.plan = same_class->ensemble.problem.plan;
    if ((same_class || make_plan(variants, variant, stop, error)) &&
        (variant->refusal.kind != ERROR_NONE || open_slots(variants, variant, error)))
        return *end = variant;
    free(variant);
    return NULL;
}

Variant *variants_find(Variants *variants, ArrayClass arrays, bool moves, int count, const int *stop,
                       Error *error) {
    VariantKey key = {arrays, moves};
    Variant *variant = find_or_add(variants, key, stop, error);
    if (!variant) return NULL;
    if (!variant->slots) {
        *error = variant->refusal;
        return NULL;
    }
    const Fleet *fleet = &variant->fleet;
    for (key.most_samples = 1; key.most_samples < count;) key.most_samples *= 2;
    bool is_small = fleet->setups[0].device.backend->is_host && 2 * key.most_samples <= fleet->slot_count &&
                    problem_solved_cells(&variant->ensemble.problem) >= LEAST_SHARED_CELLS;
    return is_small ? find_or_add(variants, key, stop, error) : variant;
}

static bool is_in_use(const Variant *variant, int number) {
    return variant->slots && number < variant->fleet.slot_count && variant->slots[number].solver;
}

CallSlot *variants_slot(const Variants *variants, Variant *variant, int number) {
    if (is_in_use(variant, number)) return &variant->slots[number];
    const Fleet *fleet = &variants->first->fleet;
    double memory = variants->options.memory > 0
                        ? variants->options.memory
                        : USABLE_MEMORY * (double)fleet->setups[0].device.free_memory;
    double left = memory / fleet->slot_count - variant->fleet.device_bytes / variant->fleet.slot_count;
    for (Variant *other = variants->first; other; other = other->next) {
        if (!is_in_use(other, number)) continue;
        double bytes = other->fleet.device_bytes / other->fleet.slot_count;
        if (bytes > left)
            call_slot_clear(&other->slots[number], &other->fleet);
        else
            left -= bytes;
    }
    return &variant->slots[number];
}
