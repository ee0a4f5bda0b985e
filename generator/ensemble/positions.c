#include "generator/ensemble/positions.h"

#include "generator/ensemble/arrays.h"
#include "kernels/steps/element.h"

#define MOST_POSITIONS 1e6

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

static bool is_outside(const Problem *problem, int axis, double coordinate, unsigned rules) {
    double length = problem_length(problem, axis);
    double slack =
        length * (problem_is_periodic(problem, axis) && !(rules & PLACE_INSIDE) ? 1 : LENGTH_SLACK);
    return coordinate < -slack || coordinate > length + slack;
}

// The end, 0 or 1, at which a coordinate breaks the rules; or -1.
static int find_fault(const Problem *problem, int axis, Extremes reach, unsigned rules) {
    double length = problem_length(problem, axis);
    for (int end = 0; end < 2; end++) {
        double coordinate = end ? reach.high : reach.low;
        Side side = problem->sides[axis][end];
        bool is_cancelled = rules & PLACE_OFF_ZERO_SIDES && !problem_is_vector(problem) &&
                            (side == SIDE_FREE || side == SIDE_FIXED) && !reach.is_continuous &&
                            fabs(coordinate - end * length) <= LENGTH_SLACK * length;
        if (is_cancelled || is_outside(problem, axis, coordinate, rules)) return end;
    }
    return -1;
}

static bool refuse(Reader *reader, const cJSON *node, const char *subject, int axis, Extremes reach,
                   unsigned rules) {
    const Problem *problem = reader->problem;
    int end = find_fault(problem, axis, reach, rules);
    double coordinate = end ? reach.high : reach.low;
    const char *verb = reach.low == reach.high ? "lies" : "can lie";
    if (is_outside(problem, axis, coordinate, rules))
        return reader_fail(reader, node,
                           "%s %s outside the domain, at %c = %g; that axis runs from 0 to %g, which is its "
                           "cells times grid.spacing",
                           subject, verb, "xyz"[axis], coordinate, problem_length(problem, axis));
    return reader_fail(reader, node,
                       "%s %s right on a %s side, at %c = %g, where the field cannot change; move it inside, "
                       "by half a cell (%g) or more",
                       subject, verb, side_names[problem->sides[axis][end]], "xyz"[axis], coordinate,
                       problem -> spacing[axis] / 2);
}

