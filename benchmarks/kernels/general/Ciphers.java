import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.util.Base64;
import java.util.Random;
import java.util.zip.Adler32;
import java.util.zip.CRC32;
import javax.crypto.Cipher;
import javax.crypto.Mac;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/** Seals messages with AES-GCM, signs them, encodes them and checks them with digests. */
public class Ciphers implements Kernel {
    private final byte[] secret = new byte[32];
    private final byte[][] messages = new byte[600][];

    public Ciphers() {
        Random random = new Random(16);
        random.nextBytes(secret);
        for (int i = 0; i < messages.length; i++) random.nextBytes(messages[i] = new byte[64 << i % 9]);
    }

    public long round() throws GeneralSecurityException {
        SecretKeySpec key = new SecretKeySpec(secret, "AES");
        Cipher cipher = Cipher.getInstance("AES/GCM/NoPadding");
        Mac mac = Mac.getInstance("HmacSHA256");
        mac.init(new SecretKeySpec(secret, "HmacSHA256"));
        MessageDigest sha1 = MessageDigest.getInstance("SHA-1"), sha512 = MessageDigest.getInstance("SHA-512");
        CRC32 crc = new CRC32();
        Adler32 adler = new Adler32();
        for (int i = 0; i < messages.length; i++) {
            GCMParameterSpec nonce = new GCMParameterSpec(128, ByteBuffer.allocate(12).putInt(i).array());
            cipher.init(Cipher.ENCRYPT_MODE, key, nonce);
            String sent = Base64.getEncoder().encodeToString(cipher.doFinal(messages[i]));
            byte[] received = Base64.getDecoder().decode(sent);
            crc.update(received);
            sha1.update(received);
            sha512.update(mac.doFinal(received));
            cipher.init(Cipher.DECRYPT_MODE, key, nonce);
            adler.update(cipher.doFinal(received));
        }
        return ByteBuffer.wrap(sha512.digest(sha1.digest())).getLong() + crc.getValue() + adler.getValue();
    }
}
