import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Deque;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Random;

/** Graphs as adjacency lists: shortest paths, a minimum spanning tree, and the towns that short roads connect. */
public class RoadNetworks implements Kernel {
    private static final int TOWNS = 8000;

    private record Road(int from, int to, int length) implements Comparable<Road> {
        public int compareTo(Road other) {
            return Integer.compare(length, other.length);
        }
    }

    private record Arrival(int town, long distance) {}

    private final List<Road> roads = new ArrayList<>();

    public RoadNetworks() {
        Random random = new Random(22);
        for (int town = 0; town < TOWNS; town++) {
            for (int reach : new int[] {1, 20, 300}) {
                roads.add(new Road(town, (town + 1 + random.nextInt(reach)) % TOWNS, 1 + random.nextInt(500)));
            }
        }
    }

    public long round() {
        List<List<Road>> exits = new ArrayList<>();
        for (int town = 0; town < TOWNS; town++) exits.add(new ArrayList<>());
        for (Road road : roads) {
            exits.get(road.from()).add(road);
            exits.get(road.to()).add(new Road(road.to(), road.from(), road.length()));
        }
        long checksum = spanningLength();
        for (int depot = 0; depot < TOWNS; depot += 3000) {
            checksum = checksum * 31 + Arrays.hashCode(distances(exits, depot));
        }
        return checksum * 31 + regions(exits, 120);
    }

    private static long[] distances(List<List<Road>> exits, int start) {
        long[] best = new long[exits.size()];
        Arrays.fill(best, Long.MAX_VALUE);
        best[start] = 0;
        PriorityQueue<Arrival> queue = new PriorityQueue<>((a, b) -> Long.compare(a.distance(), b.distance()));
        queue.add(new Arrival(start, 0));
        while (!queue.isEmpty()) {
            Arrival arrival = queue.poll();
            if (arrival.distance() > best[arrival.town()]) continue;
            for (Road road : exits.get(arrival.town())) {
                long distance = arrival.distance() + road.length();
                if (distance < best[road.to()]) {
                    best[road.to()] = distance;
                    queue.add(new Arrival(road.to(), distance));
                }
            }
        }
        return best;
    }

    private long spanningLength() {
        int[] parents = new int[TOWNS];
        Arrays.setAll(parents, town -> town);
        PriorityQueue<Road> candidates = new PriorityQueue<>(roads);
        long total = 0;
        for (int parts = TOWNS; parts > 1; ) {
            Road road = candidates.remove();
            int from = root(parents, road.from());
            int to = root(parents, road.to());
            if (from == to) continue;
            parents[from] = to;
            total += road.length();
            parts--;
        }
        return total;
    }

    private static int root(int[] parents, int town) {
        while (parents[town] != town) {
            parents[town] = parents[parents[town]];
            town = parents[town];
        }
        return town;
    }

    private static int regions(List<List<Road>> exits, int longestRoad) {
        BitSet seen = new BitSet();
        Deque<Integer> pending = new ArrayDeque<>();
        int count = 0;
        for (int town = 0; town < exits.size(); town = seen.nextClearBit(town)) {
            count++;
            seen.set(town);
            pending.add(town);
            while (!pending.isEmpty()) {
                for (Road road : exits.get(pending.remove())) {
                    if (road.length() > longestRoad || seen.get(road.to())) continue;
                    seen.set(road.to());
                    pending.add(road.to());
                }
            }
        }
        return count;
    }
}
