import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.LockSupport;

/** There are two carriers, so nothing here ends unless the threads unmount. */
public class VirtualMonitors {
    interface Action {
        void run() throws Exception;
    }

    static final List<Thread> STARTED = new ArrayList<>();

    public static void main(String[] args) throws Exception {
        holding();
        contending();
        waiting();
        wakingUp();
        pinnedContenders();
        dump();
    }

    static Thread start(Thread.Builder builder, Action action) {
        STARTED.add(builder.start(() -> {
            try {
                action.run();
            } catch (Exception e) {
                e.printStackTrace(System.out);
            }
        }));
        return STARTED.getLast();
    }

    static Thread start(Action action) {
        return start(Thread.ofVirtual(), action);
    }

    static void joinAll() throws InterruptedException {
        for (Thread thread : STARTED) thread.join();
        STARTED.clear();
    }

    static Thread await(Thread thread, Thread.State state) {
        while (thread.getState() != state) LockSupport.parkNanos(100_000);
        return thread;
    }

    static void nest(Object[] locks, int depth, Action innermost) throws Exception {
        if (depth == 0) {
            innermost.run();
            return;
        }
        Object lock = locks[depth % locks.length];
        synchronized (lock) {
            nest(locks, depth - 1, innermost);
            if (depth % 8 == 0) Thread.yield();
            if (!Thread.holdsLock(lock)) System.out.println("lost a lock");
        }
    }

    static void holding() throws Exception {
        CountDownLatch latch = new CountDownLatch(60);
        for (int i = 0; i < 60; i++) {
            Object[] locks = new Object[1 + i % 7 * 7];
            Arrays.setAll(locks, _ -> new Object());
            int depth = 1 + i;
            start(() -> {
                nest(locks, depth, () -> {
                    latch.countDown();
                    latch.await();
                });
                if (Arrays.stream(locks).anyMatch(Thread::holdsLock)) System.out.println("kept a lock");
            });
        }
        joinAll();
        System.out.println("held");
    }

    static long counter;

    static synchronized void count(int round) {
        long seen = counter;
        if (round % 16 == 0) Thread.yield();
        counter = seen + 1;
    }

    static void contending() throws Exception {
        for (int i = 0; i < 40; i++) {
            start(i % 20 == 0 ? Thread.ofPlatform() : Thread.ofVirtual(), () -> {
                double kept = 0.5;
                for (int round = 0; round < 400; round++) {
                    kept += round;
                    count(round);
                }
                if (kept != 79800.5) System.out.println("lost a register");
            });
        }
        joinAll();
        System.out.println("counted " + counter);
    }

    static int turn;

    static void waiting() throws Exception {
        Object lock = new Object();
        StringBuilder order = new StringBuilder();
        for (int i = 0; i < 10; i++) {
            int own = i;
            start(i == 5 ? Thread.ofPlatform() : Thread.ofVirtual(), () -> {
                for (int round = 0; round < 20; round++) {
                    nest(new Object[] {lock}, 1 + own * 4, () -> {
                        while (turn % 10 != own) lock.wait(own % 3);
                        order.append(turn++ % 10);
                        lock.notifyAll();
                    });
                }
            });
        }
        joinAll();
        System.out.println("in turn: " + order.toString().equals("0123456789".repeat(20)));
    }

    static void wakingUp() throws Exception {
        Object lock = new Object();
        Thread waiter = await(start(() -> {
            synchronized (lock) {
                try {
                    lock.wait();
                } catch (InterruptedException e) {
                    String top = e.getStackTrace()[0].getMethodName();
                    System.out.println("interrupted in " + top + " " + Thread.holdsLock(lock) + " " + Thread.interrupted());
                }
                lock.wait(1);
                System.out.println("timed out " + Thread.holdsLock(lock));
            }
        }), Thread.State.WAITING);
        synchronized (lock) {
            waiter.interrupt();
            await(waiter, Thread.State.BLOCKED);
        }
        joinAll();
        waiter = await(start(() -> {
            synchronized (lock) {
                lock.wait();
                System.out.println("notified, then interrupted " + Thread.interrupted());
            }
        }), Thread.State.WAITING);
        synchronized (lock) {
            lock.notify();
            await(waiter, Thread.State.BLOCKED).interrupt();
        }
        joinAll();
    }

    static class One {
        static {
            count(1);
        }
    }

    static class Two {
        static {
            count(1);
        }
    }

    /** An unmounted thread is first in line, and those behind it have both carriers. */
    static void pinnedContenders() throws Exception {
        Action[] actions = {() -> count(1), One::new, Two::new};
        Class.forName("VirtualMonitors$One", false, VirtualMonitors.class.getClassLoader());
        Class.forName("VirtualMonitors$Two", false, VirtualMonitors.class.getClassLoader());
        synchronized (VirtualMonitors.class) {
            for (Action action : actions) await(start(action), Thread.State.BLOCKED);
        }
        joinAll();
        System.out.println("counted " + counter);
    }

    static void dump() throws Exception {
        Object held = new StringBuilder(), wanted = new BitSet();
        Path file = Files.createTempDirectory("threads").resolve("dump.txt");
        synchronized (wanted) {
            await(start(Thread.ofVirtual().name("dumped"), () -> {
                synchronized (held) {
                    synchronized (wanted) {
                        counter++;
                    }
                }
            }), Thread.State.BLOCKED);
            ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class)
                    .dumpThreads(file.toString(), HotSpotDiagnosticMXBean.ThreadDumpFormat.TEXT_PLAIN);
        }
        joinAll();
        Files.readAllLines(file).stream().dropWhile(line -> !line.contains("\"dumped\"")).takeWhile(line -> !line.isEmpty())
                .filter(line -> !line.strip().startsWith("at "))
                .forEach(line -> System.out.println(line.replaceAll("#\\d+ | \\d{4}-.*|@\\p{XDigit}+", "")));
        Files.delete(file);
        Files.delete(file.getParent());
    }
}
