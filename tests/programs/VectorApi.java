// flags: --add-modules=jdk.incubator.vector -XX:MaxVectorSize=16
import java.lang.foreign.MemorySegment;
import java.nio.ByteOrder;
import java.util.Random;
import jdk.incubator.vector.*;

/** The Vector API, with the species that it prefers and with wider ones. */
public class VectorApi {
    static long dot(VectorSpecies<Integer> species, int[] a, int[] b) {
        IntVector sum = IntVector.zero(species);
        for (int at = 0; at < a.length; at += species.length()) {
            VectorMask<Integer> inside = species.indexInRange(at, a.length);
            sum = IntVector.fromArray(species, a, at, inside).mul(IntVector.fromArray(species, b, at, inside)).add(sum);
        }
        return sum.reduceLanes(VectorOperators.ADD);
    }

    public static void main(String[] args) {
        System.out.println(ByteVector.SPECIES_PREFERRED + " " + DoubleVector.SPECIES_PREFERRED + " " + IntVector.SPECIES_MAX.length());
        var random = new Random(4);
        int[] a = random.ints(203).toArray(), b = random.ints(203).toArray();
        long sum = 0;
        for (int round = 0; round < 100; round++) sum += dot(IntVector.SPECIES_PREFERRED, a, b) ^ round;
        System.out.println(sum + " " + dot(IntVector.SPECIES_512, a, b));

        var bytes = ByteVector.fromMemorySegment(ByteVector.SPECIES_128, MemorySegment.ofArray(a), 3, ByteOrder.BIG_ENDIAN);
        VectorMask<Byte> negative = bytes.lt((byte) 0);
        System.out.println(bytes.compress(negative) + " " + negative.toLong() + " " + bytes.reinterpretAsLongs());
        System.out.println(bytes.rearrange(VectorShuffle.iota(ByteVector.SPECIES_128, 15, -1, true)).blend(0, negative));
        var floats = (FloatVector) bytes.convertShape(VectorOperators.B2F, FloatVector.SPECIES_128, 1);
        System.out.println(floats.fma(floats, floats).abs().sqrt() + " " + floats.mul(0).lanewise(VectorOperators.EXP));
    }
}
