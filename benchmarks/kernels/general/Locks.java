import java.util.Map;
import java.util.Vector;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;

/** Thread-safe classes that, as is usual, only one thread uses at a time. */
public class Locks implements Kernel {
    static class Account {
        private long balance = 1000;

        synchronized long balance() { return balance; }
        synchronized void deposit(long amount) { balance += amount; }

        synchronized boolean withdraw(long amount) {
            if (balance() < amount) return false;
            balance -= amount;
            return true;
        }
    }

    private final ReentrantLock journalLock = new ReentrantLock();

    public long round() {
        Vector<Account> accounts = new Vector<>();
        for (int i = 0; i < 500; i++) accounts.add(new Account());
        Map<Integer, AtomicLong> refusals = new ConcurrentHashMap<>();
        AtomicLong moved = new AtomicLong();
        long journal = 0;
        for (int i = 0; i < 250_000; i++) {
            int amount = i % 701;
            if (accounts.get(i % accounts.size()).withdraw(amount)) {
                accounts.get(i * 7 % 499).deposit(amount);
                moved.addAndGet(amount);
            } else {
                refusals.computeIfAbsent(i % 100, branch -> new AtomicLong()).incrementAndGet();
            }
            journalLock.lock();
            try {
                journal += new StringBuffer().append("T-").append(amount).append(';').length();
            } finally {
                journalLock.unlock();
            }
        }
        return moved.get() + journal + refusals.values().stream().mapToLong(AtomicLong::get).sum();
    }
}
