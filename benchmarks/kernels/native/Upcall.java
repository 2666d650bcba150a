import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.lang.foreign.*;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;

/** A million calls of a Java method from C. */
public class Upcall implements Kernel {
    private final MethodHandle fold;

    public Upcall() throws ReflectiveOperationException {
        System.loadLibrary("calls");
        Linker linker = Linker.nativeLinker();
        var binary = FunctionDescriptor.of(JAVA_INT, JAVA_INT, JAVA_INT);
        MethodHandle sum = MethodHandles.lookup().findStatic(Integer.class, "sum", binary.toMethodType());
        MemorySegment function = SymbolLookup.loaderLookup().findOrThrow("fold");
        fold = linker.downcallHandle(function, FunctionDescriptor.of(JAVA_INT, ADDRESS, JAVA_INT))
                .bindTo(linker.upcallStub(sum, binary, Arena.global()));
    }

    public long round() throws Throwable { return (int) fold.invokeExact(1_000_000); }
}
