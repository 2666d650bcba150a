// What Class, its members and Array say and throw.
import java.lang.invoke.*;
import java.lang.module.*;
import java.lang.reflect.*;
import java.util.*;
import java.util.concurrent.Callable;

public class ReflectionOnClasses {
    sealed interface Shape permits Circle, Box {}
    record Circle(double radius, List<String> tags) implements Shape {
        Circle {}
    }
    static final class Box<T extends Comparable<T>> implements Shape, Cloneable {
        private static final long COUNT = 3;
        public volatile T[] items;
        protected transient int é;

        public Box() {}
        private Box(T first, int... rest) throws java.io.IOException {}
        synchronized <U> U map(Map<? super T, U> by) throws IllegalStateException, Exception { return null; }
        public static native int absent(long value);
    }
    enum Colour { RED { }, GREEN }
    private class Inner {}
    @interface Marker {}
    static class Failing {
        static int value = Integer.parseInt("x");
    }

    static final Object IN_INITIALIZER = new Object() {};

    static void show(String label, Callable<Object> action) {
        Object result;
        try {
            result = action.call();
        } catch (Throwable thrown) {
            result = thrown + (thrown.getCause() == null ? "" : " from " + thrown.getCause().getClass());
        }
        System.out.println(label + ": " + Arrays.deepToString(new Object[] {result}));
    }

    static <T> Object sorted(T[] items, java.util.function.Function<T, String> text) {
        return items == null ? null : Arrays.stream(items).map(text).sorted().toList();
    }

    static void describe(Class<?> type) {
        show(type.getName(), () -> new Object[] {
            type.toGenericString(), type.getSimpleName(), type.getCanonicalName(), type.getModifiers(),
            type.accessFlags(), type.getGenericSuperclass(), type.getInterfaces(), type.getDeclaringClass(),
            type.getEnclosingClass(), type.getEnclosingMethod(), type.getEnclosingConstructor(), type.getNestHost(),
            type.getPermittedSubclasses(), type.getRecordComponents(), type.isRecord(), type.isHidden(),
            type.isAnonymousClass(), type.isLocalClass(), type.isMemberClass(), type.desiredAssertionStatus(),
            sorted(type.getDeclaredClasses(), Class::getName), sorted(type.getDeclaredFields(), Field::toGenericString),
            sorted(type.getDeclaredMethods(), Method::toGenericString),
            sorted(type.getDeclaredConstructors(), it -> it.toGenericString() + Arrays.toString(it.getParameters())),
            type.getFields().length, type.getConstructors().length,
        });
    }

    static void names() {
        for (String name : List.of("", "int", "[I", "[V", "[", "[II", "[[Ljava.lang.String;", "[Lno.Such;", "[L;",
                "[Ljava.lang.String", "Ljava.lang.String;", "java/lang/String", "java..lang", ".a", "a.", "no.Such",
                "[".repeat(255) + "I", "[".repeat(256) + "I", "ReflectionOnClasses$Failing")) {
            show("application", () -> Class.forName(name));
            show("boot", () -> Class.forName(name, false, null));
        }
        show("again", () -> Class.forName("ReflectionOnClasses$Failing"));
        show("null", () -> Class.forName(null));
    }

    static void arrays() {
        Object[] samples = {true, (byte) -2, 'c', (short) -4, 16777217, Long.MAX_VALUE, 1.5f, 2.5, "text", null};
        Class<?>[] types = {boolean.class, byte.class, char.class, short.class, int.class, long.class, float.class,
            double.class, String.class};
        for (Class<?> type : types) {
            Object array = Array.newInstance(type, 2);
            for (Object sample : samples) {
                show(type + " = " + sample, () -> { Array.set(array, 1, sample); return Array.get(array, 1); });
            }
            show("as boolean", () -> Array.getBoolean(array, 1));
            show("as char", () -> Array.getChar(array, 1));
            show("as int", () -> Array.getInt(array, 1));
            show("as double", () -> Array.getDouble(array, 1));
            show("from byte", () -> { Array.setByte(array, 0, (byte) -1); return array; });
            show("from long", () -> { Array.setLong(array, 0, -1L << 40); return array; });
            show("outside", () -> Array.get(array, 2));
            show("before", () -> { Array.set(array, -1, "text"); return array; });
        }
        show("no array", () -> Array.getLength("text"));
        show("null array", () -> Array.getLength(null));
        show("void", () -> Array.newInstance(void.class, 1));
        show("negative", () -> Array.newInstance(int.class, -1));
        show("nested", () -> Array.newInstance(int[].class, 2, 1));
        show("nested negative", () -> Array.newInstance(int.class, 0, -3));
        show("no dimensions", () -> Array.newInstance(int.class, new int[0]));
        show("many dimensions", () -> Array.newInstance(int[].class, new int[255]));
    }

