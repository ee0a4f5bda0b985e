// What a dataset records of its survey: the arrays of positions, and the card's words.
#include "generator/ensemble/part.h"
#include "generator/ensemble/survey/survey.h"
#include "generator/ensemble/wording.h"

enum { POSITIONS_LISTED = 8 };
enum { SOURCE_BYTES = 140, COORDINATE_BYTES = 21 }; // in JSON, roughly

static PositionArray array_of(const Problem *problem, const char *name, OutputAxis axis,
                              const Positions *positions) {
    Output output = output_make(name, ROLE_RECORD, FLOAT64);
    if (positions->follow_shots) output_add_axis(&output, AXIS_SHOT, problem->shots);
    output_add_axis(&output, axis, positions->count);
    output_add_axis(&output, AXIS_COMPONENT, problem->dims);
    return (PositionArray){output, positions};
}

int survey_arrays(const Ensemble *ensemble, PositionArray arrays[MAX_POSITION_ARRAYS]) {
    int count = 0;
    if (ensemble->problem.shots && !ensemble->shots.firings)
        arrays[count++] =
            array_of(&ensemble->problem, "shot_positions", AXIS_SHOT, &ensemble->shots.positions);
    if (ensemble->receivers.count)
        arrays[count++] =
            array_of(&ensemble->problem, "receiver_positions", AXIS_RECEIVER, &ensemble->receivers);
    return count;
}

static double mean_sources(const Ensemble *ensemble) {
    double sources = 0, weight = 0;
    for (const Family *family = ensemble->families; family < ensemble->families + ensemble->family_count;
         family++) {
        for (const Part *part = family->parts; part < family->parts + family->part_count; part++)
            sources +=
                family->weight * (part->count.low + part->count.high) / 2 * fmax(part->emitters / 2.0, 1);
        weight += family->weight;
    }
    return sources / weight;
}

double parameter_bytes(const Ensemble *ensemble) {
    const Emitters *shots = &ensemble->shots;
    double dims = ensemble->problem.dims,
           bytes = ensemble->problem.shots ? 0 : SOURCE_BYTES * mean_sources(ensemble);
    double numbers = shots->firings ? (dims + 1 + shots->firings) * shots->positions.count : 0;
    PositionArray arrays[MAX_POSITION_ARRAYS];
    for (int a = survey_arrays(ensemble, arrays); a-- > 0;) {
        bytes += (double)arrays[a].output.bytes;
        if (arrays[a].positions->are_drawn) numbers += dims * arrays[a].positions->count;
    }
    return bytes + COORDINATE_BYTES * numbers;
}

void survey_write_json(JsonWriter *json, const Ensemble *ensemble) {
    const Problem *problem = &ensemble->problem;
    if (problem_trace_rows(problem)) json_write_number(json, "trace_dt", problem_trace_time(problem, 1));
    if (problem->frequency_count)
        json_write_numbers(json, "frequencies", problem->frequencies, problem->frequency_count);
    json_write_integer(json, "source_rows", ensemble->source_rows);
    json_write_integer(json, "receiver_rows", ensemble->receivers.are_drawn ? ensemble->receivers.count : 0);
}

void word_sample(Text *text, const Problem *problem) {
    bool has_frames = problem->frames > 1, has_spectra = problem->frequency_count;
    if (problem->shots) {
        text_printf(text, "a medium with the %s of %s", has_spectra ? "complex field" : "traces",
                    label_count(problem->shots, "shot").text);
    } else {
        text_add(text, problem->has_emitters ? "a set of sources with " : "an initial condition with ");
        if (has_frames) text_add(text, problem->has_emitters ? "the waves that they make" : "its solution");
        if (problem->receivers) text_add(text, has_frames ? ", and the traces" : "the traces");
    }
    if (problem->receivers)
        text_printf(text, "%s at %s",
                    has_spectra && !problem->is_spectrum_at_receivers ? " on the grid and" : "",
                    label_count(problem->receivers, "receiver").text);
}

static void add_vector(Text *text, const Distribution *vector, int dims) {
    for (int axis = 0; axis < dims; axis++) {
        text_add(text, axis ? ", " : "(");
        word_distribution(text, &vector[axis]);
    }
    text_add(text, ")");
}

