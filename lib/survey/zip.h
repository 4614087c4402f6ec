/* Reads the directory of a zip file, ZIP64 too. */
#ifndef SURVEY_ZIP_H
#define SURVEY_ZIP_H

#include "survey/finding.h"
#include "survey/source.h"

struct zip_entry {
    uint64_t offset; /* of its header */
    uint64_t size;   /* as stored */
    bool compressed;
};

/* Returns 0, or -1 if it has no more room. */
typedef int zip_visitor(void *context, const char *name, const struct zip_entry *entry);

/* Checks the end records, and that each entry lies inside the file. Fails with the finding set. */
int zip_list(struct source *source, zip_visitor *visit, void *context, struct finding *finding);

/* Narrows the source to an entry's data. Fails with the finding set. */
int zip_enter(struct source *source, const struct zip_entry *entry, struct finding *finding);

#endif
