"""What a table's metadata says now, free of the ids that two engines may number differently."""

from .schema import fields_by_path, without_ids


def _current(metadata, collection, key, pointer):
    return next(entry for entry in metadata[collection] if entry[key] == metadata[pointer])


def current_schema(metadata):
    return _current(metadata, "schemas", "schema-id", "current-schema-id")


def definition(metadata):
    schema = current_schema(metadata)
    paths = {field["id"]: path for path, field in fields_by_path(schema).items()}
    spec = _current(metadata, "partition-specs", "spec-id", "default-spec-id")
    order = _current(metadata, "sort-orders", "order-id", "default-sort-order-id")
    snapshots = [snapshot["snapshot-id"] for snapshot in metadata["snapshots"]]
    return {
        "version": metadata["format-version"],
        "schema": without_ids(schema),
        "keys": sorted(paths[id_] for id_ in schema.get("identifier-field-ids", [])),
        "spec": [(field["transform"], paths[field["source-id"]]) for field in spec["fields"]],
        "order": [(f["transform"], paths[f["source-id"]], f["direction"], f["null-order"]) for f in order["fields"]],
        "refs": {
            name: {**ref, "snapshot-id": snapshots.index(ref["snapshot-id"])} for name, ref in metadata["refs"].items()
        },
        "properties": metadata["properties"],
    }
