import static java.lang.constant.ConstantDescs.*;

import java.lang.classfile.*;
import java.lang.classfile.instruction.DiscontinuedInstruction.*;
import java.lang.classfile.instruction.SwitchCase;
import java.lang.constant.*;
import java.lang.reflect.InvocationTargetException;
import java.util.List;
import java.util.function.Consumer;

/** Valid code that javac never emits: unnarrowed values, subroutines, odd control flow and unbalanced monitors. */
public class UnusualBytecode {
    static final ClassDesc SELF = ClassDesc.of("Generated");

    /** Runs `static RESULT run(Object a, Object b)` in a class that has a field `value` of the result's type. */
    static void run(String name, ClassDesc result, Consumer<CodeBuilder> body) throws Exception {
        byte[] bytes = ClassFile.of(ClassFile.StackMapsOption.DROP_STACK_MAPS).build(SELF, type -> type
            .withVersion(49, 0).withFlags(ClassFile.ACC_PUBLIC).withField("value", result, ClassFile.ACC_STATIC)
            .withMethodBody("run", MethodTypeDesc.of(result, CD_Object, CD_Object), ClassFile.ACC_PUBLIC | ClassFile.ACC_STATIC, body));
        Class<?> type = new ClassLoader() { Class<?> define() { return defineClass(null, bytes, 0, bytes.length); } }.define();
        Object a = new Object(), b = new Object(), outcome;
        try {
            outcome = type.getMethod("run", Object.class, Object.class).invoke(null, a, b);
        } catch (InvocationTargetException e) {
            outcome = e.getCause().getClass().getName();
        }
        if (outcome instanceof Character letter) outcome = (int) letter;
        System.out.println(name + ": " + outcome + (Thread.holdsLock(a) || Thread.holdsLock(b) ? ", still locked" : ""));
    }

    public static void main(String[] args) throws Exception {
        for (ClassDesc small : List.of(CD_boolean, CD_byte, CD_char, CD_short)) {
            run("return", small, c -> c.ldc(0x1fffe).ireturn());
            run("field", small, c -> c.ldc(0x1fffe).putstatic(SELF, "value", small).getstatic(SELF, "value", small).ireturn());
        }
        for (TypeKind kind : List.of(TypeKind.BOOLEAN, TypeKind.BYTE)) {
            run("element", CD_int, c -> c.iconst_1().newarray(kind).dup().iconst_0().sipush(0x183).bastore().iconst_0().baload().ireturn());
        }
        run("stored comparison", CD_int, c -> c.lconst_0().lconst_1().lcmp().istore(2).fconst_0().fconst_0().fdiv().fconst_1().fcmpg()
            .iload(2).isub().ireturn());
        run("wide locals", CD_long, c -> c.lconst_1().lstore(300).iconst_2().istore(5000).iinc(5000, -30000).lload(300).iload(5000).i2l().ladd().lreturn());
        run("subroutine", CD_int, c -> {
            Label twice = c.newLabel();
            c.iconst_3().istore(2).with(JsrInstruction.of(twice)).with(JsrInstruction.of(twice)).iload(2).ireturn();
            c.labelBinding(twice).astore(3).iload(2).iconst_2().imul().istore(2).with(RetInstruction.of(3));
        });
        run("loop by switch", CD_int, c -> {
            Label top = c.newLabel(), done = c.newLabel();
            c.iconst_0().labelBinding(top).iconst_1().iadd().dup().lookupswitch(top, List.of(SwitchCase.of(100000, done)));
            c.labelBinding(done).ireturn();
        });
        run("test at the bottom", CD_long, c -> {
            Label body = c.newLabel(), test = c.newLabel();
            c.lconst_0().iconst_0().istore(2).goto_(test).labelBinding(body).iload(2).i2l().ladd().iinc(2, 1);
            c.labelBinding(test).iload(2).ldc(100000).if_icmplt(body).lreturn();
        });
        run("not an implementation", CD_int, c -> c.aload(0).invokeinterface(CD_List, "size", MethodTypeDesc.of(CD_int)).ireturn());

        run("crossed monitors", CD_int, c -> c.aload(0).monitorenter().aload(1).monitorenter().aload(0).monitorexit().aload(1).monitorexit().iconst_1().ireturn());
        run("return while locked", CD_int, c -> c.aload(0).monitorenter().iconst_1().ireturn());
        run("throw while locked", CD_int, c -> c.aload(0).monitorenter().aconst_null().athrow());
        run("exit without entry", CD_int, c -> c.aload(0).monitorexit().iconst_1().ireturn());
        run("exit of another", CD_int, c -> c.aload(0).monitorenter().aload(1).monitorexit().iconst_1().ireturn());
        run("monitors in loops", CD_int, c -> {
            Label enter = c.newLabel(), exit = c.newLabel();
            c.iconst_0().istore(2).labelBinding(enter).aload(0).monitorenter().iinc(2, 1).iload(2).bipush(50).if_icmplt(enter);
            c.labelBinding(exit).aload(0).monitorexit().iinc(2, -1).iload(2).ifgt(exit).iconst_1().ireturn();
        });
    }
}
