#include "base/map.h"

#include "base/alloc.h"

#include <xxhash.h>

enum { FEWEST_SLOTS = 16 };

uint64_t ice_hash(ice_slice bytes)
{
    return XXH3_64bits(bytes.ptr, bytes.len);
}

/* The slot that holds `key`, or the free one where it belongs. */
static uint64_t *probe(const ice_map *map, ice_slice key, uint32_t hash)
{
    size_t mask = map->slot_count - 1;
    for (size_t i = hash & mask;; i = (i + 1) & mask) {
        uint64_t slot = map->slots[i];
        if (!slot || (slot >> 32 == hash && ice_slice_equal(map->entries[(uint32_t)slot - 1].key, key)))
            return &map->slots[i];
    }
}

static ice_rc double_slots(ice_ctx *ctx, ice_map *map)
{
    size_t count = ICE_MAX(map->slot_count * 2, FEWEST_SLOTS);
    if (count > UINT32_MAX)
        return ice_nomem(ctx);
    uint64_t *slots = ice_calloc(ctx, count, sizeof *slots);
    if (!slots)
        return ICE_NOMEM;
    for (size_t old = 0; old < map->slot_count; old++) {
        if (!map->slots[old])
            continue;
        size_t i = (map->slots[old] >> 32) & (count - 1);
        while (slots[i])
            i = (i + 1) & (count - 1);
        slots[i] = map->slots[old];
    }
    ice_free(map->slots);
    map->slots = slots;
    map->slot_count = count;
    return ICE_OK;
}

ice_map_entry *ice_map_find(const ice_map *map, ice_slice key)
{
    uint64_t slot = map->count ? *probe(map, key, (uint32_t)ice_hash(key)) : 0;
    return slot ? &map->entries[(uint32_t)slot - 1] : NULL;
}

ice_rc ice_map_put(ice_ctx *ctx, ice_map *map, ice_slice key, ice_map_entry **out)
{
    ice_rc rc = map->count * 2 >= map->slot_count ? double_slots(ctx, map) : ICE_OK;
    if (rc)
        return rc;
    uint32_t hash = (uint32_t)ice_hash(key);
    uint64_t *slot = probe(map, key, hash);
    if (!*slot) {
        rc = ICE_RESERVE(ctx, map->entries, map->capacity, map->count + 1);
        if (rc)
            return rc;
        const char *copy = ice_arena_slice_dup(ctx, &map->keys, key);
        if (!copy)
            return ICE_NOMEM;
        map->entries[map->count++] = (ice_map_entry){ .key = ice_slice_of(copy, key.len) };
        *slot = (uint64_t)hash << 32 | map->count;
    }
    *out = &map->entries[(uint32_t)*slot - 1];
    return ICE_OK;
}

size_t ice_map_bytes(const ice_map *map)
{
    return map->capacity * sizeof *map->entries + map->slot_count * sizeof *map->slots + map->keys.bytes;
}

void ice_map_free(ice_map *map)
{
    ice_free(map->entries);
    ice_free(map->slots);
    ice_arena_free(&map->keys);
    *map = (ice_map){ 0 };
}
