/** Each test method shows one optimisation. */
class Samples {
    record Point(int x, int y) {}

    int count;
    int[] data;

    static int testFolding(int a) {
        int unit = 6 * 7 - 41;
        return (a + 1 + 2) * unit * 8 + (a << 5 | a >>> 27);
    }

    int testLoadElimination(Samples other) {
        count = 5;
        return count + other.data.length + other.data[0] + other.data[0];
    }

    static int testRangeChecks(int[] from, int[] to) {
        int sum = 0;
        for (int i = 0; i < from.length; i++) sum += from[i] * to[i + 1];
        return sum;
    }

    int testHoisting(int limit) {
        int sum = 0;
        for (int i = 0; i != limit; i++) sum ^= data[count];
        return sum;
    }

    static int testScalarReplacement(int a, int[] array) {
        Point point = new Point(a, 2);
        return array[0] + point.x() * point.y();
    }

    static Object escaped;

    static int testPartialEscape(int a) {
        Point point = new Point(a, 2);
        if (a < 0) {
            escaped = new Object[] {point};
            return 0;
        }
        return point.x();
    }

    static int testCarriedObjects(int limit) {
        Point point = new Point(0, 1);
        Long sum = 0L;
        while (point.x() != limit) {
            point = new Point(point.y(), point.x() + point.y());
            sum += point.x();
        }
        return sum.intValue();
    }

    static int testObjectOrNull(int a, int[] array) {
        Point point = a < 0 ? null : new Point(a, a);
        int first = array[0];
        return point == null ? first : point.y();
    }

    static int testElidedLock(int[] array) {
        Object[] self = new Object[1];
        self[0] = self;
        synchronized (self) {
            return array.length;
        }
    }

    static int testBestSoFar(int limit) {
        Point best = null;
        for (int i = 0; i != limit; i += 2) {
            if (best == null || i > best.y()) best = new Point(i, i * i);
        }
        return best == null ? 0 : best.x();
    }

    synchronized int step(int[] array) {
        return count += array.length;
    }

    synchronized void reset() {
        count = 0;
    }

    synchronized int testNestedLock(int[] array) {
        return step(array);
    }

    void testCoarsening() {
        reset();
        reset();
    }

    void testForwarding(int limit) {
        for (int i = 0; i != limit; i += 2) count += i;
    }

    void testNeedlessStores(int length) {
        int[] fresh = new int[length];
        fresh[0] = 0;
        count = 1;
        data = fresh;
        count = 2;
    }

    static int testSplitGuard(Object object, int[] array) {
        return 7 / (object == null ? 0 : array.length);
    }

    static boolean isText(Object object) {
        return object instanceof String || object instanceof StringBuilder;
    }

    static int testThreading(Object object) {
        if (object instanceof Point point) return point.x();
        return isText(object) ? 1 : 2;
    }

    synchronized int locked(RuntimeException problem) {
        if (count == 0) throw problem;
        return count;
    }

    int testHandlers(RuntimeException problem) {
        try {
            return locked(problem);
        } catch (IllegalStateException caught) {
            return -1;
        }
    }
}
