package training;

import static java.lang.invoke.MethodType.methodType;
import static training.Training.number;
import static training.Training.use;

import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.invoke.*;
import java.lang.ref.SoftReference;
import java.lang.ref.WeakReference;
import java.lang.reflect.*;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.spi.FileSystemProvider;
import java.util.*;

/** Class loading, reflection, proxies and method handles. */
final class Introspection {
    private static final List<String> CLASSES = List.of(
            "Training", "Containers", "Containers$Pair", "Containers$Season", "Text", "Functions", "Functions$Box",
            "Functions$Circle", "Storage", "Introspection$Bean", "Threads", "Numbers");

    @Retention(RetentionPolicy.RUNTIME)
    @interface Label {
        String value();
    }

    @Label("bean")
    public static class Bean {
        @Label("names")
        public List<String> names = List.of();

        public int count;

        public Bean() {}

        public int getCount() {
            return count;
        }

        @Label("setter")
        public void setNames(List<String> names) {
            this.names = names;
        }

        public static String join(String word, int number) {
            return word + number;
        }
    }

    static void run(List<String> words) throws Exception {
        try (var loader = new URLClassLoader(new URL[] {Training.JAR.toUri().toURL()}, ClassLoader.getPlatformClassLoader())) {
            for (String name : CLASSES) {
                inspect(Class.forName("training." + name, false, loader));
            }
            for (String word : words.subList(0, 10)) {
                try {
                    use(Class.forName("training." + word));
                } catch (ClassNotFoundException absent) {
                    use(loader.getResource(word));
                }
            }
        }
        use(ServiceLoader.load(FileSystemProvider.class).stream().count());
        reflect(words);
        try {
            handles(words.subList(0, 10));
        } catch (Throwable failure) {
            throw new IllegalStateException(failure);
        }
    }

    private static void inspect(Class<?> type) {
        use(type.getSimpleName() + type.getPackageName() + type.getModule().isNamed() + type.isAnnotationPresent(Label.class));
        for (Method method : number(4) == 0 ? type.getMethods() : type.getDeclaredMethods()) {
            use(Modifier.isStatic(method.getModifiers()) && method.getReturnType().isAssignableFrom(type));
            use(method.getParameterTypes().length + method.getName().length() + method.getAnnotations().length);
        }
        for (Field field : type.getDeclaredFields()) {
            use(field.getGenericType().getTypeName() + field.getAnnotation(Label.class));
        }
        use(type.getDeclaredConstructors().length + type.getInterfaces().length);
    }

    private static void reflect(List<String> words) throws ReflectiveOperationException {
        Class<?>[] interfaces = {Comparable.class, Runnable.class};
        var proxy = (Runnable) Proxy.newProxyInstance(Bean.class.getClassLoader(), interfaces, (self, method, given) -> null);
        for (String word : words.subList(0, 20)) {
            Object bean = Bean.class.getConstructor().newInstance();
            Bean.class.getMethod("setNames", List.class).invoke(bean, words);
            Field count = Bean.class.getDeclaredField("count");
            count.setAccessible(true);
            count.set(bean, word.length());
            use(Bean.class.getField("names").get(bean));
            use(Bean.class.getMethod("join", String.class, int.class).invoke(null, word, count.getInt(bean)));
            use(Bean.class.getDeclaredMethod("getCount").invoke(bean));
            use(Array.getLength(Array.newInstance(bean.getClass(), 2)));
            use(new WeakReference<>(bean).get() == new SoftReference<>(word).get());
            proxy.run();
        }
    }

    private static void handles(List<String> words) throws Throwable {
        MethodHandles.Lookup lookup = MethodHandles.lookup();
        for (String word : words) {
            MethodHandle join = lookup.findStatic(Bean.class, "join", methodType(String.class, String.class, int.class));
            MethodHandle length = lookup.findVirtual(String.class, "length", methodType(int.class));
            MethodHandle empty = lookup.findVirtual(String.class, "isEmpty", methodType(boolean.class));
            MethodHandle joined = MethodHandles.filterReturnValue(MethodHandles.insertArguments(join, 1, 5), length);
            MethodHandle chosen = MethodHandles.guardWithTest(empty, length, joined);
            use((int) chosen.invokeExact(word));
            use(MethodHandles.dropArguments(join.bindTo(word), 0, Object.class).invoke(word, 3));
            use(join.invokeWithArguments(word, 1));
            use((int) lookup.findVarHandle(Bean.class, "count", int.class).getAndAdd(new Bean(), 1));
            use(MethodType.fromMethodDescriptorString(join.type().toMethodDescriptorString(), null));
        }
    }
}
