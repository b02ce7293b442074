package interop;

import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import org.apache.iceberg.AppendFiles;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileContent;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.MetadataColumns;
import org.apache.iceberg.PartitionKey;
import org.apache.iceberg.RowDelta;
import org.apache.iceberg.Schema;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.TableUtil;
import org.apache.iceberg.data.BaseDeleteLoader;
import org.apache.iceberg.data.GenericFileWriterFactory;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.InternalRecordWrapper;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.deletes.BaseDVFileWriter;
import org.apache.iceberg.deletes.EqualityDeleteWriter;
import org.apache.iceberg.deletes.PositionDelete;
import org.apache.iceberg.deletes.PositionDeleteIndex;
import org.apache.iceberg.deletes.PositionDeleteWriter;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.io.DataWriter;
import org.apache.iceberg.io.OutputFileFactory;

/** Commits through Iceberg's own writers, for what Spark SQL cannot write. Rows come as wire JSON. */
public final class Writes {
  private final Table table;
  private final FileFormat format;
  private final OutputFileFactory files;

  public Writes(Table table) {
    this.table = table;
    this.format =
        FileFormat.fromString(
            table.properties().getOrDefault(TableProperties.DEFAULT_FILE_FORMAT, "parquet"));
    this.files = OutputFileFactory.builderFor(table, 0, 0).format(format).build();
  }

  /** One file for each partition, rows in the order given. */
  public void append(String rows) throws IOException {
    AppendFiles append = table.newAppend();
    writeData(rows).forEach(append::appendFile);
    append.commit();
  }

  /**
   * Deletes older rows that equal one of `deleted` in the key columns, and adds `added`, in one
   * commit. On a partitioned table `deleted` must also hold the partition's source columns.
   */
  public void deleteEqual(List<String> keys, String deleted, String added) throws IOException {
    Schema keySchema = table.schema().select(keys);
    int[] ids = keys.stream().mapToInt(key -> table.schema().findField(key).fieldId()).toArray();
    GenericFileWriterFactory factory =
        writers().equalityFieldIds(ids).equalityDeleteRowSchema(keySchema).build();
    RowDelta delta = table.newRowDelta();
    for (var group : byPartition(deleted, keySchema).entrySet()) {
      EqualityDeleteWriter<Record> writer =
          factory.newEqualityDeleteWriter(files.newOutputFile(), table.spec(), group.getKey());
      try (writer) {
        writer.write(group.getValue());
      }
      delta.addDeletes(writer.toDeleteFile());
    }
    writeData(added).forEach(delta::addRows);
    delta.commit();
  }

  /** Deletes rows by the `id` column: position delete files on v2, deletion vectors on v3. */
  public void deletePositions(String ids) throws IOException {
    Map<String, Set<Long>> positions = positionsOf(ids);
    List<FileScanTask> touched = new ArrayList<>();
    try (CloseableIterable<FileScanTask> tasks = table.newScan().planFiles()) {
      tasks.forEach(touched::add);
    }
    touched.removeIf(task -> !positions.containsKey(task.file().location()));
    RowDelta delta = table.newRowDelta().validateFromSnapshot(table.currentSnapshot().snapshotId());
    if (TableUtil.formatVersion(table) >= 3) {
      addVectors(delta, touched, positions);
    } else {
      for (FileScanTask task : touched) {
        delta.addDeletes(writePositions(task, positions.get(task.file().location())));
      }
    }
    delta.commit();
  }

  private Map<String, Set<Long>> positionsOf(String ids) throws IOException {
    Set<Long> wanted = new HashSet<>();
    Wire.parse(ids).forEach(id -> wanted.add(id.longValue()));
    Schema projection =
        new Schema(table.schema().findField("id"), MetadataColumns.FILE_PATH, MetadataColumns.ROW_POSITION);
    Map<String, Set<Long>> positions = new TreeMap<>();
    try (CloseableIterable<Record> rows = IcebergGenerics.read(table).project(projection).build()) {
      for (Record row : rows) {
        if (wanted.contains(row.get(0, Number.class).longValue())) {
          positions.computeIfAbsent(row.get(1).toString(), path -> new TreeSet<>()).add((Long) row.get(2));
        }
      }
    }
    return positions;
  }

  private DeleteFile writePositions(FileScanTask task, Set<Long> positions) throws IOException {
    StructLike partition = task.file().partition();
    PositionDeleteWriter<Record> writer =
        writers().build().newPositionDeleteWriter(files.newOutputFile(), task.spec(), partition);
    try (writer) {
      for (long position : positions) {
        writer.write(PositionDelete.<Record>create().set(task.file().location(), position));
      }
    }
    return writer.toDeleteFile();
  }

  private void addVectors(RowDelta delta, List<FileScanTask> tasks, Map<String, Set<Long>> positions)
      throws IOException {
    Map<String, PositionDeleteIndex> earlier = new TreeMap<>();
    BaseDeleteLoader loader = new BaseDeleteLoader(file -> table.io().newInputFile(file));
    OutputFileFactory puffin = OutputFileFactory.builderFor(table, 0, 0).format(FileFormat.PUFFIN).build();
    BaseDVFileWriter writer = new BaseDVFileWriter(puffin, earlier::get);
    try (writer) {
      for (FileScanTask task : tasks) {
        String path = task.file().location();
        List<DeleteFile> deletes =
            task.deletes().stream().filter(file -> file.content() == FileContent.POSITION_DELETES).toList();
        if (!deletes.isEmpty()) {
          earlier.put(path, loader.loadPositionDeletes(deletes, path));
        }
        positions.get(path).forEach(at -> writer.delete(path, at, task.spec(), task.file().partition()));
      }
    }
    writer.result().deleteFiles().forEach(delta::addDeletes);
    writer.result().rewrittenDeleteFiles().forEach(delta::removeDeletes);
  }

  private List<DataFile> writeData(String rows) throws IOException {
    List<DataFile> written = new ArrayList<>();
    for (var group : byPartition(rows, table.schema()).entrySet()) {
      DataWriter<Record> writer =
          writers().build().newDataWriter(files.newOutputFile(), table.spec(), group.getKey());
      try (writer) {
        writer.write(group.getValue());
      }
      written.add(writer.toDataFile());
    }
    return written;
  }

  private Map<PartitionKey, List<Record>> byPartition(String rows, Schema stored) {
    Map<PartitionKey, List<Record>> groups = new LinkedHashMap<>();
    InternalRecordWrapper internal = new InternalRecordWrapper(table.schema().asStruct());
    for (var row : Wire.parse(rows)) {
      PartitionKey key = new PartitionKey(table.spec(), table.schema());
      key.partition(internal.wrap(Wire.decodeStruct(table.schema().asStruct(), row)));
      groups.computeIfAbsent(key, k -> new ArrayList<>()).add(Wire.decodeStruct(stored.asStruct(), row));
    }
    return groups;
  }

  private GenericFileWriterFactory.Builder writers() {
    return new GenericFileWriterFactory.Builder(table).dataFileFormat(format).deleteFileFormat(format);
  }
}
