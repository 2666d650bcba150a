// invokespecial selects among instance methods only, so a static namesake in between does not count (JVMS 6.5).
import static java.lang.classfile.ClassFile.*;
import static java.lang.constant.ConstantDescs.*;

import java.lang.classfile.ClassFile;
import java.lang.classfile.CodeBuilder;
import java.lang.constant.*;
import java.lang.invoke.MethodHandles;
import java.util.function.Consumer;

public class SuperCallPastStatic {
    static final MethodTypeDesc TYPE = MethodTypeDesc.of(CD_int);

    public int value() {
        return 1;
    }

    static Class<?> define(String name, Class<?> parent, int flags, Consumer<CodeBuilder> value) throws Exception {
        ClassDesc above = ClassDesc.of(parent.getName());
        return MethodHandles.lookup().defineClass(ClassFile.of().build(ClassDesc.of(name), it -> it
            .withSuperclass(above)
            .withMethodBody(INIT_NAME, MTD_void, ACC_PUBLIC,
                code -> code.aload(0).invokespecial(above, INIT_NAME, MTD_void).return_())
            .withMethodBody("value", TYPE, flags, value)));
    }

    public static void main(String[] arguments) throws Exception {
        Class<?> middle = define("Middle", SuperCallPastStatic.class, ACC_PUBLIC | ACC_STATIC,
            code -> code.iconst_2().ireturn());
        Class<?> bottom = define("Bottom", middle, ACC_PUBLIC,
            code -> code.aload(0).invokespecial(ClassDesc.of("SuperCallPastStatic"), "value", TYPE).ineg().ireturn());
        System.out.println(((SuperCallPastStatic) bottom.getConstructor().newInstance()).value());
    }
}
