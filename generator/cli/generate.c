// The default command, which makes a dataset. That runs on a thread of its own, so that the main thread can
// always answer a signal.
#include "generator/cli/command.h"
#include "generator/run/executor.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// The seconds after a signal that the run has to end by itself, and after which the process exits in any
// case.
enum { GRACE_SECONDS = 3, LAST_SECOND = 4 };

#define TASK_ADVICE "give I/K with I from 0 to K - 1, such as 0/4"

static int stop;
static atomic_bool has_signal;

static void on_stop_signal(int number) {
    (void)number;
    if (!atomic_exchange(&has_signal, true)) alarm(LAST_SECOND);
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
    char *slash = "/1";
    share->task = text ? strtoll(text, &slash, 10) : 0;
    share->tasks = strtoll(slash + 1, NULL, 10);
    return share->task < share->tasks || error_set(error, ERROR_USAGE, "--task %s: " TASK_ADVICE, text);
}

static int64_t array_size(void) {
    const char *text = getenv("SLURM_ARRAY_TASK_COUNT");
    int64_t size = text ? strtoll(text, NULL, 10) : 0;
    return size > 0 && size <= INT32_MAX ? size : 0;
}

typedef struct {
    const Invocation *call;
    Generation run;
} Request;

static bool load_and_generate(void *context, Worker *worker, int64_t first, int count, Error *error) {
    (void)worker, (void)first, (void)count;
    Request *request = context;
    request->run.ensemble = invocation_ensemble(request->call, (ConfigSource){.stop = &stop}, error);
    return request->run.ensemble && generation_run(&request->run, error);
}

// If the run has not ended after GRACE_SECONDS, a thread is stuck, perhaps in a driver or on a file server.
// The process then leaves by _exit(), since even exit() might wait for that thread.
static bool supervise(Request *request, Error *error) {
    Executor *executor = executor_create(NULL, 1, NULL, error);
    if (!executor) return false;
    Job job = {load_and_generate, request, 1, 1};
    executor_submit(executor, &job);
    while (!has_signal && !executor_wait(executor, &job, POLL_SECONDS)) continue;
    bool has_ended = executor_wait(executor, &job, GRACE_SECONDS);
    progress_clear();
    if (!has_ended) {
        generation_abandon(&request->run);
        (void)fputs("gen: stopped; run the same command again to finish\n", stderr);
        _exit(ERROR_STOPPED);
    }
    executor_destroy(executor);
    return job_succeeded(&job, error);
}

static bool generate(Invocation *call, Error *error) {
    Request request = {call,
                       {.options = call->hardware,
                        .overwrite = option_text(call, "overwrite"),
                        .is_verbose = option_text(call, "verbose"),
                        .claim_timeout = (double)option_integer(call, "claim-timeout", 60),
                        .expected_runs = array_size(),
                        .folder = {.listener = progress_listener(), progress_stage(), &stop},
                        .began = clock_now()}};
    const char *report = option_text(call, "report");
    if (!parse_task(option_text(call, "task"), &request.run.share, error) ||
        (report && !owned_check(report, OWNED_REPORT, error)) || !catch_signals(error))
        return false;
    ErrorKind status = supervise(&request, error) ? ERROR_NONE : error->kind;
    SCOPED(ensemble_release) Ensemble *ensemble = request.run.ensemble;
    if (!ensemble || status == ERROR_USAGE) return false;
    summary_tell(&request.run, status);
    if (status == ERROR_NONE) return !report || summary_save(&request.run, status, report, error);
    Error lesser;
    if (report && !summary_save(&request.run, status, report, &lesser))
        listener_tell(progress_listener(), NOTICE_WARNING, "%s", lesser.message);
    return false;
}

static const Option options[] = {
    {"task", "I/K", "Make only the shards whose number is I modulo K", .form = "[0-9]{1,9}/[0-9]{1,9}",
     TASK_ADVICE},
    {"overwrite", NULL, "Replace a different dataset in the folder; a matching one is resumed"},
    {"report", "FILE", "Write the device, kernel and timings as JSON", .form = ".+", "name a file"},
    {"claim-timeout", "SECONDS", "Silence after which another run counts as dead (default 60)", 1, 86400},
    {0},
};

const Command generate_command = {"",
                                  "--config FILE [options]",
                                  "Generate the dataset, or finish it.",
                                  generate,
                                  .flags = TAKES_CONFIG | TAKES_FOLDER | TAKES_DEVICE,
                                  options};
