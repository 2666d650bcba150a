import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;

/** Writes maps and lists as JSON, and reads them back with a parser by recursive descent. */
public class JsonDocuments implements Kernel {
    private final List<Object> customers = new ArrayList<>();

    public JsonDocuments() {
        Random random = new Random(21);
        List<String> words = Samples.words(5000, 800);
        for (int id = 0; id < 4000; id++) {
            Map<String, Object> address = new LinkedHashMap<>();
            address.put("street", words.get(id) + " road\nflat " + random.nextInt(40));
            address.put("zip", 10_000L + random.nextInt(90_000));
            Map<String, Object> customer = new LinkedHashMap<>();
            customer.put("id", (long) id);
            customer.put("name", words.get(id + 1) + " \"" + words.get(id + 2) + "\"");
            customer.put("active", random.nextBoolean());
            customer.put("balance", random.nextInt(1_000_000) / 100.0);
            customer.put("tags", List.copyOf(words.subList(id, id + random.nextInt(6))));
            customer.put("address", random.nextInt(5) == 0 ? null : address);
            customers.add(customer);
        }
    }

    public long round() {
        StringBuilder out = new StringBuilder();
        write(customers, out);
        String text = out.toString();
        return 31L * text.length() + new Parser(text).value().hashCode();
    }

    private static void write(Object value, StringBuilder out) {
        String separator = "";
        if (value instanceof Map<?, ?> map) {
            out.append('{');
            for (Map.Entry<?, ?> entry : map.entrySet()) {
                write(entry.getKey(), out.append(separator));
                write(entry.getValue(), out.append(": "));
                separator = ", ";
            }
            out.append('}');
        } else if (value instanceof List<?> list) {
            out.append('[');
            for (Object item : list) {
                write(item, out.append(separator));
                separator = ", ";
            }
            out.append(']');
        } else if (value instanceof String text) {
            out.append('"');
            for (char c : text.toCharArray()) {
                switch (c) {
                    case '"', '\\' -> out.append('\\').append(c);
                    case '\n' -> out.append("\\n");
                    default -> out.append(c);
                }
            }
            out.append('"');
        } else {
            out.append(value);
        }
    }

    private static final class Parser {
        private final String text;
        private int position;

        Parser(String text) {
            this.text = text;
        }

        Object value() {
            return switch (peek()) {
                case '{' -> object();
                case '[' -> array();
                case '"' -> string();
                case 't' -> literal("true", true);
                case 'f' -> literal("false", false);
                case 'n' -> literal("null", null);
                default -> number();
            };
        }

        private Map<String, Object> object() {
            Map<String, Object> members = new LinkedHashMap<>();
            expect('{');
            while (!accept('}')) {
                if (!members.isEmpty()) expect(',');
                String name = string();
                expect(':');
                members.put(name, value());
            }
            return members;
        }

        private List<Object> array() {
            List<Object> items = new ArrayList<>();
            expect('[');
            while (!accept(']')) {
                if (!items.isEmpty()) expect(',');
                items.add(value());
            }
            return items;
        }

        private String string() {
            expect('"');
            StringBuilder result = new StringBuilder();
            for (char c; (c = text.charAt(position++)) != '"'; ) {
                if (c == '\\') {
                    c = text.charAt(position++);
                    if (c == 'n') c = '\n';
                }
                result.append(c);
            }
            return result.toString();
        }

        private Number number() {
            int start = position;
            while ("+-.eE0123456789".indexOf(text.charAt(position)) >= 0) position++;
            String digits = text.substring(start, position);
            if (digits.contains(".")) return Double.valueOf(digits);
            return Long.valueOf(digits);
        }

        private Object literal(String word, Object meaning) {
            if (!text.startsWith(word, position)) throw new IllegalArgumentException("no " + word + " at " + position);
            position += word.length();
            return meaning;
        }

        private char peek() {
            while (Character.isWhitespace(text.charAt(position))) position++;
            return text.charAt(position);
        }

        private boolean accept(char c) {
            if (peek() != c) return false;
            position++;
            return true;
        }

        private void expect(char c) {
            if (!accept(c)) throw new IllegalArgumentException("no " + c + " at " + position);
        }
    }
}
