/* What the health probe finds. It prints one line, "WORD: TEXT", and exits with its gpu_health. */
#ifndef GPU_RESULT_H
#define GPU_RESULT_H

#include "protocol/constants.h"

#define PROGRAM_GPU_PROBE "autoresume-gpu-probe"

/* With --in-step the line is GPU_LINE_MARK "NODE WORD: TEXT", and the exit code 0. */
#define GPU_LINE_MARK PROGRAM_GPU_PROBE ": "

#define GPU_TEXT_MAX 1024

enum gpu_health {
    GPU_HEALTHY = 0,
    GPU_FAULTY = 1,
    GPU_UNTESTED = 2, /* no sign of a fault, but a device was full or taken, or the probe failed */
    GPU_ABSENT = 3,   /* no driver, or no device that this process may use */
};

struct gpu_result {
    enum gpu_health health;
    char text[GPU_TEXT_MAX]; /* printable, on one line */
};

void gpu_result_set(struct gpu_result *found, enum gpu_health health, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

const char *gpu_health_word(enum gpu_health health);

/* Reads the probe's line. Fails with EINVAL for any other. */
int gpu_result_parse(struct gpu_result *found, const char *line);

#endif
