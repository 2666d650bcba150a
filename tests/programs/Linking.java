import static java.lang.classfile.ClassFile.*;
import static java.lang.constant.ConstantDescs.*;

import java.lang.classfile.ClassBuilder;
import java.lang.classfile.ClassFile;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.attribute.PermittedSubclassesAttribute;
import java.lang.constant.ClassDesc;
import java.lang.constant.DynamicConstantDesc;
import java.lang.constant.MethodTypeDesc;
import java.lang.reflect.InvocationTargetException;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;

// Method selection, and the errors of loading and linking classes that no compiler would emit together.
public class Linking {
    static final MethodTypeDesc TEXT = MethodTypeDesc.of(CD_String);

    static class Loader extends ClassLoader {
        final Map<String, byte[]> files = new HashMap<>();
        final Map<String, ClassLoader> delegated = new HashMap<>();

        @Override protected Class<?> findClass(String name) throws ClassNotFoundException {
            if (delegated.containsKey(name)) return delegated.get(name).loadClass(name);
            byte[] bytes = files.get(name);
            if (bytes == null) throw new ClassNotFoundException(name);
            return defineClass(name, bytes, 0, bytes.length);
        }

        Loader add(String name, int flags, String superclass, Consumer<ClassBuilder> body, String... interfaces) {
            ClassDesc parent = superclass == null ? CD_Object : type(superclass);
            files.put(name, ClassFile.of().build(type(name), builder -> {
                builder.withFlags(flags).withSuperclass(parent);
                builder.withInterfaceSymbols(java.util.Arrays.stream(interfaces).map(Linking::type).toList());
                if ((flags & ACC_INTERFACE) == 0) {
                    builder.withMethodBody(INIT_NAME, MTD_void, ACC_PUBLIC,
                            code -> code.aload(0).invokespecial(parent, INIT_NAME, MTD_void).return_());
                }
                body.accept(builder);
            }));
            return this;
        }

        Loader type(String name, String superclass, Consumer<ClassBuilder> body, String... interfaces) {
            return add(name, ACC_PUBLIC | ACC_SUPER, superclass, body, interfaces);
        }

        Loader face(String name, Consumer<ClassBuilder> body, String... interfaces) {
            return add(name, ACC_PUBLIC | ACC_INTERFACE | ACC_ABSTRACT, null, body, interfaces);
        }

        static ClassDesc type(String name) { return Linking.type(name); }

        void run(String title, String main, Consumer<CodeBuilder> code) throws Exception {
            type(main, null, it -> it.withMethodBody("run", TEXT, ACC_PUBLIC | ACC_STATIC, code.andThen(CodeBuilder::areturn)));
            for (int attempt = 0; attempt < 2; attempt++) {
                Object outcome;
                try {
                    outcome = loadClass(main).getMethod("run").invoke(null);
                } catch (InvocationTargetException e) {
                    outcome = e.getCause().getClass();
                } catch (LinkageError e) {
                    outcome = e.getClass();
                }
                System.out.println(title + ": " + outcome);
            }
        }

        void call(String title, String receiver, String named, boolean isInterface) throws Exception {
            run(title, "p.Main" + files.size(), code -> {
                make(code, receiver);
                if (isInterface) code.invokeinterface(type(named), "m", TEXT); else code.invokevirtual(type(named), "m", TEXT);
            });
        }
    }

    static ClassDesc type(String name) { return ClassDesc.of(name); }

    static CodeBuilder make(CodeBuilder code, String name) {
        return code.new_(type(name)).dup().invokespecial(type(name), INIT_NAME, MTD_void);
    }

    static Consumer<ClassBuilder> m(int flags, String result) {
        return builder -> builder.withMethodBody("m", TEXT, flags, code -> code.ldc(result).areturn());
    }

    static final Consumer<ClassBuilder> EMPTY = builder -> {};
    static final Consumer<ClassBuilder> ABSTRACT = builder -> builder.withMethod("m", TEXT, ACC_PUBLIC | ACC_ABSTRACT, it -> {});

    static void selection() throws Exception {
        Loader loader = new Loader()
                .face("p.I", m(ACC_PUBLIC, "I")).face("p.J", m(ACC_PUBLIC, "J")).face("p.K", m(ACC_PUBLIC, "K"), "p.I")
                .face("p.Again", ABSTRACT, "p.I").face("p.Bare", ABSTRACT)
                .type("p.Both", null, EMPTY, "p.I", "p.J").type("p.Base", null, EMPTY, "p.I")
                .type("p.Specific", "p.Base", EMPTY, "p.K").type("p.Lost", "p.Base", EMPTY, "p.Again")
                .type("p.Mixed", null, EMPTY, "p.Bare", "p.J").type("p.Shy", null, m(0, "Shy"), "p.Bare")
                .type("p.Own", "p.Base", m(ACC_PUBLIC, "Own"));
        for (String receiver : new String[] {"p.Base", "p.Specific", "p.Lost", "p.Own"}) {
            loader.call(receiver + " as I", receiver, "p.I", true);
            loader.call(receiver + " as Base", receiver, "p.Base", false);
        }
        loader.call("conflict", "p.Both", "p.Both", false);
        loader.call("abstract and default", "p.Mixed", "p.Bare", true);
        loader.call("not public", "p.Shy", "p.Bare", true);

        Loader packages = new Loader().type("p.A", null, m(0, "A")).type("q.B", "p.A", m(0, "B"))
                .type("p.C", "q.B", m(0, "C")).type("p.Open", "p.A", m(ACC_PUBLIC, "Open")).type("q.D", "p.Open", m(ACC_PUBLIC, "D"));
        for (String receiver : new String[] {"q.B", "p.C", "q.D"}) packages.call("package " + receiver, receiver, "p.A", false);
    }

