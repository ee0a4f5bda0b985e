#include "generator/pictures/film.h"

#include "generator/ensemble/sample.h"
#include "generator/run/executor.h"

typedef struct {
    const Film *film;
    Hardware hardware; // for a copy of the ensemble that stores the whole main field, and nothing else
} FilmJob;

Path film_path(const Film *film, int64_t frame) {
    return path_printf("%s/frame%04lld.png", film->folder, (long long)frame);
}

// The results have room for a pair, so every frame after the first goes in the target's place.
static bool solve_frames(void *context, Worker *worker, int64_t first, int count, Error *error) {
    (void)first, (void)count;
    ImageSeries *series = context;
    const Film *film = ((const FilmJob *)series->context)->film;
    const Problem *problem = &worker->hardware->ensemble->problem;
    int shots = film->ensemble->problem.shots;
    Output field = output_make("", ROLE_STATE, problem->dtype);
    for (int a = 0; a < problem->dims; a++) output_add_axis(&field, AXIS_X + a, problem->shape[a]);
    if (!sample_draw(film->ensemble, film->split, film->index, &worker->book, NULL, error) ||
        !worker_reserve(worker, ARRANGE_PAIRS, error))
        return false;
    if (shots) recipe_latest(&worker->book)->emitters /= shots; // only the first shot fires
    solver_start(worker->solver, &worker->book);
    for (int64_t frame = 0; frame < film->frames; frame++) {
        int place = frame > 0 ? problem->frames - 1 : 0;
        if (!solver_next_frame(worker->solver, &worker->results, place, error)) return false;
        const void *values = worker_copy_to_host(
            worker, results_place(problem, &worker->results, 0, 0, place, 0).first, field.bytes);
        if (!queue_finish(solver_queue(worker->solver), error)) return false;
        Plane plane = plane_of_output(&field, problem->dtype, values, (int[AXIS_COUNT]){0}, film->slice);
        if (!series_add(series, film_path(film, frame).text, &plane, 1, 0, error)) return false;
    }
    return true;
}

static bool give_frames(void *job, ImageSeries *series, Error *error) {
    return executor_run(&((FilmJob *)job)->hardware, 1, (Job){solve_frames, series, 1, 1}, error);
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
    FilmJob job = {film};
    ImageSeries series = {give_frames, &job, &film->style, OWNED_FRAME, stage};
    stage_begin(stage, "solving the frames", 0);
    if (!hardware_choose(&job.hardware, &whole, &options, error)) return false;
    if (film->is_verbose) listener_tell(options.listener, NOTICE_INFO, "%s", job.hardware.description);
    return series_find_scales(&series, film->frames, error) &&
           owned_clear(film->folder, OWNED_FRAME, error) &&
           series_write(&series, "solving the frames", film->frames, job.hardware.threads, error);
}
