// flags: -Xss256k -XX:CompileCommand=quiet -XX:CompileCommand=exclude,java.util.concurrent.locks.ReentrantLock*::*ock
import java.util.concurrent.locks.ReentrantLock;

/** A lock that overflows the stack halfway is taken all the same, and the overflow is reported afterwards. */
public class ReservedStack {
    static final ReentrantLock LOCK = new ReentrantLock();
    static int attempts, delayed;
    static StackOverflowError[] errors = new StackOverflowError[400];
    static ReentrantLock[] locks = new ReentrantLock[errors.length];

    /** Takes a lock in each of the deepest frames, on the way back. */
    static void descend() {
        try {
            descend();
        } catch (StackOverflowError expected) {
            // Each frame from here outwards has a little more room.
        }
        if (attempts < locks.length) {
            int index = attempts++;
            try {
                locks[index].lock();
            } catch (StackOverflowError error) {
                errors[index] = error;
            }
        }
    }

    static void round() {
        for (int i = 0; i < locks.length; i++) {
            locks[i] = new ReentrantLock();
            errors[i] = null;
        }
        attempts = 0;
        descend();
        for (int i = 0; i < locks.length; i++) {
            boolean isDelayed = errors[i] != null && String.valueOf(errors[i].getMessage()).startsWith("Delayed");
            if (isDelayed) delayed++;
            boolean isTaken = errors[i] == null || isDelayed;
            if (locks[i].isLocked() != isTaken || locks[i].isHeldByCurrentThread() != isTaken) {
                System.out.println("lock " + i + " is wrong after " + errors[i]);
            }
        }
    }

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 3; i++) {
            LOCK.lock();
            LOCK.unlock();
            Thread thread = new Thread(ReservedStack::round);
            thread.start();
            thread.join();
        }
        System.out.println("some errors were delayed: " + (delayed > 0));
    }
}
