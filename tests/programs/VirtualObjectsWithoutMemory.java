// flags: -Xmx12m

/** Compiled code needs the objects that it did without, just when the heap is full. No handler or unlock may be lost. */
public class VirtualObjectsWithoutMemory {
    static final Object LOCK = new Object();
    static Link kept;
    static int finished;

    record Link(Link next) {}

    static final class Tally {
        final long[] slots = new long[12];
        int count;
    }

    static void fill() {
        try {
            while (true) kept = new Link(kept);
        } catch (OutOfMemoryError full) {
            finished++;
        }
    }

    /** A rare branch deoptimises it. Whether that runs out of memory is up to the VM. */
    static int rare(int i, boolean fills) {
        Tally tally = new Tally();
        try {
            synchronized (LOCK) {
                tally.count = i;
                prepare(fills);
                if (i < 0) tally.slots[3] = i;
            }
        } catch (OutOfMemoryError full) {
            kept = null;
        } finally {
            finished += tally.count == i ? 1 : 1000;
        }
        return tally.count;
    }

    static void prepare(boolean fills) {
        if (fills) fill();
    }

    /** The allocation fails where it has been moved to, between instructions that cannot throw. */
    static int moved() {
        Tally tally = new Tally();
        try {
            synchronized (LOCK) {
                while (true) {
                    Object[] cell = new Object[2];
                    finished ^= 0;
                    cell[0] = chain;
                    chain = cell;
                    tally.count = 1;
                }
            }
        } catch (OutOfMemoryError full) {
            chain = null;
            return tally.count;
        }
    }

    static Object chain;

    public static void main(String[] arguments) {
        for (int i = 0; i < 50_000; i++) rare(i, false);
        int result = rare(-1, true);
        kept = null;
        System.out.println(result + " " + finished + " " + Thread.holdsLock(LOCK));
        for (int round = 0; round < 3; round++) System.out.println(moved() + " " + Thread.holdsLock(LOCK));
    }
}
