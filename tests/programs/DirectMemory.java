// flags: -XX:MaxDirectMemorySize=8m
// Direct and mapped buffers, and arenas that close while other threads use them.
import java.lang.foreign.*;
import java.nio.*;
import java.nio.channels.FileChannel;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.CountDownLatch;

public class DirectMemory {
    static void swappedCopies() {
        for (ByteOrder order : List.of(ByteOrder.BIG_ENDIAN, ByteOrder.LITTLE_ENDIAN)) {
            ByteBuffer buffer = ByteBuffer.allocateDirect(129).order(order).position(1);
            buffer.asLongBuffer().put(new long[] {1, -2, 3L << 40, 4, 5, 6, 7, 8, 9, 10, 11, 12});
            int[] ints = new int[12];
            char[] chars = new char[12];
            buffer.asIntBuffer().get(ints);
            buffer.asCharBuffer().get(chars);
            System.out.println(Arrays.toString(ints) + Arrays.hashCode(chars) + " " + buffer.getDouble(9));
        }
    }

    static void collectionFreesBuffers() {
        for (int i = 0; i < 24; i++) ByteBuffer.allocateDirect(1 << 20).put(i, (byte) 1);
        try {
            ByteBuffer.allocateDirect(9 << 20);
        } catch (OutOfMemoryError error) {
            System.out.println(error.getClass());
        }
    }

    static void mappedFile() throws Exception {
        Path file = Files.createTempFile("mapped", null);
        try (FileChannel channel = FileChannel.open(file, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            MappedByteBuffer mapped = channel.map(FileChannel.MapMode.READ_WRITE, 0, 8);
            mapped.putLong(0x4142434445464748L);
            mapped.force();
            System.out.println(Files.readString(file));
        } finally {
            Files.delete(file);
        }
    }

    /** The segment is large enough to be unmapped when it is freed, so a late read would crash. */
    static void closeUnderAReader() throws Exception {
        Arena arena = Arena.ofShared();
        MemorySegment segment = arena.allocate(40 << 20);
        CountDownLatch reading = new CountDownLatch(20);
        Thread reader = Thread.ofPlatform().start(() -> {
            try {
                for (long sum = 0; sum == 0; reading.countDown()) {
                    for (int i = 0; i < 2000; i++) sum += segment.getAtIndex(ValueLayout.JAVA_INT, i);
                }
            } catch (IllegalStateException closed) {
                System.out.println(closed.getMessage());
            }
        });
        reading.await();
        arena.close();
        reader.join();
    }

    public static void main(String[] arguments) throws Exception {
        swappedCopies();
        collectionFreesBuffers();
        mappedFile();
        for (int i = 0; i < 3; i++) closeUnderAReader();
    }
}
