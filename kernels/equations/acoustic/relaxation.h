// Attenuation, as a few terms of relaxation that are fitted to its law.
//
// A medium that attenuates has a compliance that depends on the frequency: 1 / c^2 becomes C / c^2. With the
// loss e, which is about 1 / Q, and u the frequency over the reference frequency, the root of C is
//     u^-g (1 - i tan(pi g / 2)), with g = atan(e) / pi       for a constant Q (Kjartansson, 1979)
//     1 + e / 2 (tan(pi y / 2) (u^(y - 1) - 1) - i u^(y - 1)) for an attenuation that rises as u^y
// for waves that go as exp(i omega t). Steps of the trapezoidal rule can give
//     C = C_inf + a_0 / (i W) + sum over the terms l of a_l w_l / (w_l + i W)
// where W = 2 tan(theta / 2) for a turn of theta a step. The sums of steps/timing.h take that turn for the
// frequency 2 sin(theta / 2), so that is where the law is fitted. No a is negative, so nothing can grow, and
// steps are stable as they are at the speed c / sqrt(C_inf). All cells share the rates w_l.
//
// With k_l = (2 - w_l) / (2 + w_l), k_0 = 1, and z the shift by one step, the same C is
//     mass + sum over l of b_l / (1 - k_l / z)
// which is the Relaxation of steps/wave.h, with
//     factor / mass in place of the factor, gain_l = b_l (1 - k_l) / mass, and scale = mass / (mass + sum
//     b_l)
#ifndef WAVEGEN_ACOUSTIC_RELAXATION_H
#define WAVEGEN_ACOUSTIC_RELAXATION_H

#include "kernels/steps/wave.h"

enum { MAP_QUALITY = MAP_SOLID + 1, MAP_ATTENUATION };

// A row of the table holds mass - 1, the sum of the b_l, and each b_l (1 - k_l), all over the loss.
enum { FIT_MASS, FIT_SUM, FIT_GAINS, FIT_COLUMNS = FIT_GAINS + MOST_RELAXATIONS, FIT_ROWS = 17 };

typedef struct {
    double kept[MOST_RELAXATIONS]; // the k_l
    Range losses;                  // of the table's first and last row; the others lie evenly between
    double table[FIT_ROWS][FIT_COLUMNS];
    double speed_up; // the speed that limits the step, over c; at least 1
    double error;    // an estimate of the label error that the fit causes
} RelaxationFit;

// The loss of an attenuation of 1, at a speed of 1.
double relaxation_loss_unit(const Problem *problem);
// Fits the plan's terms over its band, for its step.
RelaxationFit relaxation_fit(const Problem *problem);

#endif
