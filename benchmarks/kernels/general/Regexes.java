import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Parses, searches and redacts a web server's log. */
public class Regexes implements Kernel {
    private static final Pattern ENTRY =
        Pattern.compile("(\\d{1,3}(?:\\.\\d{1,3}){3}) - (\\w+) \"(GET|POST|PUT) (?<path>[^ \"]+)\" (\\d{3}) (.*)");
    private static final Pattern EMAIL = Pattern.compile("\\b[\\w.]+@[a-z]+\\.(?:com|org)\\b");
    private static final Pattern ALERT = Pattern.compile("timeout|refused|stonver", Pattern.CASE_INSENSITIVE);
    private static final Pattern SEPARATOR = Pattern.compile("[/?&=]+");
    private final List<String> log = new ArrayList<>();

    public Regexes() {
        Random random = new Random(8);
        var words = Samples.words(16_000, 3000).iterator();
        while (words.hasNext()) {
            log.add("10.0.%d.%d - %s \"%s /api/%s?page=%d\" %d sent to %s@%s.%s".formatted(
                random.nextInt(256), random.nextInt(256), words.next(), random.nextBoolean() ? "GET" : "POST", words.next(),
                random.nextInt(50), 200 + random.nextInt(4) * 100, words.next(), words.next(), random.nextBoolean() ? "org" : "test"));
        }
    }

    public long round() {
        long checksum = 0;
        for (String line : log) {
            Matcher entry = ENTRY.matcher(line);
            if (!entry.matches()) throw new IllegalArgumentException(line);
            checksum = checksum * 31 + Integer.parseInt(entry.group(5)) + SEPARATOR.split(entry.group("path")).length;
            checksum += EMAIL.matcher(entry.group(6)).replaceAll("<hidden>").hashCode();
            if (ALERT.matcher(line).find()) checksum++;
        }
        return checksum;
    }
}
