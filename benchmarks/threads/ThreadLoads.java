import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.LockSupport;

/** Loads for virtual threads. The arguments are a load's name and a scale. */
public class ThreadLoads {
    static final LongAdder RESULT = new LongAdder();
    static volatile boolean isOpen;

    public static void main(String[] args) throws Exception {
        int scale = Integer.parseInt(args[1]);
        try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
            switch (args[0]) {
                case "park" -> park(1_000_000 * scale);
                case "create" -> create(2_000_000 * scale);
                case "switch" -> handOver(threads, 4_000 * scale);
                case "monitors" -> takeTurns(threads, 2_000 * scale);
                case "server" -> serve(threads, 300 * scale);
                default -> throw new IllegalArgumentException(args[0]);
            }
        }
        System.out.println(args[0] + " " + RESULT);
    }

    /** All the threads are parked at once. */
    static void park(int count) throws InterruptedException {
        CountDownLatch parked = new CountDownLatch(count);
        Thread[] threads = new Thread[count];
        for (int i = 0; i < count; i++) {
            int number = i;
            threads[i] = Thread.startVirtualThread(() -> {
                parked.countDown();
                while (!isOpen) LockSupport.park();
                RESULT.add(number);
            });
        }
        parked.await();
        isOpen = true;
        for (Thread thread : threads) LockSupport.unpark(thread);
        for (Thread thread : threads) thread.join();
    }

    /** Threads that end at once, a thousand at a time. */
    static void create(int count) throws InterruptedException {
        Thread[] batch = new Thread[1000];
        for (int made = 0; made < count; made += batch.length) {
            for (int i = 0; i < batch.length; i++) batch[i] = Thread.startVirtualThread(RESULT::increment);
            for (Thread thread : batch) thread.join();
        }
    }

    /** Five hundred pairs of threads pass numbers. */
    static void handOver(ExecutorService threads, int rounds) {
        for (int pair = 0; pair < 500; pair++) {
            SynchronousQueue<Integer> queue = new SynchronousQueue<>();
            threads.submit(() -> {
                for (int i = 0; i < rounds; i++) queue.put(i);
                return null;
            });
            threads.submit(() -> {
                long sum = 0;
                for (int i = 0; i < rounds; i++) sum += queue.take();
                RESULT.add(sum);
                return null;
            });
        }
    }

    /** Two hundred and fifty pairs of threads take turns through `wait` and `notify`. */
    static void takeTurns(ExecutorService threads, int rounds) {
        for (int pair = 0; pair < 250; pair++) {
            int[] turn = new int[1];
            for (int side = 0; side < 2; side++) {
                int own = side;
                threads.submit(() -> {
                    for (int i = 0; i < rounds; i++) {
                        synchronized (turn) {
                            while (turn[0] % 2 != own) turn.wait();
                            turn[0]++;
                            turn.notify();
                        }
                    }
                    RESULT.add(rounds);
                    return null;
                });
            }
        }
    }

    /** Fifty clients make a loopback connection for each request, and the server starts a thread for each. */
    static void serve(ExecutorService threads, int requests) throws Exception {
        int clients = 50;
        InetAddress loopback = InetAddress.getLoopbackAddress();
        try (ServerSocket server = new ServerSocket(0, 1000, loopback)) {
            for (int client = 0; client < clients; client++) {
                threads.submit(() -> {
                    for (int i = 0; i < requests; i++) {
                        try (Socket socket = new Socket(loopback, server.getLocalPort())) {
                            socket.getOutputStream().write(i);
                            RESULT.add(socket.getInputStream().readAllBytes().length);
                        }
                    }
                    return null;
                });
            }
            threads.submit(() -> {
                for (int i = 0; i < clients * requests; i++) {
                    Socket socket = server.accept();
                    threads.execute(() -> answer(socket));
                }
                return null;
            }).get();
        }
    }

    static void answer(Socket socket) {
        try (socket) {
            socket.getOutputStream().write(new byte[socket.getInputStream().read()]);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
