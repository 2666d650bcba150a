// also: -XX:-UseBiasedLocking
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;
import java.util.concurrent.locks.LockSupport;

/** Drives locks through every state and change of state, from several threads at once. */
public class LockProtocols {
    static class Cell {
        long count;
        Thread inside;
        volatile int hash;

        void touch() {
            if (inside != null || !Thread.holdsLock(this)) throw new AssertionError("two threads hold a lock");
            inside = Thread.currentThread();
            count++;
            inside = null;
        }
    }

    interface Body {
        void run(int index) throws Exception;
    }

    /** Each class can be biased until it has been revoked a few times, so the tests need many. */
    static Object freshClassInstance(int number) {
        return java.lang.reflect.Array.newInstance(int.class, new int[1 + number % 250]);
    }

    static void together(int count, Body body) throws Exception {
        var threads = new ArrayList<Thread>();
        for (int i = 0; i < count; i++) threads.add(start(i, body));
        for (Thread thread : threads) thread.join();
    }

    static Thread start(int index, Body body) {
        Thread thread = new Thread(() -> {
            try {
                body.run(index);
            } catch (Throwable e) {
                e.printStackTrace(System.out);
                Runtime.getRuntime().halt(1);
            }
        }, "worker " + index);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    static void await(Thread thread, Thread.State state) {
        while (thread.getState() != state) Thread.yield();
    }

    /** Nests in ascending order, but for entering again what is held already. */
    static long nest(Cell[] cells, Random random, int[] held, int depth, int limit) throws Exception {
        int lowest = 0;
        for (int i = 0; i < depth; i++) lowest = Math.max(lowest, held[i]);
        held[depth] = depth > 0 && random.nextBoolean()
                ? held[random.nextInt(depth)]
                : Math.min(cells.length - 1, lowest + random.nextInt(depth == 0 ? cells.length : 3));
        Cell cell = cells[held[depth]];
        long touches = 2;
        synchronized (cell) {
            cell.touch();
            if (random.nextInt(200) == 0) checkHash(cells[random.nextInt(cells.length)]);
            if (random.nextInt(500) == 0) Thread.yield();
            if (depth == 0 && random.nextInt(300) == 0) cell.wait(1);
            if (random.nextInt(20) == 0) cell.notifyAll();
            if (depth < limit) touches += nest(cells, random, held, depth + 1, limit);
            cell.touch();
        }
        return touches;
    }

    static void checkHash(Cell cell) {
        int known = cell.hash, hash = System.identityHashCode(cell);
        if (known != 0 && known != hash) throw new AssertionError("the hash changed");
        cell.hash = hash;
    }

    static void randomNesting() throws Exception {
        var expected = new AtomicLong();
        long counted = 0;
        for (int round = 0; round < 12; round++) {
            Cell[] cells = new Cell[round % 2 == 0 ? 200 : 6];
            int kind = round / 2;
            Arrays.setAll(cells, i -> switch (kind) {
                case 0 -> new Cell() {};
                case 1 -> new Cell() {};
                case 2 -> new Cell() {};
                case 3 -> new Cell() {};
                default -> new Cell();
            });
            together(4, index -> {
                var random = new Random(index + 7 * kind);
                for (int i = 0; i < 600; i++) {
                    expected.addAndGet(nest(cells, random, new int[64], 0, i % 20 == 0 ? 50 : random.nextInt(4)));
                    if (index == 0 && i == 300) System.gc();
                }
                for (Cell cell : cells) if (Thread.holdsLock(cell)) throw new AssertionError("a lock is left held");
            });
            for (Cell cell : cells) counted += cell.count;
        }
        System.out.println("nesting lost " + (expected.get() - counted));
    }

    static int guarded;

    /** The owner locks its object over and over, with another in between, while a second thread comes for it. */
    static void revokeWhileRunning() throws Exception {
        int lost = 0;
        for (int round = 0; round < 150; round++) {
            Object lock = freshClassInstance(round), other = freshClassInstance(round);
            boolean hashes = round % 3 == 0;
            var isBiased = new CountDownLatch(1);
            guarded = 0;
            together(2, index -> {
                if (index == 1) isBiased.await();
                if (index == 1 && hashes) lock.hashCode();
                for (int i = 0; i < 1000; i++) {
                    synchronized (lock) {
                        int before = guarded;
                        synchronized (other) {
                            synchronized (lock) {
                                if (i == 100) isBiased.countDown();
                            }
                        }
                        if (i == 100) Thread.yield();
                        guarded = before + 1;
                    }
                }
            });
            lost += 2000 - guarded;
        }
        System.out.println("revocation lost " + lost);
    }

    /** A revocation must leave the owner the other locks that it holds. */
    static void revokeBesideHeldLock() throws Exception {
        class Own {}
        Object held = new Own(), free = new Own();
        synchronized (free) {
            guarded = 0;
        }
        Thread rival;
        synchronized (held) {
            rival = start(0, index -> {
                synchronized (free) {
                    guarded++;
                }
                synchronized (held) {
                    guarded++;
                }
            });
            ThreadInfo info;
            do info = ManagementFactory.getThreadMXBean().getThreadInfo(rival.threadId());
            while (info.getThreadState() != Thread.State.BLOCKED || info.getLockOwnerName() == null);
            System.out.println("blocked by " + info.getLockOwnerName() + " after " + guarded);
        }
        rival.join();
        System.out.println("then " + guarded);
    }

    static void handOver() throws Exception {
        class Parcel extends Cell {}
        var queue = new ArrayBlockingQueue<Parcel>(64);
        var total = new AtomicLong();
        together(4, index -> {
            for (int i = 0; i < 2000; i++) {
                Parcel parcel = index < 2 ? new Parcel() : queue.take();
                synchronized (parcel) {
                    parcel.touch();
                }
                if (index < 2) queue.put(parcel);
                else total.addAndGet(parcel.count);
            }
        });
        System.out.println("handed over " + total);
    }

    /** Single notifications among waiters that time out and are interrupted. A lost one hangs the test. */
    static void semaphore() throws Exception {
        int[] permits = {0};
        var takers = new ConcurrentLinkedQueue<Thread>();
        together(6, index -> {
            if (index >= 2) takers.add(Thread.currentThread());
            for (int i = 0; i < (index < 2 ? 2000 : 1000); i++) {
                synchronized (permits) {
                    if (index < 2) {
                        permits[0]++;
                        permits.notify();
                    } else {
                        while (permits[0] == 0) {
                            try {
                                permits.wait(index % 2);
                            } catch (InterruptedException expected) {
                                if (!Thread.holdsLock(permits)) throw new AssertionError("wait lost the lock");
                            }
                        }
                        permits[0]--;
                    }
                }
                if (index < 2 && i % 4 == 0) Thread.yield();
                if (index == 0 && i % 100 == 0) takers.forEach(Thread::interrupt);
            }
        });
        System.out.println("permits left " + permits[0]);
    }

    static void holding(Object[] locks, int depth, Body innermost) throws Exception {
        synchronized (locks[depth % locks.length]) {
            if (depth == 0) innermost.run(0);
            else holding(locks, depth - 1, innermost);
            if (!Thread.holdsLock(locks[depth % locks.length])) throw new AssertionError("released early");
        }
    }

    static void waitInDepth(int objects) throws Exception {
        Object[] locks = new Object[objects];
        Arrays.setAll(locks, i -> new long[0][]);
        Thread waiter = start(0, index -> holding(locks, 99, innermost -> locks[0].wait()));
        await(waiter, Thread.State.WAITING);
        var info = ManagementFactory.getThreadMXBean().getThreadInfo(new long[] {waiter.threadId()}, true, false)[0];
        long others = Arrays.stream(info.getLockedMonitors()).map(it -> it.getIdentityHashCode())
                .filter(hash -> hash != locks[0].hashCode()).distinct().count();
        System.gc();
        synchronized (locks[0]) {
            locks[0].notify();
            System.out.println("holds " + others + " others, and is " + waiter.getState());
        }
        waiter.join();
        holding(locks, 99, innermost -> {});
    }

    static volatile int turn;

    static void parkInTurn() throws Exception {
        var players = new AtomicReferenceArray<Thread>(3);
        var ready = new CyclicBarrier(3);
        together(3, index -> {
            players.set(index, Thread.currentThread());
            ready.await();
            for (int i = 0; i < 500; i++) {
                while (turn % 3 != index) LockSupport.park();
                turn++;
                LockSupport.unpark(players.get((index + 1) % 3));
            }
        });
        System.out.println("turns " + turn);
    }

    static void deadlock() throws Exception {
        class Fork {}
        Object[] forks = {new Fork(), new Fork()};
        var seated = new CyclicBarrier(2);
        for (int i = 0; i < 2; i++) {
            start(i, index -> {
                synchronized (forks[index]) {
                    seated.await();
                    synchronized (forks[1 - index]) {
                        throw new AssertionError("both forks");
                    }
                }
            });
        }
        long[] found;
        while ((found = ManagementFactory.getThreadMXBean().findMonitorDeadlockedThreads()) == null) Thread.sleep(2);
        System.out.println("deadlocked " + found.length);
    }

    public static void main(String[] args) throws Exception {
        randomNesting();
        revokeWhileRunning();
        revokeBesideHeldLock();
        handOver();
        semaphore();
        for (int objects : new int[] {1, 3, 100}) waitInDepth(objects);
        parkInTurn();
        deadlock();
    }
}
