package lib;

/** Its field and its method are in other places than in the first version. */
class Value {
    Object before = new int[1];
    String text = "second";

    int other() {
        return 0;
    }

    String name() {
        return " two";
    }
}

/** It no longer extends Base, so User is invalid. */
class Derived {}
