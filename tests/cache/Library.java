/** What `Ledger` depends on. The tests edit this text. */
public class Library {
    static final int LIMIT = Integer.parseInt("41");

    public static int fee(int amount) {
        return amount * 11 + 100;
    }

    static String name() {
        return "first";
    }
}

class Base {
    int opened;
    // More members.

    int weight() {
        return 21;
    }
}

class Account extends Base {
    int balance = 9;
}
// More classes.
