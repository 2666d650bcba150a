import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Random;
import java.util.Set;

/** Routes through a maze, with records as keys: most are made for one look-up and dropped. */
public class GridRecords implements Kernel {
    record Point(int x, int y) {
        Point plus(Point step) { return new Point(x + step.x, y + step.y); }
        boolean isWithin(int width, int height) { return x >= 0 && y >= 0 && x < width && y < height; }
    }

    record Visit(Point place, int steps) {}

    private static final int WIDTH = 200, HEIGHT = 30;
    private static final List<Point> STEPS = List.of(new Point(1, 0), new Point(0, 1), new Point(-1, 0), new Point(0, -1));
    private final Set<Point> walls = new HashSet<>();

    public GridRecords() {
        Random random = new Random(7);
        while (walls.size() < WIDTH * HEIGHT / 5) walls.add(new Point(random.nextInt(WIDTH), random.nextInt(HEIGHT)));
    }

    public long round() {
        long checksum = 0;
        for (int x = 0; x < WIDTH; x += 8) {
            for (var entry : distancesFrom(new Point(x, HEIGHT / 2)).entrySet()) {
                checksum += (long) entry.getKey().x() * entry.getValue();
            }
        }
        return checksum;
    }

    private Map<Point, Integer> distancesFrom(Point start) {
        Map<Point, Integer> distances = new HashMap<>(Map.of(start, 0));
        Queue<Visit> queue = new ArrayDeque<>(List.of(new Visit(start, 0)));
        while (queue.poll() instanceof Visit(Point place, int steps)) {
            for (Point step : STEPS) {
                Point next = place.plus(step);
                if (next.isWithin(WIDTH, HEIGHT) && !walls.contains(next) && !distances.containsKey(next)) {
                    distances.put(next, steps + 1);
                    queue.add(new Visit(next, steps + 1));
                }
            }
        }
        return distances;
    }
}
