import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The rules of {@code grammar.txt}, which explains their notation. */
final class Grammar {
    /** The theme that every program has. */
    static final String CORE = "core";

    record Rule(String theme, double weight, List<String> templates) {}

    final Map<String, List<Rule>> rules = new LinkedHashMap<>();
    /** The Java type of each symbol that local variables can have. */
    final Map<String, String> types = new LinkedHashMap<>();
    /** The Java type of each field of {@link Support} that a method may copy into a local variable. */
    final Map<String, String> inputs = new LinkedHashMap<>();
    final Set<String> themes = new LinkedHashSet<>();

    Grammar(String text) {
        String theme = CORE;
        List<String> variants = List.of("");
        for (String line : text.replaceAll("\n +", " ").split("\n")) {
            if (line.isBlank() || line.startsWith("#")) {
                continue;
            }
            if (line.startsWith("[")) {
                List<String> words = List.of(line.substring(1, line.length() - 1).split(" "));
                theme = words.getFirst();
                variants = words.size() > 1 ? words.subList(1, words.size()) : List.of("");
                themes.add(theme);
                continue;
            }
            for (String variant : variants) {
                add(theme, line.replace("<T>", variant));
            }
        }
        themes.remove(CORE);
    }

    private void add(String theme, String line) {
        String[] words = line.split(" +", 3);
        switch (words[0]) {
            case "type" -> types.put(words[1], words[2]);
            case "input" -> List.of(words[2].split(" ")).forEach(name -> inputs.put(name, words[1]));
            default -> {
                Rule rule = new Rule(theme, Double.parseDouble(words[1]), List.of(words[2].split(" +:: +")));
                rules.computeIfAbsent(words[0], _ -> new ArrayList<>()).add(rule);
            }
        }
    }
}
