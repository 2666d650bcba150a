// flags: -Xbatch
// also: --promotion=peak
import java.lang.reflect.Array;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Objects;
import java.util.Random;

/** Loops that run in vectors, with every short length, arrays that overlap, NaN, and indices that end out of bounds. */
public class VectorLoops {
    static final int SIZE = 200;
    static final double[] ODD = {Double.NaN, 0.0, -0.0, 1e300, -1e300, Double.POSITIVE_INFINITY, 3e9, -2.5};

    public static long intMap(int[] a, int[] b, int n, int k) {
        for (int i = 0; i < n; i++) a[i] = (b[i] ^ 85) * 7 + k;
        return 0;
    }

    public static long intOffset(int[] a, int[] b, int n, int k) {
        for (int i = 0; i < n; i++) a[i + k] = b[i + 8] - a[i + 8];
        return 0;
    }

    public static long intBehind(int[] a, int[] b, int n, int k) {
        for (int i = 0; i < n; i++) a[i + 2] = b[i] + 1;
        return 0;
    }

    public static long intDown(int[] a, int[] b, int n, int k) {
        for (int i = n - 1; i >= 0; i--) a[i + k] = b[i + 8] * 3 + i;
        return 0;
    }

    public static long intFixed(int[] a, int[] b, int n, int k) {
        for (int i = 0; i < n; i++) a[i + 4] -= b[k] * b[i + 4];
        return 0;
    }

    public static long intShifts(int[] a, int[] b, int n, int k) {
        for (int i = 0; i < n; i++) a[i] = b[i] << k ^ b[i] >> 3 ^ b[i] >>> -k ^ Integer.rotateLeft(b[i], 9);
        return 0;
    }

    public static long intClamp(int[] a, int[] b, int n, int k) {
        for (int i = 0; i < n; i++) a[i] = b[i] < -k ? 0 : b[i] > 1 << 29 ? 255 : Math.abs(b[i]);
        return 0;
    }

    public static long intFill(int[] a, int[] b, int n, int k) {
        for (int i = 0, j = k; i < n; i++, j += 3) a[i] = j;
        return 0;
    }

    public static long intSum(int[] a, int[] b, int n, int k) {
        int r = k;
        for (int i = 0; i < n; i++) r += a[i] * b[i + 1] - k;
        return r;
    }

    public static long intWideSum(int[] a, int[] b, int n, int k) {
        long r = k;
        for (int i = 0; i < n; i++) r += (long) a[i] * i + (b[i] & 0xffffffffL);
        return r;
    }

    public static long intExtremes(int[] a, int[] b, int n, int k) {
        int r = -k, low = k;
        for (int i = 0; i < n; i++) { if (a[i] > r) r = a[i]; low = Math.min(low, b[i]); }
        r ^= low;
        return r;
    }

    public static long intCount(int[] a, int[] b, int n, int k) {
        int r = 0;
        for (int i = 0; i < n; i++) if (a[i] > k) r++; else r -= a[i];
        return r;
    }

    public static long intRunning(int[] a, int[] b, int n, int k) {
        int r = 0;
        for (int i = 0; i < n; i++) a[i] = r += b[i];
        return r;
    }

    public static long byteMap(byte[] a, byte[] b, int n, int k) {
        for (int i = 0; i < n; i++) a[i + k] = (byte) (a[i + k] ^ b[i + 8] * 5 + i);
        return 0;
    }

    public static long byteShifts(byte[] a, byte[] b, int n, int k) {
        for (int i = 0; i < n; i++) a[i] = (byte) ((b[i] & 255) >> 2 ^ b[i] >> 1 ^ b[i] >>> 27 ^ b[i] << 9 ^ b[i] << k);
        return 0;
    }

    public static long byteAverage(byte[] a, byte[] b, int n, int k) {
        for (int i = 0; i < n; i++) a[i] = (byte) (Math.abs(a[i]) + (b[i] & 255) >> 1);
        return 0;
    }

    public static long byteCount(byte[] a, byte[] b, int n, int k) {
        int r = 0;
        for (int i = 0; i < n; i++) r += (a[i] == k ? 1 : 0) + (b[i] & 255) + (byte) (a[i] + b[i]);
        return r;
    }

    public static long byteToChar(char[] a, byte[] b, int n, int k) {
        for (int i = 0; i < n; i++) a[i] = (char) (b[i] & 255 | b[i + 1] << 8);
        return 0;
    }

    public static long charUpper(char[] a, char[] b, int n, int k) {
        for (int i = 0; i < n; i++) a[i] = (char) (b[i] > 30000 ? b[i] - 32 : b[i] >> 3);
        return 0;
    }

    public static long shortMix(short[] a, int[] b, int n, int k) {
        for (int i = n - 1; i >= 0; i--) a[i] = (short) Math.max(-9000, b[i] >> 17);
        return 0;
    }

    public static long shortSum(short[] a, int[] b, int n, int k) {
        int r = 0;
        for (int i = 0; i < n; i++) r ^= a[i] * b[i] + (char) a[i];
        return r;
    }

