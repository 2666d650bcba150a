import java.math.BigDecimal;
import java.text.DecimalFormat;
import java.text.DecimalFormatSymbols;
import java.time.DayOfWeek;
import java.time.LocalDate;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoUnit;
import java.time.temporal.TemporalAdjusters;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Random;

/** Parses timestamps, works out due dates, and prints invoices with the library's formatters. */
public class Invoices implements Kernel {
    private static final DateTimeFormatter DATE = DateTimeFormatter.ofPattern("dd/MM/uuuu", Locale.ROOT);
    private static final DateTimeFormatter STAMP = DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm", Locale.ROOT);
    private static final BigDecimal WITH_TAX = new BigDecimal("1.19");

    private record Sale(String customer, String time, String amount, int daysToPay) {}

    private final DecimalFormat money = new DecimalFormat("#,##0.00", DecimalFormatSymbols.getInstance(Locale.ROOT));
    private final List<Sale> sales = new ArrayList<>();

    public Invoices() {
        Random random = new Random(23);
        OffsetDateTime opening = OffsetDateTime.parse("2021-03-01T08:00:00Z");
        for (String customer : Samples.words(2500, 400)) {
            OffsetDateTime time = opening.plusSeconds(random.nextInt(100_000_000))
                .withOffsetSameInstant(ZoneOffset.ofHours(random.nextInt(17) - 8));
            String amount = BigDecimal.valueOf(random.nextInt(5_000_000), 2).toPlainString();
            sales.add(new Sale(customer, time.toString(), amount, 5 + random.nextInt(25)));
        }
    }

    public long round() {
        long checksum = 0;
        int number = 0;
        for (Sale sale : sales) {
            OffsetDateTime sold = OffsetDateTime.parse(sale.time()).withOffsetSameInstant(ZoneOffset.UTC);
            LocalDate due = plusWorkingDays(sold.toLocalDate(), sale.daysToPay());
            LocalDate reminder = due.plusMonths(1).with(TemporalAdjusters.firstInMonth(DayOfWeek.MONDAY));
            BigDecimal gross = new BigDecimal(sale.amount()).multiply(WITH_TAX);
            String line = String.format(Locale.ROOT, "INV-%06d %-18s %s %12s due %s, reminder after %d days",
                ++number, sale.customer(), STAMP.format(sold), money.format(gross), DATE.format(due),
                ChronoUnit.DAYS.between(due, reminder));
            checksum = checksum * 31 + line.hashCode();
        }
        return checksum;
    }

    private static LocalDate plusWorkingDays(LocalDate date, int days) {
        while (days > 0) {
            date = date.plusDays(1);
            DayOfWeek day = date.getDayOfWeek();
            if (day != DayOfWeek.SATURDAY && day != DayOfWeek.SUNDAY) days--;
        }
        return date;
    }
}
