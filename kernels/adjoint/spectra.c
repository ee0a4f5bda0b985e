// Gradients of spectra (probes/spectra.h).
//
// At each frequency the system of adjoint.h is complex and symmetric. So its solution Q, for the conjugate of
// the cotangent as the source, takes the place of q. One run finds Q at all frequencies: its source is the
// sum of their tones, under a window so long that none leaks into another. The correlation of P with Q is
// that of their two oscillations, at any two times a quarter of a period apart.

#include "kernels/adjoint/adjoint.h"

#include <stdlib.h>

// Nuttall's window (IEEE Transactions on Acoustics, Speech and Signal Processing 29, 1981) passes under 3e-5
// from so many cycles of its length on.
#define WINDOW_CYCLES 4
static const double window_terms[] = {0.355768, -0.487396, 0.144232, -0.012604};

void tones_lay_out(Adjoint *adjoint, Arena *arena) {
    Tones *tones = &adjoint->tones;
    tones->fields = stack_take(adjoint, arena, arena->samples, 2 * adjoint->problem->frequency_count);
    tones->sources = stack_take(adjoint, arena, arena->samples, tones->fields.count);
    tones->history = stack_take(adjoint, arena, arena->samples, MOST_HISTORY);
    tones->on_grid = arena_field(arena, &adjoint->steps->simulation->batch.grid, true);
}

// The window must be long enough to tell the two closest tones apart, and the lowest tone from zero.
void tones_open(Adjoint *adjoint) {
    Tones *tones = &adjoint->tones;
    const Steps *steps = adjoint->steps;
    const Phasor *phasors = spectra_of(steps)->phasors;
    int parts = tones->fields.count;
    double closest = phasors[0].turns;
    for (int f = 1; f < parts / 2; f++) closest = fmin(closest, phasors[f].turns - phasors[f - 1].turns);
    tones->length = MOST_HISTORY * (int64_t)ceil(WINDOW_CYCLES / closest / MOST_HISTORY);
    double *weights = queue_calloc(adjoint->queue, tones->length * parts, sizeof *weights);
    for (int64_t n = 0; weights && n < tones->length; n++) {
        double window = 0, length = (double)tones->length;
        for (int k = 0; k < COUNT_OF(window_terms); k++)
            window +=
                2 * window_terms[k] / window_terms[0] / length * cos_turns(k * (double)(n + 1) / length);
        for (int f = 0; f < parts / 2; f++) {
            // A sum is divided by the pulse's own, so the tone is multiplied by that.
            Phasor phasor = phasors[f];
            double size = window * steps->timing.stride /
                          (phasor.real * phasor.real + phasor.imaginary * phasor.imaginary);
            double cosine = cos_turns(phasor.turns * (double)(n + 1)),
                   sine = sin_turns(phasor.turns * (double)(n + 1));
            double *own =
                weights + (n / MOST_HISTORY * parts + 2 * (int64_t)f) * MOST_HISTORY + n % MOST_HISTORY;
            own[0] = size * (phasor.real * cosine - phasor.imaginary * sine);
            own[MOST_HISTORY] = -size * (phasor.real * sine + phasor.imaginary * cosine);
        }
    }
    tones->weights = tables_add_reals(&adjoint->pullback->tables, weights, tones->length * parts);
    free(weights);
}

void tones_keep(Adjoint *adjoint, Stack fields) {
    for (int part = 0; part < fields.count; part++)
        array_copy(on_runs(adjoint->steps), stack_array(fields, part), spectra_sum(adjoint->steps, part));
}

// ---- The source

// A part's source is minus the factor times its cotangent on the mesh, since a step subtracts `before`.
static void add_from_grid(Adjoint *adjoint, Pass pass, int part, View source) {
    Steps *steps = adjoint->steps;
    for (int shot = 0; shot < pass.shots; shot++) {
        View cotangent = view_of_shot(adjoint, adjoint->tones.on_grid, shot),
             own = view_of_shot(adjoint, source, shot);
        array_copy(on_grid(steps->simulation), cotangent,
                   pullback_spectrum(adjoint->pullback, pass.first_shot + shot, part / 2, part % 2));
        adjoint_pull_reading(adjoint, adjoint_transform(adjoint, steps->from_mesh, cotangent, own));
        array_multiply(on_samples(steps), own, -1, own, steps->wave.factor);
    }
    adjoint_pull_near(adjoint, NEAR_FRAME, part, adjoint->tones.on_grid);
}

// The wave is at rest. The receivers' rows are the parts, so they emit the last part first.
static void make_sources(Adjoint *adjoint, Pass pass) {
    Wave wave = adjoint->steps->wave;
    int parts = adjoint->tones.fields.count;
    adjoint->direction = 1;
    adjoint->last = parts - 1;
    wave.survey = sources_survey(adjoint, 0);
    for (int part = 0; part < parts; part++) {
        wave.before = stack_array(adjoint->tones.sources, part);
        wave.step = parts - 1 - part;
        if (adjoint->pullback->has_spectrum)
            add_from_grid(adjoint, pass, part, wave.before);
        else
            array_copy(on_runs(adjoint->steps), wave.before, wave.now);
        if (adjoint->pullback->has_traces) wave_inject(adjoint->steps->simulation, &wave, false);
    }
}

