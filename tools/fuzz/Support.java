import java.util.Arrays;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;

/**
 * Runs a random program in phases and digests all that it does. The first phase has calm inputs, on which the compiler
 * builds its bets. Each later one adds surprises that break some of them.
 */
public abstract class Support extends Parts implements Supplier<String> {
    private enum Surprise { FLAG, EDGES, ALIASES, OFFSET, SHORT, LONG, NULLS, CLASSES, WIDE_TEXT }

    private static final int PHASES = 5;
    /** A round ends after this many exceptions, as they are slow. */
    private static final int MAX_THROWN = 6;
    private static final String[] TEXTS = {"Aa and BB", "seventeen letters", " a longer text, with more than 32 bytes ", "caf\u00e9", "\u03b1\u03b2 e a\ud83d\ude00", "Aa"};

    int n, m, k, off, fi;
    short fs;
    float f;
    boolean p;
    int[] ia, ib;
    long[] la, lb;
    byte[] ba, bb;
    short[] sa, sb;
    char[] ca, cb;
    float[] fa, fb;
    double[] da, db;
    int[][] grid;
    Object[] oa;
    Node[] na;
    Node first, second;
    Shape figure;
    Shape[] shapes;
    Object thing;
    Op function;
    String word, other;
    final AtomicInteger tally = new AtomicInteger();

    private final int rounds, calls;
    private long state, hash;
    private int surprises, present;

    Support(long seed, int rounds, int calls) {
        state = seed;
        this.rounds = rounds;
        this.calls = calls;
    }

    abstract long test(int x, int y, long w, double d, boolean p);

    /** Mixes in the arrays that the program names. To go through them all would take most of the time. */
    abstract void digestArrays();

    /** The digest of each phase. */
    @Override
    public String get() {
        StringBuilder digests = new StringBuilder();
        int size = below(3) == 0 ? 80 : 30;
        for (int phase = 0; phase < PHASES; phase++) {
            for (int round = 0; round < rounds; round++) {
                // Some calm rounds come first, in which discarded code is replaced.
                present = round < rounds / 3 ? 0 : rounds == 1 ? surprises : surprises & (below(1 << 16) | below(1 << 16));
                prepareArrays(size);
                prepareObjects();
                callTest();
                digestState();
            }
            digests.append(' ').append(Long.toHexString(hash));
            surprises |= 1 << below(Surprise.values().length) | 1 << below(Surprise.values().length) | below(2);
        }
        return digests.toString();
    }

    private void callTest() {
        boolean edges = has(Surprise.EDGES), flag = has(Surprise.FLAG);
        for (int call = 0, thrown = 0; call < calls && thrown < MAX_THROWN; call++) {
            int bits = below(1 << 30), x = bits & 63, y = bits >> 6 & 63;
            long w = bits >> 3;
            double d = (bits >> 12 & 255) / 8.0 - 9;
            if (edges) {
                y = Values.EDGE_INTS[below(Values.COUNT)];
                w = Values.EDGE_LONGS[below(Values.COUNT)];
                d = Values.EDGE_DOUBLES[below(Values.COUNT)];
            }
            f = (float) d * 3;
            p = flag && (bits >> 20 & 3) > 0;
            try {
                mix(test(x, y, w, d, p));
            } catch (RuntimeException exception) {
                mix(digest(exception));
                if (thrown++ == 0) {
                    digestTrace(exception);
                }
            }
        }
    }

    private void digestTrace(RuntimeException exception) {
        if (exception instanceof IndexOutOfBoundsException) {
            mix(String.valueOf(exception.getMessage()).hashCode());
        }
        for (StackTraceElement frame : exception.getStackTrace()) {
            mix(frame.getClassName().startsWith("Program") ? frame.getLineNumber() : 0);
        }
    }

