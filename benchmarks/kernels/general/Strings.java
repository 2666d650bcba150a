import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Locale;

/** Writes a CSV file, encodes and decodes it, and takes it apart again. */
public class Strings implements Kernel {
    private static final String[] CITIES = {"Lisbon", "Z\u00fcrich", "\u0141\u00f3d\u017a", "Nairobi", "San Jos\u00e9"};
    private final List<String> names = Samples.words(25_000, 5000);

    public long round() {
        long checksum = 0;
        for (int from = 0; from < names.size(); from += 50) {
            byte[] page = write(from, from + 50).getBytes(StandardCharsets.UTF_8);
            for (String line : new String(page, StandardCharsets.UTF_8).split("\n")) checksum = checksum * 31 + read(line);
        }
        return checksum;
    }

    private String write(int from, int to) {
        StringBuilder page = new StringBuilder();
        for (int id = from; id < to; id++) {
            String name = names.get(id);
            String email = name + "." + id % 97 + "@example.org";
            page.append(id).append(", ").append(Character.toUpperCase(name.charAt(0))).append(name, 1, name.length());
            page.append(',').append(email).append(',').append(CITIES[id / 50 % CITIES.length]).append(',');
            page.append(id % 20 == 0 ? String.format(Locale.ROOT, "%08x", id) : Long.toHexString(id * 7919L)).append('\n');
        }
        return page.toString();
    }

    private static long read(String line) {
        String[] cells = line.split(",");
        String user = cells[2].substring(0, cells[2].indexOf('@')).replace('.', '_');
        String name = cells[1].strip().toLowerCase(Locale.ROOT);
        int zone = switch (cells[3]) {
            case "Lisbon" -> 0;
            case "Nairobi" -> 3;
            default -> 1;
        };
        return Integer.parseInt(cells[0]) + Long.parseLong(cells[4], 16) + user.hashCode() + zone
            + (user.startsWith(name) ? 1 : 0) + (line.contains("ston") ? 2 : 0);
    }
}
