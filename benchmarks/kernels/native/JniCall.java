/** A million calls of a native method. */
public class JniCall implements Kernel {
    static {
        System.loadLibrary("calls");
    }

    private static native int add(int a, int b);

    public long round() {
        int sum = 0;
        for (int i = 0; i < 1_000_000; i++) sum = add(sum, i);
        return sum;
    }
}
