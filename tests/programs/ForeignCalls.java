// also: -XX:+UseSerialGC
// also: -XX:+UseParallelGC
// also: -XX:+UseConcMarkSweepGC
// also: -XX:+UseG1GC
import static java.lang.foreign.ValueLayout.*;

import java.lang.foreign.*;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.Arrays;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.function.IntUnaryOperator;

/** Downcalls and upcalls among collections, threads, compiled code and arenas that close. */
public class ForeignCalls {
    static {
        System.loadLibrary("ForeignCalls");
    }

    static final Linker LINKER = Linker.nativeLinker();
    static final SymbolLookup SYMBOLS = SymbolLookup.loaderLookup().or(LINKER.defaultLookup());
    static final Linker.Option ERRNO = Linker.Option.captureCallState("errno");
    static final FunctionDescriptor UNARY = FunctionDescriptor.of(JAVA_INT, JAVA_INT);
    static final MethodHandle ADD = find("add", UNARY.appendArgumentLayouts(JAVA_INT));
    static final MethodHandle APPLY = find("apply", UNARY.insertArgumentLayouts(0, ADDRESS));
    static final MethodHandle NEGATE_ALL =
            find("negate_all", FunctionDescriptor.of(JAVA_LONG, ADDRESS, JAVA_LONG), Linker.Option.critical(true), ERRNO);

    static MethodHandle find(String name, FunctionDescriptor descriptor, Linker.Option... options) {
        return LINKER.downcallHandle(SYMBOLS.findOrThrow(name), descriptor, options);
    }

    static MemorySegment stub(Arena arena, IntUnaryOperator operator) throws ReflectiveOperationException {
        MethodHandle target = MethodHandles.lookup().findVirtual(IntUnaryOperator.class, "applyAsInt", UNARY.toMethodType());
        return LINKER.upcallStub(target.bindTo(operator), UNARY, arena);
    }

    static int apply(MemorySegment function, int value) {
        try {
            return (int) APPLY.invokeExact(function, value);
        } catch (Throwable unexpected) {
            throw new AssertionError(unexpected);
        }
    }

    static int compare(MemorySegment a, MemorySegment b) { return Integer.compare(a.get(JAVA_INT, 0), b.get(JAVA_INT, 0)); }

    static void standardLibrary(Arena arena) throws Throwable {
        var descriptor = FunctionDescriptor.of(JAVA_INT, ADDRESS, JAVA_LONG, ADDRESS, JAVA_DOUBLE, JAVA_INT, ADDRESS);
        MethodHandle format = find("snprintf", descriptor, Linker.Option.firstVariadicArg(3));
        MemorySegment text = arena.allocate(64);
        System.out.println(format.invoke(text, 64L, arena.allocateFrom("%.2f %d %s"), 2.5, -7, arena.allocateFrom("end")) + " " + text.getString(0));

        var comparison = FunctionDescriptor.of(JAVA_INT, ADDRESS.withTargetLayout(JAVA_INT), ADDRESS.withTargetLayout(JAVA_INT));
        MethodHandle target = MethodHandles.lookup().findStatic(ForeignCalls.class, "compare", comparison.toMethodType());
        MemorySegment numbers = arena.allocateFrom(JAVA_INT, 5, -3, 9, 0, 2);
        find("qsort", FunctionDescriptor.ofVoid(ADDRESS, JAVA_LONG, JAVA_LONG, ADDRESS))
                .invokeExact(numbers, 5L, 4L, LINKER.upcallStub(target, comparison, arena));
        System.out.println(Arrays.toString(numbers.toArray(JAVA_INT)));
    }

    static void hotCalls(Arena arena) throws Throwable {
        MemorySegment boxing = stub(arena, value -> String.valueOf(value).length());
        long sum = 0;
        for (int i = 0; i < 20_000; i++) {
            int[] values = {1, i, 3, 4}, errno = new int[1];
            sum += (long) NEGATE_ALL.invokeExact(MemorySegment.ofArray(errno), MemorySegment.ofArray(values).asSlice(4), 2L);
            sum += (int) ADD.invokeExact(i, -5) + apply(boxing, i) + values[0] + values[2] + errno[0];
        }
        System.out.println(sum);
    }

