package training;

import static java.nio.charset.StandardCharsets.UTF_8;
import static training.Training.number;
import static training.Training.use;

import java.math.*;
import java.security.*;
import java.text.SimpleDateFormat;
import java.time.*;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoUnit;
import java.util.*;
import java.util.zip.CRC32;
import javax.crypto.Cipher;
import javax.crypto.Mac;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/** Big numbers, dates and times, digests and ciphers. */
final class Numbers {
    private static final Random RANDOM = new Random(2);
    private static final SecureRandom SECURE = new SecureRandom();
    private static final DateTimeFormatter STAMP = DateTimeFormatter.ofPattern("yyyy-MM-dd HH:mm:ss.SSS");

    static void run(List<String> words) throws Exception {
        for (int count = 0; count < 20; count++) {
            arithmetic();
        }
        for (int count = 0; count < 10; count++) {
            time();
        }
        cryptography(String.join("", words).getBytes(UTF_8));
    }

    private static void arithmetic() {
        BigInteger a = new BigInteger(8 + number(500), RANDOM), b = BigInteger.valueOf(RANDOM.nextLong() | 1).abs();
        use(a.multiply(a).add(b).subtract(a).shiftLeft(number(70)).divide(b).shiftRight(3).mod(b).compareTo(a));
        use(new BigInteger(a.toString()).equals(new BigInteger(a.toByteArray())));
        use(number(10) == 0 ? a.modPow(b, a.setBit(0)).gcd(b) : b.pow(3).negate());
        BigDecimal x = BigDecimal.valueOf(number(1_000_000), number(4)), y = new BigDecimal(number(90) + 1 + ".25");
        use(x.multiply(y).add(x).subtract(y).setScale(2, RoundingMode.HALF_UP).toString());
        use(x.divide(y, MathContext.DECIMAL64).stripTrailingZeros().toPlainString() + x.compareTo(y) + x.doubleValue());
        use(Math.round(Math.pow(RANDOM.nextDouble(), 2.5) + Math.log(2 + Math.sin(RANDOM.nextGaussian())) + Math.exp(-b.signum())));
    }

    private static void time() {
        Instant instant = Instant.ofEpochMilli(RANDOM.nextLong(2_000_000_000_000L));
        LocalDateTime local = instant.atZone(ZoneId.of(number(2) == 0 ? "UTC" : "Europe/Paris")).toLocalDateTime();
        use(LocalDateTime.parse(STAMP.format(local.plusDays(number(99))), STAMP).until(local, ChronoUnit.HOURS));
        use(LocalDate.parse(local.toLocalDate().toString()).toEpochDay());
        use(Duration.between(Instant.parse(instant.toString()), Instant.now()).toMillis());
        Calendar calendar = Calendar.getInstance();
        calendar.setTime(Date.from(instant));
        use(number(5) == 0 ? new SimpleDateFormat("yyyy-MM-dd HH:mm").format(calendar.getTime()) : calendar.get(Calendar.YEAR));
    }

    private static void cryptography(byte[] message) throws GeneralSecurityException {
        for (String algorithm : List.of("MD5", "SHA-1", "SHA-256", "SHA-512")) {
            use(HexFormat.of().formatHex(MessageDigest.getInstance(algorithm).digest(message)));
        }
        byte[] key = new byte[16];
        SECURE.nextBytes(key);
        Mac mac = Mac.getInstance("HmacSHA256");
        mac.init(new SecretKeySpec(key, "HmacSHA256"));
        Cipher cipher = Cipher.getInstance("AES/GCM/NoPadding");
        cipher.init(Cipher.ENCRYPT_MODE, new SecretKeySpec(key, "AES"), new GCMParameterSpec(128, mac.doFinal(message), 0, 12));
        CRC32 checksum = new CRC32();
        checksum.update(cipher.doFinal(message));
        use(UUID.randomUUID().toString() + checksum.getValue());
    }
}
