/* Reads cgroup.conf. Runs as the job's user. */
#include "slurmtools/tracker.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "util/files.h"

#define SEPARATORS " \t\r\n=\""

static bool is_yes(const char *value)
{
    return value && (!strcasecmp(value, "yes") || !strcasecmp(value, "true") ||
                     !strcasecmp(value, "up") || !strcmp(value, "1"));
}

int tracker_signals_children(const char *slurm_conf)
{
    char path[PATH_MAX];
    bool named = slurm_conf && strchr(slurm_conf, '/');
    FILE *file =
        named && files_beside(path, slurm_conf, "cgroup.conf") == 0 ? fopen(path, "re") : NULL;
    if (!file)
        return -1;
    char *line = NULL;
    size_t size = 0;
    bool signals = false;
    while (getline(&line, &size, file) > 0) {
        line[strcspn(line, "#")] = '\0';
        for (char *rest = line, *word; (word = strtok_r(rest, SEPARATORS, &rest));) {
            if (!strcasecmp(word, "SignalChildrenProcesses"))
                signals = is_yes(strtok_r(rest, SEPARATORS, &rest));
        }
    }
    free(line);
    fclose(file);
    return signals;
}
