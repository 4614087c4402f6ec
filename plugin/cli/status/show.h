/* Prints runs for people, and as JSON. */
#ifndef CLI_STATUS_SHOW_H
#define CLI_STATUS_SHOW_H

#include <json.h>

#include "cli/status/prospect.h"

/* One row each for the first `rows`, and then a line for each run that needs attention. */
void show_table(const struct run *runs, size_t count, size_t rows);

/* How many rows leave the top of the table on the screen. The runs are in the table's order. */
size_t show_rows_that_fit(const struct run *runs, size_t count);

void show_one(const struct run *run);

/* Its lines in show_one, on a screen of that width. */
void show_prospect(const struct prospect *prospect, bool of_stage, size_t width);

json_object *show_json(const struct run *run);

#endif
