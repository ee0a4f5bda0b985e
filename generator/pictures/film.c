#include "generator/pictures/film.h"

#include "generator/ensemble/sample.h"

#include <stdlib.h>

struct Film {
    Ensemble ensemble; // a shallow copy, which stores the whole main field
    Fleet fleet;
    Shot shot;
    RecipeBook book;
    Solver *solver;
    Results output;
    void *staging; // one frame on the host, if the device's memory is not
};

static size_t frame_bytes(const Problem *problem) {
    return (size_t)problem_cells(problem) * number_type_size(problem->dtype);
}

static bool queue_wait(Queue *queue, Error *error) {
    if (queue->device.backend->finish(queue)) return true;
    *error = queue->error;
    return false;
}

static bool film_allocate(Film *film, Error *error) {
    const Problem *problem = &film->ensemble.problem;
    Setup setup = film->fleet.setups[0];
    setup.batch = 1;
    film->solver = solver_create(&setup, NULL, error);
    if (!film->solver) return false;
    Queue *queue = solver_queue(film->solver);
    const Backend *backend = queue->device.backend;
    film->output =
        (Results){ARRANGE_PAIRS, 1, backend->allocate(queue, results_bytes(problem, ARRANGE_PAIRS, 1))};
    if (!backend->is_host) film->staging = backend->allocate_staging(queue, frame_bytes(problem));
    return queue_wait(queue, error);
}

Film *film_create(const Ensemble *ensemble, const FleetOptions *options, Shot shot, Error *error) {
    Film *film = calloc(1, sizeof *film);
    if (!film) return (void)error_no_memory(error), NULL;
    film->ensemble = *ensemble;
    film->shot = shot;
    film->ensemble.problem = problem_main_field_only(&ensemble->problem);
    FleetOptions for_one = *options;
    for_one.samples = 1;
    for_one.solves_in_place = true;
    Problem *problem = &film->ensemble.problem;
    int64_t frames = problem->steps / shot.every + 1;
    problem->frames = frames < INT32_MAX ? (int)frames : INT32_MAX;
    problem->steps = (problem->frames - 1) * shot.every;
    bool drawn = sample_draw(ensemble, shot.split, shot.index, &film->book, NULL, error);
    if (drawn && ensemble->problem.shots) recipe_latest(&film->book)->emitters = 1; // the first shot alone
    if (drawn && fleet_plan(&film->fleet, &film->ensemble, &for_one, error) && film_allocate(film, error))
        return film;
    film_destroy(film);
    return NULL;
}

void film_destroy(Film *film) {
    if (!film) return;
    const Device *device = &film->fleet.setups[0].device;
    if (film->solver) solver_destroy(film->solver);
    if (film->output.memory) device->backend->release(device, film->output.memory);
    if (film->staging) device->backend->release_staging(device, film->staging);
    recipe_book_free(&film->book);
    free(film);
}

const Fleet *film_fleet(const Film *film) {
    return &film->fleet;
}

bool film_frame(Film *film, int64_t frame, Plane *plane, Error *error) {
    const Problem *problem = &film->ensemble.problem;
    if (frame == 0) solver_start(film->solver, &film->book);
    int place = frame > 0 ? problem->frames - 1 : 0;
    if (!solver_next_frame(film->solver, &film->output, place, error)) return false;
    const void *values = results_place(problem, &film->output, 0, 0, place, 0).first;
    if (film->staging) {
        Queue *queue = solver_queue(film->solver);
        queue->device.backend->download(queue, film->staging, values, frame_bytes(problem));
        if (!queue_wait(queue, error)) return false;
        values = film->staging;
    }
    *plane = plane_of_frame(problem, values, 1, film->shot.slice);
    return true;
}
