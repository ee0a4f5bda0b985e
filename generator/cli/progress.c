#include "generator/cli/progress.h"

#include "generator/base/ticker.h"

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
    _Atomic bool counts_images;
    Monitor monitor; // guards the rest, and standard error
    bool is_drawn;
    double began, shown;
    Tally tally;
    double making_since; // 0 until the first tally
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

static void add_bar(Text *line, double part) {
    enum { WIDEST = 30, STATUS_WIDTH = 62 };
    int width = (int)fmin(terminal_columns() - STATUS_WIDTH, WIDEST);
    for (int i = 0; i < width; i++) text_add(line, i + 1 <= width * part ? "#" : "-");
    text_printf(line, "%s%d%% ", width > 0 ? " " : "", (int)(100 * part));
}

static void add_tally(Text *line, const Tally *tally, double seconds) {
    int64_t made = tally->elsewhere + tally->solved;
    if (made > tally->wanted) made = tally->wanted;
    double rate = (double)tally->solved / seconds, gained = (double)(made - progress.made_at_first);
    if (progress.is_bar)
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
static void show_if_due(void) {
    double now = clock_now(), seconds = now - progress.began;
    const char *stage = progress.stage.name;
    int64_t done = progress.stage.done, total = progress.stage.total;
    double interval = progress.is_bar ? POLL_SECONDS : progress.is_steady ? 0.2 : fmin(5 + seconds / 10, 300);
    if ((!stage && !progress.tally.wanted) || now - progress.shown < interval) return;
    progress.shown = now;
    Text line = {0};
    if (stage) {
        text_add(&line, stage);
        if (total)
            text_printf(&line, ": %" PRId64 "/%" PRId64 " %s", done, total,
                        progress.counts_images ? "images" : "samples");
        text_printf(&line, ", %s so far", label_seconds(seconds).text);
    } else {
        add_tally(&line, &progress.tally, now - progress.making_since);
    }
    if (progress.is_bar) {
        text_cut(&line, (size_t)terminal_columns() - 1);
        (void)fprintf(stderr, "\r%s\033[K", text_get(&line));
        progress.is_drawn = true;
    } else {
        (void)fprintf(stderr, "progress: %s\n", text_get(&line));
    }
    text_free(&line);
}

static void on_tick(void *context) {
    (void)context;
    monitor_enter(&progress.monitor);
    show_if_due();
    monitor_leave(&progress.monitor);
}

void progress_set_tally(const Tally *tally) {
    monitor_enter(&progress.monitor);
    progress.tally = *tally;
    if (tally->wanted && progress.making_since == 0) {
        progress.making_since = clock_now() - POLL_SECONDS / 2;
        progress.made_at_first = tally->elsewhere;
    }
    monitor_leave(&progress.monitor);
}

void progress_count_images(void) {
    progress.counts_images = true;
}

void progress_clear(void) {
    monitor_enter(&progress.monitor);
    stage_begin(&progress.stage, NULL, 0);
    progress.tally.wanted = 0;
    erase();
    monitor_leave(&progress.monitor);
}

bool progress_start(bool is_quiet, bool is_steady, Error *error) {
    const char *terminal = getenv("TERM");
    progress.is_quiet = is_quiet;
    progress.is_steady = is_steady;
    progress.is_bar = !is_steady && isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
    progress.began = progress.shown = clock_now();
    if (is_quiet) return true;
    progress.ticker = ticker_start(POLL_SECONDS, on_tick, NULL);
    return progress.ticker || error_no_memory(error);
}

void progress_end(void) {
    ticker_stop(progress.ticker);
    progress_clear();
}
