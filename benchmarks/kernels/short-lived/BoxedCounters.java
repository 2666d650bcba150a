import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.BinaryOperator;
import java.util.function.Function;

/** Tallies and generic helpers, in which every number travels in a box. */
public class BoxedCounters implements Kernel {
    private final int[] accounts = new Random(6).ints(100_000, 1000, 5000).toArray();

    public long round() {
        Map<Integer, Long> balances = new HashMap<>();
        Map<Integer, Integer> visits = new HashMap<>();
        List<Integer> amounts = new ArrayList<>();
        for (int i = 0; i < accounts.length; i++) {
            int amount = i * 37 % 1000;
            balances.merge(accounts[i], (long) amount, Long::sum);
            visits.put(accounts[i], visits.getOrDefault(accounts[i], 0) + 1);
            amounts.add(amount);
        }
        Long total = 0L;
        for (int account : accounts) total += balances.get(account) / visits.get(account);
        for (int fee = 1; fee <= 5; fee++) {
            int charged = fee;
            total += fold(amounts, amount -> amount * 100L - charged, 0L, Long::sum);
            total += fold(amounts, amount -> amount / 1.25 + charged, 0.0, Math::max).longValue();
        }
        return total;
    }

    private static <T, R> R fold(List<T> items, Function<T, R> measure, R start, BinaryOperator<R> combine) {
        R result = start;
        for (T item : items) result = combine.apply(result, measure.apply(item));
        return result;
    }
}
