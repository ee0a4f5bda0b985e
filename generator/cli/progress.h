// All that gen prints while it runs. A terminal gets one line of progress that is redrawn. Anything else gets
// plain lines that start with "progress: ": ever more rarely for a log, or steadily with --progress, for
// another program to show.
#ifndef WAVEGEN_PROGRESS_H
#define WAVEGEN_PROGRESS_H

#include "generator/base/stage.h"
#include "generator/base/text.h"

// There is one standard error, so there is one display. A thread of its own updates it between these calls.
bool progress_start(bool is_quiet, bool is_steady, Error *error);
void progress_end(void);

// Prints notices to standard error without garbling the bar; with --quiet, only warnings.
Listener progress_listener(void);
// The display shows this stage while it has a name.
Stage *progress_stage(void);
// Takes the stage off the display. Call it before printing in any other way.
void progress_clear(void);

// Writes a command's result to standard output, and frees it.
bool print_result(Text *text, Error *error);

#endif
