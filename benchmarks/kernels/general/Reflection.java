import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.invoke.VarHandle;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;

/** What a framework does to beans: copies them by reflection, calls a proxy, and reads them through handles. */
public class Reflection implements Kernel {
    public static class Item {
        public int id;
        public long cents;
        public String label = "item";

        public int id() { return id; }
        public long cents() { return cents; }
        public String label() { return label; }
    }

    public interface Pricing {
        long price(Item item, int quantity);
    }

    private static final MethodHandle CENTS;
    private static final VarHandle ID;

    static {
        try {
            CENTS = MethodHandles.lookup().findVirtual(Item.class, "cents", MethodType.methodType(long.class));
            ID = MethodHandles.lookup().findVarHandle(Item.class, "id", int.class);
        } catch (ReflectiveOperationException e) {
            throw new ExceptionInInitializerError(e);
        }
    }

    private final Constructor<Item> constructor = Item.class.getConstructor();
    private final Field[] fields = Item.class.getFields();
    private final List<Method> getters = new ArrayList<>();
    private final List<MethodHandle> handles = new ArrayList<>();
    private final Pricing pricing;

    public Reflection() throws ReflectiveOperationException {
        for (Field field : fields) {
            getters.add(Item.class.getMethod(field.getName()));
            handles.add(MethodHandles.lookup().unreflect(getters.getLast()));
        }
        Pricing target = (item, quantity) -> item.cents * quantity;
        pricing = (Pricing) Proxy.newProxyInstance(
            Pricing.class.getClassLoader(), new Class<?>[] {Pricing.class}, (proxy, method, args) -> method.invoke(target, args));
    }

    public long round() throws Throwable {
        long checksum = 0;
        Item original = new Item();
        for (int i = 0; i < 100_000; i++) {
            original.cents = i * 3L;
            ID.getAndAdd(original, 1);
            Item copy = constructor.newInstance();
            for (Field field : fields) field.set(copy, field.get(original));
            for (Method getter : getters) checksum += getter.invoke(copy).hashCode();
            for (MethodHandle handle : handles) checksum += ((Object) handle.invoke(copy)).hashCode();
            checksum += pricing.price(copy, i % 5) + (long) CENTS.invokeExact(copy);
        }
        return checksum;
    }
}