bool position_check(Reader *reader, const cJSON *node, const Distribution vector[MAX_DIMS], unsigned rules) {
    for (int a = 0; a < reader->problem->dims; a++) {
        Extremes reach = {0};
        add_term(&reach, 1, &vector[a]);
        if (vector[a].kind == DISTRIBUTION_NORMAL) reach.low = reach.high = vector[a].mean;
        if (find_fault(reader->problem, a, reach, rules) >= 0)
            return refuse(reader, node, "it", a, reach, rules);
    }
    return true;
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

static bool lists_sets(const cJSON *node) {
    return cJSON_IsArray(node) && cJSON_IsArray(node->child) && cJSON_IsArray(node->child->child);
}

// The part of the key `positions` that gives one of them.
static const cJSON *node_of(const cJSON *node, const Positions *positions, int number) {
    if (positions->kind == POSITIONS_LINE) return cJSON_GetObjectItem(node->child, number ? "to" : "from");
    if (positions->kind == POSITIONS_CIRCLE) return node->child;
    if (lists_sets(node)) node = cJSON_GetArrayItem(node, number / positions->count);
    return cJSON_GetArrayItem(node, number % positions->count);
}

// Whether they are a line or a circle that extends along the axis, and so can only touch its sides.
static bool spreads_along(const Positions *positions, int axis) {
    if (positions->kind == POSITIONS_CIRCLE) return positions->count > 2 && axis < 2;
    return positions->count > 1 && (positions->from[axis].low != positions->to[axis].low ||
                                    positions->from[axis].high != positions->to[axis].high);
}

// Whether a line keeps its direction in all samples.
static bool keeps_direction(const Positions *positions) {
    int axes = 0;
    for (int a = 0; a < MAX_DIMS; a++)
        axes += positions->from[a].low != positions->to[a].high ||
                positions->from[a].high != positions->to[a].low;
    return positions->kind != POSITIONS_LINE || !positions->are_drawn || axes < 2;
}

// Checks their centres, or else their elements, which may wrap round a periodic axis.
static bool check_each(Reader *reader, const cJSON *node, const Positions *positions, bool of_elements) {
    const Positions *shots = &reader->ensemble->shots;
    const char *subject = of_elements                           ? "the edge of an element"
                          : positions->are_relative             ? "counted from a shot, it"
                          : positions->kind == POSITIONS_CIRCLE ? "one of its points"
                                                                : "it";
    Placement any = positions_place(positions, (Random){0}, reader->problem->dims);
    // The rest of a line lies between its ends.
    int step = positions->kind == POSITIONS_LINE && positions->count > 1 ? positions->count - 1 : 1;
    for (int shot = 0; shot < (positions->follow_shots ? reader->problem->shots : 1); shot++)
        for (int n = 0; n < positions->count; n += step)
            for (int a = 0, number = shot % positions->sets * positions->count + n; a < reader->problem->dims;
                 a++) {
                bool may_touch = positions == &reader->ensemble->receivers && spreads_along(positions, a);
                unsigned rules = of_elements ? 0
                                 : may_touch ? PLACE_INSIDE
                                             : PLACE_INSIDE | PLACE_OFF_ZERO_SIDES;
                Element element = element_turned(any.element, of_elements ? n * any.turn : 0);
                double extent = !of_elements                 ? 0
                                : keeps_direction(positions) ? element_extent(&element, a)
                                                             : face_radius(&positions->face);
                Extremes reach = {-extent, extent};
                add_position(&reach, positions, number, a);
                if (positions->are_relative) add_position(&reach, shots, shot, a);
                if (find_fault(reader->problem, a, reach, rules) >= 0)
                    return refuse(reader, of_elements ? node : node_of(node, positions, number), subject, a,
                                  reach, rules);
            }
    return true;
}

bool elements_check(Reader *reader, const cJSON *parent, const Positions *positions) {
    const cJSON *node = cJSON_GetObjectItem(parent, "element");
    if (!node) return true;
    Positions ends = *positions;
    ends.count = 2;
    if (!positions->face.normal[0].kind &&
        (positions->kind == POSITIONS_LIST || positions_span(&ends, reader->problem->dims) == 0))
        return reader_fail(reader, node,
                           "no line or circle says which way it faces; add \"normal\", such as %s",
                           reader->problem->dims == 3 ? "[1, 0, 0]" : "[1, 0]");
    return check_each(reader, node, positions, true);
}

bool positions_check(Reader *reader, const cJSON *parent, const Positions *positions) {
    return check_each(reader, cJSON_GetObjectItem(parent, "positions"), positions, false) &&
           elements_check(reader, parent, positions);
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

// clang-format off
#define VECTOR_KEY(name, offset, help) {name, &key_vector, offset, NULL, help, -1e6, 1e6, KEY_LENGTH | KEY_BOUNDED | KEY_REQUIRED}
#define COUNT_KEY {"count", &key_int, offsetof(Positions, count), NULL, "How many, evenly spaced.", 1, MOST_POSITIONS, KEY_REQUIRED}
// clang-format on

static const Key item_key = VECTOR_KEY("position", 0, "");

static const Key line_keys[] = {
    VECTOR_KEY("from", offsetof(Positions, from), "The first position."),
    VECTOR_KEY("to", offsetof(Positions, to), "The last position."),
    COUNT_KEY,
    {0},
};

static const Key circle_keys[] = {
    VECTOR_KEY("centre", offsetof(Positions, centre), "In 3D the circle lies in the plane of x and y."),
    {"radius", &key_distribution, offsetof(Positions, radius), NULL,
     "The first position lies this far along x, and the next ones turn toward y.", 0, 1e6,
     KEY_LENGTH | KEY_BOUNDED | KEY_REQUIRED},
    COUNT_KEY,
    {0},
};

static const Key figure_keys[] = {
    {"line", &key_section, 0, NULL, "Positions from one point to another.", .keys = line_keys},
    {"circle", &key_section, 0, NULL, "Positions round a circle.", .keys = circle_keys},
    {0},
};

// One list of vectors, or a list of such lists.
static bool read_lists(Reader *reader, cJSON *node, Positions *positions) {
    cJSON *set = lists_sets(node) ? node->child : node;
    if (set != node) positions->sets = cJSON_GetArraySize(node);
    positions->count = cJSON_GetArraySize(set);
    for (const cJSON *other = set; set != node && other; other = other->next)
        if (!cJSON_IsArray(other) || cJSON_GetArraySize(other) != positions->count)
            return reader_fail(reader, other, "every shot needs as many positions as the first, which has %d",
                               positions->count);
    Distribution(*vector)[MAX_DIMS] = positions->list = reader_allocate(
        reader, sizeof *positions->list * (size_t)positions->count * (size_t)positions->sets, NULL);
    if (!vector) return false;
    for (int s = 0; set && s < positions->sets; s++, set = set->next)
        for (cJSON *item = set->child; item; item = item->next, vector++) {
            if (!key_vector.read(reader, &item_key, item, *vector)) return false;
            positions->are_drawn |= distributions_vary(*vector, MAX_DIMS);
        }
    return true;
}

static bool read_figure(Reader *reader, cJSON *node, Positions *positions) {
    if (!cJSON_IsObject(node) || cJSON_GetArraySize(node) != 1)
        return reader_expected(reader, node,
                               "a list of positions, such as [[0.1, 0.5]], or one \"line\" or \"circle\"");
    if (!read_object(reader, node, &(Binding){figure_keys, positions}, 1)) return false;
    positions->kind = cJSON_HasObjectItem(node, "line") ? POSITIONS_LINE : POSITIONS_CIRCLE;
    positions->are_drawn =
        distributions_vary(positions->from, MAX_DIMS) || distributions_vary(positions->to, MAX_DIMS) ||
        distributions_vary(positions->centre, MAX_DIMS) || distributions_vary(&positions->radius, 1);
    if (positions->kind == POSITIONS_LINE) return true;
    positions->spokes = reader_allocate(reader, sizeof(Position) * (size_t)positions->count, NULL);
    for (int n = 0; positions->spokes && n < positions->count; n++) {
        double turns = (double)n / positions->count;
        positions->spokes[n] = (Position){{cos_turns(turns), sin_turns(turns)}};
    }
    return positions->spokes != NULL;
}

static bool read_positions(Reader *reader, const Key *key, cJSON *node, void *field) {
    Positions *positions = field;
    positions->sets = 1;
    bool is_list = cJSON_IsArray(node) && cJSON_IsArray(node->child);
    return (is_list ? read_lists : read_figure)(reader, node, positions) &&
           (positions->count <= key->max ||
            reader_fail(reader, node, "there are %d; use at most %.0f", positions->count, key->max));
}

static void describe_position(const Key *key, Text *schema) {
    (void)key;
    describe_value(key_vector.schema, &item_key, schema);
}

#define POSITION_LIST ANY_LIST_SCHEMA("<rest>")
const KeyType key_positions = {read_positions,
                               "'anyOf': [{" POSITION_LIST "}, {" ANY_LIST_SCHEMA(
                                   POSITION_LIST) "}, "
                                                  "{<keys>, 'minProperties': 1, 'maxProperties': 1}]",
                               describe_position, .keys = figure_keys};

Placement positions_place(const Positions *positions, Random random, int dims) {
    Placement placement = {positions, random, dims,
                           .radius = random_from(random, "radius", 0, &positions->radius)};
    bool is_circle = positions->kind == POSITIONS_CIRCLE,
         turns = is_circle && !positions->face.normal[0].kind;
    for (int a = 0; a < dims; a++) {
        placement.origin.along[a] = is_circle
                                        ? random_from(random, "centre", (uint32_t)a, &positions->centre[a])
                                        : random_from(random, "from", (uint32_t)a, &positions->from[a]);
        if (positions->kind == POSITIONS_LINE)
            placement.span.along[a] =
                random_from(random, "to", (uint32_t)a, &positions->to[a]) - placement.origin.along[a];
    }
    placement.element = face_element(&positions->face, dims, turns ? (Position){{0, 1}} : placement.span);
    placement.turn = turns && positions->face.size[0] > 0 ? 1.0 / positions->count : 0;
    return placement;
}

void placement_get(Placement *placement, int number, Position *position) {
    const Positions *positions = placement->positions;
    placement->random.item = (uint32_t)number;
    for (int a = 0; a < placement->dims; a++) {
        double *along = &position->along[a];
        *along = placement->origin.along[a];
        if (positions->kind == POSITIONS_LIST)
            *along = random_from(placement->random, "position", (uint32_t)a, &positions->list[number][a]);
        else if (positions->kind == POSITIONS_CIRCLE)
            *along += placement->radius * positions->spokes[number].along[a];
        else if (number)
            *along += placement->span.along[a] * number / (positions->count - 1);
    }
}

bool draw_emitters(Draw *draw, const Positions *positions, bool records) {
    int dims = draw->problem->dims;
    Placement placement = positions_place(positions, draw->random, dims);
    JsonWriter *record = records ? draw->record : NULL;
    json_begin_list(record, "positions", JSON_INLINE);
    for (int n = 0; n < positions->count; n++) {
        Emitter *emitter = recipe_add_emitter(draw->book);
        if (!emitter) return error_no_memory(draw->error);
        placement_get(&placement, n, &emitter->position);
        emitter->element = element_turned(placement.element, n * placement.turn);
        json_write_numbers(record, NULL, emitter->position.along, dims);
    }
    json_end(record);
    return true;
}
