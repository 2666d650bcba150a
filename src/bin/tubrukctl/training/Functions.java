package training;

import static java.util.stream.Collectors.*;
import static training.Training.number;
import static training.Training.use;

import java.util.*;
import java.util.function.*;
import java.util.stream.*;

/** Lambdas, streams, records, patterns and exceptions. */
final class Functions {
    private sealed interface Shape {}

    private record Circle(String name, double radius) implements Shape {}

    private record Box(String name, int width, long height) implements Shape {}

    static void run(List<String> words) {
        use(words.stream().filter(word -> word.length() > 3).map(String::toUpperCase).sorted().toList());
        use(words.stream().collect(groupingBy(String::length, TreeMap::new, counting())));
        use(words.stream().collect(groupingBy(word -> word.charAt(0), mapping(String::trim, toSet()))));
        use(words.stream().distinct().collect(toMap(Function.identity(), String::length)));
        use(words.stream().skip(2).limit(40).collect(joining(", ")));
        use(words.stream().flatMap(word -> Stream.of(word, "")).filter(Predicate.not(String::isEmpty)).count());
        use(words.stream().mapToInt(String::length).sum() + words.stream().mapToLong(String::hashCode).max().orElse(0));
        use(words.stream().mapToDouble(String::length).average());
        use(IntStream.range(0, words.size()).map(index -> index * 3).boxed().collect(toList()));
        use(IntStream.rangeClosed(1, 9).mapToObj(words::get).toArray(String[]::new));
        use(new HashSet<>(words).stream().sorted(Comparator.comparing(String::length).reversed()).reduce((a, b) -> a));
        for (String word : words.subList(0, 20)) {
            use(word.chars().anyMatch(Character::isDigit) || Arrays.stream(word.split("a")).allMatch(String::isEmpty));
            use(Stream.of(word, "x").filter(it -> it.contains("o")).findFirst().map(String::length).orElseGet(() -> 0));
            Shape shape = number(2) == 0 ? new Circle(word, number(9)) : new Box(word, number(9), 2);
            use(switch (shape) {
                case Circle(String name, double radius) when radius > 4 -> name;
                case Circle circle -> circle.toString();
                case Box box -> box.equals(new Box(word, 1, 2)) ? box.toString() : "box " + box.hashCode();
            });
            fail(word);
        }
    }

    private static void fail(String word) {
        try {
            use(Integer.parseInt(Optional.of(word).orElseThrow()));
        } catch (NumberFormatException cause) {
            Exception wrapped = new IllegalStateException(cause.getMessage(), cause);
            use(number(8) == 0 ? wrapped.getStackTrace()[0].toString() : wrapped.toString());
        }
    }
}
