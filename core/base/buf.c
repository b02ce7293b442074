#include "base/buf.h"

#include "base/alloc.h"

#include <stdarg.h>
#include <stdio.h>

enum { SMALLEST_CAPACITY = 64, LONGEST_VARINT = 10 };

bool ice_buf_grow(ice_ctx *ctx, ice_buf *buf, size_t more)
{
    if (buf->failed || more > PTRDIFF_MAX) {
        ice_set_message(ctx, "out of memory");
        buf->failed = true;
        return false;
    }
    size_t needed = ICE_MAX(buf->len + more + 1, SMALLEST_CAPACITY); /* one spare, for the NUL */
    buf->failed = ICE_RESERVE(ctx, buf->ptr, buf->capacity, needed) != ICE_OK;
    return !buf->failed;
}

void ice_buf_format(ice_ctx *ctx, ice_buf *buf, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *room = (char *)ice_buf_room(ctx, buf, length < 0 ? SIZE_MAX : (size_t)length);
    if (!room)
        return;
    va_start(arguments, format);
    vsnprintf(room, (size_t)length + 1, format, arguments);
    va_end(arguments);
    buf->len += (size_t)length;
}

void ice_buf_varint(ice_ctx *ctx, ice_buf *buf, uint64_t value)
{
    uint8_t *room = ice_buf_room(ctx, buf, LONGEST_VARINT);
    if (!room)
        return;
    for (; value >= 0x80; value >>= 7)
        *room++ = (uint8_t)(value | 0x80);
    *room++ = (uint8_t)value;
    buf->len = (size_t)(room - buf->ptr);
}

void ice_buf_zigzag(ice_ctx *ctx, ice_buf *buf, int64_t value)
{
    ice_buf_varint(ctx, buf, ((uint64_t)value << 1) ^ (value < 0 ? UINT64_MAX : 0));
}

ice_rc ice_buf_check(ice_ctx *ctx, ice_buf *buf)
{
    uint8_t *end = ice_buf_room(ctx, buf, 0);
    if (!end)
        return ICE_NOMEM;
    *end = '\0';
    return ICE_OK;
}

void ice_buf_free(ice_buf *buf)
{
    ice_free(buf->ptr);
    *buf = (ice_buf){ 0 };
}
