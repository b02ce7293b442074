/* type/name_mapping.h: field ids for files that have none, by column name. */
#ifndef ICE_TYPE_NAME_MAPPING_H
#define ICE_TYPE_NAME_MAPPING_H

#include "base/ctx.h"

/* A tree like the schema's. The root has only fields. */
typedef struct ice_name_mapping {
    int64_t field_id; /* ICE_ABSENT: the column is known, and not wanted */
    const char **names;
    uint32_t name_count;
    struct ice_name_mapping *fields;
    uint32_t field_count;
} ice_name_mapping;

#endif
