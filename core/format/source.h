/* format/source.h: matches a file's columns to the table's fields, the same way for every format. */
#ifndef ICE_FORMAT_SOURCE_H
#define ICE_FORMAT_SOURCE_H

#include "format/reader.h"

/* A file's schema in Iceberg's shape. A format builds this tree for each reader: a list has one child and a map two,
 * whatever wrappers the file puts around them, and a variant has none. */
typedef struct ice_source {
    const char *name;
    int64_t field_id; /* ICE_ABSENT when the file has none */
    enum { ICE_SOURCE_LEAF, ICE_SOURCE_STRUCT, ICE_SOURCE_LIST, ICE_SOURCE_MAP } shape;
    struct ice_source *children;
    uint32_t child_count;
    const void *native;              /* the format's own node */
    const struct ice_source **by_id; /* the children, once bound; until then a field is found only in its own place */
} ice_source;

/* Gives ids to the nodes of a file that has none, from the spec's name mapping, and sets `present[column]`. */
ICE_CHECKED ice_rc ice_source_bind(ice_ctx *ctx, ice_arena *arena, ice_source *root, const ice_read_spec *spec,
                                   bool *present);

/* The child of a struct, list or map that holds `field`, or NULL. `index` is the field's place in its own parent. */
const ice_source *ice_source_child(const ice_source *parent, const ice_field *field, uint32_t index);

/* The vector for a field, at any depth, that the file lacks: its constant, else its initial default, else null. */
ICE_CHECKED ice_rc ice_source_missing(ice_ctx *ctx, const ice_read_spec *spec, const ice_field *field, uint32_t count,
                                      ice_arena *arena, ice_vector *out);

#endif
