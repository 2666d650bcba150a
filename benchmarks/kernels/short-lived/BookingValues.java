import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Optional;
import java.util.Random;

/** Prices the hire of rooms with immutable value objects, and an iterator that cuts a period into slots. */
public class BookingValues implements Kernel {
    private record Money(long cents, String currency) {
        Money plus(Money other) {
            if (!currency.equals(other.currency)) throw new IllegalArgumentException("mixed currencies");
            return new Money(Math.addExact(cents, other.cents), currency);
        }

        Money times(long numerator, long denominator) {
            return new Money(cents * numerator / denominator, currency);
        }
    }

    private record Period(int start, int end) {
        Period {
            if (end < start) throw new IllegalArgumentException("a period ends before it starts");
        }

        int minutes() {
            return end - start;
        }

        Optional<Period> overlap(Period other) {
            int from = Math.max(start, other.start);
            int to = Math.min(end, other.end);
            return from < to ? Optional.of(new Period(from, to)) : Optional.empty();
        }

        Iterable<Period> slots(int length) {
            return () -> new Iterator<>() {
                private int from = start;

                public boolean hasNext() {
                    return from < end;
                }

                public Period next() {
                    if (!hasNext()) throw new NoSuchElementException();
                    Period slot = new Period(from, Math.min(from + length, end));
                    from = slot.end();
                    return slot;
                }
            };
        }
    }

    private record Tariff(Period period, Money hourly) {}

    private record Quote(Money price, int items) {
        Quote with(Money charge) {
            return new Quote(price.plus(charge), items + 1);
        }

        Quote discounted(int percent) {
            return new Quote(price.times(100 - percent, 100), items);
        }
    }

    private final List<Tariff> tariffs = List.of(
        new Tariff(new Period(0, 480), new Money(1200, "EUR")),
        new Tariff(new Period(480, 720), new Money(3500, "EUR")),
        new Tariff(new Period(720, 1080), new Money(4200, "EUR")),
        new Tariff(new Period(1080, 1440), new Money(2000, "EUR")));
    private final List<Period> bookings = new ArrayList<>();

    public BookingValues() {
        Random random = new Random(28);
        for (int i = 0; i < 30_000; i++) {
            int start = random.nextInt(960);
            bookings.add(new Period(start, start + 30 + random.nextInt(450)));
        }
    }

    public long round() {
        long checksum = 0;
        for (Period booking : bookings) {
            Quote quote = quote(booking);
            checksum = checksum * 31 + quote.price().cents() + quote.items();
        }
        return checksum;
    }

    private Quote quote(Period booking) {
        Quote quote = new Quote(new Money(0, "EUR"), 0);
        for (Period slot : booking.slots(30)) {
            for (Tariff tariff : tariffs) {
                Optional<Money> charge =
                    slot.overlap(tariff.period()).map(part -> tariff.hourly().times(part.minutes(), 60));
                if (charge.isPresent()) quote = quote.with(charge.get());
            }
        }
        return booking.minutes() > 240 ? quote.discounted(10) : quote;
    }
}
