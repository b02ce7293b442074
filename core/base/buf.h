/* base/buf.h: growing bytes.
 *
 * Appending cannot fail on the spot: a buffer that could not grow stays failed and ignores what follows. Write
 * freely, then call ice_buf_check once before using the bytes. */
#ifndef ICE_BASE_BUF_H
#define ICE_BASE_BUF_H

#include "base/ctx.h"
#include "base/slice.h"

/* Starts as { 0 }. */
typedef struct {
    uint8_t *ptr;
    size_t len, capacity;
    bool failed;
} ice_buf;

bool ice_buf_grow(ice_ctx *ctx, ice_buf *buf, size_t more);

/* Room for `more` bytes at the end, which the caller fills and then adds to `len`. NULL means ICE_NOMEM. */
static inline uint8_t *ice_buf_room(ice_ctx *ctx, ice_buf *buf, size_t more)
{
    if (buf->failed || more >= buf->capacity - buf->len)
        return ice_buf_grow(ctx, buf, more) ? buf->ptr + buf->len : NULL;
    return buf->ptr + buf->len;
}

static inline void ice_buf_add(ice_ctx *ctx, ice_buf *buf, const void *bytes, size_t len)
{
    uint8_t *room = ice_buf_room(ctx, buf, len);
    if (room && len) {
        memcpy(room, bytes, len);
        buf->len += len;
    }
}

static inline void ice_buf_byte(ice_ctx *ctx, ice_buf *buf, uint8_t byte)
{
    ice_buf_add(ctx, buf, &byte, 1);
}

static inline void ice_buf_text(ice_ctx *ctx, ice_buf *buf, const char *text)
{
    ice_buf_add(ctx, buf, text, strlen(text));
}

/* Not for floating point, whose text would follow the host's locale. */
ICE_PRINTF(3) void ice_buf_format(ice_ctx *ctx, ice_buf *buf, const char *format, ...);
void ice_buf_varint(ice_ctx *ctx, ice_buf *buf, uint64_t value);
void ice_buf_zigzag(ice_ctx *ctx, ice_buf *buf, int64_t value);

/* ICE_NOMEM if any append failed. Otherwise `ptr` is not NULL and a NUL follows the last byte. */
ICE_CHECKED ice_rc ice_buf_check(ice_ctx *ctx, ice_buf *buf);

static inline ice_slice ice_buf_slice(const ice_buf *buf)
{
    return ice_slice_of(buf->ptr, buf->len);
}

/* Empties the buffer and clears a failure, keeping the memory. */
static inline void ice_buf_clear(ice_buf *buf)
{
    buf->len = 0;
    buf->failed = false;
}

void ice_buf_free(ice_buf *buf);

#endif
