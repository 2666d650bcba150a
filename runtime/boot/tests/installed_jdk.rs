//! Reads classes and loads libraries of the installed JDK.

use std::ffi::c_void;
use std::fs;
use std::path::Path;
use std::process::Command;

use tubruk_boot::{BootClasses, BootError, Jdk, Library};
use tubruk_options::ModulePatch;

#[unsafe(no_mangle)]
extern "C" fn JVM_ActiveProcessorCount() -> i32 {
    77
}

/// The JDK's libraries need these to load, and nothing here makes them print.
macro_rules! unused_exports {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> ! {
            std::process::abort()
        }
    )*};
}
unused_exports!(jio_snprintf jio_fprintf jio_vsnprintf jio_vfprintf);

fn jdk() -> Jdk {
    Jdk::find(None).unwrap()
}

fn write(path: &Path, contents: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, contents).unwrap();
}

fn run_tool(folder: &Path, tool: &str, arguments: &str) {
    let program = jdk().home.join("bin").join(tool);
    assert!(Command::new(program).args(arguments.split(' ')).current_dir(folder).status().unwrap().success());
}

/// Calls a native of `java.lang.Runtime` that only forwards to a `JVM_*` function.
fn call_runtime_native(name: &str) -> i32 {
    let address = Library::open(&jdk().library("java")).unwrap().symbol(format!("Java_java_lang_Runtime_{name}"));
    // SAFETY: these natives ignore their two arguments.
    let native =
        unsafe { std::mem::transmute::<*mut c_void, extern "C" fn(usize, usize) -> i32>(address.unwrap().as_ptr()) };
    native(0, 0)
}

#[test]
fn the_image_has_each_class_in_its_own_module_only() {
    let classes = BootClasses::open(&jdk(), &[], &[]).unwrap();
    for (module, class) in
        [("java.base", "java/util/Map$Entry"), ("java.sql", "java/sql/Date"), ("java.xml", "module-info")]
    {
        assert!(classes.find_in_module(module, class.as_bytes()).unwrap().starts_with(b"\xCA\xFE\xBA\xBE"));
        assert_eq!(classes.find_in_module("java.logging", format!("{class}x").as_bytes()), None);
    }
    assert_eq!(classes.find_in_module("java.base", b"java/sql/Date"), None);
    assert_eq!(classes.module_of_package(b"java/util"), Some("java.base"));
    assert_eq!(classes.module_of_package(b"java/util/logging"), Some("java.logging"));
    assert_eq!(classes.module_of_package(b"java"), None);
}

#[test]
fn a_compressed_image_gives_the_same_bytes() {
    let folder = tempfile::tempdir().unwrap();
    run_tool(folder.path(), "jlink", "--add-modules java.base --compress zip-1 --output small");
    let string = |jdk| BootClasses::open(&jdk, &[], &[]).unwrap().find_in_module("java.base", b"java/lang/String");
    assert_eq!(string(Jdk::find(Some(&folder.path().join("small"))).unwrap()).unwrap(), string(jdk()).unwrap());
}

#[test]
fn appended_paths_are_searched_in_order_and_patches_come_first() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    write(&path("packed/p/A.class"), [7; 5000]);
    write(&path("loose/p/A.class"), "hidden");
    write(&path("loose/java/lang/Void.class"), "patched");
    run_tool(folder.path(), "jar", "cf a.jar -C packed .");
    write(&path("cut.jar"), &fs::read(path("a.jar")).unwrap()[..200]);
    let append = ["missing", "cut.jar", "a.jar", "loose"].map(path);
    let patch = ModulePatch { module: "java.base".into(), paths: vec![path("loose")] };
    let classes = BootClasses::open(&jdk(), &append, &[patch]).unwrap();
    assert_eq!(classes.find_appended(b"p/A"), Some((vec![7; 5000], path("a.jar").as_path())));
    assert_eq!(classes.find_appended(b"java/lang/Void").unwrap().1, path("loose"));
    assert_eq!(classes.find_appended(b"../packed/p/A"), None);
    assert_eq!(*classes.find_in_module("java.base", b"java/lang/Void").unwrap(), *b"patched");
    assert!(classes.find_in_module("java.base", b"java/lang/Long").is_some());
}

#[test]
fn a_wrong_or_damaged_jdk_is_refused() {
    let home = tempfile::tempdir().unwrap();
    let find = || Jdk::find(Some(home.path()));
    assert!(matches!(find(), Err(BootError::NotAJdk(_))));
    write(&home.path().join("release"), "JAVA_VERSION=\"17.0.2\"\n");
    assert!(matches!(find(), Err(BootError::UnsupportedJdk { version, .. }) if version == "17.0.2"));
    write(&home.path().join("release"), "JAVA_VERSION=\"25\"\n");
    write(&home.path().join("lib/modules"), b"\xDA\xDA\xFE\xCA\0\0\x01\0 and then nothing of use");
    assert!(matches!(BootClasses::open(&find().unwrap(), &[], &[]), Err(BootError::Malformed { .. })));
}

#[test]
fn libraries_load_and_bind_to_what_the_executable_exports() {
    for name in ["nio", "zip", "verify", "management_ext"] {
        Library::open(&jdk().library(name)).unwrap();
    }
    assert_eq!(call_runtime_native("availableProcessors"), 77);
    assert!(Library::open(&jdk().library("absent")).unwrap_err().to_string().contains("libabsent.so"));
}

#[test]
fn calling_a_filled_import_names_it() {
    const IN_CHILD: &str = "TUBRUK_TEST_CHILD";
    if std::env::var_os(IN_CHILD).is_some() {
        call_runtime_native("gc");
        return;
    }
    let mut this_test = Command::new(std::env::current_exe().unwrap());
    let child = this_test.args(["calling_a_filled_import", "--nocapture"]).env(IN_CHILD, "1").output().unwrap();
    assert!(!child.status.success());
    assert!(String::from_utf8_lossy(&child.stderr).contains("JVM_GC, which Tubruk does not implement"));
}