    private void prepareArrays(int size) {
        m = 4 + below(4);
        n = m + below(has(Surprise.LONG) ? 140 : size);
        k = has(Surprise.FLAG) ? below(m + 2) : -1;
        off = has(Surprise.OFFSET) ? below(9) - 2 : 0;
        Values values = has(Surprise.EDGES) ? Values.EDGE : Values.CALM;
        int start = below(64), end = start + n + 4, otherStart = below(64);
        int otherEnd = otherStart + (has(Surprise.SHORT) ? below(n + 4) : n + 4 + below(3));
        ia = Arrays.copyOfRange(values.ints, start, end);
        la = Arrays.copyOfRange(values.longs, start, end);
        ba = Arrays.copyOfRange(values.bytes, start, end);
        sa = Arrays.copyOfRange(values.shorts, start, end);
        ca = Arrays.copyOfRange(values.chars, start, end);
        fa = Arrays.copyOfRange(values.floats, start, end);
        da = Arrays.copyOfRange(values.doubles, start, end);
        boolean aliases = has(Surprise.ALIASES);
        ib = aliases ? ia : Arrays.copyOfRange(values.ints, otherStart, otherEnd);
        lb = aliases ? la : Arrays.copyOfRange(values.longs, otherStart, otherEnd);
        bb = aliases ? ba : Arrays.copyOfRange(values.bytes, otherStart, otherEnd);
        sb = aliases ? sa : Arrays.copyOfRange(values.shorts, otherStart, otherEnd);
        cb = aliases ? ca : Arrays.copyOfRange(values.chars, otherStart, otherEnd);
        fb = aliases ? fa : Arrays.copyOfRange(values.floats, otherStart, otherEnd);
        db = aliases ? da : Arrays.copyOfRange(values.doubles, otherStart, otherEnd);
        grid = new int[][] {ia.clone(), ia.clone(), aliases ? ia : ia.clone(), ib.clone()};
    }

    private void prepareObjects() {
        boolean classes = has(Surprise.CLASSES);
        first = new Node(below(100), new Node(5));
        second = has(Surprise.ALIASES) ? first : classes ? new Heavy(below(9), 77) : new Node(-below(100), first);
        heldNode = new Node(2);
        held = thing = classes ? anyObject() : second;
        na = new Node[n + 4];
        Arrays.fill(na, first);
        na[1] = na[n - 1] = second;
        oa = classes && below(3) == 0 ? na : Arrays.copyOf(na, na.length, Object[].class);
        figure = classes ? anyShape() : new Square(below(9));
        shapes = new Shape[] {figure, new Square(2), classes ? anyShape() : figure, classes ? anyShape() : figure};
        function = classes ? new Chain(figure, anyShape()) : new Adder(below(9));
        word = TEXTS[below(has(Surprise.WIDE_TEXT) ? TEXTS.length : 3)];
        other = new String(TEXTS[below(has(Surprise.WIDE_TEXT) ? TEXTS.length : 3)].toCharArray());
        sd = 0;
        switch (has(Surprise.NULLS) ? below(8) : -1) {
            case 0 -> { ib = null; lb = null; bb = null; sb = null; cb = null; fb = null; db = null; }
            case 1 -> second = null;
            case 2 -> thing = first.next = null;
            case 3 -> { figure = null; other = null; }
            case 4 -> { function = null; grid[2] = null; }
            case 5 -> oa[below(m)] = na[below(m)] = null;
            default -> {}
        }
    }

    private Shape anyShape() {
        return switch (below(7)) {
            case 0, 1 -> new Circle(below(9));
            case 2, 3 -> new Cube(below(9));
            case 4 -> opaqueNewShape(below(9));
            default -> new Square(below(9));
        };
    }

    private Object anyObject() {
        Object[] choices = {below(300), "text", new Pair(1, 2), anyShape(), new int[3], new Node[1], new Shape[0], 2.5, second};
        return choices[below(choices.length)];
    }

    private void digestState() {
        digestArrays();
        for (int index = 0; index < m; index++) {
            mix(digest(oa[index]) + 3 * digest(na[index]));
        }
        mix(si + 3 * sl + 5 * digest(sd) + 7L * vi + 11 * vl + 13L * fi + 17L * fs + 19 * trail + 23L * tally.get());
        mix(opaqueHolds(this));
        for (Object root : new Object[] {first, second, heldNode, held}) {
            digestGraph(root, 3);
        }
    }

    private void digestGraph(Object value, int depth) {
        mix(digest(value));
        if (value instanceof Node node && depth > 0) {
            mix(node.b + 3L * node.c + 5L * node.v + 7 * digest(node.d) + 11 * digest(node.z) + 13 * digest(node.cell));
            mix(opaqueHolds(node) + (node.next == node ? 2 : 0) + (node == heldNode ? 4 : 0) + (node.any == held ? 8 : 0));
            digestGraph(node.next, depth - 1);
            digestGraph(node.any, depth - 1);
        } else if (value instanceof Object[] row && row.length > 0 && depth > 0) {
            digestGraph(row[0], depth - 1);
            digestGraph(row[row.length - 1], depth - 1);
        }
    }

    private boolean has(Surprise surprise) {
        return (present >> surprise.ordinal() & 1) != 0;
    }

    void mix(long value) {
        hash = Long.rotateLeft((hash ^ value) * 0x9e3779b97f4a7c15L, 23);
    }

    private int below(int limit) {
        state = (state ^ state >>> 29) * 0x9e3779b97f4a7c15L + 1;
        return (int) (state >>> 33) % limit;
    }
}
