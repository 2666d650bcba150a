// flags: -Xbatch -XX:-OmitStackTraceInFastThrow
/** Failed checks in hot code: a handler that looks at the exception gets a new one, with its message and trace. */
public class HotFaults {
    static int[] numbers = {0};
    static Object[] strings = new String[1];
    static Object none, text = "text";
    static int finalisations;
    static RuntimeException latest;

    static int fault(int kind) {
        return switch (kind) {
            case 0 -> none.hashCode();
            case 1 -> numbers[kind];
            case 2 -> kind / numbers[0];
            case 3 -> (Integer) text;
            case 4 -> (strings[0] = numbers).hashCode();
            default -> kind;
        };
    }

    static synchronized int locked(int kind) {
        return fault(kind);
    }

    static int dropped(int kind) {
        try {
            return locked(kind);
        } catch (NullPointerException | ArithmeticException e) {
            return 10;
        } catch (ClassCastException e) {
            return seen(e);
        } catch (RuntimeException e) {
            return 20;
        }
    }

    static int rethrown(int kind) {
        try {
            try {
                return fault(kind);
            } catch (IndexOutOfBoundsException e) {
                return 30;
            } finally {
                finalisations++;
            }
        } catch (RuntimeException e) {
            return seen(e);
        }
    }

    /** The exception is read only on a path that is taken late. */
    static int seenLate(int kind, boolean looks) {
        try {
            return fault(kind);
        } catch (RuntimeException e) {
            return looks ? seen(e) : 40;
        }
    }

    static int seen(RuntimeException e) {
        if (e == latest || e.getMessage() == null) throw new AssertionError("not a new exception");
        latest = e;
        return e.getMessage().length();
    }

    public static void main(String[] args) {
        long sum = 0;
        for (int i = 0; i < 12_000; i++) sum += dropped(i % 6) + rethrown(i % 6) + seenLate(i % 6, false);
        System.out.println(sum + " " + finalisations + " " + Thread.holdsLock(HotFaults.class));
        for (int kind = 0; kind < 5; kind++) {
            seenLate(kind, true);
            System.out.println(latest + " at " + latest.getStackTrace()[0] + ", " + latest.getStackTrace()[1]);
        }
    }
}
