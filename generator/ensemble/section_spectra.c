// output.frequencies. It is read as soon as the shots are, since it takes the place of their wavelet and of
// the times.
#include "generator/ensemble/sections.h"
#include "generator/ensemble/survey.h"
#include "generator/ensemble/wavelets/wavelet.h"
#include "kernels/steps/spectra.h"

#include <string.h>

#define MOST_RATIO 100   // of the highest frequency to the lowest; the pulse is weak below that
#define MOST_RADIANS 1.5 // in one step of a named scheme

static cJSON *frequencies_of(const Reader *reader) {
    cJSON *root = reader->storage->root;
    return cJSON_HasObjectItem(root, "shots")
               ? cJSON_GetObjectItem(cJSON_GetObjectItem(root, "output"), "frequencies")
               : NULL;
}

const char *unless_in_time(Reader *reader, const cJSON *parent) {
    (void)parent;
    return frequencies_of(reader)
               ? "output.frequencies gives a steady field, which has no wavelet and no times"
               : NULL;
}

// Without the key, its defaults give a named scheme its step, and the plan a first guess at a run's length.
const char *unless_times(Reader *reader, const cJSON *parent) {
    return cJSON_HasObjectItem(parent, "time") ? unless_in_time(reader, parent) : NULL;
}

const char *unless_acoustic_shots(Reader *reader, const cJSON *parent) {
    (void)parent;
    if (strcmp(reader->problem->equation->name, "acoustic") != 0) return "only acoustics has a spectrum";
    return cJSON_HasObjectItem(reader->storage->root, "shots")
               ? NULL
               : "only shots have a spectrum, and there are none";
}

const char *unless_frequencies(Reader *reader, const cJSON *parent) {
    (void)parent;
    return reader->problem->frequency_count ? NULL : "there are no output.frequencies";
}

static bool read_frequencies(Reader *reader, const Key *key, cJSON *node, void *field) {
    double *frequencies = field;
    int count = cJSON_IsArray(node) ? cJSON_GetArraySize(node) : 0;
    if (count < 1 || count > MAX_FREQUENCIES)
        return reader_expected(reader, node, label_printf("a list of 1 to %d numbers", MAX_FREQUENCIES).text);
    for (int f = 0; f < count; f++) {
        if (!read_number(reader, key, cJSON_GetArrayItem(node, f), &frequencies[f])) return false;
        if (f && frequencies[f] <= frequencies[f - 1])
            return reader_fail(reader, node, "%g follows %g; list each once, from the lowest to the highest",
                               frequencies[f], frequencies[f - 1]);
    }
    reader->ensemble->problem.frequency_count = count;
    return frequencies[count - 1] <= MOST_RATIO * frequencies[0] ||
           reader_fail(reader, node,
                       "the highest is over %d times the lowest; divide them among two datasets", MOST_RATIO);
}

const KeyType key_frequencies = {read_frequencies, ANY_LIST_SCHEMA("<number>")};

static bool read_spectrum(Reader *reader, const Key *key, cJSON *node, void *field) {
    int place = 0;
    if (!read_word(reader, node, key->words, &place)) return false;
    *(bool *)field = place;
    return !place || reader->problem->receivers ||
           reader_fail(reader, node, "there are none; add \"receivers\", with their \"positions\"");
}

const KeyType key_spectrum = {read_spectrum, "<words>"};

static bool draw_pulse(Draw *draw, const Part *part) {
    (void)part;
    *drawn_wavelet(draw) = spectra_pulse(draw->problem);
    return true;
}

// It has no help, since no config names it and no card describes it.
static const PartType pulse_wavelet = {"pulse", NULL, (const Key[]){{0}}, sizeof(Band), draw_pulse};

static bool check_frequencies(Reader *reader, const cJSON *node) {
    const Problem *problem = reader->problem;
    double highest = problem->frequencies[problem->frequency_count - 1];
    if (!check_wavelength(reader, node, highest) || !check_wavelength(reader, node, problem->frequencies[0]))
        return false;
    if (!problem_has_side(problem, SIDE_OPEN) && !problem_loss_map(problem))
        return reader_fail(
            reader, node,
            "the domain cannot ring down, since it is closed and loses nothing; open a side of the "
            "boundary, or give the medium a quality or an attenuation");
    return !problem_takes_named_steps(problem) ||
           TWO_PI * highest * problem->dt <= MOST_RADIANS * problem->refine ||
           reader_fail(reader, node,
                       "the waves of %g are too short for the named scheme's grid; raise solver.refine, or "
                       "leave solver.scheme out",
                       highest);
}

bool supply_pulse(Reader *reader, Signature *signature) {
    cJSON *node = frequencies_of(reader);
    if (!node) return true;
    Problem *problem = &reader->ensemble->problem;
    const char *reason = unless_acoustic_shots(reader, NULL);
    if (reason) return reader_refuse(reader, node, reason);
    if (!read_frequencies(reader, key_find(output_keys, "frequencies"), node, problem->frequencies) ||
        !check_frequencies(reader, node))
        return false;
    problem->every = 1;
    Band *band = reader_allocate(reader, sizeof *band, NULL);
    if (band) band->end = spectra_pulse(problem).end + STAGE_PERIODS / problem->frequencies[0];
    signature->wavelet = (Part){&pulse_wavelet, band};
    return band != NULL;
}

// The resolved config must be a valid one.
bool drop_times(Reader *reader, cJSON *node, void *object) {
    (void)node, (void)object;
    cJSON_DeleteItemFromObject(reader->storage->root, "time");
    return true;
}