    static void nestedCalls(Arena arena) throws Throwable {
        var self = new MemorySegment[1];
        self[0] = stub(arena, depth -> {
            int[] kept = {depth};
            if (depth > 0) return apply(self[0], depth - 1) + kept[0];
            System.gc();
            System.out.println(Arrays.stream(new Throwable().getStackTrace()).map(StackTraceElement::getMethodName).toList());
            return 0;
        });
        System.out.println(apply(self[0], 3));
    }

    /** The collection must not wait for the call, whose arena cannot be closed meanwhile. */
    static void blockedCall() throws Throwable {
        MethodHandle await = find("await_flag", FunctionDescriptor.of(JAVA_DOUBLE, ADDRESS, JAVA_DOUBLE), ERRNO);
        Arena shared = Arena.ofShared();
        MemorySegment flag = shared.allocate(JAVA_INT), errno = shared.allocate(Linker.Option.captureStateLayout());
        var call = new FutureTask<>(() -> {
            try {
                return (double) await.invokeExact(errno, flag, 1.25) + " " + errno.get(JAVA_INT, 0);
            } catch (Throwable unexpected) {
                throw new AssertionError(unexpected);
            }
        });
        new Thread(call).start();
        VarHandle access = JAVA_INT.varHandle();
        while ((int) access.getVolatile(flag, 0L) != 1) Thread.sleep(1);
        System.gc();
        try {
            shared.close();
        } catch (IllegalStateException inUse) {
            System.out.println("in use");
        }
        access.setVolatile(flag, 0L, 2);
        System.out.println(call.get());
        shared.close();
    }

    static void closingUnderReader() throws Exception {
        Arena shared = Arena.ofShared();
        MemorySegment memory = shared.allocate(1 << 20);
        var started = new CountDownLatch(20);
        Thread reader = Thread.ofPlatform().start(() -> {
            try {
                for (long sum = 0; sum == 0; started.countDown()) {
                    for (long at = 0; at < 1 << 20; at += 512) sum += memory.get(JAVA_LONG, at);
                }
            } catch (IllegalStateException closed) {
                System.out.println("closed");
            }
        });
        started.await();
        shared.close();
        reader.join();
    }

    static void threadsOfC() throws Throwable {
        Set<Thread> seen = ConcurrentHashMap.newKeySet();
        MemorySegment noting = stub(Arena.global(), value -> {
            seen.add(Thread.currentThread());
            if (value == 100) System.gc();
            return Thread.currentThread().isDaemon() ? value : 0;
        });
        long total = (long) find("apply_on_threads", FunctionDescriptor.of(JAVA_LONG, ADDRESS)).invokeExact(noting);
        System.out.println(total + " from " + seen.size() + ", alive: " + seen.stream().anyMatch(Thread::isAlive));
    }

    static void virtualThread() throws Exception {
        var task = new FutureTask<>(() -> apply(stub(Arena.ofAuto(), value -> {
            Thread.yield();
            return Thread.currentThread().isVirtual() ? value : 0;
        }), 41));
        Thread.ofVirtual().start(task);
        System.out.println(task.get());
    }

    static void shortLivedStubs() throws Exception {
        long sum = 0;
        for (int round = 0; round < 100; round++) {
            int factor = round;
            try (Arena arena = Arena.ofConfined()) {
                MemorySegment one = stub(arena, value -> value * factor), other = stub(arena, value -> value - factor);
                sum += apply(one, 3) * apply(other, 7);
            }
        }
        System.out.println(sum);
    }

    public static void main(String[] args) throws Throwable {
        try (Arena arena = Arena.ofConfined()) {
            standardLibrary(arena);
            hotCalls(arena);
            nestedCalls(arena);
        }
        blockedCall();
        closingUnderReader();
        threadsOfC();
        virtualThread();
        shortLivedStubs();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("exiting")));
        try {
            apply(stub(Arena.global(), value -> 1 / value), 0);
        } finally {
            System.out.println("an exception has crossed C code");
        }
    }
}
