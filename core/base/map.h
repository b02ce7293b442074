/* base/map.h: a hash map from bytes to dense indexes, in order of insertion. Any number of readers, or one writer. */
#ifndef ICE_BASE_MAP_H
#define ICE_BASE_MAP_H

#include "base/arena.h"

typedef struct {
    ice_slice key; /* the map's own copy, NUL-terminated, which never moves */
    void *value;   /* the caller's; NULL at first */
} ice_map_entry;

/* Starts as { 0 }. */
typedef struct {
    ice_map_entry *entries; /* moves as the map grows */
    size_t count, capacity;
    uint64_t *slots; /* the low half of a hash, then an index plus one; 0 when free */
    size_t slot_count;
    ice_arena keys;
} ice_map;

uint64_t ice_hash(ice_slice bytes);

/* NULL when absent. */
ice_map_entry *ice_map_find(const ice_map *map, ice_slice key);

/* Finds the key's entry or adds it at the end. Its index is `*out - map->entries`. */
ICE_CHECKED ice_rc ice_map_put(ice_ctx *ctx, ice_map *map, ice_slice key, ice_map_entry **out);

size_t ice_map_bytes(const ice_map *map);

/* Leaves the map empty and usable. Values are the caller's to free first. */
void ice_map_free(ice_map *map);

#endif
