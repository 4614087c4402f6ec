/* Judges what torch.save writes, in its zip format and in the older one, and plain pickles. */
#include <string.h>

#include "survey/formats.h"
#include "survey/name.h"
#include "survey/pickle.h"
#include "survey/zip.h"
#include "util/text.h"

#define STORAGES_MAX 2000000

/* What a pickle says. */
struct contents {
    struct table storages; /* each one's key, and the size of its elements or 0 */
    bool optimizer;
    bool optimizer_alone;
    bool lightning;
    bool joblib;

    /* Of the outermost dictionary: */
    int64_t epoch, step, global_step;
    bool has_epoch;
    bool no_epoch;     /* it is not a count */
    bool no_optimizer; /* it is None */
    bool has_parts;
    bool has_more; /* than parts and numbers */
};

struct archive {
    struct table storages; /* each one's key and size */
    struct zip_entry pickle;
    struct zip_entry last;
    bool has_pickle;
    bool by_torch;
    bool script;
    bool optimizer; /* an entry is named so */
    bool nested;    /* an entry is a file of tensors */
};

static int64_t element_size(const char *storage)
{
    static const struct {
        const char *prefix;
        int64_t size;
    } types[] = { { "ComplexDouble", 16 }, { "ComplexFloat", 8 }, { "Double", 8 }, { "Long", 8 },
                  { "Float", 4 },          { "Int", 4 },          { "QInt32", 4 }, { "Half", 2 },
                  { "BFloat16", 2 },       { "Short", 2 },        { "Char", 1 },   { "Byte", 1 },
                  { "Bool", 1 },           { "Untyped", 1 },      { "QInt8", 1 },  { "QUInt", 1 } };
    for (size_t i = 0; storage && i < COUNT_OF(types); i++)
        if (text_starts_with(storage, types[i].prefix))
            return types[i].size;
    return 0;
}

static int see_text(void *context, const char *text)
{
    struct contents *contents = context;
    bool lightning_state = !strcmp(text, "optimizer_states") || !strcmp(text, "lr_schedulers");
    contents->optimizer |= lightning_state || formats_means_optimizer(text);
    contents->lightning |= strcmp(text, "pytorch-lightning_version") == 0;
    contents->joblib |= text_starts_with(text, "joblib.");
    return 0;
}

/* Plurals such as num_steps are left out: they are as often the planned length of the run. */
static void see_counter(struct contents *contents, const char *key, int64_t number)
{
    if (name_among(key, "global_step global_iter iter_num num_updates batch_idx_train"))
        contents->global_step = number;
    else if (name_among(key, "step iteration iter itr it train_step current_step"))
        contents->step = number;
    else if (name_among(key, "epoch"))
        contents->epoch = number;
}

static int see_key(void *context, const char *key, struct pickle_value value)
{
    struct contents *contents = context;
    contents->optimizer_alone = strcmp(key, "param_groups") == 0;
    contents->no_optimizer |= value.none && strcmp(key, "optimizer") == 0;
    contents->no_epoch |= value.number < 0 && strcmp(key, "epoch") == 0;
    contents->has_epoch |= strcasestr(key, "epoch") != NULL;
    if (value.number >= 0)
        see_counter(contents, key, value.number);
    else if (name_among(key, "optimizer optimizers scheduler schedulers lr_scheduler scaler"))
        contents->has_parts = true;
    else
        contents->has_more = true;
    return 0;
}

static void describe(const struct contents *contents, struct finding *finding)
{
    /* An export blanks the optimizer, and the epoch to go on from. */
    bool stripped = contents->no_optimizer && contents->no_epoch;
    bool global = contents->global_step > 0;
    finding->weights_only = (contents->lightning || stripped) && !contents->optimizer;
    finding->part = contents->optimizer_alone;
    finding->modelless = contents->optimizer && contents->has_parts && !contents->has_more;
    finding->progress =
        (struct progress){ contents->epoch, global ? contents->global_step : contents->step,
                           !global && contents->has_epoch };
}

/* The id is ("storage", class, key, device, number of elements). */
static int see_reference(void *context, const struct pickle_value id[PICKLE_TUPLE_MAX])
{
    struct contents *contents = context;
    if (!id[0].text || strcmp(id[0].text, "storage") != 0 || !id[2].text)
        return 0;
    if (contents->storages.count >= STORAGES_MAX)
        return -1;
    return table_add(&contents->storages, id[2].text, element_size(id[1].text));
}

static enum pickle_result read_contents(struct source *source, struct contents *contents,
                                        struct finding *finding)
{
    struct pickle_hooks hooks = { see_text, see_key, see_reference, contents, true };
    enum pickle_result result = pickle_walk(source, &hooks);
    table_sort(&contents->storages);
    finding->optimizer = contents->optimizer;
    if (result == PICKLE_OK)
        describe(contents, finding);
    if (contents->lightning)
        finding->layout = "lightning";
    return result;
}

static int expect_whole(enum pickle_result result, struct finding *finding)
{
    if (result == PICKLE_CUT)
        return finding_torn(finding, "it is cut short (its pickle does not end)");
    if (result == PICKLE_DAMAGED)
        return finding_torn(finding, "its pickle is damaged");
    return result == PICKLE_OK ? 0 : finding_opaque(finding, "its pickle is too large to check");
}

