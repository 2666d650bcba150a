/** The same library after changes, of which most are incompatible. */
public class Library {
    public interface Unchanged { Object get(); }
    public interface GainsSupertype extends java.io.Serializable { Object get(); }
    public interface GainsDefault { Object NAME = Library.announce(); Object get(); default void other() {} }
    public abstract static class BecomesClass { public abstract Object get(); }
    public sealed interface BecomesSealed { Object get(); }
    public record Permitted(Object get) implements BecomesSealed {}
    public interface Throwing { void run() throws Thrown; }

    public static class Parent {}
    public static class Orphan {}
    public static class Declared extends Exception {}
    public static class Thrown extends Declared {}

    public static class Base { public static Object moved() { return "in the superclass"; } }
    public static class Moving extends Base {}

    static Object announce() { System.out.println("initialising"); return ""; }
    private static Object hidden() { return "private"; }
    public Object becomesVirtual() { return "virtual"; }
    public static Object adopt(Parent child) { return "adopted"; }
}
