import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;

/** Finds each traveller the best hotel, with chains of optionals and of comparators. */
public class OptionalOffers implements Kernel {
    private record Hotel(String name, int stars, Integer price, String promotion) {}

    private record Traveller(int city, Integer budget, String coupon) {}

    private record Offer(Hotel hotel, int price) {}

    private static final Comparator<Offer> BEST_FIRST = Comparator.comparing((Offer offer) -> offer.hotel().stars())
        .reversed()
        .thenComparingInt(Offer::price)
        .thenComparing(offer -> offer.hotel().name());

    private final Map<Integer, List<Hotel>> hotels = new HashMap<>();
    private final Map<String, Integer> discounts = Map.of("SPRING", 10, "FAMILY", 15, "LOYAL", 25);
    private final List<Traveller> travellers = new ArrayList<>();

    public OptionalOffers() {
        Random random = new Random(26);
        String[] codes = {null, null, null, "SPRING", "FAMILY", "LOYAL", "EXPIRED"};
        for (String name : Samples.words(3000, 2000)) {
            Integer price = random.nextInt(8) == 0 ? null : 60 + random.nextInt(400);
            Hotel hotel = new Hotel(name, 1 + random.nextInt(5), price, codes[random.nextInt(codes.length)]);
            hotels.computeIfAbsent(random.nextInt(300), city -> new ArrayList<>()).add(hotel);
        }
        for (int i = 0; i < 15_000; i++) {
            Integer budget = random.nextBoolean() ? null : 100 + random.nextInt(300);
            travellers.add(new Traveller(random.nextInt(320), budget, codes[random.nextInt(codes.length)]));
        }
    }

    public long round() {
        long checksum = 0;
        for (Traveller traveller : travellers) {
            checksum = checksum * 31 + Optional.ofNullable(hotels.get(traveller.city()))
                .flatMap(nearby -> nearby.stream().flatMap(hotel -> offer(hotel, traveller).stream()).min(BEST_FIRST))
                .map(offer -> offer.price() + offer.hotel().name().length())
                .orElse(-1);
        }
        return checksum;
    }

    private Optional<Offer> offer(Hotel hotel, Traveller traveller) {
        int percent = discount(traveller.coupon()).or(() -> discount(hotel.promotion())).orElse(0);
        return Optional.ofNullable(hotel.price())
            .map(price -> price * (100 - percent) / 100)
            .filter(price -> Optional.ofNullable(traveller.budget()).map(budget -> price <= budget).orElse(true))
            .map(price -> new Offer(hotel, price));
    }

    private Optional<Integer> discount(String code) {
        return Optional.ofNullable(code).map(discounts::get);
    }
}
