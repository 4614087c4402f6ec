/* The probe's --at rules: where it misbehaves, and how. */
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "probe.h"

struct probe_action {
    const char *name;
    void (*act)(struct probe *probe, const char *value);
    bool takes_value;
    bool busy;
};

static void wait_for_file(struct probe *probe, const char *path)
{
    (void)probe;
    while (access(path, F_OK) < 0)
        probe_sleep(50);
}

static void wait_a_while(struct probe *probe, const char *milliseconds)
{
    (void)probe;
    probe_sleep(probe_number(milliseconds));
}

static void hang(struct probe *probe, const char *value)
{
    (void)probe;
    (void)value;
    for (;;)
        pause();
}

static void leave(struct probe *probe, const char *code)
{
    (void)probe;
    _exit((int)probe_number(code));
}

static void die_of(struct probe *probe, const char *number)
{
    const struct rlimit no_core = { 0, 0 };

    (void)probe;
    setrlimit(RLIMIT_CORE, &no_core);
    (void)raise((int)probe_number(number));
}

/* Returns false if it was there already. */
static bool create(const char *path)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

    return fd >= 0 && close(fd) == 0;
}

static void touch(struct probe *probe, const char *path)
{
    (void)probe;
    create(path);
}

static void reap(const struct probe *probe, pid_t child)
{
    int status = 0;

    if (child < 0 || waitpid(child, &status, 0) < 0)
        probe_die(probe, "cannot run a child");
    probe_say(probe, "the child ended with status %d",
              WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

static void run_command(struct probe *probe, const char *command)
{
    pid_t child = fork();

    if (child == 0) {
        execl("/bin/sh", "sh", "-c", command, (char *)NULL);
        _exit(127);
    }
    reap(probe, child);
}

/* The child polls a step far ahead: if that counted as the rank's, no vote could be met. */
static void fork_child(struct probe *probe, const char *value)
{
    const int64_t far = probe->step + 1000000;
    pid_t child = fork();

    (void)value;
    if (child == 0) {
        int verdict = autoresume_poll(probe->run, far);
        const char *folder = autoresume_begin(probe->run, far, 0);

        probe_say(probe, "forked child: poll %d, supervised %d, begin: %s", verdict,
                  autoresume_supervised(probe->run), folder ? "allowed" : autoresume_error());
        autoresume_detach(probe->run);
        _exit(0);
    }
    reap(probe, child);
}

static void abort_save(struct probe *probe, const char *value)
{
    (void)value;
    probe->aborting = true;
}

static void skip_save(struct probe *probe, const char *value)
{
    (void)value;
    probe->skipping = true;
}

static const struct probe_action actions[] = {
    { "gate", wait_for_file, true, false }, { "busy-gate", wait_for_file, true, true },
    { "sleep", wait_a_while, true, false }, { "busy", wait_a_while, true, true },
    { "exit", leave, true, false },         { "kill", die_of, true, false },
    { "hang", hang, false, false },         { "touch", touch, true, false },
    { "run", run_command, true, false },    { "fork", fork_child, false, false },
    { "abort", abort_save, false, false },  { "skip", skip_save, false, false },
};

static const char *const points[] = {
    "start", "load", "ready", "step", "asked", "save", "commit", "saved", "exit",
};

static void parse_filter(struct probe_rule *rule, char *text)
{
    const char *name = strsep(&text, "=");

    if (!text && strcmp(name, "once") == 0)
        rule->once = true;
    else if (text && strcmp(name, "rank") == 0)
        rule->rank = (int64_t)probe_number(text);
    else if (text && strcmp(name, "step") == 0)
        rule->step = (int64_t)probe_number(text);
    else if (text && strcmp(name, "from") == 0)
        rule->from = (int64_t)probe_number(text);
    else if (text && strcmp(name, "attempt") == 0)
        rule->attempt = (int64_t)probe_number(text);
    else
        probe_refuse(name);
}

static const char *find_point(const char *name)
{
    for (size_t i = 0; i < sizeof points / sizeof *points; i++) {
        if (strcmp(points[i], name) == 0)
            return points[i];
    }
    probe_refuse(name);
}

static const struct probe_action *find_action(const char *name, bool has_value)
{
    for (size_t i = 0; i < sizeof actions / sizeof *actions; i++) {
        if (strcmp(actions[i].name, name) == 0 && actions[i].takes_value == has_value)
            return &actions[i];
    }
    probe_refuse(name);
}

void probe_parse_rule(struct probe_rule *rule, char *text)
{
    char *where = strsep(&text, ":");

    if (!text)
        probe_refuse(where);
    *rule = (struct probe_rule){ .rank = -1, .step = -1, .from = -1, .attempt = -1 };
    rule->point = find_point(strsep(&where, ","));
    while (where)
        parse_filter(rule, strsep(&where, ","));

    const char *name = strsep(&text, "=");
    rule->action = find_action(name, text != NULL);
    rule->value = text;
}

static bool applies(const struct probe *probe, const struct probe_rule *rule, int index)
{
    char marker[64];

    if ((rule->rank >= 0 && rule->rank != probe->rank) ||
        (rule->step >= 0 && rule->step != probe->step) || probe->step < rule->from ||
        (rule->attempt >= 0 && rule->attempt != probe->attempt))
        return false;
    (void)snprintf(marker, sizeof marker, "probe-once-%d-%d", index, probe->rank);
    return !rule->once || create(marker);
}

void probe_reach(struct probe *probe, const char *point)
{
    for (int i = 0; i < probe->options.rule_count; i++) {
        const struct probe_rule *rule = &probe->options.rules[i];
        bool busy = rule->action->busy && probe->run;

        if (strcmp(rule->point, point) != 0 || !applies(probe, rule, i))
            continue;
        if (busy)
            autoresume_busy_begin(probe->run);
        probe_say(probe, "at %s of step %" PRId64 ": %s%s%s", point, probe->step,
                  rule->action->name, rule->value ? "=" : "", rule->value ? rule->value : "");
        rule->action->act(probe, rule->value);
        if (busy)
            autoresume_busy_end(probe->run);
    }
}
