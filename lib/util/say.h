/* Writes lines to the job's log. */
#ifndef UTIL_SAY_H
#define UTIL_SAY_H

#define SAY_MAX 4096

/* Writes "autoresume: " and one printable line to standard error, in one write. Keeps errno. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Takes a line for the log as say does, for code that must not block on it. */
typedef void sayer(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
