import java.io.File;
import java.lang.invoke.MethodHandles;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.CodeSource;
import java.util.Arrays;
import lib.Library;

/** Uses the library as its arguments say, once the VM has done all that it does ahead. */
public class Client {
    static final ClassLoader LOADER = Client.class.getClassLoader();

    public static void main(String[] actions) throws Exception {
        while (Arrays.stream(new File("/proc/self/task").listFiles()).anyMatch(Client::isReplay)) {
            Thread.sleep(5);
        }
        for (String action : actions) {
            try {
                System.out.println(action + ": " + perform(action.split("=")));
            } catch (LinkageError | SecurityException error) {
                System.out.println(action + ": " + error.getClass());
            }
        }
    }

    static boolean isReplay(File task) {
        try {
            return Files.readString(task.toPath().resolve("comm")).equals("Replay\n");
        } catch (java.io.IOException ended) {
            return false;
        }
    }

    static Object perform(String[] action) throws Exception {
        return switch (action[0]) {
            case "value" -> Library.value();
            case "derived" -> Library.derived();
            case "rare" -> Library.rare();
            case "loaded" -> loaded();
            case "origin" -> origin(Class.forName(action[1]));
            case "delegate" -> origin(new ClassLoader(LOADER) {}.loadClass(action[1]));
            case "define" -> MethodHandles.privateLookupIn(Library.class, MethodHandles.lookup())
                .defineClass(Files.readAllBytes(Path.of(action[1])));
            case "copy" -> Files.write(Path.of(action[2]), Files.readAllBytes(Path.of(action[1])));
            case "own" -> throughOwnLoader(action[1]);
            default -> throw new IllegalArgumentException(action[0]);
        };
    }

    static String loaded() throws Exception {
        var find = ClassLoader.class.getDeclaredMethod("findLoadedClass", String.class);
        find.setAccessible(true);
        String found = String.valueOf(LOADER.getDefinedPackage("lib"));
        for (String name : "Library Value Base Derived User Rare".split(" ")) {
            found += " " + find.invoke(LOADER, "lib." + name);
        }
        return found;
    }

    static String origin(Class<?> type) {
        CodeSource source = type.getProtectionDomain().getCodeSource();
        return source.getLocation() + " " + (source.getCodeSigners() != null) + " " + (type.getSigners() != null) + " "
            + type.getPackage().getImplementationVersion() + " " + type.getPackage().isSealed();
    }

    static String throughOwnLoader(String jar) throws Exception {
        ClassLoader loader = new URLClassLoader(new URL[] {new File(jar).toURI().toURL()}, null) {
            @Override
            protected Class<?> findClass(String name) throws ClassNotFoundException {
                System.out.println("asked for " + name);
                return super.findClass(name);
            }
        };
        try {
            return (String) loader.loadClass("lib.Library").getMethod("derived").invoke(null);
        } catch (java.lang.reflect.InvocationTargetException failure) {
            throw (LinkageError) failure.getCause();
        }
    }
}
