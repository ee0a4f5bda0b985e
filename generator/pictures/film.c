#include "generator/pictures/film.h"

#include "generator/ensemble/sample.h"
#include "generator/run/worker.h"

#include <stdlib.h>

struct Film {
    Ensemble ensemble; // a shallow copy, which stores the whole main field
    Hardware hardware;
    Worker worker;
    Slice slice;
};

Film *film_create(const Ensemble *ensemble, const HardwareOptions *options, Clip clip, Error *error) {
    Film *film = malloc(sizeof *film);
    if (!film) return (void)error_no_memory(error), NULL;
    *film = (Film){*ensemble, .worker = {&film->hardware}, .slice = clip.slice};
    Problem *problem = &film->ensemble.problem;
    *problem = problem_main_field_only(problem);
    problem->bounds.scalars[SCALAR_END][0] = (Range){0}; // it runs to the latest end
    int64_t frames = problem->steps / clip.every + 1;
    problem->frames = frames < INT32_MAX ? (int)frames : INT32_MAX;
    problem->steps = (problem->frames - 1) * clip.every;
    HardwareOptions for_one = *options;
    for_one.samples = 1;
    for_one.solves_in_place = true;
    RecipeBook *book = &film->worker.book;
    bool drawn = sample_draw(ensemble, clip.split, clip.index, book, NULL, error);
    if (drawn && ensemble->problem.shots)
        recipe_latest(book)->emitters /= ensemble->problem.shots; // the first shot alone
    if (drawn && hardware_choose(&film->hardware, &film->ensemble, &for_one, error) &&
        worker_reserve(&film->worker, ARRANGE_PAIRS, error))
        return film;
    film_destroy(film);
    return NULL;
}

void film_destroy(Film *film) {
    if (film) worker_close(&film->worker);
    free(film);
}

const Hardware *film_hardware(const Film *film) {
    return &film->hardware;
}

bool film_frame(Film *film, int64_t frame, Plane *plane, Error *error) {
    const Problem *problem = &film->ensemble.problem;
    Worker *worker = &film->worker;
    if (frame == 0) solver_start(worker->solver, &worker->book);
    int place = frame > 0 ? problem->frames - 1 : 0;
    if (!solver_next_frame(worker->solver, &worker->results, place, error)) return false;
    const void *values =
        worker_copy_to_host(worker, results_place(problem, &worker->results, 0, 0, place, 0).first,
                            (size_t)problem_cells(problem) * number_type_size(problem->dtype));
    if (!queue_finish(solver_queue(worker->solver), error)) return false;
    *plane = plane_of_frame(problem, values, film->slice);
    return true;
}
