/* Finds the command of --auto-resume-notify. Runs as the user. */
#include "launch/notifier.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "launch/job_programs.h"
#include "util/say.h"
#include "util/text.h"

bool notifier_is_wanted(const struct settings *settings)
{
    return *settings->notify && strcmp(settings->notify, "off") != 0;
}

static int find_program(const char *name, const struct folder_job *job, char path[PATH_MAX],
                        struct fault *fault)
{
    char absolute[VALUE_MAX];
    if (!strchr(name, '/'))
        return job_programs_find(name, path)
                   ? 0
                   : fault_set(fault, ENOENT,
                               "there is no program %.200s in PATH; give its path, as in ./%.200s",
                               name, name);
    if (folder_absolute(name, job, absolute, fault) < 0)
        return -1;
    text_copy(path, PATH_MAX, absolute);
    if (access(path, F_OK) < 0)
        return fault_set(fault, errno, "cannot find %.1000s (%s); correct the path", path,
                         strerror(errno));
    if (!job_programs_can_run(path))
        return fault_set(fault, EACCES,
                         "%.1000s is no program that you may run; name a file, and chmod +x it",
                         path);
    return 0;
}

static int take_apart(struct split *command, const char *text, struct fault *fault)
{
    if (split_text(command, text) < 0)
        return errno == EINVAL ? fault_set(fault, EINVAL, "a quote is left open; close it")
                               : fault_errno(fault, "cannot read it");
    if (command->count == 0)
        return fault_set(fault, EINVAL, "it names no program; name one, or write off");
    if (command->special)
        return fault_set(fault, EINVAL,
                         "no shell runs it, so its %c would not work; put the command in a script "
                         "and name that, or quote the %c",
                         command->special, command->special);
    return 0;
}

int notifier_find(struct notifier *notifier, const struct settings *settings,
                  const struct folder_job *job, struct fault *fault)
{
    struct split *command = &notifier->command;
    if (take_apart(command, settings->notify, fault) < 0 ||
        find_program(command->words[0], job, notifier->path, fault) < 0)
        return fault_set(fault, errno, "%s--%s: %s",
                         options_given(OPTION_NOTIFY) ? "" : "the site's default for ",
                         option_rows[OPTION_NOTIFY].name, fault->text);
    command->words[0] = notifier->path;
    return 0;
}

int notifier_check(const struct settings *settings, const struct folder_job *job,
                   struct fault *fault)
{
    struct notifier notifier;
    int result = notifier_find(&notifier, settings, job, fault);
    split_free(&notifier.command);
    if (result == 0 || options_given(OPTION_NOTIFY))
        return result;
    say("%s. You may not be told when the run needs you; tell your admin", fault->text);
    return 0;
}
