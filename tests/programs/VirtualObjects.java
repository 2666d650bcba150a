import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** Objects, boxes and locks that compiled code can do without, and the rare paths on which it needs them after all. */
public class VirtualObjects {
    static final int HOT = 40_000;
    static Object escaped;
    static int effects;

    record Point(int x, long y) {
        Point plus(int step) { return new Point(x + step, y + x); }
    }

    static final class Node implements Cloneable {
        Node next;
        Object item;
        byte small;
        double real;
        int count;

        synchronized int add(int step) {
            count += step;
            if (step < 0) effects += Thread.holdsLock(this) ? 1 : 1000;
            return count;
        }

        Node copy() {
            try {
                return (Node) clone();
            } catch (CloneNotSupportedException impossible) {
                throw new AssertionError(impossible);
            }
        }
    }

    /** The case sees no negative number until it is hot, and then again when it has been compiled anew. */
    static void run(String name, IntFunction<Object> test) {
        StringBuilder line = new StringBuilder(name);
        for (int round = 0; round < 2; round++) {
            int hash = 0;
            for (int i = 0; i < HOT; i++) hash = hash * 31 + test.apply(i).hashCode();
            line.append(' ').append(hash);
            for (int rare : new int[] {-7, -1000, -128, -129}) line.append(' ').append(test.apply(rare));
        }
        System.out.println(line.append(' ').append(effects));
    }

    static Object escapesSometimes(int i) {
        Node node = new Node();
        node.small = (byte) i;
        effects++;
        node.real = i / 2.0;
        if (i % 16 == 0 || i < 0) {
            escaped = node;
            node.count = 5;
            return ((Node) escaped).small + ((Node) escaped).real + ((Node) escaped).count;
        }
        return node.small + node.real;
    }

    static Object cycle(int i) {
        Node first = new Node(), second = new Node();
        first.next = second;
        second.next = first;
        second.item = new Object[] {first, second, i};
        if (i % 64 == 0 || i < 0) {
            escaped = i % 128 == 0 ? first : second;
            Node seen = (Node) escaped;
            Object[] items = (Object[]) second.item;
            return (seen.next.next == seen) + " " + (items[0] == first) + (items[1] == first.next) + items[2];
        }
        return first.next.next == first ? i : -1;
    }

    static Object merged(int i) {
        Point point = i % 2 == 0 ? new Point(i, 1) : new Point(2, i);
        return i < 0 ? point : point.x + point.y;
    }

    static Object mergedWithAlias(int i) {
        Node first = new Node(), either = i % 2 == 0 ? first : new Node();
        either.count = i;
        return first.count + (first == either ? 1 : 0);
    }

    static Object orNull(int i) {
        Point point = i % 2 == 0 ? null : new Point(i, 3);
        effects++;
        if (i < 0) return String.valueOf(point);
        return point == null ? 0 : point.x;
    }

    static Object carried(int i) {
        Point point = new Point(i, 0), previous = new Point(0, 0);
        Long sum = 0L;
        for (int step = 0; step < 6; step++) {
            previous = point;
            point = point.plus(step);
            sum += point.x;
            if (i < 0 && step == 4) return previous + " " + point + sum;
        }
        return sum + point.y + previous.y;
    }

    static Object best(int i) {
        Node best = null, list = null;
        for (int step = 0; step < (i & 7); step++) {
            if (best == null || (step * i & 3) > best.count) {
                best = new Node();
                best.count = step * i & 3;
                best.item = new Point(step, i);
            }
            Node link = new Node();
            link.next = list;
            list = link;
            if (i < 0) effects += best.item.hashCode();
        }
        int length = 0;
        for (; list != null; list = list.next) length++;
        return best == null ? length : ((Point) best.item).x + best.count + length;
    }

    static final Node TOTAL = new Node();
    static final byte[] BYTES = new byte[2];

    static Object updated(int i) {
        Node total = i < 0 ? null : TOTAL, alias = i % 3 == 0 ? TOTAL : SHARED;
        for (int step = 0; step < (i < 0 ? 0 : 20); step++) {
            total.count += step;
            total.small += total.count;
            BYTES[1] += step;
            if (step == i % 50) alias.count = alias.add(step) / 2;
        }
        return TOTAL.count + TOTAL.small + BYTES[1];
    }

    static final Point ORIGIN = new Point(0, 0);

    static Object folded(int i) {
        Point point = ORIGIN;
        Integer count = KEYS[i & 255];
        for (int step = 0; step < (i & 31); step++) {
            if (i < 0 && step == 3) escaped = point.toString();
            point = point.plus(step);
            count++;
        }
        return (point == ORIGIN ? -1 : point.y) + (count == KEYS[count & 255] ? 1 : count);
    }

