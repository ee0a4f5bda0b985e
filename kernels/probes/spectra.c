#include "kernels/probes/probes.h"
#include "kernels/steps/jumps.h"

#include <float.h>

// The pulse's spectrum peaks at this share of the highest frequency, and is 1e-4 of that peak at twice the
// highest.
#define PULSE_PEAK 0.55
#define PULSE_REACH 1.4 // periods from its middle, beyond which it is under 1e-6
// The highest frequency's most cycles between kept steps, so that nothing aliases onto it.
#define MOST_TURNS 0.31

#define STAGE_SHARE 0.2     // a stage's length, over that of the run before it
#define SETTLED 0.4         // the remaining stages may change a spectrum by this share of the tolerance
#define MOST_STAGES_LEFT 30 // a change that does not fall is taken to last for so many more stages
#define LEAST_HEARD 1e-3    // receivers count as having at least this share of the field's root mean square
#define LONGEST_RUN 128     // a run may last so many times the Problem's own end

// Each kind of sum has a real and an imaginary array for each frequency. PLAIN sums all kept steps so far.
// FADED sums the share of the present stage's steps that the taper removes, so the result is TAPERED = PLAIN
// - FADED. Once a stage has ended, FADED holds the previous result, for comparison.
enum { PLAIN, FADED, TAPERED, SUM_KINDS };

// ---- The pulse

static double highest_frequency(const Problem *problem) {
    return problem->frequencies[problem->frequency_count - 1];
}

double ricker_value(const Wavelet *wavelet, double time) {
    double phase = TWO_PI / 2 * wavelet->frequency * (time - wavelet->delay), b = phase * phase;
    return (1 - 2 * b) * exp_double(-b);
}

Wavelet spectra_pulse(const Problem *problem) {
    double frequency = PULSE_PEAK * highest_frequency(problem), delay = PULSE_REACH / frequency;
    return (Wavelet){ricker_value, 0, 2 * delay, frequency, delay};
}

// Solves 2 sin(theta / 2) = omega dt by halving, for theta in turns.
static double turns_a_step(double frequency, double dt) {
    double low = 0, high = 0.5;
    for (int n = 0; n < 80; n++) {
        double middle = (low + high) / 2;
        *(2 * sin_turns(middle / 2) < TWO_PI * frequency * dt ? &low : &high) = middle;
    }
    return low;
}

int spectra_stride(const Problem *problem) {
    return (int)fmin(fmax(MOST_TURNS / turns_a_step(highest_frequency(problem), problem->plan.dt), 1),
                     MOST_STRIDE);
}

void spectra_tabulate(const Problem *problem, const Wavelet *wavelet, double (*rows)[2]) {
    double delay = wavelet->delay - spectra_pulse(problem).delay;
    for (int part = 0; part < 2 * problem->frequency_count; part++) {
        double frequency = problem->frequencies[part / 2], radians = TWO_PI * frequency * problem->plan.dt;
        rows[part][0] = part % 2 ? sin_turns(frequency * delay) : cos_turns(frequency * delay);
        rows[part][1] = -radians * radians * rows[part][0];
    }
}

// ---- Arrays and tables

static bool lay_out(Steps *steps, Arena *arena) {
    const Problem *problem = steps->problem;
    const Mesh *mesh = &steps->wave.mesh;
    Spectra *spectra = spectra_of(steps);
    if (!problem->frequency_count) return false;
    *spectra = (Spectra){2 * problem->frequency_count, arena->samples};
    spectra->history = mesh_arrays(mesh, arena, MOST_HISTORY, &spectra->gap);
    spectra->sums = mesh_arrays(mesh, arena, SUM_KINDS * spectra->parts, &spectra->gap);
    if (problem->receivers)
        spectra->records_before = arena_view(arena, 2, (const int[MAX_DIMS - 1]){spectra->parts},
                                             (int)host_survey(steps)->records.stride[0]);
    if (!problem->is_spectrum_at_receivers) {
        int sizes[MAX_DIMS] = {0};
        for (int a = 0; a < mesh->dims; a++)
            sizes[a] = max_int(mesh->axes[a].lattice.cells, problem->shape[a]);
        spectra->scratch = scratch_take(arena, mesh->dims, sizes);
        spectra->on_grid = arena_field(arena, &steps->simulation->batch.grid, true);
    }
    size_t bytes = NORM_BYTES * (size_t)arena->samples;
    spectra->by_plane = arena_take(arena, bytes * (size_t)mesh->axes[0].lattice.cells);
    spectra->totals = arena_take(arena, bytes * 2 * (size_t)spectra->parts);
    return true;
}

