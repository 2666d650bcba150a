import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.util.Arrays;
import java.util.Base64;
import java.util.Objects;
import java.util.Random;
import java.util.function.DoubleUnaryOperator;
import java.util.zip.Adler32;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;
import java.util.zip.Checksum;

/** Runs the methods that have kernels at the lengths where those change step, then with bad arguments too. */
public class Kernels {
    static final int ROUNDS = 3000;
    static final int[] LENGTHS = {0, 4, 8, 16, 32, 48, 64, 128, 256};
    static final long[] EDGES = {0, 1, -1, 7, -8, Integer.MIN_VALUE, Integer.MAX_VALUE, Long.MIN_VALUE, Long.MAX_VALUE};
    static final double[] REALS = {0.0, -0.0, 1, -1, 2, 0.5, -0.5, 0.49999999999999994, -2.5, 1000, 4503599627370497.0,
        8388609, 1e300, -1e19, Double.MIN_VALUE, Double.NaN, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY};
    static final Charset[] CHARSETS = {StandardCharsets.UTF_8, StandardCharsets.ISO_8859_1, StandardCharsets.US_ASCII};
    static final ByteBuffer DIRECT = ByteBuffer.allocateDirect(2048);
    static final Random RANDOM = new Random(11);
    static final byte[] NOISE = new byte[4096];

    interface Case {
        /** {@code excess} is mostly zero, and otherwise puts an argument out of its range. */
        long run(int excess) throws Exception;
    }

    static int length() {
        return Math.max(0, LENGTHS[RANDOM.nextInt(LENGTHS.length)] + RANDOM.nextInt(7) - 3);
    }

    static byte[] bytes(int length) {
        int start = RANDOM.nextInt(NOISE.length - length);
        return Arrays.copyOfRange(NOISE, start, start + length);
    }

    static long number() {
        return RANDOM.nextInt(3) == 0 ? EDGES[RANDOM.nextInt(EDGES.length)] : RANDOM.nextLong() >> RANDOM.nextInt(64);
    }

    static double real() {
        return RANDOM.nextBoolean() ? REALS[RANDOM.nextInt(REALS.length)] : RANDOM.nextDouble(-30, 30);
    }

    /** Mostly of two letters, so that near matches are common. */
    static String text(int length) {
        byte[] letters = bytes(length);
        for (int i = 0; i < length; i++) letters[i] = (byte) ('a' + (letters[i] & 1));
        return changed(new String(letters, StandardCharsets.ISO_8859_1));
    }

    static String changed(String text) {
        char[] letters = text.toCharArray();
        if (letters.length > 0) letters[RANDOM.nextInt(letters.length)] = "ab\0\u00e9\u0161\u6161".charAt(RANDOM.nextInt(6));
        return new String(letters);
    }

    static long equalStrings(int excess) {
        String a = text(RANDOM.nextInt(40)), b = changed(a), known = "constant strings of several lengths";
        String c = known.substring(0, RANDOM.nextInt(known.length() + 1)), d = RANDOM.nextBoolean() ? c : changed(c);
        return Arrays.hashCode(new boolean[] {a.equals(b), a.equals(a + 0), d.equals(""), d.equals("con"),
            d.equals("constant"), "constant str".equals(d), d.equals("constant strings of sever"), d.equals(known)});
    }

    static long searches(int excess) {
        String a = text(length()), b = changed(a), part = text(1 + RANDOM.nextInt(7));
        int from = RANDOM.nextInt(a.length() + 1);
        return Objects.hash(a.compareTo(b), b.compareTo(a.substring(0, from)), a.indexOf(part), a.indexOf(part, from),
                a.indexOf(b.substring(from)), a.indexOf(""), a.indexOf(0), a.indexOf(0x161, from), a.indexOf(0xe9),
                a.lastIndexOf(0x161), a.lastIndexOf(0xe9), a.lastIndexOf('a', from - 2), a.lastIndexOf(-159),
                a.indexOf('b', from, a.length() + excess), a.startsWith(b.substring(from), from), a.hashCode(),
                Arrays.equals(a.toCharArray(), b.toCharArray()), Arrays.equals(a.getBytes(), excess == 0 ? b.getBytes() : null));
    }

