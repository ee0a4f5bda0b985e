// Ellipses, or in 3D ellipsoids, over a background. With unit axes u_k and semi-axes a_k, each has one value
// where
//     sum over k of (u_k . (x - centre) / a_k)^2 <= 1
#include "generator/ensemble/media/medium.h"
#include "generator/ensemble/survey/emitters.h"

typedef struct {
    Distribution count, size;
    Part background;
    Distribution centre[MAX_DIMS], radius, from[MAX_DIMS], to[MAX_DIMS]; // of a ball or a box that holds them
} Inclusions;

static void check_box(Reader *reader, cJSON *node) {
    const Inclusions *inclusions = reader->object;
    for (int a = 0; a < reader->problem->dims; a++)
        if (inclusions->to[a].low <= inclusions->from[a].high)
            reader_fail(reader, node, "the box can be empty along %c; keep \"to\" above \"from\"", "xyz"[a]);
}

enum { PLACE = KEY_LENGTH | KEY_BOUNDED | KEY_INSIDE };

static const Key region_keys[] = {
    {"from", &key_position, offsetof(Inclusions, from), NULL, "A box's lowest corner.", -1e6, 1e6, PLACE},
    {"to", &key_position, offsetof(Inclusions, to), NULL, "Its highest corner.", -1e6, 1e6,
     PLACE | KEY_REQUIRED, .needs = "from", .reason = "a box also needs \"from\"", .check = check_box},
    {"centre", &key_position, offsetof(Inclusions, centre), NULL, "A ball's centre.", -1e6, 1e6,
     PLACE | KEY_REQUIRED, .replaced_by = "from"},
    {KEY(Inclusions, radius), NULL, "Its radius.", 1e-6, 1, PLACE | KEY_REQUIRED, .replaced_by = "from"},
    {0},
};

static const Key keys[] = {
    {KEY(Inclusions, count), "{'integers': [1, 5]}", "How many inclusions.", 0, 10000, KEY_WHOLE},
    {KEY(Inclusions, size), "{'uniform': [0.05, 0.2]}",
     "Each semi-axis, as a fraction of the shortest side of the domain, or of their region.", 1e-6, 0.5},
    {"within", &key_section, 0, NULL, "A ball or a box that holds each of them wholly.", .keys = region_keys},
    {INCLUDE(background_keys), .offset = offsetof(Inclusions, background)},
    {0},
};

// Uniform over all rotations, from a random quaternion; in 2D, over those about z.
static void draw_rotation(Random random, int dims, double rows[MAX_DIMS][MAX_DIMS]) {
    double w = random_normal(random, "rotation", 0), z = random_normal(random, "rotation", 1);
    double x = dims == 3 ? random_normal(random, "rotation", 2) : 0,
           y = dims == 3 ? random_normal(random, "rotation", 3) : 0;
    double s = 2 / fmax(w * w + x * x + y * y + z * z, 1e-300);
    const double rotation[MAX_DIMS][MAX_DIMS] = {
        {1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w)},
        {s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w)},
        {s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y)},
    };
    memcpy(rows, rotation, sizeof rotation);
}

// The box round a sample's region, or else the domain. Returns its shortest side.
static double draw_region(const Draw *draw, const Inclusions *inclusions, Range box[MAX_DIMS]) {
    Random random = draw_geometry(draw, 0);
    double radius = random_from(random, "radius", 0, &inclusions->radius), shortest = INFINITY;
    for (int a = 0; a < draw->problem->dims; a++) {
        double centre = random_from(random, "region", (uint32_t)a, &inclusions->centre[a]);
        box[a] = radius > 0 ? (Range){centre - radius, centre + radius}
                            : (Range){0, problem_length(draw->problem, a)};
        if (inclusions->from[a].kind)
            box[a] = (Range){random_from(random, "from", (uint32_t)a, &inclusions->from[a]),
                             random_from(random, "to", (uint32_t)a, &inclusions->to[a])};
        shortest = fmin(shortest, box[a].high - box[a].low);
    }
    return shortest;
}

// A point that is uniform in the box shrunk by `gaps` on each side, or in the ball within that.
static void draw_centre(Random random, int dims, const Range box[MAX_DIMS], const double gaps[MAX_DIMS],
                        bool is_ball, double centre[MAX_DIMS]) {
    double squares = INFINITY;
    for (uint32_t first = 0; !first || (is_ball && squares > 0.25); first += MAX_DIMS) {
        squares = 0;
        for (int a = 0; a < dims; a++) {
            double share = random_uniform(random, "centre", first + (uint32_t)a);
            centre[a] = box[a].low + gaps[a] + share * (box[a].high - box[a].low - 2 * gaps[a]);
            squares += (share - 0.5) * (share - 0.5);
        }
    }
}

static void draw_ellipsoid(const Draw *draw, const Part *part, uint32_t number) {
    const Problem *problem = draw->problem;
    const Inclusions *inclusions = part->settings;
    Random random = draw_geometry(draw, number);
    Shape *shape = draw_shape(draw, SHAPE_ELLIPSOID);
    shape->is_obstacle = true;
    Range box[MAX_DIMS] = {0};
    double shortest = draw_region(draw, inclusions, box), gaps[MAX_DIMS] = {0}, semi_axes[MAX_DIMS],
           directions[MAX_DIMS][MAX_DIMS];
    draw_rotation(random, problem->dims, directions);
    for (int k = 0; k < problem->dims; k++) {
        semi_axes[k] = shortest * random_from(random, "size", (uint32_t)k, &inclusions->size);
        shape->radius = fmax(shape->radius, semi_axes[k]);
        for (int a = 0; a < problem->dims; a++) shape->axes[k][a] = directions[k][a] / semi_axes[k];
    }
    for (int a = 0; a < problem->dims; a++) {
        for (int k = 0; inclusions->from[a].kind && k < problem->dims; k++)
            gaps[a] += semi_axes[k] * directions[k][a] * semi_axes[k] * directions[k][a];
        gaps[a] = inclusions->radius.kind ? shape->radius : sqrt(gaps[a]);
    }
    draw_centre(random, problem->dims, box, gaps, inclusions->radius.kind, shape->position);
    shape->value = draw_in_range(draw, part, number);
    // A small ellipsoid, or a lone one of fixed size, covers few distinct sets of cells, so such a medium can
    // recur.
    bool is_rich = number > 1 || distribution_is_continuous(&inclusions->size);
    *draw->random.is_unique |=
        is_rich && shape->radius >= 3 * problem_widest_cell(problem) && is_visible(draw, shape);
    draw_record(draw, "{'type': 'ellipse', 'value': %g, 'position': %p, 'semi_axes': %p", shape->value,
                shape->position, semi_axes);
    draw_record(draw, "'first_axis': %p, 'second_axis': %p", directions[0], directions[1]);
    if (problem->dims == 3) draw_record(draw, "'third_axis': %p", directions[2]);
    draw_record(draw, "}");
}

static void draw_inclusions(Draw *draw, const Part *part) {
    const Inclusions *inclusions = part->settings;
    uint32_t count = (uint32_t)random_from(draw_geometry(draw, 0), "inclusion count", 0, &inclusions->count);
    draw_shapes(draw, part, &inclusions->background, count, draw_ellipsoid);
}

const PartType inclusions_medium = {"inclusions",
                                    "Ellipses, or in 3D ellipsoids, of random values over a background.",
                                    keys,
                                    sizeof(Inclusions),
                                    draw_inclusions,
                                    .has_obstacles = true};
