import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;

// What the launcher's tests run. The first argument says what to show or do.
public class App {
    public static void main(String[] args) throws Exception {
        List<String> rest = List.of(args).subList(1, args.length);
        switch (args[0]) {
            case "echo" -> rest.forEach(word -> System.out.println(Arrays.toString(word.codePoints().toArray())));
            case "property" -> rest.forEach(name -> System.out.println(System.getProperty(name)));
            case "edition" -> System.out.println(Edition.name());
            case "loader" -> System.out.println(App.class.getClassLoader());
            case "opens" -> System.out.println(String.class.getDeclaredField("value").trySetAccessible());
            case "assertions" ->
                System.out.println(App.class.desiredAssertionStatus() + " " + List.class.desiredAssertionStatus());
            case "libraries" -> System.out.print(Files.readString(Path.of("/proc/self/maps")));
            case "exit" -> System.exit(Integer.parseInt(args[1]));
            case "halt" -> Runtime.getRuntime().halt(Integer.parseInt(args[1]));
            case "throw" -> throw new IllegalStateException("outer", new ArithmeticException("inner"));
            case "wait" -> {
                Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("hook")));
                System.out.println("ready");
                Thread.sleep(Long.MAX_VALUE);
            }
            default -> throw new IllegalArgumentException(args[0]);
        }
    }
}
