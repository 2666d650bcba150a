// flags: -ea -Dgreeting=hello
// An instance main method sees the flags, and a hook runs after it has set the exit status.
public class MainLifecycle {
    private final String greeting = System.getProperty("greeting");

    void main() {
        Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("hook")));
        System.out.println(greeting + " on " + Thread.currentThread().getName());
        try {
            assert greeting.isEmpty() : "assertions are on";
        } catch (AssertionError error) {
            System.out.println(error.getMessage());
        }
        System.exit(3);
    }
}