static size_t measured_bytes(const Spectra *spectra) {
    return NORM_BYTES * (size_t)spectra->most_runs * 2 * (size_t)spectra->parts;
}

static void open_spectra(Steps *steps) {
    const Problem *problem = steps->problem;
    const Timing *timing = &steps->timing;
    Spectra *spectra = spectra_of(steps);
    Queue *queue = steps->simulation->queue;
    if (!problem->is_spectrum_at_receivers) probes_open_grid(steps);
    spectra->changes = queue_take(queue, NULL, HOST_MEMORY, sizeof(double) * (size_t)spectra->most_runs);
    spectra->durations = queue_take(queue, NULL, HOST_MEMORY, sizeof(double) * (size_t)spectra->most_runs);
    spectra->is_settled = queue_take(queue, NULL, HOST_MEMORY, (size_t)spectra->most_runs);
    spectra->measured = queue_take(queue, NULL, STAGING_MEMORY, measured_bytes(spectra));
    Wavelet pulse = spectra_pulse(problem);
    int64_t length = timing_signal_length(timing, &pulse, INT32_MAX);
    SCOPED(memory_free) double *signal = queue_calloc(queue, length, sizeof *signal);
    if (signal) timing_signal(timing, queue, &pulse, INT32_MAX, signal);
    for (int f = 0; signal && f < problem->frequency_count; f++) {
        double turns = turns_a_step(problem->frequencies[f], timing->dt), cosines = 0, sines = 0;
        for (int64_t n = 0; n < length; n++) {
            cosines += signal[n] * cos_turns(turns * (double)n);
            sines += signal[n] * sin_turns(turns * (double)n);
        }
        double scale = timing->stride / (cosines * cosines + sines * sines);
        spectra->phasors[f] = (Phasor){turns, scale * cosines, -scale * sines};
    }
}

static View sum_of(const Steps *steps, int kind, int part) {
    const Spectra *spectra = spectra_of(steps);
    return view_shifted(spectra->sums, ((int64_t)kind * spectra->parts + part) * spectra->gap,
                        steps->problem->plan.precision);
}

View spectra_sum(const Steps *steps, int part) {
    return sum_of(steps, TAPERED, part);
}

// ---- Summing

// The weights of the kept steps from `first` on. Over the stage, FADED's share of a step rises from 0 to 1.
static const void *upload_weights(Steps *steps, int64_t first, Window stage) {
    Spectra *spectra = spectra_of(steps);
    double weights[2 * 2 * MAX_FREQUENCIES][MOST_HISTORY]; // [kind and part][slot]
    for (int slot = 0; slot < MOST_HISTORY; slot++) {
        double step = (double)timing_step(&steps->timing, first + slot);
        double x = (double)(first + slot - stage.first + 1) / (double)(stage.last - stage.first + 2),
               share = x - sin_turns(x) / TWO_PI;
        for (int part = 0; part < spectra->parts; part++) {
            Phasor phasor = spectra->phasors[part / 2];
            double cosine = cos_turns(phasor.turns * step), sine = sin_turns(phasor.turns * step);
            weights[part][slot] = part % 2 ? sine * phasor.real + cosine * phasor.imaginary
                                           : cosine * phasor.real - sine * phasor.imaginary;
            weights[spectra->parts + part][slot] = share * weights[part][slot];
        }
    }
    size_t bytes = round_to_reals(steps->problem->plan.precision, (double *)weights,
                                  (int64_t)2 * spectra->parts * MOST_HISTORY);
    return buffer_upload(&spectra->weights, steps->simulation->queue, weights, bytes);
}