/* Every name starts with one folder, which is named after the file as it was first saved. */
static int see_entry(void *context, const char *name, const struct zip_entry *entry)
{
    struct archive *archive = context;
    const char *inner = strchr(name, '/');
    archive->last = *entry;
    archive->optimizer |= strstr(name, "optim") != NULL;
    archive->nested |= formats_holds_tensors(name) || text_ends_with(name, ".weights.h5") ||
                       text_ends_with(name, ".weights.npz");
    if (!inner)
        return 0;
    inner++;
    if (strcmp(inner, "data.pkl") == 0) {
        archive->pickle = *entry;
        archive->has_pickle = true;
    }
    archive->by_torch |= strcmp(inner, "version") == 0 || text_starts_with(inner, ".data/");
    archive->script |= strcmp(inner, "constants.pkl") == 0;
    if (!text_starts_with(inner, "data/"))
        return 0;
    return table_add(&archive->storages, inner + strlen("data/"), (int64_t)entry->size);
}

static int match_storages(const struct table *named, const struct table *stored,
                          struct finding *finding)
{
    size_t found = 0;
    for (size_t i = 0; i < named->count; i++) {
        const struct row *row = table_find(stored, named->rows[i].text);
        found += row != NULL;
        finding_tally(&finding->tensor_bytes, row ? row->value : 0);
    }
    if (found < named->count)
        return finding_torn(finding, "it has only %zu of its %zu tensors", found, named->count);
    return 0;
}

static int judge_archive(struct source *source, struct archive *archive, struct contents *contents,
                         struct finding *finding)
{
    if (zip_list(source, see_entry, archive, finding) < 0 ||
        zip_enter(source, &archive->last, finding) < 0)
        return -1;
    if (!archive->has_pickle && archive->by_torch)
        return finding_torn(finding, "the zip has no data.pkl");
    if (!archive->has_pickle) {
        finding->layout = "zip";
        finding->generic = !archive->nested;
        finding->optimizer = archive->optimizer;
        return 0;
    }
    if (archive->pickle.compressed)
        return finding_opaque(finding, "it was repacked, and its data.pkl is compressed");
    if (zip_enter(source, &archive->pickle, finding) < 0 ||
        expect_whole(read_contents(source, contents, finding), finding) < 0)
        return -1;
    finding->weights = true;
    finding->weights_only |= archive->script;
    table_sort(&archive->storages);
    return match_storages(&contents->storages, &archive->storages, finding);
}

int torch_judge_zip(struct source *source, struct finding *finding)
{
    struct archive archive = { 0 };
    struct contents contents = { 0 };
    finding->layout = "torch";
    int result = judge_archive(source, &archive, &contents, finding);
    table_clear(&archive.storages);
    table_clear(&contents.storages);
    return result;
}

static int see_storage_key(void *context, const char *text)
{
    struct table *keys = context;
    return keys->count < STORAGES_MAX ? table_add(keys, text, 0) : -1;
}

/* Each storage is a count of elements, then the elements. */
static int skip_storages(struct source *source, const struct table *keys,
                         const struct table *storages, struct finding *finding)
{
    for (size_t i = 0; i < keys->count; i++) {
        const struct row *storage = table_find(storages, keys->rows[i].text);
        if (!storage || storage->value == 0)
            return finding_opaque(finding, "it has a tensor of an unknown type");
        unsigned char count[8];
        int64_t bytes = 0;
        if (source_peek(source, (uint64_t)source->at, count, sizeof(count)) < 0 ||
            __builtin_mul_overflow(source_decode(count, 8), storage->value, &bytes) ||
            source_skip(source, sizeof(count) + (uint64_t)bytes) < 0)
            return finding_torn(finding, "it has only %zu of its %zu tensors", i, keys->count);
        finding->tensor_bytes += bytes;
    }
    return 0;
}

/* Five pickles come first: a magic number, a version, the machine's traits, the object, and the
 * storages' keys in the order of their data. */
static int judge_legacy(struct source *source, struct contents *contents, struct table *keys,
                        struct finding *finding)
{
    for (int i = 0; i < 3; i++)
        if (expect_whole(pickle_walk(source, &(struct pickle_hooks){ 0 }), finding) < 0)
            return -1;
    struct pickle_hooks hooks = { .text = see_storage_key, .context = keys };
    if (expect_whole(read_contents(source, contents, finding), finding) < 0 ||
        expect_whole(pickle_walk(source, &hooks), finding) < 0)
        return -1;
    finding->weights = true;
    return skip_storages(source, keys, &contents->storages, finding);
}

int torch_judge_legacy(struct source *source, struct finding *finding)
{
    struct contents contents = { 0 };
    struct table keys = { 0 };
    finding->layout = "torch";
    int result = judge_legacy(source, &contents, &keys, finding);
    table_clear(&contents.storages);
    table_clear(&keys);
    return result;
}

int torch_judge_pickle(struct source *source, struct finding *finding)
{
    struct contents contents = { 0 };
    finding->layout = "pickle";
    finding->generic = true;
    enum pickle_result result = read_contents(source, &contents, finding);
    table_clear(&contents.storages);
    bool trailed = result == PICKLE_OK && source->at < source->size;
    /* joblib puts raw arrays between the opcodes. */
    if (contents.joblib || result == PICKLE_DAMAGED || trailed)
        return finding_opaque(finding, "it holds more than a pickle");
    return expect_whole(result, finding);
}
