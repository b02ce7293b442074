package interop;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.MetadataColumns;
import org.apache.iceberg.MetadataTableType;
import org.apache.iceberg.MetadataTableUtils;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SchemaParser;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableScan;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.spark.SparkSchemaUtil;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.SnapshotUtil;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/** What the reference implementation reads, as JSON: {"schema": ..., "rows": [...]}. */
public final class Reads {
  private static final Map<String, Types.NestedField> HIDDEN =
      Map.of(
          "_file", MetadataColumns.FILE_PATH,
          "_pos", MetadataColumns.ROW_POSITION,
          "_spec_id", MetadataColumns.SPEC_ID,
          "_row_id", MetadataColumns.ROW_ID,
          "_last_updated_sequence_number", MetadataColumns.LAST_UPDATED_SEQUENCE_NUMBER);

  private Reads() {}

  /** A null snapshot is the current one. With `ownColumns`, its schema is used, else today's. */
  public static String rows(Table table, String snapshot, boolean ownColumns, List<String> hidden)
      throws IOException {
    IcebergGenerics.ScanBuilder scan = IcebergGenerics.read(table);
    Schema schema = table.schema();
    if (snapshot != null) {
      scan.useSnapshot(Long.parseLong(snapshot));
      schema = ownColumns ? SnapshotUtil.schemaFor(table, Long.parseLong(snapshot)) : schema;
    }
    List<Types.NestedField> fields = new ArrayList<>(schema.columns());
    hidden.forEach(name -> fields.add(HIDDEN.get(name)));
    Schema projection = new Schema(fields);
    List<Object> rows = new ArrayList<>();
    drain(projection, scan.project(projection).build(), rows);
    return result(projection, rows);
  }

  /** The rows that Spark shows as `table.name`, from the same scan but without a Spark job. */
  public static String metadata(Table table, String name, String snapshot) throws IOException {
    Table source = MetadataTableUtils.createMetadataTableInstance(table, MetadataTableType.from(name));
    TableScan scan = source.newScan();
    if (snapshot != null) {
      scan = scan.useSnapshot(Long.parseLong(snapshot));
    }
    List<Object> rows = new ArrayList<>();
    try (CloseableIterable<FileScanTask> tasks = scan.planFiles()) {
      for (FileScanTask task : tasks) {
        drain(source.schema(), task.asDataTask().rows(), rows);
      }
    }
    return result(source.schema(), rows);
  }

  /** Runs a Spark query. */
  public static String collect(Dataset<Row> query) {
    Schema schema = SparkSchemaUtil.convert(query.schema());
    List<Object> rows = new ArrayList<>();
    query.collectAsList().forEach(row -> rows.add(Wire.encode(schema.asStruct(), row)));
    return result(schema, rows);
  }

  private static void drain(Schema schema, CloseableIterable<?> source, List<Object> rows)
      throws IOException {
    try (source) {
      source.forEach(row -> rows.add(Wire.encode(schema.asStruct(), row)));
    }
  }

  private static String result(Schema schema, List<Object> rows) {
    return Wire.print(Map.of("schema", Wire.parse(SchemaParser.toJson(schema)), "rows", rows));
  }
}
