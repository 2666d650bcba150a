// flags: -Xmx64m -Dbeans=yes
// The management beans: what must hold on any VM, and what they see of threads in known states.
import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.ReentrantLock;
import javax.management.*;

public class PlatformBeans {
    static final com.sun.management.ThreadMXBean THREADS =
        (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
    static Object kept;

    static class Outer {}

    static class Inner {}

    static void print(Object... values) {
        System.out.println(Arrays.deepToString(values));
    }

    static void runtime() {
        RuntimeMXBean runtime = ManagementFactory.getRuntimeMXBean();
        print(runtime.getInputArguments().contains("-Dbeans=yes"), runtime.getPid() == ProcessHandle.current().pid(),
            Math.abs(runtime.getStartTime() + runtime.getUptime() - System.currentTimeMillis()) < 5000);
        ClassLoadingMXBean classes = ManagementFactory.getClassLoadingMXBean();
        long loaded = classes.getTotalLoadedClassCount();
        kept = new Object() {};
        print(classes.getTotalLoadedClassCount() > loaded, classes.isVerbose());
        var system = (com.sun.management.OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
        print(system.getAvailableProcessors() > 0, system.getTotalMemorySize() > 0, system.getProcessCpuTime() > 0);
        var diagnostic = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
        for (String name : List.of("UseCompressedClassPointers", "ObjectAlignmentInBytes", "MaxHeapSize", "NoSuchOption")) {
            try {
                print(name, diagnostic.getVMOption(name).getValue());
            } catch (IllegalArgumentException unknown) {
                print(unknown.getMessage());
            }
        }
    }

    static long collections() {
        return ManagementFactory.getGarbageCollectorMXBeans().stream().mapToLong(it -> it.getCollectionCount()).sum();
    }

    static void memory() throws Exception {
        MemoryMXBean memory = ManagementFactory.getMemoryMXBean();
        var explicit = new CompletableFuture<com.sun.management.GarbageCollectionNotificationInfo>();
        for (var collector : ManagementFactory.getGarbageCollectorMXBeans()) {
            ((NotificationEmitter) collector).addNotificationListener((notification, _) -> {
                var data = (javax.management.openmbean.CompositeData) notification.getUserData();
                var info = com.sun.management.GarbageCollectionNotificationInfo.from(data);
                if (info.getGcCause().equals("System.gc()")) explicit.complete(info);
            }, null, null);
        }
        kept = new byte[16 << 20];
        long holding = memory.getHeapMemoryUsage().getUsed(), before = collections();
        kept = null;
        System.gc();
        print(holding - memory.getHeapMemoryUsage().getUsed() > 15 << 20, collections() > before,
            memory.getNonHeapMemoryUsage().getUsed() > 0, explicit.get().getGcAction());
        long peaks = 0;
        for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans()) {
            if (pool.getMemoryManagerNames().length == 0) print("unmanaged", pool.getName());
            if (!explicit.get().getGcInfo().getMemoryUsageAfterGc().containsKey(pool.getName())) print(pool.getName());
            if (pool.getType() == MemoryType.HEAP) peaks += pool.getPeakUsage().getUsed();
        }
        print(peaks >= 16 << 20);
    }

    static void measures() {
        long id = Thread.currentThread().threadId(), bytes = THREADS.getThreadAllocatedBytes(id);
        kept = new long[100_000];
        long grown = THREADS.getCurrentThreadAllocatedBytes() - bytes;
        print(grown >= 800_000 && grown < 900_000, THREADS.getTotalThreadAllocatedBytes() > bytes,
            THREADS.getThreadCpuTime(id) > 0, THREADS.getCurrentThreadUserTime() >= 0,
            THREADS.getThreadCpuTime(new long[] {1 << 30, 1 << 29}), THREADS.getThreadInfo(1 << 30),
            THREADS.getThreadCount() == THREADS.getAllThreadIds().length);
    }

    static Thread start(String name, Thread.State state, Callable<?> body) throws Exception {
        Thread thread = Thread.ofPlatform().daemon().name(name).start(new FutureTask<>(body));
        while (thread.getState() != state) Thread.sleep(1);
        return thread;
    }

    static void describe(Thread thread) {
        ThreadInfo info = THREADS.getThreadInfo(new long[] {thread.threadId()}, true, true)[0];
        print(info.getThreadName(), info.getThreadState(), info.getLockInfo().getClassName(), info.getLockOwnerName(),
            info.getBlockedCount() + info.getWaitedCount() > 0, info.getStackTrace()[0].getMethodName(),
            Arrays.stream(info.getLockedMonitors()).map(it -> it.getClassName() + it.getLockedStackFrame()).toList(),
            Arrays.stream(info.getLockedSynchronizers()).map(LockInfo::getClassName).toList());
    }

    static synchronized Object waitForever(Object monitor) throws Exception {
        synchronized (monitor) {
            while (true) monitor.wait();
        }
    }

    static void locks() throws Exception {
        THREADS.setThreadContentionMonitoringEnabled(true);
        Object outer = new Outer(), inner = new Inner();
        Thread waiter = start("waiter", Thread.State.WAITING, () -> {
            synchronized (outer) {
                return waitForever(inner);
            }
        });
        describe(waiter);
        describe(start("bystander", Thread.State.BLOCKED, () -> {
            synchronized (outer) {
                return null;
            }
        }));
        Thread.sleep(20);
        print(THREADS.findDeadlockedThreads(), THREADS.getThreadInfo(waiter.threadId()).getWaitedTime() >= 15);

        ReentrantLock lock = new ReentrantLock();
        CountDownLatch crossed = new CountDownLatch(1);
        Thread first = start("first", Thread.State.WAITING, () -> {
            lock.lock();
            crossed.await();
            synchronized (inner) {
                return null;
            }
        });
        Thread second = start("second", Thread.State.WAITING, () -> {
            synchronized (inner) {
                lock.lock();
                return null;
            }
        });
        crossed.countDown();
        while (THREADS.findDeadlockedThreads() == null) Thread.sleep(1);
        describe(first);
        describe(second);
        print(THREADS.findMonitorDeadlockedThreads(), Arrays.stream(THREADS.findDeadlockedThreads()).sorted()
            .mapToObj(id -> THREADS.getThreadInfo(id).getThreadName()).toList());
    }

    static void dumpFile() throws Exception {
        var file = java.nio.file.Files.createTempDirectory("dump").resolve("threads");
        ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class)
            .dumpThreads(file.toString(), HotSpotDiagnosticMXBean.ThreadDumpFormat.TEXT_PLAIN);
        // HotSpot also lists as locked a monitor that its thread has given up to wait on.
        java.nio.file.Files.readAllLines(file).stream().filter(line -> line.matches(".*<.*(Beans|Nonfair).*"))
            .map(line -> line.replaceAll("@.*", "")).distinct().sorted().forEach(System.out::println);
        java.nio.file.Files.delete(file);
        java.nio.file.Files.delete(file.getParent());
    }

