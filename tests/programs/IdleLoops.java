// flags: -Xbatch
// also: --promotion=peak

/** Loops that only count end with the right values, also where those wrap or the loop never runs. */
public class IdleLoops {
    interface Loop {
        long run(int from, int to, int k);
    }

    static long up(int from, int to, int k) {
        int sum = 7, i;
        long wide = k;
        for (i = from; i < to; i++, sum += k) wide -= 3L * k;
        return (sum * 31L + i) * 31 + wide;
    }

    static long downByEleven(int from, int to, int k) {
        int i = to;
        while (i > from) i -= 11;
        return i;
    }

    static long testedAtTheFoot(int from, int to, int k) {
        do k += 5;
        while ((from += 4) <= to);
        return k * 31L + from;
    }

    static long wideCounter(int from, int to, int k) {
        long i = from * 3L;
        for (; i != to * 3L && from < to; i++) k--;
        return i * 31 + k;
    }

    static long nested(int from, int to, int k) {
        int total = 0;
        for (int i = from; i < to; i++) {
            for (int j = 0; j < 40; j++) k++;
            for (int j = i; j < to; j++) total += 2;
        }
        return total * 31L + k;
    }

    /** Once, the counter wraps before it passes the limit. */
    static long wrapping(int from, int to, int k) {
        int limit = to < -1000 && to - from == 1 ? Integer.MAX_VALUE - 10_000 : to & 0xffff, i = 0;
        for (; i < limit; i += 100_003) k++;
        return i * 31L + k;
    }

    static void check(String name, Loop loop) {
        long sum = 0;
        for (int i = 0; i < 5000; i++) sum = sum * 31 + loop.run(i % 7, i % 61, i * 1_000_003);
        for (int from : new int[] {Integer.MIN_VALUE + 100, -30, Integer.MAX_VALUE - 200}) {
            for (int length = -3; length < 60; length++) sum = sum * 31 + loop.run(from, from + length, from ^ length);
        }
        System.out.println(name + " " + sum);
    }

    public static void main(String[] args) {
        check("up", IdleLoops::up);
        check("down by eleven", IdleLoops::downByEleven);
        check("tested at the foot", IdleLoops::testedAtTheFoot);
        check("wide counter", IdleLoops::wideCounter);
        check("nested", IdleLoops::nested);
        check("wrapping", IdleLoops::wrapping);
    }
}
