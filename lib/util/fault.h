/* Carries an error's text from where it is known to where it is reported. */
#ifndef UTIL_FAULT_H
#define UTIL_FAULT_H

#define FAULT_MAX 2048

struct fault {
    char text[FAULT_MAX];
};

/* Writes the text, sets errno to `error`, and returns -1. */
int fault_set(struct fault *fault, int error, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* The same, keeping errno and adding ": " and its text. */
int fault_errno(struct fault *fault, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
