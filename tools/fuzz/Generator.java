import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Writes the program of one seed by expanding the grammar. Each program favours a few themes and a few of their rules,
 * as an even mix of everything would seldom give a pass the shape that it looks for.
 */
final class Generator {
    private static final Pattern TOKEN = Pattern.compile("([$@%])([a-z_]+)(?:'([a-z]))?|~(\\d+) |[;{}()]");
    private static final Pattern WORD = Pattern.compile("\\w+");
    /** Loops are not nested beyond this many runs of a statement for each call of {@code test}. */
    private static final int MAX_RUNS = 130;
    private static final Pattern TRIPS = Pattern.compile("~(\\d+) ");
    /** The calls and back edges in each phase, and in each call of a program that is entered in mid-loop. */
    private static final int PHASE_TICKS = 1100, LONG_LOOP_TICKS = 2600;
    private static final int LOCALS_PER_TYPE = 3;

    private record Variable(String symbol, String name) {}

    private record Helper(String symbol, String name, int runs) {}

    /** The method that is being written. */
    private static final class Method {
        final List<Variable> scope = new ArrayList<>();
        final List<Variable> locals = new ArrayList<>();
        String result;
        int nesting;
        double ticks = 1;
    }

    private final Grammar grammar;
    private final SplittableRandom random;
    private final Map<Grammar.Rule, Double> weights = new IdentityHashMap<>();
    private final List<Helper> helpers = new ArrayList<>();
    private final StringBuilder methods = new StringBuilder();
    private Method method;
    private int names, statementsLeft, runs = 1;

    private Generator(Grammar grammar, long seed) {
        this.grammar = grammar;
        random = new SplittableRandom(seed);
        Map<String, Double> themes = new HashMap<>(Map.of(Grammar.CORE, 1.0));
        grammar.themes.forEach(theme -> themes.put(theme, random.nextInt(4) == 0 ? 1 : 0.003));
        themes.put(pick(List.copyOf(grammar.themes)), 4.0);
        for (List<Grammar.Rule> rules : grammar.rules.values()) {
            rules.forEach(rule -> weights.put(rule, rule.weight() * themes.get(rule.theme()) * pick(List.of(0.05, 1.0, 1.0, 3.0))));
        }
        statementsLeft = random.nextInt(3, 16);
    }

    static String className(long seed) {
        return "Program" + seed;
    }

    static String source(Grammar grammar, long seed) {
        return new Generator(grammar, seed).program(seed);
    }

    private String program(long seed) {
        Method test = method = new Method();
        test.result = "long";
        StringBuilder body = new StringBuilder();
        while (statementsLeft > 0) {
            body.append(expand("statement", 0));
        }
        int rounds = 8, calls = (int) Math.ceil(PHASE_TICKS / test.ticks / rounds);
        if (random.nextInt(12) == 0) {
            int laps = (int) (LONG_LOOP_TICKS / test.ticks) + 2;
            body.insert(0, "for (int lap = 0; lap < %d; lap++) { x = x + 7 & 63; if (lap == %d) p = this.p;".formatted(laps, laps * 7 / 8));
            body.insert(0, "p = false;").append("}");
            rounds = calls = 1;
        }
        finishMethod("long test(int x, int y, long w, double d, boolean p)", body, "h");
        StringBuilder digests = new StringBuilder();
        for (String input : inputsIn(methods)) {
            String type = grammar.inputs.get(input);
            if (type.endsWith("[]") && Character.isLowerCase(type.charAt(0))) {
                digests.append("mix(Arrays.%s(%s));".formatted(type.endsWith("[][]") ? "deepHashCode" : "hashCode", input));
            }
        }
        methods.append("void digestArrays() {").append(digests).append("}");
        String name = className(seed);
        return "import java.util.*;\n\n"
                + layOut("public class %s extends Support { public %s() { super(%dL, %d, %d); } %s }".formatted(name, name, seed, rounds, calls, methods));
    }

