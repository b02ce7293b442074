/* type/type.h: Iceberg's types, and the tree of fields that makes a schema. Trees live in their owner's arena. */
#ifndef ICE_TYPE_TYPE_H
#define ICE_TYPE_TYPE_H

#include "base/arena.h"
#include "base/buf.h"

typedef enum {
    ICE_BOOLEAN,
    ICE_INT,
    ICE_LONG,
    ICE_FLOAT,
    ICE_DOUBLE,
    ICE_DECIMAL,
    ICE_DATE,
    ICE_TIME,
    ICE_TIMESTAMP,
    ICE_TIMESTAMPTZ,
    ICE_TIMESTAMP_NS,
    ICE_TIMESTAMPTZ_NS,
    ICE_STRING,
    ICE_UUID,
    ICE_FIXED,
    ICE_BINARY,
    ICE_GEOMETRY,
    ICE_GEOGRAPHY,
    ICE_VARIANT,
    ICE_UNKNOWN,
    ICE_STRUCT,
    ICE_LIST,
    ICE_MAP,
    ICE_TYPE_COUNT
} ice_type_id;

/* How values are held in memory. Kernels switch on this, not on the type. */
typedef enum {
    ICE_I64,   /* boolean 0 or 1, int, long, days, microseconds, nanoseconds; unknown, which is always null */
    ICE_F64,   /* a float is widened */
    ICE_I128,  /* the unscaled value of any decimal */
    ICE_BYTES, /* uuid: 16 bytes, big-endian; variant: its metadata, then its value */
    ICE_NESTED
} ice_storage;

/* What differs from one type to the next. */
typedef struct {
    const char *name; /* as in table metadata, without parameters */
    ice_storage storage;
    uint8_t since_version; /* of the table format */
    uint8_t width;         /* bytes in the single-value binary form; 0 when that varies */
    bool ordered;          /* values compare, so that bounds and predicates apply */
    int64_t units_per_day; /* date and time types: 1 for a date; otherwise 0 */
} ice_type_info;

extern const ice_type_info ice_types[ICE_TYPE_COUNT];

enum { ICE_UUID_BYTES = 16, ICE_EDGE_ALGORITHM_COUNT = 5 };

/* How a geography's edges run, the default first. */
extern const char *const ice_edge_algorithms[ICE_EDGE_ALGORITHM_COUNT];

typedef struct ice_field ice_field;

typedef struct {
    ice_type_id id;
    uint8_t precision, scale; /* decimal */
    uint32_t length;          /* fixed */
    const char *crs;          /* geometry and geography; NULL for the default */
    const char *algorithm;    /* geography; NULL for the default */
    uint32_t field_count;
    ice_field *fields; /* a struct's fields; a list's "element"; a map's "key" and "value" */
} ice_type;

struct ice_field {
    int32_t id;
    const char *name;
    ice_type type;
    bool required;
    const char *doc;                             /* may be NULL */
    const char *initial_default, *write_default; /* the spec's single-value JSON, as text; NULL when there is none */
};

/* The spec's reserved field ids. */
enum {
    ICE_FIELD_DELETE_PATH = 2147483546,
    ICE_FIELD_DELETE_POSITION = 2147483545,
    ICE_FIELD_ROW_ID = 2147483540,
    ICE_FIELD_LAST_UPDATED = 2147483539
};

/* file_path and pos of position delete files; _row_id and _last_updated_sequence_number. */
extern const ice_field ice_delete_path_field, ice_delete_position_field, ice_row_id_field, ice_last_updated_field;

static inline ice_storage ice_storage_of(const ice_type *type)
{
    return ice_types[type->id].storage;
}

/* Reads a primitive type as table metadata spells it: `long`, `decimal(9, 2)`, `fixed[16]`, `geometry(srid:4326)`. */
ICE_CHECKED ice_rc ice_type_parse(ice_ctx *ctx, ice_arena *arena, const char *text, ice_type *out);

/* Appends that spelling, or `struct<a: int>`, `list<int>`, `map<string, int>`. */
void ice_type_text(ice_ctx *ctx, const ice_type *type, ice_buf *out);

/* The same ids, names, types and required flags all the way down. */
bool ice_type_equal(const ice_type *a, const ice_type *b);

/* Whether the spec lets a column of primitive type `from` become `to`, or they are the same. */
bool ice_type_promotes(const ice_type *from, const ice_type *to, int format_version);

ICE_CHECKED ice_rc ice_type_copy(ice_ctx *ctx, ice_arena *arena, const ice_type *type, ice_type *out);

/* At any depth; NULL when absent. */
const ice_field *ice_type_find(const ice_type *root, int32_t field_id);

/* Fills `indexes` with the child index at each level down to the field, and returns the depth, or 0 when absent.
 * `indexes` has room for ICE_MAX_DEPTH. */
uint32_t ice_type_route(const ice_type *root, int32_t field_id, uint32_t *indexes);

/* Appends the dotted name of a field: `home.zip`, `tags.element`. False when absent. */
bool ice_type_path(ice_ctx *ctx, const ice_type *root, int32_t field_id, ice_buf *out);

/* A direct child by exact name, else the only one that matches without regard to ASCII case, else NULL. */
const ice_field *ice_type_child(const ice_type *parent, ice_slice name);

#endif
