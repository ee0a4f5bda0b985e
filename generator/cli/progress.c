#include "generator/cli/progress.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

Progress progress_make(const Arguments *arguments) {
    const char *terminal = getenv("TERM");
    bool is_steady = arguments_has(arguments, "progress");
    bool is_bar = !is_steady && !arguments_has(arguments, "quiet") && isatty(STDERR_FILENO) &&
                  !(terminal && strcmp(terminal, "dumb") == 0);
    double now = clock_now();
    return (Progress){arguments_listener(arguments), is_bar,       is_steady,
                      .monitor = MONITOR_START,      .began = now, .shown = now};
}

static void erase(Progress *progress) {
    if (progress->is_drawn) (void)fputs("\r\033[K", stderr);
    progress->is_drawn = false;
}

static void hear(void *context, NoticeKind kind, const char *message) {
    Progress *progress = context;
    monitor_enter(&progress->monitor);
    erase(progress);
    listener_tell(progress->listener, kind, "%s", message);
    monitor_leave(&progress->monitor);
}

Listener progress_listener(Progress *progress) {
    return (Listener){hear, progress};
}

static int terminal_columns(void) {
    struct winsize window;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col ? window.ws_col : 80;
}

static void add_bar(Text *line, double part) {
    enum { WIDEST = 30, STATUS_WIDTH = 62 };
    int width = (int)fmin(terminal_columns() - STATUS_WIDTH, WIDEST);
    for (int i = 0; i < width; i++) text_add(line, i + 1 <= width * part ? "#" : "-");
    text_printf(line, "%s%d%% ", width > 0 ? " " : "", (int)(100 * part));
}

static void add_tally(Text *line, const Progress *progress, const Tally *tally, double seconds) {
    int64_t made = tally->elsewhere + tally->solved;
    if (made > tally->wanted) made = tally->wanted;
    double rate = (double)tally->solved / seconds, gained = (double)(made - progress->made_at_first);
    if (progress->is_bar)
        add_bar(line, (double)made / (double)tally->wanted);
    else
        text_add(line, "making samples: ");
    text_printf(line, "%" PRId64 "/%" PRId64 " samples, ", made, tally->wanted);
    if (tally->solved && made < tally->wanted) text_printf(line, rate < 100 ? "%.3g/s, " : "%.0f/s, ", rate);
    if (made == tally->wanted)
        text_add(line, "finishing");
    else if (tally->is_waiting && tally->solved == tally->samples)
        text_add(line, "waiting for other runs");
    else if (gained > 0) // at the pace of all runs together
        text_printf(line, "%s left",
                    label_seconds(ceil(seconds * (double)(tally->wanted - made) / gained)).text);
    else
        text_add(line, "starting");
}

// The caller holds the monitor.
static void show_if_due(Progress *progress, const Tally *tally) {
    double now = clock_now(), seconds = now - progress->began;
    bool is_making = tally && tally->wanted;
    if (is_making && progress->making_since == 0) {
        progress->making_since = now - POLL_SECONDS / 2;
        progress->made_at_first = tally->elsewhere;
    }
    const char *stage = progress->stage.name;
    int64_t done = progress->stage.done, total = progress->stage.total;
    double interval = progress->is_bar      ? POLL_SECONDS
                      : progress->is_steady ? 0.2
                                            : fmin(5 + seconds / 10, 300);
    if ((!stage && !is_making) || now - progress->shown < interval) return;
    progress->shown = now;
    Text line = {0};
    if (stage) {
        text_add(&line, stage);
        if (total) text_printf(&line, ": %" PRId64 "/%" PRId64 " samples", done, total);
        text_printf(&line, ", %s so far", label_seconds(seconds).text);
    } else {
        add_tally(&line, progress, tally, now - progress->making_since);
    }
    if (progress->is_bar) {
        text_cut(&line, (size_t)terminal_columns() - 1);
        (void)fprintf(stderr, "\r%s\033[K", text_get(&line));
        progress->is_drawn = true;
    } else {
        listener_tell(progress->listener, NOTICE_INFO, "progress: %s", text_get(&line));
    }
    text_free(&line);
}

void progress_update(Progress *progress, const Tally *tally) {
    monitor_enter(&progress->monitor);
    show_if_due(progress, tally);
    monitor_leave(&progress->monitor);
}

static void update_on_tick(void *progress) {
    progress_update(progress, NULL);
}

bool progress_watch(Progress *progress, Error *error) {
    progress_update(progress, NULL);
    progress->ticker = ticker_start(POLL_SECONDS, update_on_tick, progress);
    return progress->ticker || error_no_memory(error);
}

void progress_end(Progress *progress) {
    ticker_stop(progress->ticker);
    progress->ticker = NULL;
    monitor_enter(&progress->monitor);
    erase(progress);
    monitor_leave(&progress->monitor);
}

Ensemble *progress_load_ensemble(Progress *progress, const Arguments *arguments, const char *directory,
                                 Error *error) {
    ConfigSource source = {
        .directory = directory, .listener = progress_listener(progress), .stop = progress->stop};
    stage_begin(&progress->stage, "reading the config and its input files", 0);
    return arguments_require(arguments, "config", &source.path, error)
               ? arguments_ensemble_from(arguments, source, error)
               : NULL;
}
