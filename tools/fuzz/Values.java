import java.util.Random;

/** The numbers from which every program's inputs are cut. */
public final class Values {
    public static final int COUNT = 16;
    public static final int[] EDGE_INTS = {
        0, 1, -1, -2, 31, 32, 127, -128, 255, 32768, 65535, 1 << 30,
        Integer.MAX_VALUE, Integer.MAX_VALUE - 3, Integer.MIN_VALUE, Integer.MIN_VALUE + 2};
    public static final long[] EDGE_LONGS = {
        0, 1, -1, 63, 64, 1L << 31, -1L << 31, 0xffffffffL, 1L << 32, (1L << 53) + 1, 0x123456789abcdefL, 1L << 62,
        Long.MAX_VALUE, Long.MAX_VALUE - 3, Long.MIN_VALUE, Long.MIN_VALUE + 1};
    public static final double[] EDGE_DOUBLES = {
        0, -0.0, 0.5, -0.5, 2.5, 0.49999999999999994, 1e-40, 2147483648.0, -2147483649.0, 1e19, 3.4e38,
        Double.MIN_VALUE, Double.MAX_VALUE, Double.NaN, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY};
    public static final Values CALM = new Values(false), EDGE = new Values(true);

    private static final int LENGTH = 256;

    public final int[] ints = new int[LENGTH];
    public final long[] longs = new long[LENGTH];
    public final byte[] bytes = new byte[LENGTH];
    public final short[] shorts = new short[LENGTH];
    public final char[] chars = new char[LENGTH];
    public final float[] floats = new float[LENGTH];
    public final double[] doubles = new double[LENGTH];

    private Values(boolean hasEdges) {
        Random random = new Random(1);
        for (int i = 0; i < LENGTH; i++) {
            boolean edge = hasEdges && random.nextBoolean();
            ints[i] = edge ? EDGE_INTS[random.nextInt(COUNT)] : random.nextInt() >> random.nextInt(32);
            longs[i] = edge ? EDGE_LONGS[random.nextInt(COUNT)] : random.nextLong() >> random.nextInt(64);
            doubles[i] = edge ? EDGE_DOUBLES[random.nextInt(COUNT)] : (random.nextDouble() - 0.4) * 300;
            floats[i] = (float) doubles[i];
            bytes[i] = (byte) ints[i];
            shorts[i] = (short) ints[i];
            chars[i] = (char) (hasEdges ? ints[i] : ints[i] & 127);
        }
    }
}
