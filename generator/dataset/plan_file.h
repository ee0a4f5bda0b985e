// plan.json: which data a folder holds, and how they are solved. The first run writes it, before config.json,
// and all later ones read it in place of planning.
#ifndef WAVEGEN_PLAN_FILE_H
#define WAVEGEN_PLAN_FILE_H

#include "generator/base/stage.h"
#include "generator/dataset/layout.h"
#include "generator/run/hardware.h"

// What made a dataset, and how well.
typedef struct {
    int revision; // of the numerics; 0 if nothing tells
    char version[32];
    LabelError label_error;
} Provenance;

typedef enum { PLAN_ABSENT, PLAN_DAMAGED, PLAN_OF_OTHER_REVISION, PLAN_SOUND } PlanState;

// Of another revision's file only the revision, the version and the fingerprint are read.
typedef struct {
    PlanState state;
    Provenance provenance;
    char name[MAX_NAME_LENGTH + 1];
    Fingerprint config_hash, fingerprint;
    Plan plan;
} PlanFile;

void plan_file_render(const Ensemble *ensemble, Text *text);

// Reading fails only if the file is there and cannot be read.
bool plan_file_read(OpenFolder folder, PlanFile *file, Error *error);

// Whether it was made for this config, whatever the counts of samples.
bool plan_file_serves(const PlanFile *file, const Ensemble *ensemble);
// Gives the ensemble the file's plan, if that serves it. Fails if the plan could not solve its problem.
bool plan_file_adopt(const PlanFile *file, Ensemble *ensemble, Error *error);

// Calls plan_file_adopt on the plan.json in the ensemble's directory.
bool planning_recall(Ensemble *ensemble, Error *error);
// Makes a plan, but fails first if the options' devices cannot be had. `stop` and `stage` may be NULL.
bool planning_make(Ensemble *ensemble, const HardwareOptions *options, const int *stop, Stage *stage,
                   Error *error);

#endif
