"""Format versions by file formats, and the columns and partition specs that each pair is tested with."""

from dataclasses import dataclass

from . import samples

FORMATS = ("parquet", "orc", "avro")
COPY_ON_WRITE = "copy-on-write"
MERGE_ON_READ = "merge-on-read"

# Between them: every transform, on every type that takes it. The widths divide the types' least values, which would
# otherwise overflow when truncated.
SPARK_SPECS = [
    ["c_bool", "bucket(4, c_long)", "truncate(2, c_string)", "year(c_date)", "hour(c_tstz)", "month(c_ts)"],
    ["c_string", "truncate(16, c_int)", "bucket(4, c_dec9)", "month(c_date)", "day(c_tstz)", "bucket(4, c_binary)"],
    [
        "c_date",
        "c_dec38",
        "c_tstz",
        "truncate(3, c_dec9)",
        "truncate(1024, c_long)",
        "bucket(4, c_string)",
        "day(c_ts)",
    ],
]
JAVA_SPECS = [
    ["c_int", "c_long", "c_float", "c_double", "c_time", "c_ts", "c_uuid", "c_fixed", "c_binary", "void(c_string)"],
    [
        *(f"bucket(8, c_{name})" for name in ("int", "date", "time", "ts", "tstz", "uuid", "fixed")),
        *["truncate(2, c_binary)", "day(c_date)", "hour(c_ts)", "year(c_tstz)"],
    ],
]
NANOSECOND_SPEC = ["hour(c_ts_ns)", "bucket(8, c_ts_ns)", "month(c_tstz_ns)"]


def row_level_mode(mode):
    return {f"write.{operation}.mode": mode for operation in ("delete", "update", "merge")}


@dataclass(frozen=True)
class Cell:
    version: int
    file_format: str
    mode: str = COPY_ON_WRITE

    def __str__(self):
        return f"v{self.version}-{self.file_format}" + ("-mor" if self.mode == MERGE_ON_READ else "")

    @property
    def properties(self):
        return {"format-version": self.version, "write.format.default": self.file_format, **row_level_mode(self.mode)}

    @property
    def has_v3_values(self):
        """The reference has no variant, geometry or initial defaults in ORC."""
        return self.version == 3 and self.file_format != "orc"

    @property
    def spark_sql_columns(self):
        """What Spark SQL can declare."""
        variant = {"c_variant": "variant"} if self.has_v3_values else {}
        return {"id": "long", **samples.SPARK_PRIMITIVES, **samples.SPARK_NESTED, **variant}

    @property
    def spark_columns(self):
        """What Spark can read and write once another engine has declared it."""
        unknown = {"c_unknown": "unknown"} if self.version == 3 else {}
        return {**self.spark_sql_columns, "c_uuid": "uuid", "c_fixed": "fixed[4]", **unknown}

    @property
    def all_columns(self):
        nanoseconds = samples.NANOSECONDS if self.version == 3 else {}
        return {**self.spark_columns, **samples.JAVA_PRIMITIVES, **samples.JAVA_NESTED, **nanoseconds}

    @property
    def java_specs(self):
        return JAVA_SPECS + ([NANOSECOND_SPEC] if self.version == 3 else [])

    @property
    def spark_spec(self):
        """One of SPARK_SPECS, such that each version and each format meets all three."""
        turn = self.version + FORMATS.index(self.file_format) + (self.mode == MERGE_ON_READ)
        return SPARK_SPECS[turn % len(SPARK_SPECS)]

    @property
    def hidden_columns(self):
        return [
            "_file",
            "_pos",
            "_spec_id",
            *(["_row_id", "_last_updated_sequence_number"] if self.version == 3 else []),
        ]


CELLS = [Cell(version, file_format) for version in (1, 2, 3) for file_format in FORMATS]
MERGE_ON_READ_CELLS = [Cell(cell.version, cell.file_format, MERGE_ON_READ) for cell in CELLS if cell.version > 1]
