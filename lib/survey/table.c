/* A growing list of strings, each with a number. */
#include "survey/table.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

void *table_grow(void *items, size_t *room, size_t count, size_t item_size)
{
    if (count < *room)
        return items;
    size_t wanted = 2 * count + 16;
    char *grown = reallocarray(items, wanted, item_size);
    if (!grown)
        return NULL;
    memset(grown + *room * item_size, 0, (wanted - *room) * item_size);
    *room = wanted;
    return grown;
}

int table_add(struct table *table, const char *text, int64_t value)
{
    struct row *rows = table_grow(table->rows, &table->room, table->count, sizeof(*rows));
    if (!rows)
        return -1;
    table->rows = rows;
    char *copy = strdup(text);
    if (!copy)
        return -1;
    rows[table->count++] = (struct row){ copy, value };
    return 0;
}

static int compare_rows(const void *a, const void *b)
{
    return strcmp(((const struct row *)a)->text, ((const struct row *)b)->text);
}

void table_sort(struct table *table)
{
    if (table->count == 0)
        return;
    qsort(table->rows, table->count, sizeof(struct row), compare_rows);
    struct row *kept = table->rows;
    for (size_t i = 1; i < table->count; i++) {
        struct row row = table->rows[i];
        if (compare_rows(kept, &row) != 0) {
            *++kept = row;
            continue;
        }
        if (row.value > kept->value)
            kept->value = row.value;
        free(row.text);
    }
    table->count = (size_t)(kept - table->rows) + 1;
}

const struct row *table_find(const struct table *table, const char *text)
{
    struct row key = { .text = (char *)text };
    return table->count ? bsearch(&key, table->rows, table->count, sizeof key, compare_rows) : NULL;
}

const struct row *table_match(const struct table *table, const char *glob)
{
    for (size_t i = 0; i < table->count; i++)
        if (fnmatch(glob, table->rows[i].text, 0) == 0)
            return &table->rows[i];
    return NULL;
}

void table_clear(struct table *table)
{
    for (size_t i = 0; i < table->count; i++)
        free(table->rows[i].text);
    free(table->rows);
    *table = (struct table){ 0 };
}
