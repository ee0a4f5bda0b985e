// The series' threads take turns at one solver, and each then saves the frame that it solved.
#include "generator/pictures/film.h"

#include "generator/ensemble/sample.h"
#include "generator/run/worker.h"

typedef struct {
    const Film *film;
    Slice slice;
    Worker worker;   // for a copy of the ensemble that stores the whole main field, and nothing else
    Monitor monitor; // guards the worker, and the members below
    int64_t solved;  // the frames so far, in all passes
    bool has_failed;
} Filming;

Path film_path(const Film *film, int64_t frame) {
    return path_printf("%s/frame%04lld.png", film->folder, (long long)frame);
}

// Copies the frame's slice. The results have room for a pair, so each later frame goes in the target's place.
static bool solve_frame(Filming *filming, int64_t frame, double *copy, Error *error) {
    const Film *film = filming->film;
    Worker *worker = &filming->worker;
    const Problem *problem = &worker->hardware->ensemble->problem;
    if (frame == 0) {
        recipe_book_clear(&worker->book);
        if (!sample_draw(film->ensemble, film->split, film->index, &worker->book, NULL, error) ||
            !worker_reserve(worker, ARRANGE_PAIRS, error))
            return false;
        // Keeps only the first run's emitters.
        recipe_latest(&worker->book)->emitters /= problem_runs(&film->ensemble->problem);
        solver_start(worker->solver, &worker->book);
    }
    int place = frame > 0 ? problem->frames - 1 : 0;
    if (!solver_next_frame(worker->solver, &worker->results, place, error)) return false;
    const void *values = worker_copy_to_host(
        worker, results_place(problem, &worker->results, 0, 0, place, 0).first, filming->slice.output->bytes);
    if (!queue_finish(solver_queue(worker->solver), error)) return false;
    Plane plane = slice_plane(&filming->slice, problem->dtype, values);
    for (int row = 0; row < plane.rows; row++)
        for (int column = 0; column < plane.columns; column++) *copy++ = plane_value(&plane, row, column);
    return true;
}

// After a failure, the later frames skip their solving. The executor reports only the earliest error.
static bool give_frame(ImageSeries *series, int thread, int64_t frame, Error *error) {
    (void)thread;
    Filming *filming = series->context;
    Plane plane = slice_plane(&filming->slice, FLOAT64, NULL);
    SCOPED(memory_free) double *copy = memory_allocate(1, (size_t)series->item_bytes, error);
    monitor_enter(&filming->monitor);
    while (filming->solved % filming->film->frames != frame) monitor_wait(&filming->monitor, POLL_SECONDS);
    bool is_solved = copy && !filming->has_failed && solve_frame(filming, frame, copy, error);
    filming->has_failed = !is_solved;
    filming->solved++;
    monitor_wake(&filming->monitor);
    monitor_leave(&filming->monitor);
    plane = (Plane){FLOAT64, copy, plane.rows, plane.columns, plane.columns, 1};
    return is_solved && series_add(series, film_path(filming->film, frame).text, &plane, 1, 0, error);
}

bool film_write(Film *film, HardwareOptions options, Stage *stage, Error *error) {
    Ensemble whole = *film->ensemble;
    Problem *problem = &whole.problem;
    *problem = problem_main_field_only(problem);
    problem->bounds.scalars[SCALAR_END][0] = (Range){0}; // it runs to the latest end
    problem->frames = film->frames < INT32_MAX ? (int)film->frames : INT32_MAX;
    problem->steps = (problem->frames - 1) * film->every;
    options.samples = 1;
    options.solves_in_place = true;
    Hardware hardware;
    stage_begin(stage, "solving the frames", 0);
    if (!hardware_choose(&hardware, &whole, &options, error)) return false;
    if (film->is_verbose) listener_tell(options.listener, NOTICE_INFO, "%s", hardware.description);
    Output field = output_make("", ROLE_STATE, problem->dtype);
    for (int a = 0; a < problem->dims; a++) output_add_axis(&field, AXIS_X + a, problem->shape[a]);
    Filming filming = {film, film->slice, {&hardware}, MONITOR_START};
    filming.slice.output = &field;
    Plane plane = slice_plane(&filming.slice, FLOAT64, NULL);
    ImageSeries series = {give_frame,
                          &filming,
                          &film->style,
                          OWNED_FRAME,
                          stage,
                          .threads = hardware.threads + 1,
                          1,
                          (double)plane.rows * plane.columns * sizeof(double),
                          MONITOR_START};
    bool written = series_find_scales(&series, film->frames, error) &&
                   owned_clear(film->folder, OWNED_FRAME, error) &&
                   series_write(&series, "solving the frames", film->frames, error);
    worker_close(&filming.worker);
    return written;
}
