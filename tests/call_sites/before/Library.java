/** What `Client` is compiled against. */
public class Library {
    public interface Unchanged { Object get(); }
    public interface GainsSupertype { Object get(); }
    public interface GainsDefault { Object NAME = Library.announce(); Object get(); }
    public interface BecomesClass { Object get(); }
    public interface BecomesSealed { Object get(); }
    public interface Throwing { void run() throws Declared; }

    public static class Parent {}
    public static class Orphan extends Parent {}
    public static class Declared extends Exception {}
    public static class Thrown extends Declared {}

    public static class Base {}
    public static class Moving extends Base { public static Object moved() { return "in the subclass"; } }

    static Object announce() { System.out.println("initialising"); return ""; }
    public static Object removed() { return "present"; }
    public static Object hidden() { return "public"; }
    public static Object becomesVirtual() { return "static"; }
    public static Object adopt(Parent child) { return "adopted"; }
}
