import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.log4j.BasicConfigurator;
import org.apache.log4j.Level;
import org.apache.log4j.Logger;

/** Runs HDFS on loopback in the folder given, until standard input closes. Writes its two ports to a file there. */
public class Cluster {
  public static void main(String[] arguments) throws Exception {
    BasicConfigurator.configure();
    Logger.getRootLogger().setLevel(Level.WARN);
    Configuration configuration = new Configuration();
    configuration.set("dfs.ls.limit", "20"); // so that small listings have several pages
    configuration.set("dfs.datanode.hostname", "127.0.0.1");
    configuration.set("dfs.client.block.write.replace-datanode-on-failure.policy", "NEVER");
    Path folder = Path.of(arguments[0]);
    try (MiniDFSCluster cluster = new MiniDFSCluster.Builder(configuration, new File(arguments[0], "dfs")).build()) {
      cluster.waitActive();
      String ports = cluster.getNameNodePort() + " " + cluster.getNameNode().getHttpAddress().getPort();
      Files.move(Files.writeString(folder.resolve("ports.new"), ports), folder.resolve("ports"));
      System.in.readAllBytes();
    }
    System.exit(0);
  }
}