static void add_positions(Text *text, const char *title, const Positions *positions, int dims) {
    text_printf(text, "| %s | ", title);
    word_count(text, positions->count, NULL);
    if (positions->kind == POSITIONS_LINE) {
        text_add(text, ", on a line from ");
        add_vector(text, positions->from, dims);
        text_add(text, " to ");
        add_vector(text, positions->to, dims);
    } else if (positions->kind == POSITIONS_CIRCLE) {
        text_add(text, ", on a circle of radius ");
        word_distribution(text, &positions->radius);
        text_add(text, " round ");
        add_vector(text, positions->centre, dims);
    } else {
        for (int n = 0; n < positions->count && n < POSITIONS_LISTED; n++) {
            text_add(text, n ? ", " : ", at ");
            add_vector(text, positions->list[n], dims);
        }
        if (positions->count > POSITIONS_LISTED) text_add(text, ", …");
    }
    if (positions->are_relative) text_add(text, "; offsets from each shot");
    if (positions->sets > 1) text_add(text, "; these are the first shot's, and each has its own");
    if (positions->are_drawn) text_add(text, "; drawn for each sample");
    const Face *face = &positions->face;
    if (face->size[0] > 0)
        text_printf(text, "; each the mean over %s %g wide", face->is_disc ? "a disc" : "an element",
                    face->size[0]);
    if (face->size[1] > 0 && !face->is_disc) text_printf(text, " and %g high", face->size[1]);
    if (face->normal[0].kind) {
        text_add(text, " that faces ");
        add_vector(text, face->normal, dims);
    }
    text_add(text, " |\n");
}

static void add_array(Text *text, const Emitters *array, int dims) {
    add_positions(text, "Array", &array->positions, dims);
    text_printf(text, "| Delays | for a speed of %g%s; `/parameters` has them |\n", array->speed,
                array->is_apodised ? ", with amplitudes under a Hann window" : "");
    if (array->foci.count) {
        add_positions(text, "Shots, each toward one focus", &array->foci, dims);
        return;
    }
    text_add(text, "| Shots | plane waves at angles, in degrees, of ");
    for (int n = 0; n < array->firings && n < POSITIONS_LISTED; n++) {
        if (n) text_add(text, ", ");
        word_distribution(text, &array->angles.items[n]);
    }
    text_add(text, array->firings > POSITIONS_LISTED ? ", … |\n" : " |\n");
}

static void add_signal(Text *text, const Emitters *shots, int dims) {
    const Part *wavelet = &shots->wavelet;
    if (wavelet->type->help) text_printf(text, "| Wavelet w | `%s`", wavelet->type->name);
    for (const Key *key = wavelet->type->keys; key->name; key++) {
        const Distribution *value = (const void *)((const char *)wavelet->settings + key->offset);
        if (key->type != &key_distribution || value->kind == DISTRIBUTION_ABSENT) continue;
        text_printf(text, ", %s ", key->name);
        word_distribution(text, value);
    }
    text_add(text, wavelet->type->help ? " |\n| Amplitude a | " : "| Amplitude a | ");
    word_distribution(text, &shots->amplitude);
    if (shots->force->kind != DISTRIBUTION_ABSENT) {
        text_add(text, " |\n| Force f | ");
        add_vector(text, shots->force, dims);
    }
    text_add(text, " |\n");
}

static void add_table(Text *text, const Ensemble *ensemble) {
    const Problem *problem = &ensemble->problem;
    const Emitters *shots = &ensemble->shots;
    int rows = problem_trace_rows(problem);
    text_add(text, "| Property | Value |\n| --- | --- |\n");
    if (shots->firings) add_array(text, shots, problem->dims);
    if (problem->shots && !shots->firings) add_positions(text, "Shots", &shots->positions, problem->dims);
    if (problem->shots) add_signal(text, shots, problem->dims);
    if (problem->receivers) add_positions(text, "Receivers", &ensemble->receivers, problem->dims);
    if (problem->receiver_frequency > 0)
        text_printf(text,
                    "| Bandwidth | a Gaussian band-pass of zero phase round a frequency of %g, %g%% of that "
                    "wide at half its height |\n",
                    problem->receiver_frequency, 100 * problem->receiver_bandwidth);
    if (!rows) {
        text_add(text, "\n");
        return;
    }
    text_printf(text, "| Traces | the %s at ",
                problem_is_vector(problem) ? record_names[problem->record] : "pressure");
    word_count(text, rows, "time");
    text_printf(text, ", %g apart, from t = 0 to t = %g |\n\n", problem_trace_time(problem, 1),
                problem_trace_time(problem, rows - 1));
}

void word_survey(Text *text, const Ensemble *ensemble) {
    const Problem *problem = &ensemble->problem;
    if (!problem->has_emitters && !problem->receivers) return;
    bool has_table = problem->receivers || problem->shots;
    text_printf(text, "## %s\n\n", has_table ? "Survey" : "Emitters");
    if (problem->frequency_count)
        text_add(text, "At a frequency f, with ω = 2πf, a shot at s with amplitude a gives the pressure Re(P "
                       "exp(−iωt)), where\n"
                       "∇·(∇P / ρ) + ω² P / (ρc²) = −a δ(x − s).\nEach shot is solved on its own.\n\n");
    else if (problem->has_emitters)
        text_printf(text, "%s at s, with amplitude a and wavelet w, drives the %s by\n%s.\n%s\n\n",
                    problem->shots ? "A shot" : "An emitter", problem->equation->fields[0].name,
                    ensemble->equation_type->driving,
                    problem->shots ? "Each shot is solved on its own, from rest."
                                   : "The first frame does not show an emitter; its position, amplitude and "
                                     "wavelet are among the sample's parameters.");
    if (has_table) add_table(text, ensemble);
}