static int64_t feed(void *context) {
    Adjoint *adjoint = context;
    const Tones *tones = &adjoint->tones;
    const Wave *wave = &adjoint->steps->wave;
    int64_t n = wave->step - 1, parts = tones->fields.count;
    size_t size = number_type_size(adjoint->problem->plan.precision);
    CellBox on = on_runs(adjoint->steps);
    if (n % MOST_HISTORY == 0)
        RUN_ON(on, spread_sums, {tones->history.first, tones->history.gap, .count = MOST_HISTORY}, on.cells,
               tones->sources.first, (int)parts, .count = (int)parts,
               .weights = (const char *)tones->weights + (size_t)(n * parts) * size);
    array_add(on, wave->before, 1, stack_array(tones->history, n % MOST_HISTORY));
    return wave->step < tones->length ? wave->step + 1 : 0;
}

// ---- The correlation

// A complex field, and the turns a step by which it oscillates.
typedef struct {
    View real, imaginary;
    double turns;
} Oscillation;

// The real part of the field times (a + i b) exp(2 pi i phase).
static void take_real_part(Adjoint *adjoint, View target, Oscillation field, double phase, double a,
                           double b) {
    double cosine = cos_turns(phase), sine = sin_turns(phase);
    array_mix(on_runs(adjoint->steps), target, a * cosine - b * sine, field.real, -(a * sine + b * cosine),
              field.imaginary);
}

// Gives the wave the state that such an oscillation has at a phase. With z for one step back, a state of
// relaxation is (1 - z) / (1 - kept z) times the field, and the sum over time is the field over 1 - z.
static void oscillate(Adjoint *adjoint, Oscillation field, double phase) {
    Wave *wave = &adjoint->steps->wave;
    const Relaxation *relaxation = &wave->relaxation;
    take_real_part(adjoint, wave->now, field, phase, 1, 0);
    take_real_part(adjoint, wave->before, field, phase + field.turns, 1, 0);
    if (adjoint->integrates)
        take_real_part(adjoint, adjoint->integrals.first, field, phase, 0.5,
                       cos_turns(field.turns / 2) / sin_turns(field.turns / 2) / 2);
    for (int l = 0; l < relaxation->terms; l++) {
        double k = relaxation->kept[l], cosine = cos_turns(field.turns), norm = 1 - 2 * k * cosine + k * k;
        take_real_part(
            adjoint, view_shifted(relaxation->states, l * relaxation->gap, adjoint->problem->plan.precision),
            field, phase, (1 + k) * (1 - cosine) / norm, (k - 1) * sin_turns(field.turns) / norm);
    }
}

static void correlate(Adjoint *adjoint, Stack fields, int frequency) {
    const Steps *steps = adjoint->steps;
    double turns = spectra_of(steps)->phasors[frequency].turns;
    int part = 2 * frequency;
    Oscillation p = {stack_array(fields, part), stack_array(fields, part + 1), turns};
    Oscillation q = {spectra_sum(steps, part), spectra_sum(steps, part + 1), turns};
    Survey emitters = steps->survey;
    emitters.signal_length = 2 * (int64_t)survey_wavelet_rows(host_survey(steps));
    for (int quarter = 0; quarter < 2; quarter++) { // the phases are those of the step before `now`
        emitters.signals =
            (const double *)host_survey(steps)->wavelet_rows.memory + 2 * (int64_t)(part + quarter);
        oscillate(adjoint, p, -quarter / 4.0 - turns);
        adjoint->rules->keep(adjoint, adjoint->snapshot);
        oscillate(adjoint, q, quarter / 4.0);
        adjoint->rules->correlate(adjoint, adjoint->snapshot, INT64_MAX, 1, emitters);
    }
}

void tones_run(Adjoint *adjoint, Pass pass, Stack fields, bool are_kept) {
    Steps *steps = adjoint->steps;
    if (!are_kept) {
        steps_propagator.advance(steps, 1);
        tones_keep(adjoint, fields);
        steps_propagator.start(steps, pass);
    }
    sources_load(adjoint, pass);
    steps->wave.survey.signal_length = 0; // the shots are silent
    make_sources(adjoint, pass);
    steps->watcher = (Watcher){1, feed, adjoint};
    steps_propagator.advance(steps, 1);
    steps->watcher = (Watcher){0};
    for (int run = 0; run < steps->wave.runs && !queue_halted(adjoint->queue); run++)
        if (steps_propagator.report(steps, run).fault)
            error_write(&adjoint->queue->error, ERROR_RUN,
                        "a gradient's own waves do not die away; let more sides be open, add attenuation, or "
                        "space output.frequencies more widely");
    for (int f = 0; f < steps->problem->frequency_count; f++) correlate(adjoint, fields, f);
}
