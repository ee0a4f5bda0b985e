// `output.frequencies`. It is read as soon as the shots are, since it takes the place of their wavelet and of
// the times.
#include "kernels/probes/spectra.h"

#include "generator/ensemble/survey/emitters.h"

// The highest frequency may be at most this many times the lowest, where the shots' pulse is weak.
#define MOST_RATIO 100
// The most that the highest frequency's phase may turn in one step of a named scheme.
#define MOST_RADIANS 1.5

const char *unless_in_time(Reader *reader) {
    bool is_steady = json_get(reader->root, "shots") && json_get(reader->root, "output.frequencies");
    return is_steady ? "output.frequencies gives a steady field, which has no wavelet and no times" : NULL;
}

static const char *unless_spectra(Reader *reader) {
    if (!reader->problem->equation->has_spectra) return "only acoustics has a spectrum";
    return json_get(reader->root, "shots") ? NULL : "only shots have a spectrum, and there are none";
}

// `time` was supplied only for its defaults. The resolved config must read back, and so cannot keep it.
static void drop_times(Reader *reader, cJSON *node) {
    (void)node;
    cJSON_DeleteItemFromObject(reader->root, "time");
}

static void check_place(Reader *reader, cJSON *node) {
    if (reader->problem->is_spectrum_at_receivers && !reader->problem->receivers)
        reader_fail(reader, node, "there are none; add \"receivers\", with their \"positions\"");
}

const Key spectrum_keys[] = {
    {"frequencies", &(const KeyType){NULL, "<items>", .item = &key_number, 1, ANY_LENGTH}, 0, NULL,
     "With shots: store the complex field at each of these, in cycles a unit of time, in place of traces.",
     1e-30, 1e30, .excluded = unless_spectra, .check = drop_times},
    {NAMED("spectrum", Ensemble, problem.is_spectrum_at_receivers), "'grid'",
     "With frequencies: receivers stores the field only at those, and grid stores it on the grid too.",
     WORDS("grid", "receivers"), .needs = "frequencies", .reason = "there are no output.frequencies",
     .check = check_place},
    {0},
};

static void draw_broadband(Draw *draw, const Part *part) {
    (void)part;
    *draw->wavelet = spectra_pulse(draw->problem);
}

// It has no help, since no config names it and no card describes it.
static const PartType broadband_wavelet = {"pulse", NULL, (const Key[]){{0}}, 0, draw_broadband};

void read_spectrum(Reader *reader) {
    cJSON *node = json_get(reader->root, "output.frequencies");
    Problem *problem = reader->problem;
    double *frequencies = problem->frequencies;
    if (!node) return;
    if (unless_spectra(reader)) reader_refuse(reader, node, unless_spectra(reader));
    const char *what = reader_printf(reader, "a list of 1 to %d numbers", MAX_FREQUENCIES);
    read_as(reader, &(KeyType){LIST_OF(key_number, 1, MAX_FREQUENCIES, what)}, spectrum_keys, node,
            frequencies);
    problem->frequency_count = cJSON_GetArraySize(node);
    for (int f = 1; f < problem->frequency_count; f++)
        if (frequencies[f] <= frequencies[f - 1])
            reader_fail(reader, node, "%g follows %g; list each once, from the lowest to the highest",
                        frequencies[f], frequencies[f - 1]);
    double lowest = frequencies[0], highest = frequencies[problem->frequency_count - 1];
    if (highest > MOST_RATIO * lowest)
        reader_fail(reader, node, "the highest is over %d times the lowest; divide them among two datasets",
                    MOST_RATIO);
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
    reader->ensemble->shots.wavelet =
        (Part){&broadband_wavelet, .duration = spectra_pulse(problem).end + STAGE_PERIODS / lowest};
}
