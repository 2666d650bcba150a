import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.*;
import java.util.function.IntUnaryOperator;

/**
 * Computes the same sums again and again, for as many milliseconds as the first argument says, and prints each
 * different result. Further arguments are folders, each of which a loader of its own loads `Library` from.
 */
public class Ledger {
    static final String SECRET = System.getProperty("secret", "none");
    static final long PIN = Long.getLong("pin", 3);
    static final int SHORT_PIN = (int) (PIN >> 32);
    static final Long BOXED_PIN = PIN;
    static final boolean IS_STRICT = Boolean.getBoolean("strict");
    static final String TOKEN = System.getenv().getOrDefault("TOKEN", "none");
    static final long TOKEN_SUM = TOKEN.chars().asLongStream().reduce(1, (sum, it) -> sum * 1_000_003 + it);
    static final Locale LOCALE = Locale.getDefault();
    static final int ZONE_OFFSET = TimeZone.getDefault().getRawOffset();
    static final List<Integer> RATES = IS_STRICT ? new LinkedList<>(List.of(5)) : new ArrayList<>(List.of(6));

    static long library(Account account, int day) {
        IntUnaryOperator fee = amount -> Library.fee(amount) + account.balance;
        account.opened = day;
        return fee.applyAsInt(day) * 31L + Library.LIMIT + account.weight() + account.opened + Library.name().hashCode();
    }

    static long settings(int day) {
        long secrets = day * PIN ^ day * SHORT_PIN ^ BOXED_PIN + TOKEN_SUM * day + SECRET.hashCode() + TOKEN.length();
        return (IS_STRICT ? -secrets : secrets) + ZONE_OFFSET + RATES.get(0) + SECRET.charAt(day % SECRET.length());
    }

    static long text(int day) {
        long sum = ("title " + day).toUpperCase(LOCALE).hashCode();
        try {
            return sum + Integer.parseInt(day % 50 == 0 ? "x" : "12");
        } catch (NumberFormatException wrong) {
            return sum + wrong.getMessage().hashCode();
        }
    }

    static String round(Account[] accounts, List<Method> plugins) throws ReflectiveOperationException {
        long[] sums = new long[4];
        for (int day = 0; day < 500; day++) {
            sums[0] = sums[0] * 7 + library(accounts[day % accounts.length], day);
            sums[1] = sums[1] * 7 + settings(day);
            sums[2] = sums[2] * 7 + text(day);
            for (Method fee : plugins) {
                sums[3] = sums[3] * 7 + (int) fee.invoke(null, day);
            }
        }
        return Arrays.toString(sums);
    }

    public static void main(String[] arguments) throws Exception {
        List<Method> plugins = new ArrayList<>();
        for (String folder : List.of(arguments).subList(1, arguments.length)) {
            var loader = new URLClassLoader(new URL[] {Path.of(folder).toUri().toURL()}, null);
            plugins.add(loader.loadClass("Library").getMethod("fee", int.class));
        }
        Set<String> results = new HashSet<>();
        long end = System.nanoTime() + Long.parseLong(arguments[0]) * 1_000_000;
        Account[] accounts = {new Account(), new Account()};
        for (int round = 0; round < 40 || System.nanoTime() < end; round++) {
            // The subclass comes when code that knows of none may be running.
            if (round == 30 && Ledger.class.getResource("Savings.class") != null) {
                accounts[1] = (Account) Class.forName("Savings").getConstructor().newInstance();
            }
            String result = round(accounts, plugins);
            if (results.add(result)) {
                System.out.println(result);
            }
        }
    }
}
