// From the records of a run's points to its traces, in four stages, each of which may be absent:
//   1. The points of each element are added up. Their weights in the mean are part of their records.
//   2. Sums of the records give the field at the heard times, with no error in time (timing.h).
//   3. The field close to the emitters is added (near_field.h).
//   4. A receiver's band-pass takes the heard times to the rows. Without one, they are the rows.
//
// With the centre frequency f, and a full width b f at half the height, the band-pass is the convolution with
//     h(t) = 2 cos(2 pi f t) exp(-t^2 / 2 tau^2) / (sqrt(2 pi) tau),    tau = sqrt(2 ln 2) / (pi b f)
// The field counts as zero before time 0, and the run goes on past its end for as long as h reaches.
//
// With frequencies, the records are those of the sums of spectra.h, and only stages 1 and 3 remain.
#include "kernels/probes/probes.h"

#define FILTER_REACH 6 // h counts as zero beyond so many times tau

static double filter_width(const Problem *problem) {
    return 0.3747812502585552 / (problem->receiver_bandwidth * problem->receiver_frequency);
}

double traces_filter_reach(const Problem *problem) {
    return problem->receiver_frequency > 0 ? FILTER_REACH * filter_width(problem) : 0;
}

double traces_heard_time(const HostSurvey *host, int row) {
    return host->heard_dt > 0 ? row * host->heard_dt : problem_trace_time(host->problem, row);
}

static double heard_step(const HostSurvey *host, int row) {
    return traces_heard_time(host, row) / host->timing->dt;
}

static Window heard_window(const HostSurvey *host, int row) {
    return timing_window(host->timing, heard_step(host, row), heard_step(host, row));
}

// The convolution is a sum over the steps, or over parts of them where the band-pass reaches higher.
static void space_heard_times(HostSurvey *host) {
    const Problem *problem = host->problem;
    host->heard_rows = problem->frequency_count ? 2 * problem->frequency_count : problem_trace_rows(problem);
    if (problem->receiver_frequency == 0) return;
    double dt = host->timing->dt,
           highest = problem->receiver_frequency * (1 + 2 * problem->receiver_bandwidth);
    double end = problem_trace_time(problem, host->heard_rows - 1) + traces_filter_reach(problem);
    host->heard_dt = host->timing->is_exact ? dt / ceil(1.5 * highest * dt) : dt;
    host->heard_rows = (int)fmin(ceil(end / host->heard_dt) + 1, INT32_MAX / 2.0);
    host->end = fmax(host->end, traces_heard_time(host, host->heard_rows - 1));
}

static bool sums_records(const HostSurvey *host) {
    return host->timing->is_exact && !host->problem->frequency_count;
}

static View take_rows(Arena *arena, int64_t rows, int columns) {
    return arena_view(arena, 2, (const int[MAX_DIMS - 1]){(int)rows}, row_pitch(columns));
}

static int filter_taps(const HostSurvey *host) {
    return host->heard_dt > 0
               ? (int)fmin(2 * traces_filter_reach(host->problem) / host->heard_dt + 2, host->heard_rows)
               : 0;
}

static bool lay_out(Steps *steps, Arena *arena) {
    HostSurvey *host = host_survey(steps);
    const Problem *problem = steps->problem;
    const Timing *timing = &steps->timing;
    int receivers = problem->receivers;
    if (!receivers) return false;
    space_heard_times(host);
    host->points_a_receiver = element_point_count(&problem->receiver_element, narrowest_mesh_cell(problem));
    host->every = timing->is_exact ? timing->stride : llround(heard_step(host, 1));
    if (problem->frequency_count) host->every = 1;
    double end = host->end / timing->dt;
    host->record_rows = sums_records(host) ? timing_window(timing, end, end).last + 1 : host->heard_rows;
    View last = host->records = take_rows(arena, host->record_rows, receivers * host->points_a_receiver);
    last = host->means = host->points_a_receiver > 1 ? take_rows(arena, host->record_rows, receivers) : last;
    last = host->heard = sums_records(host) ? take_rows(arena, host->heard_rows, receivers) : last;
    host->traces = host->heard_dt > 0 ? take_rows(arena, problem_trace_rows(problem), receivers) : last;
    Window middle = heard_window(host, host->heard_rows / 2);
    steps->workspace->table_values +=
        (double)host->heard_rows * (double)(middle.last - middle.first) +
        PRODUCT_ROWS * (double)(host->record_rows + host->heard_rows) +
        (double)filter_taps(host) * problem_trace_rows(problem) +
        (host->points_a_receiver > 1) * ROW_ALIGNMENT * (double)host->points_a_receiver * receivers;
    return true;
}