    static void server() throws Exception {
        MBeanServer server = ManagementFactory.getPlatformMBeanServer();
        print(server.getAttribute(new ObjectName("java.lang:type=Runtime"), "SpecVersion"));
        for (String type : List.of("Memory", "Threading", "ClassLoading", "MemoryPool", "GarbageCollector")) {
            for (ObjectName name : server.queryNames(new ObjectName("java.lang:type=" + type + ",*"), null)) {
                for (MBeanAttributeInfo attribute : server.getMBeanInfo(name).getAttributes()) {
                    try {
                        server.getAttribute(name, attribute.getName());
                    } catch (RuntimeMBeanException failure) {
                        if (!attribute.getName().contains("Threshold")) throw failure;
                    }
                }
            }
        }
    }

    static class Event extends jdk.jfr.Event {
        int number;
    }

    static void unrecordedEvent() {
        Event event = new Event();
        event.begin();
        event.commit();
        print(event.isEnabled(), event.shouldCommit());
    }

    public static void main(String[] arguments) throws Exception {
        runtime();
        memory();
        measures();
        locks();
        dumpFile();
        server();
        unrecordedEvent();
        Thread.ofVirtual().start(() -> print(THREADS.getThreadCount() == THREADS.getAllThreadIds().length)).join();
    }
}
