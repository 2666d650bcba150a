import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.MathContext;
import java.math.RoundingMode;
import java.util.Random;

/** Modular powers, a factorial in decimal, and the schedules of loans. */
public class BigNumbers implements Kernel {
    private final Random random = new Random(15);
    private final BigInteger modulus = new BigInteger(2048, random).setBit(0), exponent = new BigInteger(2048, random);

    public long round() {
        long checksum = BigInteger.valueOf(65_537).modPow(exponent, modulus).longValue();
        BigInteger factorial = BigInteger.ONE;
        for (int n = 2; n <= 3000; n++) factorial = factorial.multiply(BigInteger.valueOf(n));
        checksum += factorial.toString().hashCode() + factorial.pow(3).divide(factorial.add(modulus)).bitCount();
        for (int loan = 0; loan < 100; loan++) {
            checksum += interestPaid(BigDecimal.valueOf(100_000 + loan * 1234L), BigDecimal.valueOf(200 + loan, 4)).unscaledValue().longValue();
        }
        return checksum;
    }

    private static BigDecimal interestPaid(BigDecimal owed, BigDecimal yearlyRate) {
        BigDecimal rate = yearlyRate.divide(BigDecimal.valueOf(12), MathContext.DECIMAL128);
        BigDecimal discount = BigDecimal.ONE.add(rate).pow(-360, MathContext.DECIMAL128);
        BigDecimal payment = owed.multiply(rate).divide(BigDecimal.ONE.subtract(discount), 2, RoundingMode.UP);
        BigDecimal total = BigDecimal.ZERO;
        while (owed.signum() > 0) {
            BigDecimal interest = owed.multiply(rate).setScale(2, RoundingMode.HALF_EVEN);
            total = total.add(interest);
            owed = owed.add(interest).subtract(payment);
        }
        return total;
    }
}
