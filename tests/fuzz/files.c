/* Fuzzes the judges of files. An input's first byte picks the file's name; the rest is the file. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "survey/formats.h"
#include "util/files.h"
#include "util/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = { "a.pt", "a.safetensors", "a.safetensors.index.json",
                                         "trainer_state.json", ".metadata" };
    if (size == 0)
        return 0;
    int fd = memfd_create("input", 0);
    if (fd < 0 || files_write_all(fd, data + 1, size - 1) < 0)
        abort();
    struct source source;
    struct finding finding = { 0 };
    struct table needs = { 0 };
    source_init(&source, fd, (int64_t)size - 1);
    formats_judge(&source, names[data[0] % COUNT_OF(names)], &finding, &needs);
    bool explained = finding.reason[0] != '\0';
    bool negative =
        finding.tensor_bytes < 0 || finding.progress.step < 0 || finding.progress.epoch < 0;
    if (source.error || negative || explained != (finding.verdict != SURVEY_WHOLE))
        abort();
    table_clear(&needs);
    close(fd);
    return 0;
}
