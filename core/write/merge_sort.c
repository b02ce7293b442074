#include "write/merge_sort.h"

#include "base/alloc.h"

enum { FEW_ITEMS = 8, ITEMS_WORTH_A_POLL = 1 << 13 };

/* Most comparisons end within twelve bytes of what all the keys have in common, so those are kept beside the row. */
typedef struct {
    uint64_t high;
    uint32_t low, row;
} item;

_Static_assert(2 * sizeof(item) == ICE_MERGE_SORT_BYTES_PER_ROW, "the items and a spare copy");

static inline bool precedes(const ice_slice *keys, const item *a, const item *b)
{
    if (a->high != b->high)
        return a->high < b->high;
    return a->low != b->low ? a->low < b->low : ice_slice_compare(keys[a->row], keys[b->row]) < 0;
}

static void insertion_sort(const ice_slice *keys, item *items, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        item moving = items[i];
        size_t at = i;
        for (; at && precedes(keys, &moving, &items[at - 1]); at--)
            items[at] = items[at - 1];
        items[at] = moving;
    }
}

/* Both arrays start with the same items, and `to` ends with them in order. */
static ice_rc sort_into(ice_ctx *ctx, const ice_slice *keys, item *from, item *to, size_t count)
{
    if (count <= FEW_ITEMS) {
        insertion_sort(keys, to, count);
        return ICE_OK;
    }
    size_t half = count / 2;
    ice_rc rc = sort_into(ctx, keys, to, from, half);
    if (!rc)
        rc = sort_into(ctx, keys, to + half, from + half, count - half);
    if (rc || (count >= ITEMS_WORTH_A_POLL && (rc = ice_poll(ctx))))
        return rc;
    const item *left = from, *right = from + half;
    while (left < from + half && right < from + count) {
        bool takes_right = precedes(keys, right, left);
        *to++ = *(takes_right ? right : left);
        right += takes_right;
        left += !takes_right;
    }
    const item *rest = left < from + half ? left : right, *end = left < from + half ? from + half : from + count;
    memcpy(to, rest, (size_t)(end - rest) * sizeof *to);
    return ICE_OK;
}

static size_t common_prefix(const ice_slice *keys, const uint32_t *rows, size_t count)
{
    ice_slice first = keys[rows[0]];
    for (size_t i = 1; i < count && first.len; i++) {
        ice_slice key = keys[rows[i]];
        size_t same = 0;
        while (same < first.len && same < key.len && first.ptr[same] == key.ptr[same])
            same++;
        first.len = same;
    }
    return first.len;
}

ice_rc ice_merge_sort(ice_ctx *ctx, const ice_slice *keys, uint32_t *rows, size_t count)
{
    size_t in_order = 1;
    while (in_order < count && ice_slice_compare(keys[rows[in_order - 1]], keys[rows[in_order]]) <= 0)
        in_order++;
    if (in_order >= count)
        return ICE_OK;
    item *items = ice_malloc(ctx, count, 2 * sizeof *items);
    if (!items)
        return ICE_NOMEM;
    size_t skipped = common_prefix(keys, rows, count);
    for (size_t i = 0; i < count; i++) {
        ice_slice key = keys[rows[i]];
        item start = { 0 };
        if (key.len > skipped)
            memcpy(&start, key.ptr + skipped, ICE_MIN(key.len - skipped, offsetof(item, row)));
        items[i] = items[count + i] = (item){ __builtin_bswap64(start.high), __builtin_bswap32(start.low), rows[i] };
    }
    ice_rc rc = sort_into(ctx, keys, items + count, items, count);
    for (size_t i = 0; i < count && !rc; i++)
        rows[i] = items[i].row;
    ice_free(items);
    return rc;
}
