import com.microsoft.gctoolkit.event.GCEvent;
import com.microsoft.gctoolkit.event.MemoryPoolSummary;
import com.microsoft.gctoolkit.event.g1gc.G1GCPauseEvent;
import com.microsoft.gctoolkit.event.generational.GenerationalGCPauseEvent;
import com.microsoft.gctoolkit.event.jvm.JVMEvent;
import com.microsoft.gctoolkit.io.SingleGCLogFile;
import com.microsoft.gctoolkit.message.*;
import com.microsoft.gctoolkit.parser.*;
import java.nio.file.Path;
import java.util.List;

/** For each log, prints the pauses that GCToolKit finds: the file, the kind, and kilobytes before and after. */
public class ReadLog implements JVMEventChannel {
    static String file;

    public static void main(String[] files) throws Exception {
        for (String name : files) {
            var log = new SingleGCLogFile(Path.of(file = name));
            var diary = log.diary();
            for (GCLogParser parser : List.of(new UnifiedGenerationalParser(), new UnifiedG1GCParser(),
                    new GenerationalHeapParser(), new PreUnifiedG1GCParser())) {
                if (!parser.accepts(diary)) continue;
                parser.diary(diary);
                parser.publishTo(new ReadLog());
                log.stream().forEach(parser::receive);
            }
        }
    }

    public void publish(ChannelName channel, JVMEvent event) {
        MemoryPoolSummary heap = switch (event) {
            case GenerationalGCPauseEvent pause -> pause.getHeap();
            case G1GCPauseEvent pause -> pause.getHeap();
            default -> null;
        };
        if (heap == null) return;
        System.out.printf("%s %s %d %d%n", file, ((GCEvent) event).getGarbageCollectionType(),
                heap.getOccupancyBeforeCollection(), heap.getOccupancyAfterCollection());
    }

    public void registerListener(JVMEventChannelListener listener) {}

    public void close() {}
}
