<!-- Without this, closing a file often sleeps 400 ms, waiting for the data node to report its last block. -->
<configuration>
  <property>
    <name>dfs.namenode.file.close.num-committed-allowed</name>
    <value>1</value>
  </property>
</configuration>