// Takes a stage's steps, and adds the kept ones to the first so many kinds of sums.
static void sum_stage(Steps *steps, Window stage, int kinds) {
    const Spectra *spectra = spectra_of(steps);
    CellBox on = on_runs(steps);
    for (int64_t first = stage.first; first <= stage.last && !queue_halted(steps->simulation->queue);
         first += MOST_HISTORY) {
        Window kept = {first, first + MOST_HISTORY <= stage.last ? first + MOST_HISTORY - 1 : stage.last};
        History history = steps_keep(steps, kept, (History){spectra->history, spectra->gap});
        int sums = kinds * spectra->parts;
        RUN_ON(on, add_history, history, on.cells, spectra->sums, sums, 0, sums,
               first > stage.first ? sums : sums - spectra->parts, upload_weights(steps, first, stage));
    }
}

static void end_stage(Steps *steps) {
    Spectra *spectra = spectra_of(steps);
    Wave wave = steps->wave;
    RUN_ON(
        on_runs(steps), taper_sums, spectra->sums, spectra->gap, spectra->parts, on_runs(steps).cells,
        buffer_upload(&spectra->settled, steps->simulation->queue, spectra->is_settled, (size_t)wave.runs));
    // A receiver is linear, so it can record a sum as it would a step.
    wave.survey = steps->survey;
    for (int kind = FADED; wave.survey.receivers && kind <= TAPERED; kind++)
        for (wave.step = 0; wave.step < spectra->parts; wave.step++) {
            wave.now = sum_of(steps, kind, (int)wave.step);
            wave.survey.records = kind == FADED ? spectra->records_before : steps->survey.records;
            wave_probe(steps->simulation, &wave);
        }
}

// ---- Settling

static int64_t place_of_norms(const Spectra *spectra, bool at_receivers, int part, int run) {
    return (((int64_t)at_receivers * spectra->parts + part) * spectra->most_runs + run) * NORMS * NORM_LANES;
}

// Each part's two sums stand for a wave's two fields. The receivers stand for a mesh of one row.
static bool measure_changes(Steps *steps) {
    const Spectra *spectra = spectra_of(steps);
    Queue *queue = steps->simulation->queue;
    int receivers = steps->survey.receivers;
    for (int n = 0; n < (receivers ? 2 : 1) * spectra->parts; n++) {
        bool at_receivers = n >= spectra->parts;
        int part = n % spectra->parts;
        Norms job = {steps->wave, false, spectra->by_plane,
                     spectra->totals + place_of_norms(spectra, at_receivers, part, 0)};
        job.wave.now = sum_of(steps, TAPERED, part);
        job.wave.before = sum_of(steps, FADED, part);
        if (at_receivers) {
            int64_t row = part * spectra->records_before.stride[0];
            job.wave.mesh = (Mesh){2, .axes = {{.lattice = {1}}, {.lattice = {receivers}}}};
            job.wave.now = view_shifted(steps->survey.records, row, steps->problem->plan.precision);
            job.wave.before = view_shifted(spectra->records_before, row, steps->problem->plan.precision);
        }
        norms_measure(&job, steps->simulation);
    }
    queue_download(queue, spectra->measured, spectra->totals, measured_bytes(spectra));
    return queue->device.backend->finish(queue) && !queue_halted(queue);
}

// The sum of the squares of a frequency's result (0), or of its change (1).
static double squares_of(const Spectra *spectra, bool at_receivers, int frequency, int run, int norm) {
    double sum = 0;
    for (int part = 2 * frequency; part < 2 * frequency + 2; part++)
        for (int lane = 0; lane < NORM_LANES; lane++)
            sum += spectra->measured[place_of_norms(spectra, at_receivers, part, run) +
                                     (int64_t)norm * NORM_LANES + lane];
    return sum;
}

// The largest relative change of any frequency. A ratio that is not a number counts as none: the field is
// zero or not finite, which storing it reports.
static double change_of(const Steps *steps, int run) {
    const Spectra *spectra = spectra_of(steps);
    const Problem *problem = steps->problem;
    double worst = 0,
           share = LEAST_HEARD * LEAST_HEARD * problem->receivers / (double)mesh_cells(&steps->wave.mesh);
    for (int f = 0; f < problem->frequency_count; f++) {
        double field = squares_of(spectra, false, f, run, 0);
        worst = fmax(worst, squares_of(spectra, false, f, run, 1) / field);
        if (problem->receivers)
            worst = fmax(worst, squares_of(spectra, true, f, run, 1) /
                                    fmax(squares_of(spectra, true, f, run, 0), share * field));
    }
    return sqrt(worst);
}

