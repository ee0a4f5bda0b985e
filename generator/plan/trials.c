// Solves the pilots by one plan and another, and compares the two.
#include "generator/plan/search.h"
#include "generator/run/cost.h"
#include "generator/run/executor.h"
#include "kernels/steps/mesh.h"

#include <stdlib.h>
#include <string.h>

#define SLOW_PILOT (25 * USUAL_WORK) // if a pilot takes more work than this, only two are used
#define MOST_HELD_BYTES 4e8          // the most memory that one plan's solutions may take
// The work of setting up a cell of the mesh, and what each link adds to that for each axis.
#define SETUP_WORK 300
#define LINK_WORK 8
#define USABLE_MEMORY 0.5 // of the host's, for the workers; the solutions need the rest
#define WORTH_A_GPU 0.2   // seconds on the CPU; a GPU needs a while to check its kernel and to get its memory
// The worst pilot's error may be this many tolerances. A sample's may be 10, but the fewer the pilots, the
// further their worst falls short of the worst sample.
#define WORST_OF_FEW 3
#define WORST_OF_MANY 6
#define WORST_OF_CLASS 0.67 // stricter, since each of a caller's samples must meet the tolerance
#define STALLED_RATIO 2

enum { FEWEST_PILOTS = 4, FEWEST_SKEWED_PILOTS = 8, MOST_STALLS = 2 };

// ---- How many pilots

double search_work(const Search *search, const Problem *planned) {
    Problem compared = distance_problem(planned, search->problem->scheme);
    int pairs = problem_has_links(planned) ? planned->dims * planned->plan.radius * planned->plan.radius : 0;
    return cost_work(&compared) + (SETUP_WORK + LINK_WORK * pairs) * (double)problem_solved_cells(planned) +
           search->pilots.source_work;
}

int search_afford(const Search *search, double work, int most) {
    const Problem *problem = search->problem;
    Problem compared = distance_problem(problem, problem->scheme);
    // A spectrum's pilot holds several frequencies, and its search tries more layers.
    double slow = problem->frequency_count ? USUAL_WORK / 2 : SLOW_PILOT;
    // The few starts that lie across a jump in speed have most of the error.
    bool is_skewed = problem->scheme == SCHEME_AUTO && problem_has_interfaces(problem) &&
                     !problem_has_sharp_density(problem) && search->pilots.have_fields;
    int fewest = work > slow ? 2 : is_skewed && work < USUAL_WORK ? FEWEST_SKEWED_PILOTS : FEWEST_PILOTS;
    double count = fmin(fmax(USUAL_WORK / work, fewest), most);
    return (int)fmin(count, fmax(MOST_HELD_BYTES / (double)output_sample_bytes(&compared), 2));
}

void search_take_pilots(Search *search, int count) {
    if (!pilots_choose(&search->pilots, count, search->error)) longjmp(search->escape, 1);
}

// ---- Solving

typedef struct {
    Pilot *pilots;
    int place; // among each one's solutions
    PlanOptions options;
    Ensemble ensemble; // a shallow copy, with the plan's distance_problem
} Trial;

static bool solve_pilots(void *context, Worker *worker, int64_t first, int count, Error *error) {
    const Trial *trial = context;
    const Problem *problem = &trial->ensemble.problem;
    Pilot *pilots = trial->pilots + first;
    recipe_book_clear(&worker->book);
    for (int p = 0; p < count; p++) {
        char **solution = &pilots[p].solutions[trial->place];
        if (!*solution) *solution = malloc(results_bytes(problem, ARRANGE_FIELDS, 1));
        if (!*solution || !recipe_book_append(&worker->book, &pilots[p].book)) return error_no_memory(error);
    }
    Results own = {ARRANGE_FIELDS, 1, pilots->solutions[trial->place]};
    bool is_in_place = count == 1 && worker->hardware->setups[0].device.backend->is_host;
    const void *fields[MAX_OUTPUTS];
    if (!worker_run(worker, is_in_place ? &own : NULL, 0, error) ||
        (!is_in_place && !worker_download(worker, fields, error)))
        return false;
    Output outputs[MAX_OUTPUTS];
    for (int p = 0, output_count = output_list(problem, outputs); p < count; p++) {
        if (solver_fault(worker->solver, p).kind == FAULT_RINGING)
            return error_set(error, ERROR_USAGE, "a trial sample does not ring down: " RINGING_REMEDY);
        pilots[p].duration = solver_duration(worker->solver, p);
        Solution solution = {problem, pilots[p].solutions[trial->place]};
        for (int o = 0; !is_in_place && o < output_count; o++)
            memcpy(solution_values(solution, o), (const char *)fields[o] + (size_t)p * outputs[o].bytes,
                   outputs[o].bytes);
        solution_mask(solution, &pilots[p].book);
    }
    stage_advance(trial->options.stage, count);
    return true;
}

