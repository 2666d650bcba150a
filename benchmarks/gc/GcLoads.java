import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;
import java.lang.ref.WeakReference;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicLong;

/** Loads that spend their time allocating. Each reads the clock every few microseconds to find its longest stall. */
public class GcLoads {
    record Cell(long value, Cell next) {}

    record Tree(Tree left, Tree right) {}

    /** With its array, 88 bytes under headers of 12. */
    record Entry(long key, byte[] payload) {}

    static long lastTick = System.nanoTime();
    static long longestStall;

    public static void main(String[] args) throws Exception {
        int scale = args.length > 1 ? Integer.parseInt(args[1]) : 1;
        long result = switch (args[0]) {
            case "garbage" -> garbage(new SplittableRandom(1), 1_000_000L * scale, null);
            case "trees" -> trees(60 * scale);
            case "arrays" -> arrays(6_000 * scale);
            case "references" -> references(15_000_000L * scale);
            case "threads" -> threads(64, 12_000L * scale);
            case "cache" -> cache(600L * scale << 20, 30_000_000L * scale);
            default -> throw new IllegalArgumentException("no such load: " + args[0]);
        };
        tick();
        System.out.println(args[0] + " " + result);
        System.err.println("longest stall: " + longestStall / 1000 / 1e3 + " ms");
    }

    static void tick() {
        long now = System.nanoTime();
        longestStall = Math.max(longestStall, now - lastTick);
        lastTick = now;
    }

    /** Lists that live for a few hundred rounds. */
    static long garbage(SplittableRandom random, long rounds, Runnable sharedTick) {
        Cell[] recent = new Cell[256];
        long sum = 0;
        for (long round = 0; round < rounds; round++) {
            Cell list = null;
            for (int i = 0; i < 200; i++) list = new Cell(round + i, list);
            int index = random.nextInt(recent.length);
            if (recent[index] != null) sum += recent[index].next().value();
            recent[index] = list;
            if (round % 16 != 0) continue;
            if (sharedTick == null) tick();
            else sharedTick.run();
        }
        return sum;
    }

    /** Trees of half a million nodes come and go beside one of four million. */
    static long trees(int rounds) {
        Tree lasting = grow(21);
        Tree[] recent = new Tree[4];
        long nodes = 0;
        for (int round = 0; round < rounds; round++) {
            recent[round % recent.length] = grow(18);
            for (int i = 0; i < 256; i++) nodes += count(grow(10), 10);
            nodes += count(recent[round % recent.length], 18);
        }
        return nodes + count(lasting, 21);
    }

    static Tree grow(int depth) {
        if (depth == 9) tick();
        return depth == 0 ? new Tree(null, null) : new Tree(grow(depth - 1), grow(depth - 1));
    }

    static long count(Tree tree, int depth) {
        if (depth == 9) tick();
        return tree == null ? 0 : 1 + count(tree.left(), depth - 1) + count(tree.right(), depth - 1);
    }

    /** Arrays of 16 KB to 8 MB, of which 64 are live. One in four holds references to new objects. */
    static long arrays(int count) {
        SplittableRandom random = new SplittableRandom(2);
        Object[] live = new Object[64];
        long sum = 0;
        for (int i = 0; i < count; i++) {
            int length = 4096 << random.nextInt(9);
            length += random.nextInt(length);
            int index = random.nextInt(live.length);
            if (live[index] instanceof int[] numbers) sum += numbers[1024];
            if (live[index] instanceof Cell[] cells) sum += cells[1024].value();
            if (i % 4 == 0) {
                Cell[] cells = new Cell[length];
                for (int at = 0; at < length; at += 1024) cells[at] = new Cell(i, null);
                live[index] = cells;
            } else {
                int[] numbers = new int[length];
                for (int at = 0; at < length; at += 1024) numbers[at] = i;
                live[index] = numbers;
            }
            tick();
        }
        return sum;
    }

    /** Half a million weak references, of whose referents one in eight is held strongly as well. */
    static long references(long count) {
        SplittableRandom random = new SplittableRandom(3);
        ReferenceQueue<Cell> queue = new ReferenceQueue<>();
        Reference<?>[] weak = new Reference<?>[1 << 19];
        Cell[] strong = new Cell[weak.length];
        long sum = 0;
        for (long i = 0; i < count; i++) {
            int index = random.nextInt(weak.length);
            if (strong[index] != null) sum += ((Cell) weak[index].get()).value();
            Cell cell = new Cell(i, null);
            strong[index] = index % 8 == 0 ? cell : null;
            weak[index] = new WeakReference<>(cell, i % 16 == 0 ? queue : null);
            if (i % 16 == 0) queue.poll();
            if (i % 256 == 0) tick();
        }
        return sum;
    }

    /**
     * With more threads than processors, any one of them waits a tenth of a second for its turn even if nothing is
     * collected. So the stall is the longest time in which no worker gets on.
     */
    static long threads(int count, long rounds) throws InterruptedException {
        AtomicLong sum = new AtomicLong(), lastOfAny = new AtomicLong(lastTick), longest = new AtomicLong();
        Runnable tick = () -> {
            long now = System.nanoTime(), stall = now - lastOfAny.getAndAccumulate(now, Math::max);
            if (stall > longest.get()) longest.accumulateAndGet(stall, Math::max);
        };
        // Linking the lambdas is no stall.
        tick.run();
        longest.set(0);
        Thread[] workers = new Thread[count];
        for (int i = 0; i < count; i++) {
            SplittableRandom random = new SplittableRandom(i);
            workers[i] = Thread.ofPlatform().start(() -> sum.addAndGet(garbage(random, rounds, tick)));
        }
        for (Thread worker : workers) worker.join();
        longestStall = longest.get();
        lastTick = System.nanoTime();
        return sum.get();
    }

    /** Fills a table with small objects, then replaces them at random among short-lived ones. */
    static long cache(long bytes, long replacements) {
        SplittableRandom random = new SplittableRandom(4);
        Entry[][] table = new Entry[(int) (bytes / 92 / 4096)][4096];
        lastTick = System.nanoTime();
        for (Entry[] segment : table) {
            for (int i = 0; i < segment.length; i++) {
                segment[i] = new Entry(i, new byte[48]);
                if (i % 256 == 0) tick();
            }
        }
        Cell[] requests = new Cell[16];
        long sum = 0;
        for (long i = 0; i < replacements; i++) {
            Entry[] segment = table[random.nextInt(table.length)];
            int index = random.nextInt(segment.length);
            requests[index % requests.length] = new Cell(i, new Cell(index, null));
            if (i % 2 == 0) segment[index] = new Entry(i, new byte[48]);
            else sum += segment[index].key();
            if (i % 256 == 0) tick();
        }
        return sum;
    }
}
