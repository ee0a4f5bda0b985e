#include "kernels/equations/acoustic/relaxation.h"

#define NEPERS_A_METRE 11.512925464970229 // one decibel a centimetre
#define MEGAHERTZ 1e6
// The highest frequency that is fitted, in radians a step; no mesh carries more well.
#define HIGHEST_RADIANS 1.7
#define FILTER_REACH 0.05 // a filtered medium may overshoot the range of losses by this share of it
#define ENOUGH 0.125      // an error below this share of the tolerance is not worth shorter steps
// Frequencies that differ from a wanted one by this share are fitted too, so that a single frequency
// determines all the terms.
#define NEIGHBOURS 0.02
#define EXPOSURE 0.2   // a label's error over that of C, for each radian of the run; fitted to pilots
#define GAIN 0.995     // a move must multiply the cost by less
#define SLOW_GAIN 0.97 // and so must a round of moves, or they are halved
#define RIDGE 1e-14

enum { FREQUENCIES = 40, UNKNOWNS = 2 + MOST_RELAXATIONS, STARTS = 3 };

typedef struct {
    double real, imaginary;
} Complex;

// The frequencies at which the law is fitted, in radians a step.
typedef struct {
    const Problem *problem;
    int terms;
    double radians[FREQUENCIES];
    double shares[FREQUENCIES]; // of the sources' power; they add up to 1

    // For one loss.
    Complex wanted[FREQUENCIES]; // C - 1
    double weights[FREQUENCIES]; // from an error in C to the label's, both squared
} Band;

double relaxation_loss_unit(const Problem *problem) {
    double frequency = problem->reference_frequency;
    return 2 * NEPERS_A_METRE * power_of(frequency / MEGAHERTZ, problem->attenuation_power) /
           (TWO_PI * frequency);
}

// ---- The laws

static double tan_turns(double turns) {
    return sin_turns(turns) / cos_turns(turns);
}

// By Newton's method, for a tangent of 0 or more.
static double atan_turns(double tangent) {
    double turns = 0.25 * tangent / (1 + tangent);
    for (int n = 0; n < 5; n++) {
        double sine = sin_turns(turns), cosine = cos_turns(turns);
        turns -= (sine - tangent * cosine) / (cosine + tangent * sine) / TWO_PI;
    }
    return turns;
}

// The root of C, at u times the reference frequency.
static Complex slowness_at(const Problem *problem, double loss, double u) {
    if (problem_loss_map(problem) == MAP_QUALITY) {
        double g = 2 * atan_turns(loss), size = power_of(u, -g);
        return (Complex){size, -size * tan_turns(g / 4)};
    }
    double y = problem->attenuation_power, rise = power_of(u, y - 1);
    double dispersion = fabs(y - 1) < 1e-7 ? -4 / TWO_PI * log_double(u) : tan_turns(y / 4) * (rise - 1);
    return (Complex){1 + loss / 2 * dispersion, -loss / 2 * rise};
}

// ---- What an error in C does to a label

// The sources' spectrum is taken to be flat over the plan's band. Beyond it, it falls as a Ricker wavelet's
// does for shots, and otherwise as a Gaussian start's. Of a spectrum, only its own frequencies count.
static Band band_of(const Problem *problem) {
    const Plan *plan = &problem->plan;
    Band band = {problem, plan->relaxations};
    double order = problem->shots ? 2 : 1, total = 0;
    double low = plan->loss_band[0] * plan->dt, high = plan->loss_band[1] * plan->dt;
    double last = fmin(high * (1 + 3 / sqrt(order)), HIGHEST_RADIANS);
    double first = fmin(low, last / 2) * power_of(0.01, 1 / order);
    for (int j = 0; j < FREQUENCIES; j++) {
        double radians = band.radians[j] = first * power_of(last / first, j / (FREQUENCIES - 1.0));
        double u = radians / fmin(fmax(radians, low), high);
        total += band.shares[j] = power_of(u * u * exp_double(1 - u * u), order);
    }
    for (int j = 0; j < FREQUENCIES; j++) band.shares[j] /= total;
    for (int j = 0; problem->frequency_count && j < FREQUENCIES; j++) {
        double frequency = problem->frequencies[(j * problem->frequency_count - 1) / (FREQUENCIES - 1)];
        band.radians[j] =
            fmin(TWO_PI * frequency * plan->dt * (1 + NEIGHBOURS * (j % 3 - 1)), HIGHEST_RADIANS);
        band.shares[j] = 1.0 / FREQUENCIES;
    }
    return band;
}

