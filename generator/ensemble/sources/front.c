// A Gaussian of the distance to a line, or in 3D a plane:
//     amplitude exp(-(normal . (x - position) / width)^2)
// On a periodic domain it must meet its own images, so its normal snaps to a direction that does.
#include "generator/ensemble/sources/pulse.h"

enum { MAX_TYPED_NORMALS = 4096 };

typedef struct {
    Pulse pulse;
    Distribution angle, normal[MAX_DIMS];
    int max_winding;
    bool moves;
} Front;

static const char *const travel_words[] = {"both", "forward", NULL};

static void derive_normal(const Reader *reader, Text *fallback) {
    if (reader->problem->dims == 3)
        text_add(fallback, "[{'normal': [0, 1]}, {'normal': [0, 1]}, {'normal': [0, 1]}]");
}

// A front fades toward every bounded side that is not parallel to it.
static void derive_position(const Reader *reader, Text *fallback) {
    pulse_default_position(reader->problem, reader->object, true, fallback);
}

static void check_travel(Reader *reader, cJSON *node) {
    if (!((const Front *)reader->object)->moves) return;
    if (problem_is_vector(reader->problem)) reader_refuse(reader, node, "elastic waves start at rest");
    if (reader->ensemble->families[reader->family].obstacles == OBSTACLES_AVOID)
        reader_fail(reader, node,
                    "a front that starts moving cannot avoid obstacles; remove one of the two keys");
    reader->problem->starts_moving = true;
}

static const Key keys[] = {
    {INCLUDE(width_keys)},
    PLACE_KEYS(derive_position, 0),
    {KEY(Front, angle), "{'uniform': [0, 360]}", "2D: its normal, in degrees from x toward y.", -1e6, 1e6,
     .dims = 2, .reason = "in 3D a front has a \"normal\", not an angle", .replaced_by = "normal"},
    {KEY(Front, normal), NULL, "Its normal, of any length. In 3D any direction by default.", -1e6, 1e6,
     .derive = derive_normal},
    {KEY(Front, max_winding), "1",
     "Where an axis is periodic, the normal snaps to a direction that crosses each axis at most this often.",
     1, 32},
    {NAMED("travel", Front, moves), "'both'",
     "both: it starts at rest and splits. forward: it moves along its normal.", .words = travel_words,
     .excluded = unless_waves, .check = check_travel},
    {0},
};

// Returns the old length.
static double normalise(double vector[MAX_DIMS]) {
    double length = sqrt(vector_dot(vector, vector));
    for (int a = 0; a < MAX_DIMS; a++) vector[a] = length > 0 ? vector[a] / length : a == 0;
    return length;
}

static void point_at(double degrees, double normal[MAX_DIMS]) {
    normal[0] = cos_turns(degrees / 360);
    normal[1] = sin_turns(degrees / 360);
    normal[2] = 0;
}

// Turns a unit normal to the nearest direction (a / Lx, b / Ly, c / Lz), and returns the distance between
// the front's periodic images. With no periodic axis nothing changes.
static double snap(const Problem *problem, int max_winding, double normal[MAX_DIMS]) {
    if (!problem_has_side(problem, SIDE_PERIODIC)) return 0;
    double wanted[MAX_DIMS] = {normal[0], normal[1], normal[2]}, best = -2, period = 0;
    int span = 2 * max_winding + 1, candidates = span * span * (problem->dims == 3 ? span : 1);
    for (int n = 0; n < candidates; n++) {
        double direction[MAX_DIMS] = {0};
        int64_t divisor = 0, periodic_divisor = 0;
        for (int a = 0, digits = n; a < problem->dims; a++, digits /= span) {
            int winding = digits % span - max_winding;
            direction[a] = winding / problem_length(problem, a);
            divisor = greatest_divisor(divisor, winding);
            if (problem_is_periodic(problem, a))
                periodic_divisor = greatest_divisor(periodic_divisor, winding);
        }
        double length = normalise(direction);
        if (divisor != 1 || vector_dot(direction, wanted) <= best) continue;
        best = vector_dot(direction, wanted);
        period = (double)periodic_divisor / length;
        memcpy(normal, direction, sizeof direction);
    }
    return period;
}

// The angles must stay within 1 degree of their range. Snapping keeps their order, so the ends decide.
static void check_angles(Reader *reader, const cJSON *node, int max_winding, Range range) {
    for (int end = 0; end < 2; end++) {
        double normal[MAX_DIMS], wanted = end ? range.high : range.low;
        point_at(wanted, normal);
        snap(reader->problem, max_winding, normal);
        double snapped = atan2(normal[1], normal[0]) * 360 / TWO_PI, beyond = snapped - (range.low - 1);
        if (beyond - 360 * floor(beyond / 360) > range.high - range.low + 2)
            reader_fail(reader, node,
                        "a front at %.4g degrees does not fit the periodic domain, and would turn to %.4g; "
                        "%s, or raise max_winding",
                        wanted, snapped,
                        range.low < range.high ? "end the range on angles that fit" : "use that angle");
    }
}

