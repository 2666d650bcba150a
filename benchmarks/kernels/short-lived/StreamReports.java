import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.partitioningBy;
import static java.util.stream.Collectors.summingLong;

import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Sales reports: long stream pipelines that end in collectors. */
public class StreamReports implements Kernel {
    enum Region { NORTH, SOUTH, EAST, WEST }

    record Line(String product, int quantity, int cents) {
        long total() { return (long) quantity * cents; }
    }

    record Order(int customer, Region region, boolean paid, List<Line> lines) {}

    private final List<Order> orders;

    public StreamReports() {
        Random random = new Random(2);
        List<String> products = Samples.words(300, 300);
        orders = IntStream.range(0, 25_000).mapToObj(i -> new Order(
            random.nextInt(800), Region.values()[random.nextInt(4)], random.nextInt(10) > 0,
            Stream.generate(() -> new Line(products.get(random.nextInt(300)), 1 + random.nextInt(9), random.nextInt(5000)))
                .limit(1 + random.nextInt(5)).toList())).toList();
    }

    public long round() {
        long checksum = 0;
        for (Region region : Region.values()) {
            Map<String, Long> revenue = orders.stream()
                .filter(order -> order.paid() && order.region() != region)
                .flatMap(order -> order.lines().stream())
                .collect(groupingBy(Line::product, summingLong(Line::total)));
            List<String> bestSellers = revenue.entrySet().stream()
                .sorted(Map.Entry.<String, Long>comparingByValue(Comparator.reverseOrder()))
                .limit(10).map(Map.Entry::getKey).toList();
            Map<Boolean, Long> bySize = orders.stream().collect(partitioningBy(order -> order.lines().size() > 2, counting()));
            Map<Region, Long> unpaid = orders.stream().filter(order -> !order.paid())
                .collect(groupingBy(Order::region, TreeMap::new, counting()));
            long customers = orders.stream().filter(order -> order.region() == region).map(Order::customer).distinct().count();
            checksum = checksum * 31 + bestSellers.hashCode() + bySize.get(true) + unpaid.get(region) + customers;
        }
        return checksum;
    }
}