// A wave's error grows with the radians that it travels, until it has died away.
static void set_loss(Band *band, double loss) {
    const Problem *problem = band->problem;
    double steps = fmax(problem_end(problem), problem->plan.duration) / problem->plan.dt;
    double reference = TWO_PI * problem->reference_frequency * problem->plan.dt;
    for (int j = 0; j < FREQUENCIES; j++) {
        Complex root = slowness_at(problem, loss, band->radians[j] / reference);
        band->wanted[j] = (Complex){root.real * root.real - root.imaginary * root.imaginary - 1,
                                    2 * root.real * root.imaginary};
        double travel = 1 + band->radians[j] * steps;
        double decay = travel * root.imaginary / 2;
        band->weights[j] = band->shares[j] * (EXPOSURE * travel) * (EXPOSURE * travel) / (1 + decay * decay);
    }
}

// ---- The strengths, for given rates

// C_inf - 1, a_0, and the a_l.
typedef struct {
    double values[UNKNOWNS];
    double error;
} Strengths;

// By Gauss's elimination, of the upper half of a symmetric matrix and its right side. Unknowns that are
// dropped become 0.
static void solve(double matrix[UNKNOWNS][UNKNOWNS + 1], int count, unsigned dropped, double *values) {
    double work[UNKNOWNS][UNKNOWNS + 1];
    memcpy(work, matrix, sizeof work);
    for (int i = 0; i < count; i++)
        for (int below = i + 1; !(dropped >> i & 1) && below < count; below++) {
            double ratio = work[i][below] / work[i][i];
            for (int n = below; n <= count; n++) work[below][n] -= ratio * work[i][n];
        }
    for (int i = count - 1; i >= 0; i--) {
        double rest = work[i][count];
        for (int n = i + 1; n < count; n++) rest -= work[i][n] * values[n];
        values[i] = dropped >> i & 1 ? 0 : rest / work[i][i];
    }
}

// By least squares. As long as an a is negative, the worst is dropped.
static Strengths fit_strengths(const Band *band, const double *rates) {
    int count = 2 + band->terms;
    Complex columns[FREQUENCIES][UNKNOWNS + 1];
    double matrix[UNKNOWNS][UNKNOWNS + 1] = {0};
    for (int j = 0; j < FREQUENCIES; j++) {
        Complex *row = columns[j];
        double warped = band->radians[j] / sqrt(1 - band->radians[j] * band->radians[j] / 4);
        row[0] = (Complex){1, 0};
        row[1] = (Complex){0, -1 / warped};
        for (int l = 0; l < band->terms; l++) {
            double share = rates[l] / (rates[l] * rates[l] + warped * warped);
            row[2 + l] = (Complex){share * rates[l], -share * warped};
        }
        row[count] = band->wanted[j];
        for (int i = 0; i < count; i++)
            for (int n = i; n <= count; n++)
                matrix[i][n] +=
                    band->weights[j] * (row[i].real * row[n].real + row[i].imaginary * row[n].imaginary);
    }
    for (int i = 0; i < count; i++) matrix[i][i] *= 1 + RIDGE;

    Strengths strengths = {0};
    unsigned dropped = 0;
    for (int worst = 1; worst; dropped |= 1U << worst) {
        solve(matrix, count, dropped, strengths.values);
        worst = 0;
        for (int i = 1; i < count; i++)
            if (strengths.values[i] < (worst ? strengths.values[worst] : 0)) worst = i;
    }
    for (int j = 0; j < FREQUENCIES; j++) {
        Complex miss = band->wanted[j];
        for (int i = 0; i < count; i++) {
            miss.real -= strengths.values[i] * columns[j][i].real;
            miss.imaginary -= strengths.values[i] * columns[j][i].imaginary;
        }
        strengths.error += band->weights[j] * (miss.real * miss.real + miss.imaginary * miss.imaginary);
    }
    strengths.error = sqrt(strengths.error);
    return strengths;
}

static double kept_at(double rate) {
    return (2 - rate) / (2 + rate);
}

// A row of the table, not yet divided by the loss.
static void tabulate(const Strengths *strengths, const double *rates, int terms, double row[FIT_COLUMNS]) {
    row[FIT_MASS] = strengths->values[0] - strengths->values[1] / 2;
    row[FIT_SUM] = strengths->values[1];
    for (int l = 0; l < terms; l++) {
        double kept = kept_at(rates[l]), part = strengths->values[2 + l] * (1 - kept) / (2 * kept);
        row[FIT_MASS] -= part;
        row[FIT_SUM] += part * (1 + kept);
        row[FIT_GAINS + l] = part * (1 + kept) * (1 - kept);
    }
}

// The mass runs away from C_inf as a k_l nears 0. The layer's plain loss is stable only up to twice C_inf.
// This is 0 for a mass of C_inf, and 1 at the limits.
static double strain(const Strengths *strengths, const double row[FIT_COLUMNS]) {
    double unrelaxed = 1 + strengths->values[0], mass = 1 + row[FIT_MASS];
    return unrelaxed > 0 && mass > 0 ? fmax(mass / unrelaxed, unrelaxed / mass) - 1 : INFINITY;
}

// ---- The rates

