import java.util.ArrayList;
import java.util.List;
import java.util.Random;

/** Seeded input for the kernels. */
final class Samples {
    private static final String[] SYLLABLES =
        "ba ce di fo gu han jet kin lo mar nes or pli qua ris ston tu ver wy zel".split(" ");

    private Samples() {}

    /** Draws from a vocabulary in which, as in prose, a few words are far more common than the rest. */
    static List<String> words(int count, int vocabularySize) {
        Random random = new Random(1);
        String[] vocabulary = new String[vocabularySize];
        for (int i = 0; i < vocabularySize; i++) {
            StringBuilder word = new StringBuilder();
            for (int left = 1 + random.nextInt(4); left > 0; left--) {
                word.append(SYLLABLES[random.nextInt(SYLLABLES.length)]);
            }
            vocabulary[i] = word.toString();
        }
        List<String> words = new ArrayList<>();
        for (int i = 0; i < count; i++) words.add(vocabulary[random.nextInt(1 + random.nextInt(vocabularySize))]);
        return words;
    }
}