    static long comparisons(int excess) {
        byte[] a = bytes(RANDOM.nextInt(20)), b = Arrays.copyOf(a, RANDOM.nextInt(20));
        if (b.length > 0) b[RANDOM.nextInt(b.length)] ^= RANDOM.nextInt(2) << RANDOM.nextInt(8);
        String first = new String(a, StandardCharsets.ISO_8859_1), second = new String(b, StandardCharsets.ISO_8859_1);
        int from = RANDOM.nextInt(Math.min(a.length, b.length) + 1);
        return Objects.hash(first.compareTo(second), first.startsWith(second), first.endsWith(""), Arrays.mismatch(a, b),
                Arrays.compareUnsigned(a, from, a.length + excess, b, from, b.length),
                Arrays.mismatch(first.toCharArray(), second.toCharArray()));
    }

    static class Base implements Cloneable {
        long wide = number();
        boolean flag = wide > 0;
        Object name = "" + wide;

        Base copy() throws CloneNotSupportedException {
            return (Base) clone();
        }
    }

    static class Derived extends Base {
        char letter = (char) wide;
        volatile float real = wide;

        Derived twin() throws CloneNotSupportedException {
            return (Derived) clone();
        }
    }

    static class Missing extends java.nio.file.NoSuchFileException {
        Missing() {
            super(null);
        }
    }

    static class Deeper extends Missing {}

    static class Deep extends Deeper {}

    static final Class<?>[] CLASSES = {Object.class, int.class, Runnable.class, String[].class, Runnable[].class,
        int[].class, Derived.class, Base.class, Deep.class};

    static long objects(int excess) throws CloneNotSupportedException {
        Base base = (excess == 0 ? new Base() : new Derived()).copy();
        Derived derived = new Derived().twin();
        Object[] arrays = {new int[3], new String[5], new long[0], excess == 0 ? new byte[1] : base};
        return Objects.hash(base.wide, base.flag, base.name, base instanceof Derived, derived.name, derived.letter, derived.real,
                String.valueOf(CLASSES[RANDOM.nextInt(CLASSES.length)].getSuperclass()),
                java.lang.reflect.Array.getLength(arrays[RANDOM.nextInt(arrays.length)]));
    }

    static long conversions(int excess) throws Exception {
        String text = text(length());
        Charset charset = CHARSETS[RANDOM.nextInt(CHARSETS.length)];
        char[] letters = new char[text.length() + 3];
        text.getChars(0, text.length(), letters, 3 + excess);
        return Objects.hash(new String(text.getBytes(charset), charset), charset.encode(CharBuffer.wrap(letters)),
                new StringBuilder("\u0416").append(letters, 1, letters.length - 1).append(text).substring(1),
                new String(letters, 2, text.length()), charset.decode(ByteBuffer.wrap(text.getBytes())).toString());
    }

    static long fills(int excess) {
        int length = length(), from = RANDOM.nextInt(length + 1), to = RANDOM.nextInt(from, length + 1);
        byte[] bytes = bytes(length);
        char[] chars = new char[length];
        short[] shorts = new short[length];
        int[] ints = new int[length];
        long[] longs = new long[length];
        float[] floats = new float[length];
        double[] doubles = new double[length];
        Arrays.fill(bytes, from, to, (byte) number());
        Arrays.fill(chars, (char) number());
        Arrays.fill(shorts, from, to, (short) number());
        Arrays.fill(ints, from, excess == 0 ? to : from - 1, (int) number());
        Arrays.fill(longs, from, to, number());
        Arrays.fill(floats, (float) real());
        Arrays.fill(doubles, from, to, real());
        return Arrays.deepHashCode(new Object[] {bytes, chars, shorts, ints, longs, floats, doubles});
    }

