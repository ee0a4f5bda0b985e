// Decides which faults of a solved sample (kernels/output/faults.h) end a run.
//
// A sample that is too small for its stored type, dies away or has silent receivers may be one extreme draw,
// such as an amplitude near 0, or it may show a mistake in the config. Its family's pilots tell the two
// apart. They follow from the config alone, so the verdict does not depend on how the work is divided.
#include "generator/ensemble/sample.h"
#include "generator/run/worker.h"
#include "kernels/core/buffer.h"

#include <stdlib.h>

// Pilots are solved until 4 have no fault, which makes their family sound, or until 8 have one.
enum { SOUND_PILOTS = 4, FAULTY_PILOTS = 8 };

// Finds whether a family is sound. It is not if its pilots cannot be drawn, as when the caller gives the
// medium.
static bool try_pilots(Worker *worker, int family, Error *error) {
    const Ensemble *ensemble = worker->hardware->ensemble;
    if (ensemble->problem.is_motion_given) return true;
    Queue *queue = solver_queue(worker->solver);
    Results results = {ARRANGE_FIELDS, 1};
    results.memory =
        queue_take(queue, &results, DEVICE_MEMORY, results_bytes(&ensemble->problem, ARRANGE_FIELDS, 1));
    SCOPED(recipe_book_free) RecipeBook book = {0};
    Error undrawable;
    bool solved = queue_finish(queue, error);
    int sound = 0;
    for (int pilot = 0; solved && sound < SOUND_PILOTS && pilot - sound < FAULTY_PILOTS; pilot++) {
        recipe_book_clear(&book);
        if (!sample_draw_pilot(ensemble, family, pilot, 0, &book, &undrawable)) break;
        solved = solver_run(worker->solver, &book, &results, 0, error);
        sound += solved && solver_fault(worker->solver, 0).kind == FAULT_NONE;
    }
    worker->family_is_sound[family] = sound == SOUND_PILOTS;
    queue_release(queue, &results);
    return solved;
}

static void describe_fault(const Problem *problem, Fault fault, Text *text) {
    NumberType narrowest = fault_narrowest_type(problem);
    const char *and_precision = narrowest == problem->precision ? " and solver.precision" : "";
    switch (fault.kind) {
    case FAULT_NOT_FINITE:
        text_printf(text, "is not finite in %s; lower its amplitude, or the medium's contrast",
                    number_type_names[problem->precision]);
        break;
    case FAULT_MEDIUM:
        text_add(text, "has " IMPOSSIBLE_SOLID);
        break;
    case FAULT_GROWTH:
        text_printf(text,
                    "grows: its field rises with no source, so the solver is unstable here; lower %s, or end "
                    "the run sooner",
                    problem->scheme == SCHEME_AUTO ? "solver.tolerance"
                                                   : "time.courant, or time.dt if you give that");
        break;
    case FAULT_RINGING:
        text_add(text, "does not ring down: " RINGING_REMEDY);
        break;
    case FAULT_OVERFLOW:
        text_printf(text, "overflows %s; lower its amplitude, or use a wider output.dtype",
                    number_type_names[problem->dtype]);
        break;
    case FAULT_UNDERFLOW:
        text_printf(
            text,
            "underflows %s: its %s is below %.2g; use a wider output.dtype%s, or an amplitude, width, "
            "position and units that make it larger",
            number_type_names[narrowest], fault.name, fault_least_value(problem), and_precision);
        break;
    case FAULT_ALL_ZERO:
        text_add(text,
                 "is all zero; check that its amplitude and count cannot be 0, that its file's entry is "
                 "not empty, that its width and position are lengths that suit grid.spacing, and that an "
                 "emitter's delay lies before the end");
        break;
    case FAULT_SILENT:
        text_add(
            text,
            problem->frequency_count
                ? "has a spectrum that is all zero; check its amplitude, and that no shot or receiver lies "
                  "on a free side or in an obstacle"
                : "has traces that are all zero; check its amplitude, that the run lasts until a wave "
                  "reaches the receivers, and that no source's or receivers' positions lie on a free side or "
                  "in an obstacle");
        break;
    case FAULT_FADED:
    case FAULT_FADED_OUT:
        text_printf(
            text,
            "fades: in %s its last frame's %s is below %.2g everywhere; end the run sooner, or use a wider "
            "output.dtype%s",
            number_type_names[narrowest], fault.name, fault_least_value(problem), and_precision);
        break;
    case FAULT_NONE:
        break;
    }
}

static bool judge_sample(Worker *worker, int i, Fault fault, Error *error) {
    const Ensemble *ensemble = worker->hardware->ensemble;
    SampleRange range = worker->range;
    // Zero is the right result for a caller's start that is zero, which may only pad a batch.
    if (fault.kind == FAULT_NONE || (fault.kind == FAULT_ALL_ZERO && worker->given >> MAP_INITIAL & 1))
        return true;
    // Zero is right too where a caller's field dies away, or does not reach the receivers beside its frames.
    Output outputs[MAX_OUTPUTS];
    bool is_unheard = fault.kind == FAULT_SILENT &&
                      output_with_role(outputs, output_list(&ensemble->problem, outputs), ROLE_STATE);
    if (worker->given && (is_unheard || fault.kind == FAULT_FADED || fault.kind == FAULT_FADED_OUT))
        return true;
    // Random obstacles can enclose a shot, so that no receiver hears it.
    is_unheard |= fault.kind == FAULT_SILENT && ensemble->problem.obstacles && !worker->given;
    if (is_unheard || fault.kind == FAULT_FADED || fault.kind == FAULT_UNDERFLOW) {
        int family = sample_family(ensemble, range.split, range_sample(range, i));
        if (!worker->family_is_sound[family] && !try_pilots(worker, family, error)) return false;
        if (worker->family_is_sound[family]) return true;
    }
    SCOPED(text_free) Text cause = {0};
    describe_fault(&ensemble->problem, fault, &cause);
    return error_set(error, ERROR_RUN, "%s sample %lld %s",
                     worker->given ? "the batch's" : split_names[range.split],
                     (long long)(worker->given ? range.first + i : range_sample(range, i)), text_get(&cause));
}

bool worker_judge(Worker *worker, Error *error) {
    int count = worker->range.count;
    if (!worker->family_is_sound)
        worker->family_is_sound = calloc((size_t)worker->hardware->ensemble->family_count, sizeof(bool));
    SCOPED(memory_free) Fault *faults = memory_allocate(count, sizeof *faults, error);
    bool sound = faults && (worker->family_is_sound || error_no_memory(error));
    // They are copied, since solving pilots replaces the solver's.
    for (int i = 0; sound && i < count; i++) faults[i] = solver_fault(worker->solver, i);
    for (int i = 0; sound && i < count; i++) sound = judge_sample(worker, i, faults[i], error);
    return sound;
}
