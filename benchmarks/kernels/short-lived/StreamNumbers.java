import java.util.Arrays;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** Statistics and searches with streams of primitives. */
public class StreamNumbers implements Kernel {
    private final int[] latencies = new Random(4).ints(200_000, 1, 2000).toArray();
    private final double[] prices = new Random(5).doubles(200_000, 10, 20).toArray();

    public long round() {
        var slow = Arrays.stream(latencies).filter(millis -> millis > 200).summaryStatistics();
        long squares = Arrays.stream(latencies).mapToLong(millis -> (long) millis * millis).sum();
        double mean = Arrays.stream(prices).average().orElseThrow();
        double spread = Arrays.stream(prices).map(price -> (price - mean) * (price - mean)).sum();
        long rises = IntStream.range(1, prices.length).filter(day -> prices[day] > prices[day - 1]).count();
        long primes = IntStream.range(2, 30_000).filter(StreamNumbers::isPrime).count();
        long triples = IntStream.rangeClosed(1, 400)
            .flatMap(a -> IntStream.rangeClosed(a, 400).map(b -> a * a + b * b))
            .filter(sum -> Math.sqrt(sum) % 1 == 0).count();
        long series = LongStream.iterate(1, n -> n * 7 % 1_000_003).limit(200_000).reduce(0, (a, b) -> a ^ b);
        return slow.getSum() + slow.getMax() + squares + (long) spread + rises + primes + triples + series;
    }

    private static boolean isPrime(int n) {
        return IntStream.rangeClosed(2, (int) Math.sqrt(n)).noneMatch(divisor -> n % divisor == 0);
    }
}
