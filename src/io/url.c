#include "io/url.h"

#include <arpa/inet.h>
#include <strings.h>

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

static size_t host_length(const char *host) {
    if (*host != '[')
        return strspn(host, ALPHANUMERIC "-._");
    size_t inner = strspn(host + 1, "0123456789abcdefABCDEF:.");
    return inner && host[inner + 1] == ']' ? inner + 2 : 0;
}

bool lathe_url_parse(const char *text, lathe_url *url, lathe_error *error) {
    *url = (lathe_url){.secure = strncasecmp(text, "https://", 8) == 0, .path = ""};
    if (!url->secure && strncasecmp(text, "http://", 7) != 0)
        return lathe_refuse(error, "the address must start with http:// or https://");
    const char *host = text + (url->secure ? 8 : 7);
    url->path = host + strcspn(host, "/?#");
    if (memchr(host, '@', (size_t)(url->path - host)))
        return lathe_refuse(error, "the address must not hold user:password@; a key belongs in an "
                                   "environment variable");
    for (const char *at = host; *at; at++)
        if ((unsigned char)*at <= ' ' || *at == '\\' || *at == 0x7f)
            return lathe_refuse(error, "the address holds a blank, a backslash or a control code");
    size_t length = host_length(host);
    const char *rest = host + length;
    long port = url->secure ? 443 : 80;
    if (*rest == ':') {
        port = strtol(rest + 1, NULL, 10);
        rest += 1 + strspn(rest + 1, "0123456789");
    }
    if (!length || length >= sizeof url->host || rest != url->path || port < 1 || port > 65535)
        return lathe_refuse(error, "the address has no valid host and port");
    url->port = (int)port;
    for (size_t i = 0; i < length; i++)
        url->host[i] = (char)(host[i] >= 'A' && host[i] <= 'Z' ? host[i] - 'A' + 'a' : host[i]);
    return true;
}

bool lathe_url_is_loopback(const lathe_url *url) {
    unsigned char address[4];
    return lathe_listed("localhost,[::1],0.0.0.0", url->host) ||
           (inet_pton(AF_INET, url->host, address) == 1 && address[0] == 127);
}

bool lathe_url_same_origin(const lathe_url *a, const lathe_url *b) {
    return a->secure == b->secure && a->port == b->port && lathe_same(a->host, b->host);
}

void lathe_url_escape(lathe_buffer *buffer, const char *text) {
    for (; *text; text++)
        if (strchr(ALPHANUMERIC "-._~", *text))
            lathe_buffer_char(buffer, *text);
        else
            lathe_buffer_format(buffer, "%%%02X", (unsigned char)*text);
}
