package interop;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.MetadataColumns;
import org.apache.iceberg.MetadataTableType;
import org.apache.iceberg.MetadataTableUtils;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SchemaParser;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadataParser;
import org.apache.iceberg.TableScan;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.spark.SparkSchemaUtil;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.SnapshotUtil;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/**
 * What the reference implementation reads, as JSON; rows are {"schema": ..., "rows": [...]}. Each
 * answer goes to a file, because a long py4j reply stalls for 40 ms on Nagle's algorithm.
 */
public final class Reads {
  private static final Map<String, Types.NestedField> HIDDEN =
      Map.of(
          "_file", MetadataColumns.FILE_PATH,
          "_pos", MetadataColumns.ROW_POSITION,
          "_spec_id", MetadataColumns.SPEC_ID,
          "_row_id", MetadataColumns.ROW_ID,
          "_last_updated_sequence_number", MetadataColumns.LAST_UPDATED_SEQUENCE_NUMBER);

  private final Path answer;

  public Reads(String answerFile) {
    this.answer = Path.of(answerFile);
  }

  public void metadata(Table table) throws IOException {
    Files.writeString(answer, TableMetadataParser.toJson(((BaseTable) table).operations().current()));
  }

  /** A null snapshot is the current one. With `ownColumns`, its schema is used, else today's. */
  public void rows(Table table, String snapshot, boolean ownColumns, List<String> hidden)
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
    reply(projection, rows);
  }

  /** The rows that Spark shows as `table.name`, from the same scan but without a Spark job. */
  public void metadataTable(Table table, String name, String snapshot) throws IOException {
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
    reply(source.schema(), rows);
  }

  /** Runs a Spark query. */
  public void collect(Dataset<Row> query) throws IOException {
    Schema schema = SparkSchemaUtil.convert(query.schema());
    List<Object> rows = new ArrayList<>();
    query.collectAsList().forEach(row -> rows.add(Wire.encode(schema.asStruct(), row)));
    reply(schema, rows);
  }

  private static void drain(Schema schema, CloseableIterable<?> source, List<Object> rows)
      throws IOException {
    try (source) {
      source.forEach(row -> rows.add(Wire.encode(schema.asStruct(), row)));
    }
  }

  private void reply(Schema schema, List<Object> rows) throws IOException {
    Object json = Map.of("schema", Wire.parse(SchemaParser.toJson(schema)), "rows", rows);
    Files.writeString(answer, Wire.print(json));
  }
}