static bool solve_on(Trial *trial, const HardwareOptions *wanted, Error *error) {
    Hardware hardware;
    if (!hardware_choose(&hardware, &trial->ensemble, wanted, error)) return false;
    Executor *executor = executor_create(&hardware, hardware.worker_count, trial->options.stop, error);
    stage_begin(trial->options.stage, "making the plan", wanted->samples);
    return executor_finish(executor, (Job){solve_pilots, trial, wanted->samples, hardware.batch}, error);
}

static bool wants_gpu(const Problem *problem, const HardwareOptions *wanted) {
    const char *forced = getenv("WAVEGEN_PILOTS");
    Device devices[MAX_DEVICES];
    Error ignored;
    return wanted->device &&
           (forced ? strcmp(forced, "gpu") == 0
                   : cost_seconds(problem, wanted->samples, wanted->threads, 0) > WORTH_A_GPU) &&
           devices_select(wanted->device, devices, &ignored) && !devices[0].backend->is_host;
}

// Solves those of the first `count` pilots that lack a solution at this place. All devices and steppers give
// the same bits, so the choice changes only the time. A GPU takes the pilots as one batch. If it fails, the
// CPU solves them, and the run itself reports what is wrong with the GPU.
static void solve(Search *search, int place, int count) {
    PlanOptions options = search->options;
    Trial trial = {search->pilots.items, place, options, *search->pilots.ensemble};
    for (; count && trial.pilots->solutions[place]; count--) trial.pilots++;
    if (!count) return;
    trial.ensemble.problem = distance_problem(&search->solved[place], search->problem->scheme);
    Device host;
    Error ignored;
    if (!cpu_backend()->list(&host, 1, search->error)) longjmp(search->escape, 1);
    HardwareOptions wanted = {options.device, .threads = options.threads ? options.threads : host.processors,
                              .streams = 1, .samples = count, .memory = options.memory};
    if (wants_gpu(&trial.ensemble.problem, &wanted) && solve_on(&trial, &wanted, &ignored)) return;
    trial.ensemble.problem.engine = ENGINE_AUTO;
    wanted.device = "cpu";
    wanted.memory = USABLE_MEMORY * (double)host.free_memory;
    if (!solve_on(&trial, &wanted, search->error)) longjmp(search->escape, 1);
}

// Problems that differ only in padding compare as unequal, which costs a solve but changes no result.
static bool is_same(const Problem *one, const Problem *other) {
    return memcmp(one, other, sizeof *one) == 0;
}

// Returns the place of the pilots' solutions by this plan. It frees those of all plans but these two, the
// candidate and the reference, so one place is always left.
static int find_or_solve(Search *search, const Problem *plan, const Problem *spared, int count) {
    int found = -1, unused = 0;
    for (int place = 0; place < KEPT_PLANS; place++) {
        Problem *held = &search->solved[place];
        if (is_same(held, plan)) {
            found = place;
        } else if (!held->equation || !(is_same(held, spared) || is_same(held, &search->planned) ||
                                        is_same(held, &search->reference))) {
            pilots_forget(&search->pilots, unused = place);
            held->equation = NULL;
        }
    }
    if (found < 0) memcpy(&search->solved[found = unused], plan, sizeof *plan);
    solve(search, found, count);
    return found;
}

double search_duration(Search *search, int count) {
    find_or_solve(search, &search->planned, &search->planned, count);
    double sum = 0;
    for (int p = 0; p < count; p++) sum += search->pilots.items[p].duration;
    return sum / count;
}

// ---- Comparing

// The worst pilot's error may be so many tolerances. A start that lies across a corner of an obstacle, or of
// a jump in density, has an error that hardly falls once the mesh is finer than the grid. The worst pilot of
// a class of arrays then stays beyond any mesh's reach, so the class is judged as a dataset is.
static double worst_allowed(const Problem *plan, const Pilots *pilots) {
    bool has_stalled = mesh_follows_jumps(plan) && pilots->have_fields &&
                       plan->plan.cells[0] >= STALLED_RATIO * plan->shape[0];
    if (array_class_maps(pilots->arrays) && !has_stalled) return WORST_OF_CLASS;
    return fmin(fmax(pilots->count / 8.0, WORST_OF_FEW), WORST_OF_MANY);
}

