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

double traces_heard_time(const Surveyor *surveyor, int row) {
    return surveyor->heard_dt > 0 ? row * surveyor->heard_dt : problem_trace_time(surveyor->problem, row);
}

static double heard_step(const Surveyor *surveyor, int row) {
    return traces_heard_time(surveyor, row) / surveyor->timing->dt;
}

static Window heard_window(const Surveyor *surveyor, int row) {
    return timing_window(surveyor->timing, heard_step(surveyor, row), heard_step(surveyor, row));
}

// The convolution is a sum over the steps, or over parts of them where the band-pass reaches higher.
static void space_heard_times(Surveyor *surveyor) {
    const Problem *problem = surveyor->problem;
    surveyor->heard_rows =
        problem->frequency_count ? 2 * problem->frequency_count : problem_trace_rows(problem);
    if (problem->receiver_frequency == 0) return;
    double dt = surveyor->timing->dt,
           highest = problem->receiver_frequency * (1 + 2 * problem->receiver_bandwidth);
    double end = problem_trace_time(problem, surveyor->heard_rows - 1) + traces_filter_reach(problem);
    surveyor->heard_dt = surveyor->timing->is_exact ? dt / ceil(1.5 * highest * dt) : dt;
    surveyor->heard_rows = (int)fmin(ceil(end / surveyor->heard_dt) + 1, INT32_MAX / 2.0);
    surveyor->end = fmax(surveyor->end, traces_heard_time(surveyor, surveyor->heard_rows - 1));
}

static bool sums_records(const Surveyor *surveyor) {
    return surveyor->timing->is_exact && !surveyor->problem->frequency_count;
}

static View take_rows(Arena *arena, int64_t rows, int columns) {
    return arena_view(arena, 2, (const int[MAX_DIMS - 1]){(int)rows}, row_pitch(columns));
}

static int filter_taps(const Surveyor *surveyor) {
    return surveyor->heard_dt > 0
               ? (int)fmin(2 * traces_filter_reach(surveyor->problem) / surveyor->heard_dt + 2,
                           surveyor->heard_rows)
               : 0;
}

static bool lay_out(Steps *steps, Arena *arena) {
    Surveyor *surveyor = surveyor_of(steps);
    const Problem *problem = steps->problem;
    const Timing *timing = &steps->timing;
    int receivers = problem->receivers;
    if (!receivers) return false;
    space_heard_times(surveyor);
    surveyor->points_a_receiver =
        element_point_count(&problem->receiver_element, narrowest_mesh_cell(problem));
    surveyor->every = timing->is_exact ? timing->stride : llround(heard_step(surveyor, 1));
    if (problem->frequency_count) surveyor->every = 1;
    double end = surveyor->end / timing->dt;
    surveyor->record_rows =
        sums_records(surveyor) ? timing_window(timing, end, end).last + 1 : surveyor->heard_rows;
    View last = surveyor->records =
        take_rows(arena, surveyor->record_rows, receivers * surveyor->points_a_receiver);
    last = surveyor->means =
        surveyor->points_a_receiver > 1 ? take_rows(arena, surveyor->record_rows, receivers) : last;
    last = surveyor->heard =
        sums_records(surveyor) ? take_rows(arena, surveyor->heard_rows, receivers) : last;
    surveyor->traces =
        surveyor->heard_dt > 0 ? take_rows(arena, problem_trace_rows(problem), receivers) : last;
    Window middle = heard_window(surveyor, surveyor->heard_rows / 2);
    steps->workspace->table_values +=
        (double)surveyor->heard_rows * (double)(middle.last - middle.first) +
        PRODUCT_ROWS * (double)(surveyor->record_rows + surveyor->heard_rows) +
        (double)filter_taps(surveyor) * problem_trace_rows(problem) +
        (surveyor->points_a_receiver > 1) * ROW_ALIGNMENT * (double)surveyor->points_a_receiver * receivers;
    return true;
}

static int point_nodes(const void *context, int receiver, Node *nodes) {
    int count = ((const Surveyor *)context)->points_a_receiver;
    for (int n = 0; n < count; n++) nodes[n] = (Node){receiver * count + n, 1};
    return count;
}

static int record_nodes(const void *context, int row, Node *nodes) {
    const Surveyor *surveyor = context;
    Window window = heard_window(surveyor, row);
    SumKind kind = surveyor->problem->record == RECORD_VELOCITY ? SUM_RATE : SUM_VALUE;
    SCOPED(memory_free)
    double *weights = timing_weights(surveyor->timing, surveyor->steps->simulation->queue, window, kind, 0,
                                     heard_step(surveyor, row));
    int count = weights ? (int)(window.last - window.first) + 1 : 0;
    for (int n = 0; n < count; n++) nodes[n] = (Node){(int)window.first + n, weights[n]};
    return count;
}

