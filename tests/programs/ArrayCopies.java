import java.util.Arrays;

// What System.arraycopy copies, and the message of each way in which it fails.
public class ArrayCopies {
    static Object[] samples() {
        return new Object[] {null, "text", new int[] {1, 2, 3}, new long[] {4, 5, 6, 7}, new String[] {"a", null, "c"},
                new Object[] {"x", 1, "z"}, new Integer[] {1, 2, 3}, new int[][] {{1}, {2}, null}};
    }

    static void copy(Object source, int from, Object destination, int to, int length) {
        String outcome = "copied";
        try {
            System.arraycopy(source, from, destination, to, length);
        } catch (NullPointerException e) {
            outcome = "null";
        } catch (RuntimeException e) {
            outcome = e.toString();
        }
        System.out.println(outcome + " " + Arrays.deepToString(new Object[] {destination}));
    }

    public static void main(String[] args) {
        int count = samples().length;
        for (int pair = 0; pair < count * count; pair++) copy(samples()[pair / count], 0, samples()[pair % count], 0, 3);
        int[] numbers = {-1, 0, 1, 3, Integer.MAX_VALUE};
        for (int sample : new int[] {3, 4}) {
            for (int from : numbers) for (int to : numbers) for (int length : numbers) {
                Object array = samples()[sample];
                copy(array, from, array, to, length);
            }
        }
    }
}