    static long copies(int excess) {
        byte[] bytes = bytes(48), other = bytes(48);
        long[] longs = {1, 2, 3, 4, 5, 6};
        Object[] objects = {"a", "b", "c", null, excess == 0 ? "d" : 5};
        int at = RANDOM.nextInt(8);
        System.arraycopy(bytes, 4, bytes, at, 31);
        System.arraycopy(bytes, at, other, 1, 1);
        System.arraycopy(bytes, at, other, 3, 3);
        System.arraycopy(other, at, other, 9, 7);
        System.arraycopy(longs, at & 1, longs, 1, 4);
        System.arraycopy(objects, at & 1, objects, at >> 2, 3);
        DIRECT.clear().put(at, other).get(3, bytes, 30, 18);
        System.arraycopy(bytes, 0, other, 32 + excess * (at & 1), 16);
        return Arrays.deepHashCode(new Object[] {bytes, other, longs.clone(), objects.clone(),
            Arrays.copyOf(objects, 6, CharSequence[].class)});
    }

    static long sorts(int excess) {
        int[] ints = new int[length() / (RANDOM.nextInt(9) == 0 ? 1 : 8)];
        long[] longs = new long[ints.length];
        float[] floats = new float[ints.length];
        double[] doubles = new double[ints.length];
        for (int i = 0; i < ints.length; i++) {
            ints[i] = (int) (longs[i] = number());
            floats[i] = (float) (doubles[i] = real());
        }
        Arrays.sort(ints, ints.length / 4, ints.length + excess);
        Arrays.sort(longs);
        Arrays.sort(floats);
        Arrays.sort(doubles);
        return Arrays.deepHashCode(new Object[] {ints, longs, floats, doubles});
    }

    static long checksums(int excess) {
        byte[] bytes = bytes(length() * 3 + 1);
        long sum = 0;
        for (Checksum each : new Checksum[] {new CRC32(), new CRC32C(), new Adler32()}) {
            each.update(bytes[0]);
            each.update(bytes, 1, bytes.length - 1 + excess);
            each.update(DIRECT.clear().put(bytes).flip().position(1));
            sum = sum * 31 + each.getValue();
        }
        return sum;
    }

    static long base64(int excess) {
        int kind = RANDOM.nextInt(3);
        var encoder = new Base64.Encoder[] {Base64.getEncoder(), Base64.getUrlEncoder(), Base64.getMimeEncoder()}[kind];
        var decoder = new Base64.Decoder[] {Base64.getDecoder(), Base64.getUrlDecoder(), Base64.getMimeDecoder()}[kind];
        byte[] letters = encoder.encode(bytes(length()));
        if (excess != 0) letters[RANDOM.nextInt(letters.length)] = (byte) number();
        return Arrays.deepHashCode(new Object[] {letters, decoder.decode(letters)});
    }

    static long bigNumbers(int excess) {
        BigInteger a = new BigInteger(1, bytes(length())), b = new BigInteger(1, bytes(length() / 2)).setBit(0);
        int shift = RANDOM.nextInt(70);
        return Objects.hash(a.shiftLeft(shift), a.shiftRight(shift), a.multiply(b), a.pow(2), a.modPow(BigInteger.TEN, b));
    }

    static long integers(int excess) {
        long a = number(), b = number();
        int x = (int) a, y = (int) b, divisor = excess == 0 && y == 0 ? 3 : y;
        return Arrays.hashCode(new long[] {Math.floorDiv(x, divisor), Math.floorMod(x, divisor), Math.floorDiv(a, b | 1),
            Math.floorMod(a, divisor), Math.floorMod(x, 8), Math.floorDiv(a, 16), Math.floorMod(a, 10L), Math.floorDiv(x, 7),
            Math.floorMod(x, -8), Long.compare(a, b), Integer.compare(x, y), Long.compareUnsigned(a, b),
            Integer.compareUnsigned(x, y) < 0 ? 1 : 0, Long.compress(a, b), Long.expand(a, b), Integer.compress(x, y),
            Integer.expand(x, y)});
    }

