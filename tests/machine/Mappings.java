import java.nio.file.Files;
import java.nio.file.Path;

/** Prints its architecture and its memory map, after running long enough to be compiled. */
public class Mappings {
    static int step(int state) {
        return state * 31 + 7;
    }

    public static void main(String[] arguments) throws Exception {
        int state = 0;
        for (int i = 0; i < 1_000_000; i++) state = step(state);
        System.out.println(System.getProperty("os.arch") + " " + state);
        System.out.print(Files.readString(Path.of("/proc/self/maps")));
    }
}
