// flags: -Xbatch
// also: --promotion=peak
import java.util.Arrays;
import java.util.Random;

/** Heats each loop with ordinary bounds until it is compiled, then gives it bounds at every edge. */
public class LoopEdges {
    static final int MIN = Integer.MIN_VALUE, MAX = Integer.MAX_VALUE, SIZE = 150;
    static final int[] EDGES = {0, 1, 2, 3, 7, 8, 9, 16, 33, 75, SIZE - 2, SIZE - 1, SIZE, SIZE + 1, -1, -2};
    static final int[] EXTREMES = {MIN, MIN + 1, MIN + 40, MAX - 40, MAX - 1, MAX};

    interface Loop {
        long run(int[] a, int from, int to, int k);
    }

    record Pair(int left, long right) {}

    static long up(int[] a, int from, int to, int k) {
        long s = 0;
        for (int i = from; i < to; i++) s = s * 31 + a[i];
        return s;
    }

    static long inclusive(int[] a, int from, int to, int k) {
        long s = 0;
        for (int i = from + 1; i <= to - 2; i++) s = s * 31 + (a[i] = a[i - 1] - a[i + 1]);
        return s;
    }

    static long down(int[] a, int from, int to, int k) {
        long s = 0;
        for (int i = to - 1; i >= from; i--) s = s * 31 + a[i]++ + a[SIZE - 1 - i];
        return s;
    }

    static long unequal(int[] a, int from, int to, int k) {
        long s = 0;
        for (int i = from; i != to; i++) s = s * 31 + a[i];
        return s;
    }

    static long strided(int[] a, int from, int to, int k) {
        long s = 0;
        for (int i = from; i < to; i += 3) s = s * 31 + a[i] + a[i + 2];
        for (int i = to - 2; i > from; i -= 4) s = s * 31 + a[i + 1];
        return s;
    }

    static long scaled(int[] a, int from, int to, int k) {
        long s = 0;
        for (int i = from, j = k; i < to / 2; i++, j += k) s = s * 31 + a[2 * i + 1] + a[j] + a[i * k + 1];
        return s;
    }

    static long variableStep(int[] a, int from, int to, int k) {
        long s = 0;
        for (int i = from, left = 999; i < to && left-- > 0; i += k) s = s * 31 + a[i]--;
        return s;
    }

    static long longCounter(int[] a, int from, int to, int k) {
        long s = 0, shift = k < 0 ? (long) k << 50 : 0;
        for (long i = from + shift; i < to + shift; i++) s = s * 31 + a[(int) i];
        return s;
    }

    static long testedAtFoot(int[] a, int from, int to, int k) {
        long s = 0;
        int i = from;
        do s = s * 31 + a[i]++; while (++i < to);
        return s + i;
    }

    static long wrapping(int[] a, int from, int to, int k) {
        long s = 0;
        int left = 300;
        for (int i = from; i <= to; i += 2) {
            s = s * 31 + i;
            if (--left == 0) break;
        }
        return s;
    }

    static long leavesEarly(int[] a, int from, int to, int k) {
        int i = from, last = 0;
        for (; i < to; i++) {
            last = a[i];
            if (last == a[100] + k - 1) return -i;
            if (last == a[120]) break;
        }
        return i * 1000L + last;
    }

    static long sometimes(int[] a, int from, int to, int k) {
        long s = 0;
        for (int i = from; i < to; i++) {
            if ((a[i] & 3) == 0) s += a[i + k - 1];
            else s ^= i;
        }
        return s;
    }

    static long switched(int[] a, int from, int to, int k) {
        long s = 0;
        boolean flag = (a[0] & 1) == 0;
        for (int i = from; i < to; i++) {
            if (flag) s = s * 31 + a[i];
            else a[i] += s++;
        }
        return s;
    }

