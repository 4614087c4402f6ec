/* The wire, the page and the job's variables. */
#include "check.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "protocol/contact.h"
#include "protocol/link.h"
#include "protocol/page.h"
#include "protocol/variables.h"
#include "util/files.h"

/* As the first release sends it. Libraries in old containers will do so for ever. */
static const char first_release[] = "\1\0\1\0\5\0\0\0\7\0\0\0\0\0\0\0"
                                    "\377\377\377\377\377\377\377\377"
                                    "\3\0\0\0\0\0\0\0\0\1\0\0\0\0\0\0"
                                    "\0/ab";

TEST(the_wire_format_does_not_change)
{
    struct fields room;
    struct message message = { .type = MSG_ATTACH, .slot = 7, .step = -1, .a = 3, .b = 256 };
    char data[MESSAGE_MAX];
    message_add(&message, &room, "%s", "");
    message_add(&message, &room, "/ab");
    assert_int_equal(message_encode(&message, data), sizeof first_release);
    assert_memory_equal(data, first_release, sizeof first_release);

    assert_int_equal(message_decode(&message, first_release, sizeof first_release),
                     sizeof first_release);
    assert_string_equal(message_field(&message, 1), "/ab");
    assert_string_equal(message_field(&message, 2), "");
}

TEST(a_malformed_message_is_refused)
{
    static const size_t places[] = { 0, 6, sizeof first_release - 1 }; /* version, length, end */
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        struct message message;
        char data[sizeof first_release];
        memcpy(data, first_release, sizeof data);
        data[places[i]] = 'x';
        assert_int_equal(message_decode(&message, data, sizeof data), -1);
    }
}

TEST(text_that_does_not_fit_is_cut)
{
    static char text[2 * MESSAGE_TEXT_MAX];
    struct fields room;
    struct message message = { 0 };
    memset(text, 'x', sizeof text - 1);
    message_add(&message, &room, "%s", text);
    message_add(&message, &room, "more");
    assert_int_equal(message.length, MESSAGE_TEXT_MAX);
    assert_string_equal(message_field(&message, 1), "");
}

TEST(a_link_puts_a_message_together_byte_by_byte)
{
    int ends[2];
    struct link link;
    struct message message;
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    link_open(&link, ends[0]);
    for (size_t i = 0; i < sizeof first_release; i++) {
        assert_int_equal(link_receive(&link, &message), 0);
        assert_int_equal(files_write_all(ends[1], first_release + i, 1), 0);
    }
    close(ends[1]);
    assert_int_equal(link_receive(&link, &message), 1);
    assert_int_equal(message.b, 256);
    assert_int_equal(link_receive(&link, &message), -1);
    link_close(&link);
}

TEST(a_peer_that_never_reads_breaks_its_link)
{
    int ends[2];
    struct link link;
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    link_open(&link, ends[0]);
    for (int i = 0; i < 1000000 && !link.broken; i++)
        link_send(&link, &(struct message){ .type = MSG_PING });
    assert_true(link.broken);
    link_close(&link);
    close(ends[1]);
}

TEST(a_rank_cannot_shrink_the_page)
{
    int fd;
    struct page *agents = page_create(&fd);
    struct page *ranks = page_map(fd);
    assert_int_equal(ftruncate(fd, 0), -1);
    assert_int_equal(errno, EPERM);
    page_publish(agents, PAGE_REQUEST(9, PAGE_HOLD));
    assert_int_equal(page_await(ranks, 0, NEVER / 2), PAGE_REQUEST(9, PAGE_HOLD));
    assert_int_equal(page_await(ranks, PAGE_REQUEST(9, PAGE_HOLD), 1), PAGE_REQUEST(9, PAGE_HOLD));
    page_unmap(agents);
    page_unmap(ranks);
    close(fd);
}

TEST(a_page_is_found_only_where_the_place_leads_to_that_very_page)
{
    int fd;
    int other_fd;
    struct fields room;
    struct message place = { 0 };
    struct page *page = page_create(&fd);
    struct page *other = page_create(&other_fd);
    assert_int_equal(page_locate(fd, &place, &room), 0);
    struct page *found = page_find(&place);
    atomic_store(&page->step, 7);
    assert_int_equal(page_report(found, &(struct fields){ 0 }).step, 7);

    char *boot = (char *)message_field(&place, 1);
    *boot ^= 1; /* as on another machine */
    assert_null(page_find(&place));
    *boot ^= 1;
    assert_int_equal(dup2(other_fd, fd), fd);
    assert_null(page_find(&place));
    close(fd);
    assert_null(page_find(&place));
    close(other_fd);
    page_unmap(found);
    page_unmap(other);
    page_unmap(page);
}

TEST(only_the_whole_secret_matches)
{
    char text[CONTACT_MAX];
    struct contact made = { .port = "6001", .host = "fe80::1" };
    struct contact read;
    assert_int_equal(text_random(made.secret, sizeof made.secret), 0);
    assert_int_equal(text_random(made.proof, sizeof made.proof), 0);
    contact_format(&made, text);
    assert_int_equal(contact_parse(&read, text), 0);
    assert_string_equal(read.host, "fe80::1");
    assert_true(contact_matches(made.secret, read.secret));
    assert_false(contact_matches(made.secret, read.proof));
    assert_false(contact_matches(made.secret, ""));
    assert_int_equal(contact_parse(&read, "nonsense"), -1);
}

TEST(a_containers_shell_gets_text)
{
    variables_export(variables_set_own, NULL, VAR_DIR, "/a $(b) `c`");
    assert_string_equal(getenv(VAR_DIR), "/a $(b) `c`");
    assert_string_equal(getenv("APPTAINERENV_" VAR_DIR), "/a \\$(b) \\`c\\`");
    variables_export(variables_set_own, NULL, VAR_DIR, NULL);
    assert_null(getenv(VAR_CARRIER VAR_DIR));
}

TEST(a_users_text_cannot_forge_a_log_line)
{
    char text[] = "a\nautoresume: \x1b[2J\xc2\x9b \x9b é€😀";
    char turned[] = "a\xe2\x80\xae \xe2\x80\xac\xe2\x80\xa6\xe2\x81";
    text_make_printable(turned);
    assert_string_equal(turned, "a??? ???\xe2\x80\xa6\xe2?");
    text_make_printable(text);
    assert_string_equal(text, "a autoresume: ?[2J?? ? é€😀");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_wire_format_does_not_change),
        cmocka_unit_test(a_malformed_message_is_refused),
        cmocka_unit_test(text_that_does_not_fit_is_cut),
        cmocka_unit_test(a_link_puts_a_message_together_byte_by_byte),
        cmocka_unit_test(a_peer_that_never_reads_breaks_its_link),
        cmocka_unit_test(a_rank_cannot_shrink_the_page),
        cmocka_unit_test(a_page_is_found_only_where_the_place_leads_to_that_very_page),
        cmocka_unit_test(only_the_whole_secret_matches),
        cmocka_unit_test(a_containers_shell_gets_text),
        cmocka_unit_test(a_users_text_cannot_forge_a_log_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