static int point_nodes(const void *context, int receiver, Node *nodes) {
    int count = ((const HostSurvey *)context)->points_a_receiver;
    for (int n = 0; n < count; n++) nodes[n] = (Node){receiver * count + n, 1};
    return count;
}

static int record_nodes(const void *context, int row, Node *nodes) {
    const HostSurvey *host = context;
    Window window = heard_window(host, row);
    SumKind kind = host->problem->record == RECORD_VELOCITY ? SUM_RATE : SUM_VALUE;
    SCOPED(memory_free)
    double *weights =
        timing_weights(host->timing, host->steps->simulation->queue, window, kind, 0, heard_step(host, row));
    int count = weights ? (int)(window.last - window.first) + 1 : 0;
    for (int n = 0; n < count; n++) nodes[n] = (Node){(int)window.first + n, weights[n]};
    return count;
}

// A receiver that lies within the start hears a jump at time 0. Gregory's weights keep the sum accurate
// there.
static int filter_nodes(const void *context, int row, Node *nodes) {
    static const double gregory[] = {3.0 / 8, 7.0 / 6, 23.0 / 24, 1};
    const HostSurvey *host = context;
    const Problem *problem = host->problem;
    double time = problem_trace_time(problem, row), dt = host->heard_dt, tau = filter_width(problem);
    int first = (int)ceil(fmax(time - traces_filter_reach(problem), 0) / dt);
    int count = min_int(filter_taps(host), host->heard_rows - first);
    for (int n = first; n < first + count; n++) {
        double lag = time - n * dt;
        nodes[n - first] = (Node){n, gregory[min_int(n, 3)] * 2 * dt / (sqrt(TWO_PI) * tau) *
                                         cos_turns(problem->receiver_frequency * lag) *
                                         exp_double(-lag * lag / (2 * tau * tau))};
    }
    return count;
}

static void open_traces(Steps *steps) {
    HostSurvey *host = host_survey(steps);
    const Problem *problem = steps->problem;
    Tables *tables = &steps->workspace->tables;
    int kept = (int)host->record_rows, heard = host->heard_rows, each = host->points_a_receiver;
    if (each > 1)
        host->over_points = matrix_make(tables, true,
                                        &(MatrixRule){lattice_of_list(each * problem->receivers),
                                                      problem->receivers, each, point_nodes, host});
    if (host->heard_dt > 0)
        host->filter = matrix_make(tables, false,
                                   &(MatrixRule){lattice_of_list(heard), problem_trace_rows(problem),
                                                 filter_taps(host), filter_nodes, host});
    if (sums_records(host))
        host->in_time =
            matrix_make(tables, false, &(MatrixRule){lattice_of_list(kept), heard, kept, record_nodes, host});
}

static void take_stage(Simulation *simulation, Transform transform, View source, View target) {
    if (source.first != target.first) transform_into(simulation, &transform, NULL, source, target);
}

View survey_traces(const HostSurvey *host, int component) {
    return view_shifted(host->traces, host->traces.sample_stride * host->steps->wave.shots * component,
                        host->problem->plan.precision);
}

// A solid's pressure is the sum of what its normal stresses give. The rows of a sample's shots follow one
// another.
static void add_components(const HostSurvey *host) {
    const Wave *wave = &host->steps->wave;
    int together = wave->shots * wave->mesh.components;
    View sum = host->traces;
    sum.sample_stride *= together;
    for (int c = 1; c < wave->mesh.components; c++) {
        View term = sum;
        term.first = survey_traces(host, c).first;
        Rows rows = {wave->runs / together, {wave->shots * problem_trace_rows(host->problem), 1}};
        RUN(host->steps->simulation, combine, rows, sum, host->problem->receivers, sum, 1, term, 1);
    }
}

void survey_make_traces(const HostSurvey *host) {
    Matrix receivers = matrix_identity(host->problem->receivers),
           kept = matrix_identity((int)host->record_rows);
    Simulation runs = *host->steps->simulation;
    runs.batch.samples = host->steps->wave.runs;
    take_stage(&runs, (Transform){2, {kept, host->over_points}}, host->records, host->means);
    take_stage(&runs, (Transform){2, {host->in_time, receivers}}, host->means, host->heard);
    survey_add_near(host, NEAR_TRACES, 0, host->heard);
    take_stage(&runs, (Transform){2, {host->filter, receivers}}, host->heard, host->traces);
    if (host->problem->record == RECORD_PRESSURE) add_components(host);
}

static View read_traces(Steps *steps, const Output *output, int row, int component) {
    (void)output, (void)row;
    steps_step_to(steps, survey_last_step(steps));
    if (!component) survey_make_traces(host_survey(steps));
    return survey_traces(host_survey(steps), component);
}

const Probe traces_probe = {lay_out, {[ON_OPEN] = open_traces}, .read[FROM_RECEIVERS] = read_traces};