    static long caught(int[] a, int from, int to, int k) {
        long s = 0;
        int i = from;
        try {
            for (; i < to; i++) s += a[i] / (i - 140 * k + 139 * (k & 1) + 150);
        } catch (RuntimeException stopped) {
            s = -s;
        }
        return s + i;
    }

    static long flattened(int[] a, int from, int to, int k) {
        long s = 0;
        for (int i = 0; i < 3; i++) {
            for (int j = 4; j > 0; j--) s = s * 31 + a[from + 4 * i + j]++;
            if (s % 5 == 0) break;
        }
        return s;
    }

    static long holdsObject(int[] a, int from, int to, int k) {
        Pair pair = new Pair(0, 0);
        for (int i = from; i < to; i++) {
            Pair next = new Pair(i, pair.right() * 3);
            pair = new Pair(a[i & 255], next.right() + next.left() + pair.left());
        }
        return pair.right();
    }

    static long optionalArray(int[] a, int from, int to, int k) {
        int[] other = k == 1 || from < to ? a : null;
        long s = 0;
        for (int i = from; i < to; i++) s = s * 31 + other[i] + other[k];
        return s;
    }

    static long neighbours(int[] a, int from, int to, int k) {
        a[from + 2]++;
        a[from] ^= a[from + 3];
        return a[from + 1] + (a[from + 12] = a[from + 5]);
    }

    static long outcome(Loop loop, int[] data, int from, int to, int k) {
        int[] a = data.clone();
        long result;
        try {
            result = loop.run(a, from, to, k);
        } catch (RuntimeException thrown) {
            result = thrown.getClass().getName().hashCode();
        }
        return result * 31 + Arrays.hashCode(a);
    }

    static long running(int[] a, int from, int to, int k) {
        for (int i = from; i < to; i++) a[i] += a[i - 1] ^ k;
        return a[SIZE / 2];
    }

    static long runningDown(int[] a, int from, int to, int k) {
        for (int i = to - 1; i >= from; i--) a[i] = a[i + 1] * 3 + a[i] + k;
        return a[SIZE / 2];
    }

    static void check(String name, Loop loop) {
        int[] data = new Random(1).ints(SIZE).toArray();
        long hash = 0;
        // The second round meets the code that was compiled after the bets of the first had failed.
        for (int round = 0; round < 2; round++) {
            for (int i = 0; i < 1200; i++) {
                data[0]++;
                hash = hash * 31 + outcome(loop, data, i & 3, SIZE - 4 - i % 5, 1);
            }
            for (int k : new int[] {1, 2, 0, -1, 1 << 30}) {
                for (int from : EDGES) for (int to : EDGES) hash = hash * 31 + outcome(loop, data, from, to, k);
            }
            for (int from : EXTREMES) for (int to : EXTREMES) hash = hash * 31 + outcome(loop, data, from, to, 1);
            for (int to : EXTREMES) hash = hash * 31 + outcome(loop, data, 5, to, 1);
        }
        System.out.println(name + " " + hash);
    }

    public static void main(String[] args) {
        check("up", LoopEdges::up);
        check("inclusive", LoopEdges::inclusive);
        check("down", LoopEdges::down);
        check("unequal", LoopEdges::unequal);
        check("strided", LoopEdges::strided);
        check("scaled", LoopEdges::scaled);
        check("variable step", LoopEdges::variableStep);
        check("long counter", LoopEdges::longCounter);
        check("tested at foot", LoopEdges::testedAtFoot);
        check("wrapping", LoopEdges::wrapping);
        check("leaves early", LoopEdges::leavesEarly);
        check("sometimes", LoopEdges::sometimes);
        check("switched", LoopEdges::switched);
        check("caught", LoopEdges::caught);
        check("flattened", LoopEdges::flattened);
        check("holds object", (a, from, to, k) -> holdsObject(a, from % 1000, to % 1000, k));
        check("optional array", LoopEdges::optionalArray);
        check("neighbours", LoopEdges::neighbours);
        check("running", LoopEdges::running);
        check("running down", LoopEdges::runningDown);
    }
}
