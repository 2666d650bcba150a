//! Lets the tests stand in for libjvm.so, as the VM's executable does.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-link-arg-tests=-Wl,-soname,libjvm.so");
    println!("cargo::rustc-link-arg-tests=-Wl,--export-dynamic-symbol=JVM_*,--export-dynamic-symbol=jio_*");
}
