/* Gives each test an empty folder of its own, as its working directory, and files to put there. */
#ifndef TESTS_SURVEY_FOLDER_H
#define TESTS_SURVEY_FOLDER_H

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "../core/check.h"
#include "survey/survey.h"
#include "util/files.h"

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter, leave)
#define NOW 0

static char dir[PATH_MAX];
static struct survey *survey;
static struct fault fault;

static int enter(void **state)
{
    const char *base = getenv("TMPDIR");
    (void)state;
    files_join(dir, base ? base : "/tmp", "autoresume-survey-XXXXXX");
    return mkdtemp(dir) ? chdir(dir) : -1;
}

static int erase(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static int leave(void **state)
{
    (void)state;
    survey_destroy(survey);
    survey = NULL;
    return chdir("/") < 0 ? -1 : nftw(dir, erase, 8, FTW_DEPTH | FTW_PHYS);
}

static void put(const char *name, const void *data, size_t size, time_t time)
{
    const struct timespec times[2] = { { time, 7 }, { time, 7 } };
    int fd = open(name, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    assert_int_equal(files_write_all(fd, data, size), 0);
    assert_int_equal(futimens(fd, time == NOW ? NULL : times), 0);
    close(fd);
}

/* A safetensors file with an optimizer's state of `bytes`. */
static void save(const char *name, int bytes, time_t time)
{
    char data[256] = "";
    text_format(data + 8, sizeof(data) - 8,
                "{\"optimizer.m\":{\"dtype\":\"U8\",\"shape\":[%d],\"data_offsets\":[0,%d]}}",
                bytes, bytes);
    size_t header = strlen(data + 8);
    data[0] = (char)header;
    put(name, data, 8 + header + (size_t)bytes, time);
}

#endif
