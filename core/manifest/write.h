/* manifest/write.h: writes manifests and manifest lists in the table's format version. Paths are recorded ones. */
#ifndef ICE_MANIFEST_WRITE_H
#define ICE_MANIFEST_WRITE_H

#include "catalog/state.h"
#include "manifest/entry.h"

typedef struct ice_manifest_writer ice_manifest_writer;

/* `state` and `spec` outlive the writer. */
ICE_CHECKED ice_rc ice_manifest_create(ice_ctx *ctx, const ice_state *state, const char *path, const ice_spec *spec,
                                       bool holds_deletes, int64_t snapshot_id, ice_manifest_writer **out);

/* Writes the entry as it is: the caller sets its status, snapshot id and sequence numbers. */
ICE_CHECKED ice_rc ice_manifest_add(ice_ctx *ctx, ice_manifest_writer *writer, const ice_entry *entry);

/* About how large the file is so far. */
int64_t ice_manifest_size(const ice_manifest_writer *writer);

/* Describes the manifest, in the arena. `sequence_number` and `first_row_id` are absent, and so is
 * `min_sequence_number` if every live entry inherits: the list assigns them, so a retry can reuse the file. */
ICE_CHECKED ice_rc ice_manifest_finish(ice_ctx *ctx, ice_manifest_writer *writer, ice_arena *arena, ice_manifest *out);

/* Removes the file unless it was finished. */
void ice_manifest_writer_close(ice_ctx *ctx, ice_manifest_writer *writer);

/* Writes `snapshot->manifest_list`, or leaves no file. Manifests without sequence numbers get the snapshot's. In v3,
 * data manifests without a first row id get theirs from `snapshot->first_row_id` on, and `added_rows` is set. */
ICE_CHECKED ice_rc ice_manifest_list_write(ice_ctx *ctx, const ice_state *state, ice_snapshot *snapshot,
                                           const ice_manifest *manifests, size_t count);

#endif