    static void hierarchy() throws Exception {
        Loader loader = new Loader()
                .type("Cycle", "Around", EMPTY).type("Around", "Cycle", EMPTY)
                .add("Last", ACC_PUBLIC | ACC_FINAL, null, EMPTY).type("AfterLast", "Last", EMPTY)
                .type("Fixed", null, m(ACC_PUBLIC | ACC_FINAL, "")).type("Unfixed", "Fixed", m(ACC_PUBLIC, ""))
                .face("Face", EMPTY).type("ExtendsFace", "Face", EMPTY).type("ImplementsClass", null, EMPTY, "Fixed")
                .type("Sealed", null, it -> it.with(PermittedSubclassesAttribute.ofSymbols(type("Permitted"))))
                .type("Permitted", "Sealed", EMPTY).type("Intruder", "Sealed", EMPTY)
                .add("p.Inner", 0, null, EMPTY).type("Outsider", "p.Inner", EMPTY).type("Orphan", "Absent", EMPTY);
        loader.files.put("Alias", loader.files.get("Last"));
        for (String name : "Cycle AfterLast Unfixed ExtendsFace ImplementsClass Permitted Intruder Outsider Orphan Alias".split(" ")) {
            try {
                System.out.println(loader.loadClass(name));
            } catch (LinkageError e) {
                System.out.println(e.toString().replaceAll(" \\(.* is in .*| \\(.* are in .*", ""));
            }
        }
    }

    static void constraints() throws Exception {
        MethodTypeDesc takes = MethodTypeDesc.of(CD_String, type("Shared"));
        for (int early = 0; early < 4; early++) {
            Loader library = new Loader().type("Shared", null, EMPTY).type("Library", null, it -> it.withMethodBody("take", takes,
                    ACC_PUBLIC | ACC_STATIC, code -> make(code, "Shared").pop().ldc("taken").areturn()));
            Loader client = new Loader().type("Shared", null, EMPTY);
            client.delegated.put("Library", library);
            if ((early & 1) != 0) library.loadClass("Shared");
            if ((early & 2) != 0) client.loadClass("Shared");
            client.run("constraint " + early, "Client", code -> {
                code.aconst_null().invokestatic(type("Library"), "take", takes);
                make(code, "Shared").pop();
            });
        }
    }

    static void dynamicConstants() throws Exception {
        var parse = java.lang.constant.MethodHandleDesc.ofMethod(java.lang.constant.DirectMethodHandleDesc.Kind.STATIC,
                CD_Long, "parseLong", MethodTypeDesc.of(CD_long, CD_String));
        for (String text : new String[] {"12345678901", "not a number"}) {
            new Loader().run("constant " + text, "Main", code -> code
                    .ldc(DynamicConstantDesc.ofNamed(BSM_INVOKE, "number", CD_long, parse, text))
                    .invokestatic(CD_String, "valueOf", MethodTypeDesc.of(CD_String, CD_long)));
        }
        new Loader().run("null constant", "Main", code -> code.ldc(DynamicConstantDesc.ofNamed(BSM_NULL_CONSTANT, "_", CD_String)));
    }

    static class A {} static class B extends A {} static class C extends B {} static class D extends C {}
    static class E extends D {} static class F extends E {} static class G extends F implements Runnable { public void run() {} }
    static class H extends G {} static class I extends H {} static class J extends H {}

    static void subtypes() {
        Class<?>[] elements = {Object.class, A.class, F.class, G.class, H.class, I.class, J.class, Runnable.class, Cloneable.class, int.class};
        var types = new java.util.ArrayList<Class<?>>();
        for (Class<?> it : elements) java.util.Collections.addAll(types, it, it.arrayType(), it.arrayType().arrayType());
        for (Class<?> target : types) {
            StringBuilder row = new StringBuilder();
            for (Class<?> source : types) row.append(target.isAssignableFrom(source) ? '#' : '.');
            System.out.println(row + " " + target.getSimpleName());
        }
    }

    public static void main(String[] args) throws Exception {
        selection();
        hierarchy();
        constraints();
        dynamicConstants();
        subtypes();
    }
}
