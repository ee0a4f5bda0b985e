// Where shots, receivers and sources lie: a list, a line or a circle of points within the domain.
#include "generator/ensemble/survey/emitters.h"
#include "kernels/probes/element.h"

#define MOST_POSITIONS 1e6

// ---- Reading

enum { PLACE = KEY_LENGTH | KEY_BOUNDED | KEY_REQUIRED };
static const Key position_key = {"position", &key_vector, 0, NULL, "", -1e6, 1e6, PLACE};

static const Key line_keys[] = {
    {KEY(Positions, from), NULL, "The first position.", -1e6, 1e6, PLACE},
    {KEY(Positions, to), NULL, "The last position.", -1e6, 1e6, PLACE},
    {KEY(Positions, count), NULL, "How many, evenly spaced.", 1, MOST_POSITIONS, KEY_REQUIRED},
    {0},
};

static const Key circle_keys[] = {
    {KEY(Positions, centre), NULL, "In 3D the circle lies in the plane of x and y.", -1e6, 1e6, PLACE},
    {KEY(Positions, radius), NULL,
     "The first position lies this far along x, and the next ones turn toward y.", 0, 1e6, PLACE},
    {KEY(Positions, count), NULL, "How many, evenly spaced.", 1, MOST_POSITIONS, KEY_REQUIRED},
    {0},
};

static const Key figure_keys[] = {
    {"line", &key_section, 0, NULL, "Positions from one point to another.", .keys = line_keys},
    {"circle", &key_section, 0, NULL, "Positions round a circle.", .keys = circle_keys},
    {0},
};

static bool lists_sets(const cJSON *node) {
    return node && cJSON_IsArray(node) && cJSON_IsArray(node->child) && cJSON_IsArray(node->child->child);
}

// One list of vectors, or a list of such lists.
static void read_lists(Reader *reader, cJSON *node, Positions *positions) {
    cJSON *first = lists_sets(node) ? node->child : node;
    if (first != node) positions->sets = cJSON_GetArraySize(node);
    positions->count = cJSON_GetArraySize(first);
    for (const cJSON *set = first; first != node && set; set = set->next)
        if (!cJSON_IsArray(set) || cJSON_GetArraySize(set) != positions->count)
            reader_fail(reader, set, "every shot needs as many positions as the first, which has %d",
                        positions->count);
    int all = positions->count * positions->sets;
    positions->list = reader_allocate(reader, (size_t)all, sizeof *positions->list, NULL);
    for (int n = 0; first && n < all; first = first->next)
        for (cJSON *item = first->child; item; item = item->next, n++) {
            read_list(reader, &position_key, item, positions->list[n]);
            positions->are_drawn |= distributions_vary(positions->list[n], MAX_DIMS);
        }
}

void positions_set_one(Positions *positions, Distribution (*position)[MAX_DIMS]) {
    positions->list = position;
    positions->count = positions->sets = 1;
    positions->are_drawn = distributions_vary(*position, MAX_DIMS);
}

static void read_figure(Reader *reader, cJSON *node, Positions *positions) {
    if (!cJSON_IsObject(node) || cJSON_GetArraySize(node) != 1)
        reader_expected(reader, node,
                        "a list of positions, such as [[0.1, 0.5]], or one \"line\" or \"circle\"");
    read_object(reader, node, figure_keys, positions);
    positions->kind = json_get(node, "line") ? POSITIONS_LINE : POSITIONS_CIRCLE;
    positions->are_drawn =
        distributions_vary(positions->from, MAX_DIMS) || distributions_vary(positions->to, MAX_DIMS) ||
        distributions_vary(positions->centre, MAX_DIMS) || distributions_vary(&positions->radius, 1);
    if (positions->kind == POSITIONS_LINE) return;
    positions->spokes = reader_allocate(reader, (size_t)positions->count, sizeof(Position), NULL);
    for (int n = 0; n < positions->count; n++) {
        double turns = (double)n / positions->count;
        positions->spokes[n] = (Position){{cos_turns(turns), sin_turns(turns)}};
    }
}

static void read_positions(Reader *reader, const Key *key, cJSON *node, void *field) {
    Positions *positions = field;
    positions->sets = 1;
    (cJSON_IsArray(node) && cJSON_IsArray(node->child) ? read_lists : read_figure)(reader, node, positions);
    if (positions->count > key->max)
        reader_fail(reader, node, "there are %d; use at most %.0f", positions->count, key->max);
}

static void describe_list(const Key *key, Text *schema) {
    (void)key;
    describe_value("'type': 'array', 'minItems': 1, 'items': {<value>}", &position_key, schema);
}

