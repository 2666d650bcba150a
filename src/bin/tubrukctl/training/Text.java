package training;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static training.Training.number;
import static training.Training.use;

import java.net.URI;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.nio.ByteBuffer;
import java.text.DecimalFormat;
import java.text.MessageFormat;
import java.util.*;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Strings, characters, regular expressions and formatting. */
final class Text {
    private static final String[] PATTERNS = {
        "[a-z]+\\d?", "(\\w+)\\s+(\\w+)", "^(?:ka|lo|mi).*?n\\b", "(?i)tor[^ ]{1,3}", "[A-Z_][\\w.-]*$", "(ab|ex)+|\\."
    };

    static void run(List<String> words) throws Exception {
        String previous = "";
        for (String word : words) {
            strings(word, previous);
            previous = word;
        }
        String line = String.join(" ", words);
        patterns(line, words);
        for (String word : words.subList(0, 20)) {
            formats(word);
        }
        use(UTF_8.decode(UTF_8.encode(line)).toString());
        use(UTF_8.newDecoder().decode(ByteBuffer.wrap(line.getBytes(UTF_8))));
        use(Base64.getDecoder().decode(Base64.getEncoder().encodeToString(line.getBytes(UTF_8))));
        for (StringTokenizer tokens = new StringTokenizer(line); tokens.hasMoreTokens(); ) {
            use(tokens.nextToken());
        }
    }

    private static void strings(String word, String other) {
        String both = word + '.' + other;
        use(both.indexOf('.') + both.lastIndexOf('o') + both.indexOf(other) + both.lastIndexOf("en"));
        use(word.compareTo(other) + word.compareToIgnoreCase(other) + both.hashCode());
        use(both.startsWith(other) || both.endsWith(word) || both.contains("lo") && word.equalsIgnoreCase(other));
        use(both.substring(number(both.length())).trim().concat(word).replace('.', '/').replace("ka", "k"));
        use(word.toLowerCase(Locale.ROOT).equals(word.toUpperCase()) || word.toLowerCase().strip().isBlank());
        use(both.split("\\."));
        use(new String(both.getBytes(UTF_8), UTF_8).intern());
        use(new String(word.getBytes(ISO_8859_1), ISO_8859_1));
        StringBuilder builder = new StringBuilder(number(20));
        char[] characters = both.toCharArray();
        for (int index = 0; index < both.length(); index++) {
            char character = both.charAt(index);
            if (Character.isLetterOrDigit(character) && !Character.isWhitespace(both.codePointAt(index))) {
                builder.append(Character.isUpperCase(character) ? Character.toLowerCase(character) : character);
            }
            use(Character.isJavaIdentifierPart(character) && Character.isDigit(character));
        }
        builder.append(number(100_000)).append(other).append((Object) word).append(characters, 0, 1).append(1L << 40);
        builder.append(word, 0, 1).insert(0, other).setLength(builder.length() - 1);
        use(builder.deleteCharAt(0).toString() + new String(characters, 1, characters.length - 1));
        use(new StringBuffer(word).append(' ').append(other).toString());
    }

    private static void patterns(String line, List<String> words) {
        for (String source : PATTERNS) {
            Pattern pattern = Pattern.compile(source);
            for (Matcher matcher = pattern.matcher(line.substring(0, line.length() / 4)); matcher.find(); ) {
                use(matcher.group(matcher.groupCount()));
            }
            for (String word : words.subList(0, 20)) {
                use(pattern.matcher(word).matches());
            }
        }
        use(line.replaceAll("[aeiou]+", "<$0>").split("\\s+"));
    }

    private static void formats(String word) throws Exception {
        int count = number(1 << number(30));
        double share = count / 7.0;
        use(String.format("%s: %d, %5.2f %-8s %08x%n", word, count, share, word, count));
        use(word + count + ' ' + share + (long) count + (float) share + (count > 9));
        use(Integer.parseInt(Integer.toString(count)) + Long.parseLong(Long.toHexString(count), 16));
        use(Double.valueOf(Double.toString(share)));
        use(new StringJoiner(", ", "[", "]").add(word).add(String.valueOf(count)).toString());
        use(new URI("file:/data/../" + URLEncoder.encode(word, UTF_8) + "?n=" + count).normalize().toURL().toString());
        if (number(8) == 0) {
            use(MessageFormat.format("{0} has {1}", URLDecoder.decode(word, UTF_8), count));
            use(new DecimalFormat("#,##0.00").format(share));
        }
    }
}
