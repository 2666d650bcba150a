//! What is saved of JDK 25's heap: the boot image, and the constants of single classes. A graph that breaks these rules
//! is not saved.

use tubruk_vm::archive::Rules;
use tubruk_vm::archive::constants::Constants;

pub static RULES: Rules = Rules {
    keeps_hashes: true,
    shared: &[
        ("java/lang/Integer$IntegerCache", "archivedCache"),
        // The salt is not saved. It decides where an iteration starts, and not where an element lies.
        ("java/util/ImmutableCollections", "archivedObjects"),
    ],
    fields: &[
        ("java/lang/Module$ArchivedData", "archivedData"),
        ("java/lang/ModuleLayer", "EMPTY_LAYER"),
        ("java/lang/module/Configuration", "EMPTY_CONFIGURATION"),
        ("jdk/internal/loader/ArchivedClassLoaders", "archivedClassLoaders"),
        ("jdk/internal/module/ArchivedBootLayer", "archivedBootLayer"),
    ],
    classes: &[
        "java/lang/module/ModuleDescriptor$Exports$Modifier",
        "java/lang/module/ModuleDescriptor$Modifier",
        "java/lang/module/ModuleDescriptor$Opens$Modifier",
        "java/lang/module/ModuleDescriptor$Requires$Modifier",
        "java/util/ArrayList",
        "java/util/HashSet",
        "java/util/concurrent/CopyOnWriteArrayList",
        "jdk/internal/module/ModuleLoaderMap$Modules",
    ],
    instances: &[
        "java/lang/Integer",
        "java/lang/Module",
        "java/lang/Module$ArchivedData",
        "java/lang/ModuleLayer",
        "java/lang/Object",
        "java/lang/String",
        "java/lang/module/Configuration",
        "java/lang/module/ModuleDescriptor",
        "java/lang/module/ModuleDescriptor$Exports",
        "java/lang/module/ModuleDescriptor$Opens",
        "java/lang/module/ModuleDescriptor$Provides",
        "java/lang/module/ModuleDescriptor$Requires",
        "java/lang/module/ModuleDescriptor$Version",
        "java/lang/module/ResolvedModule",
        "java/net/URI",
        "java/security/CodeSource",
        "java/security/Principal",
        "java/security/ProtectionDomain",
        "java/util/Collections$UnmodifiableMap",
        "java/util/Collections$UnmodifiableRandomAccessList",
        "java/util/Collections$UnmodifiableSet",
        "java/util/HashMap",
        "java/util/HashMap$EntrySet",
        "java/util/HashMap$KeySet",
        "java/util/HashMap$Node",
        "java/util/HashMap$TreeNode",
        "java/util/HashMap$Values",
        "java/util/ImmutableCollections$List12",
        "java/util/ImmutableCollections$ListN",
        "java/util/ImmutableCollections$Map1",
        "java/util/ImmutableCollections$MapN",
        "java/util/ImmutableCollections$Set12",
        "java/util/ImmutableCollections$SetN",
        "java/util/concurrent/ConcurrentHashMap",
        "java/util/concurrent/ConcurrentHashMap$Node",
        "jdk/internal/loader/ArchivedClassLoaders",
        "jdk/internal/loader/BuiltinClassLoader$LoadedModule",
        "jdk/internal/loader/ClassLoaders$AppClassLoader",
        "jdk/internal/loader/ClassLoaders$BootClassLoader",
        "jdk/internal/loader/ClassLoaders$PlatformClassLoader",
        "jdk/internal/loader/NativeLibraries",
        "jdk/internal/module/ArchivedBootLayer",
        "jdk/internal/module/ModuleHashes",
        "jdk/internal/module/ModuleReferenceImpl",
        "jdk/internal/module/ModuleReferenceImpl$CachedHash",
        "jdk/internal/module/ModuleResolution",
        "jdk/internal/module/ModuleTarget",
        "jdk/internal/module/ServicesCatalog",
        "jdk/internal/module/ServicesCatalog$ServiceProvider",
        "jdk/internal/module/SystemModuleFinders$1",
        "jdk/internal/module/SystemModuleFinders$2",
    ],
    transient: &[
        ("java/lang/ClassLoader", "classLoaderValueMap"),
        ("java/lang/Module", "enableNativeAccess"),
        ("jdk/internal/loader/BuiltinClassLoader", "ucp"),
    ],
    holders: &[
        "java/lang/Module",
        "java/lang/System",
        "jdk/internal/loader/BuiltinClassLoader",
        "jdk/internal/loader/ClassLoaders",
        "jdk/internal/module/ModuleBootstrap",
        "jdk/internal/module/ModuleLoaderMap$Mapper",
        // It keeps the last version that it parsed, to save time.
        "jdk/internal/module/Builder",
    ],
};

const fn tables(class: &'static str) -> Constants {
    Constants { class, instances: &[], borrowed: &[], input: None }
}

const HASH_MAP: [&str; 2] = ["java/util/HashMap", "java/util/HashMap$Node"];

pub static CONSTANTS: &[Constants] = &[
    tables("java/lang/CharacterData00"),
    tables("java/lang/CharacterDataLatin1"),
    Constants {
        instances: &["java/math/BigInteger"],
        borrowed: &[
            ("java/math/BigInteger", "ZERO"),
            ("java/math/BigInteger", "posConst"),
            ("jdk/internal/access/SharedSecrets", "javaLangAccess"),
        ],
        ..tables("java/math/BigDecimal")
    },
    // Its initialiser loads a library for one native method, which the VM has itself.
    tables("jdk/internal/jimage/NativeImageBuffer"),
    tables("jdk/internal/math/MathUtils"),
    Constants {
        instances: &[HASH_MAP[0], HASH_MAP[1], "java/util/Locale", "sun/util/locale/BaseLocale"],
        borrowed: &[("java/util/Locale", "ROOT")],
        ..tables("sun/util/cldr/CLDRBaseLocaleDataMetaInfo")
    },
    Constants { instances: &HASH_MAP, ..tables("sun/util/cldr/CLDRBaseLocaleDataMetaInfo$CLDRMapHolder") },
    Constants {
        instances: &[HASH_MAP[0], HASH_MAP[1], "java/util/concurrent/ConcurrentHashMap"],
        input: Some("lib/tzdb.dat"),
        ..tables("sun/util/calendar/ZoneInfoFile")
    },
];
