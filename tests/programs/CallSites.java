import java.io.*;
import java.lang.invoke.*;
import java.lang.reflect.*;
import java.util.*;
import java.util.function.*;

/** The call sites that javac writes: lambdas, concatenation, records' methods and pattern switches. */
public class CallSites {
    public static void main(String[] args) throws Throwable {
        lambdas();
        initialization();
        concatenation();
        records();
        switches();
        ownLoader();
    }

    static void show(Object value) {
        System.out.println(String.valueOf(value).replaceAll("/0x\\p{XDigit}+", "").chars()
                .mapToObj(it -> it < 127 ? Character.toString(it) : "\\u%04x".formatted(it)).reduce("", String::concat));
    }

    static void describe(Object lambda) {
        Class<?> type = lambda.getClass();
        show(List.of(type, type.isHidden(), type.isSynthetic(), type.getNestHost(), List.of(type.getInterfaces()),
                type.getProtectionDomain() == type.getNestHost().getProtectionDomain(), List.of(type.getDeclaredFields()),
                Arrays.stream(type.getDeclaredMethods()).map(Method::toString).sorted().toList()));
    }

    static void trace(Runnable action) {
        try {
            action.run();
        } catch (Throwable thrown) {
            show(thrown.getClass());
            Arrays.stream(thrown.getStackTrace()).forEach(frame -> show("  " + frame.getMethodName()));
        }
    }

    interface Marker {}
    interface Generic<T> { T get(); }
    interface Specific { String get(); }
    interface Both extends Generic<String>, Specific {}
    interface Closing { void finalize(); }

    static Runnable constant() { return () -> {}; }
    static Supplier<String> capturing(String text) { return () -> text; }

    private String secret() { return "secret"; }

    class Inner extends ArrayList<String> {
        Supplier<String> outer() { return CallSites.this::secret; }
        Supplier<Object> inherited() { return super::clone; }
        BiConsumer<Integer, Integer> guarded() { return this::removeRange; }
    }

    static void lambdas() throws Exception {
        show(List.of(constant() == constant(), capturing("a") == capturing("a"), capturing("b").get()));
        Function<String, Integer> one = String::length, other = String::length;
        show(List.of(one == other, one.getClass() == other.getClass()));
        byte b = 1; char c = 'c'; long l = 1L << 40; float f = 2.5f; double d = -0.0; boolean z = true; int[] array = {7};
        Supplier<String> many = () -> "" + b + c + l + f + d + z + array[0];
        IntFunction<int[]> maker = int[]::new;
        ToLongFunction<Integer> widening = Math::abs;
        Supplier<List<String>> constructor = ArrayList::new;
        Both both = () -> "both";
        Runnable marked = (Runnable & Marker) () -> {};
        Supplier<String> serial = (Supplier<String> & Serializable) () -> "serial " + l;
        Inner inner = new CallSites().new Inner();
        show(List.of(many.get(), maker.apply(3).length, widening.applyAsLong(-4), constructor.get(),
                ((Generic<String>) both).get(), inner.outer().get(), inner.inherited().get()));
        for (Object it : List.of(constant(), one, many, both, marked, serial, inner.outer(), inner.guarded())) describe(it);
        Closing closing = () -> {};
        describe(closing);

        var bytes = new ByteArrayOutputStream();
        new ObjectOutputStream(bytes).writeObject(serial);
        show(((Supplier<?>) new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject()).get());
        trace(() -> one.apply(null));
        Supplier<MethodHandles.Lookup> sensitive = MethodHandles::lookup;
        show(sensitive.get().lookupClass());
    }

    static Object announce(String name) { show("initialising " + name); return name; }
    static Object fail() { throw new IllegalStateException("no"); }

    interface Plain { Object NAME = announce("Plain"); void run(); }
    interface WithDefault { Object NAME = announce("WithDefault"); void run(); default void other() {} }
    interface Recursive { Recursive FIRST = make(); static Recursive make() { return () -> {}; } void run(); default void other() {} }
    interface Failing { Object NAME = fail(); void run(); default void other() {} }
    static class Target { static { announce("Target"); } static void run() {} }

    static void initialization() {
        Plain plain = Target::run;
        show("linked");
        WithDefault withDefault = () -> {};
        plain.run();
        show(Recursive.make() == Recursive.FIRST);
        for (int i = 0; i < 2; i++) {
            try {
                Failing failing = () -> {};
            } catch (Error error) {
                show(error.getClass() + " " + error.getCause().getClass());
            }
        }
    }

    static final class Loud {
        final String name;
        Loud(String name) { this.name = name; }
        @Override public String toString() { show("toString " + name); return name; }
        @Override public int hashCode() { show("hashCode " + name); return name.length(); }
        @Override public boolean equals(Object other) { show("equals " + name); return name.equals(((Loud) other).name); }
    }

