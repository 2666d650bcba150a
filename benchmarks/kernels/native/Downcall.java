import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;

/** A million calls of a C function through a method handle. */
public class Downcall implements Kernel {
    static {
        System.loadLibrary("calls");
    }

    private static final MethodHandle ADD = Linker.nativeLinker()
            .downcallHandle(SymbolLookup.loaderLookup().findOrThrow("add"), FunctionDescriptor.of(JAVA_INT, JAVA_INT, JAVA_INT));

    public long round() throws Throwable {
        int sum = 0;
        for (int i = 0; i < 1_000_000; i++) sum = (int) ADD.invokeExact(sum, i);
        return sum;
    }
}
