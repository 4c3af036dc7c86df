// The bounded C library functions.
#pragma once

#include <cstdio>
#include <cstring>

using errno_t = int;
#define EOK 0

errno_t memcpy_s(void* to, size_t room, const void* from, size_t size);
errno_t memset_s(void* to, size_t room, int value, size_t size);
inline errno_t strcpy_s(char* to, size_t room, const char* from) {
    return memcpy_s(to, room, from, strlen(from) + 1);
}

inline errno_t strcat_s(char* to, size_t room, const char* from) {
    return strcpy_s(to + strlen(to), room - strlen(to), from);
}

template <class... Values>
int sprintf_s(char* to, size_t room, const char* format, Values... values) {
    const size_t length = snprintf(to, room, format, values...);
    return length < room ? length : -1;
}

template <class... Values>
int snprintf_s(char* to, size_t room, size_t most, const char* format, Values... values) {
    return sprintf_s(to, most < room ? most + 1 : room, format, values...);
}
