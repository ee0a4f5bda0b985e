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

double fault_rounding_share(const Problem *problem) {
    return FLT_EPSILON * (1000 + (double)problem_steps_taken(problem)) / 8;
}

// In units of fault_least_value, and rounded down to a power of two.
static double peak_of(const uint8_t octaves[OCTAVES]) {
    for (int i = OCTAVES - 1; i >= 0; i--)
        if (octaves[i]) return ldexp(1, i - OCTAVES / 2);
    return 0;
}

int fault_velocity_output(const Problem *problem) {
    Output outputs[MAX_OUTPUTS];
    for (int o = 0, count = output_list(problem, outputs); o < count; o++)
        if (outputs[o].source == FROM_FIELD && problem->equation->fields[outputs[o].index].impedance)
            return o;
    return -1;
}

static bool underflows(const Problem *problem, const StoreFlags *flags, OutputSource source, int output) {
    // A velocity may have been flushed to zero before it came to be stored, so zeros do not excuse it.
    if (output == fault_velocity_output(problem))
        return flags->fits[0] && !flags->fits[output] && peak_of(flags->driven) < VELOCITY_HEADROOM;
    return flags->vanishes[output] && (source == FROM_MATERIAL || !flags->fits[output]);
}

// The name of a component of velocity that underflows beside one that fits, or NULL.
static const char *lost_component(const Problem *problem, const StoreFlags *flags, const Output *outputs) {
    int velocity = fault_velocity_output(problem);
    double fastest = 0, driven = peak_of(flags->driven);
    for (int a = 0; a < problem->dims; a++) fastest = fmax(fastest, peak_of(flags->velocity[a]));
    if (velocity < 0 || !flags->fits[velocity] || fastest * VELOCITY_HEADROOM < driven) return NULL;
    for (int a = 0; a < problem->dims; a++) {
        double peak = peak_of(flags->velocity[a]);
        if (peak < 1 && peak > fault_rounding_share(problem) * fmax(fastest, driven))
            return problem->equation->fields[outputs[velocity].index].component_names[a];
    }
    return NULL;
}

Fault fault_of(const Problem *problem, const StoreFlags *flags, bool has_grown) {
    if (flags->not_finite) return (Fault){FAULT_NOT_FINITE};
    if (has_grown) return (Fault){FAULT_GROWTH};
    if (flags->overflows) return (Fault){FAULT_OVERFLOW};
    Output outputs[MAX_OUTPUTS];
    int count = output_list(problem, outputs);
    for (int o = 0; o < count; o++)
        if (underflows(problem, flags, outputs[o].source, o))
            return (Fault){FAULT_UNDERFLOW, outputs[o].name};
    const char *component = lost_component(problem, flags, outputs);
    if (component) return (Fault){FAULT_UNDERFLOW, component};
    if (!flags->fits[0]) return (Fault){FAULT_ALL_ZERO};
    if (problem->receivers && !flags->fits[count - 1]) return (Fault){FAULT_SILENT};
    return flags->lasts || problem->shots ? (Fault){FAULT_NONE} : (Fault){FAULT_FADED, outputs[0].name};
}
