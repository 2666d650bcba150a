import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.IntUnaryOperator;

/** One loop serves four callers, each with its own operator. It runs until its input ends, or for two minutes. */
public class Contexts {
    static volatile boolean done;
    static IntUnaryOperator add = n -> n + 1, square = n -> n * n, flip = n -> ~n, halve = n -> n >> 1;

    static int shared(IntUnaryOperator operator) {
        int sum = 0;
        for (int i = 0; i < 2000; i++) sum += operator.applyAsInt(i);
        return sum;
    }

    static int callers() {
        return shared(add) + shared(square) + shared(flip) + shared(halve);
    }

    public static void main(String[] args) throws Exception {
        int expected = callers();
        Thread worker = new Thread(() -> {
            while (!done) {
                if (callers() != expected) System.out.println("wrong");
            }
        });
        worker.start();
        CompletableFuture.runAsync(() -> System.exit(1), CompletableFuture.delayedExecutor(2, TimeUnit.MINUTES));
        System.in.read();
        done = true;
    }
}