// Raises the bound to a split's mean plus a margin. The mean is over the first `count` pilots, and the margin
// is how far the dataset's mean may exceed that of all the pilots. Its first term is the standard error,
// enlarged since a few pilots may agree by chance. The second is for skew: a few samples may hold most of the
// error, and the pilots usually miss those. A survey's error is a sum over shots, and is less skewed.
static void add_split(const Pilots *pilots, Split split, int count, Errors *errors) {
    double weights = 0, sum = 0, squares = 0;
    double rarity = 0; // one over the number of pilots, if they weigh alike
    for (int p = 0; p < pilots->count; p++) {
        double weight = pilot_weight(pilots, p, split), distance = pilots->items[p].distance;
        rarity += weight * weight;
        if (p >= count) continue;
        weights += weight;
        sum += weight * distance;
        squares += weight * distance * distance;
    }
    if (weights == 0) return;
    double mean = errors->mean = sum / weights, spread = sqrt(fmax(squares / weights - mean * mean, 0));
    double skew = pilots->have_fields ? 3 * rarity * fmin(2 * spread, mean) : 0;
    double margin = sqrt(rarity) * (0.8 * mean + 0.7 * fmin(spread, mean)) + skew;
    errors->bound = fmax(errors->bound, mean + margin);
}

static Errors compare(Search *search, const Problem *plan, const Problem *better, int count, double gain) {
    int better_place = find_or_solve(search, better, plan, count),
        place = find_or_solve(search, plan, better, count);
    Scheme scheme = search->problem->scheme;
    Problem stored = distance_problem(plan, scheme), better_stored = distance_problem(better, scheme);
    Errors errors = {0};
    for (int p = 0; p < count; p++) {
        Pilot *pilot = &search->pilots.items[p];
        pilot->distance = gain * solution_distance((Solution){&stored, pilot->solutions[place]},
                                                   (Solution){&better_stored, pilot->solutions[better_place]},
                                                   &pilot->book);
        if (isinf(pilot->distance)) return (Errors){INFINITY, INFINITY, INFINITY};
        if (pilot->distance > errors.largest) errors.largest = pilot->distance, errors.worst = p;
    }
    errors.bound = errors.largest / worst_allowed(plan, &search->pilots);
    for (int split = SPLIT_COUNT - 1; split >= 0; split--) add_split(&search->pilots, split, count, &errors);
    return errors;
}

Errors search_compare(Search *search, const Problem *plan, const Problem *better, int count) {
    return compare(search, plan, better, count, 1);
}

// The reference's fit of an attenuation has much the same error as the candidate's, so their distance does
// not show it. The fit's own estimate is added.
void search_measure(Search *search, int count) {
    Errors errors = compare(search, &search->planned, &search->reference, count, search->gain);
    Problem stored = distance_problem(&search->reference, search->problem->scheme);
    double unseen = problem_loss_map(&stored) ? stored.equation->loss_error(&stored) : 0;
    search->errors =
        (Errors){errors.mean + unseen, errors.largest + unseen, errors.bound + unseen, errors.worst};
    search->is_measured = true;
}

// ---- The absorbing layer

static Problem with_layer(const Search *search, double level) {
    Problem planned = search->planned;
    set_layer(search->problem, level, &planned.plan);
    return planned;
}

// The thicker layer is the next candidate, so each is solved once. The last step up may be halved.
double search_layer(Search *search, Candidate *candidate, int count, double allowed, double most_work) {
    double change = 0, least = INFINITY, first = candidate->layer;
    int stalls = 0;
    while (problem_has_side(search->problem, SIDE_OPEN) && candidate->layer + 1 < LAYER_LEVELS) {
        Problem thicker = with_layer(search, candidate->layer + 1);
        if (cost_work(&thicker) > most_work) break;
        change = search_compare(search, &search->planned, &thicker, count).bound;
        if (change <= allowed && candidate->layer > first) {
            Problem thinner = with_layer(search, candidate->layer - 0.5);
            double own = search_compare(search, &thinner, &thicker, count).bound;
            if (own <= allowed) change = own, candidate->layer -= 0.5, search->planned = thinner;
        }
        stalls = change > 0.6 * least ? stalls + 1 : 0;
        least = fmin(least, change);
        if (change <= allowed || stalls == MOST_STALLS) break;
        candidate->layer++;
        search->planned = thicker;
    }
    return change;
}
