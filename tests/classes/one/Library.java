package lib;

/** The first version of a library. Its other classes are loaded after this one has opened the package. */
public class Library {
    public static String value() {
        Value value = new Value();
        return value.text + value.name();
    }

    public static String derived() {
        return User.make().name();
    }

    public static String rare() {
        System.out.println("before the rare class");
        return new Rare().toString();
    }
}

class Value {
    String text = "first";

    String name() {
        return " one";
    }
}

class Base {
    String name() {
        return "base";
    }
}

class Derived extends Base {}

class User {
    static Base make() {
        return new Derived();
    }
}

class Rare {
    @Override
    public String toString() {
        return "rare";
    }
}
