// Ellipses, or in 3D ellipsoids, over a background. With unit axes u_k and semi-axes a_k, each has one value
// where
//     sum over k of (u_k . (x - centre) / a_k)^2 <= 1
#include "generator/ensemble/media/medium.h"
#include "kernels/core/elementary.h"

typedef struct {
    Distribution count, size;
    Part background;
} Inclusions;

static const Key keys[] = {
    {"count", &key_distribution, offsetof(Inclusions, count), "{\"integers\": [1, 5]}",
     "How many inclusions.", 0, 10000, KEY_WHOLE},
    {"size", &key_distribution, offsetof(Inclusions, size), "{\"uniform\": [0.05, 0.2]}",
     "Each semi-axis, as a fraction of the domain's shortest side.", 1e-6, 0.5},
    BACKGROUND_KEY(offsetof(Inclusions, background)),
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

static bool draw_ellipsoid(Draw *draw, const Part *part, uint32_t number) {
    static const char *const direction_keys[MAX_DIMS] = {"first_axis", "second_axis", "third_axis"};
    const Problem *problem = draw->problem;
    Random random = draw_geometry(draw, number);
    Shape *shape = draw_shape(draw, SHAPE_ELLIPSOID);
    if (!shape) return false;
    shape->is_obstacle = true;
    double shortest = shortest_side(problem), semi_axes[MAX_DIMS], directions[MAX_DIMS][MAX_DIMS];
    draw_rotation(random, problem->dims, directions);
    for (int k = 0; k < problem->dims; k++) {
        shape->position[k] = random_uniform(random, "centre", (uint32_t)k) * problem_length(problem, k);
        semi_axes[k] =
            shortest * random_from(random, "size", (uint32_t)k, &((const Inclusions *)part->settings)->size);
        shape->radius = fmax(shape->radius, semi_axes[k]);
        for (int a = 0; a < problem->dims; a++) shape->axes[k][a] = directions[k][a] / semi_axes[k];
    }
    shape->value = draw_in_range(draw, part, number);
    // A small one, or a lone one of a fixed size, can cover only so many different sets of cells.
    bool is_rich = number > 1 || distribution_is_continuous(&((const Inclusions *)part->settings)->size);
    *draw->random.is_unique |=
        is_rich && shape->radius >= 3 * problem_widest_cell(problem) && is_visible(draw, shape);

    draw_record(draw, "value", shape->value);
    draw_record_list(draw, "position", shape->position, problem->dims);
    draw_record_list(draw, "semi_axes", semi_axes, problem->dims);
    for (int k = 0; k < problem->dims; k++)
        draw_record_list(draw, direction_keys[k], directions[k], problem->dims);
    return true;
}

static bool draw_inclusions(Draw *draw, const Part *part) {
    const Inclusions *inclusions = part->settings;
    uint32_t count = (uint32_t)random_from(draw_geometry(draw, 0), "inclusion count", 0, &inclusions->count);
    return draw_shapes(draw, part, &inclusions->background, count, "ellipse", draw_ellipsoid);
}

const PartType inclusions_medium = {"inclusions",
                                    "Ellipses, or in 3D ellipsoids, of random values over a background.",
                                    keys,
                                    sizeof(Inclusions),
                                    draw_inclusions,
                                    .has_obstacles = true};
