import java.lang.reflect.Proxy;
import java.util.concurrent.Callable;
import java.util.function.Function;

/** Its own class file stays the same while the library changes. */
public class Client {
    static void attempt(Callable<Object> action) {
        try {
            System.out.println(action.call());
        } catch (Throwable thrown) {
            System.out.println(thrown.getClass() + " " + (thrown.getCause() == null ? "" : thrown.getCause().getClass()));
        }
    }

    static Object get(Library.Unchanged supplier) {
        return supplier.get();
    }

    public static void main(String[] args) {
        attempt(() -> get(() -> "unchanged"));
        attempt(() -> ((Library.GainsSupertype) () -> "").getClass().getDeclaredMethods().length);
        attempt(() -> ((Library.GainsDefault) () -> "default").get());
        attempt(() -> ((Library.BecomesClass) () -> "interface").get());
        attempt(() -> ((Library.BecomesSealed) () -> "open").get());
        attempt(() -> get(Library.Moving::moved));
        attempt(() -> get(Library::removed));
        attempt(() -> get(Library::hidden));
        attempt(() -> get(Library::becomesVirtual));
        attempt(() -> ((Function<Library.Orphan, Object>) Library::adopt).apply(new Library.Orphan()));
        attempt(() -> switch ((Object) new Library.Orphan()) {
            case Library.Parent parent -> "parent";
            default -> "other";
        });
        attempt(() -> {
            Class<?>[] interfaces = {Library.Throwing.class};
            ((Library.Throwing) Proxy.newProxyInstance(Client.class.getClassLoader(), interfaces, (proxy, method, given) -> {
                throw new Library.Declared();
            })).run();
            return "returned";
        });
    }
}
