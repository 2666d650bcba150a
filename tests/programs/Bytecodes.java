import java.util.function.*;

/** The edge cases of the instructions that javac emits. Each group prints its values or a digest of them. */
public class Bytecodes {
    static final int[] INTS = {0, 1, -1, 2, 31, 32, 33, 63, 64, -7, 127, 128, 255, 32767, -32768, 65536, Integer.MAX_VALUE, Integer.MIN_VALUE};
    static final long[] LONGS = {0, 1, -1, 63, 64, -7, 32767, 32768, 1L << 31, 1L << 32, -(1L << 32), (1L << 53) + 1, Long.MAX_VALUE, Long.MIN_VALUE};
    static final double[] DOUBLES = {0.0, -0.0, 1, -1, 0.5, -2.5, 1e10, -1e19, 2147483647.5, 1e300, Double.MIN_VALUE, Float.MIN_VALUE,
        Double.NaN, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY};

    static long digest;

    static void add(long value) { digest = digest * 1000003 + value; }
    static void add(double value) { add(Double.doubleToLongBits(value)); }
    static void add(float value) { add(Float.floatToIntBits(value)); }
    static void add(boolean value) { add(value ? 1 : 2); }

    static void report(String group) {
        System.out.println(group + " " + digest);
        digest = 0;
    }

    static void attempt(Runnable action) {
        try {
            action.run();
            System.out.println("completed");
        } catch (RuntimeException | LinkageError e) {
            System.out.println(e + " at line " + e.getStackTrace()[0].getLineNumber());
        }
    }

    static void ints(int a, int b) {
        add(a + b); add(a - b); add(a * b); add(a & b); add(a | b); add(a ^ b); add(a << b); add(a >> b); add(a >>> b); add(-a);
        if (b != 0) { add(a / b); add(a % b); add(100 / b); add(100 % b); }
        add(a + 70000); add(5 - a); add(a - 5); add(-3 * a); add(a / -1); add(a % -1); add(a / 7); add(a % 7); add(1 << a); add(a >>> 33);
        add(a == b); add(a != b); add(a < b); add(a <= b); add(a > b); add(a >= b);
        add(a == -1); add(a < 32767); add(a <= -32768); add(a > 65536); add(0 < a); add(a >= 0);
        add((byte) a); add((char) a); add((short) a); add((long) a); add((float) a); add((double) a);
        add(a++ + a++ * --a); a += 40000; b -= 200; add(a - (a = b) + a);
    }

    static void longs(long a, long b) {
        add(a + b); add(a - b); add(a * b); add(a & b); add(a | b); add(a ^ b); add(a << b); add(a >> b); add(a >>> b); add(-a);
        if (b != 0) { add(a / b); add(a % b); }
        add(a + -1L); add(a & 0xffffffffL); add(a & -256L); add(a * (1L << 40)); add(a / -1L); add(a % -1L); add(a << 65); add(1L << a);
        add(a == b); add(a != b); add(a < b); add(a <= b); add(a > b); add(a >= b);
        add(a == 0); add(a < -1); add(a >= 32768); add(a > 1L << 32); add(0 <= a);
        add((int) a); add((float) a); add((double) a); add((int) a == 0); add((long) (int) a);
    }

    static void doubles(double a, double b) {
        add(a + b); add(a - b); add(a * b); add(a / b); add(a % b); add(-a); add(a * 0.0); add(1.0 - a);
        add(a == b); add(a != b); add(a < b); add(a <= b); add(a > b); add(a >= b); add(!(a < b)); add(!(a >= b)); add(a > 0);
        add((int) a); add((long) a); add((float) a); add((byte) a); add((char) a);
    }

    static void floats(float a, float b) {
        add(a + b); add(a - b); add(a * b); add(a / b); add(a % b); add(-a); add(a * -2f);
        add(a == b); add(a != b); add(a < b); add(a <= b); add(a > b); add(a >= b); add(!(a <= b)); add(!(a > b)); add(a < 0);
        add((int) a); add((long) a); add((double) a);
    }

    static int dense(int key) {
        return switch (key) { case -1 -> 10; case 0 -> 11; case 1 -> 12; case 2 -> 13; default -> 14; };
    }

