import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.invoke.MutableCallSite;
import java.lang.invoke.VarHandle;
import java.lang.reflect.Array;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Objects;
import java.util.Random;

/** Runs the library methods that the compiler expands on seeded input, bad input included, and prints digests. */
public class Intrinsics {
    static final int ROUNDS = 20_000;
    static final long[] EDGES = {0, 1, -1, Integer.MIN_VALUE, Integer.MAX_VALUE, Long.MIN_VALUE, Long.MAX_VALUE, 32, 64};
    static final double[] REALS = {0.0, -0.0, 0.5, -2.5, Double.NaN, Double.NEGATIVE_INFINITY, 1e300};
    static final Object[] OBJECTS = {"s", 1, new int[1], new String[2], new Object[3], new StringBuilder(), null};
    static final Class<?>[] CLASSES = {Object.class, int.class, CharSequence.class, Object[].class, Comparable[].class};
    static final VarHandle LONGS = MethodHandles.arrayElementVarHandle(long[].class);
    static final VarHandle TEXTS = MethodHandles.arrayElementVarHandle(String[].class);
    static final MutableCallSite SITE = new MutableCallSite(MethodType.methodType(long.class));
    static final MethodHandle INVOKER = SITE.dynamicInvoker();
    static final Random RANDOM = new Random(7);

    interface Case {
        long run(boolean odd) throws Throwable;
    }

    static long number() {
        return RANDOM.nextInt(3) == 0 ? EDGES[RANDOM.nextInt(EDGES.length)] : RANDOM.nextLong();
    }

    static double real() {
        return RANDOM.nextBoolean() ? REALS[RANDOM.nextInt(REALS.length)] : RANDOM.nextDouble() * 100 - 50;
    }

    static String text() {
        char[] letters = new char[RANDOM.nextInt(40)];
        for (int i = 0; i < letters.length; i++) letters[i] = (char) ('a' + RANDOM.nextInt(2));
        if (letters.length > 0) letters[RANDOM.nextInt(letters.length)] = "ab\u00e9\u0416".charAt(RANDOM.nextInt(4));
        return new String(letters);
    }

    static long bits(boolean odd) {
        long a = number(), b = odd ? 0 : number() | 1;
        int x = (int) a, y = (int) b;
        return Long.numberOfLeadingZeros(a) + 3 * Integer.numberOfTrailingZeros(x) + 5 * Long.bitCount(a)
                + Long.reverse(a) + Integer.reverseBytes(x) + Long.rotateRight(a, y) + (x << 7 ^ x >>> 25)
                + Math.multiplyHigh(a, b) + Math.unsignedMultiplyHigh(a, b) + Math.abs(x) + Math.max(a, b)
                + Integer.divideUnsigned(x, y) + Long.remainderUnsigned(a, b) + a / b + x % y + x / 8 + (x & 255) % 16;
    }

    static long reals(boolean odd) {
        double a = real(), b = real();
        return Arrays.hashCode(new double[] {Math.min(a, b), Math.max((float) a, (float) b), Math.floor(a), Math.ceil(a),
                Math.rint(a), Math.abs(a), Math.sqrt(a), Math.fma(a, b, 1), (int) a, (long) b, Math.rint(a) % Math.rint(b)});
    }

    static long strings(boolean odd) {
        String a = text(), b = text();
        return a.hashCode() + 3L * a.compareTo(b) + (a.equals(b) ? 5 : 0) + 7 * a.indexOf('\u00e9', 2)
                + 11 * a.indexOf("abba", 1) + Arrays.hashCode((a + b).toCharArray()) + a.charAt(odd ? 40 : 0)
                + new String(a.getBytes(StandardCharsets.UTF_8), StandardCharsets.UTF_8).hashCode()
                + Arrays.hashCode(b.getBytes(StandardCharsets.ISO_8859_1))
                + Arrays.mismatch(a.toCharArray(), b.toCharArray());
    }

    static long arrays(boolean odd) {
        long[] cells = {number(), number(), number(), number()}, copy = cells.clone();
        System.arraycopy(cells, RANDOM.nextInt(2), cells, RANDOM.nextInt(2), odd ? 5 : 3);
        String[] texts = Arrays.copyOf(new Object[] {"a", null}, 3, String[].class);
        return Arrays.hashCode(cells) + Arrays.mismatch(cells, copy) + Arrays.hashCode(texts.clone());
    }

    static long classes(boolean odd) {
        Object object = OBJECTS[RANDOM.nextInt(OBJECTS.length - (odd ? 0 : 1))];
        Class<?> type = CLASSES[RANDOM.nextInt(CLASSES.length)];
        return (type.isInstance(object) ? 1 : 0) + (type.isAssignableFrom(object.getClass()) ? 2 : 0)
                + (System.identityHashCode(type) == type.hashCode() ? 4 : 0)
                + Array.newInstance(type, odd ? -1 : 2).getClass().getName().hashCode()
                + CharSequence.class.cast(odd ? object : "text").length() + Objects.checkIndex(1, 2);
    }

    static long memory(boolean odd) {
        long[] cells = {number(), 2};
        String[] texts = {"old"};
        long result = (long) LONGS.getAndAdd(cells, 0, 5L) + (long) LONGS.compareAndExchange(cells, odd ? 2 : 1, 2L, 9L);
        TEXTS.compareAndSet(texts, 0, "old", "newer");
        ByteBuffer buffer = ByteBuffer.allocate(16).order(RANDOM.nextBoolean() ? ByteOrder.BIG_ENDIAN : ByteOrder.LITTLE_ENDIAN);
        buffer.array()[4] = 1;
        buffer.putLong(3, result);
        return cells[0] + cells[1] + texts[0].length() + buffer.array()[4] + buffer.getShort(5) + buffer.getChar(6);
    }

    static long callSites(boolean odd) throws Throwable {
        if (odd) SITE.setTarget(MethodHandles.constant(long.class, number()));
        return (long) INVOKER.invokeExact();
    }

    static long bigNumbers(boolean odd) {
        BigInteger a = new BigInteger(1 + RANDOM.nextInt(700), RANDOM), b = new BigInteger(1 + RANDOM.nextInt(200), RANDOM);
        BigInteger ones = BigInteger.ONE.shiftLeft(32 + 32 * RANDOM.nextInt(24)).subtract(BigInteger.ONE);
        BigInteger modulus = RANDOM.nextBoolean() ? ones : b.setBit(0);
        return Objects.hash(a.pow(2), ones.pow(2), a.multiply(b), a.modPow(BigInteger.valueOf(77), modulus));
    }

    public static void main(String[] args) {
        SITE.setTarget(MethodHandles.constant(long.class, 1L));
        Case[] cases = {Intrinsics::bits, Intrinsics::reals, Intrinsics::strings, Intrinsics::arrays, Intrinsics::classes,
                Intrinsics::memory, Intrinsics::callSites, Intrinsics::bigNumbers};
        for (Case each : cases) {
            long digest = 0;
            for (int round = 0; round < ROUNDS; round++) {
                try {
                    digest = digest * 31 + each.run(round > ROUNDS * 3 / 4 && round % 500 == 0);
                } catch (Throwable thrown) {
                    digest = digest * 31 + thrown.getClass().getName().hashCode();
                }
            }
            System.out.println(digest);
        }
    }
}
