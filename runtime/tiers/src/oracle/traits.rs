//! What the compiler may take for granted about a method or a field, from its flags, annotations and home.

use tubruk_ir::Order;
use tubruk_ir::oracle::{Constancy, Inlining};
use tubruk_options::MethodName;
use tubruk_vm::class::Annotation;
use tubruk_vm::{ClassRef, FieldRef, MethodRef, known, vm};

/// The library never changes a final field of these packages, and reflection cannot reach one.
const TRUSTED_PACKAGES: [&[u8]; 8] = [
    b"java/lang",
    b"java/lang/invoke",
    b"java/lang/foreign",
    b"sun/invoke/util",
    b"jdk/internal/reflect",
    b"jdk/internal/foreign",
    b"jdk/internal/foreign/layout",
    b"jdk/internal/vm/vector",
];

/// Whether the method's bytecode says all that it does. `Object.<init>` also registers finalisers.
pub fn is_all_bytecode(method: MethodRef) -> bool {
    method.has_code() && !(method.holder().superclass.is_none() && method.is_constructor())
}

pub fn name(method: MethodRef) -> MethodName<'static> {
    let descriptor = method.declaration().descriptor().as_bytes();
    MethodName { class: method.holder().name().as_bytes(), name: method.name().as_bytes(), descriptor }
}

pub fn inlining(method: MethodRef) -> Inlining {
    if let Some(inlines) = vm().options.compiler.inlines(|| name(method)) {
        return if inlines { Inlining::Forced } else { Inlining::Never };
    }
    // Its stack walk costs more than anything that inlining could save.
    let builds_exception = method.is_constructor() && method.holder().is_subtype_of(known::THROWABLE.loaded());
    if builds_exception || method.has(Annotation::DontInline) {
        Inlining::Never
    } else if method.has(Annotation::ForceInline) {
        Inlining::Forced
    } else {
        Inlining::Allowed
    }
}

pub fn is_reflection_frame(method: MethodRef) -> bool {
    let holder = method.holder();
    method.has(Annotation::CompiledLambdaForm)
        || holder.loader.is_boot() && matches!(package(holder), b"jdk/internal/reflect" | b"java/lang/reflect")
}

pub fn package(class: ClassRef) -> &'static [u8] {
    let name = class.name().as_bytes();
    &name[..name.iter().rposition(|&byte| byte == b'/').unwrap_or(0)]
}

fn is_declared_by(field: FieldRef, class: &str) -> bool {
    field.holder().loader.is_boot() && field.holder().name() == class
}

pub fn order(field: FieldRef) -> Order {
    if field.is_volatile() {
        Order::Volatile
    } else if is_declared_by(field, "java/lang/ref/Reference") {
        // The collector writes these.
        Order::Opaque
    } else {
        Order::Plain
    }
}

pub fn constancy(field: FieldRef) -> Constancy {
    let holder = field.holder();
    if is_declared_by(field, "java/lang/invoke/CallSite") && field.name() == "target" {
        return Constancy::CallSiteTarget;
    }
    // The VM sets the handle of a reflection accessor late.
    if field.name() == "target" && holder.loader.is_boot() && package(holder) == b"jdk/internal/reflect" {
        return Constancy::Stable;
    }
    let is_updater = || {
        holder.name().as_bytes().starts_with(b"java/util/concurrent/atomic/")
            && holder.name().as_bytes().ends_with(b"Impl")
    };
    let is_trusted = field.is_trusted_final()
        || field.is_final() && holder.loader.is_boot() && (TRUSTED_PACKAGES.contains(&package(holder)) || is_updater());
    // `System.setOut` and its like change static finals.
    match (is_trusted && !is_declared_by(field, "java/lang/System"), field.is_stable()) {
        (true, true) => Constancy::ConstantAndStable,
        (true, false) => Constancy::Constant,
        (false, true) => Constancy::Stable,
        (false, false) => Constancy::Variable,
    }
}
