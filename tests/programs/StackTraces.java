// Stack traces of exceptions and threads, StackWalker, and the messages of NullPointerException.
import java.lang.StackWalker.Option;
import java.lang.StackWalker.StackFrame;
import java.lang.invoke.*;
import java.util.*;
import java.util.concurrent.CountDownLatch;
import java.util.function.*;
import java.util.stream.Stream;

public class StackTraces {
    static class Custom extends RuntimeException {
        Custom() { this(1); }
        Custom(int unused) {}
        @Override public Throwable fillInStackTrace() { return super.fillInStackTrace(); }
    }

    static <T> T below(int depth, Supplier<T> action) {
        return depth == 0 ? action.get() : below(depth - 1, action);
    }

    static void print(Object value) {
        System.out.println(value);
    }

    static void trace(Runnable action) {
        try {
            action.run();
        } catch (RuntimeException thrown) {
            thrown.printStackTrace(System.out);
        }
    }

    static int[][] table = new int[1][];

    static void exceptions() throws Throwable {
        trace(() -> { throw new Custom(); });
        trace(() -> List.of().iterator().next());
        trace(() -> System.arraycopy(null, 0, table, 0, 1));
        trace(() -> table[0][1]++);
        trace(() -> { throw new NullPointerException(); });
        Function<String, Integer> length = String::length;
        trace(() -> length.apply(null));
        try {
            int unused = (int) MethodHandles.lookup()
                .findVirtual(String.class, "length", MethodType.methodType(int.class)).invokeExact((String) null);
        } catch (NullPointerException thrown) {
            thrown.printStackTrace(System.out);
        }
        System.out.println(below(2000, Throwable::new).getStackTrace().length);
        for (StackTraceElement it : Optional.of(1).map(one -> new Throwable()).get().getStackTrace()) {
            System.out.println(Arrays.asList(it.getClassLoaderName(), it.getModuleName(), it.getModuleVersion(),
                it.getClassName(), it.getMethodName(), it.getFileName(), it.getLineNumber()));
        }
        Set<String> seen = new TreeSet<>();
        for (int i = 0; i < 5000; i++) seen.add(Arrays.toString(below(2, Throwable::new).getStackTrace()));
        System.out.println(seen);
    }

    static final StackWalker WALKER = StackWalker.getInstance(Option.RETAIN_CLASS_REFERENCE);

    static class Callee {
        public static Class<?> caller() { return WALKER.getCallerClass(); }
    }

    static void frames() {
        WALKER.forEach(it -> System.out.println(List.of(it, it.getMethodType(), it.getByteCodeIndex())));
        System.out.println((Object) StackWalker.getInstance(Option.SHOW_REFLECT_FRAMES).walk(Stream::toList));
        StackWalker.getInstance(Option.DROP_METHOD_INFO).forEach(it -> System.out.println(it.getClassName()));
    }

    static void walkers() throws Throwable {
        StackTraces.class.getDeclaredMethod("frames").invoke(null);
        System.out.println(Callee.caller() + " " + Callee.class.getMethod("caller").invoke(null));
        System.out.println(below(0, Callee::caller));
        for (int depth : new int[] {0, 1, 2, 3, 4, 5, 18, 19, 20, 50, 1500}) {
            System.out.print(below(depth, () -> WALKER.walk(Stream::count)) + " ");
        }
        StackWalker hidden = StackWalker.getInstance(Set.of(Option.SHOW_HIDDEN_FRAMES, Option.RETAIN_CLASS_REFERENCE));
        print(below(0, () -> hidden.walk(all -> all.map(it -> it.getDeclaringClass().isHidden()).toList())));
        // The outer walk takes its later batches from within an inner one.
        print(below(100, () -> WALKER.walk(outer -> below(3, () -> WALKER.walk(
            inner -> List.of(outer.count(), inner.filter(it -> it.getMethodName() == "below").count()))))));
        try {
            WALKER.walk(all -> all).count();
        } catch (IllegalStateException thrown) {
            System.out.println(thrown);
        }
    }

    static void threads() throws Exception {
        var release = new CountDownLatch(1);
        Thread waiter = new Thread(() -> below(1, () -> {
            try {
                release.await();
            } catch (InterruptedException thrown) {
                throw new AssertionError(thrown);
            }
            return null;
        }));
        System.out.println(waiter.getStackTrace().length);
        waiter.start();
        while (waiter.getState() != Thread.State.WAITING) Thread.sleep(1);
        System.out.println(Arrays.toString(waiter.getStackTrace()));
        Map<Thread, StackTraceElement[]> all = Thread.getAllStackTraces();
        for (Thread thread : List.of(waiter, Thread.currentThread())) {
            Stream.of(all.get(thread)).forEach(it -> System.out.println(it.getMethodName() + ":" + it.getLineNumber()));
        }
        Thread.ofVirtual().start(() -> print(WALKER.walk(frames -> frames.limit(1).toList()))).join();
        release.countDown();
        waiter.join();
        System.out.println(waiter.getStackTrace().length + Arrays.toString(Thread.currentThread().getStackTrace()));
    }

    public static void main(String[] arguments) throws Throwable {
        exceptions();
        walkers();
        threads();
    }
}
