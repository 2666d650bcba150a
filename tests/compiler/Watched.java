/** A hot method for the compiler's diagnostic flags to look at. */
public class Watched {
    record Point(int x, int y) {}

    static int small(int x) {
        return x + 1;
    }

    static long small(long x) {
        return x + 2;
    }

    static int recursive(int n) {
        return n <= 0 ? 0 : recursive(n - 1) + 1;
    }

    static int outer(int x) {
        Point point = new Point(small(x), (int) small((long) x));
        return point.x() * point.y() + recursive(6);
    }

    public static void main(String[] args) {
        int sum = 0;
        for (int i = 0; i < 3000; i++) {
            sum += outer(i);
        }
        System.out.println(sum);
    }
}
