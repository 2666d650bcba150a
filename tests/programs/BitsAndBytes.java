// flags: -Xbatch
// also: --promotion=peak
import java.util.Arrays;
import java.util.Random;

/** Numbers made of an array's bytes, rotations, arithmetic with constants, and branches that become selections. */
public class BitsAndBytes {
    interface Case {
        long run(byte[] b, int i, long x);
    }

    static long littleInt(byte[] b, int i, long x) {
        return b[i] & 255 | (b[++i] & 255) << 8 | (b[++i] & 255) << 16 | b[++i] << 24;
    }

    static long bigInt(byte[] b, int i, long x) {
        return (b[i] & 255L) << 24 | (b[i + 1] & 255L) << 16 | (long) (b[i + 2] & 255) << 8 | b[i + 3] & 255;
    }

    static long bigLong(byte[] b, int i, long x) {
        long whole = 0;
        for (int k = 0; k < 8; k++) whole = whole << 8 | b[i + k] & 255;
        return whole;
    }

    static long shorts(byte[] b, int i, long x) {
        return (((b[i] & 255) << 8) + (b[i + 1] & 255)) * 7 + (b[i + 2] & 255 ^ (b[i + 3] & 255) << 8);
    }

    static long signedOrChanged(byte[] b, int i, long x) {
        int signed = b[i] << 8 | b[i + 1] & 255, low = b[i + 2] & 255;
        b[(int) x & 7]++;
        return signed * 31L + (low | (b[i + 3] & 255) << 8);
    }

    static long storeBig(byte[] b, int i, long x) {
        int n = (int) (x * 3);
        b[i] = (byte) (n >>> 24);
        b[i + 1] = (byte) (n >> 16);
        b[i + 2] = (byte) (n >>> 8 & 255);
        b[i + 3] = (byte) n;
        b[i + 4] = (byte) (x >> 8);
        b[i + 5] = (byte) x;
        return 0;
    }

    static long storeLittle(byte[] b, int i, long x) {
        for (int k = 0; k < 8; k++) b[i + k] = (byte) (x >>> 8 * k);
        return 0;
    }

    static long rotations(byte[] b, int i, long x) {
        int n = (int) x, by = b[0] & 96;
        return (n << by | n >>> -by) + (n >>> i | n << 32 - i) + (x << by ^ x >>> 64 - by) + (x << i | x >>> 32 - i);
    }

    static long constants(byte[] b, int i, long x) {
        int n = (int) x;
        long sum = n * 31 + n * 9 + n * Integer.MAX_VALUE + x * 17 + x * Long.MAX_VALUE + (n & 0xffffffffL);
        for (int k = -2; k < i; k++) sum += k / 4 + k % 8;
        for (int k = 0; k < i; k++) sum += k / 4 + k % 8;
        return sum + (~n & i) + (x & 0xffff) + (x >> 9 & 0xffffffffL) + b[n & 7];
    }

    static long selections(byte[] b, int i, long x) {
        for (byte each : b) {
            if (each > 0) {
                i += each;
                x = -x;
            } else {
                x = x << 1 ^ i;
            }
        }
        return x + i;
    }

    static void check(String name, Case test) {
        Random random = new Random(3);
        byte[] b = new byte[24];
        long hash = 0;
        for (int run = 0; run < 12_000; run++) {
            random.nextBytes(b);
            try {
                hash += test.run(b, run < 5000 ? run % 16 : run % 30 - 4, random.nextLong());
            } catch (ArrayIndexOutOfBoundsException outside) {
                hash++;
            }
            hash = hash * 31 + Arrays.hashCode(b);
        }
        System.out.println(name + " " + hash);
    }

    public static void main(String[] args) {
        check("little int", BitsAndBytes::littleInt);
        check("big int", BitsAndBytes::bigInt);
        check("big long", BitsAndBytes::bigLong);
        check("shorts", BitsAndBytes::shorts);
        check("signed or changed", BitsAndBytes::signedOrChanged);
        check("store big", BitsAndBytes::storeBig);
        check("store little", BitsAndBytes::storeLittle);
        check("rotations", BitsAndBytes::rotations);
        check("constants", BitsAndBytes::constants);
        check("selections", BitsAndBytes::selections);
    }
}
