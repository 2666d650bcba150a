import java.util.ArrayDeque;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** Three threads in a pipeline, joined by one of the library's queues and by one built on a monitor. */
public class Queues implements Kernel {
    record Job(int id, long value) {}

    static class Mailbox<T> {
        private final ArrayDeque<T> items = new ArrayDeque<>();

        synchronized void put(T item) throws InterruptedException {
            while (items.size() == CAPACITY) wait();
            items.add(item);
            notifyAll();
        }

        synchronized T take() throws InterruptedException {
            while (items.isEmpty()) wait();
            notifyAll();
            return items.remove();
        }
    }

    private static final int JOBS = 50_000, CAPACITY = 1024;
    private final ExecutorService pool = Executors.newFixedThreadPool(2, Thread.ofPlatform().daemon().factory());

    public long round() throws Exception {
        BlockingQueue<Job> submitted = new ArrayBlockingQueue<>(CAPACITY);
        Mailbox<Job> finished = new Mailbox<>();
        Future<?> producer = pool.submit(() -> {
            for (int id = 0; id < JOBS; id++) submitted.put(new Job(id, id * 31L));
            return null;
        });
        Future<?> worker = pool.submit(() -> {
            for (int i = 0; i < JOBS; i++) {
                Job job = submitted.take();
                finished.put(new Job(job.id(), job.value() * job.value() % 1009));
            }
            return null;
        });
        long checksum = 0;
        for (int i = 0; i < JOBS; i++) checksum = checksum * 31 + finished.take().value();
        producer.get();
        worker.get();
        return checksum;
    }
}
