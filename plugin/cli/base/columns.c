/* Lines up the columns of a table, with libsmartcols. */
#include "cli/base/columns.h"

#include <libsmartcols.h>
#include <locale.h>
#include <string.h>

#include "cli/base/output.h"
#include "cli/base/vector.h"
#include "util/text.h"

struct libscols_table *columns_new(const char *const headings[], unsigned right)
{
    struct libscols_table *table = vector_need(scols_new_table());
    scols_table_set_column_separator(table, "  ");
    /* Callers count on one line for each row. */
    scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
    for (size_t i = 0; headings[i]; i++)
        vector_need(
            scols_table_new_column(table, headings[i], 0, right >> i & 1 ? SCOLS_FL_RIGHT : 0));
    return table;
}

void columns_add(struct libscols_table *table, const char *const cells[])
{
    struct libscols_line *line = vector_need(scols_table_new_line(table, NULL));
    for (size_t i = 0; i < scols_table_get_ncols(table); i++) {
        char *text = vector_need(strdup(cells[i]));
        text_make_printable(text);
        output_mend_utf8(text); /* libsmartcols 2.38 never returns from measuring a stray byte */
        scols_line_refer_data(line, i, text);
    }
}

void columns_hide(struct libscols_table *table, const char *heading)
{
    for (size_t i = 0; i < scols_table_get_ncols(table); i++) {
        struct libscols_column *column = scols_table_get_column(table, i);
        if (!strcmp(scols_cell_get_data(scols_column_get_header(column)), heading))
            scols_column_set_flags(column, SCOLS_FL_HIDDEN);
    }
}

char *columns_render(struct libscols_table *table)
{
    char *text = NULL;
    /* The library measures text by the locale, and ours is UTF-8 whatever the user's is. It must
     * escape only what it cannot measure. */
    scols_table_enable_noencoding(table, setlocale(LC_CTYPE, "C.UTF-8") != NULL);
    scols_print_table_to_string(table, &text);
    setlocale(LC_CTYPE, "C");
    return vector_need(text);
}

void columns_free(struct libscols_table *table)
{
    scols_unref_table(table);
}
