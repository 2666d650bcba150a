import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

// The states that a thread shows, interrupts, and what becomes of uncaught exceptions.
public class ThreadLife {
    interface Wait { void run() throws InterruptedException; }

    static final ScopedValue<String> NAME = ScopedValue.newInstance();

    static void await(Thread thread, Thread.State state) {
        while (thread.getState() != state) Thread.yield();
    }

    static void interrupt(String title, Thread.Builder builder, Thread.State state, Wait wait) throws Exception {
        Thread thread = builder.unstarted(() -> {
            try {
                wait.run();
                System.out.println(title + " returned, interrupted " + Thread.interrupted());
            } catch (InterruptedException e) {
                System.out.println(title + " threw, interrupted " + Thread.interrupted());
            }
        });
        System.out.println(thread.getState());
        thread.start();
        await(thread, state);
        thread.interrupt();
        thread.join();
        System.out.println(thread.getState() + " " + thread.isAlive());
    }

    public static void main(String[] args) throws Exception {
        Object lock = new Object();
        for (Thread.Builder builder : new Thread.Builder[] {Thread.ofPlatform(), Thread.ofVirtual()}) {
            interrupt("sleep", builder, Thread.State.TIMED_WAITING, () -> Thread.sleep(Long.MAX_VALUE));
            interrupt("wait", builder, Thread.State.WAITING, () -> { synchronized (lock) { while (true) lock.wait(); } });
            interrupt("timed wait", builder, Thread.State.TIMED_WAITING, () -> { synchronized (lock) { while (true) lock.wait(Long.MAX_VALUE); } });
            interrupt("park", builder, Thread.State.WAITING, () -> { while (!Thread.currentThread().isInterrupted()) LockSupport.park(); });
            interrupt("latch", builder, Thread.State.WAITING, () -> new CountDownLatch(1).await());
        }

        Thread blocked = new Thread(() -> { synchronized (lock) { System.out.println("entered " + Thread.holdsLock(lock)); } });
        int hash;
        synchronized (lock) {
            blocked.start();
            await(blocked, Thread.State.BLOCKED);
            hash = lock.hashCode();
            System.gc();
        }
        blocked.join();
        System.gc();
        System.out.println("hash kept " + (hash == lock.hashCode()));

        Thread failing = new Thread(() -> { throw new IllegalStateException("uncaught"); }, "failing");
        failing.setUncaughtExceptionHandler((thread, e) -> System.out.println(thread.getName() + " " + e));
        failing.start();
        failing.join();
        ScopedValue.where(NAME, "bound").run(() -> System.out.println(NAME.get()));

        Thread main = Thread.currentThread();
        System.out.println(main.getName() + " " + main.getThreadGroup() + " " + main.getThreadGroup().getParent());
        new Thread(() -> {
            await(main, Thread.State.TERMINATED);
            System.out.println("outlived main");
        }).start();
    }
}
