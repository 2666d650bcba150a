import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Supplier;

/** Runs the programs of the seeds in its arguments, each in a class loader of its own, and prints a line for each. */
public class Runner extends ClassLoader {
    private static final Map<String, byte[]> FILES = new HashMap<>();

    public static void main(String[] seeds) throws ReflectiveOperationException {
        for (String seed : seeds) {
            Object program = new Runner().loadClass("Program".concat(seed)).getConstructor().newInstance();
            System.out.println(seed.concat(((Supplier<?>) program).get().toString()));
        }
    }

    @Override
    protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
        if (!name.startsWith("Program") && !name.startsWith("Support") && !name.startsWith("Parts")) {
            return super.loadClass(name, resolve);
        }
        Class<?> loaded = findLoadedClass(name);
        if (loaded != null) {
            return loaded;
        }
        byte[] file = FILES.computeIfAbsent(name, Runner::read);
        return defineClass(name, file, 0, file.length);
    }

    private static byte[] read(String name) {
        try (InputStream file = new FileInputStream(System.getProperty("java.class.path") + "/" + name + ".class")) {
            return file.readAllBytes();
        } catch (IOException exception) {
            throw new NoClassDefFoundError(exception.toString());
        }
    }
}
