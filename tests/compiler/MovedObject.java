import jdk.internal.misc.Unsafe;

/** Collections move objects that only a compiled frame refers to: across a call, and in a loop that only polls. */
public class MovedObject {
    static final Unsafe UNSAFE = Unsafe.getUnsafe();
    static final Object[] PROBE = new Object[1];
    static final int WARM_UP = 20_000;

    static class Cell {
        long value;
        int address;
    }

    static Runnable collection = () -> {};
    static volatile int rounds;
    static volatile int stage;
    static Object garbage;

    static int addressOf(Object object) {
        PROBE[0] = object;
        int address = UNSAFE.getInt(PROBE, Unsafe.ARRAY_OBJECT_BASE_OFFSET);
        PROBE[0] = null;
        return address;
    }

    static Cell interpretedMake() {
        Cell cell = new Cell();
        cell.value = 41;
        cell.address = addressOf(cell);
        return cell;
    }

    static void interpretedCollect() {
        collection.run();
    }

    static Cell acrossCall() {
        Cell cell = interpretedMake();
        interpretedCollect();
        cell.value++;
        return cell;
    }

    static Cell inLoop(int count) {
        Cell cell = interpretedMake();
        rounds = count;
        stage = 1;
        int round = 0;
        while (round < rounds) {
            round++;
            cell.value ^= 0x100;
        }
        cell.value = (cell.value & 0xff) + 1;
        return cell;
    }

    static void interpretedReport(String what, Cell cell) {
        System.out.println(what + ": moved " + (cell.address != addressOf(cell)) + ", value " + cell.value);
    }

    public static void main(String[] arguments) throws InterruptedException {
        for (int i = 0; i < WARM_UP; i++) {
            acrossCall();
            inLoop(3);
        }

        collection = () -> {
            for (int i = 0; i < 40_000; i++) garbage = new byte[1000];
        };
        interpretedReport("young", acrossCall());
        collection = System::gc;
        interpretedReport("full", acrossCall());

        stage = 0;
        Thread collector = new Thread(() -> {
            while (stage == 0) Thread.onSpinWait();
            System.gc();
            rounds = 0;
        });
        collector.start();
        interpretedReport("poll", inLoop(Integer.MAX_VALUE));
        collector.join();
    }
}