    /** Adds the locals that the body has asked for, and folds most of them into the result. */
    private void finishMethod(String head, CharSequence body, String result) {
        StringBuilder text = new StringBuilder("long h = 0;"), folds = new StringBuilder();
        for (Variable local : method.locals) {
            text.append("%s %s = %s;".formatted(grammar.types.get(local.symbol), local.name, produce(local.symbol + "_leaf", 0)));
            if (random.nextInt(8) > 0) {
                folds.append("h = h * 31 + digest(%s);".formatted(local.name));
            }
        }
        text.append(body).append(folds).append(result.equals("h") ? "" : "trail += h;").append("return " + result + ";");
        methods.append(head).append(" {");
        for (String word : inputsIn(text)) {
            if (random.nextInt(6) > 0) {
                methods.append("%s %s = this.%2$s;".formatted(grammar.inputs.get(word), word));
            }
        }
        methods.append(text).append("}");
    }

    private List<String> inputsIn(CharSequence code) {
        return WORD.matcher(code).results().map(MatchResult::group).filter(grammar.inputs::containsKey).distinct().toList();
    }

    /** The name of a method that returns this symbol's type, and that is cheap enough to call here. */
    private String helper(String symbol) {
        List<Helper> known = helpers.stream().filter(it -> it.symbol.equals(symbol) && it.runs >= runs).toList();
        if (!known.isEmpty() && (statementsLeft <= 0 || random.nextBoolean())) {
            return pick(known).name;
        }
        Method caller = method;
        method = new Method();
        method.result = symbol;
        method.scope.addAll(List.of(new Variable("node", "given"), new Variable("node", "given")));
        String name = (random.nextInt(4) == 0 ? "opaque" : "helper") + names++;
        String body = block(), result = expand(symbol, 1);
        String modifier = pick(List.of("", "private ", "final ", "synchronized "));
        String head = "%s%s %s(int x, int y, long w, double d, boolean p, Node given)";
        finishMethod(head.formatted(modifier, grammar.types.get(symbol), name), body, result);
        helpers.add(new Helper(symbol, name, runs));
        method = caller;
        return name;
    }

    private String block() {
        StringBuilder text = new StringBuilder();
        method.nesting++;
        for (int count = random.nextInt(1, 4); count > 0 && (statementsLeft > 0 || text.isEmpty()); count--) {
            text.append(expand("statement", 0));
        }
        method.nesting--;
        return text.toString();
    }

    /** {@code depth} is how many more levels an expression may have. */
    private String expand(String symbol, int depth) {
        switch (symbol) {
            case "block":
                return block();
            case "statement":
                boolean isLeaf = --statementsLeft < 0 || method.nesting > 3;
                return produce(isLeaf ? "simple" : symbol, isLeaf ? 1 : random.nextInt(1, 4));
            case "result":
                return method.result.equals("long") ? "h + " + expand("long", depth) : expand(method.result, depth);
            case "int_helper", "node_helper":
                return helper(symbol.substring(0, symbol.indexOf('_')));
            case "small":
                return Integer.toString(random.nextInt(1, 70));
            case "any_int":
                return "(" + (random.nextInt() >> random.nextInt(32)) + ")";
            case "any_long":
                return "(" + (random.nextLong() >> random.nextInt(64)) + "L)";
            default:
        }
        List<Variable> visible = visible(method.scope, symbol);
        if (symbol.equals("index") || symbol.equals("label") || symbol.equals("counter")) {
            return visible.isEmpty() ? produce(symbol, depth) : (random.nextInt(5) > 0 ? visible.getLast() : pick(visible)).name;
        }
        if (!grammar.rules.containsKey(symbol + "_leaf")) {
            return produce(symbol, depth);
        }
        if (depth > 0 && random.nextInt(4) > 0) {
            return produce(symbol, depth - 1);
        }
        if (!visible.isEmpty() && random.nextInt(3) > 0) {
            return pick(visible).name;
        }
        if (symbol.equals("int") && random.nextInt(4) == 0) {
            return expand(random.nextBoolean() ? "index" : "counter", 0);
        }
        return grammar.types.containsKey(symbol) && random.nextBoolean() ? local(symbol) : produce(symbol + "_leaf", 0);
    }

    private static List<Variable> visible(List<Variable> variables, String symbol) {
        return variables.stream().filter(variable -> variable.symbol.equals(symbol)).toList();
    }

