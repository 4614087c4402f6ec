/* Files that lie about themselves, or pass a limit, or shrink while they are read. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "survey/formats.h"
#include "util/files.h"

#define BYTES(literal) literal, sizeof(literal) - 1

/* The file is `size` bytes long: `start`, and then a hole. */
static struct finding judge(const char *name, const void *start, size_t length, int64_t size)
{
    struct finding finding = { 0 };
    struct table needs = { 0 };
    struct source source;
    int fd = memfd_create("file", 0);
    assert_int_equal(files_write_all(fd, start, length), 0);
    assert_int_equal(ftruncate(fd, size), 0);
    source_init(&source, fd, size);
    formats_judge(&source, name, &finding, &needs);
    table_clear(&needs);
    close(fd);
    return finding;
}

static void expect(const char *name, const void *data, size_t length, enum survey_verdict verdict,
                   const char *words)
{
    struct finding finding = judge(name, data, length, (int64_t)length);
    if (finding.verdict != verdict || !strstr(finding.reason, words))
        fail_msg("%s: %s", survey_verdict_name(finding.verdict), finding.reason);
}

static void lengths_past_the_end_are_torn(void **state)
{
    (void)state;
    expect("a.safetensors", BYTES("\xff\xff\xff\xff\xff\xff\xff\xff{}"), SURVEY_TORN, "header");
    expect("a.pkl", BYTES("\x80\x04\x8e\xff\xff\xff\xff\xff\xff\xff\xff."), SURVEY_TORN, "cut");
    expect("a.pt", BYTES("PK\5\6\0\0\0\0\1\0\1\0\xff\xff\xff\xff\xff\xff\xff\xff\0\0"), SURVEY_TORN,
           "end records");
}

static void json_of_the_wrong_shape_is_torn(void **state)
{
    (void)state;
    expect("a.safetensors", BYTES("\4\0\0\0\0\0\0\0null"), SURVEY_TORN, "header");
    expect("a.safetensors", BYTES("\7\0\0\0\0\0\0\0{\"a\":1}"), SURVEY_TORN, "header");
    expect("a.bin.index.json", BYTES("[]"), SURVEY_TORN, "no shards");
    expect("a.bin.index.json", BYTES("{\"weight_map\":{\"a\":null}}"), SURVEY_TORN, "weight_map");
}

static void a_huge_header_is_not_loaded(void **state)
{
    (void)state;
    struct finding finding = judge("a.safetensors", BYTES("\0\0\0\0\x10\0\0\0{"), 1LL << 37);
    assert_int_equal(finding.verdict, SURVEY_CANNOT_TELL);
    assert_non_null(strstr(finding.reason, "too large"));
}

static void nesting_and_far_memo_indexes_meet_limits(void **state)
{
    const size_t size = 2000000;
    char *data = test_malloc(size);
    (void)state;
    memset(data, '[', size);
    expect("a.json", data, size, SURVEY_CANNOT_TELL, "too large");
    expect("a.json", data, 1000, SURVEY_CANNOT_TELL, "too large");
    memset(data, '(', size);
    data[0] = '\x80';
    data[1] = 2;
    expect("a.pkl", data, size, SURVEY_CANNOT_TELL, "too large");
    expect("a.pkl", BYTES("\x80\x02Nr\xff\xff\xff\x7f."), SURVEY_CANNOT_TELL, "too large");
    test_free(data);
}

static void a_file_that_shrinks_is_an_error_and_no_crash(void **state)
{
    struct source source;
    char byte = 0;
    int fd = memfd_create("file", 0);
    (void)state;
    source_init(&source, fd, 100);
    assert_int_equal(source_read(&source, &byte, 1), -1);
    assert_int_equal(source.error, ENODATA);
    close(fd);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lengths_past_the_end_are_torn),
        cmocka_unit_test(json_of_the_wrong_shape_is_torn),
        cmocka_unit_test(a_huge_header_is_not_loaded),
        cmocka_unit_test(nesting_and_far_memo_indexes_meet_limits),
        cmocka_unit_test(a_file_that_shrinks_is_an_error_and_no_crash),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