// Changes that go on falling by a ratio q add up to q / (1 - q) of the latest. Returns whether all runs have
// settled.
static bool settle(const Steps *steps, Window stage) {
    Spectra *spectra = spectra_of(steps);
    double rounding = 8 * (steps->problem->plan.precision == FLOAT64 ? DBL_EPSILON : FLT_EPSILON);
    bool are_settled = true;
    for (int run = 0; run < steps->wave.runs; run++) {
        if (spectra->is_settled[run]) continue;
        double change = change_of(steps, run), fall = spectra->changes[run] - change;
        double stages_left =
            change < MOST_STAGES_LEFT * fall ? fmax(change / fall, SETTLED) : MOST_STAGES_LEFT;
        bool is_quiet =
            !steps->watcher.step && timing_step(&steps->timing, stage.last) >= survey_quiet_step(steps, run);
        spectra->changes[run] = change;
        spectra->durations[run] = (double)steps->wave.step * steps->timing.dt;
        spectra->is_settled[run] =
            is_quiet && change <= fmax(SETTLED * steps->problem->tolerance / stages_left, rounding);
        are_settled &= spectra->is_settled[run];
    }
    return are_settled;
}

// ---- The probe

static Window next_stage(const Steps *steps, Window stage) {
    double least = STAGE_PERIODS / (steps->problem->frequencies[0] * steps->timing.dt * steps->timing.stride);
    return (Window){stage.last + 1,
                    stage.last + (int64_t)ceil(fmax(STAGE_SHARE * (double)stage.last, least))};
}

// The first taper begins when the fastest wave could have crossed half of the longest side. All is at rest at
// step 0.
static void advance(Steps *steps) {
    Spectra *spectra = spectra_of(steps);
    const Problem *problem = steps->problem;
    steps->wave.survey.receivers = 0; // they record the sums, and not the steps
    for (int run = 0; run < spectra->most_runs; run++)
        spectra->is_settled[run] = 0, spectra->changes[run] = 1;
    double between_kept = steps->timing.dt * steps->timing.stride, end = problem_end(problem);
    double soonest = spectra_pulse(problem).end +
                     problem_longest_side(problem) / 2 / problem->bounds.maps[FIRST_MATERIAL].high;
    Window stage = {1, (int64_t)ceil(fmin(soonest, end) / between_kept)};
    sum_stage(steps, stage, 1);
    for (int n = 0; n < 2 || (double)stage.last * between_kept < LONGEST_RUN * end; n++) {
        stage = next_stage(steps, stage);
        sum_stage(steps, stage, 2);
        end_stage(steps);
        if (n && (!measure_changes(steps) || settle(steps, stage))) break;
    }
    if (problem->receivers) survey_make_traces(host_survey(steps));
}

static View read_receivers(Steps *steps, const Output *output, int row, int part) {
    (void)output, (void)row;
    View heard = host_survey(steps)->traces,
         values = view_shifted(heard, part * heard.stride[0], steps->problem->plan.precision);
    values.stride[0] *= 2;
    return values;
}

static View read_spectrum(Steps *steps, const Output *output, int frequency, int part) {
    (void)output;
    const Spectra *spectra = spectra_of(steps);
    Simulation runs = *steps->simulation;
    runs.batch.samples = steps->wave.runs;
    part += 2 * frequency;
    transform_into(&runs, &steps->from_mesh, &spectra->scratch,
                   jumps_for_reading(steps, sum_of(steps, TAPERED, part)), spectra->on_grid);
    survey_add_near(host_survey(steps), NEAR_FRAME, part, spectra->on_grid);
    return spectra->on_grid;
}

static RunReport report(Steps *steps, int run) {
    const Spectra *spectra = spectra_of(steps);
    return (RunReport){spectra->is_settled[run] ? FAULT_NONE : FAULT_RINGING, spectra->durations[run]};
}

const Probe spectra_probe = {lay_out,
                             {[ON_OPEN] = open_spectra, [ON_ADVANCE] = advance},
                             .read = {[FROM_RECEIVERS] = read_receivers, [FROM_SPECTRUM] = read_spectrum},
                             .report = report};
