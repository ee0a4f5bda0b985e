#include "generator/cli/progress.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

Progress progress_make(Listener listener, bool quiet) {
    const char *terminal = getenv("TERM");
    bool is_bar = !quiet && isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
    return (Progress){listener, is_bar, .monitor = MONITOR_START};
}

static void erase(Progress *progress) {
    if (progress->is_drawn) (void)fputs("\r\033[K", stderr);
    progress->is_drawn = false;
}

void progress_clear(Progress *progress) {
    monitor_enter(&progress->monitor);
    erase(progress);
    monitor_leave(&progress->monitor);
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

static int64_t samples_made(const Tally *tally) {
    return tally->elsewhere + tally->solved < tally->wanted ? tally->elsewhere + tally->solved
                                                            : tally->wanted;
}

static void add_status(Text *text, const Progress *progress, const Tally *tally, double seconds) {
    int64_t made = samples_made(tally), gained = made - progress->made_at_first;
    double rate = (double)tally->solved / seconds;
    text_printf(text, "%d%% %" PRId64 "/%" PRId64 " samples",
                (int)(100.0 * (double)made / (double)tally->wanted), made, tally->wanted);
    if (tally->solved && made < tally->wanted) text_printf(text, rate < 100 ? ", %.3g/s" : ", %.0f/s", rate);
    if (made == tally->wanted)
        text_add(text, ", finishing");
    else if (tally->is_waiting && tally->solved == tally->samples)
        text_add(text, ", waiting for other runs");
    else if (gained > 0) // at the pace of all runs together
        text_printf(text, ", %s left",
                    label_seconds(ceil(seconds * (double)(tally->wanted - made) / (double)gained)).text);
}

static void draw_bar(Progress *progress, const Tally *tally, const Text *status) {
    enum { WIDEST = 30, STATUS_WIDTH = 62 };
    struct winsize window;
    int columns = ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col ? window.ws_col : 80;
    int width = columns - STATUS_WIDTH < WIDEST ? columns - STATUS_WIDTH : WIDEST;
    double filled = width * (double)samples_made(tally) / (double)tally->wanted;
    Text line = {0};
    for (int i = 0; i < width; i++) text_add(&line, i + 1 <= filled ? "#" : "-");
    text_printf(&line, "%s%s", width > 0 ? " " : "", text_get(status));
    text_cut(&line, (size_t)columns - 1);
    (void)fprintf(stderr, "\r%s\033[K", text_get(&line));
    progress->is_drawn = true;
    text_free(&line);
}

void progress_update(Progress *progress, const Tally *tally) {
    if (!tally->wanted) return;
    double now = clock_now();
    if (progress->began == 0) {
        progress->began = progress->shown = now - GLANCE / 2;
        progress->made_at_first = tally->elsewhere;
    }
    double seconds = now - progress->began;
    if (now - progress->shown < (progress->is_bar ? GLANCE : fmin(5 + seconds / 10, 300))) return;
    progress->shown = now;
    Text status = {0};
    add_status(&status, progress, tally, seconds);
    monitor_enter(&progress->monitor);
    if (progress->is_bar)
        draw_bar(progress, tally, &status);
    else
        listener_tell(progress->listener, NOTICE_INFO, "%s", text_get(&status));
    monitor_leave(&progress->monitor);
    text_free(&status);
}
