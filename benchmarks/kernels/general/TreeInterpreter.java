import java.util.List;

/** A scripting language's tree of nodes, run by virtual calls on boxed values. */
public class TreeInterpreter implements Kernel {
    interface Node {
        Object run(Object[] frame);

        default long number(Object[] frame) { return (Long) run(frame); }
    }

    record Literal(Object value) implements Node {
        public Object run(Object[] frame) { return value; }
    }

    record Local(int slot) implements Node {
        public Object run(Object[] frame) { return frame[slot]; }
    }

    record Assign(Local target, Node value) implements Node {
        public Object run(Object[] frame) { return frame[target.slot()] = value.run(frame); }
    }

    record Add(Node left, Node right) implements Node {
        public Object run(Object[] frame) { return left.number(frame) + right.number(frame); }
    }

    record Remainder(Node left, Node right) implements Node {
        public Object run(Object[] frame) { return left.number(frame) % right.number(frame); }
    }

    record Less(Node left, Node right) implements Node {
        public Object run(Object[] frame) { return left.number(frame) < right.number(frame); }
    }

    record If(Node test, Node yes, Node no) implements Node {
        public Object run(Object[] frame) { return (Boolean) test.run(frame) ? yes.run(frame) : no.run(frame); }
    }

    record While(Node test, Node body) implements Node {
        public Object run(Object[] frame) {
            while ((Boolean) test.run(frame)) body.run(frame);
            return null;
        }
    }

    record Block(List<Node> statements) implements Node {
        public Object run(Object[] frame) {
            Object last = null;
            for (Node statement : statements) last = statement.run(frame);
            return last;
        }
    }

    static class Procedure {
        int slots;
        Node body;
    }

    record Call(Procedure callee, Node argument) implements Node {
        public Object run(Object[] frame) {
            Object[] inner = new Object[callee.slots];
            inner[0] = argument.run(frame);
            return callee.body.run(inner);
        }
    }

    private final Node program;

    public TreeInterpreter() {
        Local n = new Local(0), sum = new Local(1);
        Procedure fibonacci = new Procedure();
        fibonacci.slots = 1;
        fibonacci.body = new If(new Less(n, of(2)), n,
            new Add(new Call(fibonacci, new Add(n, of(-1))), new Call(fibonacci, new Add(n, of(-2)))));
        program = new Block(List.of(
            new Assign(n, of(0)),
            new Assign(sum, new Call(fibonacci, of(25))),
            new While(new Less(n, of(150_000)), new Block(List.of(
                new Assign(sum, new If(new Less(new Remainder(n, of(3)), of(1)), new Add(sum, n), new Remainder(sum, of(99_991)))),
                new Assign(n, new Add(n, of(1)))))),
            sum));
    }

    private static Node of(long value) { return new Literal(value); }

    public long round() { return program.number(new Object[2]); }
}
