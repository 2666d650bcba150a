// The libraries built on reflection: annotations, dynamic proxies and serialisation.
import java.io.*;
import java.lang.annotation.*;
import java.lang.reflect.*;
import java.util.*;
import java.util.function.IntUnaryOperator;

@AnnotationsAndProxies.Values(number = 1L << 40, text = "é\0\uD83D\uDE00", type = int[].class)
public class AnnotationsAndProxies {
    @Retention(RetentionPolicy.RUNTIME)
    @Inherited
    @interface Values {
        long number() default -1;
        float ratio() default 0.5f;
        double[] weights() default {1e300, Double.NaN};
        char letter() default 'x';
        String text() default "";
        Class<?> type() default void.class;
        Thread.State state() default Thread.State.NEW;
        Use nested() default @Use(7);
    }

    @Retention(RetentionPolicy.RUNTIME)
    @Target(ElementType.TYPE_USE)
    @interface Use {
        int value();
    }

    static class Child extends @Use(1) AnnotationsAndProxies {
        @Values(letter = 'f') List<@Use(2) String> field;

        @Values(letter = 'c') Child(int plain, @Values(letter = 'p') @Use(3) String marked) {}

        @Values(letter = 'm') @Use(4) int method(@Values(letter = 'q') long marked) throws @Use(5) Exception {
            return 0;
        }
    }

    record Point(@Values(letter = 'r') @Use(6) int x, String name) implements Serializable {}

    /** The order of an annotation's own text follows that of its methods, which is not specified. */
    static void print(Annotation... annotations) {
        for (Annotation annotation : annotations) {
            System.out.println(!(annotation instanceof Values it) ? annotation : List.of(it.number(), it.ratio(),
                Arrays.toString(it.weights()), it.letter(), it.text().chars().sum(), it.type(), it.state(), it.nested()));
        }
    }

    static void annotations() throws Exception {
        Field field = Child.class.getDeclaredField("field");
        Method method = Child.class.getDeclaredMethod("method", long.class);
        Constructor<?> constructor = Child.class.getDeclaredConstructors()[0];
        RecordComponent component = Point.class.getRecordComponents()[0];
        for (AnnotatedElement element : List.of(Child.class, field, method, constructor, component,
                method.getParameters()[0], constructor.getParameters()[1], Child.class.getAnnotatedSuperclass(),
                method.getAnnotatedReturnType(), method.getAnnotatedExceptionTypes()[0],
                constructor.getAnnotatedParameterTypes()[1], component.getAnnotatedType())) {
            print(element.getAnnotations());
        }
        System.out.println(field.getAnnotatedType());
    }

    interface Greeter {
        String greet(String name, double loudness);
        void fail() throws IOException;
        default String twice() { return greet("a", 1) + greet("b", 2); }
    }

    static void proxies() {
        InvocationHandler handler = (proxy, method, arguments) -> {
            if (method.isDefault()) return InvocationHandler.invokeDefault(proxy, method, arguments);
            return switch (method.getName()) {
                case "greet" -> Arrays.toString(arguments);
                case "applyAsInt" -> (int) arguments[0] + 1;
                default -> throw new InterruptedException(method.getName());
            };
        };
        Class<?>[] interfaces = {Greeter.class, IntUnaryOperator.class};
        Greeter greeter = (Greeter) Proxy.newProxyInstance(Greeter.class.getClassLoader(), interfaces, handler);
        int total = 0;
        for (int i = 0; i < 20_000; i++) total = ((IntUnaryOperator) greeter).applyAsInt(total);
        System.out.println(greeter.twice() + total + Proxy.isProxyClass(greeter.getClass()));
        try {
            greeter.fail();
        } catch (IOException | UndeclaredThrowableException thrown) {
            System.out.println(thrown.getClass() + " " + thrown.getCause());
        }
    }

    static class Base {
        int fromConstructor = 5;
    }

    static class Node extends Base implements Serializable {
        static final List<String> LOG = new ArrayList<>();
        final Object payload;
        transient int lost = 9;
        Node next = this;

        Node(Object payload) {
            this.payload = payload;
            fromConstructor = 6;
        }

        private void readObject(ObjectInputStream in) throws Exception {
            in.defaultReadObject();
            LOG.add("read");
        }
    }

    static Object copy(Object object) throws Exception {
        var bytes = new ByteArrayOutputStream();
        try (var out = new ObjectOutputStream(bytes)) {
            out.writeObject(object);
        }
        return new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject();
    }

    static void serialisation() throws Exception {
        Node node = (Node) copy(new Node(Map.of(Thread.State.NEW, List.of(new Point(1, "p"), int.class))));
        System.out.println(List.of(node.payload, node.lost, node.fromConstructor, node.next == node, Node.LOG));
        for (Class<?> type : List.of(Node.class, Point.class, int[][].class, Node[].class)) {
            System.out.println(ObjectStreamClass.lookup(type).getSerialVersionUID());
        }
        int step = 3;
        System.out.println(((IntUnaryOperator) copy((IntUnaryOperator & Serializable) it -> it + step)).applyAsInt(1));
        System.out.println(Arrays.toString(((Throwable) copy(new Error())).getStackTrace()));
        print((Annotation) copy(Child.class.getAnnotation(Values.class)));
    }

    public static void main(String[] arguments) throws Exception {
        annotations();
        proxies();
        serialisation();
    }
}
