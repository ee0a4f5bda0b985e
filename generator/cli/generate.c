// The default command, which makes a dataset. That runs on a thread of its own, so that the main thread can
// always answer a signal.
#include "generator/base/owned.h"
#include "generator/cli/command.h"
#include "generator/cli/summary.h"
#include "kernels/core/threads.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// After a signal: how long the run gets to end by itself, and when the process leaves in any case.
enum { GRACE_SECONDS = 3, LAST_SECOND = 4 };

static int stop, signal_heard;

static void on_stop_signal(int number) {
    if (!__atomic_exchange_n(&signal_heard, number, __ATOMIC_RELAXED)) alarm(LAST_SECOND);
    __atomic_store_n(&stop, 1, __ATOMIC_RELAXED);
}

static void on_alarm(int number) {
    (void)number;
    _exit(ERROR_STOPPED);
}

static bool handle(int number, void (*handler)(int)) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    return sigaction(number, &action, NULL) == 0;
}

// A closed pipe is no reason to lose work, and nor is a hang-up under nohup.
static bool catch_signals(Error *error) {
    struct sigaction hangup;
    return (handle(SIGALRM, on_alarm) && handle(SIGTERM, on_stop_signal) && handle(SIGINT, on_stop_signal) &&
            handle(SIGUSR1, on_stop_signal) && handle(SIGPIPE, SIG_IGN) &&
            sigaction(SIGHUP, NULL, &hangup) == 0 &&
            (hangup.sa_handler == SIG_IGN || handle(SIGHUP, on_stop_signal))) ||
           error_set(error, ERROR_RUN, "cannot catch signals: %s", strerror(errno));
}

static bool parse_task(const char *text, TaskShare *share, Error *error) {
    *share = (TaskShare){0, 1};
    if (!text) return true;
    size_t first = strspn(text, "0123456789"),
           second = text[first] == '/' ? strspn(text + first + 1, "0123456789") : 0;
    if (first > 0 && first < 10 && second > 0 && second < 10 && !text[first + 1 + second]) {
        *share = (TaskShare){strtoll(text, NULL, 10), strtoll(text + first + 1, NULL, 10)};
        if (share->task < share->tasks) return true;
    }
    return error_set(error, ERROR_USAGE, "--task %.100s: give I/K with I from 0 to K - 1, such as 0/4", text);
}

static int64_t hint_from_environment(const char *name) {
    const char *text = getenv(name);
    int64_t value = text ? strtoll(text, NULL, 10) : 0;
    return value > 0 && value <= INT32_MAX ? value : 0;
}

typedef struct {
    const Arguments *arguments;
    GenerationOptions options;
    Ensemble *ensemble;
    Generation generation;
    UsageMeter *meter;
    Summary summary;
    Error error;

    Monitor monitor;
    bool has_begun, has_ended;
} Supervisor;

static void on_start(void *context, const Hardware *hardware) {
    Supervisor *supervisor = context;
    if (arguments_has(supervisor->arguments, "verbose"))
        listener_tell(supervisor->options.hardware.listener, NOTICE_INFO, "%s", hardware->description);
    supervisor->meter = usage_start(hardware);
}

static bool read_options(Supervisor *supervisor, Error *error) {
    int64_t timeout = 60;
    GenerationOptions *options = &supervisor->options;
    *options = (GenerationOptions){
        .overwrite = arguments_has(supervisor->arguments, "overwrite"),
        .rank = hint_from_environment("SLURM_ARRAY_TASK_ID") + hint_from_environment("SLURM_PROCID"),
        .expected_runs = hint_from_environment("SLURM_ARRAY_TASK_COUNT"),
        .stop = &stop,
        .stage = progress_stage(),
        .on_start = on_start,
        .context = supervisor,
    };
    if (!arguments_hardware_options(supervisor->arguments, &options->hardware, error) ||
        !parse_task(arguments_text(supervisor->arguments, "task"), &options->share, error) ||
        !arguments_integer(supervisor->arguments, "claim-timeout", 1, 86400, &timeout, error))
        return false;
    const char *report = arguments_text(supervisor->arguments, "report");
    if (report && !*report) return error_set(error, ERROR_USAGE, "--report is empty; name a file");
    options->claim_timeout = (double)timeout;
    return !report || owned_check(report, OWNED_REPORT, error);
}

