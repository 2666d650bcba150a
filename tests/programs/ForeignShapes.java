// prints its C: source
import static java.lang.foreign.ValueLayout.*;

import java.lang.foreign.*;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;

/**
 * Calls C functions of random signatures. Each mixes every scalar that it gets into a hash, and makes its result from that.
 * Some are variadic, and some pass their arguments on to a callback.
 */
public class ForeignShapes {
    static final int FUNCTIONS = 240;
    static final List<ValueLayout> SCALARS =
            List.of(JAVA_BOOLEAN, JAVA_BYTE, JAVA_SHORT, JAVA_CHAR, JAVA_INT, JAVA_LONG, ADDRESS, JAVA_FLOAT, JAVA_DOUBLE);
    static final List<String> C_NAMES =
            List.of("_Bool", "int8_t", "int16_t", "uint16_t", "int32_t", "int64_t", "void *", "float", "double");
    /** What C's promotions leave of the scalars. */
    static final List<ValueLayout> PROMOTED = List.of(JAVA_INT, JAVA_LONG, ADDRESS, JAVA_DOUBLE);

    static final Random random = new Random(25);
    static final StringBuilder c = new StringBuilder("""
            #include <errno.h>
            #include <stdarg.h>
            #include <stdint.h>
            uint64_t hash;
            static int64_t mix(int64_t value) { return hash = (hash ^ hash >> 29) * 0x9e3779b97f4a7c15 + value; }
            """);
    static int structs;
    static long hash;

    /** A scalar within a value: how C reaches it, and its offset. */
    record Leaf(String path, long offset, ValueLayout layout) {}

    record Type(String name, MemoryLayout layout, List<Leaf> leaves) {}

    /** The parameters from `fixed` on are variadic. A `result` of null is void. */
    record Function(String name, Type result, List<Type> parameters, int fixed, boolean callsBack) {}

    static Type scalar(List<ValueLayout> choices) {
        ValueLayout layout = choices.get(random.nextInt(choices.size()));
        return new Type(C_NAMES.get(SCALARS.indexOf(layout)), layout, List.of(new Leaf("", 0, layout)));
    }

    /** Structs that hold only floats, or only doubles, have rules of their own. */
    static List<ValueLayout> someScalars() {
        return switch (random.nextInt(8)) {
            case 0 -> List.of(JAVA_FLOAT);
            case 1 -> List.of(JAVA_DOUBLE);
            case 2 -> SCALARS.subList(0, 7);
            default -> SCALARS;
        };
    }

    static Type struct(List<ValueLayout> scalars, boolean mayNest) {
        var members = new ArrayList<MemoryLayout>();
        var leaves = new ArrayList<Leaf>();
        var body = new StringBuilder();
        long size = 0, alignment = 1;
        for (int index = 0, count = random.nextInt(1, 5); index < count; index++) {
            Type type = mayNest && random.nextInt(8) == 0 ? struct(scalars, false) : scalar(scalars);
            int length = random.nextInt(8) == 0 ? random.nextInt(2, 4) : 1;
            size = pad(members, size, type.layout.byteAlignment());
            alignment = Math.max(alignment, type.layout.byteAlignment());
            members.add(length == 1 ? type.layout : MemoryLayout.sequenceLayout(length, type.layout));
            body.append(type.name + " m" + index + (length == 1 ? "; " : "[" + length + "]; "));
            for (int element = 0; element < length; element++, size += type.layout.byteSize()) {
                String path = ".m" + index + (length == 1 ? "" : "[" + element + "]");
                for (Leaf leaf : type.leaves) leaves.add(new Leaf(path + leaf.path, size + leaf.offset, leaf.layout));
            }
        }
        pad(members, size, alignment);
        String name = "S" + structs++;
        c.append("typedef struct { " + body + "} " + name + ";\n");
        return new Type(name, MemoryLayout.structLayout(members.toArray(MemoryLayout[]::new)), leaves);
    }

    static long pad(List<MemoryLayout> members, long size, long alignment) {
        long gap = -size & alignment - 1;
        if (gap > 0) members.add(MemoryLayout.paddingLayout(gap));
        return size + gap;
    }

    static Function function(int number) {
        boolean isVariadic = number % 4 == 1;
        int count = random.nextInt(6) == 0 ? random.nextInt(9, 20) : random.nextInt(isVariadic ? 1 : 0, 6);
        int fixed = isVariadic ? random.nextInt(1, Math.min(count, 3) + 1) : count;
        List<ValueLayout> scalars = someScalars();
        var parameters = new ArrayList<Type>();
        for (int index = 0; index < count; index++) {
            boolean isPromoted = isVariadic && index >= fixed - 1;
            parameters.add(random.nextInt(4) == 0 ? struct(someScalars(), true) : scalar(isPromoted ? PROMOTED : scalars));
        }
        Type result = random.nextInt(10) == 0 ? null : random.nextBoolean() ? struct(someScalars(), true) : scalar(SCALARS);
        var function = new Function("f" + number, result, parameters, fixed, number % 4 == 2);
        define(function);
        return function;
    }

