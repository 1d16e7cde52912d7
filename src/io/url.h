/* Web addresses, read strictly: what passes here means the same to libcurl. */
#ifndef LATHE_IO_URL_H
#define LATHE_IO_URL_H

#include "base/text.h"

typedef struct {
    char host[256];   /* in lower case; an IPv6 address keeps its brackets */
    const char *path; /* the rest of the text, with any query */
    int port;
    bool secure;
} lathe_url;

/* Only http and https, with no user name or password. The error never repeats the text. */
bool lathe_url_parse(const char *text, lathe_url *url, lathe_error *error);
bool lathe_url_is_loopback(const lathe_url *url);
bool lathe_url_same_origin(const lathe_url *a, const lathe_url *b);
/* Percent-encodes all but letters, digits and -._~ */
void lathe_url_escape(lathe_buffer *buffer, const char *text);

#endif
