/* One look at a run's folder, and the stages that it goes through. */
#ifndef SURVEY_SCAN_H
#define SURVEY_SCAN_H

#include "survey/inspect.h"
#include "survey/listing.h"
#include "survey/name.h"
#include "survey/pattern.h"

/* A lower rank is offered only if no higher one is usable. */
enum rank {
    RANK_SUPERSEDED,  /* a later start has saved in a folder of its own */
    RANK_LAST_RESORT, /* best, an average, or weights that --ckpt-pattern asks for */
    RANK_WEIGHTS,     /* seen to lack an optimizer's state */
    RANK_FULL,
};

struct candidate {
    struct survey_checkpoint shown;
    char *path;
    char *family;
    struct numbering numbering;
    struct numbering order; /* the same, unless what the family's files record says otherwise */
    size_t start_depth;     /* components of its name, up to a folder that counts starts; or 0 */
    unsigned traits;
    bool folder;
    bool exported;
    bool aside;        /* no checkpoint, but it may belong to one; dropped once saves are grouped */
    size_t place;      /* in its family; the newest has 0 */
    int64_t sort_time; /* its time, or that of a member that must come before it if earlier */

    /* Set once it is judged: */
    struct finding *finding;
    struct table members; /* a folder's files, or an index's shards */
    uint64_t stamp;
    bool unmarked; /* nothing in it says that the save came to an end */
    bool sealed;   /* the last thing that its writer does has been done */
    bool suspect;
    enum rank rank;
    struct candidate **mates; /* other files of its save; only while saves are grouped */
    size_t mate_count;
    size_t mate_room;
    bool harmed;         /* torn in itself, whatever its mates are */
    bool completed;      /* the optimizer's state is in one of them */
    struct table files;  /* of its save, relative to the run's folder */
    const char **listed; /* the same, as `shown` has them */
    bool outdated;       /* a later save was seen being written */
};

/* The checkpoint that a job last saw being written. */
struct evidence {
    char name[PATH_MAX]; /* empty if there is none */
    int64_t mtime_ns;    /* when a scan last found it; 0 if none has */
};

struct scan {
    const char *dir;
    const struct pattern *pattern;
    struct inspector *inspector;

    struct candidate *candidates;
    size_t count;
    size_t room;
    struct table temporaries; /* files of saves under way, with their times */
    struct table notes;
    struct survey_marker finished; /* its path is empty if there is none */
    bool writing;
    int64_t budget; /* folder entries that may yet be read */
    const struct candidate *offer;
};

/* walk.c: finds the candidates by their names, without opening a file. */
int walk_folder(struct scan *scan, struct fault *fault);

/* candidate.c. `name` is relative to the run's folder, and empty for that folder itself. */
struct candidate *candidate_add(struct scan *scan, const char *name, const struct stat *status);
void candidate_family(const struct scan *scan, const char *name, char family[PATH_MAX]);
void candidate_free(struct candidate *candidate);
void candidate_drop(struct scan *scan, bool (*unwanted)(const struct candidate *candidate));
bool candidate_same_family(const struct candidate *a, const struct candidate *b);
int candidate_compare_folders(const struct candidate *a, const struct candidate *b);

/* order.c. The first two leave each family together, newest first. */
void order_trim(struct scan *scan);
void order_by_family(struct scan *scan);
void order_by_time(struct scan *scan);

/* steps.c: sets each `step`, and `order` where names mislead. Needs order_by_family. */
void steps_settle(struct scan *scan);

/* kinds.c: what counts as a checkpoint when there is no pattern. `leaf` has no folders. */
bool kinds_may_matter(const char *leaf);
bool kinds_may_be_checkpoint(const char *leaf, const struct name *name);
bool kinds_may_accompany(const struct name *name);
bool kinds_is_mere_data(const struct candidate *candidate); /* once it is judged */
bool kinds_is_plain_state(const char *leaf);

/* starts.c: sets RANK_SUPERSEDED. Needs offer_weigh. */
void starts_supersede(struct scan *scan);

/* members.c: judges every file in a folder. Returns how many of them hold tensors and are whole. */
size_t members_judge(struct scan *scan, struct candidate *candidate, struct extent *extent);

/* layouts.c: applies the rules of the framework that wrote it. */
bool layouts_marks_suffice(unsigned marks);
int layouts_judge(struct scan *scan, struct candidate *candidate);

/* siblings.c: compares each with the others of its family and folder. Needs order_by_family. */
void siblings_compare(struct scan *scan);

/* saves.c: groups the files of each save, and doubts one that is incomplete. Needs order_by_family.
 */
int saves_group(struct scan *scan);

/* evidence.c: sets `outdated`. Needs offer_weigh. */
void evidence_apply(struct scan *scan, struct evidence *seen);

/* offer.c: sets `usable` and `rank`, then picks. Choosing needs order_by_time. */
void offer_weigh(const struct scan *scan, struct candidate *candidate);
void offer_choose(struct scan *scan, const char *family);
bool offer_is_part(const struct candidate *candidate);
bool offer_same_state(const struct candidate *a, const struct candidate *b);

/* notes.c */
void notes_add(struct scan *scan, const char *format, ...) __attribute__((format(printf, 2, 3)));
void notes_explain(struct scan *scan);

#endif