    static long exact(int excess) {
        long a = number() >> (excess == 0 ? 48 : 0), b = number() >> (excess == 0 ? 48 : 0);
        return switch (RANDOM.nextInt(7)) {
            case 0 -> Math.addExact(a, b);
            case 1 -> Math.subtractExact(a, b);
            case 2 -> Math.multiplyExact(a, b);
            case 3 -> Math.multiplyExact(a, (int) b);
            case 4 -> Math.addExact((int) a, (int) b);
            case 5 -> Math.subtractExact((int) a, (int) b);
            default -> Math.multiplyExact((int) a, (int) b);
        };
    }

    static long reals(int excess) {
        double a = real();
        return Objects.hash(Math.round(a), Math.round((float) a), Math.signum(a), Math.signum((float) a),
                Math.pow(a, 2), a == a ? Float.floatToFloat16((float) a) : 0);
    }

    static final DoubleUnaryOperator[] FUNCTIONS = {Math::sin, StrictMath::sin, Math::cos, StrictMath::cos, Math::tan,
        StrictMath::tan, Math::exp, StrictMath::exp, Math::log, StrictMath::log, Math::log10, StrictMath::log10,
        Math::cbrt, StrictMath::cbrt, Math::tanh, StrictMath::tanh};
    static final long[] FIRST_RESULTS = new long[FUNCTIONS.length];

    static boolean isClose(double found, double strict, int ulps) {
        return Double.compare(found, strict) == 0 || strict != 0 && Math.abs(found - strict) <= ulps * Math.ulp(strict);
    }

    /** Gives zero if the results are in bounds, and the same however the call is made. */
    static long functions(int excess) {
        double a = real(), b = real();
        int index = RANDOM.nextInt(FUNCTIONS.length / 2) * 2, power = RANDOM.nextInt(16);
        long fixed = 0;
        for (int i = 1; i < 50; i++) fixed = fixed * 31 + Double.doubleToLongBits(FUNCTIONS[index].applyAsDouble(i * 0.07));
        if (FIRST_RESULTS[index] == 0) FIRST_RESULTS[index] = fixed;
        boolean isRight = isClose(FUNCTIONS[index].applyAsDouble(a), FUNCTIONS[index + 1].applyAsDouble(a), index < 14 ? 1 : 4)
                && isClose(Math.pow(a, b), StrictMath.pow(a, b), 1) && fixed == FIRST_RESULTS[index]
                && Math.log10(Math.pow(10, power)) == power && Math.pow(-3, power) == Math.powExact(-3L, power);
        return isRight ? 0 : Objects.hash(index, a, b);
    }

    /** Kernels decline these, and take the parts that the library makes of them. */
    static int longInputs() throws Exception {
        int[] serial = RANDOM.ints(150_000).toArray(), parallel = serial.clone();
        Arrays.sort(serial);
        Arrays.parallelSort(parallel);
        byte[] bytes = Arrays.copyOf(NOISE, 4_200_000);
        return Arrays.deepHashCode(new Object[] {serial, parallel, MessageDigest.getInstance("SHA-1").digest(bytes),
            Base64.getDecoder().decode(Base64.getEncoder().encode(bytes))});
    }

    public static void main(String[] args) throws Exception {
        RANDOM.nextBytes(NOISE);
        System.out.println(longInputs());
        Case[] cases = {Kernels::equalStrings, Kernels::searches, Kernels::conversions, Kernels::fills, Kernels::copies,
            Kernels::sorts, Kernels::checksums, Kernels::base64, Kernels::bigNumbers, Kernels::integers, Kernels::exact,
            Kernels::reals, Kernels::functions, Kernels::comparisons, Kernels::objects};
        for (Case each : cases) {
            long digest = 0;
            for (int round = 0; round < ROUNDS; round++) {
                try {
                    digest = digest * 31 + each.run(round > ROUNDS * 2 / 3 && round % 10 == 0 ? 1 : 0);
                } catch (Exception thrown) {
                    digest = digest * 31 + thrown.getClass().getName().hashCode();
                }
            }
            System.out.println(digest);
        }
    }
}
