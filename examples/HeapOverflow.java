import com.google.common.collect.Lists;
import java.util.List;

/** Keeps 10 MB more each second, until the heap is full. docs/gc-logs.md follows its log. */
public class HeapOverflow {
    static class Picture {
        final byte[] pixels = new byte[1000 * 1024];
    }

    public static void main(String[] args) throws InterruptedException {
        List<Picture> pictures = Lists.newArrayList();
        while (true) {
            pictures.add(new Picture());
            Thread.sleep(100);
        }
    }
}
