/** Native methods on each side of the counts of arguments at which they are passed differently. */
public class JniShapes {
    static native long two(long a, Object b);
    native long four(int a, Object b, long c, Object d);
    static native long five(long a, byte b, Object c, long d, int e);
    native long eight(long a, int b, long c, Object d, short e, Object f, char g, long h);
    static native long nine(long a, int b, long c, Object d, short e, Object f, char g, long h, Object i);
    static native int scaled(float a, int b);
    native float blended(double a, float b, double c);
    static native long fourMixed(float a, long b, double c, Object d, int e, float f, long g);
    static native double fourMixedToDouble(long a, float b, Object c, int d);
    native long eightMixed(long a, double b, int c, int d, int e, float f, Object g, int h, int i, double j, long k);
    static native double sixMixedToDouble(int a, int b, int c, int d, float e, Object f, long g);
    static native double fourFloats(float a, double b, float c, double d);
    /** Returns with local frames still pushed. */
    static native Object untidy(Object a);

    public static void main(String[] args) {
        System.loadLibrary("JniShapes");
        var it = new JniShapes();
        Object three = new int[3];
        System.out.println(two(1L << 40, three) + " " + it.four(-1, null, 2, three) + " " + five(1, (byte) -2, three, 4, 5));
        System.out.println(it.eight(1, 2, 3, null, (short) -5, three, '\uffff', 8));
        System.out.println(nine(1, 2, 3, three, (short) -5, null, '\uffff', 8, three));
        System.out.println(scaled(2.5f, 4) + " " + it.blended(1, 2, 3) + " " + fourMixed(1, 2, 4, three, 5, 6, 7));
        System.out.println(fourMixedToDouble(1, 2, three, 4) + " " + it.eightMixed(1, 2, 4, 5, 6, 7, three, 8, 9, 1, 2));
        System.out.println(sixMixedToDouble(1, 2, 4, 5, 6, three, 7) + " " + fourFloats(1, 2, 3, 4));
        for (int i = 0; i < 1000; i++) if (untidy(three) != three) throw new AssertionError();
    }
}
