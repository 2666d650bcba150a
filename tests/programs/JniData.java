import java.nio.ByteBuffer;
import java.util.Arrays;

/** Strings, arrays, references, exceptions, buffers and threads through JNI. */
public class JniData {
    static class Defined {
        @Override public String toString() { return "defined by " + getClass().getClassLoader().getName(); }
    }

    static volatile Object garbage;

    static native String strings(String text);
    static native void arrays();
    static native void references();
    static native void exceptions();
    static native ByteBuffer buffers(ByteBuffer direct, ByteBuffer heap);
    static native Object define(ClassLoader loader, byte[] bytes);
    static native void threads(ThreadGroup group, Object lock);
    static native int setLocked(Object lock, boolean locked);
    static native boolean isVirtual(Thread thread);
    static native void addTo(int[] sums, int[] terms);

    static void collect() { System.gc(); }

    static void describeThread() {
        Thread thread = Thread.currentThread();
        System.out.println(thread.getName() + " " + thread.getThreadGroup().getName() + " " + thread.isDaemon());
        garbage = thread;
    }

    public static void main(String[] arguments) throws Exception {
        System.loadLibrary("JniData");
        for (String text : new String[] {"plain", "é\0ÿ!", "€\ud83d\ude00\ud800"}) {
            System.out.println(strings(text).equals(text));
        }
        arrays();
        references();
        try {
            exceptions();
        } catch (IllegalStateException exception) {
            System.out.println(exception + " at " + exception.getStackTrace()[0]);
        }
        ByteBuffer made = buffers(ByteBuffer.allocateDirect(8).put(3, (byte) 42).position(2).slice(), ByteBuffer.allocate(1));
        System.out.println(made + " " + made.get(1));
        try (var input = JniData.class.getResourceAsStream("JniData$Defined.class")) {
            System.out.println(define(new ClassLoader("custom", null) {}, input.readAllBytes()));
        }
        Object lock = new Object();
        threads(new ThreadGroup("native"), lock);
        synchronized (lock) {
            System.out.println(((Thread) garbage).getState());
        }
        Object inner = new Object();
        synchronized (lock) {
            setLocked(inner, true);
        }
        System.out.println(Thread.holdsLock(lock) + " " + Thread.holdsLock(inner) + " " + setLocked(inner, false));
        System.out.println(isVirtual(Thread.currentThread()) + " " + isVirtual(Thread.ofVirtual().unstarted(() -> {})));

        Thread collector = new Thread(() -> {
            for (int round = 0; round < 2000; round++) {
                garbage = new byte[50_000];
            }
        });
        collector.start();
        int[] sums = new int[1000];
        for (int round = 0; round < 2000; round++) {
            int[] terms = new int[sums.length];
            Arrays.fill(terms, round);
            addTo(sums = sums.clone(), terms);
        }
        collector.join();
        System.out.println(Arrays.stream(sums).distinct().boxed().toList());
    }
}