    static void define(Function function) {
        String result = function.result == null ? "void" : function.result.name;
        List<String> declared = new ArrayList<>(), names = new ArrayList<>();
        var body = new StringBuilder();
        for (Type type : function.parameters) {
            String name = "p" + names.size();
            if (names.size() == function.fixed) body.append("va_list rest; va_start(rest, " + names.getLast() + ");\n");
            if (names.size() < function.fixed) declared.add(type.name + " " + name);
            else body.append(type.name + " " + name + " = va_arg(rest, " + type.name + ");\n");
            names.add(name);
            mixInC(body, name, type);
        }
        if (function.result != null) body.append(result + " r;\n");
        if (function.callsBack) {
            declared.add(result + " (*back)(" + (names.isEmpty() ? "void" : String.join(", ", declared)) + ")");
            body.append((function.result == null ? "" : "r = ") + "back(" + String.join(", ", names) + ");\n");
            if (function.result != null) mixInC(body, "r", function.result);
        }
        if (function.fixed < names.size()) {
            declared.add("...");
            body.append("va_end(rest);\n");
        }
        body.append("errno = hash % 100;\n");
        if (function.result != null) {
            for (Leaf leaf : function.result.leaves) {
                String cast = C_NAMES.get(SCALARS.indexOf(leaf.layout));
                String value = isFloat(leaf.layout) ? "(int16_t) mix(1) / 4.0" : cast.equals("_Bool") ? "mix(1) & 8" : "mix(1)";
                body.append("r" + leaf.path + " = (" + cast + ") (" + value + ");\n");
            }
            body.append("return r;\n");
        }
        c.append(result + " " + function.name + "(" + String.join(", ", declared) + ") {\n" + body + "}\n");
    }

    static void mixInC(StringBuilder body, String name, Type type) {
        for (Leaf leaf : type.leaves) body.append("mix((int64_t) (" + name + leaf.path + (isFloat(leaf.layout) ? " * 4));\n" : "));\n"));
    }

    static boolean isFloat(ValueLayout layout) { return layout == JAVA_FLOAT || layout == JAVA_DOUBLE; }

    static Object make(Type type, Arena arena) {
        MemorySegment memory = arena.allocate(type.layout);
        for (Leaf leaf : type.leaves) {
            long bits = random.nextLong();
            switch (leaf.layout) {
                case OfBoolean it -> memory.set(it, leaf.offset, bits < 0);
                case OfFloat it -> memory.set(it, leaf.offset, (short) bits / 4f);
                case OfDouble it -> memory.set(it, leaf.offset, (int) bits / 4.0);
                default -> MemorySegment.copy(MemorySegment.ofArray(new long[] {bits}), 0, memory, leaf.offset, leaf.layout.byteSize());
            }
        }
        return type.layout instanceof ValueLayout scalar ? read(memory, 0, scalar) : memory;
    }

    static Object read(MemorySegment memory, long offset, ValueLayout layout) { return layout.varHandle().get(memory, offset); }

    static void mix(Type type, Object value) {
        for (Leaf leaf : type.leaves) {
            Object scalar = type.layout instanceof ValueLayout ? value : read((MemorySegment) value, leaf.offset, leaf.layout);
            hash = hash * 31 + (scalar instanceof MemorySegment pointer ? pointer.address() : scalar.hashCode());
        }
    }

    static Object callBack(Function function, Arena arena, Object[] arguments) {
        for (int index = 0; index < arguments.length; index++) mix(function.parameters.get(index), arguments[index]);
        return function.result == null ? null : make(function.result, arena);
    }

    static void call(Function function, Arena arena, boolean capturesErrno, boolean isCritical) throws Throwable {
        Linker linker = Linker.nativeLinker();
        MemoryLayout[] layouts = function.parameters.stream().map(Type::layout).toArray(MemoryLayout[]::new);
        var descriptor = function.result == null ? FunctionDescriptor.ofVoid(layouts) : FunctionDescriptor.of(function.result.layout, layouts);
        var options = new ArrayList<Linker.Option>();
        var arguments = new ArrayList<Object>();
        MemorySegment errno = arena.allocate(Linker.Option.captureStateLayout());
        if (function.result != null && function.result.layout instanceof GroupLayout) arguments.add(arena);
        if (capturesErrno) {
            options.add(Linker.Option.captureCallState("errno"));
            arguments.add(errno);
        }
        if (isCritical) options.add(Linker.Option.critical(random.nextBoolean()));
        if (function.fixed < layouts.length) options.add(Linker.Option.firstVariadicArg(function.fixed));
        for (Type type : function.parameters) arguments.add(make(type, arena));
        if (function.callsBack) {
            MethodType type = MethodType.methodType(Object.class, Function.class, Arena.class, Object[].class);
            MethodHandle target = MethodHandles.lookup().findStatic(ForeignShapes.class, "callBack", type).bindTo(function).bindTo(arena);
            target = target.asCollector(Object[].class, layouts.length).asType(descriptor.toMethodType());
            arguments.add(linker.upcallStub(target, descriptor, arena));
            descriptor = descriptor.appendArgumentLayouts(ADDRESS);
        }
        MemorySegment address = SymbolLookup.loaderLookup().findOrThrow(function.name);
        Object result = linker.downcallHandle(address, descriptor, options.toArray(Linker.Option[]::new)).invokeWithArguments(arguments);
        if (function.result != null) mix(function.result, result);
        long seenInC = SymbolLookup.loaderLookup().findOrThrow("hash").reinterpret(8).get(JAVA_LONG, 0);
        System.out.println(function.name + " " + seenInC + " " + hash + " " + errno.get(JAVA_INT, 0));
    }

    public static void main(String[] args) throws Throwable {
        var functions = new ArrayList<Function>();
        while (functions.size() < FUNCTIONS) functions.add(function(functions.size()));
        if (args.length > 0) {
            System.out.print(c);
            return;
        }
        System.loadLibrary("ForeignShapes");
        for (Function function : functions) {
            try (Arena arena = Arena.ofConfined()) {
                call(function, arena, random.nextInt(4) == 0, !function.callsBack && random.nextInt(4) == 0);
            }
        }
    }
}
