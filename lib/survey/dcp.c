/* Reads the .metadata of a PyTorch distributed checkpoint, for the files that it refers to. */
#include <string.h>

#include "survey/formats.h"
#include "survey/pickle.h"
#include "util/text.h"

#define FILES_MAX 100000

struct reader {
    struct finding *finding;
    struct table *needs;
    char file[PICKLE_TEXT_MAX];
    int64_t offset;
};

static int see_text(void *context, const char *text)
{
    struct reader *reader = context;
    reader->finding->optimizer |= formats_means_optimizer(text) || text_starts_with(text, "optim");
    return 0;
}

static int need(struct table *needs, const char *file, int64_t size)
{
    /* A file is named once for each of its tensors, so the duplicates are dropped as we go. */
    if (needs->count >= 2 * (size_t)FILES_MAX) {
        table_sort(needs);
        if (needs->count > FILES_MAX)
            return -1;
    }
    return table_add(needs, file, size);
}

/* Each stored item has the fields relative_path, offset and length, in that order. */
static int see_entry(void *context, const char *key, struct pickle_value value)
{
    struct reader *reader = context;
    if (strcmp(key, "relative_path") == 0 && value.text) {
        text_copy(reader->file, sizeof(reader->file), value.text);
        reader->offset = 0;
    } else if (strcmp(key, "offset") == 0 && value.number >= 0) {
        reader->offset = value.number;
    } else if (strcmp(key, "length") == 0 && value.number >= 0 && reader->file[0]) {
        finding_tally(&reader->finding->tensor_bytes, value.number);
        int result = need(reader->needs, reader->file, reader->offset + value.number);
        reader->file[0] = '\0';
        return result;
    }
    return 0;
}

int dcp_judge_metadata(struct source *source, struct finding *finding, struct table *needs)
{
    struct reader reader = { .finding = finding, .needs = needs };
    struct pickle_hooks hooks = { see_text, see_entry, NULL, &reader, false };
    finding->layout = "dcp";
    enum pickle_result result = pickle_walk(source, &hooks);
    if (result == PICKLE_TOO_LARGE) {
        /* It is written last and appears by rename, so being there is proof enough. */
        return 0;
    }
    finding->weights = true;
    if (result != PICKLE_OK)
        return finding_torn(finding, "it is %s", result == PICKLE_CUT ? "cut short" : "damaged");
    return 0;
}