    private String local(String symbol) {
        List<Variable> known = visible(method.locals, symbol);
        if (random.nextInt(1 << 2 * known.size()) > 0 || known.size() == LOCALS_PER_TYPE) {
            return pick(known).name;
        }
        method.locals.add(new Variable(symbol, symbol + names++));
        return method.locals.getLast().name;
    }

    private String produce(String symbol, int depth) {
        List<Grammar.Rule> rules = grammar.rules.get(symbol);
        if (rules == null) {
            throw new IllegalArgumentException("the grammar has no rule for " + symbol);
        }
        double total = rules.stream().mapToDouble(weights::get).sum();
        while (true) {
            double point = random.nextDouble(total);
            int index = 0;
            while (index < rules.size() - 1 && (point -= weights.get(rules.get(index))) >= 0) {
                index++;
            }
            String template = pick(rules.get(index).templates());
            if (fits(template)) {
                return fill(template, depth);
            }
        }
    }

    private boolean fits(String template) {
        int trips = TRIPS.matcher(template).results().mapToInt(found -> Integer.parseInt(found.group(1))).reduce(1, (a, b) -> a * b);
        return runs * trips <= MAX_RUNS
                && !(template.contains("$label") && visible(method.scope, "label").isEmpty())
                && !(template.contains("_helper") && statementsLeft < -2);
    }

    private String fill(String template, int depth) {
        Method owner = method;
        Map<String, String> bound = new HashMap<>();
        List<Variable> pending = new ArrayList<>();
        List<Integer> scopeSizes = new ArrayList<>(List.of(owner.scope.size()));
        int outerRuns = runs, parentheses = 0;
        StringBuilder text = new StringBuilder();
        Matcher token = TOKEN.matcher(template);
        while (token.find()) {
            String piece = token.group();
            switch (piece.charAt(0)) {
                case '(' -> parentheses++;
                case ')' -> parentheses--;
                case '{', ';' -> {
                    if (piece.equals("{")) {
                        scopeSizes.add(owner.scope.size());
                    }
                    if (piece.equals(";") || parentheses == 0) {
                        owner.scope.addAll(pending);
                        pending.clear();
                    }
                }
                case '}' -> owner.scope.subList(scopeSizes.removeLast(), owner.scope.size()).clear();
                case '~' -> {
                    runs *= Integer.parseInt(token.group(4));
                    // A nested loop may be on a path that is seldom taken.
                    owner.ticks += runs / Math.pow(3, owner.nesting);
                    piece = "";
                }
                default -> {
                    String known = bound.get(token.group(3));
                    piece = known != null ? known : hole(piece.charAt(0), token.group(2), depth, pending);
                    if (token.group(3) != null) {
                        bound.put(token.group(3), piece);
                    }
                }
            }
            token.appendReplacement(text, Matcher.quoteReplacement(piece));
        }
        owner.scope.subList(scopeSizes.getFirst(), owner.scope.size()).clear();
        runs = outerRuns;
        return token.appendTail(text).toString();
    }

    private String hole(char sigil, String symbol, int depth, List<Variable> pending) {
        if (sigil == '%') {
            pending.add(new Variable(symbol, symbol + names++));
            return pending.getLast().name;
        }
        return sigil == '@' ? local(symbol) : expand(symbol, depth);
    }

    private <T> T pick(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }

    /** Puts each statement on a line of its own, so that a stack trace tells them apart. */
    private static String layOut(String code) {
        StringBuilder text = new StringBuilder(), line = new StringBuilder();
        int indent = 0, parentheses = 0;
        for (char letter : code.toCharArray()) {
            line.append(letter);
            parentheses += letter == '(' ? 1 : letter == ')' ? -1 : 0;
            if (parentheses == 0 && "{;}".indexOf(letter) >= 0) {
                indent -= letter == '}' ? 1 : 0;
                text.append("    ".repeat(indent)).append(line.toString().strip()).append('\n');
                indent += letter == '{' ? 1 : 0;
                line.setLength(0);
            }
        }
        return text.toString();
    }
}
