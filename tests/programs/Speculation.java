import java.util.ArrayList;
import java.util.List;
import java.util.function.IntUnaryOperator;

/** Heats each case with its usual input until it is compiled, then gives it the input that the compiler bet against. */
public class Speculation {
    static final int HOT = 60_000;
    static Object escaped;

    record Pair(Object left, long right) {}

    static final class Mixed {
        byte small;
        char letter;
        float single;
        double real;
        boolean flag;
        int[] numbers;
    }

    static class Shape {
        int sides() { return 0; }
    }

    static class Square extends Shape {
        int sides() { return 4; }
    }

    static class Late extends Shape {
        int sides() { return 9; }
    }

    static class Lazy {
        static int value = announce();
    }

    static int announce() {
        System.out.println("initialised");
        return 41;
    }

    static int rebuildsObjects(int n) {
        Mixed mixed = new Mixed();
        mixed.small = (byte) (n * 77);
        mixed.letter = (char) -n;
        mixed.single = n / 4f;
        mixed.real = -0.0;
        mixed.flag = true;
        mixed.numbers = new int[] {n, 0, -n};
        Pair inner = new Pair(mixed, (long) n << 33), outer = new Pair(inner, -1);
        if (n < 0) {
            Mixed again = (Mixed) ((Pair) outer.left()).left();
            System.out.println((again == mixed) + " " + (outer.left() == inner) + " " + inner.right() + " " + again.small
                    + " " + (int) again.letter + " " + again.single + " " + again.real + " " + again.flag + " "
                    + again.numbers[2]);
        }
        return mixed.small + mixed.numbers[0];
    }

    static int updatesAnObjectInALoop(int n) {
        long[] total = new long[1];
        for (int i = 0; i < 6; i++) {
            total[0] += i * n;
            if (n < 0 && i == 3) escaped = total;
        }
        return (int) total[0] + (n < 0 ? (int) ((long[]) escaped)[0] : 0);
    }

    static int keepsBoxesApart(int n) {
        Integer first = n + 1000, second = n + 1000;
        return n < 0 && first == second ? -1 : first + second;
    }

    static int stopsAtTheBadIndex(int n) {
        int[] cells = new int[10];
        try {
            for (int i = 0; i < (n < 0 ? 12 : 9); i++) cells[i + 1] = i;
        } catch (ArrayIndexOutOfBoundsException e) {
            return -cells[9];
        }
        return cells[9];
    }

    static int stepsNearTheLimit(int n) {
        int start = n < 0 ? Integer.MAX_VALUE - 10 : 0, count = 0;
        for (int i = start; i < start + 10 && count < 20; i += 4) count++;
        return count;
    }

    static int leavesNoIterationOut(int n) {
        int count = 40 + (n & 7), low = n < 0 ? Integer.MIN_VALUE : -3, high = n < 0 ? Integer.MAX_VALUE : 3, sum = 0;
        for (int i = 0; i <= count; i++) sum = sum * 3 + i;
        for (int i = 3 * count; i > 0; i -= 3) sum = (i & 4) == 0 ? sum * 5 : sum ^ i;
        for (int i = low; i < low + (n < 0 ? 2 : count); i++) sum += 7 * i;
        for (int i = high; i > high - (n < 0 ? 1 : count); i--) sum += 9 * i;
        for (int i = count; i >= (n & 63); i--) sum += 1000 / (n < 0 ? i - 70 : i + 1);
        return sum;
    }

    static int skipsAnEmptyLoop(int n) {
        int[] cells = n < 0 ? null : new int[n & 3];
        int sum = 0, divisor = n < 0 ? 0 : 3;
        for (int i = 0; i < (n < 0 ? 0 : cells.length); i++) sum += cells[0] + 9 / divisor;
        return sum;
    }

    static synchronized int throwsUnderLock(int n) {
        return 100 / (n < 0 ? 0 : n + 1);
    }

    static int releasesTheLock(int n) {
        try {
            return throwsUnderLock(n);
        } catch (ArithmeticException e) {
            return Thread.holdsLock(Speculation.class) ? -1 : e.getStackTrace()[0].getMethodName().length();
        }
    }

    static int meetsANewClass(int n) {
        Shape shape = n < 0 ? new Late() : n % 2 == 0 ? new Shape() : new Square();
        escaped = shape;
        return ((Shape) escaped).sides();
    }

    static int initialisesLate(int n) {
        return n < 0 ? Lazy.value : 1;
    }

    static int storesTheWrongClass(int n) {
        Object[] cells = n < 0 ? new String[1] : new Object[1];
        escaped = cells;
        try {
            cells[0] = n;
            return 1;
        } catch (ArrayStoreException e) {
            return e.getMessage().length();
        }
    }

    static int testsNull(int n) {
        escaped = n < 0 ? null : n % 3 == 0 ? "text" : List.of();
        return escaped instanceof CharSequence text ? text.length() : (List<?>) escaped == null ? -1 : 0;
    }

    static int comparesWithNaN(int n) {
        double x = n < 0 ? Double.NaN : n;
        return (x < 5 ? 1 : 0) + (x >= 5 ? 2 : 0) + (!(x > -1) ? 4 : 0) + (x != x ? 8 : 0);
    }

    static int switchesElsewhere(int n) {
        return switch (n < 0 ? n : n & 1) {
            case 0 -> 10;
            case 1 -> 11;
            case -1, -3 -> 12;
            default -> 13;
        };
    }

    static int copiesInPart(int n) {
        Object[] from = {"a", n < 0 ? n : "b", "c"};
        String[] to = new String[3];
        try {
            System.arraycopy(from, 0, to, 0, 3);
        } catch (ArrayStoreException e) {
            return to[0] != null && to[2] == null ? -1 : -2;
        }
        return to[2].length();
    }

    public static void main(String[] args) {
        List<IntUnaryOperator> cases = List.of(
                Speculation::rebuildsObjects, Speculation::updatesAnObjectInALoop, Speculation::keepsBoxesApart,
                Speculation::stopsAtTheBadIndex, Speculation::stepsNearTheLimit, Speculation::skipsAnEmptyLoop,
                Speculation::releasesTheLock, Speculation::meetsANewClass, Speculation::initialisesLate,
                Speculation::storesTheWrongClass, Speculation::testsNull, Speculation::comparesWithNaN,
                Speculation::switchesElsewhere, Speculation::copiesInPart, Speculation::leavesNoIterationOut);
        for (IntUnaryOperator each : cases) {
            List<Long> results = new ArrayList<>();
            for (int round = 1; round <= 2; round++) {
                long sum = 0;
                for (int n = 0; n < HOT; n++) sum += each.applyAsInt(n);
                results.add(sum);
                results.add((long) each.applyAsInt(-round));
            }
            System.out.println(results);
        }
    }
}
