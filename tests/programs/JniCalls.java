/** Linking native methods, and calls and fields of every type in both directions. */
public class JniCalls {
    interface Greeter {
        default String greet() { return "default"; }
        String name();
    }

    static class Base implements Greeter {
        boolean Z; byte B; char C; short S; int I; long J; float F; double D; Object L;
        static boolean sZ; static byte sB; static char sC; static short sS; static int sI;
        static long sJ; static float sF; static double sD; static Object sL;

        Base() {}
        Base(float f, long j, String l) { F = f; J = j; L = l; }

        boolean m(boolean v) { return v; }
        byte m(byte v) { return v; }
        char m(char v) { return v; }
        short m(short v) { return v; }
        int m(int v) { return v; }
        long m(long v) { return v; }
        float m(float v) { return v; }
        double m(double v) { return v; }
        static boolean s(boolean v) { return !v; }
        static byte s(byte v) { return (byte) (v * 2); }
        static char s(char v) { return (char) (v * 2); }
        static short s(short v) { return (short) (v * 2); }
        static int s(int v) { return v * 2; }
        static long s(long v) { return v * 2; }
        static float s(float v) { return v * 2; }
        static double s(double v) { return v * 2; }
        public String name() { return "base"; }
        private String secret() { return "private base"; }
        void fail() { throw new IllegalStateException("from Java"); }
        @Override public String toString() {
            return "" + Z + B + (int) C + S + I + J + F + D + L + sZ + sB + (int) sC + sS + sI + sJ + sF + sD + sL;
        }
    }

    static class Derived extends Base {
        @Override boolean m(boolean v) { return !v; }
        @Override byte m(byte v) { return (byte) (v + 1); }
        @Override char m(char v) { return (char) (v + 1); }
        @Override short m(short v) { return (short) (v + 1); }
        @Override int m(int v) { return v + 1; }
        @Override long m(long v) { return v + 1; }
        @Override float m(float v) { return v + 1; }
        @Override double m(double v) { return v + 1; }
        @Override public String name() { return "derived"; }
        String secret() { return "derived secret"; }
    }

    static void many(byte a, float b, long c, double d, Object e, char f, float g, float h, int i, double j, short k,
            double l, float m, double n, boolean o, float p, double q, Object r) {
        System.out.println(java.util.Arrays.asList(a, b, c, d, e, (int) f, g, h, i, j, k, l, m, n, o, p, q, r));
    }

    static native void forward(byte a, float b, long c, double d, Object e, char f, float g, float h, int i, double j,
            short k, double l, float m, double n, boolean o, float p, double q, Object r);
    static native void calls(Base object);
    static native void fields(Base object);
    static native void lookups(Base object);
    static native boolean wideBoolean(int bits);
    static native byte wideByte(int bits);
    static native char wideChar(int bits);
    static native short wideShort(int bits);
    static native float overloaded(float v);
    static native double overloaded(double[] v, String s);
    static native int under_score$é();
    static native int registered();
    static native void register(boolean on);
    static native void missing(int[] a, String b);
    synchronized native boolean locked();
    static native int recurse(int depth);

    static int recurseInJava(int depth) { return depth == 0 ? 0 : recurse(depth - 1) + 1; }

    public static void main(String[] arguments) {
        System.loadLibrary("JniCalls");
        forward((byte) -1, 2.5f, 1L << 40, -4.5, "five", '\uffff', 7, 8, -9, 10, (short) -11, 12, 13, 14, true, 16, 17, null);
        calls(new Derived());
        fields(new Derived());
        lookups(new Derived());
        for (int bits : new int[] {0x100, 0x102, 0x7f8080}) {
            System.out.println(wideBoolean(bits) + " " + wideByte(bits) + " " + (int) wideChar(bits) + " " + wideShort(bits));
        }
        System.out.println(overloaded(1.5f) + " " + overloaded(new double[3], null) + " " + under_score$é());
        System.out.println(new JniCalls().locked() + " " + recurse(50));
        System.out.println(registered());
        register(true);
        System.out.println(registered());
        register(false);
        System.out.println(registered());
        try {
            missing(null, null);
        } catch (UnsatisfiedLinkError error) {
            System.out.println(error);
        }
        try {
            recurse(Integer.MAX_VALUE);
        } catch (StackOverflowError error) {
            System.out.println("overflow");
        }
    }
}
