/* Writes lines to the job's log. */
#include "util/say.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "util/files.h"
#include "util/text.h"

void say(const char *format, ...)
{
    int error = errno;
    char line[SAY_MAX] = "autoresume: ";
    size_t length = strlen(line);
    va_list args;
    va_start(args, format);
    vsnprintf(line + length, sizeof line - length, format, args);
    va_end(args);

    text_make_printable(line);
    length = strlen(line);
    line[length] = '\n';
    files_write_all(STDERR_FILENO, line, length + 1);
    errno = error;
}