    static Object swapped(int i) {
        Node a = new Node(), b = new Node(), holder = new Node();
        holder.item = 0;
        for (int step = 0; step < (i & 3) + 2; step++) {
            Node other = a;
            a = b;
            b = other;
            a.count += step + i;
            holder.item = (Integer) holder.item + b.count;
            if (i < 0 && step == 1) escaped = holder;
        }
        return a.count * 3 + b.count + (Integer) holder.item;
    }

    static Object boxes(int i) {
        Integer number = i, same = number, equal = i;
        Long wide = (long) i;
        Character letter = (char) i;
        Short small = (short) i;
        Byte tiny = (byte) i;
        if (i < 0 || i % 100 == 0) {
            escaped = number;
            return (escaped == same) + " " + (number == equal) + (number == Integer.valueOf(i)) + (wide == Long.valueOf(i))
                + (letter == Character.valueOf((char) i)) + (small == Short.valueOf((short) i)) + (tiny == Byte.valueOf((byte) i));
        }
        return (number == equal ? 1 : 0) + (number == KEYS[i & 255] ? 2 : 0) + wide + letter + small + tiny;
    }

    static final Integer[] KEYS = IntStream.range(0, 256).boxed().toArray(Integer[]::new);
    static final Map<Object, Integer> TABLE = new HashMap<>(Map.of(5, 1, 500, 2, -1000, 3, new Point(7, 7), 4));

    static Object keys(int i) {
        return TABLE.getOrDefault(i % 1024 - (i < 0 ? 0 : 8), 0) + TABLE.getOrDefault(new Point(i & 15, 7), 0);
    }

    static Object locked(int i) {
        Node node = new Node();
        synchronized (node) {
            synchronized (TABLE) {
                node.add(i);
                if (i % 32 == 0) {
                    escaped = node;
                    node.notify();
                }
            }
            node.add(1);
        }
        return i < 0 ? Thread.holdsLock(node) + " " + Thread.holdsLock(TABLE) : node.count;
    }

    static Object thrownWhileLocked(int i) {
        Node node = new Node();
        try {
            synchronized (node) {
                node.count = 100 / (i < 0 ? 0 : 1 + i % 7);
            }
        } catch (ArithmeticException caught) {
            return Thread.holdsLock(node);
        }
        return node.count;
    }

    static void fail(int count) {
        if (count % 5000 == 4999) throw new IllegalStateException();
    }

    /** Code that is entered at the inner loop has two copies of the block, which hold different objects. */
    static int enteredWhileLocked() {
        int count = 0;
        for (int round = 0; round < 12; round++) {
            try {
                synchronized (new Node()) {
                    for (int i = 0; i < 3000; i++) fail(count++);
                }
            } catch (IllegalStateException caught) {
                count += 7;
            }
        }
        return count;
    }

    static final Node SHARED = new Node();

    static Object relocked(int i) {
        int sum;
        synchronized (SHARED) {
            sum = SHARED.add(i) + SHARED.add(1);
            if (i < 0) sum += Thread.holdsLock(SHARED) ? 1 : 1000;
        }
        sum += SHARED.add(2) + SHARED.add(i) + SHARED.add(3);
        return Thread.holdsLock(SHARED) ? -1 : sum;
    }

    static Object cloned(int i) {
        Node node = new Node();
        node.item = "item";
        node.real = i;
        Node copy = node.copy();
        copy.count = 4;
        return i < 0 ? copy.item + " " + copy.real + node.count + (copy == node) : copy.real + copy.count;
    }

    static int sum(int... numbers) {
        return numbers[0] < 0 ? IntStream.of(numbers).sum() : numbers[0] + numbers[numbers.length - 1];
    }

    static Object library(int i) {
        List<Integer> list = new ArrayList<>(List.of(i, 2));
        int total = sum(i, 2, 3);
        for (int item : list) total += item;
        return total + Optional.of(i).filter(n -> n % 3 != 0).map(n -> n * 2L).orElse(1L)
            + new StringBuffer().append('a').append(i).length() + list.stream().map(n -> n + 1).reduce(0, Integer::sum);
    }

    public static void main(String[] arguments) {
        run("escapesSometimes", VirtualObjects::escapesSometimes);
        run("cycle", VirtualObjects::cycle);
        run("merged", VirtualObjects::merged);
        run("mergedWithAlias", VirtualObjects::mergedWithAlias);
        run("orNull", VirtualObjects::orNull);
        run("carried", VirtualObjects::carried);
        run("best", VirtualObjects::best);
        run("updated", VirtualObjects::updated);
        run("folded", VirtualObjects::folded);
        run("swapped", VirtualObjects::swapped);
        run("boxes", VirtualObjects::boxes);
        run("keys", VirtualObjects::keys);
        run("locked", VirtualObjects::locked);
        run("thrownWhileLocked", VirtualObjects::thrownWhileLocked);
        System.out.println(enteredWhileLocked());
        run("relocked", VirtualObjects::relocked);
        run("cloned", VirtualObjects::cloned);
        run("library", VirtualObjects::library);
    }
}
