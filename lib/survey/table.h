/* A growing list of strings, each with a number. A zeroed table is empty. */
#ifndef SURVEY_TABLE_H
#define SURVEY_TABLE_H

#include <stddef.h>
#include <stdint.h>

struct row {
    char *text;
    int64_t value;
};

struct table {
    struct row *rows;
    size_t count;
    size_t room;
};

/* Copies the text. */
int table_add(struct table *table, const char *text, int64_t value);

/* Sorts by text. Of rows with the same text, the one with the highest value stays. */
void table_sort(struct table *table);

/* The table is sorted. NULL if there is no such row. */
const struct row *table_find(const struct table *table, const char *text);

/* The first row that matches the glob, or NULL. */
const struct row *table_match(const struct table *table, const char *glob);

void table_clear(struct table *table);

/* Makes room in any array for item number `count`. Returns the array, or NULL and leaves it be. */
void *table_grow(void *items, size_t *room, size_t count, size_t item_size);

#endif
