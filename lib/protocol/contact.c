/* Where a job's coordinator listens, and the attempt's secrets. */
#include "protocol/contact.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "util/text.h"

void contact_format(const struct contact *contact, char text[CONTACT_MAX])
{
    text_format(text, CONTACT_MAX, "%s,%s,%s,%s", contact->secret, contact->proof, contact->port,
                contact->host);
}

int contact_parse(struct contact *contact, const char *text)
{
    if (text && sscanf(text, "%32[0-9a-f],%32[0-9a-f],%7[0-9],%255s", contact->secret,
                       contact->proof, contact->port, contact->host) == 4)
        return 0;
    errno = EINVAL;
    return -1;
}

bool contact_matches(const char secret[SECRET_SIZE], const char *offered)
{
    if (strlen(offered) != SECRET_SIZE - 1)
        return false;
    unsigned difference = 0;
    for (size_t i = 0; i < SECRET_SIZE - 1; i++)
        difference |= (unsigned char)(secret[i] ^ offered[i]);
    return difference == 0;
}
