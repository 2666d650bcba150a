import java.nio.file.Files;
import java.nio.file.Path;

/**
 * A job of some milliseconds that can be repeated. Its constructor makes the input, and is not timed.
 *
 * <p>{@code Kernel NAME SECONDS [FILE]} repeats one kernel and prints its checksum. The seconds of a settled round go to
 * FILE, or else to standard error.
 */
public interface Kernel {
    /** A single best round would be one without a garbage collection, so several in a row are timed together. */
    int ROUNDS_PER_SAMPLE = 4;

    /** Does the job once, and returns a checksum that is the same every time. */
    long round() throws Throwable;

    static void main(String[] args) throws Throwable {
        Kernel kernel = (Kernel) Class.forName(args[0]).getConstructor().newInstance();
        long deadline = System.nanoTime() + (long) (Double.parseDouble(args[1]) * 1e9);
        long checksum = kernel.round();
        long best = Long.MAX_VALUE;
        do {
            long start = System.nanoTime();
            for (int i = 0; i < ROUNDS_PER_SAMPLE; i++) {
                long result = kernel.round();
                if (result != checksum) throw new AssertionError("checksum " + checksum + ", then " + result);
            }
            best = Math.min(best, System.nanoTime() - start);
        } while (System.nanoTime() < deadline);
        System.out.println(checksum);
        String seconds = Double.toString(best / 1e9 / ROUNDS_PER_SAMPLE);
        if (args.length > 2) Files.writeString(Path.of(args[2]), seconds);
        else System.err.println(seconds);
    }
}
