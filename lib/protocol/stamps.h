/* The parts of a path that differ from start to start, though the run is the same. */
#ifndef PROTOCOL_STAMPS_H
#define PROTOCOL_STAMPS_H

#include <stdint.h>

/* Puts a '*' in place of the job's id, and of each date with its time of day. A date well before
 * `since` (seconds by the wall clock) cannot be that of a start, so it names something, and stays.
 */
void stamps_mask(char *path, int64_t since, int64_t job);

#endif
