import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.security.Signature;
import java.security.spec.AlgorithmParameterSpec;
import java.util.Arrays;
import java.util.Random;
import javax.crypto.Cipher;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.IvParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/** Digests, encrypts and signs seeded messages, cut in two at any place, and prints digests of the results. */
public class Ciphers {
    static final int ROUNDS = 150;
    static final Random RANDOM = new Random(13);
    static final byte[] NOISE = new byte[10_000];

    static byte[] bytes(int length) {
        int start = RANDOM.nextInt(NOISE.length - length);
        return Arrays.copyOfRange(NOISE, start, start + length);
    }

    static byte[] message(int round) {
        return bytes(round % 50 == 49 ? 9000 : RANDOM.nextInt(round % 2 == 0 ? 70 : 1300));
    }

    static int digests(String algorithm) throws GeneralSecurityException {
        MessageDigest digest = MessageDigest.getInstance(algorithm);
        int hash = 0;
        for (int round = 0; round < (algorithm.equals("MD2") ? 5 : ROUNDS); round++) {
            byte[] message = message(round);
            int cut = RANDOM.nextInt(message.length + 1);
            digest.update(message, 0, cut);
            digest.update(message, cut, message.length - cut);
            hash = hash * 31 + Arrays.hashCode(digest.digest());
        }
        return hash;
    }

    static AlgorithmParameterSpec parameters(String name, int round) {
        if (name.contains("ECB")) return null;
        if (name.contains("GCM")) return new GCMParameterSpec(128, bytes(round % 4 == 0 ? 20 : 12));
        byte[] start = bytes(name.startsWith("ChaCha") ? 12 : name.startsWith("DES") ? 8 : 16);
        // The counter soon carries into its upper half, or wraps round.
        if (name.contains("CTR")) Arrays.fill(start, round % 3 * 7, 15, (byte) -1);
        return new IvParameterSpec(start);
    }

    static byte[] transform(Cipher cipher, byte[] input, boolean inPlace) throws GeneralSecurityException {
        byte[] output = Arrays.copyOf(input, input.length + 40), source = inPlace ? output : input;
        int cut = inPlace ? 0 : RANDOM.nextInt(input.length + 1), done = cipher.update(source, 0, cut, output, 0);
        return Arrays.copyOf(output, done + cipher.doFinal(source, cut, input.length - cut, output, done));
    }

    static int ciphers(String name) throws GeneralSecurityException {
        Cipher forward = Cipher.getInstance(name), backward = Cipher.getInstance(name);
        String algorithm = name.split("[/-]")[0];
        int hash = 0;
        for (int round = 0; round < (algorithm.equals("DES") ? 5 : ROUNDS); round++) {
            int keyLength = algorithm.equals("AES") ? 16 + round % 3 * 8 : algorithm.equals("DES") ? 8 : 32;
            SecretKeySpec key = new SecretKeySpec(bytes(keyLength), algorithm);
            AlgorithmParameterSpec parameters = parameters(name, round);
            forward.init(Cipher.ENCRYPT_MODE, key, parameters);
            backward.init(Cipher.DECRYPT_MODE, key, parameters);
            byte[] message = message(round), sealed = transform(forward, message, round % 5 == 0);
            if (!Arrays.equals(transform(backward, sealed, round % 7 == 0), message)) throw new AssertionError(name);
            hash = hash * 31 + Arrays.hashCode(sealed);
        }
        return hash;
    }

    static String signature() throws GeneralSecurityException {
        SecureRandom seeded = SecureRandom.getInstance("SHA1PRNG");
        seeded.setSeed(1);
        KeyPairGenerator generator = KeyPairGenerator.getInstance("EC");
        generator.initialize(256, seeded);
        KeyPair keys = generator.generateKeyPair();
        Signature signature = Signature.getInstance("SHA256withECDSA");
        signature.initSign(keys.getPrivate(), seeded);
        signature.update(NOISE);
        byte[] signed = signature.sign();
        signature.initVerify(keys.getPublic());
        signature.update(NOISE);
        return Arrays.hashCode(signed) + " " + signature.verify(signed);
    }

    public static void main(String[] args) throws GeneralSecurityException {
        RANDOM.nextBytes(NOISE);
        for (String name : "MD5 SHA-1 SHA-224 SHA-256 MD2 SHA-384 SHA-512 SHA3-256 SHA3-512 SHAKE128-256".split(" ")) {
            System.out.println(name + " " + digests(name));
        }
        for (String name : new String[] {"AES/ECB/PKCS5Padding", "AES/CBC/PKCS5Padding", "DES/CBC/PKCS5Padding",
            "AES/CTR/NoPadding", "AES/GCM/NoPadding", "AES/OFB/NoPadding", "ChaCha20-Poly1305"}) {
            System.out.println(name + " " + ciphers(name));
        }
        System.out.println(signature());
    }
}
