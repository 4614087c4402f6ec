/* Looks for the file that --auto-resume-until names. */
#ifndef COORDINATOR_FILES_END_FILE_H
#define COORDINATOR_FILES_END_FILE_H

#include <stdbool.h>
#include <stdint.h>

/* `stamp` becomes that of the newest match of the pattern, or 0. */
bool end_file_find(const char *pattern, int64_t *stamp);

#endif