// A receiver that lies within the start hears a jump at time 0. Gregory's weights keep the sum accurate
// there.
static int filter_nodes(const void *context, int row, Node *nodes) {
    static const double gregory[] = {3.0 / 8, 7.0 / 6, 23.0 / 24, 1};
    const Surveyor *surveyor = context;
    const Problem *problem = surveyor->problem;
    double time = problem_trace_time(problem, row), dt = surveyor->heard_dt, tau = filter_width(problem);
    int first = (int)ceil(fmax(time - traces_filter_reach(problem), 0) / dt);
    int count = min_int(filter_taps(surveyor), surveyor->heard_rows - first);
    for (int n = first; n < first + count; n++) {
        double lag = time - n * dt;
        nodes[n - first] = (Node){n, gregory[min_int(n, 3)] * 2 * dt / (sqrt(TWO_PI) * tau) *
                                         cos_turns(problem->receiver_frequency * lag) *
                                         exp_double(-lag * lag / (2 * tau * tau))};
    }
    return count;
}

static void open_traces(Steps *steps) {
    Surveyor *surveyor = surveyor_of(steps);
    const Problem *problem = steps->problem;
    Tables *tables = &steps->workspace->tables;
    int kept = (int)surveyor->record_rows, heard = surveyor->heard_rows, each = surveyor->points_a_receiver;
    if (each > 1)
        surveyor->over_points = matrix_make(tables, true,
                                            &(MatrixRule){lattice_of_list(each * problem->receivers),
                                                          problem->receivers, each, point_nodes, surveyor});
    if (surveyor->heard_dt > 0)
        surveyor->filter = matrix_make(tables, false,
                                       &(MatrixRule){lattice_of_list(heard), problem_trace_rows(problem),
                                                     filter_taps(surveyor), filter_nodes, surveyor});
    if (sums_records(surveyor))
        surveyor->in_time = matrix_make(
            tables, false, &(MatrixRule){lattice_of_list(kept), heard, kept, record_nodes, surveyor});
}

static void take_stage(Simulation *simulation, Transform transform, View source, View target) {
    if (source.first != target.first) transform_into(simulation, &transform, NULL, source, target);
}

View survey_traces(const Surveyor *surveyor, int component) {
    return view_shifted(surveyor->traces,
                        surveyor->traces.sample_stride * surveyor->steps->wave.shots * component,
                        surveyor->problem->plan.precision);
}

// A solid's pressure is the sum of what its normal stresses give. The rows of a sample's shots follow one
// another.
static void add_components(const Surveyor *surveyor) {
    const Wave *wave = &surveyor->steps->wave;
    int together = wave->shots * wave->mesh.components;
    View sum = surveyor->traces;
    sum.sample_stride *= together;
    for (int c = 1; c < wave->mesh.components; c++) {
        View term = sum;
        term.first = survey_traces(surveyor, c).first;
        Rows rows = {wave->runs / together, {wave->shots * problem_trace_rows(surveyor->problem), 1}};
        RUN(surveyor->steps->simulation, combine, rows, sum, surveyor->problem->receivers, sum, 1, term, 1);
    }
}

void survey_make_traces(const Surveyor *surveyor) {
    Matrix receivers = matrix_identity(surveyor->problem->receivers),
           kept = matrix_identity((int)surveyor->record_rows);
    Simulation runs = *surveyor->steps->simulation;
    runs.batch.samples = surveyor->steps->wave.runs;
    take_stage(&runs, (Transform){2, {kept, surveyor->over_points}}, surveyor->records, surveyor->means);
    take_stage(&runs, (Transform){2, {surveyor->in_time, receivers}}, surveyor->means, surveyor->heard);
    survey_add_near(surveyor, NEAR_TRACES, 0, surveyor->heard);
    take_stage(&runs, (Transform){2, {surveyor->filter, receivers}}, surveyor->heard, surveyor->traces);
    if (surveyor->problem->record == RECORD_PRESSURE) add_components(surveyor);
}

static View read_traces(Steps *steps, const Output *output, int row, int component) {
    (void)output, (void)row;
    steps_step_to(steps, survey_last_step(steps));
    if (!component) survey_make_traces(surveyor_of(steps));
    return survey_traces(surveyor_of(steps), component);
}

const Probe traces_probe = {lay_out, {[ON_OPEN] = open_traces}, .read[FROM_RECEIVERS] = read_traces};