    static void concatenation() {
        for (String s : new String[] {"", "x", "\u00e9", "\u20ac\0\ud800", null}) {
            for (char c : new char[] {'a', '\u00ff', '\u0100'}) {
                byte b = -1; short h = -300; int i = Integer.MIN_VALUE; long l = Long.MIN_VALUE;
                float f = 1e-9f; double d = Double.NaN; boolean z = c == 'a';
                show(List.of("" + s, s + s, "<" + s, s + ">", "<" + s + ">", "\u20ac" + s + c, c + "\1" + s + "\2\0"));
                show(List.of("" + b, "" + h, "" + i, "" + l, "" + f, "" + d, "" + z, "" + c, c + "!", "!" + d));
                show(s + b + h + i + l + f + d + z + c + s + b + h + i + l + f + d + z + c + "\ud83d\ude00");
                show(List.of(("" + s) == s, (s + "") == s, ("" + z) == "true"));
            }
        }
        int[] numbers = {1};
        String joined = "unique" + numbers[0] + "piece" + numbers[0];
        String piece = new StringBuilder("pie").append("ce").toString();
        show(piece.intern() == piece);
        show(new Loud("a") + "" + new Loud(null) + new Loud("c"));
    }

    record Empty() {}
    record One(Object only) {}
    record Mixed(boolean z, byte b, char c, short s, int i, long l, float f, double d, String \u20ac, int[] none) {}
    record Louds(Loud a, Loud b, Loud c) {}
    record Wide(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, Loud k, double l,
            long m, long n, long o, long p, long q, long r, long s, long t, Loud u) {}

    static void records() {
        record Local(int x) {}
        show(List.of(new Empty(), new Empty().hashCode(), new Empty().equals(new Empty()), new Empty().equals(null),
                new Empty().toString() == new Empty().toString(), new One(null), new Local(3), new TopRecord("t")));
        List<Mixed> all = new ArrayList<>();
        for (int n = 0; n < 11; n++) {
            all.add(new Mixed(n == 1, (byte) (n == 2 ? -1 : 0), n == 3 ? '\u0400' : 'c', (short) (n == 4 ? -2 : 0), n == 5 ? 1 : 0,
                    n == 6 ? 1L << 32 : 0, n == 7 ? -0f : 0f, n == 8 ? 0 : Double.NaN, n == 9 ? null : "s", null));
        }
        for (Mixed it : all) show(List.of(it, it.hashCode(), it.equals(all.get(0)), it.equals(it), it.equals("")));
        Louds louds = new Louds(new Loud("a"), new Loud("bb"), new Loud("ccc"));
        show(List.of(louds.toString(), louds.hashCode(), louds.equals(louds)));
        show(louds.equals(new Louds(new Loud("a"), new Loud("x"), new Loud("ccc"))));
        Wide wide = new Wide(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, new Loud("k"), 0.5, 1, 2, 3, 4, 5, 6, 7, 8, new Loud("u"));
        show(List.of(wide.toString(), wide.hashCode()));
        Object throwing = new Object() { @Override public int hashCode() { throw new IllegalStateException(); } };
        trace(() -> new One(throwing).hashCode());
    }

    sealed interface Shape permits Kind, Dot {}
    enum Kind implements Shape { ROUND, SQUARE }
    record Dot(int size) implements Shape {}

    static void switches() {
        for (Object it : Arrays.asList(null, "", "long", 1, new int[0], new Dot(1), new Dot(2), 2.0)) {
            show(switch (it) {
                case null -> "null";
                case String s when s.isEmpty() -> "empty";
                case CharSequence s -> "text";
                case int[] array -> "array";
                case Dot(int size) when size > 1 -> "large";
                case Shape shape -> "shape";
                default -> "other";
            });
        }
        for (Integer it : List.of(1, 2, 3)) show(switch (it) { case 1 -> "one"; case Integer n when n > 2 -> "many"; default -> "two"; });
        for (String it : List.of("a", "b")) show(switch (it) { case "a" -> 1; case String s -> 2; });
        for (Shape it : List.of(Kind.ROUND, Kind.SQUARE, new Dot(0))) {
            show(switch (it) { case Kind.ROUND -> 1; case Kind.SQUARE -> 2; case Dot dot -> 3; });
            if (it instanceof Kind kind) show(switch (kind) { case ROUND -> 1; case Kind other -> 2; });
        }
    }

    /** A loader is asked for the same classes, and is collected with all that its sites have made. */
    static void ownLoader() throws Exception {
        byte[] bytes = CallSites.class.getResourceAsStream("Guest.class").readAllBytes();
        var asked = new TreeSet<String>();
        var loader = new java.lang.ref.WeakReference<>(visit(bytes, asked));
        show(asked.stream().filter(name -> name.contains("Metafactory") || name.contains("java.util")).toList());
        for (int i = 0; i < 10 && loader.get() != null; i++) System.gc();
        show(loader.get());
    }

    static ClassLoader visit(byte[] bytes, Set<String> asked) throws Exception {
        var loader = new ClassLoader(null) {
            @Override protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
                if (!name.equals("java.util.Objects")) asked.add(name);
                return name.equals("Guest") ? defineClass(name, bytes, 0, bytes.length) : super.loadClass(name, resolve);
            }
        };
        Constructor<?> constructor = loader.loadClass("Guest").getDeclaredConstructors()[0];
        constructor.setAccessible(true);
        Object guest = constructor.newInstance(1, null);
        System.gc();
        show(((Supplier<?>) guest).get());
        System.gc();
        show(((Supplier<?>) guest).get());
        return loader;
    }
}

record TopRecord(String text) {}

record Guest(int number, BitSet unused) implements Supplier<String> {
    @Override public String get() {
        IntSupplier next = () -> number + 1, zero = () -> 0;
        return toString() + next.getAsInt() + zero.getAsInt() + hashCode();
    }
}
