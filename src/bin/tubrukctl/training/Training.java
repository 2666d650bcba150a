package training;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;

/**
 * Uses the parts of the class library that most programs use, until they are hot. It needs only java.base.
 *
 * <p>Each lesson varies the types, sizes and characters that it passes, so that the code that is saved for the library
 * does not count on any one of them.
 */
public final class Training {
    static final Path JAR = Path.of("training.jar");
    private static final int ROUNDS = 120;
    private static final String[] SYLLABLES = "ka lo mi ren Tor ab ex un is Qu ph 7 _ ost".split(" ");
    private static final Random RANDOM = new Random(1);

    private static long checksum;

    interface Lesson {
        void run(List<String> words) throws Exception;
    }

    public static void main(String[] arguments) throws Exception {
        if (arguments.length > 0) {
            Storage.pack(Path.of("classes"), JAR);
            return;
        }
        List<Lesson> lessons = List.of(
                Containers::run, Text::run, Functions::run, Storage::run, Introspection::run, Threads::run, Numbers::run);
        for (int round = 0; round < ROUNDS; round++) {
            List<String> words = words(20 + number(200));
            for (Lesson lesson : lessons) {
                lesson.run(words);
            }
        }
        System.out.println("checksum " + checksum);
    }

    static int number(int bound) {
        return RANDOM.nextInt(bound);
    }

    /** Keeps a result from being optimised away. */
    static void use(Object value) {
        checksum = checksum * 31 + (value == null ? 0 : 1);
    }

    static void use(long value) {
        checksum = checksum * 31 + value;
    }

    static void use(boolean value) {
        use(value ? 1 : 0);
    }

    /** Most are ASCII, some Latin-1 and a few neither. */
    private static List<String> words(int count) {
        List<String> words = new ArrayList<>();
        while (words.size() < count) {
            StringBuilder word = new StringBuilder();
            for (int left = 1 + number(number(8) == 0 ? 20 : 4); left > 0; left--) {
                word.append(SYLLABLES[number(SYLLABLES.length)]);
            }
            switch (number(40)) {
                case 0 -> word.append('é');
                case 1 -> word.insert(1, 'Ж');
                default -> {}
            }
            words.add(word.toString());
        }
        return words;
    }
}
