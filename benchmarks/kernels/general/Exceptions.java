import java.util.ArrayList;
import java.util.List;
import java.util.Random;

/** Validates a form's fields, of which many are wrong: exceptions are thrown, wrapped, and pass through cleanups. */
public class Exceptions implements Kernel {
    static class InvalidField extends Exception {
        InvalidField(String message, Throwable cause) { super(message, cause); }
    }

    /** Ends a search early. Like most exceptions used for control flow, it has no stack trace. */
    static class Found extends RuntimeException {
        final int depth;

        Found(int depth) {
            super(null, null, false, false);
            this.depth = depth;
        }
    }

    class Scope implements AutoCloseable {
        public void close() { closed++; }
    }

    private final List<String> fields = new ArrayList<>();
    private int closed;

    public Exceptions() {
        Random random = new Random(17);
        for (String word : Samples.words(80_000, 100)) fields.add(random.nextInt(8) == 0 ? word : "" + random.nextInt(140));
    }

    public long round() {
        long checksum = closed = 0;
        for (String field : fields) {
            try (Scope _ = new Scope()) {
                int age = parseAge(field);
                if (age % 4 == 0) search(age, 0);
                checksum += age;
            } catch (InvalidField e) {
                checksum += e.getMessage().length() + (e.getCause() instanceof NumberFormatException ? 1 : 0);
            } catch (Found found) {
                checksum += found.depth;
            }
        }
        return checksum * 31 + closed;
    }

    private static int parseAge(String field) throws InvalidField {
        try {
            int age = Integer.parseInt(field);
            if (age > 120) throw new IllegalArgumentException("too old: " + age);
            return age;
        } catch (IllegalArgumentException e) {
            throw new InvalidField("age: " + field, e);
        }
    }

    private static void search(int value, int depth) {
        if (value == 1) throw new Found(depth);
        if (value > 1) search(value / 2, depth + 1);
    }
}
