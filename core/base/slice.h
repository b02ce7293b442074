/* base/slice.h: borrowed bytes. */
#ifndef ICE_BASE_SLICE_H
#define ICE_BASE_SLICE_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const uint8_t *ptr; /* may be NULL when `len` is 0 */
    size_t len;
} ice_slice;

/* For messages: printf("%.*s", ICE_SLICE_ARGS(s)). Shows at most 200 bytes. */
#define ICE_SLICE_ARGS(s) (int)((s).len < 200 ? (s).len : 200), ((s).ptr ? (const char *)(s).ptr : "")

static inline ice_slice ice_slice_of(const void *ptr, size_t len)
{
    return (ice_slice){ (const uint8_t *)ptr, len };
}

static inline ice_slice ice_slice_text(const char *text)
{
    return ice_slice_of(text, strlen(text));
}

/* Unsigned bytes, then length. */
static inline int ice_slice_compare(ice_slice a, ice_slice b)
{
    size_t common = a.len < b.len ? a.len : b.len;
    int order = common ? memcmp(a.ptr, b.ptr, common) : 0;
    return order ? order : (a.len > b.len) - (a.len < b.len);
}

/* The first eight bytes, padded with zeros, as a little-endian number. */
static inline uint64_t ice_slice_head(ice_slice bytes)
{
    uint64_t head;
    uint32_t front, back;
    if (bytes.len >= sizeof head) {
        memcpy(&head, bytes.ptr, sizeof head);
    } else if (bytes.len >= sizeof front) {
        memcpy(&front, bytes.ptr, sizeof front);
        memcpy(&back, bytes.ptr + bytes.len - sizeof back, sizeof back);
        head = front | (uint64_t)back << 8 * (bytes.len - sizeof back);
    } else if (bytes.len) {
        size_t middle = bytes.len / 2, last = bytes.len - 1;
        head = bytes.ptr[0] | (uint64_t)bytes.ptr[middle] << 8 * middle | (uint64_t)bytes.ptr[last] << 8 * last;
    } else {
        head = 0;
    }
    return head;
}

static inline bool ice_slice_equal(ice_slice a, ice_slice b)
{
    return a.len == b.len && (!a.len || !memcmp(a.ptr, b.ptr, a.len));
}

static inline bool ice_slice_starts_with(ice_slice whole, ice_slice prefix)
{
    return whole.len >= prefix.len && ice_slice_equal(ice_slice_of(whole.ptr, prefix.len), prefix);
}

#endif
