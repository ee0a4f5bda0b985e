// Emitters and receivers on the host. This turns the recipes' into the points and signals of Wave.survey
// (survey.c and signals.c), and the receivers' records into traces (traces.c).
#ifndef WAVEGEN_SURVEY_H
#define WAVEGEN_SURVEY_H

#include "kernels/probes/near_field.h"
#include "kernels/steps/steps.h"

// A point whose weights are not yet rounded.
typedef struct {
    Point point;
    double weights[MAX_DIMS][POINT_NODES];
} Located;

// What an equation with emitters and receivers says about them.
struct PointRules {
    // Fills in a zeroed point. Its place counts cells of the configured grid. A receiver has no emitter.
    void (*locate)(const Problem *problem, const Mesh *mesh, const double place[MAX_DIMS],
                   const Emitter *emitter, int component, Located *located);
    // Optional. What a sample's amplitudes are multiplied by.
    double (*strength)(const Problem *problem, const Mesh *mesh, const Recipe *recipe);
    // The first works out an emitter's near field, by near_keep. The second adds such pairs to a target.
    void (*find_pairs)(NearField *near, const Emitter *emitter, const Hearers *hearers);
    void (*add_near)(Steps *steps, const NearValues *values);
};

typedef struct {
    Steps *steps;
    const Problem *problem;
    const Timing *timing;
    const Mesh *mesh;
    int64_t every;       // steps between records
    int64_t record_rows; // one for each kept step; or without Timing.is_exact, for each heard time
    double end;          // the time that the steps must reach

    // From records to traces: see traces.c. A stage that is absent shares the array of the one before.
    int points_a_receiver, heard_rows;
    double heard_dt;                    // 0 without a band-pass
    View records, means, heard, traces; // [run][row][receiver], but the records have each receiver's points
    Matrix over_points, in_time, filter;

    // What the device holds. Each part has a hash, and stays there while the next batches have the same.
    uint64_t survey_hash, receivers_hash, wavelets_hash;
    Buffer points, runs, signals, pairs;
    int64_t signal_length;
    int64_t *quiet_steps; // for each sample

    NearField near;             // all zero if there is none
    bool has_pairs[NEAR_KINDS]; // as in RunPoints
    // [wavelet][row]: its value, and its second difference in time. The rows are the heard times while any
    // emitter sounds, then the frames, and then the frames of the velocity. For those a fluid has minus the
    // integral over time, and a solid the rate.
    Buffer wavelet_rows;
    int sounding_rows;
} HostSurvey;

// The last step that the outputs need.
int64_t survey_last_step(const Steps *steps);
// The first step in which none of the emitters of a run's sample sounds.
int64_t survey_quiet_step(const Steps *steps, int run);
// Turns the receivers' records into traces at the stored times. Call it after the last step.
void survey_make_traces(const HostSurvey *host);
// One component of those traces.
View survey_traces(const HostSurvey *host, int component);

// Whether a frame lacks the field close to an emitter.
bool survey_sounds_in(const HostSurvey *host, int frame);
// The near field of one kind, with a count of 0 if there is none. `frame` counts on through the frames of the
// velocity; or with frequencies, through their parts.
NearValues survey_near_values(const HostSurvey *host, int kind, int frame, View target);
void survey_add_near(const HostSurvey *host, int kind, int frame, View target);

// How many of HostSurvey.wavelet_rows each wavelet has.
int survey_wavelet_rows(const HostSurvey *host);

// ---- Between survey.c, signals.c and traces.c

// One of a batch's distinct wavelets.
typedef struct {
    const Wavelet *wavelet;
    uint64_t hash;
    int64_t length; // see timing_signal_length
} Signal;

void signals_load(HostSurvey *host, const Signal *signals, int count, int64_t steps);
bool wavelet_sounds_in_a_frame(const Problem *problem, const Wavelet *wavelet);
double traces_heard_time(const HostSurvey *host, int row);

#endif