static void tell_supervisor(Supervisor *supervisor, bool *flag) {
    monitor_enter(&supervisor->monitor);
    *flag = true;
    monitor_wake(&supervisor->monitor);
    monitor_leave(&supervisor->monitor);
}

static void load_and_generate(void *context, int number) {
    Supervisor *supervisor = context;
    (void)number;
    double began = clock_now();
    supervisor->ensemble =
        arguments_ensemble(supervisor->arguments, (ConfigSource){.stop = &stop}, &supervisor->error);
    supervisor->summary = (Summary){&supervisor->generation, .load_seconds = clock_now() - began};
    bool ok = supervisor->ensemble != NULL;
    if (ok) {
        generation_prepare(&supervisor->generation, supervisor->ensemble, &supervisor->options);
        tell_supervisor(supervisor, &supervisor->has_begun);
        ok = generation_run(&supervisor->generation, &supervisor->error);
    }
    supervisor->summary.usage = usage_finish(supervisor->meter);
    supervisor->summary.total_seconds = clock_now() - began;
    supervisor->summary.status = ok ? ERROR_NONE : supervisor->error.kind;
    tell_supervisor(supervisor, &supervisor->has_ended);
}

// Some thread is stuck, perhaps in a driver or on a file server, so nothing may wait for it: not even exit().
static _Noreturn void leave_now(Supervisor *supervisor, bool has_begun) {
    if (has_begun) generation_abandon(&supervisor->generation);
    progress_clear();
    (void)fputs("gen: stopped; run the same command again to finish\n", stderr);
    _exit(ERROR_STOPPED);
}

static void supervise(Supervisor *supervisor) {
    for (double signalled = 0;;) {
        monitor_enter(&supervisor->monitor);
        if (!supervisor->has_ended) monitor_wait(&supervisor->monitor, POLL_SECONDS);
        bool has_begun = supervisor->has_begun, has_ended = supervisor->has_ended;
        monitor_leave(&supervisor->monitor);
        if (has_ended) return;
        if (signalled == 0 && __atomic_load_n(&signal_heard, __ATOMIC_RELAXED)) signalled = clock_now();
        if (signalled > 0 && clock_now() - signalled > GRACE_SECONDS) leave_now(supervisor, has_begun);
        if (signalled > 0) continue;
        Tally tally = has_begun ? generation_tally(&supervisor->generation) : (Tally){0};
        progress_set_tally(&tally);
    }
}

static bool conclude(const Supervisor *supervisor, Error *error) {
    const char *report = arguments_text(supervisor->arguments, "report");
    ErrorKind status = supervisor->summary.status;
    if (status != ERROR_NONE) *error = supervisor->error;
    if (!supervisor->has_begun || status == ERROR_USAGE) return false;
    Listener listener = progress_listener();
    summary_tell(&supervisor->summary, arguments_has(supervisor->arguments, "verbose"), listener);
    if (status == ERROR_NONE) return !report || summary_save(&supervisor->summary, report, error);
    Error lesser;
    if (report && !summary_save(&supervisor->summary, report, &lesser))
        listener_tell(listener, NOTICE_WARNING, "%s", lesser.message);
    return false;
}

static bool generate(const Arguments *arguments, Error *error) {
    Supervisor supervisor = {arguments, .monitor = MONITOR_START};
    if (!read_options(&supervisor, error) || !catch_signals(error)) return false;
    ThreadGroup thread;
    bool started = threads_start(&thread, 1, load_and_generate, &supervisor);
    if (started) supervise(&supervisor);
    threads_join(&thread);
    if (!started) return error_no_memory(error);
    progress_clear();
    bool ok = conclude(&supervisor, error);
    ensemble_free(supervisor.ensemble);
    return ok;
}

static const Option options[] = {
    {"task", "I/K", "Make only the shards whose number is I modulo K"},
    {"overwrite", NULL, "Replace a different dataset in the folder; a matching one is resumed"},
    {"report", "FILE", "Write the device, kernel and timings as JSON"},
    {"claim-timeout", "SECONDS", "Silence after which another run counts as dead (default 60)"},
    {0},
};

const Command generate_command = {
    .name = "",
    .usage = "--config FILE [options]",
    .summary = "Generate the dataset, or finish it.",
    .shared = TAKES_CONFIG | TAKES_FOLDER | TAKES_DEVICE,
    .options = options,
    .run = generate,
};
