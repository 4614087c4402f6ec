/* Carries an error's text from where it is known to where it is reported. */
#include "util/fault.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

int fault_set(struct fault *fault, int error, const char *format, ...)
{
    struct fault next; /* an argument may be the fault's own earlier text */
    va_list args;
    va_start(args, format);
    vsnprintf(next.text, sizeof next.text, format, args);
    va_end(args);
    *fault = next;
    errno = error;
    return -1;
}

int fault_errno(struct fault *fault, const char *format, ...)
{
    int error = errno;
    char what[FAULT_MAX - 128]; /* a long path must not push out the cause */
    va_list args;
    va_start(args, format);
    vsnprintf(what, sizeof what, format, args);
    va_end(args);
    return fault_set(fault, error, "%s: %s", what, strerror(error));
}
