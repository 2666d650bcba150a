import java.nio.file.Files;
import java.nio.file.Path;
import jnt.scimark2.Constants;
import jnt.scimark2.Random;
import jnt.scimark2.kernel;

/**
 * {@code SciMark NAME SECONDS FILE} repeats the suite's own measurement of one kernel. Its best score goes to FILE, as
 * the seconds that 100 million operations take.
 */
public class SciMark {
    private static final double SECONDS_PER_MEASUREMENT = 0.1;

    public static void main(String[] args) throws Exception {
        long deadline = System.nanoTime() + (long) (Double.parseDouble(args[1]) * 1e9);
        double best = 0;
        do {
            double megaflops = measure(args[0], SECONDS_PER_MEASUREMENT, new Random(Constants.RANDOM_SEED));
            // FFT and LU check their results, and score 0 if those are wrong.
            if (megaflops == 0) throw new AssertionError(args[0] + " computed a wrong result");
            best = Math.max(best, megaflops);
        } while (System.nanoTime() < deadline);
        System.out.println("valid");
        Files.writeString(Path.of(args[2]), Double.toString(100 / best));
    }

    private static double measure(String name, double seconds, Random random) {
        return switch (name) {
            case "FFT" -> kernel.measureFFT(Constants.FFT_SIZE, seconds, random);
            case "SOR" -> kernel.measureSOR(Constants.SOR_SIZE, seconds, random);
            case "MonteCarlo" -> kernel.measureMonteCarlo(seconds, random);
            case "SparseMatmult" -> kernel.measureSparseMatmult(Constants.SPARSE_SIZE_M, Constants.SPARSE_SIZE_nz, seconds, random);
            case "LU" -> kernel.measureLU(Constants.LU_SIZE, seconds, random);
            default -> throw new IllegalArgumentException("no kernel " + name);
        };
    }
}
