package training;

import static training.Training.number;
import static training.Training.use;

import java.util.*;
import java.util.concurrent.*;

/** Lists, sets, maps, queues and arrays. */
final class Containers {
    private enum Season { SPRING, SUMMER, AUTUMN, WINTER }

    private record Pair(String name, int rank) {}

    static void run(List<String> words) {
        List<Object> keys = new ArrayList<>();
        for (String word : words) {
            keys.add(switch (number(8)) {
                case 0 -> number(1000);
                case 1 -> (long) number(1 << 30);
                case 2 -> new Pair(word, number(3));
                case 3 -> Season.values()[number(4)];
                case 4 -> new Object();
                default -> word;
            });
        }
        map(new HashMap<>(), keys);
        map(new HashMap<>(number(64)), words);
        map(new LinkedHashMap<>(16, 0.75f, number(4) == 0), keys);
        map(new ConcurrentHashMap<>(), keys);
        map(new TreeMap<>(), words);
        map(new TreeMap<>(String.CASE_INSENSITIVE_ORDER), words);
        map(new IdentityHashMap<>(), keys);
        map(new WeakHashMap<>(), keys);
        map(new Hashtable<>(), words);
        collection(new ArrayList<>(), keys);
        collection(new LinkedList<>(), keys);
        collection(new ArrayDeque<>(), keys);
        collection(new HashSet<>(), keys);
        collection(new LinkedHashSet<>(), keys);
        collection(new TreeSet<>(), words);
        collection(new PriorityQueue<>(), words);
        collection(new Vector<>(), words);
        collection(new ConcurrentLinkedQueue<>(), words);
        collection(new CopyOnWriteArrayList<>(), words.subList(0, 16));
        lists(words);
        arrays(words.size());
    }

    private static <K> void map(Map<K, Integer> map, List<K> keys) {
        for (K key : keys) {
            switch (number(8)) {
                case 0 -> map.merge(key, 1, Integer::sum);
                case 1 -> map.computeIfAbsent(key, absent -> 0);
                case 2 -> map.putIfAbsent(key, 300);
                default -> map.put(key, number(500));
            }
            K other = keys.get(number(keys.size()));
            use(map.get(other));
            use(map.containsKey(other) && number(4) == 0 ? map.remove(other) : map.getOrDefault(other, 0));
        }
        for (Map.Entry<K, Integer> entry : map.entrySet()) {
            use(entry.getKey().hashCode() + entry.getValue());
        }
        for (K key : map.keySet()) {
            use(key);
        }
        use(new ArrayList<>(map.values()));
        use(new HashMap<>(map).equals(Collections.unmodifiableMap(map)));
        map.forEach((key, value) -> use(value));
        map.clear();
    }

    private static <E> void collection(Collection<E> collection, List<E> elements) {
        for (E element : elements) {
            collection.add(element);
            if (number(16) == 0) {
                E other = elements.get(number(elements.size()));
                use(collection.contains(other) && collection.remove(other));
            }
        }
        for (E element : Collections.unmodifiableCollection(collection)) {
            use(element);
        }
        use(collection.toArray());
        collection.removeIf(element -> number(8) == 0);
        collection.addAll(elements.subList(0, 4));
        while (collection instanceof Queue<E> queue && !queue.isEmpty()) {
            use(queue.poll());
        }
    }

    private static void lists(List<String> words) {
        List<String> list = new ArrayList<>(words);
        Collections.sort(list);
        use(Collections.binarySearch(list, words.getFirst()));
        Collections.reverse(list);
        list.sort(Comparator.comparingInt(String::length).thenComparing(Comparator.naturalOrder()));
        Set<String> set = Set.copyOf(words);
        Map<String, Integer> small = Map.of("one", 1, "two", 2, words.getLast(), 3);
        Map<Season, String> seasons = new EnumMap<>(Season.class);
        for (String word : List.copyOf(words)) {
            list.add(number(list.size()), word);
            list.set(0, list.remove(number(list.size())));
            use(set.contains(word) && small.containsKey(word));
            use(seasons.put(Season.values()[number(4)], word));
            use(EnumSet.of(Season.SPRING).contains(Season.valueOf("WINTER")));
            use(Objects.hash(word, list.size()) + Arrays.asList(word, "").hashCode() + List.of(word).indexOf(word));
        }
        use(list.equals(words));
        use(Arrays.toString(list.toArray(new String[0])) + list.subList(0, 5) + small);
    }

    private static void arrays(int size) {
        int[] numbers = new int[size];
        long[] wide = new long[size];
        BitSet bits = new BitSet();
        for (int index = 0; index < size; index++) {
            wide[index] = numbers[index] = number(4000);
            bits.set(numbers[index], !bits.get(index));
        }
        Arrays.sort(numbers);
        Arrays.sort(wide);
        for (int bit = bits.nextSetBit(0); bit >= 0; bit = bits.nextSetBit(bit + 1)) {
            use(Arrays.binarySearch(numbers, bit));
        }
        use(Arrays.equals(numbers, Arrays.copyOf(numbers, size)));
        Arrays.fill(wide, Arrays.hashCode(numbers));
    }
}
