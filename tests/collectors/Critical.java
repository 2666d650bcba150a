import java.lang.ref.WeakReference;
import java.util.Arrays;

/** One thread blocks inside a critical region until the other has stopped the world, allocated and asked to collect. */
public class Critical {
    static Object kept;

    static native void fillWhenReleased(int[] array);

    static native void awaitHeld();

    static native void release();

    public static void main(String[] args) throws Exception {
        System.loadLibrary("Critical");
        int[] array = new int[4];
        Thread holder = Thread.ofPlatform().start(() -> fillWhenReleased(array));
        awaitHeld();
        var weak = new WeakReference<>(new Object());
        System.out.println(Thread.getAllStackTraces().get(holder)[0].getMethodName());
        for (int i = 0; i < 60_000; i++) kept = new byte[1000];
        System.gc();
        release();
        holder.join();
        System.out.println(Arrays.toString(array) + " " + weak.get());
    }
}
