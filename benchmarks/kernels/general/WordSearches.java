import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeSet;

/** A dictionary in a trie: finds words on a board of letters by backtracking, and suggests corrections for typos. */
public class WordSearches implements Kernel {
    private static final int SIDE = 40;

    private static final class Trie {
        final Map<Character, Trie> children = new HashMap<>();
        String word;

        void add(String text) {
            Trie node = this;
            for (char letter : text.toCharArray()) node = node.children.computeIfAbsent(letter, c -> new Trie());
            node.word = text;
        }
    }

    private final List<String> dictionary = Samples.words(12_000, 8000);
    private final List<String> typos = new ArrayList<>();
    private final char[][] board = new char[SIDE][SIDE];

    public WordSearches() {
        Random random = new Random(25);
        String letters = String.join("", dictionary);
        for (int row = 0; row < SIDE; row++) letters.getChars(row * SIDE, (row + 1) * SIDE, board[row], 0);
        for (String word : dictionary.subList(0, 150)) {
            char[] typed = word.toCharArray();
            typed[random.nextInt(typed.length)] = (char) ('a' + random.nextInt(26));
            typos.add(new String(typed));
        }
    }

    public long round() {
        Trie root = new Trie();
        dictionary.forEach(root::add);
        Set<String> found = new TreeSet<>();
        boolean[][] used = new boolean[SIDE][SIDE];
        for (int row = 0; row < SIDE; row++) {
            for (int column = 0; column < SIDE; column++) explore(root, row, column, used, found);
        }
        long checksum = found.hashCode();
        for (String typo : typos) {
            int[] distances = new int[typo.length() + 1];
            for (int i = 0; i < distances.length; i++) distances[i] = i;
            Set<String> suggestions = new TreeSet<>();
            suggest(root, typo, distances, suggestions);
            checksum = checksum * 31 + suggestions.hashCode();
        }
        return checksum;
    }

    private void explore(Trie prefix, int row, int column, boolean[][] used, Set<String> found) {
        if (row < 0 || row >= SIDE || column < 0 || column >= SIDE || used[row][column]) return;
        Trie node = prefix.children.get(board[row][column]);
        if (node == null) return;
        if (node.word != null) found.add(node.word);
        used[row][column] = true;
        for (int down = -1; down <= 1; down++) {
            for (int right = -1; right <= 1; right++) explore(node, row + down, column + right, used, found);
        }
        used[row][column] = false;
    }

    /** Collects the words within one edit, given the distances from the node's prefix to each prefix of the typo. */
    private static void suggest(Trie node, String typo, int[] distances, Set<String> suggestions) {
        if (node.word != null && distances[typo.length()] <= 1) suggestions.add(node.word);
        for (Map.Entry<Character, Trie> child : node.children.entrySet()) {
            int[] next = new int[distances.length];
            next[0] = distances[0] + 1;
            int least = next[0];
            for (int i = 1; i < next.length; i++) {
                int replaced = distances[i - 1] + (typo.charAt(i - 1) == child.getKey() ? 0 : 1);
                next[i] = Math.min(replaced, Math.min(next[i - 1], distances[i]) + 1);
                least = Math.min(least, next[i]);
            }
            if (least <= 1) suggest(child.getValue(), typo, next, suggestions);
        }
    }
}
