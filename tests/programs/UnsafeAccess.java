// flags: -Xmx64m --sun-misc-unsafe-memory-access=allow
// sun.misc.Unsafe and variable handles on fields, arrays and native memory, across collections and threads.
import java.lang.invoke.*;
import java.lang.reflect.Field;
import java.nio.ByteOrder;
import java.util.*;
import java.util.concurrent.locks.LockSupport;
import sun.misc.Unsafe;

@SuppressWarnings({"removal", "deprecation"})
public class UnsafeAccess {
    static Unsafe unsafe;

    static class Fields {
        static long total = 5;
        static Object shared = "static";
        boolean flag;
        byte tiny;
        char letter;
        short small;
        int number = 7;
        long wide;
        float ratio;
        double precise;
        Object next;
    }

    abstract static class Abstract {}

    static class Lazy {
        static {
            System.out.println("initialised");
        }
    }

    static long offset(String name) throws Exception {
        return unsafe.objectFieldOffset(Fields.class.getDeclaredField(name));
    }

    static void print(Object... values) {
        System.out.println(Arrays.deepToString(values));
    }

    static void fields() throws Exception {
        Fields it = (Fields) unsafe.allocateInstance(Fields.class);
        print(it.number);
        unsafe.putBoolean(it, offset("flag"), true);
        unsafe.putByteVolatile(it, offset("tiny"), (byte) -2);
        unsafe.putChar(it, offset("letter"), '\ufffe');
        unsafe.putShort(it, offset("small"), (short) -3);
        unsafe.putOrderedInt(it, offset("number"), -4);
        unsafe.putLong(it, offset("wide"), Long.MIN_VALUE + 1);
        unsafe.putFloatVolatile(it, offset("ratio"), -0.25f);
        unsafe.putDouble(it, offset("precise"), 1e300);
        print(it.flag, it.tiny, (int) it.letter, it.small, it.number, it.wide, it.ratio, it.precise);
        print(unsafe.getBooleanVolatile(it, offset("flag")), unsafe.getByte(it, offset("tiny")),
            (int) unsafe.getCharVolatile(it, offset("letter")), unsafe.getShort(it, offset("small")),
            unsafe.getFloat(it, offset("ratio")), unsafe.getDoubleVolatile(it, offset("precise")));
        long number = offset("number"), next = offset("next");
        print(unsafe.compareAndSwapInt(it, number, 4, 1), unsafe.compareAndSwapInt(it, number, -4, 2), it.number);
        print(unsafe.compareAndSwapObject(it, next, "", "a"), unsafe.compareAndSwapObject(it, next, null, "b"),
            unsafe.getAndSetObject(it, next, null), it.next);

        Field total = Fields.class.getDeclaredField("total"), shared = Fields.class.getDeclaredField("shared");
        print(unsafe.getAndAddLong(unsafe.staticFieldBase(total), unsafe.staticFieldOffset(total), 1L << 40));
        print(Fields.total, unsafe.getObject(unsafe.staticFieldBase(shared), unsafe.staticFieldOffset(shared)));
        for (Class<?> type : List.of(Lazy.class, Abstract.class, Runnable.class, int.class, int[].class, Class.class)) {
            try {
                print(unsafe.allocateInstance(type).getClass());
            } catch (ReflectiveOperationException | IllegalArgumentException refused) {
                print(type, refused.getClass());
            }
        }
    }

    /** Only the write barrier tells a young collection about these objects. */
    static void youngObjectsInAnOldArray() {
        Object[] old = new Object[3000];
        System.gc();
        long base = unsafe.arrayBaseOffset(Object[].class), scale = unsafe.arrayIndexScale(Object[].class);
        for (int i = 0; i < old.length; i++) {
            int[] young = new int[i % 100 == 0 ? 100_000 : 200];
            young[0] = i;
            switch (i / 1000) {
                case 0 -> unsafe.putObject(old, base + i * scale, young);
                case 1 -> unsafe.putObjectVolatile(old, base + i * scale, young);
                default -> unsafe.compareAndSwapObject(old, base + i * scale, null, young);
            }
        }
        print(Arrays.stream(old).mapToInt(young -> ((int[]) young)[0]).sum());
    }

    static void nativeMemory() {
        long address = unsafe.allocateMemory(16);
        unsafe.setMemory(address, 16, (byte) 0x11);
        unsafe.putLong(address + 3, 0x0102030405060708L);
        address = unsafe.reallocateMemory(address, 1 << 20);
        unsafe.copyMemory(address, address + 1, 12);
        byte[] copy = new byte[16];
        unsafe.copyMemory(null, address, copy, Unsafe.ARRAY_BYTE_BASE_OFFSET, 16);
        print(copy, unsafe.getInt(address + 5), unsafe.addressSize());
        unsafe.freeMemory(address);
        try {
            unsafe.allocateMemory(Long.MAX_VALUE >> 1);
        } catch (OutOfMemoryError error) {
            print(error.getClass());
        }
    }

    static void handles() throws Exception {
        Fields it = new Fields();
        VarHandle tiny = MethodHandles.lookup().findVarHandle(Fields.class, "tiny", byte.class);
        VarHandle small = MethodHandles.lookup().findVarHandle(Fields.class, "small", short.class);
        VarHandle wide = MethodHandles.lookup().findVarHandle(Fields.class, "wide", long.class);
        Runnable add = () -> {
            for (int i = 0; i < 1000; i++) {
                byte _ = (byte) tiny.getAndAdd(it, (byte) 1);
                short _ = (short) small.getAndAdd(it, (short) 3);
                long _ = (long) wide.getAndAdd(it, 1L << 33);
            }
        };
        Thread other = Thread.ofPlatform().start(add);
        add.run();
        other.join();
        print(it.tiny, it.small, it.wide, it.number, it.flag);
        byte[] bytes = new byte[11];
        MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.BIG_ENDIAN).set(bytes, 3, 0x0102030405060708L);
        print(bytes);
    }

    static void parking() throws Exception {
        LockSupport.unpark(Thread.currentThread());
        LockSupport.park();
        unsafe.park(true, 0);
        unsafe.park(true, System.currentTimeMillis() + 5);
        unsafe.park(false, -1);
        Thread parked = new Thread(() -> {
            while (!Thread.interrupted()) LockSupport.park();
        });
        LockSupport.unpark(parked);
        parked.start();
        while (parked.getState() != Thread.State.WAITING) Thread.sleep(1);
        parked.interrupt();
        parked.join();
        LockSupport.unpark(parked);
        print(parked.getState());
    }

    public static void main(String[] arguments) throws Exception {
        Field field = Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        unsafe = (Unsafe) field.get(null);
        fields();
        youngObjectsInAnOldArray();
        nativeMemory();
        handles();
        parking();
    }
}
