import java.lang.constant.Constable;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.invoke.MutableCallSite;
import java.lang.invoke.VarHandle;
import java.math.BigInteger;
import java.nio.ByteOrder;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.util.Iterator;
import java.util.zip.CRC32;

/**
 * The classes and methods that a random program uses. Each program loads its own copy, so their profiles are its own
 * and subclasses arrive while it runs. A method whose name starts with {@code opaque} is never inlined.
 */
abstract class Parts {
    static final Charset LATIN_1 = StandardCharsets.ISO_8859_1, UTF_8 = StandardCharsets.UTF_8;
    static final Pair ORIGIN = new Pair(3, -4);
    static final int[] TABLE = {5, -1, 1 << 20, 0};
    static final Failure READY = new Failure(1, null);

    static int si;
    static long sl, trail;
    static double sd;
    static volatile int vi;
    static volatile long vl;
    static Object held;
    static Node heldNode;

    static class Node implements Cloneable {
        int i;
        long l;
        double d;
        byte b;
        char c;
        boolean z;
        volatile int v;
        Node next;
        Object any;
        int[] cell;

        Node() {}
        Node(int i) { this.i = i; }
        Node(int i, Node next) { this.i = i; this.next = next; }

        Node follow() { return next == null ? this : next; }
        int[] cellOr(int[] other) { return cell == null ? other : cell; }
        int bump(int by) { return i += by; }
        int weight() { return i + b; }
        synchronized int lockedAdd(int by) { return i += by; }
        synchronized int lockedWith(Node other, boolean fails) { return other.lockedAdd(i) + check(fails, i); }

        Node copy() {
            try {
                return (Node) clone();
            } catch (CloneNotSupportedException impossible) {
                throw new AssertionError(impossible);
            }
        }
    }

    static final class Heavy extends Node {
        final long extra;

        Heavy(int i, long extra) { super(i); this.extra = l = extra; }

        @Override int weight() { return (int) extra - i; }
    }

    record Pair(int a, long b) {
        Pair plus(Pair other) { return new Pair(a + other.a, b ^ other.b); }
    }

    interface Op {
        int apply(int value);

        default int repeat(int value) { return apply(apply(value)); }
    }

    record Adder(int addend) implements Op {
        public int apply(int value) { return value + addend; }
    }

    /** Never holds another, so that a program cannot build one that takes exponential time. */
    static final class Chain implements Op {
        final Op first, second;

        Chain(Op first, Op second) {
            this.first = first instanceof Chain chain ? chain.second : first;
            this.second = second instanceof Chain chain ? chain.first : second;
        }

        public int apply(int value) { return second.apply(first.apply(value)); }
    }

    abstract static class Shape implements Op {
        final int size;

        Shape(int size) { this.size = size; }

        abstract int area(int scale);
        int sides() { return 4; }
        int rank() { return size & 7; }
        Shape scaled(int by) { return new Square(size * by); }
        void visit(Node node) { node.i += size; }
        public int apply(int value) { return area(value) + 1; }
    }

    static class Square extends Shape {
        Square(int size) { super(size); }

        int area(int scale) { return size * size * scale; }
    }

    static final class Circle extends Shape {
        Circle(int size) { super(size); }

        int area(int scale) { return 3 * size + scale; }
        @Override int sides() { return 0; }
        @Override Shape scaled(int by) { return this; }
    }

    static final class Cube extends Square {
        Cube(int size) { super(size); }

        @Override int area(int scale) { return 6 * super.area(scale); }
        @Override void visit(Node node) { heldNode = node; }
        @Override public int repeat(int value) { return -value; }
    }

    /** Nothing names it where the verifier would load it early. */
    static final class Star extends Square {
        Star(int size) { super(size); }

        static Object make(int size) { return new Star(size); }

        @Override int area(int scale) { return 1000 / scale; }
        @Override int sides() { return 10; }
        @Override int rank() { return si++; }
    }

    sealed interface Term permits Literal, Negation, Colour {}

    record Literal(int value) implements Term {}

    record Negation(Term term) implements Term {}

    enum Colour implements Term {
        RED, GREEN, BLUE, GREY;

        static final Colour[] ALL = values();
    }

    record Range(int end) implements Iterable<Integer> {
        public Iterator<Integer> iterator() {
            return new Iterator<>() {
                int position;

                public boolean hasNext() { return position < end; }
                public Integer next() { return position++ * 50; }
            };
        }
    }

    record Resource(Node node) implements AutoCloseable {
        public void close() { node.l++; }
    }

    static final class Failure extends RuntimeException {
        final int code;
        final transient Node node;

        Failure(int code, Node node) {
            super(null, null, false, (code & 7) == 0);
            this.code = code;
            this.node = node;
        }
    }