const KeyType key_positions = {read_positions,
                               "'anyOf': [{<rest>}, {'type': 'array', 'minItems': 1, 'items': {<rest>}}, "
                               "{<keys>, 'minProperties': 1, 'maxProperties': 1}]",
                               0, describe_list, .keys = figure_keys};

// ---- Checking

// The values that a coordinate can take.
typedef struct {
    double low, high;
    bool is_continuous; // then it never equals `low` or `high` exactly
} Extremes;

static void add_term(Extremes *sum, double weight, const Distribution *term) {
    sum->low += fmin(weight * term->low, weight * term->high);
    sum->high += fmax(weight * term->low, weight * term->high);
    sum->is_continuous |= weight != 0 && distribution_is_continuous(term);
}

static void add_position(Extremes *sum, const Positions *positions, int number, int axis) {
    if (positions->kind == POSITIONS_LIST) {
        add_term(sum, 1, &positions->list[number][axis]);
    } else if (positions->kind == POSITIONS_CIRCLE) {
        add_term(sum, 1, &positions->centre[axis]);
        add_term(sum, positions->spokes[number].along[axis], &positions->radius);
    } else {
        double share = number ? (double)number / (positions->count - 1) : 0;
        add_term(sum, 1 - share, &positions->from[axis]);
        add_term(sum, share, &positions->to[axis]);
    }
}

// `subject` is what lies there, as in "one of its points".
static void check_reach(Reader *reader, const cJSON *node, const char *subject, int axis, Extremes reach,
                        unsigned flags) {
    const Problem *problem = reader->problem;
    const char *verb = reach.low == reach.high ? "lies" : "can lie";
    double length = problem_length(problem, axis), half_cell = problem->spacing[axis] / 2;
    double slack = length * (problem_is_periodic(problem, axis) && !(flags & KEY_INSIDE) ? 1 : LENGTH_SLACK);
    for (int end = 0; end < 2; end++) {
        double at = end ? reach.high : reach.low;
        Side side = problem->sides[axis][end];
        if (at < -slack || at > length + slack)
            reader_fail(reader, node,
                        "%s %s outside the domain, at %c = %g; that axis runs from 0 to %g, which is its "
                        "cells times grid.spacing",
                        subject, verb, "xyz"[axis], at, length);
        if (flags & KEY_OFF_ZERO_SIDES && (side == SIDE_FREE || side == SIDE_FIXED) &&
            !problem_is_vector(problem) && !reach.is_continuous &&
            fabs(at - end * length) <= LENGTH_SLACK * length)
            reader_fail(reader, node,
                        "%s %s right on a %s side, at %c = %g, where the field cannot change; move it "
                        "inside, by half a cell (%g) or more",
                        subject, verb, side_names[side], "xyz"[axis], at, half_cell);
    }
}

// A normal distribution is judged by its mean.
static void read_position(Reader *reader, const Key *key, cJSON *node, void *field) {
    const Distribution *vector = field;
    read_as(reader, &key_vector, key, node, field);
    for (int a = 0; a < reader->problem->dims; a++) {
        Extremes reach = {0};
        add_term(&reach, 1, &vector[a]);
        if (vector[a].kind == DISTRIBUTION_NORMAL) reach.low = reach.high = vector[a].mean;
        check_reach(reader, node, "it", a, reach, key->flags);
    }
}

const KeyType key_position = {read_position, VECTOR_SCHEMA};

// Whether they are a line or a circle that extends along the axis, and so can only touch its sides.
static bool spreads_along(const Positions *positions, int axis) {
    if (positions->kind == POSITIONS_CIRCLE) return positions->count > 2 && axis < 2;
    return positions->count > 1 && (positions->from[axis].low != positions->to[axis].low ||
                                    positions->from[axis].high != positions->to[axis].high);
}

static bool keeps_direction(const Positions *positions) {
    int axes = 0;
    for (int a = 0; a < MAX_DIMS; a++)
        axes += positions->from[a].low != positions->to[a].high ||
                positions->from[a].high != positions->to[a].low;
    return positions->kind != POSITIONS_LINE || !positions->are_drawn || axes < 2;
}

