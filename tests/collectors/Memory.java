import static java.lang.constant.ConstantDescs.CD_int;

import com.sun.management.GarbageCollectionNotificationInfo;
import java.lang.classfile.ClassFile;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.lang.management.ManagementFactory;
import java.lang.ref.WeakReference;
import java.util.*;
import java.util.concurrent.LinkedBlockingQueue;
import javax.management.NotificationEmitter;
import javax.management.openmbean.CompositeData;

/** The first argument names what to do to the VM's memory. */
public class Memory {
    record Link(Object next) {}

    static Object kept;

    public static void main(String[] args) throws Exception {
        Memory.class.getDeclaredMethod(args[0]).invoke(null);
    }

    /** Replaces 10 MB of small arrays many times, then collects fully. */
    static void churn() {
        byte[][] arrays = new byte[10_000][];
        Random random = new Random(1);
        for (int i = 0; i < 200_000; i++) arrays[random.nextInt(arrays.length)] = new byte[1000];
        kept = arrays;
        System.gc();
    }

    static void beans() throws Exception {
        var notes = new LinkedBlockingQueue<GarbageCollectionNotificationInfo>();
        for (var bean : ManagementFactory.getGarbageCollectorMXBeans()) {
            System.out.println(bean.getName() + ": " + String.join(", ", bean.getMemoryPoolNames()));
            ((NotificationEmitter) bean).addNotificationListener((note, _) ->
                    notes.add(GarbageCollectionNotificationInfo.from((CompositeData) note.getUserData())), null, null);
        }
        while (notes.stream().noneMatch(it -> it.getGcAction().contains("minor"))) kept = new byte[1000];
        System.out.println(notes.stream().filter(it -> it.getGcAction().contains("minor")).findAny().get().getGcName());
        System.gc();
        GarbageCollectionNotificationInfo note;
        do note = notes.take(); while (!note.getGcCause().equals("System.gc()"));
        System.out.println(note.getGcName() + ", " + note.getGcAction());
    }

    /** Fills the heap by a hundredth of what it allocates. */
    static void thrash() {
        try {
            for (Object list = null; ; list = new Link(list)) {
                for (int i = 0; i < 100; i++) kept = new Link(null);
                kept = list;
            }
        } catch (OutOfMemoryError error) {
            kept = null;
            System.out.println(error.getMessage());
        }
    }

    /** Defines classes of 40 KB in loaders that it drops, and allocates little else. */
    static void classes() {
        byte[] bytes = ClassFile.of().build(ClassDesc.of("Bulky"), type ->
                type.withMethodBody("sum", MethodTypeDesc.of(CD_int), ClassFile.ACC_STATIC, code -> {
                    code.iconst_0();
                    for (int i = 0; i < 10_000; i++) code.sipush(1000).iadd();
                    code.ireturn();
                }));
        class Loader extends ClassLoader {
            final Class<?> defined = defineClass(null, bytes, 0, bytes.length);
        }
        for (int i = 0; i < 1000; i++) kept = new Loader();
        System.out.println(ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount() > 0);
    }

    /** Runs one part of the library after another, and one method throughout. */
    static void phases() {
        long sum = 0;
        for (int phase = 0; phase < 8; phase++) {
            for (int i = 0; i < 2000; i++) {
                sum = steady(sum, switch (phase % 4) {
                    case 0 -> String.format("%08x %s", i, i * 0.5);
                    case 1 -> ("a" + i).replaceAll("[0-4]+", "b");
                    case 2 -> java.time.LocalDate.ofEpochDay(i).plusMonths(i).toString();
                    default -> new java.math.BigDecimal(i).sqrt(java.math.MathContext.DECIMAL64).toString();
                });
            }
        }
        System.out.println(sum);
    }

    static long steady(long sum, String text) {
        return sum * 31 + text.hashCode();
    }

    /** Moves old objects between fields, arrays and weak references, so that only barriers can keep them marked. */
    static void shuffle() {
        Random random = new Random(2);
        int[][][] rows = new int[200][100][];
        List<WeakReference<int[]>> weak = new ArrayList<>();
        long sum = 0;
        for (int[][] row : rows) Arrays.setAll(row, i -> new int[] {i, ~i, 0, 0, 0, 0, 0, 0});
        var element = java.lang.invoke.MethodHandles.arrayElementVarHandle(int[][].class);
        for (int step = 0; step < 300_000; step++) {
            int[][] from = rows[random.nextInt(rows.length)], to = rows[random.nextInt(rows.length)];
            int i = random.nextInt(100), j = random.nextInt(100);
            int[] moved = from[i];
            switch (step % 4) {
                case 0 -> from[i] = to[j];
                case 1 -> System.arraycopy(to, j, from, i, 1);
                case 2 -> kept = (int[]) element.getAndSet(from, i, to[j]);
                default -> {
                    weak.add(new WeakReference<>(moved));
                    int[] revived = weak.size() > 5000 ? weak.remove(weak.size() - 5000).get() : null;
                    from[i] = revived != null ? revived : new int[] {step, ~step};
                    if (step % 5000 == 3) rows[j] = rows[j].clone();
                }
            }
            if (step % 4 != 3) to[j] = moved;
            kept = new byte[200];
            sum += to[j][0] + to[j][1] + from[i][0] + from[i][1];
        }
        System.out.println(sum);
    }
}
