#include "generator/run/cost.h"

#include "kernels/core/row.h"
#include "kernels/output/output.h"
#include "kernels/probes/element.h"
#include "kernels/steps/mesh.h"
#include "kernels/steps/timing.h"

#include <math.h>

// Work is counted in updates of one cell in a 2D step, at radius 6 and constant density.
#define PRODUCT_WORK 0.045 // the work of one multiply-add in a product of matrices
#define KEEPING_WORK 0.3   // the work of copying a cell's value and reading it back
#define STORING_WORK 3     // the work of resampling and storing one value of a frame
#define RECEIVER_WORK 50   // for each receiver and record
// Work a second, roughly.
#define CORE_RATE 4e9
#define GPU_RATE (100 * CORE_RATE)
#define GZIP_RATE 60e6 // bytes that one core compresses in a second
#define WRITE_RATE 1e9 // bytes that one core writes to the page cache in a second
#define DISK_RATE 500e6
#define DRAW_SECONDS 2e-5 // one core's time to draw a sample

enum { FEWEST_CPUS = 4, MOST_CPUS_A_GPU = 12 }; // few cluster nodes have more CPUs for each GPU

static double modes_work(const Problem *problem) {
    double work = 0, cells = (double)problem_cells(problem);
    for (int a = 0; a < problem->dims; a++) {
        work += PRODUCT_WORK * cells * problem->plan.cells[a];
        cells *= (double)problem->plan.cells[a] / problem->shape[a];
    }
    return work;
}

static double steps_work(const Problem *problem, int components) {
    const Plan *plan = &problem->plan;
    Timing timing = timing_make(problem);
    double cells = 1, strips = 0, end = problem_end(problem) / plan->dt;
    for (int a = 0; a < problem->dims; a++) {
        int length = plan->cells[a] + plan->layer[a];
        cells *= a == problem->dims - 1 ? row_pitch(length) + ROW_ALIGNMENT / 2 : length;
        strips += plan->layer[a] ? (double)(plan->layer[a] + plan->radius) / length : 0;
    }
    Window last = timing_window(&timing, end, end), middle = timing_window(&timing, end / 2, end / 2);
    double kept = (double)last.last, terms = (double)(middle.last - middle.first) * (problem->frames - 1);
    double a_step = (mesh_radius(problem) + 2) / 8.0 * (problem_has_links(problem) ? 2 : 1) *
                    (problem->dims - 1 + 1.3 * strips);
    // Each component of a solid takes two differences along each axis.
    if (problem_is_vector(problem)) a_step *= 2.5 * problem->dims;
    double work = cells * a_step * kept * timing.stride;
    Output outputs[MAX_OUTPUTS];
    const Output *record = &outputs[output_list(problem, outputs) - 1];
    if (outputs[0].role == ROLE_STATE)
        work += cells * min_int(components, 2) * (KEEPING_WORK * fmin(terms, kept) + PRODUCT_WORK * terms);
    // A spectrum has up to four sums a frequency.
    if (problem->frequency_count) {
        work += cells * kept * (KEEPING_WORK + 3.5 * PRODUCT_WORK * problem->frequency_count);
    } else if (record->source == FROM_RECEIVERS) { // [shot][time][receiver]
        int points = element_point_count(&problem->receiver_element, narrowest_mesh_cell(problem));
        work += RECEIVER_WORK * kept * record->shape[2] * points;
    }
    return work * problem_runs(problem);
}

double cost_work(const Problem *problem) {
    int components = 1 + (problem_stores_velocity(problem) ? problem->dims : 0);
    double planes = 1 + components * (problem->frames - 1.0);
    double work =
        problem->plan.method == METHOD_MODES ? planes * modes_work(problem) : steps_work(problem, components);
    return (work + STORING_WORK * planes * (double)problem_cells(problem)) *
           (problem->plan.precision == FLOAT64 ? 2 : 1);
}

double cost_cell_updates(const Problem *problem) {
    double updates = (double)problem_steps_taken(problem);
    for (int a = 0; a < problem->dims; a++) updates *= problem->plan.cells[a];
    return updates;
}

double cost_seconds(const Problem *problem, int64_t samples, int64_t cpus, int64_t gpus) {
    double work = cost_work(problem);
    // Each core or GPU works on samples of its own, so more of them do not shorten one sample.
    return ceil((double)samples / (double)(gpus ? gpus : cpus)) * work / (gpus ? GPU_RATE : CORE_RATE);
}

double cost_storing_seconds(const Problem *problem, int64_t samples, int64_t cpus, bool compresses) {
    double bytes = (double)output_sample_bytes(problem);
    return (double)samples * bytes / DISK_RATE +
           (compresses ? ceil((double)samples / (double)cpus) * bytes / GZIP_RATE : 0);
}

int64_t cost_cpus(const Problem *problem, int64_t gpus, bool compresses) {
    double bytes = (double)output_sample_bytes(problem);
    double host = DRAW_SECONDS + bytes / WRITE_RATE + (compresses ? bytes / GZIP_RATE : 0);
    double each = fmin(1 + ceil(host / cost_seconds(problem, 1, 0, 1)), MOST_CPUS_A_GPU);
    return (int64_t)fmax(each * (double)gpus, FEWEST_CPUS);
}
