import static java.lang.constant.ConstantDescs.*;

import java.lang.classfile.*;
import java.lang.constant.*;
import java.lang.invoke.*;
import java.util.*;

/**
 * Seeded random methods that shuffle the operand stack, overwrite locals whose old values are still on it, and branch,
 * loop and collect garbage with it full. Their inputs change late, so compiled code meets branches it has never seen.
 */
public class RandomBytecode {
    static final ClassDesc HOST = ClassDesc.of("RandomBytecode");
    static final TypeKind[] KINDS = {TypeKind.INT, TypeKind.LONG, TypeKind.REFERENCE};
    /** Two locals of each kind, then the loop counter. */
    static final int[][] LOCALS = {{0, 1}, {2, 4}, {6, 7}};
    static final int COUNTER = 8, METHODS = 60;

    static int boxed;
    static Object garbage;

    static Object box(int value) {
        garbage = new byte[200];
        if (++boxed % 20000 == 0) System.gc();
        return new int[] {value};
    }

    static int unbox(Object box) { return ((int[]) box)[0]; }

    final Random random;
    final CodeBuilder code;
    final List<TypeKind> stack = new ArrayList<>();

    RandomBytecode(int seed, CodeBuilder code) {
        this.random = new Random(seed);
        this.code = code;
    }

    TypeKind top() { return stack.getLast(); }

    int local(TypeKind kind) { return LOCALS[Arrays.asList(KINDS).indexOf(kind)][random.nextInt(2)]; }

    void push(TypeKind kind) {
        if (random.nextInt(3) > 0 || kind == TypeKind.REFERENCE) code.loadLocal(kind, local(kind));
        else if (kind == TypeKind.INT) code.loadConstant(random.nextInt() >> random.nextInt(32));
        else code.loadConstant(random.nextLong() >> random.nextInt(64));
        stack.add(kind);
    }

    void convert(TypeKind to) {
        TypeKind from = stack.removeLast();
        stack.add(to);
        if (from == to) return;
        if (from == TypeKind.LONG) code.l2i();
        if (from == TypeKind.REFERENCE) code.invokestatic(HOST, "unbox", MethodTypeDesc.of(CD_int, CD_Object));
        if (to == TypeKind.LONG) code.i2l();
        if (to == TypeKind.REFERENCE) code.invokestatic(HOST, "box", MethodTypeDesc.of(CD_Object, CD_int));
    }

    /** How many values below the top `skipped` fill exactly `slots`, or -1. */
    int values(int skipped, int slots) {
        int count = 0;
        for (int index = stack.size() - 1 - skipped; slots > 0 && index >= 0; index--, count++) slots -= stack.get(index).slotSize();
        return slots == 0 ? count : -1;
    }

    void duplicate() {
        int slots = 1 + random.nextInt(2), under = random.nextInt(3);
        int copied = values(0, slots), skipped = copied < 0 ? -1 : values(copied, under);
        if (skipped < 0) return;
        Opcode[][] opcodes = {{Opcode.DUP, Opcode.DUP_X1, Opcode.DUP_X2}, {Opcode.DUP2, Opcode.DUP2_X1, Opcode.DUP2_X2}};
        code.with(java.lang.classfile.instruction.StackInstruction.of(opcodes[slots - 1][under]));
        stack.addAll(stack.size() - copied - skipped, List.copyOf(stack.subList(stack.size() - copied, stack.size())));
    }

    void combine() {
        TypeKind left = stack.get(stack.size() - 2);
        if (left == TypeKind.REFERENCE) return;
        convert(left);
        if (left == TypeKind.INT) { if (random.nextBoolean()) code.isub(); else code.ixor(); }
        else { if (random.nextBoolean()) code.lsub(); else code.ladd(); }
        stack.removeLast();
    }

    /** Changes the top value and a local on only one of two paths. */
    void branch() {
        Label joined = code.newLabel();
        if (random.nextBoolean()) code.lload(local(TypeKind.LONG)).loadConstant(random.nextLong(3)).lcmp();
        else code.iload(local(TypeKind.INT));
        if (random.nextBoolean()) code.ifge(joined); else code.iflt(joined);
        TypeKind kind = top();
        code.storeLocal(stack.removeLast(), local(kind));
        push(kind);
        code.labelBinding(joined);
    }

    void loop() {
        Label done = code.newLabel();
        code.iconst_0().istore(COUNTER);
        Label header = code.newBoundLabel();
        code.iload(COUNTER).iconst_3().if_icmpge(done);
        branch();
        code.iinc(COUNTER, 1).goto_(header).labelBinding(done);
    }

    void step() {
        TypeKind kind = KINDS[random.nextInt(3)];
        switch (stack.size() < 2 ? 0 : stack.size() > 8 ? 2 : random.nextInt(12)) {
            case 0, 1 -> push(kind);
            case 2, 3 -> code.storeLocal(top(), local(stack.removeLast()));
            case 4, 5 -> duplicate();
            case 6 -> { if (values(0, 2) == 2) { code.swap(); stack.add(stack.remove(stack.size() - 2)); } }
            case 7 -> code.iinc(local(TypeKind.INT), random.nextInt(9) - 4);
            case 8 -> convert(kind);
            case 9, 10 -> combine();
            default -> { if (random.nextInt(4) == 0) loop(); else branch(); }
        }
    }

    void method() {
        for (int local : LOCALS[2]) code.iload(local - 6).invokestatic(HOST, "box", MethodTypeDesc.of(CD_Object, CD_int)).astore(local);
        for (int count = 0; count < 80; count++) step();
        for (int kind = 0; kind < 3; kind++) for (int local : LOCALS[kind]) { code.loadLocal(KINDS[kind], local); stack.add(KINDS[kind]); }
        code.lconst_0().lstore(2);
        while (!stack.isEmpty()) {
            convert(TypeKind.LONG);
            code.lload(2).loadConstant(31L).lmul().ladd().lstore(2);
            stack.removeLast();
        }
        code.lload(2).lreturn();
    }

    public static void main(String[] args) throws Throwable {
        MethodType type = MethodType.methodType(long.class, int.class, int.class, long.class, long.class);
        byte[] bytes = ClassFile.of().build(ClassDesc.of("Generated"), builder -> {
            for (int index = 0; index < METHODS; index++) {
                int seed = index;
                builder.withMethodBody("m" + seed, type.describeConstable().get(), ClassFile.ACC_STATIC, code -> new RandomBytecode(seed, code).method());
            }
        });
        Class<?> generated = MethodHandles.lookup().defineClass(bytes);
        for (int index = 0; index < METHODS; index++) {
            MethodHandle method = MethodHandles.lookup().findStatic(generated, "m" + index, type);
            long digest = 0;
            for (int round = 0; round < 2000; round++) {
                int sign = round < 1900 ? 1 : round % 2 * 2 - 1;
                digest = digest * 31 + (long) method.invokeExact(sign * (round + 50), round < 1950 ? 77 : -77, sign * 99L, (long) round);
            }
            System.out.println(index + " " + digest);
        }
    }
}