    static Object defineModule(String packageName) {
        var descriptor = ModuleDescriptor.newModule("m").packages(Set.of(packageName)).build();
        var module = new ModuleReference(descriptor, null) {
            public ModuleReader open() { throw new AssertionError(); }
        };
        var finder = new ModuleFinder() {
            public Optional<ModuleReference> find(String name) {
                return name.equals("m") ? Optional.of(module) : Optional.empty();
            }
            public Set<ModuleReference> findAll() { return Set.of(module); }
        };
        var configuration = ModuleLayer.boot().configuration().resolve(finder, ModuleFinder.of(), Set.of("m"));
        try {
            return ModuleLayer.boot().defineModulesWithOneLoader(configuration, null);
        } catch (LayerInstantiationException thrown) {
            return thrown.getClass();
        }
    }

    static void calls() throws Exception {
        Method max = Math.class.getMethod("max", long.class, long.class);
        Method copy = System.class.getMethod("identityHashCode", Object.class);
        Method isInstance = Class.class.getMethod("isInstance", Object.class);
        show("widened", () -> max.invoke(null, 'a', (byte) 1));
        show("narrowed", () -> max.invoke(null, 1.0, 1));
        show("too few", () -> max.invoke(null, 1));
        show("native", () -> copy.invoke(null, (Object) null));
        show("native, too few", () -> copy.invoke(null));
        show("native, stranger", () -> isInstance.invoke("text", "text"));
        show("unlinked", () -> Box.class.getMethod("absent", long.class).invoke(null, 1));
        show("caller", () -> Class.class.getMethod("forName", String.class).invoke(null, "ReflectionOnClasses"));
        show("lookup", () -> MethodHandles.class.getMethod("lookup").invoke(null));
        for (Class<?> type : List.of(MethodHandle.class, VarHandle.class)) {
            Object handle = type == VarHandle.class ? MethodHandles.arrayElementVarHandle(int[].class)
                : MethodHandles.zero(int.class);
            try {
                type.getMethod(type == VarHandle.class ? "get" : "invokeExact", Object[].class)
                    .invoke(handle, (Object) null);
            } catch (InvocationTargetException thrown) {
                System.out.println(thrown.getCause());
            }
        }
        show("public lookup", () -> MethodHandles.publicLookup()
            .findVirtual(java.sql.Date.class, "toString", MethodType.methodType(String.class)));
        show("reserved package", () -> defineModule("java.reserved"));
        show("free package", () -> defineModule("javanese"));
        show("abstract", () -> Number.class.getConstructor().newInstance());
        show("closed", () -> String.class.getDeclaredField("value").get("text"));
        Field radius = Circle.class.getDeclaredField("radius");
        radius.setAccessible(true);
        show("record field", () -> { radius.set(new Circle(1, null), 2.0); return null; });
        show("accessor", () -> Circle.class.getRecordComponents()[1].getAccessor().toGenericString());
        show("interned", () -> radius.getName() == "radius" && max.getName() == "max");
    }

    ReflectionOnClasses() {
        class InConstructor {}
        describe(InConstructor.class);
    }

    public static void main(String[] arguments) throws Exception {
        class Local {}
        List<Class<?>> types = List.of(Shape.class, Circle.class, Box.class, Colour.class, Colour.RED.getClass(),
            Inner.class, Inner[][].class, Marker.class, Local.class, IN_INITIALIZER.getClass(), int.class, void.class,
            long[].class, Cloneable.class);
        types.forEach(ReflectionOnClasses::describe);
        new ReflectionOnClasses();
        for (Class<?> type : types) {
            show("assignable", () -> types.stream().filter(type::isAssignableFrom).toList());
            show("is an object", () -> Object.class.isAssignableFrom(type));
        }
        show("nest", () -> sorted(Inner.class.getNestMembers(), Class::getName));
        show("members", () -> sorted(ReflectionOnClasses.class.getDeclaredClasses(), Class::getName));
        Runnable lambda = () -> {};
        show("lambda", () -> List.of(lambda.getClass().isHidden(), lambda.getClass().getNestHost()));
        names();
        arrays();
        calls();
    }
}
