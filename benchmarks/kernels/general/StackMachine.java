import java.util.ArrayList;
import java.util.List;

/** A bytecode interpreter: one loop around a switch on an enum, with its stack in fields. */
public class StackMachine implements Kernel {
    enum Op { PUSH, LOAD, STORE, ADD, MUL, DIV, AND, LESS, JUMP, UNLESS, HALT }

    record Instruction(Op op, int operand) {}

    /** Sums the lengths of Collatz sequences. Variable 0 is the start, 1 the current term and 2 the sum. */
    private static final String SOURCE = """
        LOAD 0, PUSH 3000, LESS 0, UNLESS 38, LOAD 0, PUSH 1, ADD 0, STORE 0, LOAD 0, STORE 1,
        PUSH 1, LOAD 1, LESS 0, UNLESS 0, LOAD 2, PUSH 1, ADD 0, STORE 2,
        LOAD 1, PUSH 1, AND 0, UNLESS 29,
        LOAD 1, PUSH 3, MUL 0, PUSH 1, ADD 0, STORE 1, JUMP 10,
        LOAD 1, PUSH 2, DIV 0, STORE 1, LOAD 2, PUSH 16777215, AND 0, STORE 2, JUMP 10,
        LOAD 2, HALT 0""";

    private final List<Instruction> code = new ArrayList<>();
    private final long[] stack = new long[16];
    private int depth;

    public StackMachine() {
        for (String text : SOURCE.split(",\\s*")) {
            String[] words = text.split(" ");
            code.add(new Instruction(Op.valueOf(words[0]), Integer.parseInt(words[1])));
        }
    }

    private void push(long value) { stack[depth++] = value; }

    private long pop() { return stack[--depth]; }

    public long round() {
        long[] variables = new long[3];
        for (int next = 0; ; ) {
            Instruction instruction = code.get(next++);
            switch (instruction.op()) {
                case PUSH -> push(instruction.operand());
                case LOAD -> push(variables[instruction.operand()]);
                case STORE -> variables[instruction.operand()] = pop();
                case ADD -> push(pop() + pop());
                case MUL -> push(pop() * pop());
                case AND -> push(pop() & pop());
                case LESS -> push(pop() > pop() ? 1 : 0);
                case JUMP -> next = instruction.operand();
                case UNLESS -> next = pop() == 0 ? instruction.operand() : next;
                case DIV -> {
                    long divisor = pop();
                    push(pop() / divisor);
                }
                case HALT -> {
                    return pop();
                }
            }
        }
    }
}
