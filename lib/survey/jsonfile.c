/* Judges the formats that are JSON: state files, indexes of shards, and safetensors' header. */
#include <inttypes.h>
#include <json.h>
#include <stdlib.h>
#include <string.h>

#include "survey/formats.h"

/* json-c takes up to 1 kB for an object, so the text's size alone does not bound the memory. */
#define TEXT_MAX (32 << 20)
#define CONTAINERS_MAX 200000
#define VALUES_MAX 1000000
#define DEPTH_MAX 128

enum outcome {
    PARSED,
    BROKEN,
    TRAILED,
    TOO_LARGE
};

static bool too_intricate(const char *text, size_t size)
{
    size_t containers = 0;
    size_t values = 0;
    for (size_t i = 0; i < size; i++) {
        containers += text[i] == '{' || text[i] == '[';
        values += text[i] == ',';
    }
    return containers > CONTAINERS_MAX || values > VALUES_MAX;
}

static enum outcome parse_text(const char *text, size_t size, json_object **root)
{
    json_tokener *tokener = too_intricate(text, size) ? NULL : json_tokener_new_ex(DEPTH_MAX);
    if (!tokener)
        return TOO_LARGE;
    *root = json_tokener_parse_ex(tokener, text, (int)size + 1);
    enum json_tokener_error error = json_tokener_get_error(tokener);
#if JSON_C_VERSION_NUM >= (14 << 8)
    size_t end = json_tokener_get_parse_end(tokener);
#else
    size_t end = (size_t)tokener->char_offset;
#endif
    json_tokener_free(tokener);
    if (error != json_tokener_success)
        return error == json_tokener_error_depth ? TOO_LARGE : BROKEN;
    return end < size ? TRAILED : PARSED;
}

/* The caller releases `root` whatever the outcome. */
static enum outcome parse(struct source *source, uint64_t start, uint64_t size, json_object **root)
{
    char *text = size > TEXT_MAX ? NULL : calloc(size + 1, 1);
    if (!text)
        return TOO_LARGE;
    enum outcome outcome =
        source_peek(source, start, text, size) < 0 ? BROKEN : parse_text(text, size, root);
    free(text);
    return outcome;
}

static int expect_parsed(enum outcome outcome, struct finding *finding)
{
    if (outcome == BROKEN)
        return finding_torn(finding, "its JSON is cut short or damaged");
    if (outcome == TRAILED)
        return finding_opaque(finding, "it holds more than one JSON value");
    return outcome == PARSED ? 0 : finding_opaque(finding, "its JSON is too large to check");
}

/* In indented JSON, only the outermost object closes in the first column. */
static int judge_by_ends(struct source *source, struct finding *finding)
{
    char start[3];
    char end[3];
    if (source_peek(source, 0, start, sizeof(start)) < 0 || memcmp(start, "{\n ", 3) != 0 ||
        source_peek(source, (uint64_t)source->size - sizeof(end), end, sizeof(end)) < 0)
        return expect_parsed(TOO_LARGE, finding);
    return expect_parsed(memmem(end, sizeof(end), "\n}", 2) ? PARSED : BROKEN, finding);
}

int jsonfile_judge(struct source *source, struct finding *finding)
{
    json_object *root = NULL;
    finding->layout = "json";
    enum outcome outcome = parse(source, 0, (uint64_t)source->size, &root);
    json_object_put(root);
    return outcome == TOO_LARGE ? judge_by_ends(source, finding) : expect_parsed(outcome, finding);
}

static json_object *member(json_object *object, const char *key, json_type type)
{
    json_object *value = NULL;
    json_object_object_get_ex(object, key, &value);
    return json_object_is_type(value, type) ? value : NULL;
}

static int list_shards(json_object *root, struct finding *finding, struct table *needs)
{
    json_object *map = member(root, "weight_map", json_type_object);
    if (!map || json_object_object_length(map) == 0)
        return finding_torn(finding, "it names no shards");
    json_object_iter entry;
    json_object_object_foreachC(map, entry)
    {
        if (!json_object_is_type(entry.val, json_type_string))
            return finding_torn(finding, "its weight_map is damaged");
        if (table_add(needs, json_object_get_string(entry.val), 1) < 0)
            return expect_parsed(TOO_LARGE, finding);
    }
    return 0;
}

int jsonfile_judge_index(struct source *source, struct finding *finding, struct table *needs)
{
    json_object *root = NULL;
    finding->layout = "shards";
    int result = expect_parsed(parse(source, 0, (uint64_t)source->size, &root), finding);
    if (result == 0)
        result = list_shards(root, finding, needs);
    json_object_put(root);
    return result;
}

/* Where a tensor's data ends, or -1. */
static int64_t tensor_end(json_object *tensor)
{
    json_object *offsets = member(tensor, "data_offsets", json_type_array);
    json_object *end = offsets ? json_object_array_get_idx(offsets, 1) : NULL;
    return json_object_is_type(end, json_type_int) ? json_object_get_int64(end) : -1;
}

static int measure_tensors(json_object *header, int64_t data, struct finding *finding)
{
    if (!json_object_is_type(header, json_type_object))
        return finding_torn(finding, "its header is damaged");
    json_object_iter entry;
    json_object_object_foreachC(header, entry)
    {
        int64_t end = strcmp(entry.key, "__metadata__") == 0 ? 0 : tensor_end(entry.val);
        if (end < 0)
            return finding_torn(finding, "its header is damaged");
        if (end > finding->tensor_bytes)
            finding->tensor_bytes = end;
        finding->optimizer |= formats_means_optimizer(entry.key);
    }
    if (finding->tensor_bytes != data)
        return finding_torn(finding, "it has %" PRId64 " bytes of tensors, not %" PRId64, data,
                            finding->tensor_bytes);
    return 0;
}

int jsonfile_judge_safetensors(struct source *source, struct finding *finding)
{
    unsigned char start[8];
    finding->layout = "safetensors";
    finding->weights = true;
    if (source_peek(source, 0, start, sizeof(start)) < 0 ||
        source_decode(start, 8) > (uint64_t)source->size - sizeof(start))
        return finding_torn(finding, "it is cut short inside its header");
    uint64_t length = source_decode(start, 8);
    json_object *header = NULL;
    enum outcome outcome = parse(source, sizeof(start), length, &header);
    int result = expect_parsed(outcome == TRAILED ? BROKEN : outcome, finding);
    if (result == 0)
        result = measure_tensors(header, source->size - (int64_t)(sizeof(start) + length), finding);
    json_object_put(header);
    return result;
}
