package training;

import static training.Training.use;

import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;
import java.util.concurrent.locks.*;

/** Pools, futures, locks, queues and atomic variables. */
final class Threads {
    private static final ExecutorService POOL = Executors.newFixedThreadPool(3, Thread.ofPlatform().daemon().factory());
    private static final ThreadLocal<StringBuilder> SCRATCH = ThreadLocal.withInitial(StringBuilder::new);

    private final Lock lock = new ReentrantLock();
    private final ReadWriteLock tableLock = new ReentrantReadWriteLock();
    private final Semaphore permits = new Semaphore(2);
    private final Map<String, AtomicInteger> counts = new ConcurrentHashMap<>();
    private final NavigableMap<String, Long> ordered = new ConcurrentSkipListMap<>();
    private final BlockingQueue<String> queue = new LinkedBlockingQueue<>();
    private final AtomicReference<String> last = new AtomicReference<>();
    private final AtomicLong total = new AtomicLong();
    private final LongAdder visits = new LongAdder();

    static void run(List<String> words) throws Exception {
        Threads shared = new Threads();
        List<Future<?>> futures = new ArrayList<>();
        CountDownLatch done = new CountDownLatch(10);
        for (int part = 0; part < 10; part++) {
            List<String> share = words.subList(part * words.size() / 10, (part + 1) * words.size() / 10);
            futures.add(POOL.submit(() -> {
                share.forEach(shared::visit);
                done.countDown();
            }));
        }
        for (int left = words.size(); left > 0; left--) {
            use(shared.queue.take());
        }
        use(done.await(1, TimeUnit.MINUTES));
        for (Future<?> future : futures) {
            use(future.get());
        }
        use(CompletableFuture.supplyAsync(words::size, POOL).thenApply(size -> size + 1).thenCompose(CompletableFuture::completedFuture).join());
        use(words.parallelStream().mapToInt(String::length).sum());
        Thread thread = new Thread(shared.counts::clear, "training");
        thread.start();
        thread.join();
    }

    private void visit(String word) {
        SCRATCH.get().append(word).setLength(0);
        counts.computeIfAbsent(word, absent -> new AtomicInteger()).incrementAndGet();
        counts.compute(word, (key, count) -> count);
        permits.acquireUninterruptibly();
        for (Lock each : List.of(lock, tableLock.readLock(), tableLock.writeLock())) {
            each.lock();
            try {
                total.addAndGet(ThreadLocalRandom.current().nextInt(9));
            } finally {
                each.unlock();
            }
        }
        permits.release();
        ordered.put(word, System.nanoTime());
        last.compareAndSet(last.get(), ordered.floorKey(word));
        visits.increment();
        queue.add(word);
    }
}
