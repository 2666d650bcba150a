import java.util.Random;

/** Integer loops: image filters, a histogram, an edit distance and a sieve. */
public class IntegerArrays implements Kernel {
    private static final int WIDTH = 800, HEIGHT = 600;
    private final int[] pixels = new Random(14).ints(WIDTH * HEIGHT).toArray();
    private final String before = String.join(" ", Samples.words(200, 50)), after = String.join(" ", Samples.words(200, 60));

    public long round() {
        return filterImage() * 31 + editDistance(before, after) * 17L + countPrimes(1_000_000);
    }

    private long filterImage() {
        int[] grey = new int[pixels.length];
        for (int i = 0; i < pixels.length; i++) {
            grey[i] = ((pixels[i] >> 16 & 255) * 77 + (pixels[i] >> 8 & 255) * 150 + (pixels[i] & 255) * 29) >> 8;
        }
        byte[] sharp = new byte[pixels.length];
        for (int y = 1; y < HEIGHT - 1; y++) {
            for (int x = 1; x < WIDTH - 1; x++) {
                int at = y * WIDTH + x;
                int value = 5 * grey[at] - grey[at - 1] - grey[at + 1] - grey[at - WIDTH] - grey[at + WIDTH];
                sharp[at] = (byte) Math.max(0, Math.min(255, value));
            }
        }
        int[] histogram = new int[256];
        for (byte level : sharp) histogram[level & 255]++;
        long brightness = 0;
        for (int level : grey) brightness += level;
        return brightness + histogram[128];
    }

    private static int editDistance(String a, String b) {
        int[] previous = new int[b.length() + 1], current = new int[b.length() + 1];
        for (int j = 0; j < previous.length; j++) previous[j] = j;
        for (int i = 1; i <= a.length(); i++) {
            current[0] = i;
            for (int j = 1; j <= b.length(); j++) {
                int replace = previous[j - 1] + (a.charAt(i - 1) == b.charAt(j - 1) ? 0 : 1);
                current[j] = Math.min(replace, Math.min(previous[j], current[j - 1]) + 1);
            }
            int[] spare = previous;
            previous = current;
            current = spare;
        }
        return previous[b.length()];
    }

    private static int countPrimes(int limit) {
        boolean[] composite = new boolean[limit];
        int count = 0;
        for (int n = 2; n < limit; n++) {
            if (composite[n]) continue;
            count++;
            for (int multiple = 2 * n; multiple < limit; multiple += n) composite[multiple] = true;
        }
        return count;
    }
}