// Checks a position; or else the edges of its element, which may wrap round a periodic axis.
static void check_one(Reader *reader, const cJSON *node, const Positions *positions, int shot, int number,
                      const Element *element) {
    const char *subject = element                               ? "the edge of an element"
                          : positions->are_relative             ? "counted from a shot, it"
                          : positions->kind == POSITIONS_CIRCLE ? "one of its points"
                                                                : "it";
    for (int a = 0; a < reader->problem->dims; a++) {
        bool may_touch = positions == &reader->ensemble->receivers && spreads_along(positions, a);
        double extent = !element                     ? 0
                        : keeps_direction(positions) ? element_extent(element, a)
                                                     : face_radius(&positions->face);
        Extremes reach = {-extent, extent};
        add_position(&reach, positions, shot % positions->sets * positions->count + number, a);
        if (positions->are_relative) add_position(&reach, &reader->ensemble->shots.positions, shot, a);
        check_reach(reader, node, subject, a, reach,
                    element ? 0 : KEY_INSIDE | (may_touch ? 0 : KEY_OFF_ZERO_SIDES));
    }
}

void positions_check(Reader *reader, const cJSON *parent, const Positions *positions) {
    const cJSON *node = json_get(parent, "positions"), *face = json_get(parent, "element");
    int dims = reader->problem->dims;
    Positions ends = *positions;
    ends.count = 2;
    if (face && !positions->face.normal->kind &&
        (positions->kind == POSITIONS_LIST || positions_span(&ends, dims) == 0))
        reader_fail(reader, face, "no line or circle says which way it faces; add \"normal\", such as %s",
                    dims == 3 ? "[1, 0, 0]" : "[1, 0]");
    DrawnPositions any = positions_draw(positions, (Random){0}, dims);
    // The rest of a line lies between its ends.
    int step = positions->kind == POSITIONS_LINE && positions->count > 1 ? positions->count - 1 : 1;
    for (int shot = 0; shot < (positions->follow_shots ? reader->problem->shots : 1); shot++) {
        const cJSON *set = lists_sets(node) ? cJSON_GetArrayItem(node, shot % positions->sets) : node;
        const cJSON *item = set ? set->child : json_get(parent, "position");
        for (int n = 0; n < positions->count; n += step) {
            if (positions->kind == POSITIONS_LINE) item = json_get(set, n ? "line.to" : "line.from");
            check_one(reader, item, positions, shot, n, NULL);
            Element element = face ? element_turned(any.element, n * any.turn) : any.element;
            if (face) check_one(reader, face, positions, shot, n, &element);
            if (positions->kind == POSITIONS_LIST) item = item->next;
        }
    }
}

double positions_span(const Positions *positions, int dims) {
    if (positions->kind == POSITIONS_CIRCLE) return 2 * positions->radius.high;
    double squares = 0;
    for (int a = 0; a < dims; a++) {
        Range all = {INFINITY, -INFINITY};
        for (int n = 0; n < positions->count; n++) {
            Extremes reach = {0};
            add_position(&reach, positions, n, a);
            all = (Range){fmin(all.low, reach.low), fmax(all.high, reach.high)};
        }
        squares += (all.high - all.low) * (all.high - all.low);
    }
    return sqrt(squares);
}

// ---- Drawing

DrawnPositions positions_draw(const Positions *positions, Random random, int dims) {
    DrawnPositions drawn = {positions, random, dims,
                            .radius = random_from(random, "radius", 0, &positions->radius)};
    bool is_circle = positions->kind == POSITIONS_CIRCLE,
         turns = is_circle && !positions->face.normal[0].kind;
    for (int a = 0; a < dims; a++) {
        drawn.origin.along[a] = is_circle ? random_from(random, "centre", (uint32_t)a, &positions->centre[a])
                                          : random_from(random, "from", (uint32_t)a, &positions->from[a]);
        if (positions->kind == POSITIONS_LINE)
            drawn.span.along[a] =
                random_from(random, "to", (uint32_t)a, &positions->to[a]) - drawn.origin.along[a];
    }
    drawn.element = face_element(&positions->face, dims, turns ? (Position){{0, 1}} : drawn.span);
    drawn.turn = turns && positions->face.size[0] > 0 ? 1.0 / positions->count : 0;
    return drawn;
}

Position drawn_position(DrawnPositions *drawn, int number) {
    const Positions *positions = drawn->positions;
    Position at = drawn->origin;
    drawn->random.item = (uint32_t)number;
    for (int a = 0; a < drawn->dims; a++)
        if (positions->kind == POSITIONS_LIST)
            at.along[a] = random_from(drawn->random, "position", (uint32_t)a, &positions->list[number][a]);
        else if (positions->kind == POSITIONS_CIRCLE)
            at.along[a] += drawn->radius * positions->spokes[number].along[a];
        else if (number)
            at.along[a] += drawn->span.along[a] * number / (positions->count - 1);
    return at;
}
