import jdk.internal.misc.Unsafe;

/** Reads and writes the same fields by name and by offset. */
public class RawFields {
    static class Base { int count; long wide; }
    static class Derived extends Base { Object next; }

    static final Unsafe UNSAFE = Unsafe.getUnsafe();
    static final long COUNT = UNSAFE.objectFieldOffset(Base.class, "count");
    static final long WIDE = UNSAFE.objectFieldOffset(Base.class, "wide");
    static final long NEXT = UNSAFE.objectFieldOffset(Derived.class, "next");
    static final Object NAME = "first";
    static final long NAME_OFFSET = staticOffset("NAME");

    static long staticOffset(String name) {
        try {
            return UNSAFE.staticFieldOffset(RawFields.class.getDeclaredField(name));
        } catch (NoSuchFieldException e) {
            throw new AssertionError(e);
        }
    }

    static int mixed(Derived object, Base alias) {
        object.count = 1;
        UNSAFE.putInt(alias, COUNT, UNSAFE.getInt(object, COUNT) + 1);
        int two = object.count;
        alias.count = 1;
        UNSAFE.putReference(object, NEXT, alias);
        return two * 10 + UNSAFE.getInt(object.next, COUNT);
    }

    static long partOfField(Base object) {
        object.wide = 0;
        UNSAFE.putByte(object, WIDE, (byte) 7);
        return object.wide;
    }

    static Object constant() { return NAME; }

    static Object constantByOffset() { return UNSAFE.getReference(RawFields.class, NAME_OFFSET); }

    public static void main(String[] args) {
        Derived object = new Derived();
        for (int i = 0; i < 20_000; i++) {
            mixed(object, object);
            partOfField(object);
            constant();
            constantByOffset();
        }
        System.out.println("mixed " + mixed(object, object));
        System.out.println("part of a field " + partOfField(object));
        // Code that has folded the field does not see this.
        UNSAFE.putReference(RawFields.class, NAME_OFFSET, "second");
        System.out.println("constant " + constant() + ", by offset " + constantByOffset());
    }
}