    static int atTheTop(int key) {
        return switch (key) { case Integer.MAX_VALUE - 2 -> 1; case Integer.MAX_VALUE - 1 -> 2; case Integer.MAX_VALUE -> 3; default -> 4; };
    }

    static int sparse(int key) {
        return switch (key) { case Integer.MIN_VALUE -> 1; case -7 -> 2; case 33 -> 3; case 32767 -> 4; case Integer.MAX_VALUE -> 5; default -> 6; };
    }

    static class Fields {
        boolean z; byte b; char c; short s; int i; long j; float f; double d; Object o;
        volatile boolean vz; volatile byte vb; volatile char vc; volatile short vs; volatile int vi;
        volatile long vj; volatile float vf; volatile double vd; volatile Object vo;
        static boolean sz; static byte sb; static char sc; static short ss; static int si; static long sj; static double sd;
        static volatile byte svb; static volatile long svj; static volatile float svf; static volatile Object svo;
    }

    static void fields(long value) {
        Fields x = new Fields();
        x.z = x.vz = Fields.sz = value < 0;
        x.b = x.vb = Fields.sb = Fields.svb = (byte) value;
        x.c = x.vc = Fields.sc = (char) value;
        x.s = x.vs = Fields.ss = (short) value;
        x.i = x.vi = Fields.si = (int) value;
        x.j = x.vj = Fields.sj = Fields.svj = value;
        x.f = x.vf = Fields.svf = value;
        x.d = x.vd = Fields.sd = value;
        x.o = x.vo = Fields.svo = x;
        add(x.z & x.vz & Fields.sz); add(x.b++ + x.vb + Fields.sb + Fields.svb); add(++x.c + x.vc + Fields.sc); add(x.s-- + x.vs + Fields.ss);
        add(x.i++ + x.vi + Fields.si--); add(x.j++ + ++x.vj + Fields.sj++ + Fields.svj); add(x.f + x.vf + Fields.svf); add(x.d++ + x.vd + Fields.sd);
        add(x.o == x.vo && x.o == Fields.svo); add(x.b + x.c + x.s + x.i + x.j + x.d);
    }

    static void arrays(long value) {
        boolean[] z = {false, value > 0}; byte[] b = {1, (byte) value}; char[] c = {1, (char) value}; short[] s = {1, (short) value};
        int[] i = {1, (int) value}; long[] j = {1, value}; float[] f = {1, value}; double[] d = {1, value};
        int at = 0;
        add(z[1]); add(b[1]++); add(++c[1]); add(s[1] += 3); add(i[at++] = i[at]--); add(j[at] = j[at]++ + j[--at]); add(f[1] *= 2); add(d[1]++);
        add(b[0] + b[1] + c[1] + s[1] + i[0] + i[1] + j[0] + j[1] + f[1] + d[1]);
    }

    interface Named { default String name() { return secret(); } private String secret() { return "named"; } }
    interface Shape extends Named { long mix(int a, long b, double c, Object d, float e); }
    static abstract class Base implements Shape { public long mix(int a, long b, double c, Object d, float e) { return a + b + (long) c + d.hashCode() + (long) e; } }
    static class First extends Base { }
    static class Second extends Base { public String name() { return "second " + super.name(); } }
    static final class Third extends Base { public long mix(int a, long b, double c, Object d, float e) { return -super.mix(a, b, c, d, e); } }

    static long five(int a, int b, int c, int d, int e) { return (((a * 10L + b) * 10 + c) * 10 + d) * 10 + e; }
    static long straddling(int a, int b, int c, int d, long e) { return five(a, b, c, d, 0) + e; }
    static String many(int a, long b, Object c, double d, int e, float f, Object g, long h, byte i, Object j) { return "" + a + b + c + d + e + f + g + h + i + j; }

    static void calls() {
        for (Shape shape : new Shape[] {new First(), new Second(), new Third(), new First()}) {
            Base base = (Base) shape;
            System.out.println(shape.name() + " " + base.name() + " " + shape.mix(1, 1L << 40, 3.5, "d", 5f) + " " + base.mix(1, 2, 3, 4, 5) + " " + shape.equals(base));
        }
        System.out.println(five(1, 2, 3, 4, 5) + " " + straddling(1, 2, 3, 4, 1L << 40) + " " + many(1, 2, "c", 4, 5, 6, null, 8, (byte) -9, 'j'));
        int a = 1, b = 2, c = 3, d = 4, e = 5;
        LongSupplier four = () -> five(a, b, c, d, 0);
        System.out.println(four.getAsLong() + " " + capture(a, b, c, d, e).getAsLong());
    }

