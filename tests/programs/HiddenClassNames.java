// A hidden class has the name that it is given, and no descriptor can refer to it.
import java.io.InputStream;
import java.lang.invoke.*;
import java.lang.invoke.MethodHandles.Lookup;

public class HiddenClassNames {
    static class Escaping {
        static void take(Escaping other) {}
        void escape() { take(this); }
    }

    static class Contained implements Runnable {
        int runs;
        public void run() { System.out.println(++runs + " " + (this instanceof Contained) + Contained.class.isHidden()); }
    }

    static Class<?> hide(String name) throws Exception {
        try (InputStream in = HiddenClassNames.class.getResourceAsStream("HiddenClassNames$" + name + ".class")) {
            return MethodHandles.lookup().defineHiddenClass(in.readAllBytes(), true).lookupClass();
        }
    }

    public static void main(String[] arguments) throws Throwable {
        ((Runnable) hide("Contained").getDeclaredConstructor().newInstance()).run();
        try {
            System.out.println(hide("Escaping").isHidden());
        } catch (VerifyError refused) {
            System.out.println("refused");
        }
        // A handle calls a caller-sensitive method from a class that is made from one template for every caller.
        MethodType type = MethodType.methodType(void.class, boolean.class);
        Lookup lookup = MethodHandles.lookup();
        try {
            lookup.findVirtual(java.lang.reflect.Field.class, "setAccessible", type)
                .invoke(String.class.getDeclaredField("value"), true);
        } catch (RuntimeException refused) {
            System.out.println(refused.getClass());
        }
        var field = Contained.class.getDeclaredField("runs");
        MethodHandle get = lookup.findVirtual(field.getClass(), "get", MethodType.methodType(Object.class, Object.class));
        System.out.println(get.invoke(field, new Contained()));
        try {
            get.invoke(String.class.getDeclaredField("value"), "text");
        } catch (IllegalAccessException refused) {
            System.out.println(refused.getMessage().replaceAll("0x\\p{XDigit}+", ""));
        }
    }
}
