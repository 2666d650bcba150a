// flags: --add-exports=java.base/jdk.internal.vm=ALL-UNNAMED --add-opens=java.base/java.lang=ALL-UNNAMED
// also: -XX:+UseG1GC

import java.lang.ref.*;
import java.util.*;
import java.util.concurrent.Executor;
import java.util.concurrent.locks.LockSupport;
import jdk.internal.vm.*;

/** The library's own continuations: nesting, pinning, moving between threads, and being forgotten. */
public class Continuations {
    static final ContinuationScope OUTER = new ContinuationScope("outer"), INNER = new ContinuationScope("inner");

    public static void main(String[] args) throws Exception {
        nesting();
        pinning();
        throwing();
        moving();
        forgetting();
        carrierWithLocks();
    }

    static void nesting() {
        Continuation outer = new Continuation(OUTER, () -> {
            Continuation inner = new Continuation(INNER, () -> {
                for (int i = 0; i < 4; i++) {
                    System.out.println("inner " + i);
                    Continuation.yield(i % 2 == 0 ? INNER : OUTER);
                }
            });
            while (!inner.isDone()) {
                inner.run();
                System.out.println("outer");
            }
        });
        while (!outer.isDone()) {
            outer.run();
            var names = Arrays.stream(outer.getStackTrace()).map(StackTraceElement::getMethodName);
            System.out.println("main " + names.filter(name -> name.startsWith("lambda")).count());
        }
    }

    static void tryYield(String where) {
        try {
            System.out.println("yielding in " + where);
            Continuation.yield(OUTER);
        } catch (IllegalStateException e) {
            System.out.println(e.getMessage());
        }
    }

    static class Initialised {
        static {
            tryYield("an initialiser");
        }
    }

    static void pinning() {
        Continuation continuation = new Continuation(OUTER, () -> {
            new Initialised();
            Continuation.pin();
            tryYield("a critical section");
            Continuation.unpin();
            try {
                Continuation.unpin();
            } catch (IllegalStateException e) {
                System.out.println("not pinned");
            }
            tryYield("the rest");
        });
        continuation.run();
        System.out.println("done " + continuation.isDone());
    }

    static void throwing() {
        Continuation continuation = new Continuation(OUTER, () -> {
            Continuation.yield(OUTER);
            throw new ArithmeticException("from within");
        });
        continuation.run();
        try {
            continuation.run();
        } catch (ArithmeticException e) {
            System.out.println(e.getMessage() + " " + continuation.isDone());
        }
    }

    static long total;

    static long runAtDepth(int depth, Continuation continuation) {
        if (depth > 0) return runAtDepth(depth - 1, continuation) * 3 + depth;
        continuation.run();
        return 1;
    }

    /** The loop is compiled while it runs, and goes on at other depths and on other threads. */
    static void moving() throws Exception {
        Continuation continuation = new Continuation(OUTER, () -> {
            long a = 1, b = 2, c = 3;
            double d = 0.25;
            for (int i = 0; i < 40_000; i++) {
                a += b ^ i;
                b = b * 31 + c;
                c -= a >> 3;
                d += i & 3;
                Continuation.yield(OUTER);
            }
            total += a + b + c + (long) d;
        });
        while (!continuation.isDone()) {
            Thread thread = Thread.ofPlatform().start(() -> {
                for (int i = 0; i < 9000 && !continuation.isDone(); i++) {
                    long own = runAtDepth(i % 5, continuation);
                    total += own;
                }
            });
            thread.join();
        }
        System.out.println("total " + total);
    }

    static void forgetting() {
        List<Reference<Object>> held = new ArrayList<>();
        Continuation continuation = new Continuation(OUTER, () -> {
            Object object = new Object();
            held.add(new WeakReference<>(object));
            Continuation.yield(OUTER);
            System.out.println(object);
        });
        continuation.run();
        System.gc();
        System.out.println("collected while reachable: " + held.getFirst().refersTo(null) + " " + continuation.isDone());
        continuation = null;
        System.gc();
        System.out.println("collected when forgotten: " + held.getFirst().refersTo(null));
    }

    static void carrierWithLocks() throws Exception {
        var constructor = Class.forName("java.lang.ThreadBuilders$VirtualThreadBuilder").getDeclaredConstructor(Executor.class);
        constructor.setAccessible(true);
        Deque<Runnable> tasks = new ArrayDeque<>();
        Object carriers = new Object(), own = new Object();
        Thread thread = ((Thread.Builder) constructor.newInstance((Executor) tasks::add)).start(() -> {
            synchronized (own) {
                LockSupport.park();
                System.out.println("virtual thread holds its own: " + Thread.holdsLock(own));
            }
        });
        tasks.remove().run();
        System.out.println("carrier holds the other's: " + Thread.holdsLock(own));
        LockSupport.unpark(thread);
        synchronized (carriers) {
            tasks.remove().run();
        }
        System.out.println(thread.getState());
    }
}
