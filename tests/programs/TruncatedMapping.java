import java.lang.invoke.*;
import java.nio.*;
import java.nio.channels.FileChannel;
import java.nio.file.*;
import java.util.function.Consumer;

/** Touching a mapped file beyond its end throws, sooner or later, and the program goes on. */
public class TruncatedMapping {
    static final int SIZE = 1 << 20, LOST = SIZE / 2;
    static final VarHandle LONGS = MethodHandles.byteBufferViewVarHandle(long[].class, ByteOrder.nativeOrder());
    static long sink;

    static void attempt(String name, int warmUp, Consumer<ByteBuffer> access) throws Exception {
        Path file = Files.createTempFile("mapping", null);
        try (var channel = FileChannel.open(file, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            ByteBuffer buffer = channel.map(FileChannel.MapMode.READ_WRITE, 0, SIZE);
            for (int i = 0; i < warmUp; i++) access.accept(buffer);
            buffer.put(5, (byte) 42);
            channel.truncate(8);
            try {
                access.accept(buffer);
                // The error may come late.
                for (int i = 0; i < 1000; i++) Thread.sleep(1);
                System.out.println(name + " did not throw");
            } catch (InternalError expected) {
                System.out.println(name + " threw, and the start holds " + buffer.get(5));
            }
        } finally {
            Files.delete(file);
        }
    }

    public static void main(String[] args) throws Exception {
        byte[] bytes = new byte[LOST];
        for (int warmUp : new int[] {1, 30_000}) {
            attempt("get", warmUp, buffer -> sink += buffer.get(LOST));
            attempt("putShort", warmUp, buffer -> buffer.putShort(LOST, (short) 1));
            attempt("getDouble", warmUp, buffer -> sink += (long) buffer.getDouble(LOST));
            attempt("putLong", warmUp, buffer -> buffer.putLong(LOST, sink));
            attempt("putVolatile", warmUp, buffer -> LONGS.setVolatile(buffer, LOST, sink));
            attempt("short copy", warmUp, buffer -> buffer.get(LOST, bytes, 0, 100));
        }
        attempt("long copy in", 1, buffer -> buffer.get(LOST, bytes));
        attempt("long copy out", 1, buffer -> buffer.put(LOST, bytes));
        attempt("swapped copy", 1, buffer -> buffer.asIntBuffer().get(LOST / 4, new int[1000]));
    }
}