// Whether some positive multiple of a direction lies in the box, or within `slack` of it on each axis.
static bool points_into(const double direction[MAX_DIMS], const Range box[MAX_DIMS], double slack) {
    Range multiples = {0, INFINITY};
    for (int a = 0; a < MAX_DIMS; a++) {
        double low = box[a].low - slack, high = box[a].high + slack;
        if (direction[a] == 0 && (low > 0 || high < 0)) return false;
        if (direction[a] == 0) continue;
        multiples.low = fmax(multiples.low, fmin(low / direction[a], high / direction[a]));
        multiples.high = fmin(multiples.high, fmax(low / direction[a], high / direction[a]));
    }
    return multiples.low <= multiples.high;
}

// Likewise the normals must stay within 1 degree of the box that their components' ranges span.
static void check_normals(Reader *reader, const cJSON *node, int max_winding, const Range box[MAX_DIMS]) {
    double longest = 0;
    for (int corner = 0; corner < 1 << MAX_DIMS; corner++) {
        double normal[MAX_DIMS];
        for (int a = 0; a < MAX_DIMS; a++) normal[a] = corner >> a & 1 ? box[a].high : box[a].low;
        double length = normalise(normal);
        longest = fmax(longest, length);
        snap(reader->problem, max_winding, normal);
        if (length > 0 && !points_into(normal, box, length * TWO_PI / 360))
            reader_fail(reader, node,
                        "such a front does not fit the periodic domain, and would turn by over 1 degree; "
                        "raise max_winding, or use whole numbers over the domain's sides");
    }
    if (longest == 0)
        reader_fail(reader, node, "it can be zero, which is no direction; make a component nonzero");
}

// A distribution is checked as this many ranges: one for each of its choices, or else one in all.
static int range_count(const Distribution *distribution) {
    return distribution->choices ? distribution->choice_count : 1;
}

static Range range_at(const Distribution *distribution, int n) {
    return distribution->choices ? (Range){distribution->choices[n], distribution->choices[n]}
                                 : likely_range(distribution, 3);
}

static void check_front(Reader *reader, cJSON *node, Part *part) {
    const Front *front = part->settings;
    const Distribution *components = front->angle.kind ? &front->angle : front->normal;
    const cJSON *typed = json_get(node, front->angle.kind ? "angle" : "normal");
    int count = front->angle.kind ? 1 : reader->problem->dims;
    double combinations = 1;
    for (int a = 0; a < count; a++) combinations *= range_count(&components[a]);
    if (combinations > MAX_TYPED_NORMALS)
        reader_fail(reader, typed, "it lists %.0f directions; use at most %d, or a range", combinations,
                    MAX_TYPED_NORMALS);
    for (int n = 0; n < combinations; n++) {
        Range box[MAX_DIMS] = {0};
        for (int a = 0, digits = n; a < count; digits /= range_count(&components[a]), a++)
            box[a] = range_at(&components[a], digits % range_count(&components[a]));
        if (front->angle.kind)
            check_angles(reader, typed, front->max_winding, box[0]);
        else
            check_normals(reader, typed, front->max_winding, box);
    }
}

// Whether no other sample can have this front. A position counts only along the normal.
static bool is_unique(const Pulse *pulse, const Shape *front) {
    for (int a = 0; a < MAX_DIMS; a++)
        if (fabs(front->normal[a]) > 1e-9 && distribution_is_continuous(&pulse->position[a])) return true;
    return distribution_is_continuous(&pulse->width) || distribution_is_continuous(&pulse->amplitude);
}

static void draw_front(Draw *draw, const Part *part) {
    const Front *front = part->settings;
    Draw placing = *draw, turning = *draw;
    placing.random = random_not_unique(draw->random);
    Shape *shape = pulse_draw(&placing, &front->pulse, SHAPE_FRONT);
    turning.record = NULL; // the normal is recorded once it has snapped
    if (problem_has_side(draw->problem, SIDE_PERIODIC)) turning.random = placing.random;
    if (front->angle.kind) point_at(draw_value(&turning, "angle", &front->angle), shape->normal);
    draw_direction(&turning, "normal", front->normal, shape->normal);
    normalise(shape->normal);
    shape->period = snap(draw->problem, front->max_winding, shape->normal);
    *draw->random.is_unique |= is_unique(&front->pulse, shape);
    shape->moves = front->moves;
    front_meet_sides(draw->problem, shape);
    draw_record(draw, "'normal': %p", shape->normal);
    if (draw->problem->equation->has_waves) draw_record(draw, "'travel': %s", travel_words[front->moves]);
}

const PartType front_source = {"front",
                               "A Gaussian of the distance to a line, or in 3D a plane.",
                               keys,
                               sizeof(Front),
                               draw_front,
                               check_front,
                               .can_avoid_obstacles = true};
