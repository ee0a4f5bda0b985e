#include "kernels/output/faults.h"

#include <float.h>
#include <math.h>

NumberType fault_narrowest_type(const Problem *problem) {
    return problem->dtype == FLOAT64 ? problem->precision : problem->dtype;
}

double fault_least_value(const Problem *problem) {
    NumberType type = fault_narrowest_type(problem);
    return 128 * (type == FLOAT16 ? 0x1p-24 : type == FLOAT32 ? FLT_MIN : DBL_MIN);
}

double fault_velocity_noise(const Problem *problem) {
    double rounding = FLT_EPSILON * (1000 + (double)problem_steps_taken(problem)) / 8;
    return rounding * STRONG_FACTOR * fault_least_value(problem);
}

int fault_velocity_output(const Problem *problem) {
    Output outputs[MAX_OUTPUTS];
    for (int o = 0, count = output_list(problem, outputs); o < count; o++)
        if (outputs[o].source == FROM_FIELD && problem->equation->fields[outputs[o].index].impedance)
            return o;
    return -1;
}

static bool underflows(PeakFlags peak) {
    return peak.is_nonzero && !peak.fits;
}

// The name of the first output or component that underflows, or NULL.
static const char *find_underflow(const Problem *problem, const StoreFlags *flags, const Output *outputs,
                                  int count) {
    int velocity = fault_velocity_output(problem);
    for (int o = 0; o < count; o++)
        if (flags->has_tiny_value[o] ||
            (o != velocity && outputs[o].role != ROLE_CONDITION && underflows(flags->outputs[o])))
            return outputs[o].name;
    // A strong sample (faults.h) may have a tiny velocity: the wave has left, or the field hardly moves.
    if (velocity < 0 || flags->is_strong || !flags->outputs[0].fits) return NULL;
    // The solver may have flushed a tiny velocity to zero, so one that is all zero counts as an underflow
    // too.
    if (!flags->outputs[velocity].fits) return outputs[velocity].name;
    for (int a = 0; a < problem->dims; a++)
        if (underflows(flags->velocity[a]))
            return problem->equation->fields[outputs[velocity].index].component_names[a];
    return NULL;
}

Fault fault_of(const Problem *problem, const StoreFlags *flags, FaultKind of_runs) {
    if (flags->has_impossible_medium) return (Fault){FAULT_MEDIUM};
    if (flags->not_finite) return (Fault){FAULT_NOT_FINITE};
    if (of_runs) return (Fault){of_runs};
    if (flags->overflows) return (Fault){FAULT_OVERFLOW};
    Output outputs[MAX_OUTPUTS];
    int count = output_list(problem, outputs);
    // With emitters the first frame is zero, and that is no fault if it is the only frame.
    if (!flags->outputs[0].is_nonzero && (problem->frames > 1 || !problem->has_emitters))
        return (Fault){FAULT_ALL_ZERO};
    const char *name = find_underflow(problem, flags, outputs, count);
    if (name) return (Fault){FAULT_UNDERFLOW, name};
    for (int o = 0; o < count; o++)
        if (!output_is_on_grid(&outputs[o]) && !flags->outputs[o].is_nonzero) return (Fault){FAULT_SILENT};
    // Once a wave has left through an open side, zero is the right label.
    if (flags->last_frame.fits || !problem_has_later_frames(problem) || problem_has_side(problem, SIDE_OPEN))
        return (Fault){FAULT_NONE};
    bool is_lost = problem->dtype == FLOAT16 && flags->is_strong && !flags->last_frame.is_nonzero;
    return (Fault){is_lost ? FAULT_FADED_OUT : FAULT_FADED, outputs[0].name};
}
