import java.util.Random;

/** Floating point: a matrix product, and a logistic regression by gradient descent. */
public class Matrices implements Kernel {
    private static final int SIZE = 200;
    private final double[][] samples = new double[SIZE][];

    public Matrices() {
        Random random = new Random(13);
        for (int i = 0; i < SIZE; i++) samples[i] = random.doubles(SIZE, -1, 1).toArray();
    }

    public long round() {
        double[][] cube = multiply(multiply(samples, samples), samples);
        double[] weights = new double[SIZE];
        double loss = 0;
        for (int epoch = 0; epoch < 150; epoch++) {
            for (int i = 0; i < SIZE; i++) {
                double predicted = 1 / (1 + Math.exp(-dot(weights, samples[i])));
                addScaled(weights, samples[i], 0.01 * (i % 2 - predicted));
                loss -= Math.log(i % 2 == 1 ? predicted : 1 - predicted);
            }
        }
        // The last bits of exp and log may differ between VMs.
        return Math.round(loss) + Math.round(dot(cube[0], cube[SIZE - 1]));
    }

    private static double[][] multiply(double[][] a, double[][] b) {
        double[][] product = new double[a.length][b[0].length];
        for (int i = 0; i < a.length; i++) {
            for (int k = 0; k < b.length; k++) {
                for (int j = 0; j < b[k].length; j++) product[i][j] += a[i][k] * b[k][j];
            }
        }
        return product;
    }

    private static double dot(double[] a, double[] b) {
        double sum = 0;
        for (int i = 0; i < a.length; i++) sum += a[i] * b[i];
        return sum;
    }

    private static void addScaled(double[] target, double[] values, double factor) {
        for (int i = 0; i < target.length; i++) target[i] += factor * values[i];
    }
}
