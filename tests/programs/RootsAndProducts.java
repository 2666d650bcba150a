// Square roots and fused multiply-adds, which every tier computes without the library's bytecode.
public class RootsAndProducts {
    static final double[] EDGES = {0.0, -0.0, 0.1, 2, -3, Double.MIN_VALUE, Double.MAX_VALUE, 1 / 0.0, -1 / 0.0, Double.NaN};

    static int hash() {
        int hash = 0;
        for (double a : EDGES) {
            hash = hash * 31 + Double.hashCode(Math.sqrt(a)) + Double.hashCode(StrictMath.sqrt(a));
            for (double b : EDGES) for (double c : EDGES) {
                hash = hash * 31 + Double.hashCode(Math.fma(a, b, c)) + Float.hashCode(StrictMath.fma((float) a, (float) b, (float) c));
            }
        }
        return hash;
    }

    public static void main(String[] args) throws Exception {
        for (int round = 0; round < 20; round++) System.out.println(hash());
        System.out.println(Math.fma(0.1, 10.0, -1.0) + " " + Math.fma(0.1f, 10f, -1f));
        var sqrt = StrictMath.class.getMethod("sqrt", double.class);
        System.out.println(sqrt + " " + sqrt.invoke(null, 2.0));
    }
}