static void place_rates(const double *logarithms, int terms, double *rates) {
    for (int l = 0; l < terms; l++) rates[l] = exp_double(logarithms[l]);
}

// The error, until that is small enough; and the steps that the unrelaxed speed needs.
static double cost_of(const Band *band, const double *logarithms) {
    double rates[MOST_RELAXATIONS] = {0}, row[FIT_COLUMNS];
    place_rates(logarithms, band->terms, rates);
    Strengths strengths = fit_strengths(band, rates);
    tabulate(&strengths, rates, band->terms, row);
    double enough = ENOUGH * band->problem->tolerance;
    double unrelaxed = fmin(fmax(1 + strengths.values[0], 0.01), 1);
    return sqrt(strengths.error * strengths.error + enough * enough) / (unrelaxed * unrelaxed) *
           (1 + power_of(fmin(1.25 * strain(&strengths, row), 10), 16));
}

// Shifts the logarithms of some rates in a row, if that lowers the cost.
static bool try_shift(const Band *band, double *logarithms, int first, int end, double shift, double *least) {
    double moved[MOST_RELAXATIONS];
    memcpy(moved, logarithms, sizeof moved);
    for (int l = first; l < end; l++) moved[l] += shift;
    double cost = cost_of(band, moved);
    if (!(cost < GAIN * *least)) return false;
    memcpy(logarithms, moved, sizeof moved);
    *least = cost;
    return true;
}

// A pattern search, which moves all rates above a term, or all below it.
static double improve_rates(const Band *band, double *logarithms, double step, double last_step) {
    double least = cost_of(band, logarithms);
    while (step > last_step) {
        double before = least;
        for (int n = 0; n < 2 * band->terms - 1; n++) {
            int first = max_int(n + 1 - band->terms, 0), end = min_int(n + 1, band->terms);
            if (!try_shift(band, logarithms, first, end, step, &least))
                try_shift(band, logarithms, first, end, -step, &least);
        }
        if (!(least < SLOW_GAIN * before)) step /= 2;
    }
    return least;
}

// From each of a few starts, whose rates lie evenly over the band and a little beyond.
static void choose_rates(const Band *band, double *rates) {
    const Plan *plan = &band->problem->plan;
    double low = log_double(plan->loss_band[0] * plan->dt), high = log_double(plan->loss_band[1] * plan->dt);
    double best[MOST_RELAXATIONS] = {0}, least = INFINITY, apart = (high - low + 2) / band->terms + 0.7;
    for (int start = 0; start < STARTS; start++) {
        double logarithms[MOST_RELAXATIONS] = {0};
        for (int l = 0; l < band->terms; l++)
            logarithms[l] = (low + high) / 2 + 0.5 * start - 0.2 + (l - (band->terms - 1) / 2.0) * apart;
        double cost = improve_rates(band, logarithms, 0.6, 0.2);
        if (start && !(cost < least)) continue;
        least = cost;
        memcpy(best, logarithms, sizeof best);
    }
    improve_rates(band, best, 0.15, 0.03);
    place_rates(best, band->terms, rates);
}

static Range losses_of(const Problem *problem) {
    MapNumber map = problem_loss_map(problem);
    Range values = problem->bounds.maps[map], speed = problem->bounds.maps[MAP_SPEED];
    double unit = relaxation_loss_unit(problem);
    Range losses = map == MAP_QUALITY
                       ? (Range){1 / values.high, 1 / values.low}
                       : (Range){unit * values.low * speed.low, unit * values.high * speed.high};
    double reach = FILTER_REACH * (losses.high - losses.low);
    return (Range){fmax(losses.low - reach, 0), losses.high + reach};
}

RelaxationFit relaxation_fit(const Problem *problem) {
    RelaxationFit fit = {.losses = losses_of(problem), .speed_up = 1};
    Band band = band_of(problem);
    double rates[MOST_RELAXATIONS] = {0}, highest = fmax(fit.losses.high, 1e-9);
    set_loss(&band, highest);
    choose_rates(&band, rates);
    for (int l = 0; l < band.terms; l++) fit.kept[l] = kept_at(rates[l]);
    for (int n = 0; n < FIT_ROWS; n++) {
        double loss = fit.losses.low + (fit.losses.high - fit.losses.low) * n / (FIT_ROWS - 1);
        loss = fmax(loss, 1e-3 * highest);
        set_loss(&band, loss);
        Strengths strengths = fit_strengths(&band, rates);
        tabulate(&strengths, rates, band.terms, fit.table[n]);
        bool is_usable = strain(&strengths, fit.table[n]) < 1 && isfinite(strengths.error);
        fit.error = fmax(fit.error, is_usable ? strengths.error : INFINITY);
        if (is_usable) fit.speed_up = fmax(fit.speed_up, 1 / sqrt(1 + strengths.values[0]));
        for (int c = 0; c < FIT_COLUMNS; c++) fit.table[n][c] /= loss;
    }
    return fit;
}
