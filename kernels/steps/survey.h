// The host's side of Wave.survey: it turns the recipes' emitters and receivers into points and signals, and
// the records into traces.
#ifndef WAVEGEN_SURVEY_H
#define WAVEGEN_SURVEY_H

#include "kernels/resample/matrix.h"
#include "kernels/steps/near_field.h"
#include "kernels/steps/timing.h"
#include "kernels/steps/wave.h"

typedef struct {
    const Problem *problem;
    const Timing *timing;
    const Mesh *mesh;
    int64_t every;       // steps between records
    int64_t record_rows; // with a step's error in time they are the heard times, and else the kept steps
    double end;          // the time that the steps must reach

    // From records to traces: see traces.c. A stage that is absent shares the array of the one before.
    int points_a_receiver, heard_rows;
    double heard_dt;                    // 0 without a band-pass
    View records, means, heard, traces; // [run][row][receiver], but the records have each receiver's points
    Matrix over_points, in_time, filter;

    // The distinct wavelets of a book. If the next book has the same, their signals are kept.
    Wavelet *wavelets;
    int64_t wavelet_count, signal_length;
    int64_t *quiet_steps; // for each sample, the first step in which none of its emitters sounds
    RunPoints *runs;      // [sample][shot]
    uint64_t located;     // a digest of the receivers with which `points` begins
    int64_t point_count, pair_count;
    Buffer points, group_runs, signals;

    NearField near;
    bool has_pairs[NEAR_KINDS]; // as in RunPoints
    int sounding_rows;          // no emitter sounds at the heard times after these
    Buffer pairs, wavelet_rows; // of NearValues: those rows, the frames, and the frames' integrals
} Surveyor;

void survey_lay_out(Surveyor *surveyor, const Problem *problem, const Timing *timing, const Mesh *mesh,
                    Arena *arena);
double survey_table_values(const Surveyor *surveyor);
// In these, a failure stays in the queue.
void survey_open(Surveyor *surveyor, Tables *tables);
void survey_close(Surveyor *surveyor, const Device *device);

// Puts a book's emitters, receivers and wavelets on the device, for a run of so many steps.
void survey_load(Surveyor *surveyor, Queue *queue, const RecipeBook *book, int64_t steps);
// The survey of some of the shots of each loaded sample.
Survey survey_of_shots(Surveyor *surveyor, Queue *queue, int samples, int first_shot, int shots);
// Turns the receivers' records into traces at the stored times. Call it after the last step.
View survey_traces(const Surveyor *surveyor, Simulation simulation, const Wave *wave);
// Those give the first component of a vector, whose others then lie here.
View survey_component(const Surveyor *surveyor, const Wave *wave, int component);
// Whether a frame lacks the field close to an emitter.
bool survey_sounds_in(const Surveyor *surveyor, int frame);
// Adds that on the configured grid: for NEAR_FRAME to the field, and for NEAR_SLOPE to minus the integral of
// its slope over time, along the mesh's axis. With frequencies, `frame` counts their parts.
void survey_complete_frame(const Surveyor *surveyor, Simulation *simulation, const Wave *wave, int frame,
                           int kind, View values);

// Between survey.c and traces.c.
void traces_open(Surveyor *surveyor, Tables *tables);
double traces_heard_time(const Surveyor *surveyor, int row);
int survey_wavelet_rows(const Surveyor *surveyor);

#endif
