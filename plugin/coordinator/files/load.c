/* Runs as the job's user. */
#include "coordinator/files/load.h"

#include <stdlib.h>
#include <string.h>

#include "coordinator/files/save_set.h"
#include "coordinator/files/sightings.h"
#include "util/text.h"

#define MICROS_TO_WRITE 100000
#define WORD_PATIENCE (SECOND / 2) /* for an agent to tell of what a scan has found */

void load_clear(struct load *load)
{
    table_clear(&load->old);
    load->state = LOAD_UNKNOWN;
}

void load_await(struct load *load, const struct survey *survey,
                const struct survey_checkpoint *offer, int64_t run_began, bool insists)
{
    load_clear(load);
    if (!offer)
        return;
    *load = (struct load){ LOAD_AWAITED, insists, .stamp = offer->mtime_ns, .bytes = offer->bytes };
    load->is_opaque = offer->verdict != SURVEY_WHOLE;
    load->run_began = offer->mtime_ns < run_began ? 0 : run_began;
    text_copy(load->family, sizeof load->family, offer->family);
    for (size_t i = 0; i < survey_count(survey); i++) {
        const struct survey_checkpoint *old = survey_at(survey, i);
        bool is_of_family = !strcmp(old->family, offer->family);
        bool is_of_run = old->mtime_ns >= load->run_began;
        for (size_t j = 0; (is_of_family || is_of_run) && j < old->file_count; j++)
            load->insists &=
                table_add(&load->old, old->files[j], is_of_family ? old->step : -1) == 0;
        if (old->mtime_ns > load->newest)
            load->newest = old->mtime_ns;
    }
    table_sort(&load->old);
}

struct search {
    struct load *load;
    const struct survey *survey;
    struct table saved;  /* the files of new checkpoints of the offer's family */
    int64_t save_began;  /* or NEVER */
    struct table others; /* opened before that, and of no checkpoint that we know */
};

static bool find_save(void *context, const char *name, const struct sighting *file)
{
    struct search *search = context;
    if (file->write_began && table_find(&search->saved, name))
        search->save_began = clock_earlier(search->save_began, file->write_began);
    return false;
}

/* Many a program opens a file only to see that it is there. But one that is mapped is never seen
 * to be read, so there an opening counts, unless it may be a write's own. */
static int64_t used_at(const struct load *load, const char *name, const struct sighting *file)
{
    bool may_be_mapped = load->is_opaque || text_ends_with(name, ".safetensors");
    int64_t heard_up_to = (clock_wall() - WORD_PATIENCE / 2) * 1000;
    int64_t write = file->write_began ? file->write_began : heard_up_to;
    bool is_writes = file->first_open > write - MICROS_TO_WRITE;
    return may_be_mapped && file->first_open && !is_writes ? file->first_open : file->first_read;
}

/* Our own scan reads what another node has saved, and the agents here see that, but not the write.
 */
static bool follows_write(const struct search *search, const char *name,
                          const struct sighting *file, int64_t used)
{
    if (file->write_began)
        return used > file->write_began;
    return used >= survey_read_anew_at(search->survey, name);
}

static bool find_load(void *context, const char *name, const struct sighting *file)
{
    struct search *search = context;
    int64_t used = used_at(search->load, name, file);
    if (!used || used >= search->save_began || follows_write(search, name, file, used))
        return false;
    const struct row *old = table_find(&search->load->old, name);
    if (!old) {
        table_add(&search->others, name, 0);
        return false;
    }
    text_copy(search->load->name, sizeof search->load->name, name);
    search->load->step = old->value;
    return true;
}

/* Its real state may be in a format that we do not know, beside a file that we do. */
static bool may_hold_state(const struct load *load, const char *dir, const char *name)
{
    int64_t size = 0;
    int64_t stamp = saves_stamp(dir, name, &size);
    return size >= load->bytes / 4 && stamp >= load->run_began &&
           stamp > load->stamp - saves_together(size + load->bytes);
}

static const struct survey_checkpoint *list_saved(struct search *search,
                                                  const struct survey *survey)
{
    const struct survey_checkpoint *first = NULL;
    for (size_t i = 0; i < survey_count(survey); i++) {
        const struct survey_checkpoint *new = survey_at(survey, i);
        if (new->mtime_ns <= search->load->newest || strcmp(new->family, search->load->family) != 0)
            continue;
        first = new;
        for (size_t j = 0; j < new->file_count; j++)
            table_add(&search->saved, new->files[j], 0);
    }
    table_sort(&search->saved);
    return first;
}

static enum load_state judge(struct search *search, const char *dir,
                             const struct survey_checkpoint *saved)
{
    struct load *load = search->load;
    if (saved)
        clock_sleep(WORD_PATIENCE);
    sightings_each(dir, find_save, search);
    if (sightings_each(dir, find_load, search))
        return LOAD_SEEN;
    if (!saved || (search->save_began == NEVER && !saved->usable))
        return LOAD_AWAITED;
    bool is_sure = load->insists && search->save_began != NEVER && sightings_are_complete();
    for (size_t i = 0; is_sure && i < search->others.count; i++)
        is_sure = !may_hold_state(load, dir, search->others.rows[i].text);
    text_copy(load->name, sizeof load->name, saved->name);
    return is_sure ? LOAD_SKIPPED : LOAD_UNKNOWN;
}

void load_follow(struct load *load, const char *dir, const struct survey *survey)
{
    if (load->state != LOAD_AWAITED)
        return;
    struct search search = { load, survey, .save_began = NEVER };
    load->state = judge(&search, dir, list_saved(&search, survey));
    table_clear(&search.saved);
    table_clear(&search.others);
}

static bool is_written(void *checkpoint, const char *name, const struct sighting *file)
{
    return file->write_began &&
           text_starts_with(name, ((const struct survey_checkpoint *)checkpoint)->name);
}

bool load_saw_written(const char *dir, const struct survey_checkpoint *checkpoint)
{
    clock_sleep(WORD_PATIENCE);
    return sightings_each(dir, is_written, (void *)checkpoint) && sightings_are_complete();
}

const struct survey_checkpoint *load_find_namesake(const struct load *load,
                                                   const struct survey *survey)
{
    bool is_awaited = load->state == LOAD_AWAITED && load->insists;
    for (size_t i = 0; is_awaited && i < survey_count(survey); i++) {
        const struct survey_checkpoint *new = survey_at(survey, i);
        if (new->usable &&new->mtime_ns > load->newest && strcmp(new->family, load->family) != 0 &&
            !strcmp(basename(new->family), basename(load->family)))
            return new;
    }
    return NULL;
}

void load_give_up(struct load *load, const char *saved)
{
    load->state = LOAD_SKIPPED;
    text_copy(load->name, sizeof load->name, saved);
}
