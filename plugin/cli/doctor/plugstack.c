/* Judges our line in plugstack.conf: its arguments, and its place among the others. */
#include <glob.h>
#include <stdio.h>
#include <string.h>

#include "cli/doctor/doctor.h"
#include "launch/report.h"
#include "util/text.h"

#define DEPTH_MAX 8
#define FILES_MAX 1000

struct walk {
    struct exam *exam;
    unsigned files;
    struct line ours;      /* "FILE, line N", or empty */
    struct line container; /* the same for pyxis, if that came first */
    struct line later;     /* and if it came after us */
};

static void take_plugin(struct walk *walk, const char *plugin, const char *file, unsigned number)
{
    struct line here;
    const char *name = basename(plugin);
    text_format(here.text, sizeof here.text, "%s, line %u", file, number);
    if (strstr(name, "pyxis"))
        *(*walk->ours.text ? &walk->later : &walk->container) = here;
    if (strcmp(name, "autoresume.so") != 0)
        return;
    text_copy(walk->exam->named, sizeof walk->exam->named, plugin);
    if (*walk->ours.text)
        finding(walk->exam, LEVEL_PROBLEM, "keep one of the two lines",
                "the plugin is named twice: in %s, and in %s", walk->ours.text, here.text);
    else
        walk->ours = here;
}

static int read_stack(struct walk *walk, const char *path, int depth);

/* NOLINTNEXTLINE(misc-no-recursion): bounded by DEPTH_MAX */
static void include(struct walk *walk, const char *pattern, const char *file, int depth)
{
    char full[PATH_MAX];
    glob_t found;
    int folder = *pattern == '/' ? 0 : (int)(basename(file) - file);
    text_format(full, sizeof full, "%.*s%s", folder, file, pattern);
    if (depth >= DEPTH_MAX || glob(full, 0, NULL, &found) != 0)
        return;
    for (size_t i = 0; i < found.gl_pathc && walk->files++ < FILES_MAX; i++)
        read_stack(walk, found.gl_pathv[i], depth + 1);
    globfree(&found);
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by DEPTH_MAX */
static int read_stack(struct walk *walk, const char *path, int depth)
{
    char text[PATH_MAX];
    FILE *file = fopen(path, "re");
    if (!file)
        return -1;
    for (unsigned number = 1; fgets(text, sizeof text, file); number++) {
        char *rest;
        if (strchr(text, '\r') && text[strspn(text, " \t")] != '#')
            finding(walk->exam, LEVEL_WARNING, "save the file with Unix line ends",
                    "%s, line %u ends in a carriage return, which Slurm takes as part of its last "
                    "word",
                    path, number);
        text[strcspn(text, "#")] = '\0';
        const char *kind = strtok_r(text, " \t\r\n", &rest);
        const char *word = kind ? strtok_r(NULL, " \t\r\n", &rest) : NULL;
        if (word && !strcmp(kind, "include"))
            include(walk, word, path, depth);
        else if (word && (!strcmp(kind, "optional") || !strcmp(kind, "required")))
            take_plugin(walk, word, path, number);
    }
    fclose(file);
    return 0;
}

static int read_first_stack(struct walk *walk)
{
    struct line path = lines_value(walk->exam->config, "PlugStackConfig");
    if (*path.text != '/')
        path = cluster_file(walk->exam, *path.text ? path.text : "plugstack.conf");
    text_copy(walk->exam->stack, sizeof walk->exam->stack, path.text);
    return read_stack(walk, path.text, 0);
}

static void tell_mistakes(struct exam *exam)
{
    const char *at = exam->help;
    for (struct line line; lines_next(&at, &line);) {
        struct line mistake = lines_value(line.text, REPORT_PREFIX REPORT_MISTAKE);
        char *fix = strrchr(mistake.text, ';');
        if (!fix)
            continue;
        *fix = '\0';
        finding(exam, LEVEL_PROBLEM, fix + 1 + strspn(fix + 1, " "), "on our line, %s",
                mistake.text);
    }
}

void check_plugstack(struct exam *exam)
{
    struct walk walk = { .exam = exam };
    unsigned before = findings_bad(exam);
    tell_mistakes(exam);
    if (!exam->has_slurm || read_first_stack(&walk) < 0)
        finding(exam, LEVEL_SKIPPED, "run this on a machine that has the file",
                "this machine has no plugstack.conf that can be read");
    else if (!*walk.ours.text)
        finding(exam, LEVEL_SKIPPED, NULL, "no line names autoresume.so");
    else if (*walk.container.text)
        finding(exam, LEVEL_PROBLEM, "move our line above that of pyxis",
                "pyxis (%s) comes before us (%s), so it enters its container before the agent "
                "can start",
                walk.container.text, walk.ours.text);
    else if (findings_bad(exam) == before && *walk.later.text)
        finding(exam, LEVEL_OK, NULL,
                "we are in %s, before pyxis (%s). A job must give --container-mounts=DIR:DIR for "
                "its folder, unless enroot mounts that by itself",
                walk.ours.text, walk.later.text);
    else if (findings_bad(exam) == before)
        finding(exam, LEVEL_OK, NULL, "we are in %s, with no pyxis before us", walk.ours.text);
}
