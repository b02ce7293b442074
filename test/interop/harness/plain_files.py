"""Files as a Hive table has them: no field ids, and no partition column."""

import fastavro
import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet

from .values import Rows


def _write(path, file_format, rows):
    path.parent.mkdir(parents=True)
    if file_format == "avro":
        fields = [{"name": "id", "type": ["null", "long"]}, {"name": "label", "type": ["null", "string"]}]
        with path.open("wb") as file:
            fastavro.writer(file, {"type": "record", "name": "row", "fields": fields}, rows)
    else:
        {"parquet": pyarrow.parquet, "orc": pyarrow.orc}[file_format].write_table(pa.Table.from_pylist(rows), path)


def write_hive_folder(folder, file_format, first_id=0):
    """Returns the rows, which are partitioned by `city`."""
    written = Rows({"id": "long", "label": "string", "city": "string"}, [])
    cities = {"Oslo": "Oslo", "a%2Fb%3Dc": "a/b=c", "__HIVE_DEFAULT_PARTITION__": None}
    for n, (escaped, city) in enumerate(cities.items()):
        rows = [{"id": first_id + 2 * n, "label": f"row {n}"}, {"id": first_id + 2 * n + 1, "label": None}]
        _write(folder / f"city={escaped}" / f"part-0.{file_format}", file_format, rows)
        written.rows += [{**row, "city": city} for row in rows]
    return written
