import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import javax.tools.ToolProvider;

/**
 * Compares Tubruk's interpreter and its compiled code with HotSpot on random programs. Run it on HotSpot:
 *
 * <pre>java tools/fuzz/Fuzz.java FIRST_SEED COUNT FOLDER TUBRUK [FLAG...]</pre>
 *
 * A batch of programs shares one run of javac and one process of each VM. A batch that fails stays in the folder.
 */
public class Fuzz {
    private static final int BATCH = 250;
    private static final List<String> SHARED_SOURCES = List.of("Parts.java", "Runner.java", "Support.java", "Values.java");
    private static final List<String> COMPILED = List.of(
            "-Xbatch", "--verify-ir", "-XX:CompileThresholdScaling=0.25", "-XX:CompileCommand=dontinline,*::opaque*",
            "-XX:CompileCommand=exclude,Support::*");
    /** To take the library to the upper tiers as well would cost more than the programs. */
    private static final String ONLY_PROGRAMS = "-XX:CompileOnly=Program*::*,Parts::opaque*";
    /** A program's way through the tiers, by its seed. */
    private static final List<String> PROMOTIONS = List.of("off", "peak", "counted", "peak", "peak");
    /** A VM that finishes no program for this many seconds is taken to hang. */
    private static final int PATIENCE = Integer.getInteger("patience", 60);
    /** With less of the programs compiled than this, agreement would say little. */
    private static final double MIN_COMPILED = 0.9;
    private static final String PEAK_TIER = "3";
    private static final Pattern EVENT = Pattern.compile("(\\d) Program(\\d+)::(\\S+)( @ \\d+)? \\(\\d+ bytes\\) (\\w+)");

    private final Grammar grammar = new Grammar(resource("grammar.txt"));
    private final List<String> tubruk;
    private final Set<String> compiled = new HashSet<>(), peaked = new HashSet<>(), entered = new HashSet<>(), deoptimised = new HashSet<>();
    private final Set<String> cached = new HashSet<>();
    private int failures, compilations;

    private Fuzz(List<String> tubruk) throws IOException {
        this.tubruk = tubruk;
    }

    public static void main(String[] arguments) throws IOException, InterruptedException {
        if (arguments.length < 4 || !arguments[0].matches("\\d{1,18}") || !arguments[1].matches("[1-9]\\d{0,8}")) {
            System.err.println("usage: java Fuzz.java FIRST_SEED COUNT FOLDER TUBRUK [FLAG...]");
            System.exit(2);
        }
        long first = Long.parseLong(arguments[0]), count = Long.parseLong(arguments[1]);
        Path folder = Files.createDirectories(Path.of(arguments[2]).toAbsolutePath());
        Fuzz fuzz = new Fuzz(List.of(arguments).subList(3, arguments.length));
        for (long start = first; start < first + count; start += BATCH) {
            List<Long> seeds = LongStream.range(start, Math.min(start + BATCH, first + count)).boxed().toList();
            fuzz.check(seeds, Files.createTempDirectory(folder, "from-" + start + "-"));
        }
        System.out.printf("%d programs, %d failures; %d compiled (%d compilations), %d at the peak tier, %d deoptimised, %d entered at a loop, %d run from the cache%n",
                count, fuzz.failures, fuzz.compiled.size(), fuzz.compilations, fuzz.peaked.size(), fuzz.deoptimised.size(), fuzz.entered.size(),
                fuzz.cached.size());
        boolean isMeaningful = fuzz.compiled.size() >= (int) (MIN_COMPILED * count);
        if (!isMeaningful) {
            System.out.println("too few programs were compiled");
        }
        System.exit(fuzz.failures == 0 && isMeaningful ? 0 : 1);
    }

    private void check(List<Long> seeds, Path folder) throws IOException, InterruptedException {
        build(seeds, folder);
        String hotSpot = Path.of(System.getProperty("java.home"), "bin", "java").toString();
        Map<Long, String> expected = runAll(List.of(hotSpot, "-Xint", "-XX:+UseSerialGC"), seeds, folder, "hotspot");
        if (expected.size() < seeds.size()) {
            throw new IllegalStateException("a program does not end normally on HotSpot: see " + folder);
        }
        int before = failures;
        compare(join(tubruk, List.of("-Xint")), seeds, folder, "interpreted", expected);
        if (tubruk.stream().anyMatch(word -> word.startsWith("--promotion="))) {
            compareColdAndWarm(join(tubruk, COMPILED), seeds, folder, "compiled", expected);
        } else {
            for (String promotion : new TreeSet<>(PROMOTIONS)) {
                List<Long> part = seeds.stream().filter(seed -> promotion(seed).equals(promotion)).toList();
                List<String> vm = join(join(tubruk, COMPILED), List.of("--promotion=" + promotion));
                compareColdAndWarm(promotion.equals("off") ? vm : join(vm, List.of(ONLY_PROGRAMS)), part, folder, "compiled-" + promotion, expected);
            }
        }
        if (failures == before) {
            try (Stream<Path> files = Files.walk(folder)) {
                files.sorted(Comparator.reverseOrder()).forEach(file -> file.toFile().delete());
            }
        }
    }

