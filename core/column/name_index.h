/* column/name_index.h: finds names in any case among many, without comparing each with all. */
#ifndef ICE_COLUMN_NAME_INDEX_H
#define ICE_COLUMN_NAME_INDEX_H

#include "base/slice.h"

typedef struct {
    ice_slice name;
    uint32_t place; /* of whatever has the name */
} ice_named;

typedef struct {
    ice_named *names;
    size_t count;
} ice_name_index;

/* Call once the names are filled in. */
void ice_name_index_sort(ice_name_index index);

/* The part of the index whose names equal this one but for case, in order of their places. */
ice_name_index ice_name_index_alike(ice_name_index index, ice_slice name);

/* The first that has just this name, or NULL. Looks at each in turn, so it is for such a part. */
const ice_named *ice_name_index_exact(ice_name_index alike, ice_slice name);

/* Matches as ice_type_child does: just this name, else the only one that differs in case alone, else NULL. */
const ice_named *ice_name_index_find(ice_name_index index, ice_slice name);

#endif