    static LongSupplier capture(int a, int b, int c, int d, int e) { return () -> five(a, b, c, d, e); }

    static class Table {
        static final int[] SQUARES = new int[100];
        static int instances;
        static { for (int i = 0; i < 100; i++) fill(i); }
        static void fill(int i) { SQUARES[i] = i * i; new Table(); }
        Table() { instances++; }
    }

    static class Broken {
        static int value;
        static { Peek.read(); if (value == 0) throw new IllegalStateException("broken"); }
    }

    static class Peek { static int read() { return Broken.value; } }

    static void types() {
        Object[] samples = {null, "s", new First(), new int[0], new int[0][], new String[0], new Shape[0], new Third[0][0], new Object()};
        for (Object o : samples) {
            add(o instanceof Object); add(o instanceof Named); add(o instanceof Base); add(o instanceof Third); add(o instanceof Object[]);
            add(o instanceof Named[]); add(o instanceof Named[][]); add(o instanceof Cloneable); add(o instanceof Cloneable[]); add(o instanceof int[]);
            for (Object[] array : new Object[][] {new Object[1], new Named[1], new Base[1], new Named[1][], new Object[1][], new Cloneable[1]}) {
                try { array[0] = o; add(array[0] == o); } catch (ArrayStoreException e) { add(e.getMessage().hashCode()); }
            }
            try { add(((Named[]) o) == null); } catch (ClassCastException e) { add(7); }
        }
        report("types");
    }

    static synchronized int nested(int depth, Object lock) {
        synchronized (lock) {
            try {
                return depth == 0 ? 1 / depth : nested(depth - 1, depth % 3 == 0 ? new Object() : lock);
            } finally {
                add(Thread.holdsLock(lock));
            }
        }
    }

    static void faults() {
        int zero = INTS[0];
        int[] none = zero == 0 ? null : INTS;
        attempt(() -> add(1 / zero)); attempt(() -> add(1L % zero)); attempt(() -> add(INTS[-1])); attempt(() -> LONGS[14] = 1);
        attempt(() -> add(none.length)); attempt(() -> none[0] = 1); attempt(() -> { throw null; });
        attempt(() -> { synchronized (none) { add(1); } });
        attempt(() -> add(new byte[zero - 1].length)); attempt(() -> add(new String[2][zero - 3].length)); attempt(() -> add(new int[0][-1].length));
        attempt(() -> add(((String) (Object) INTS).length()));
        attempt(() -> ((Object[]) new String[1])[1] = 1); attempt(() -> ((Object[]) new String[1])[0] = 1);
        attempt(() -> nested(50, new Object()));
        System.out.println(Thread.holdsLock(Bytecodes.class) + " " + java.util.Arrays.deepToString(new long[2][1][2]) + java.util.Arrays.deepToString(new int[2][1][]));
        for (int round = 0; round < 2; round++) {
            try { Peek.read(); } catch (LinkageError e) { System.out.println(e.getClass().getName()); }
        }
    }

    public static void main(String[] args) {
        for (int a : INTS) for (int b : INTS) ints(a, b);
        report("int");
        for (long a : LONGS) for (long b : LONGS) longs(a, b);
        report("long");
        for (double a : DOUBLES) for (double b : DOUBLES) doubles(a, b);
        report("double");
        for (double a : DOUBLES) for (double b : DOUBLES) floats((float) a, (float) b);
        report("float");
        for (int key : INTS) { add(dense(key)); add(atTheTop(key)); add(sparse(key)); }
        report("switch");
        for (long value : LONGS) fields(value);
        report("fields");
        for (long value : LONGS) arrays(value);
        report("arrays");
        calls();
        types();
        Table.fill(3);
        System.out.println(Table.SQUARES[99] + " " + Table.instances);
        faults();
        report("locks");
    }
}
