/* Runs as the job's user. */
#include "coordinator/files/save_set.h"

#include <string.h>

#include "store/record.h"
#include "util/files.h"
#include "util/fresh.h"

#define SPAN_MAX (600 * NANOSECONDS)

void save_set_clear(struct save_set *set)
{
    table_clear(&set->stamps);
    table_clear(&set->habits);
    *set = (struct save_set){ 0 };
}

int save_set_add(struct save_set *set, const char *path, int64_t stamp, int64_t habit)
{
    return table_add(&set->habits, path, habit) < 0 ? -1 : table_add(&set->stamps, path, stamp);
}

void save_set_sort(struct save_set *set)
{
    table_sort(&set->stamps);
    table_sort(&set->habits);
}

int save_set_copy(struct save_set *to, const struct save_set *from)
{
    *to = *from;
    to->stamps = to->habits = (struct table){ 0 };
    int result = 0;
    for (size_t i = 0; result == 0 && i < from->stamps.count; i++)
        result = save_set_add(to, from->stamps.rows[i].text, from->stamps.rows[i].value,
                              from->habits.rows[i].value);
    return result;
}

int64_t save_set_newest(const struct save_set *set)
{
    int64_t newest = 0;
    for (size_t i = 0; i < set->stamps.count; i++)
        newest = set->stamps.rows[i].value > newest ? set->stamps.rows[i].value : newest;
    return newest;
}

int64_t saves_stamp(const char *dir, const char *name, int64_t *size)
{
    char path[PATH_MAX];
    struct stat status;
    if (files_join(path, dir, name) < 0 ||
        fresh_stat(AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISREG(status.st_mode))
        return 0;
    if (size)
        *size = status.st_size;
    return files_stamp(&status);
}

void save_set_read(struct save_set *set, int dir, const char *name, const char *run_id)
{
    json_object *record = NULL;
    save_set_clear(set);
    bool is_good = record_read(dir, name, &record) == RECORD_GOOD;
    json_object *files = record_member(record, "files", json_type_array);
    if (is_good && files && record_has_text(record, "run_id", run_id)) {
        record_text(record, "name", set->name, sizeof set->name);
        record_text(record, "family", set->family, sizeof set->family);
        set->is_disowned = record_flag(record, "disowned");
        for (size_t i = 0; i < json_object_array_length(files); i++) {
            char path[PATH_MAX];
            json_object *file = json_object_array_get_idx(files, i);
            record_text(file, "path", path, sizeof path);
            if (*path && *path != '/' && !strstr(path, "../"))
                save_set_add(set, path, record_number(file, "mtime_ns", 0),
                             record_number(file, "habit", 0));
        }
    }
    save_set_sort(set);
    record_free(record);
}

int save_set_write(const struct save_set *set, int dir, const char *name, const char *run_id)
{
    json_object *record = record_new();
    json_object *files = json_object_new_array();
    for (size_t i = 0; files && i < set->stamps.count; i++) {
        json_object *file = json_object_new_object();
        record_set_text(file, "path", set->stamps.rows[i].text);
        record_set_number(file, "mtime_ns", set->stamps.rows[i].value);
        record_set_number(file, "habit", set->habits.rows[i].value);
        json_object_array_add(files, file);
    }
    record_set_text(record, "run_id", run_id);
    record_set_text(record, "name", set->name);
    record_set_text(record, "family", set->family);
    record_set_flag(record, "disowned", set->is_disowned);
    if (record)
        json_object_object_add(record, "files", files);
    int result = record_replace(dir, name, record);
    record_free(record);
    return result;
}

int64_t save_set_span(const struct save_set *set)
{
    int64_t newest = save_set_newest(set);
    int64_t oldest = newest;
    for (size_t i = 0; i < set->stamps.count; i++)
        oldest = clock_earlier(oldest, set->stamps.rows[i].value);
    return clock_earlier(newest - oldest, SPAN_MAX);
}
