// `output.frequencies`. It is read as soon as the shots are, since it takes the place of their wavelet and of
// the times.
#include "kernels/probes/spectra.h"

#include "generator/ensemble/sections/sections.h"
#include "generator/ensemble/survey/survey.h"

// The highest frequency may be so many times the lowest, below which the shots' pulse is weak.
#define MOST_RATIO 100
// The most that the highest frequency's phase may turn in one step of a named scheme.
#define MOST_RADIANS 1.5

const char *unless_in_time(Reader *reader) {
    bool is_steady = json_get(reader->root, "shots") && json_get(reader->root, "output.frequencies");
    return is_steady ? "output.frequencies gives a steady field, which has no wavelet and no times" : NULL;
}

const char *unless_spectra(Reader *reader) {
    if (!reader->problem->equation->has_spectra) return "only acoustics has a spectrum";
    return json_get(reader->root, "shots") ? NULL : "only shots have a spectrum, and there are none";
}

static void read_frequencies(Reader *reader, const Key *key, cJSON *node, void *field) {
    int count = reader->problem->frequency_count = list_length(
        reader, node, 1, MAX_FREQUENCIES, label_printf("a list of 1 to %d numbers", MAX_FREQUENCIES).text);
    const double *frequencies = read_items(reader, key, node, &key_number, field);
    for (int f = 1; f < count; f++)
        if (frequencies[f] <= frequencies[f - 1])
            reader_fail(reader, node, "%g follows %g; list each once, from the lowest to the highest",
                        frequencies[f], frequencies[f - 1]);
    if (frequencies[count - 1] > MOST_RATIO * frequencies[0])
        reader_fail(reader, node, "the highest is over %d times the lowest; divide them among two datasets",
                    MOST_RATIO);
}

const KeyType key_frequencies = {read_frequencies, ANY_LIST_SCHEMA("<number>")};

static void draw_pulse(Draw *draw, const Part *part) {
    (void)part;
    *drawn_wavelet(draw) = spectra_pulse(draw->problem);
}

// It has no help, since no config names it and no card describes it.
static const PartType pulse_wavelet = {"pulse", NULL, (const Key[]){{0}}, 0, draw_pulse};

void supply_pulse(Reader *reader) {
    cJSON *node = json_get(reader->root, "output.frequencies");
    Problem *problem = reader->problem;
    if (!node) return;
    if (unless_spectra(reader)) reader_refuse(reader, node, unless_spectra(reader));
    read_frequencies(reader, key_find(output_keys, "frequencies"), node, problem->frequencies);
    double lowest = problem->frequencies[0], highest = problem->frequencies[problem->frequency_count - 1];
    check_wavelength(reader, node, highest);
    check_wavelength(reader, node, lowest);
    if (!problem_has_side(problem, SIDE_OPEN) && !problem_loss_map(problem))
        reader_fail(reader, node,
                    "the domain cannot ring down, since it is closed and loses nothing; open a side of the "
                    "boundary, or give the medium a quality or an attenuation");
    if (problem_takes_named_steps(problem) && TWO_PI * highest * problem->dt > MOST_RADIANS * problem->refine)
        reader_fail(reader, node,
                    "the waves of %g are too short for the named scheme's grid; raise solver.refine, or "
                    "leave solver.scheme out",
                    highest);
    problem->every = 1;
    reader->ensemble->shot_signature.wavelet =
        (Part){&pulse_wavelet, .duration = spectra_pulse(problem).end + STAGE_PERIODS / lowest};
}
