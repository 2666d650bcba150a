import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.TreeMap;

/** Indexes a text with hash maps, a tree, a heap and a cache of recent words. */
public class Containers implements Kernel {
    private final List<String> text = Samples.words(100_000, 8000);

    public long round() {
        Map<String, List<Integer>> index = new HashMap<>();
        Map<String, String> recent = new LinkedHashMap<>(16, 0.75f, true) {
            @Override
            protected boolean removeEldestEntry(Map.Entry<String, String> eldest) { return size() > 500; }
        };
        long checksum = 0;
        int position = 0;
        for (String word : text) {
            index.computeIfAbsent(word, key -> new ArrayList<>()).add(position++);
            if (recent.get(word) == null) recent.put(word, word);
            else checksum++;
        }
        TreeMap<String, List<Integer>> sorted = new TreeMap<>(index);
        for (String word : text.subList(0, 20_000)) {
            var next = sorted.higherEntry(word);
            if (next != null) checksum += next.getValue().getFirst();
        }
        PriorityQueue<Integer> weights = new PriorityQueue<>();
        for (List<Integer> positions : sorted.values()) weights.add(positions.size());
        while (weights.size() > 1) {
            int merged = weights.remove() + weights.remove();
            checksum += merged;
            weights.add(merged);
        }
        return checksum;
    }
}
