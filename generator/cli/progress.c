#include "generator/cli/progress.h"

#include "generator/base/waiting.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static struct {
    bool is_quiet, is_steady, is_bar;
    Ticker *ticker;
    Stage stage;
    Monitor monitor; // guards the rest, and standard error
    bool is_drawn;
    double began, shown;
    // When the making of samples was first seen, or 0; and how many had been made by then.
    double making_since;
    int64_t made_at_first;
} progress = {.monitor = MONITOR_START};

// Nothing can be done about a failed write to standard error.
static void erase(void) {
    if (progress.is_drawn) (void)fputs("\r\033[K", stderr);
    progress.is_drawn = false;
}

static void print_notice(void *context, NoticeKind kind, const char *message) {
    (void)context;
    if (kind == NOTICE_INFO && progress.is_quiet) return;
    monitor_enter(&progress.monitor);
    erase();
    (void)fprintf(stderr, "%s%s\n", kind == NOTICE_WARNING ? "gen: warning: " : "", message);
    monitor_leave(&progress.monitor);
}

Listener progress_listener(void) {
    return (Listener){print_notice};
}

Stage *progress_stage(void) {
    return &progress.stage;
}

static int terminal_columns(void) {
    struct winsize window;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col ? window.ws_col : 80;
}

// The rate and the time left are those of all the runs that share the folder.
static void add_making(Text *line, int64_t made, int64_t total, double seconds) {
    enum { WIDEST = 30, STATUS_WIDTH = 62 };
    int width = progress.is_bar ? (int)fmin(terminal_columns() - STATUS_WIDTH, WIDEST) : 0;
    double part = (double)made / (double)total, rate = (double)(made - progress.made_at_first) / seconds;
    for (int i = 0; i < width; i++) text_add(line, i + 1 <= width * part ? "#" : "-");
    if (progress.is_bar) text_printf(line, "%s%d%% ", width > 0 ? " " : "", (int)(100 * part));
    text_printf(line, "%s%" PRId64 "/%" PRId64 " samples, ", progress.is_bar ? "" : MAKING_SAMPLES ": ", made,
                total);
    if (made < total && rate > 0)
        text_printf(line, rate < 100 ? "%.3g/s, %s left" : "%.0f/s, %s left", rate,
                    label_seconds(ceil((double)(total - made) / rate)).text);
    else
        text_add(line, made < total ? "starting" : "finishing");
}

// The caller holds the monitor.
static void show_if_due(void) {
    const char *stage = progress.stage.name;
    int64_t done = progress.stage.done, total = progress.stage.total;
    double now = clock_now(), seconds = now - progress.began;
    bool is_making = stage && total && strcmp(stage, MAKING_SAMPLES) == 0;
    if (is_making && progress.making_since == 0) progress.making_since = now, progress.made_at_first = done;
    double interval = progress.is_bar ? POLL_SECONDS : progress.is_steady ? 0.2 : fmin(5 + seconds / 10, 300);
    if (!stage || now - progress.shown < interval) return;
    progress.shown = now;
    SCOPED(text_free) Text line = {0};
    if (is_making) {
        add_making(&line, done, total, fmax(now - progress.making_since, POLL_SECONDS));
    } else {
        text_add(&line, stage);
        if (total)
            text_printf(&line, ": %" PRId64 "/%" PRId64 " %s", done, total,
                        progress.stage.counts_images ? "images" : "samples");
        text_printf(&line, ", %s so far", label_seconds(seconds).text);
    }
    if (progress.is_bar) text_cut(&line, (size_t)terminal_columns() - 1);
    (void)fprintf(stderr, progress.is_bar ? "\r%s\033[K" : "progress: %s\n", text_get(&line));
    progress.is_drawn = progress.is_bar;
}

static void on_tick(void *context) {
    (void)context;
    monitor_enter(&progress.monitor);
    show_if_due();
    monitor_leave(&progress.monitor);
}

void progress_clear(void) {
    monitor_enter(&progress.monitor);
    stage_begin(&progress.stage, NULL, 0);
    erase();
    monitor_leave(&progress.monitor);
}

bool progress_start(bool is_quiet, bool is_steady, Error *error) {
    const char *terminal = getenv("TERM");
    progress.is_quiet = is_quiet;
    progress.is_steady = is_steady;
    progress.is_bar = !is_steady && isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
    progress.began = progress.shown = clock_now();
    if (!is_quiet) progress.ticker = ticker_start(POLL_SECONDS, on_tick, NULL);
    return is_quiet || progress.ticker || error_no_memory(error);
}

void progress_end(void) {
    ticker_stop(progress.ticker);
    progress_clear();
}

bool print_result(Text *text, Error *error) {
    progress_clear();
    bool printed = !text->failed || error_no_memory(error);
    if (printed && (fwrite(text_get(text), 1, text->length, stdout) != text->length || fflush(stdout) != 0))
        printed = error_set(error, ERROR_RUN, "cannot write to standard output: %s", strerror(errno));
    text_free(text);
    return printed;
}
