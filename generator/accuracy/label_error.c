#include "generator/accuracy/label_error.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

double label_error_round(double value) {
    double scale = 1;
    while (value > 1e-20 && value * scale < 100) scale *= 10;
    return round(value * scale) / scale;
}

static bool name_method(const Reference *reference, Estimate *estimate, Error *error) {
    Text text = {0};
    reference_describe(reference, &text);
    if (estimate->frames > 1) text_printf(&text, ", in the worst of %d frames", estimate->frames);
    bool named =
        !text.failed && snprintf(estimate->method, sizeof estimate->method, "%s", text_get(&text)) > 0;
    text_free(&text);
    return named || error_no_memory(error);
}

// Keeps the truth of the sample that adds most to the mean.
static bool compare(const Gauge *gauge, const Reference *reference, const double *weights, Estimate *estimate,
                    Solution *worst_truth, int *worst, Error *error) {
    Problem quickest = reference_labels(gauge, &gauge->ensemble->problem);
    Trial labels = trial_make(gauge, &quickest);
    Truth truth = truth_make(gauge, reference);
    double most = 0;
    stage_begin(gauge->stage, "measuring the label error", reference->samples);
    for (int s = 0; s < reference->samples; s++) {
        Solution wanted, got = {0};
        bool solved = truth_solve(gauge, &truth, s, &wanted, NULL, error) &&
                      trial_solve(gauge, &labels, s, &got, error);
        double distance = solved ? solution_distance(&got, &wanted) : 0;
        estimate->mean += weights[s] * distance;
        estimate->largest = fmax(estimate->largest, distance);
        if (weights[s] * distance > most) {
            Solution earlier = *worst_truth;
            *worst_truth = wanted;
            wanted = earlier;
            most = weights[s] * distance;
            *worst = s;
        }
        solution_free(&wanted);
        solution_free(&got);
        if (!solved) return false;
        stage_advance(gauge->stage, 1);
    }
    return true;
}

static bool measure(const Gauge *gauge, const Reference *reference, Allowance allowance, Estimate *estimate,
                    Error *error) {
    *estimate =
        (Estimate){reference->samples, gauge_frames(gauge), .is_lower_bound = reference->is_lower_bound};
    Solution truth = {0};
    int worst = 0;
    double *weights = gauge_weights(gauge, reference->samples, error);
    bool measured = weights && name_method(reference, estimate, error) &&
                    compare(gauge, reference, weights, estimate, &truth, &worst, error);
    free(weights);
    estimate->mean = label_error_round(estimate->mean);
    estimate->largest = label_error_round(estimate->largest);
    if (measured && estimate->mean > LARGE_LABEL_ERROR) {
        stage_begin(gauge->stage, "finding the label error's cause", 0);
        // The figures stand without a cause.
        measured = cause_find(gauge, &gauge->ensemble->problem, worst, &truth, allowance.work,
                              &estimate->cause, error) ||
                   error->kind != ERROR_STOPPED;
    }
    solution_free(&truth);
    return measured;
}

bool label_error_estimate(Gauge gauge, int samples, Estimate *estimate, Error *error) {
    Allowance allowance = allowance_for_dataset(gauge.ensemble);
    allowance.samples = samples;
    Reference references[MOST_REFERENCES];
    bool failed = !gauge_open(&gauge, samples, error), measured = false;
    int count = failed ? 0 : reference_list(&gauge, &gauge.ensemble->problem, allowance, references);
    // A later reference may fit in memory, where an earlier one does not.
    for (int r = 0; r < count && !measured && !(failed && error->kind == ERROR_STOPPED); r++) {
        measured = measure(&gauge, &references[r], allowance, estimate, error);
        failed = !measured;
    }
    gauge_close(&gauge);
    if (failed) *estimate = (Estimate){.method = "the estimate failed"};
    if (!failed && !measured)
        *estimate = (Estimate){.method = "no more accurate run is small enough to compare with"};
    return !failed;
}

bool label_error_advise(const Ensemble *ensemble, const Estimate *estimate, Text *text) {
    if (!estimate->samples || estimate->mean <= LARGE_LABEL_ERROR) return false;
    text_printf(text, "the label error is %s%.3g%%, and ", estimate->is_lower_bound ? "at least " : "",
                100 * estimate->mean);
    cause_advise(estimate->cause, ensemble, &ensemble->problem, text);
    text_add(text,
             "; `gen tune --config FILE --label-error 0.01` finds the cheapest solver for an error of 1%");
    return true;
}

void estimate_describe(const Estimate *estimate, Text *text) {
    if (estimate->is_lower_bound)
        text_printf(text, "at least %.3g%%", 100 * estimate->mean);
    else
        text_printf(text, "mean %.3g%%, maximum %.3g%%", 100 * estimate->mean, 100 * estimate->largest);
    text_printf(text, ", from %d sample%s against %s", estimate->samples, estimate->samples == 1 ? "" : "s",
                estimate->method);
}

void estimate_write(const Estimate *estimate, JsonWriter *json) {
    bool is_known = estimate->samples && !estimate->is_lower_bound;
    json_write_number(json, "label_error", is_known ? estimate->mean : NAN);
    json_write_number(json, "label_error_max", is_known ? estimate->largest : NAN);
    json_write_number(json, "label_error_at_least", estimate->is_lower_bound ? estimate->mean : NAN);
    json_write_integer(json, "label_error_samples", estimate->samples);
    json_write_integer(json, "label_error_frames", estimate->frames);
    json_write_string(json, "label_error_method", estimate->method);
    json_write_string(json, "label_error_cause", cause_names[estimate->cause]);
}