    /** Its initialiser changes what compiled code may have loaded already. */
    static final class Later {
        static int value = ++si;
    }

    static final class Handles {
        static final VarHandle FIELD, ELEMENT = MethodHandles.arrayElementVarHandle(int[].class);
        static final VarHandle BYTES = MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.BIG_ENDIAN);

        static {
            try {
                FIELD = MethodHandles.lookup().findVarHandle(Node.class, "i", int.class);
            } catch (ReflectiveOperationException impossible) {
                throw new AssertionError(impossible);
            }
        }
    }

    static final class Sites {
        static final MethodHandle BUMP, REVERSE, COUNT, INVOKER;
        static final MutableCallSite SITE;

        static {
            try {
                MethodType type = MethodType.methodType(int.class, int.class);
                BUMP = MethodHandles.lookup().findVirtual(Node.class, "bump", type);
                REVERSE = MethodHandles.lookup().findStatic(Integer.class, "reverse", type);
                COUNT = MethodHandles.lookup().findStatic(Integer.class, "bitCount", type);
                SITE = new MutableCallSite(REVERSE);
                INVOKER = SITE.dynamicInvoker();
            } catch (ReflectiveOperationException impossible) {
                throw new AssertionError(impossible);
            }
        }
    }

    static int viaHandle(int value, Node node) {
        try {
            return (int) Sites.BUMP.invokeExact(node, value);
        } catch (Throwable thrown) {
            return -1;
        }
    }

    static int viaSite(int value) {
        try {
            return (int) Sites.INVOKER.invokeExact(value);
        } catch (Throwable thrown) {
            throw new AssertionError(thrown);
        }
    }

    static int retarget(int value) {
        Sites.SITE.setTarget(Sites.COUNT);
        return value;
    }

    static int opaque(int value) { return value ^ si++; }
    static void opaqueTouch(Node node) { node.i += 3; heldNode = node; }
    static int opaqueHolds(Object lock) { return Thread.holdsLock(lock) ? 1 : 0; }
    static int opaqueCheck(boolean fails, int value) { return check(fails, value); }
    static long opaqueDigest(Object value) { return digest(value); }
    static Shape opaqueNewShape(int size) { return (Shape) Star.make(size); }
    static synchronized int lockedStatic(int value) { return si += value; }
    static int twice(Op op, int value) { return op.apply(op.apply(value)); }
    static int sum(int depth, Node node) { return depth == 0 ? node.i : node.i + sum(depth - 1, new Node(depth, node)); }
    static boolean sameHash(Object value) { return value.hashCode() == System.identityHashCode(value); }
    static String clip(String text) { return text.length() > 40 ? text.substring(20, 40) : text; }
    static BigInteger big(long value) { return BigInteger.valueOf(value).shiftLeft(70).add(BigInteger.TEN); }

    static int check(boolean fails, int value) {
        if (fails) {
            throw new Failure(value, heldNode);
        }
        return value + 1;
    }

    static Term term(int value, boolean odd) {
        Term literal = new Literal(value);
        return odd ? (value < 9 ? Colour.RED : new Negation(Colour.BLUE)) : (value & 1) == 0 ? literal : new Negation(literal);
    }

    /** Has more arguments than there are registers for. */
    static int many(int a, long b, double c, Node d, int e, float f, long g, int h, Object i, int j) {
        return (int) (a + 3 * b + digest(c) + digest(d) + 5 * e + digest(f) + 7 * g + 11 * h + digest(i) + 13 * j);
    }

    static long checksum(byte[] bytes, int start, int length) {
        CRC32 checksum = new CRC32();
        checksum.update(bytes, start, length);
        return checksum.getValue();
    }

    static long digest(long value) { return value; }
    static long digest(boolean value) { return value ? 1 : 2; }
    static long digest(float value) { return Float.floatToIntBits(value); }
    static long digest(double value) { return Long.rotateLeft(Double.doubleToLongBits(value), 29); }
    static long digest(Node node) { return node == null ? 0 : node.i * 31L + node.l; }
    static long digest(Pair pair) { return pair == null ? 0 : pair.a * 31L + pair.b; }
    static long digest(int[] cell) { return cell == null || cell.length < 2 ? 0 : cell[0] * 31L + cell[1]; }

    static long digest(Object value) {
        if (value instanceof Node node) return digest(node) + 1;
        if (value instanceof Integer box) return box;
        if (value instanceof Pair pair) return digest(pair);
        if (value instanceof Shape shape) return shape.size;
        if (value instanceof int[] cell) return digest(cell);
        if (value instanceof Constable) return value instanceof Enum<?> ? 7 : value.hashCode();
        return value == null ? -1 : value instanceof Op ? -2 : value.getClass().getName().hashCode();
    }
}
