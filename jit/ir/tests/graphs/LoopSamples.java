/** Each test method shows one pass over hot loops. */
class LoopSamples {
    record Total(int sum) {}

    static Total testPeelingForObjects(Total total, int limit) {
        for (int i = 0; i != limit; i += 2) total = new Total(total.sum() + i);
        return total;
    }

    static int testFlattening(int x) {
        for (int i = 0; i < 3; i++) x = x * x + i;
        return x;
    }

    static int testCollapsing(int x, int n) {
        for (int i = 0; i < n; i++) x += 3;
        return x;
    }

    static int testDescendingChecks(int[] a, int n, int stride) {
        int hash = 0;
        for (int i = n; i > 0; i -= 2) hash = hash(hash) + a[i] + a[i * stride];
        return hash;
    }

    static native int hash(int x);

    static int testUnswitching(int x, boolean flag) {
        while (x > 1) x = flag ? x >> 1 : x / 3;
        return x;
    }

    static int testRotation(int x) {
        while (x > 1) x >>= 1;
        return x;
    }

    static int testUnrolling(int[] a) {
        int hash = 0;
        for (int i = 0; i < a.length; i++) hash = hash * 31 + (a[i] ^ hash >> 3) / 5;
        return hash;
    }

    static void testCarriedElement(double[] a) {
        for (int i = 1; i < a.length; i++) a[i] += a[i - 1];
    }

    static void testVectorMap(short[] to, int[] from, int k) {
        for (int i = 0; i < to.length; i++) to[i] = (short) Math.min(from[i] * k + i, 999);
    }

    /** The mock has seen a guard fail before this loop. */
    static int testPeeling(int x, int[] a) {
        while (x > 1) x -= a.length;
        return x;
    }

    static void testMergedBytes(byte[] b, int i) {
        int n = b[i] << 24 | (b[i + 1] & 255) << 16 | (b[i + 2] & 255) << 8 | b[i + 3] & 255;
        b[i] = (byte) n;
        b[i + 1] = (byte) (n >> 8);
    }

    static int testMergedChecks(int[] a, int i) {
        return a[i + 1] + a[i] + a[i + 3] + a[i + 2];
    }
}
