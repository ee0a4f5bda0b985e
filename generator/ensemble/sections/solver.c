// `solver`: how accurate the labels must be, or which scheme makes them.
#include "generator/ensemble/media/medium.h"
#include "generator/ensemble/sections/sections.h"

static double usual_tolerance(const Reader *reader) {
    const Problem *problem = reader->problem;
    bool has_surface_waves = problem_is_vector(problem) && problem_has_side(problem, SIDE_FREE);
    return problem_has_interfaces(problem) || has_surface_waves ? 0.01 : 0.001;
}

static void check_scheme(Reader *reader, cJSON *node) {
    const Problem *problem = reader->problem;
    if (problem->scheme == SCHEME_AUTO) return;
    if (problem_loss_map(problem))
        reader_fail(reader, node, "no named scheme has attenuation; leave this key out");
    if (!(problem->equation->schemes >> problem->scheme & 1))
        reader_fail(reader, node, "the %s equation has no such scheme; leave this key out",
                    problem->equation->name);
}

static void check_order(Reader *reader, cJSON *node) {
    if (reader->problem->order % 2) reader_expected(reader, node, "2, 4, 6 or 8");
}

static void check_refine(Reader *reader, cJSON *node) {
    double cells = 1;
    for (int a = 0; a < reader->problem->dims; a++) {
        double length = (double)reader->problem->shape[a] * reader->problem->refine;
        if (length > MAX_AXIS_CELLS || (cells *= length) > MAX_CELLS)
            reader_fail(
                reader, node,
                "the finer grid would pass the limits of 2^32 cells, and 2^24 along an axis; refine less");
    }
}

const Key solver_keys[] = {
    {KEY(Problem, tolerance), NULL,
     "The most that the mean label error may be. By default 0.001, or 0.01 with a sharp medium, "
     "obstacles or a free elastic side.",
     1e-10, 1, .usual = usual_tolerance},
    {KEY(Problem, scheme), "'auto'",
     "auto leaves the method, grid and step to gen. Any other runs as it is configured, whatever its error.",
     .words = scheme_names, .check = check_scheme},
    {KEY(Problem, order), "2", "The order in space: 2, 4, 6 or 8. With auto, the least.", 2, 8,
     .excluded = unless_waves, .check = check_order},
    {KEY(Problem, engine), "'auto'",
     "stencil takes steps even where the solution is known, and reference takes them in the plainest loops. "
     "spectral refuses a problem that has no exact solution.",
     .words = engine_names},
    {KEY(Problem, precision), "'float32'", "Of the arithmetic. With auto, the least.",
     .words = (const char *const[]){"float32", "float64", NULL}},
    {KEY(Problem, refine), "1",
     "Solve on a grid this many times as fine as grid.shape. With auto, at least so, unless it is 1.", 1,
     MAX_REFINE, .check = check_refine},
    {0},
};

// A cell that holds some of a light medium and some of a far denser one is as soft as the first and as heavy
// as the second. Its waves are so slow that a rim of such cells rings, which the drawn medium would not.
static void check_means(Reader *reader) {
    const Problem *problem = reader->problem;
    if (problem->scheme != SCHEME_AUTO || problem->sampling != SAMPLING_AVERAGE ||
        problem->bounds.has_one_modulus || !problem_is_sharp(problem, MAP_DENSITY))
        return;
    double slowing = slowing_by_means(problem->bounds.maps[MAP_DENSITY]);
    if (slowing < 0.5)
        reader_fail(reader, json_get(reader->root, "medium.sampling"),
                    "across so strong a jump in density, a cell's means can have %.2g of the speed on either "
                    "side, and such cells would trap waves; use \"point\"",
                    slowing);
}

void check_solver(Reader *reader, cJSON *node) {
    Problem *problem = reader->problem;
    check_means(reader);
    if (!problem->equation->has_waves) problem->order = 2;
    bool is_exact = problem->scheme == SCHEME_EXACT;
    if (is_exact && problem->engine != ENGINE_SPECTRAL && problem->engine != ENGINE_AUTO)
        reader_fail(reader, json_get(node, "engine"),
                    "the exact scheme needs the spectral engine; use \"auto\"");
    if ((is_exact || problem->engine == ENGINE_SPECTRAL) && problem_spectral_obstacle(problem))
        reader_fail(reader, json_get(node, is_exact ? "scheme" : "engine"),
                    "%s cannot solve %s; use \"auto\"", is_exact ? "exact" : "the spectral engine",
                    problem_spectral_obstacle(problem));
}
