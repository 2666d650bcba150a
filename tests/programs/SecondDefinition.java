// flags: --add-opens=java.base/java.lang=ALL-UNNAMED --add-opens=java.base/java.security=ALL-UNNAMED

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.security.CodeSource;
import java.security.SecureClassLoader;

/** Defining a class again fails, even with the very bytes and code source that its loader used. */
public class SecondDefinition {
    static class Once {}

    public static void main(String[] args) throws Exception {
        byte[] bytes = Once.class.getResourceAsStream("SecondDefinition$Once.class").readAllBytes();
        CodeSource source = Once.class.getProtectionDomain().getCodeSource();
        Method define = SecureClassLoader.class.getDeclaredMethod(
                "defineClass", String.class, byte[].class, int.class, int.class, CodeSource.class);
        define.setAccessible(true);
        try {
            System.out.println(define.invoke(Once.class.getClassLoader(), Once.class.getName(), bytes, 0, bytes.length, source));
        } catch (InvocationTargetException failure) {
            System.out.println(failure.getCause());
        }
    }
}
