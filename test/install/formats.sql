-- Creates and queries a table in each format, under the working folder. The last row names those that worked.
CREATE VIRTUAL TABLE p USING iceberg('p', id long, at timestamptz, 'write.format.default'='parquet');
CREATE VIRTUAL TABLE a USING iceberg('a', id long, at timestamptz, 'write.format.default'='avro');
CREATE VIRTUAL TABLE o USING iceberg('o', id long, at timestamptz, 'write.format.default'='orc');
INSERT INTO p VALUES (1, '2024-03-01 10:00'), (2, '2024-03-02 10:00');
INSERT INTO a SELECT * FROM p;
INSERT INTO o SELECT * FROM a;
CREATE TABLE answer AS SELECT group_concat(file_format, ' ') AS formats FROM (
    SELECT file_format FROM p$files, p WHERE id = 2 AND at = '2024-03-02 10:00' UNION ALL
    SELECT file_format FROM a$files, a WHERE id = 2 AND at = '2024-03-02 10:00' UNION ALL
    SELECT file_format FROM o$files, o WHERE id = 2 AND at = '2024-03-02 10:00');
SELECT formats FROM answer;
