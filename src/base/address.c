#include "base/address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>

#define IPV4_AT 12

struct in6_addr address_from_ipv4(in_addr_t address) {
    return (struct in6_addr){.s6_addr32 = {0, 0, htonl(0xffff), address}};
}

int address_parse(const char *text, struct in6_addr *address) {
    struct in_addr old;
    if (inet_pton(AF_INET, text, &old) == 1) {
        *address = address_from_ipv4(old.s_addr);
        return 0;
    }
    char bare[INET6_ADDRSTRLEN];
    size_t size = strlen(text);
    if (text[0] == '[' && text[size - 1] == ']' && size - 2 < sizeof bare) {
        *(char *)mempcpy(bare, text + 1, size - 2) = '\0';
        text = bare;
    }
    return inet_pton(AF_INET6, text, address) == 1 ? 0 : -EINVAL;
}

bool address_is_loopback(struct in6_addr address) {
    return IN6_IS_ADDR_V4MAPPED(&address) ? address.s6_addr[IPV4_AT] == IN_LOOPBACKNET
                                          : IN6_IS_ADDR_LOOPBACK(&address);
}

bool address_is_any(struct in6_addr address) {
    return IN6_IS_ADDR_V4MAPPED(&address) ? address.s6_addr32[3] == INADDR_ANY
                                          : IN6_IS_ADDR_UNSPECIFIED(&address);
}

int address_url(struct in6_addr address, unsigned port, char *url, size_t size) {
    /* A server on :: takes IPv4 too, and a machine may have no ::1. */
    if (address_is_any(address))
        address = address_from_ipv4(htonl(INADDR_LOOPBACK));
    char host[INET6_ADDRSTRLEN];
    bool is_ipv4 = IN6_IS_ADDR_V4MAPPED(&address);
    inet_ntop(is_ipv4 ? AF_INET : AF_INET6, address.s6_addr + (is_ipv4 ? IPV4_AT : 0), host,
              sizeof host);
    int length = snprintf(url, size, is_ipv4 ? "http://%s:%u/" : "http://[%s]:%u/", host, port);
    return (size_t)length < size ? length : -ERANGE;
}
