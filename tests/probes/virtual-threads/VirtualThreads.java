import java.io.InputStream;
import java.lang.invoke.*;
import java.lang.ref.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;
import java.util.concurrent.locks.LockSupport;

public class VirtualThreads {
    interface Action {
        void run() throws Throwable;
    }

    public static void main(String[] args) throws Throwable {
        framesKeepTheirValues();
        unmounting();
        deoptimisation();
        unloading();
        deadLocalsAreFreed();
        stackTraces();
        interruptsAndTimeouts();
        scopedValues();
        overflow();
    }

    static Thread start(Action action) {
        return Thread.startVirtualThread(() -> {
            try {
                action.run();
            } catch (Throwable e) {
                e.printStackTrace(System.out);
            }
        });
    }

    static void await(Thread thread, Thread.State state) {
        while (thread.getState() != state) LockSupport.parkNanos(100_000);
    }

    static long descend(int depth, long seed) {
        int[] numbers = {depth, (int) seed};
        String text = "n" + seed;
        double fraction = seed / 7.0;
        long inner = 0;
        for (int round = 0; round < 2; round++) {
            if (depth == 0) Thread.yield();
            else if (round == 0) inner += descend(depth - 1, seed * 31 + depth);
            fraction += numbers[round];
        }
        return inner * 17 + text.hashCode() + (long) fraction + numbers[0];
    }

