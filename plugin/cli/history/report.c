/* `autoresume report JOB|DIR`: writes a run's history as a page. Runs as whoever asks. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli/base/arguments.h"
#include "cli/base/command.h"
#include "cli/base/output.h"
#include "cli/history/page.h"
#include "cli/lookup/by_owner.h"
#include "util/files.h"
#include "util/say.h"

#define DEFAULT_OUTPUT "autoresume-report.html"

static int print_report(const struct arguments *arguments)
{
    return history_show(arguments, page_print, true);
}

/* A link under the default name may be another user's, in a shared folder. */
static int write_file(const char *path, bool chosen, int page)
{
    char chunk[16384];
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | (chosen ? 0 : O_NOFOLLOW), 0666);
    ssize_t got = fd < 0 ? -1 : lseek(page, 0, SEEK_SET);
    while (got >= 0 && (got = read(page, chunk, sizeof chunk)) > 0)
        got = files_write_all(fd, chunk, (size_t)got);
    if (got == 0)
        return close(fd);
    files_close(fd);
    return -1;
}

/* For root the page is printed by the run's owner, who has no right to root's file. */
static int capture(const struct arguments *arguments, int page)
{
    int out = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (page < 0 || out < 0 || dup2(page, STDOUT_FILENO) < 0) {
        say("cannot make the report: %s", strerror(errno));
        files_close(out);
        return STATUS_TROUBLE;
    }
    int status = by_owner_run_one(arguments, print_report);
    if (fflush(stdout) != 0)
        status = STATUS_TROUBLE;
    dup2(out, STDOUT_FILENO);
    close(out);
    return status;
}

static int write_report(const struct arguments *arguments)
{
    const char *path = arguments->output ? arguments->output : DEFAULT_OUTPUT;
    int page = memfd_create("report", MFD_CLOEXEC);
    int status = capture(arguments, page);
    if (status == STATUS_OK && write_file(path, arguments->output != NULL, page) < 0)
        status = COMPLAIN(STATUS_TROUBLE,
                          "cannot write the report to %s: %s; name another file with --output",
                          path, strerror(errno));
    files_close(page);
    if (status == STATUS_OK)
        output_line("%s", path);
    return status;
}

static int run_report(int argc, char **argv)
{
    struct arguments arguments;
    if (arguments_read(argc, argv, "folder or job id", TAKES_JSON | TAKES_OUTPUT, &arguments) < 0)
        return STATUS_USAGE;
    if (arguments.json && arguments.output)
        return COMPLAIN(STATUS_USAGE,
                        "--json prints to standard output and writes no page; leave out --output");
    if (arguments.json || (arguments.output && !strcmp(arguments.output, "-")))
        return by_owner_run_one(&arguments, print_report);
    return write_report(&arguments);
}

const struct command command_report = {
    "report",
    "JOB|DIR [--output=FILE | --json]",
    run_report,
    "Write an HTML page with a run's timeline and its share of useful time",
    "  --output=FILE        where to write it, or - for standard output\n"
    "                       (default: " DEFAULT_OUTPUT ")\n" JSON_HELP,
};
