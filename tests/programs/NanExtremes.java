// flags: -Xbatch
// also: --promotion=peak
import java.util.TreeSet;

/** A minimum or maximum with NaN is that NaN, bit for bit, in loops that run in vectors too. */
public class NanExtremes {
    static float least(float[] values) {
        float least = 1;
        for (float value : values) least = Math.min(least, value);
        return least;
    }

    static void raise(double[] values, double floor) {
        for (int i = 0; i < values.length; i++) values[i] = Math.max(values[i], floor);
    }

    public static void main(String[] args) {
        TreeSet<String> seen = new TreeSet<>();
        for (int i = 0; i < 5000; i++) {
            float[] floats = new float[100];
            double[] doubles = new double[100];
            floats[i % 100] = Float.NaN;
            doubles[i % 100] = Double.NaN;
            raise(doubles, 2);
            seen.add(Integer.toHexString(Float.floatToRawIntBits(least(floats))));
            seen.add(Long.toHexString(Double.doubleToRawLongBits(doubles[i % 100])));
        }
        System.out.println(seen);
    }
}