    static void framesKeepTheirValues() throws Throwable {
        AtomicLong sum = new AtomicLong();
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < 200; i++) {
            int seed = i;
            threads.add(start(() -> {
                Thread self = Thread.currentThread();
                for (int round = 0; round < 20; round++) sum.addAndGet(descend((seed + round * 7) % 24, seed));
                if (self != Thread.currentThread()) System.out.println("another thread");
            }));
            if (i % 100 == 99) System.gc();
        }
        for (Thread thread : threads) thread.join();
        System.out.println("sum " + sum);
    }

    public static void meet(CountDownLatch latch) throws InterruptedException {
        latch.countDown();
        latch.await();
    }

    /** More threads than there are carriers can meet only if each unmounts. */
    static void unmounting() throws Throwable {
        var method = VirtualThreads.class.getMethod("meet", CountDownLatch.class);
        MethodHandle handle = MethodHandles.lookup().unreflect(method);
        CountDownLatch latch = new CountDownLatch(900);
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < 300; i++) {
            threads.add(start(() -> meet(latch)));
            threads.add(start(() -> method.invoke(null, latch)));
            threads.add(start(() -> {
                handle.invokeExact(latch);
            }));
        }
        for (Thread thread : threads) thread.join();
        System.out.println("met");
        start(() -> System.out.println("initialiser " + Sleepy.VALUE)).join();
    }

    static class Sleepy {
        static final boolean VALUE;

        static {
            LockSupport.parkNanos(2_000_000);
            Thread.yield();
            VALUE = Thread.currentThread().isVirtual();
        }
    }

    static class Shape {
        int sides() {
            return 3;
        }
    }

    static class Square extends Shape {
        int sides() {
            return 4;
        }
    }

    static Shape shape = new Shape();

    static int around(Runnable pause, int weight) {
        int[] before = {shape.sides() * weight};
        pause.run();
        return before[0] * 100 + shape.sides();
    }

    static void deoptimisation() throws Throwable {
        Semaphore gate = new Semaphore(0);
        Runnable[] pauses = {() -> {}, Thread::onSpinWait, () -> {}};
        long warm = 0;
        for (int i = 0; i < 60_000; i++) warm += around(pauses[i % 3], i & 1);
        int[] results = new int[4];
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < results.length; i++) {
            int index = i;
            threads.add(start(() -> results[index] = around(gate::acquireUninterruptibly, index)));
            await(threads.getLast(), Thread.State.WAITING);
        }
        shape = (Shape) Class.forName("VirtualThreads$Square").getDeclaredConstructor().newInstance();
        System.gc();
        gate.release(results.length);
        for (Thread thread : threads) thread.join();
        System.out.println("deoptimised " + warm + " " + Arrays.toString(results));
    }

    public static class Guest {
        public static void visit(Runnable pause) {
            pause.run();
            System.out.println("guest goes on in " + Guest.class.getName());
        }
    }

    static Reference<ClassLoader> visit(Runnable pause, Thread[] started) throws Throwable {
        byte[] bytes;
        try (InputStream in = VirtualThreads.class.getResourceAsStream("VirtualThreads$Guest.class")) {
            bytes = in.readAllBytes();
        }
        var loader = new ClassLoader(null) {
            final Class<?> guest = defineClass(null, bytes, 0, bytes.length);
        };
        var method = new AtomicReference<>(loader.guest.getMethod("visit", Runnable.class));
        started[0] = start(() -> method.getAndSet(null).invoke(null, pause));
        return new WeakReference<>(loader);
    }

    static boolean isCollected(Reference<?> reference) {
        for (int i = 0; i < 3 && !reference.refersTo(null); i++) System.gc();
        return reference.refersTo(null);
    }

    static void unloading() throws Throwable {
        Semaphore gate = new Semaphore(0);
        Thread[] started = new Thread[1];
        Reference<ClassLoader> loader = visit(gate::acquireUninterruptibly, started);
        await(started[0], Thread.State.WAITING);
        System.out.println("unloaded while parked: " + isCollected(loader));
        gate.release();
        started[0].join();
    }

    static Reference<Object> holdAcrossYield() {
        Object object = new Object();
        Thread.yield();
        return new WeakReference<>(object);
    }

    static void deadLocalsAreFreed() throws Throwable {
        start(() -> System.out.println("freed after resuming: " + isCollected(holdAcrossYield()))).join();
    }

    static List<String> names(StackTraceElement[] trace) {
        return Arrays.stream(trace).map(it -> it.getClassName() + "." + it.getMethodName()).toList();
    }

    static volatile int phase;

    static void stackTraces() throws Throwable {
        Thread thread = start(() -> {
            System.out.println("thrown " + names(new Throwable().getStackTrace()));
            System.out.println("walked " + names(StackWalker.getInstance()
                    .walk(frames -> frames.map(StackWalker.StackFrame::toStackTraceElement).toArray(StackTraceElement[]::new))));
            phase = 1;
            while (phase == 1) {}
            while (phase == 2) LockSupport.park();
        });
        while (phase == 0) LockSupport.parkNanos(100_000);
        System.out.println("mounted " + names(thread.getStackTrace()));
        phase = 2;
        await(thread, Thread.State.WAITING);
        System.out.println("parked " + names(thread.getStackTrace()));
        phase = 3;
        LockSupport.unpark(thread);
        thread.join();
        System.out.println("ended " + names(thread.getStackTrace()));
    }

    static void interruptsAndTimeouts() throws Throwable {
        Thread thread = start(() -> {
            long start = System.nanoTime();
            Thread.sleep(5);
            System.out.println("slept " + (System.nanoTime() - start >= 5_000_000));
            phase = 4;
            try {
                Thread.sleep(1_000_000);
            } catch (InterruptedException e) {
                System.out.println("interrupted " + Thread.currentThread().isInterrupted());
            }
        });
        while (phase != 4) LockSupport.parkNanos(100_000);
        await(thread, Thread.State.TIMED_WAITING);
        thread.interrupt();
        thread.join();
    }

    static final ScopedValue<Integer> SCOPED = ScopedValue.newInstance();

    static void scopedValues() throws Throwable {
        AtomicInteger right = new AtomicInteger();
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < 100; i++) {
            int value = i;
            threads.add(start(() -> ScopedValue.where(SCOPED, value).run(() -> {
                for (int round = 0; round < 100; round++) {
                    if (SCOPED.get() == value) right.incrementAndGet();
                    Thread.yield();
                }
            })));
        }
        for (Thread thread : threads) thread.join();
        System.out.println("scoped " + right);
    }

    static void bindWithoutEnd() {
        ScopedValue.where(SCOPED, -1).run(VirtualThreads::bindWithoutEnd);
    }

    static void overflow() throws Throwable {
        start(() -> ScopedValue.where(SCOPED, 7).run(() -> {
            try {
                bindWithoutEnd();
            } catch (StackOverflowError e) {
                Thread.yield();
                System.out.println("bound after an overflow: " + SCOPED.get());
            }
        })).join();
    }
}
