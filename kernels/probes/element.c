#include "kernels/probes/element.h"

#define ROOT_OF_PI 1.772453850905516
#define POINTS_A_CELL 0.6

enum { DISC_STRIPS = 24 };

// ---- Quadrature

double narrowest_mesh_cell(const Problem *problem) {
    double cell = INFINITY;
    for (int a = 0; a < problem->dims; a++)
        cell = fmin(cell, problem_length(problem, a) / problem->plan.cells[a]);
    return cell;
}

static int points_along(const Element *element, int side, double cell) {
    return element->size[side] > 0 ? (int)ceil(POINTS_A_CELL * element->size[side] / cell + 1.5) : 1;
}

int element_point_count(const Element *element, double cell) {
    return points_along(element, 0, cell) * points_along(element, 1, cell);
}

// A place from -1 to 1, and its share of a mean.
typedef struct {
    double place, weight;
} GaussNode;

// The roots of Legendre's polynomial, by Newton's method.
static GaussNode legendre_node(int number, int count) {
    if (count == 1) return (GaussNode){0, 1};
    double x = cos_turns((number + 0.75) / (count + 0.5) / 2), slope = 1;
    for (int pass = 0; pass < 5; pass++) {
        double value = x, before = 1;
        for (int degree = 2; degree <= count; degree++) {
            double next = ((2 * degree - 1) * x * value - (degree - 1) * before) / degree;
            before = value, value = next;
        }
        slope = count * (before - x * value) / (1 - x * x);
        x -= value / slope;
    }
    return (GaussNode){x, 1 / ((1 - x * x) * slope * slope)};
}

// A disc is a set of chords, which Gauss's rule for the weight sqrt(1 - x^2) places.
static GaussNode chord_node(int number, int count) {
    double x = cos_turns((number + 1.0) / (count + 1) / 2);
    return (GaussNode){x, 2 * (1 - x * x) / (count + 1)};
}

ElementPoint element_point(const Element *element, Position centre, double cell, int number) {
    int across = points_along(element, 1, cell);
    GaussNode first =
        (element->is_disc ? chord_node : legendre_node)(number / across, points_along(element, 0, cell));
    GaussNode second = legendre_node(number % across, across);
    double height = element->size[1] * (element->is_disc ? sqrt(1 - first.place * first.place) : 1);
    for (int a = 0; a < MAX_DIMS; a++)
        centre.along[a] += first.place * element->size[0] / 2 * element->axes[0][a] +
                           second.place * height / 2 * element->axes[1][a];
    return (ElementPoint){centre, first.weight * second.weight};
}

// ---- Geometry

double element_extent(const Element *element, int axis) {
    double first = element->size[0] / 2 * element->axes[0][axis],
           second = element->size[1] / 2 * element->axes[1][axis];
    return element->is_disc ? sqrt(first * first + second * second) : fabs(first) + fabs(second);
}

Element element_turned(Element element, double turns) {
    if (turns == 0) return element;
    double cosine = cos_turns(turns), sine = sin_turns(turns);
    for (int side = 0; side < 2; side++) {
        double x = element.axes[side][0], y = element.axes[side][1];
        element.axes[side][0] = cosine * x - sine * y;
        element.axes[side][1] = sine * x + cosine * y;
    }
    return element;
}

Element receiver_element(const Problem *problem, const Recipe *recipe, int receiver) {
    Element element = problem->receiver_element;
    memcpy(element.axes, recipe->receiver_axes, sizeof element.axes);
    return element_turned(element, receiver * recipe->receiver_turn);
}

// ---- The heat kernel, which is a product of one Gaussian for each of the element's own axes

typedef struct {
    double value, slope;
} ValueAndSlope;

// The error function, by a series whose terms all have one sign.
static ValueAndSlope error_function(double x) {
    if (x * x > HEAT_FAINT) return (ValueAndSlope){copysign(1, x), 0};
    double slope = 2 / ROOT_OF_PI * exp_double(-x * x), term = x, sum = x;
    for (int n = 3; fabs(term) > 1e-12 * fabs(sum); n += 2) sum += term *= 2 * x * x / n;
    return (ValueAndSlope){slope * sum, slope};
}

// The mean of exp(-(x / width)^2) / (sqrt(pi) width) over a stretch of this size round x.
static ValueAndSlope stretch_mean(double x, double size, double width) {
    if (size == 0) return (ValueAndSlope){1, 0};
    ValueAndSlope high = error_function((x + size / 2) / width), low = error_function((x - size / 2) / width);
    return (ValueAndSlope){(high.value - low.value) / (2 * size),
                           (high.slope - low.slope) / (2 * size * width)};
}

// `at` and `heading`, along which the slope is taken, are in the element's own axes.
static ValueAndSlope rectangle_mean(const double size[2], const double at[2], const double heading[2],
                                    double width) {
    ValueAndSlope first = stretch_mean(at[0], size[0], width), second = stretch_mean(at[1], size[1], width);
    return (ValueAndSlope){first.value * second.value,
                           heading[0] * first.slope * second.value + heading[1] * first.value * second.slope};
}

// The disc is cut into strips, and each becomes a rectangle of the same area.
static ValueAndSlope disc_mean(double radius, const double at[2], const double heading[2], double width) {
    ValueAndSlope sum = {0};
    double high = radius, covered = 0;
    for (int n = 1; n <= DISC_STRIPS; n++) {
        double turns = (double)n / DISC_STRIPS, low = radius * cos_turns(turns / 2);
        double share = turns - sin_turns(turns) / TWO_PI - covered;
        const double size[] = {high - low, share * TWO_PI / 2 * radius * radius / (high - low)};
        ValueAndSlope strip =
            rectangle_mean(size, (const double[]){at[0] - (high + low) / 2, at[1]}, heading, width);
        sum = (ValueAndSlope){sum.value + share * strip.value, sum.slope + share * strip.slope};
        high = low, covered += share;
    }
    return sum;
}

double element_heat(const Element *element, int dims, const double offset[MAX_DIMS], int axis, double s) {
    double at[2] = {0}, heading[2] = {0}, across[MAX_DIMS], square = 0, beyond = 0, width = 2 * sqrt(s);
    memcpy(across, offset, sizeof across);
    for (int side = 0; side < 2 && element->size[side] > 0; side++, dims--) {
        for (int a = 0; a < MAX_DIMS; a++) at[side] += offset[a] * element->axes[side][a];
        for (int a = 0; a < MAX_DIMS; a++) across[a] -= at[side] * element->axes[side][a];
        heading[side] = axis < 0 ? 0 : element->axes[side][axis];
        beyond = fmax(beyond, fabs(at[side]) - element->size[side] / 2);
    }
    for (int a = 0; a < MAX_DIMS; a++) square += across[a] * across[a];
    if (square + beyond * beyond > HEAT_FAINT * 4 * s) return 0;
    double gaussian = exp_double(-square / (4 * s));
    for (; dims > 0; dims--) gaussian /= ROOT_OF_PI * width;
    ValueAndSlope mean = element->is_disc ? disc_mean(element->size[0] / 2, at, heading, width)
                                          : rectangle_mean(element->size, at, heading, width);
    return gaussian * (axis < 0 ? mean.value : mean.slope - across[axis] / (2 * s) * mean.value);
}
