import java.util.ArrayDeque;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.LongAdder;

/** A shop's event bus: listeners subscribe to topics, keep accounts, and publish further events. */
public class OrderEvents implements Kernel {
    private enum Topic { PLACED, RESERVED, SOLD_OUT, PAID, DECLINED, SHIPPED }

    private record Order(int id, String product, int quantity, long cents) {}

    private record Event(Topic topic, Order order) {}

    private interface Listener {
        void on(Event event, Bus bus);
    }

    private static final class Bus {
        private final Map<Topic, List<Listener>> listeners = new EnumMap<>(Topic.class);
        private final Queue<Event> pending = new ArrayDeque<>();

        void subscribe(Set<Topic> topics, Listener listener) {
            for (Topic topic : topics) {
                listeners.computeIfAbsent(topic, t -> new CopyOnWriteArrayList<>()).add(listener);
            }
        }

        void publish(Topic topic, Order order) {
            pending.add(new Event(topic, order));
        }

        void deliver() {
            for (Event event; (event = pending.poll()) != null; ) {
                for (Listener listener : listeners.getOrDefault(event.topic(), List.of())) listener.on(event, this);
            }
        }
    }

    private static final class Warehouse implements Listener {
        private final Map<String, AtomicInteger> stock = new ConcurrentHashMap<>();

        public void on(Event event, Bus bus) {
            Order order = event.order();
            AtomicInteger left = stock.computeIfAbsent(order.product(), product -> new AtomicInteger(150));
            switch (event.topic()) {
                case PLACED -> {
                    boolean available = left.get() >= order.quantity();
                    if (available) left.addAndGet(-order.quantity());
                    bus.publish(available ? Topic.RESERVED : Topic.SOLD_OUT, order);
                }
                case DECLINED -> left.addAndGet(order.quantity());
                case PAID -> bus.publish(Topic.SHIPPED, order);
                default -> throw new IllegalArgumentException("not subscribed to " + event.topic());
            }
        }
    }

    private static final class Audit implements Listener {
        private long digest;

        public void on(Event event, Bus bus) {
            digest = digest * 31 + event.topic().name().hashCode() + event.order().id();
        }
    }

    private final List<String> products = Samples.words(35_000, 1500);

    public long round() {
        Audit audit = new Audit();
        LongAdder revenue = new LongAdder();
        Map<Topic, Integer> failures = new EnumMap<>(Topic.class);
        Bus shop = new Bus();
        shop.subscribe(EnumSet.allOf(Topic.class), audit);
        shop.subscribe(EnumSet.of(Topic.PLACED, Topic.DECLINED, Topic.PAID), new Warehouse());
        shop.subscribe(EnumSet.of(Topic.RESERVED),
            (event, bus) -> bus.publish(event.order().cents() > 9000 ? Topic.DECLINED : Topic.PAID, event.order()));
        shop.subscribe(EnumSet.of(Topic.SHIPPED), (event, bus) -> revenue.add(event.order().cents()));
        shop.subscribe(EnumSet.of(Topic.SOLD_OUT, Topic.DECLINED),
            (event, bus) -> failures.merge(event.topic(), 1, Integer::sum));
        for (int id = 0; id < products.size(); id++) {
            shop.publish(Topic.PLACED, new Order(id, products.get(id), 1 + id % 5, id * 7919L % 10_000));
            if (id % 16 == 0) shop.deliver();
        }
        shop.deliver();
        return audit.digest + revenue.sum() + failures.toString().hashCode();
    }
}
