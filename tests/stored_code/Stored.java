import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.invoke.MutableCallSite;

/** Hot methods whose code rests on something that the property `second` changes. The argument names a case. */
public class Stored {
    static final boolean SECOND = Boolean.getBoolean("second");
    static final int ROUNDS = 5_000;

    public static void main(String[] args) throws Throwable {
        switch (args[0]) {
            case "initialization" -> initialization();
            case "failedInitialization" -> failedInitialization();
            case "recursiveInitialization" -> System.out.println(Recursive.EARLY + " " + Recursive.sum());
            case "identities" -> repeat(Stored::compare);
            case "lengths" -> repeat(Stored::element);
            case "handles" -> repeat(Stored::throughHandles);
            case "hierarchy" -> hierarchy();
            case "secrets" -> repeat(Secrets::mix);
            default -> throw new IllegalArgumentException(args[0]);
        }
    }

    interface Step {
        int run(int round) throws Throwable;
    }

    static void repeat(Step step) throws Throwable {
        long sum = 0;
        for (int round = 0; round < ROUNDS; round++) sum = 31 * sum + step.run(round);
        System.out.println(sum);
    }

    static class Late {
        static int count;

        static {
            System.out.println("Late is initialised");
            count = 100;
        }
    }

    static int touch(boolean touches) {
        return touches ? Late.count++ : 1;
    }

    /** The first run has initialised the class before the method is hot. The second does so long after. */
    static void initialization() throws Throwable {
        repeat(round -> touch(!SECOND && round % 2 == 0));
        repeat(round -> touch(round % 2 == 0));
    }

    static class Fragile {
        static final Object VALUE = make();

        static Object make() {
            if (SECOND) throw new IllegalStateException();
            return "value";
        }
    }

    static int fragile(int round) {
        try {
            return Fragile.VALUE == null ? 1 : 2;
        } catch (LinkageError error) {
            return error.getClass().getName().length();
        }
    }

    static void failedInitialization() throws Throwable {
        repeat(Stored::fragile);
    }

    /** Its hot method also runs before the field that it reads is set. */
    static class Recursive {
        static final long EARLY = SECOND ? sum() : 0;
        static final boolean IS_SET = EARLY >= 0;

        static int read() {
            return IS_SET ? 2 : 1;
        }

        static long sum() {
            long sum = 0;
            for (int round = 0; round < ROUNDS; round++) sum += read();
            return sum;
        }
    }

    static final Object ONE = new Object();
    static final Object OTHER = SECOND ? ONE : new Object();
    static final Object SAME = SECOND ? new Object() : ONE;
    static final Object TEXT = SECOND ? new StringBuilder("text") : "text";
    static final Class<?> TYPE = SECOND ? StringBuilder.class : String.class;

    static int compare(int round) {
        return (ONE == OTHER ? 1 : 0) + (ONE == SAME ? 2 : 0) + (TEXT instanceof String ? 4 : 0) + (TYPE.isInstance("") ? 8 : 0);
    }

    static final int[] CHOSEN = new int[SECOND ? 3 : 8];
    static final int[] COMPUTED = new int[String.valueOf(SECOND).length()];

    static int element(int round) {
        try {
            return CHOSEN.length + 16 * COMPUTED.length + CHOSEN[round & 7];
        } catch (ArrayIndexOutOfBoundsException error) {
            return -1;
        }
    }

    static final MethodHandle OPERATION = operation(SECOND ? "subtractExact" : "addExact");
    static final MethodHandle BOUND = MethodHandles.insertArguments(operation("addExact"), 0, SECOND ? 7 : 9);
    static final MutableCallSite SITE = new MutableCallSite(operation("max"));
    static final MethodHandle CALLER = SITE.dynamicInvoker();

    static MethodHandle operation(String name) {
        try {
            return MethodHandles.lookup().findStatic(Math.class, name, MethodType.methodType(int.class, int.class, int.class));
        } catch (ReflectiveOperationException error) {
            throw new AssertionError(error);
        }
    }

    static int throughHandles(int round) throws Throwable {
        if (SECOND && round == ROUNDS / 2) SITE.setTarget(operation("min"));
        return (int) OPERATION.invokeExact(round, 3) + (int) BOUND.invokeExact(round) + (int) CALLER.invokeExact(round, 40);
    }

    /** Each field gets the property's value in a way that looks partly like a literal. */
    static class Secrets {
        static final String TEXT = System.getProperty("secret");
        static final long FIRST_ARM = TEXT != null ? Long.parseLong(TEXT) : 5;
        static final long SECOND_ARM = TEXT == null ? 5 : Long.parseLong(TEXT);
        static final long COPY = FIRST_ARM;
        static final long SWITCHED = switch (TEXT.length()) {
            default -> Long.parseLong(TEXT);
            case 0 -> 5;
        };
        static final long LOOPED;
        static long sink;

        static {
            long next = 1, last;
            do {
                last = next;
                next = Long.parseLong(TEXT);
            } while (last == 1);
            LOOPED = last;
        }

        static int mix(int round) {
            return (int) (sink = ((((sink ^ FIRST_ARM) * round ^ SECOND_ARM) * round ^ COPY) * round ^ SWITCHED) * round ^ LOOPED);
        }
    }

    static class Shape {
        int sides() {
            return 0;
        }
    }

    static class Square extends Shape {
        int sides() {
            return 4;
        }
    }

    static int sides(Shape shape) {
        return shape.sides();
    }

    /** Only the second run has an override, and it comes once the stored code is running. */
    static void hierarchy() throws Throwable {
        Shape plain = new Shape();
        repeat(round -> sides(plain) + round);
        Shape other = SECOND ? (Shape) Class.forName("Stored$Square").getDeclaredConstructor().newInstance() : plain;
        repeat(round -> sides(other) + round);
    }
}
