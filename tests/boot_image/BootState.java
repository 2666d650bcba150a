import java.lang.module.Configuration;
import java.lang.module.ModuleDescriptor;
import java.lang.module.ModuleDescriptor.Requires;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.file.spi.FileSystemProvider;
import java.util.*;
import java.util.spi.ToolProvider;
import java.util.stream.IntStream;

/** Prints what a program can see of the boot, and throws if an identity is broken. */
public class BootState {
    public static void main(String[] arguments) throws Exception {
        if (arguments.length != 0) {
            System.out.println(new Object().hashCode());
            System.out.println(Set.of(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16));
            return;
        }
        for (int round = 0; round < 2; round++) {
            boxes();
            emptyThings();
            loaders();
            ModuleLayer.boot().modules().forEach(BootState::module);
            System.gc();
        }
        describeLayer();
        describeRun();
        constants();
    }

    static void same(Object one, Object other) {
        if (one != other) throw new AssertionError(one + " is not " + other);
    }

    static void check(boolean condition, Object subject) {
        if (!condition) throw new AssertionError(subject);
    }

    static void boxes() {
        for (int value = -128; value < 128; value++) {
            same(Integer.valueOf(value), Integer.valueOf(value));
            same(Long.valueOf(value), Long.valueOf(value));
            same(Short.valueOf((short) value), Short.valueOf((short) value));
            same(Byte.valueOf((byte) value), Byte.valueOf((byte) value));
            same(Character.valueOf((char) (value & 127)), Character.valueOf((char) (value & 127)));
            check(Integer.valueOf(value).intValue() == value, value);
        }
        System.out.println("1000 is cached: " + (Integer.valueOf(1000) == Integer.valueOf(1000)));
    }

    static void emptyThings() {
        ModuleDescriptor base = Object.class.getModule().getDescriptor();
        same(base.requires(), Set.of());
        same(ModuleLayer.empty().parents(), List.of());
        same(Map.of(), Map.copyOf(new HashMap<>()));
        same(ModuleLayer.boot().parents().getFirst(), ModuleLayer.empty());
        same(ModuleLayer.boot().configuration().parents().getFirst(), Configuration.empty());
        same(ModuleLayer.empty().configuration(), Configuration.empty());
        var set = new HashSet<>(List.of("only"));
        check(set.remove("only") && set.isEmpty(), set);
    }

    static void loaders() {
        ClassLoader application = ClassLoader.getSystemClassLoader();
        same(BootState.class.getClassLoader(), application);
        same(application.getParent(), ClassLoader.getPlatformClassLoader());
        same(application.getUnnamedModule(), BootState.class.getModule());
        same(application.getName(), "app");
        same(int[].class.getModule(), ModuleLayer.boot().findModule("java.base").get());
        same(Object.class.getModule().getName(), "java.base");
        synchronized (application) {
            check(Thread.holdsLock(application), application);
        }
    }

    static void module(Module module) {
        ModuleLayer layer = module.getLayer();
        same(layer, ModuleLayer.boot());
        check(layer.modules().contains(module), module);
        same(module.getName(), new String(module.getName()).intern());
        for (Requires requires : module.getDescriptor().requires()) {
            requires.modifiers().forEach(modifier -> same(modifier, Requires.Modifier.valueOf(modifier.name())));
            requires.modifiers().forEach(modifier -> check(requires.modifiers().contains(modifier), requires));
            layer.findModule(requires.name()).ifPresent(other -> check(module.canRead(other), requires));
        }
        var resolved = layer.configuration().findModule(module.getName()).get();
        check(resolved.reads().size() >= (module == Object.class.getModule() ? 0 : 1), resolved);
    }

    static void describeLayer() throws Exception {
        Module own = BootState.class.getModule();
        var modules = new ArrayList<>(ModuleLayer.boot().modules());
        modules.sort(Comparator.comparing(Module::getName));
        for (Module module : modules) {
            var open = new TreeSet<String>();
            var exported = new TreeSet<String>();
            for (String name : module.getPackages()) {
                if (module.isOpen(name, own)) open.add(name);
                if (module.isExported(name, own)) exported.add(name);
            }
            ClassLoader loader = module.getClassLoader();
            System.out.println(List.of(module.getDescriptor().toNameAndVersion(), loader == null ? "" : loader.getName(),
                module.isNativeAccessEnabled(), module.canRead(own), modules.stream().filter(module::canRead).count(),
                exported.hashCode(), open));
        }
        System.out.println(ServiceLoader.load(ToolProvider.class).stream().map(it -> it.type().getName()).sorted().toList());
        System.out.println(FileSystemProvider.installedProviders().stream().map(it -> it.getScheme()).sorted().toList());
        try {
            // The VM checks this access against its own tables.
            System.out.println(jdk.internal.misc.VM.isBooted());
        } catch (IllegalAccessError refused) {
            System.out.println("not exported");
        }
        if (ModuleLayer.boot().findModule("java.sql").isPresent()) {
            System.out.println(java.sql.Date.valueOf("2020-02-03") + " " + java.sql.Date.class.getModule());
        }
    }

    static void constants() throws Exception {
        same(BigDecimal.ONE.unscaledValue(), BigInteger.ONE);
        same(BigDecimal.ZERO.unscaledValue(), BigInteger.ZERO);
        same(BigDecimal.valueOf(10), BigDecimal.TEN);
        System.out.println(new BigDecimal("1e40").setScale(300).stripTrailingZeros() + " " + Math.PI / 1e200);
        System.out.println(IntStream.range(0, 0x3000).mapToLong(it -> it * Character.getType(it) ^ Character.toUpperCase(it)).sum());
        for (String tag : List.of("en-GB", "es-MX", "nb", "pt-AO", "tl")) {
            System.out.println(String.format(Locale.forLanguageTag(tag), "%,.2f", 12345.678));
        }
        TimeZone zone = TimeZone.getTimeZone("Asia/Calcutta");
        System.out.println(zone.getRawOffset() + zone.getDisplayName(Locale.US) + TimeZone.getAvailableIDs().length);
        try (var bytes = Object.class.getResourceAsStream("Object.class")) {
            System.out.println(Arrays.hashCode(bytes.readAllBytes()));
        }
    }

    static void describeRun() {
        System.out.println(BootState.class.getModule().isNativeAccessEnabled());
        System.out.println(System.getProperty("secret"));
        var names = new TreeSet<>(System.getProperties().stringPropertyNames());
        System.out.println(names.subSet("jdk.module", "jdk.modulf"));
    }
}