    private static String promotion(long seed) {
        return PROMOTIONS.get((int) (seed % PROMOTIONS.size()));
    }

    private void build(List<Long> seeds, Path folder) throws IOException {
        List<String> arguments = new ArrayList<>(List.of("-proc:none", "-nowarn", "-Xlint:none", "-cp", folder.toString()));
        for (String name : SHARED_SOURCES) {
            arguments.add(Files.writeString(folder.resolve(name), resource(name)).toString());
        }
        for (long seed : seeds) {
            arguments.add(Files.writeString(source(folder, seed), Generator.source(grammar, seed)).toString());
        }
        if (ToolProvider.getSystemJavaCompiler().run(null, null, null, arguments.toArray(String[]::new)) != 0) {
            throw new IllegalStateException("the grammar gave a program that is not Java: see " + folder);
        }
    }

    /** The second run takes the first one's code and profiles from the batch's own cache. */
    private void compareColdAndWarm(List<String> vm, List<Long> seeds, Path folder, String mode, Map<Long, String> expected)
            throws IOException, InterruptedException {
        compare(vm, seeds, folder, mode, expected);
        compare(vm, seeds, folder, "warm-" + mode, expected);
    }

    private void compare(List<String> vm, List<Long> seeds, Path folder, String mode, Map<Long, String> expected)
            throws IOException, InterruptedException {
        if (seeds.isEmpty()) {
            return;
        }
        Map<Long, String> found = runAll(join(vm, List.of("--print-compilation")), seeds, folder, mode);
        countEvents(folder.resolve(mode + ".log"));
        for (long seed : seeds) {
            if (expected.get(seed).equals(found.get(seed))) {
                continue;
            }
            failures++;
            boolean failsAlone = !expected.get(seed).equals(runAll(vm, List.of(seed), folder, "seed-" + seed).get(seed));
            List<Long> needed = failsAlone ? List.of(seed) : seeds.subList(0, seeds.indexOf(seed) + 1);
            Stream<String> words = command(vm, needed, folder).stream().skip(tubruk.size()).map(word -> '"' + word + '"');
            Path arguments = Files.write(folder.resolve(mode + "-" + seed + ".args"), words.toList());
            String symptom = found.containsKey(seed) ? "wrong result" : "crash or hang";
            System.out.printf("seed %d, %s%s: %s%n", seed, mode, failsAlone ? "" : " after the others", symptom);
            System.out.printf("  program: %s%n  again:   %s @%s%n", source(folder, seed), String.join(" ", tubruk), arguments);
        }
    }

    private void countEvents(Path log) throws IOException {
        for (String line : new String(Files.readAllBytes(log)).split("\n")) {
            Matcher event = EVENT.matcher(line);
            if (!event.find()) {
                continue;
            }
            String seed = event.group(2), outcome = event.group(5);
            if (outcome.equals("failed")) {
                System.out.println("note: " + line.strip());
            } else if (outcome.equals("deoptimised")) {
                deoptimised.add(seed);
            } else if (outcome.equals("cached")) {
                cached.add(seed);
            } else if (outcome.equals("compiled") && event.group(3).equals("test")) {
                compilations++;
                (event.group(4) == null ? compiled : entered).add(seed);
                if (event.group(1).equals(PEAK_TIER)) {
                    peaked.add(seed);
                }
            }
        }
    }

    /** The line of each program that ends. After one that does not, a new process takes the rest. */
    private static Map<Long, String> runAll(List<String> vm, List<Long> seeds, Path folder, String name)
            throws IOException, InterruptedException {
        Map<Long, String> lines = new HashMap<>();
        Path output = folder.resolve(name + ".out");
        for (int next = 0; next < seeds.size(); next++) {
            ProcessBuilder builder = new ProcessBuilder(command(vm, seeds.subList(next, seeds.size()), folder));
            builder.environment().put("XDG_CACHE_HOME", folder.resolve("cache").toString());
            Process process = builder
                    .redirectOutput(output.toFile())
                    .redirectError(ProcessBuilder.Redirect.appendTo(folder.resolve(name + ".log").toFile()))
                    .start();
            for (long printed = 0; !process.waitFor(PATIENCE, TimeUnit.SECONDS); printed = Files.size(output)) {
                if (Files.size(output) == printed) {
                    process.destroyForcibly();
                }
            }
            for (String line : Files.readAllLines(output)) {
                if (next < seeds.size() && line.startsWith(seeds.get(next) + " ")) {
                    lines.put(seeds.get(next++), line);
                }
            }
        }
        return lines;
    }

    private static List<String> command(List<String> vm, List<Long> seeds, Path folder) {
        return join(join(vm, List.of("-cp", folder.toString(), "Runner")), seeds.stream().map(String::valueOf).toList());
    }

    private static List<String> join(List<String> first, List<String> second) {
        return Stream.concat(first.stream(), second.stream()).toList();
    }

    private static Path source(Path folder, long seed) {
        return folder.resolve(Generator.className(seed) + ".java");
    }

    private static String resource(String name) throws IOException {
        try (InputStream file = Fuzz.class.getResourceAsStream(name)) {
            return new String(file.readAllBytes());
        }
    }
}
