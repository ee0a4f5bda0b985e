// `solver`: how accurate the labels must be, or which scheme makes them.
#include "generator/ensemble/sections/sections.h"

static double usual_tolerance(const Reader *reader) {
    const Problem *problem = reader->problem;
    bool has_surface_waves = problem_is_vector(problem) && problem_has_side(problem, SIDE_FREE);
    return problem_has_interfaces(problem) || has_surface_waves ? 0.01 : 0.001;
}

const Key solver_keys[] = {
    {KEY(Problem, tolerance), NULL,
     "The most that the mean label error may be. By default 0.001, or 0.01 with a sharp medium, "
     "obstacles or a free elastic side.",
     1e-10, 1, .usual = usual_tolerance},
    {KEY(Problem, scheme), "'auto'",
     "auto leaves the method, grid and step to gen. Any other runs as it is configured, whatever its error.",
     .words = scheme_names},
    {KEY(Problem, order), "2", "The order in space: 2, 4, 6 or 8. With auto, the least.", 2, 8,
     .excluded = unless_waves},
    {KEY(Problem, engine), "'auto'",
     "stencil takes steps even where the solution is known, and reference takes them in the plainest loops. "
     "spectral refuses a problem that has no exact solution.",
     .words = engine_names},
    {KEY(Problem, precision), "'float32'", "Of the arithmetic. With auto, the least.",
     WORDS("float32", "float64")},
    {KEY(Problem, refine), "1",
     "Solve on a grid this many times as fine as grid.shape. With auto, at least so, unless it is 1.", 1,
     MAX_REFINE},
    {REFUSED("fft", "this key is gone, since exact labels no longer need an FFT")},
    {0},
};

void check_solver(Reader *reader, cJSON *node) {
    Problem *problem = reader->problem;
    if (problem->scheme != SCHEME_AUTO && problem_loss_map(problem))
        reader_fail(reader, json_get(node, "scheme"), "no named scheme has attenuation; leave this key out");
    if (problem->scheme != SCHEME_AUTO && !(problem->equation->schemes >> problem->scheme & 1))
        reader_fail(reader, json_get(node, "scheme"),
                    "the %s equation has no such scheme; leave this key out", problem->equation->name);
    if (!problem->equation->has_waves) problem->order = 2;
    if (problem->order % 2) reader_expected(reader, json_get(node, "order"), "2, 4, 6 or 8");
    double cells = 1;
    for (int a = 0; a < problem->dims; a++) {
        double length = (double)problem->shape[a] * problem->refine;
        if (length > MAX_AXIS_CELLS || (cells *= length) > MAX_CELLS)
            reader_fail(
                reader, json_get(node, "refine"),
                "the finer grid would pass the limits of 2^32 cells, and 2^24 along an axis; refine less");
    }
    check_means(reader);
    bool is_exact = problem->scheme == SCHEME_EXACT;
    if (is_exact && problem->engine != ENGINE_SPECTRAL && problem->engine != ENGINE_AUTO)
        reader_fail(reader, json_get(node, "engine"),
                    "the exact scheme needs the spectral engine; use \"auto\"");
    if ((is_exact || problem->engine == ENGINE_SPECTRAL) && problem_spectral_obstacle(problem))
        reader_fail(reader, json_get(node, is_exact ? "scheme" : "engine"),
                    "%s cannot solve %s; use \"auto\"", is_exact ? "exact" : "the spectral engine",
                    problem_spectral_obstacle(problem));
}
