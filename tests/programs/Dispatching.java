// also: --promotion=eager
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/** Calls and type tests with many receivers, whose habits change once the code is hot. */
public class Dispatching {
    static final int HOT = 200_000;

    interface Wide {
        default int a() { return 1; } default int q() { return 2; } default int Aa() { return 3; } default int BB() { return 4; }
    }

    static class D0 implements Wide {}
    static class D1 extends D0 { public int a() { return 11; } }
    static class D2 extends D1 { public int q() { return 22; } }
    static class D3 extends D2 { public int Aa() { return 33; } }
    static class D4 extends D3 { public int BB() { return 44; } }
    static class D5 extends D4 {}
    static class D6 extends D5 {}
    static class D7 extends D6 {}
    static class D8 extends D7 { public int a() { return 88; } }
    static class D9 extends D8 {}
    static class Aside extends D8 {}

    static final Wide[] WIDE = {new D0(), new D1(), new D2(), new D3(), new D4(), new D5(), new D7(), new D8(), new D9(), new Aside()};

    /** The four methods compete for two entries of each class. */
    static int collide(Wide wide) {
        return wide.a() * 1000 + wide.q() * 100 + wide.Aa() * 10 + wide.BB();
    }

    static int deep(Object object) {
        return (object instanceof D9 ? 1 : 0) + (object instanceof D8 ? 2 : 0) + (object instanceof D7 ? 4 : 0) + (object instanceof D8[] ? 8 : 0);
    }

    static int classify(Object object, int round) {
        return switch (object) {
            case null -> -1;
            case D9 nine when round % 3 == 0 -> 0;
            case Aside aside -> 1;
            case D8 eight -> 2;
            case D7 seven when round % 5 == 0 -> 3;
            case D5 five -> 4;
            case D4 four -> 5;
            case D3 three -> 6;
            case D2 two -> 7;
            case D1 one -> 8;
            case Wide wide -> 9;
            case String text -> 10 + text.length();
            case int[] numbers -> 20;
            case Object[] objects -> 21;
            case Number number -> 22;
            default -> 23;
        };
    }

    static int shared(IntUnaryOperator operator, int count, boolean skips) {
        int sum = 0;
        for (int i = 0; i < count; i++) {
            if (skips && i % 7 == 0) continue;
            sum = sum * 31 + operator.applyAsInt(i);
        }
        return sum;
    }

    static IntUnaryOperator first = n -> n + 1, second = n -> n * n, third = n -> n ^ 0x55;
    static boolean firstSkips;

    static int contexts() {
        return shared(first, 500, firstSkips) + shared(second, 500, true) + shared(third, 500, false)
            + IntStream.range(0, 300).map(first).filter(n -> n % 3 > 0).map(second).sum();
    }

    static long scaled(long a, double b, int c, Object d, long e, int f) {
        return a * c + (long) b + e - f + (d == null ? 0 : 1);
    }

    static long callAll(List<MethodHandle> handles, int n) throws Throwable {
        long sum = 0;
        for (MethodHandle handle : handles) sum += (long) handle.invokeExact((long) n, 2.5, 3, (Object) handles, 7L, n);
        return sum;
    }

    public static void main(String[] args) throws Throwable {
        Object[] objects = {null, "text", new int[0], new D9[0], new D7[0], 4L, new Object()};
        long sum = 0;
        for (int i = 0; i < HOT; i++) {
            Wide wide = WIDE[i % WIDE.length];
            Object other = objects[i % objects.length];
            sum = sum * 3 + collide(wide) + deep(wide) + deep(other) + classify(wide, i / 10) + classify(other, i);
        }
        System.out.println(sum);

        for (int phase = 0; phase < 5; phase++) {
            for (int i = 0; i < HOT / 100; i++) sum = sum * 3 + contexts();
            System.out.println(sum);
            int step = phase;
            first = phase % 2 == 0 ? n -> n - step : second;
            firstSkips = phase == 2;
        }

        MethodHandle direct = MethodHandles.lookup().findStatic(Dispatching.class, "scaled",
            MethodType.methodType(long.class, long.class, double.class, int.class, Object.class, long.class, int.class));
        MethodHandle constant = MethodHandles.dropArguments(MethodHandles.constant(long.class, 9L), 0, direct.type().parameterList());
        List<MethodHandle> handles = new ArrayList<>(List.of(direct, constant));
        for (int i = 0; i < HOT; i++) sum += callAll(handles, i);
        handles.add(null);
        try {
            callAll(handles, 1);
        } catch (NullPointerException e) {
            System.out.println(sum + " then null");
        }
    }
}