    public static long longMap(long[] a, long[] b, int n, int k) {
        for (int i = 0; i < n; i++) a[i + k] = (b[i + 8] ^ a[i + k] >>> 7) - (b[i + 8] >> 40) + i;
        return 0;
    }

    public static long longTotals(long[] a, long[] b, int n, int k) {
        long r = k;
        for (int i = 0; i < n; i++) r ^= a[i] + b[i] & -b[i + 1];
        return r;
    }

    public static long longToInt(int[] a, long[] b, int n, int k) {
        for (int i = 0; i < n; i++) a[i] = (int) (b[i] >>> 20) + (int) b[i];
        return 0;
    }

    public static long floatMap(float[] a, float[] b, int n, int k) {
        for (int i = 0; i < n; i++) a[i] = Math.fma(a[i], k, -b[i]) / Math.abs(b[i + 1]);
        return 0;
    }

    public static long floatChoice(float[] a, float[] b, int n, int k) {
        for (int i = 0; i < n; i++) a[i] = !(a[i] < b[i]) ? Math.min(a[i], b[i]) : Math.max(b[i], 0f);
        return 0;
    }

    public static long floatToInt(int[] a, float[] b, int n, int k) {
        for (int i = 0; i < n; i++) a[i] = (int) b[i] + (int) ((float) a[i] * 0.3f);
        return 0;
    }

    public static long floatWiden(float[] a, double[] b, int n, int k) {
        for (int i = 0; i < n; i++) a[i] = (float) (a[i] * b[i] + i);
        return 0;
    }

    public static long doubleAxpy(double[] a, double[] b, int n, int k) {
        for (int i = 0; i < n; i++) a[i + k] += 0.3 * b[i + 8];
        return 0;
    }

    public static long doubleRound(double[] a, double[] b, int n, int k) {
        for (int i = 0; i < n; i++) a[i] = Math.sqrt(b[i]) + Math.floor(a[i]) - Math.rint(b[i + 1]);
        return 0;
    }

    public static long doubleToInt(int[] a, double[] b, int n, int k) {
        for (int i = 0; i < n; i++) a[i] = (int) (b[i] * a[i]);
        return 0;
    }

    public static long doubleSum(double[] a, double[] b, int n, int k) {
        double s = 0;
        for (int i = 0; i < n; i++) s += a[i] * (b[i] == b[i] ? 1 : 0);
        long r = Double.doubleToLongBits(s);
        return r;
    }

    public static long doubleMax(double[] a, double[] b, int n, int k) {
        double s = -0.0;
        for (int i = 0; i < n; i++) s = Math.max(s, a[i] - b[i + 1]);
        long r = Double.doubleToLongBits(s);
        return r;
    }

    static Object randomArray(Class<?> type, Random random) {
        Object array = Array.newInstance(type.componentType(), SIZE);
        for (int i = 0; i < SIZE; i++) {
            double real = i > 60 && i % 7 == 0 ? ODD[random.nextInt(ODD.length)] : random.nextGaussian() * 100;
            switch (array) {
                case byte[] a -> a[i] = (byte) (i % 9 == 0 ? -128 : random.nextInt());
                case char[] a -> a[i] = (char) random.nextInt();
                case short[] a -> a[i] = (short) random.nextInt();
                case int[] a -> a[i] = i == 90 ? Integer.MIN_VALUE : random.nextInt();
                case long[] a -> a[i] = random.nextLong();
                case float[] a -> a[i] = (float) real;
                default -> ((double[]) array)[i] = real;
            }
        }
        return array;
    }

    static Object copy(Object array) {
        Object copy = Array.newInstance(array.getClass().componentType(), SIZE);
        System.arraycopy(array, 0, copy, 0, SIZE);
        return copy;
    }

    static long outcome(Method loop, Object first, Object second, int n, int k) throws IllegalAccessException {
        Object a = copy(first), result;
        try {
            result = loop.invoke(null, a, Objects.requireNonNullElse(second, a), n, k);
        } catch (java.lang.reflect.InvocationTargetException thrown) {
            result = thrown.getCause().getClass().getName();
        }
        return Arrays.deepHashCode(new Object[] {a, result});
    }

    public static void main(String[] args) throws Exception {
        Method[] loops = VectorLoops.class.getMethods();
        Arrays.sort(loops, Comparator.comparing(Method::getName));
        for (Method loop : loops) {
            if (loop.getParameterCount() != 4) continue;
            Random random = new Random(5);
            Object a = randomArray(loop.getParameterTypes()[0], random), b = randomArray(loop.getParameterTypes()[1], random);
            long hash = 0;
            for (int round = 0; round < 2; round++) {
                for (int i = 0; i < 100; i++) hash = hash * 31 + outcome(loop, a, b, 170, i % 9);
                for (int n = 0; n < 150; n++) hash = hash * 31 + outcome(loop, a, b, n, 3);
                for (int k = 0; k < 30 && a.getClass() == b.getClass(); k++) hash = hash * 31 + outcome(loop, a, null, 160 + k % 7, k);
                for (int n = SIZE - 9; n < SIZE + 2; n++) hash = hash * 31 + outcome(loop, a, b, n, 8);
            }
            System.out.println(loop.getName() + " " + hash);
        }
    }
}
