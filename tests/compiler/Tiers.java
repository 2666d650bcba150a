/** Takes one method through each change of tier. */
public class Tiers {
    static class Shape {
        int sides() {
            return 3;
        }
    }

    static class Square extends Shape {
        int sides() {
            return 4;
        }
    }

    static Shape shape = new Shape();

    static void interpretedChange(boolean now) throws ReflectiveOperationException {
        if (now) shape = (Shape) Class.forName("Tiers$Square").getDeclaredConstructor().newInstance();
    }

    static int invalidated(boolean change) throws ReflectiveOperationException {
        int before = shape.sides();
        interpretedChange(change);
        return 10 * before + shape.sides();
    }

    static long trapped(long value) {
        return value < 0 ? -3 * value : value;
    }

    static long looping(int count) {
        long sum = 0;
        for (int i = 0; i < count; i++) sum += i ^ (i >> 3);
        return sum;
    }

    public static void main(String[] arguments) throws ReflectiveOperationException {
        for (int i = 0; i < 20_000; i++) {
            invalidated(false);
            trapped(i);
        }
        System.out.println(invalidated(true) + " " + trapped(-5) + " " + looping(1_000_000));
    }
}
