import java.lang.invoke.*;
import java.lang.reflect.*;
import java.util.*;
import java.util.concurrent.Callable;

/** Reflective calls give the same before and after they become frequent, and so do handles that share a shape. */
public class ReflectiveCalls {
    interface Named { default String name() { return "default"; } }
    static class Base implements Named { String kind() { return "base"; } private String own() { return "own"; } }
    static class Derived extends Base {
        Derived() {}
        Derived(int a, long b, Object c, double d) { if (a < 0) throw new ClassCastException("mine"); }
        @Override String kind() { return "derived"; }
        @Override public String name() { return "named"; }
        String own() { return "other"; }
        @Override public String toString() { return "a Derived"; }
    }
    static class Late { static { System.out.println("initialising"); } static void run() {} }
    static class Broken { static { if (true) throw new IllegalStateException(); } }

    static String all(boolean z, byte b, char c, short s, int i, long l, float f, double d, String t) {
        return "" + z + b + c + s + i + l + f + d + t;
    }
    static long widen(long value) { return value; }
    static int small() { return 7; }
    static boolean yes() { return true; }
    static char letter() { return '\u20ac'; }
    static byte negative() { return -2; }
    static void nothing() {}
    static int length(String text) { return text.length(); }
    static Object frames() { return Arrays.stream(new Throwable().getStackTrace()).limit(4).map(Object::toString).toList(); }
    static Object caller() { return StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE).getCallerClass(); }

    static Method method(Class<?> holder, String name) {
        return Arrays.stream(holder.getDeclaredMethods()).filter(it -> it.getName().equals(name)).findAny().orElseThrow();
    }

    static Callable<Object> call(Class<?> holder, String name, Object receiver, Object... arguments) {
        Method method = method(holder, name);
        return () -> method.invoke(receiver, arguments);
    }

    static void repeat(Callable<Object> action) {
        var outcomes = new LinkedHashSet<String>();
        for (int i = 0; i < 250; i++) {
            try {
                outcomes.add(String.valueOf(action.call()));
            } catch (Throwable thrown) {
                outcomes.add(thrown.getClass() + " " + (thrown.getCause() == null ? thrown.getMessage() : thrown.getCause().getClass()));
            }
        }
        System.out.println(outcomes.toString().replace("\u20ac", "euro"));
    }

    public static void main(String[] args) throws Throwable {
        Class<?> self = ReflectiveCalls.class;
        repeat(call(self, "all", null, true, (byte) -1, 'c', (short) -3, 4, 5L << 32, 6f, 7d, null));
        for (String name : List.of("nothing", "letter", "negative", "frames", "caller")) repeat(call(self, name, "ignored"));
        Callable<Object> small = call(self, "small", null), yes = call(self, "yes", null);
        repeat(() -> small.call() == Integer.valueOf(7) && yes.call() == Boolean.TRUE);
        repeat(call(self, "length", null, (Object) null));
        repeat(call(self, "length", null, 1));
        repeat(call(self, "length", null));
        for (Object argument : new Object[] {1L, 'a', 1.0, null, "1"}) repeat(call(self, "widen", null, argument));
        for (Object receiver : new Object[] {new Derived(), new Base(), "wrong", null}) {
            repeat(call(Base.class, "kind", receiver));
            repeat(call(Base.class, "own", receiver));
            repeat(call(Named.class, "name", receiver));
        }
        repeat(call(Late.class, "run", null));
        repeat(() -> Broken.class.getDeclaredConstructor().newInstance());
        var constructor = Derived.class.getDeclaredConstructor(int.class, long.class, Object.class, double.class);
        repeat(() -> Derived.class.getDeclaredConstructor().newInstance((Object[]) null));
        repeat(() -> constructor.newInstance(-1, 2L, null, 3d));
        repeat(() -> constructor.newInstance(1, 2, "", 3f));
        repeat(() -> constructor.newInstance(1, "", "", 3d));
        handles();
    }

    static void handles() throws Throwable {
        var lookup = MethodHandles.lookup();
        for (Class<?> type : List.of(Object.class, String.class, Base.class, int.class, byte.class, long.class, BitSet.class)) {
            Object array = Array.newInstance(type, 2);
            MethodHandle getter = MethodHandles.arrayElementGetter(array.getClass());
            MethodHandle text = lookup.findStatic(String.class, "valueOf", MethodType.methodType(String.class, Object.class))
                    .asType(MethodType.methodType(String.class, type));
            MethodHandle guarded = MethodHandles.catchException(MethodHandles.filterReturnValue(getter, text),
                    IndexOutOfBoundsException.class, MethodHandles.dropArguments(MethodHandles.constant(String.class, "outside"), 0,
                            IndexOutOfBoundsException.class));
            System.out.println(guarded.invoke(array, 1) + " " + guarded.invoke(array, 2));
        }
        MethodHandle list = lookup.findStatic(Arrays.class, "asList", MethodType.methodType(List.class, Object[].class));
        for (int[] order : new int[][] {{0, 1, 2}, {2, 1, 0}, {1, 1, 0}, {0, 0, 0}}) {
            MethodHandle three = list.asFixedArity().asCollector(Object[].class, 3);
            MethodHandle permuted = MethodHandles.permuteArguments(three, three.type(), order);
            Object last = null;
            for (int i = 0; i < 300; i++) last = (List<?>) permuted.invokeExact((Object) "a", (Object) "b", (Object) i);
            System.out.println(last + " " + MethodHandles.insertArguments(permuted, 1, order[0], 2.5).invoke("c"));
        }
        for (int cases = 1; cases < 4; cases++) {
            var targets = new MethodHandle[cases + 1];
            Arrays.setAll(targets, n -> MethodHandles.dropArguments(MethodHandles.constant(int.class, 10 * n), 0, int.class));
            System.out.println(MethodHandles.tableSwitch(targets[cases], Arrays.copyOf(targets, cases)).invoke(2));
        }
    }
}
