// flags: -Xbatch
// also: --promotion=peak
import java.util.function.IntUnaryOperator;

/** A collection does not wait for a counted loop to end, and the loop's arrays and totals survive it. */
public class LongLoops {
    static int unrolled(int n) {
        int x = 1;
        for (int i = 0; i < n; i++) x = (x * x * x + i) / 7 * 0x10001 / 3;
        return x;
    }

    static int strips(int n) {
        int[] a = new int[n];
        for (int i = 0; i < n; i++) a[i] = i * 3;
        int sum = 0;
        for (int i = n - 1; i >= 0; i--) sum += a[i] ^ i;
        return sum;
    }

    static int usuallyShort(int n) {
        double x = 1;
        for (int i = 0; i < n; i++) x = Math.sqrt(x + i) / 3;
        return (int) x;
    }

    static void collectDuring(String name, IntUnaryOperator loop, int usual) throws InterruptedException {
        for (int i = 0; i < 5000; i++) loop.applyAsInt(usual);
        Thread runner = Thread.ofPlatform().daemon().start(() -> loop.applyAsInt(Integer.MAX_VALUE));
        Thread.sleep(30);
        System.gc();
        System.out.println(name + " still runs: " + runner.isAlive());
    }

    public static void main(String[] args) throws InterruptedException {
        for (int i = 0; i < 300; i++) strips(200);
        Thread collector = Thread.ofPlatform().start(() -> {
            for (int i = 0; i < 3; i++) System.gc();
        });
        System.out.println(strips(1_500_003) + " " + unrolled(1_000_001));
        collector.join();
        collectDuring("unrolled", LongLoops::unrolled, 100);
        collectDuring("usually short", LongLoops::usuallyShort, 3);
    }
}
