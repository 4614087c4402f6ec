/* Lines up the columns of a table. With no memory left, the command says so and ends. */
#ifndef CLI_BASE_COLUMNS_H
#define CLI_BASE_COLUMNS_H

#include <stddef.h>

struct libscols_table;

/* `headings` ends with NULL. `right` has a bit for each column that is flush right. */
struct libscols_table *columns_new(const char *const headings[], unsigned right);

/* Takes a cell for each heading. Control characters are replaced, so a row is one line. */
void columns_add(struct libscols_table *table, const char *const cells[]);

void columns_hide(struct libscols_table *table, const char *heading);

/* The headings and then the rows, with no last newline. The caller frees the text. */
char *columns_render(struct libscols_table *table);

void columns_free(struct libscols_table *table);

#endif
