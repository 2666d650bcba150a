//! Natives of class loaders and modules.

use tubruk_classfile::{FieldType, Kind, Mutf8};
use tubruk_options::AssertionScope;
use tubruk_vm::known::MODULE;
use tubruk_vm::loader::module::{Audience, Module};
use tubruk_vm::loader::{self, Hidden, Source};
use tubruk_vm::object::{allocate, string};
use tubruk_vm::{ClassRef, Handle, Loader, Result, Thread, errors, exec, known, vm};

use super::builtin::{natives, nothing};
use super::system::strings;

tubruk_vm::known! {
    MODULE {
        field MODULE_NAME: Handle = "name";
    }
    BUFFER = "java/nio/Buffer" {
        field BUFFER_ADDRESS: usize = "address";
    }
    DIRECTIVES = "java/lang/AssertionStatusDirectives" {
        field CLASSES: Handle = "classes";
        field CLASS_ENABLED: Handle = "classEnabled";
        field PACKAGES: Handle = "packages";
        field PACKAGE_ENABLED: Handle = "packageEnabled";
        field DEFAULT: u8 = "deflt";
    }
}

natives! {
    "java/lang/ClassLoader" {
        "registerNatives" => nothing,
        "defineClass0" => define_for_lookup,
        "defineClass1" => define_from_array,
        "defineClass2" => define_from_buffer,
        "findBootstrapClass" => find_boot_class,
        "findLoadedClass0" => find_loaded,
        "retrieveDirectives" => assertion_directives,
    }
    "jdk/internal/loader/BootLoader" {
        "getSystemPackageNames" => boot_packages,
        "getSystemPackageLocation" => boot_package_location,
        "setBootLoaderUnnamedModule0" => set_boot_unnamed_module,
    }
    "jdk/internal/jimage/NativeImageBuffer" {
        "getNativeMap" => mapped_image,
    }
    "java/lang/Module" {
        "defineModule0" => define_module,
        "addReads0" => add_reads,
        "addExports0" => |thread: &mut Thread, from: Handle, package: Handle, to: Handle| {
            let to = Module::of(thread, to).0;
            export(thread, from, package, Audience::Module(to))
        },
        "addExportsToAll0" =>
            |thread: &mut Thread, from: Handle, package: Handle| export(thread, from, package, Audience::Everyone),
        "addExportsToAllUnnamed0" =>
            |thread: &mut Thread, from: Handle, package: Handle| export(thread, from, package, Audience::AllUnnamed),
    }
}

/// The flags of `defineClass0`.
const NESTMATE: i32 = 1;
const HIDDEN: i32 = 2;
const STRONG: i32 = 4;
const VM_ANNOTATIONS: i32 = 8;

fn bytes_of(thread: &mut Thread, array: Handle, offset: i32, length: i32) -> Result<Vec<u8>> {
    let bytes = array.elements::<u8>(thread).get(offset as usize..).and_then(|rest| rest.get(..length as usize));
    bytes.map(<[u8]>::to_vec).map_or_else(|| errors::ARRAY_INDEX.throw_plain(thread), Ok)
}

fn define(
    thread: &mut Thread,
    loader: Option<Handle>,
    name: Option<Handle>,
    bytes: Vec<u8>,
    source: Source,
) -> Result<ClassRef> {
    let (loader, name) = (Loader::of(thread, loader), name.map(|name| string::to_internal_name(thread, name)));
    loader::define(thread, loader, bytes, Source { name: name.as_deref(), ..source })
}

#[expect(clippy::too_many_arguments, reason = "the class library's signature")]
pub fn define_from_array(
    thread: &mut Thread,
    loader: Option<Handle>,
    name: Option<Handle>,
    array: Handle,
    offset: i32,
    length: i32,
    protection_domain: Option<Handle>,
    location: Option<Handle>,
) -> Result<ClassRef> {
    let (bytes, location) = (bytes_of(thread, array, offset, length)?, location.map(|it| string::to_rust(thread, it)));
    define(
        thread,
        loader,
        name,
        bytes,
        Source { location: location.as_deref(), protection_domain, ..Source::default() },
    )
}

#[expect(clippy::too_many_arguments, reason = "the class library's signature")]
fn define_from_buffer(
    thread: &mut Thread,
    loader: Option<Handle>,
    name: Option<Handle>,
    buffer: Handle,
    offset: i32,
    length: i32,
    protection_domain: Option<Handle>,
    location: Option<Handle>,
) -> Result<ClassRef> {
    let start = (BUFFER_ADDRESS.get(buffer) + offset as usize) as *const u8;
    // SAFETY: the class library passes the remaining bytes of a direct buffer.
    let bytes = (length > 0).then(|| unsafe { std::slice::from_raw_parts(start, length as usize) }.to_vec());
    let bytes = bytes.unwrap_or_default();
    let location = location.map(|location| string::to_rust(thread, location));
    define(
        thread,
        loader,
        name,
        bytes,
        Source { location: location.as_deref(), protection_domain, ..Source::default() },
    )
}

#[expect(clippy::too_many_arguments, reason = "the class library's signature")]
fn define_for_lookup(
    thread: &mut Thread,
    loader: Option<Handle>,
    lookup: ClassRef,
    name: Option<Handle>,
    array: Handle,
    offset: i32,
    length: i32,
    protection_domain: Option<Handle>,
    initialize: bool,
    flags: i32,
    class_data: Option<Handle>,
) -> Result<ClassRef> {
    let nest_host = (flags & NESTMATE != 0).then(|| lookup.nest_host(thread)).transpose()?;
    let (is_strong, is_privileged) = (flags & STRONG != 0, flags & VM_ANNOTATIONS != 0);
    let hidden = (flags & HIDDEN != 0).then_some(Hidden { nest_host, class_data, is_strong, is_privileged });
    let (bytes, location) = (bytes_of(thread, array, offset, length)?, lookup.to_string());
    let source = Source { name: None, location: Some(&location), protection_domain, hidden };
    let class = define(thread, loader, name, bytes, source)?;
    if initialize { class.initialize(thread) } else { class.link(thread) }?;
    if initialize && flags & (HIDDEN | NESTMATE | STRONG) == HIDDEN | NESTMATE | STRONG {
        tubruk_vm::resolve::note_spun_class(class);
    }
    Ok(class)
}

fn find_boot_class(thread: &mut Thread, name: Option<Handle>) -> Result<Option<ClassRef>> {
    let Some(name) = name.map(|name| string::to_internal_name(thread, name)) else { return Ok(None) };
    Loader::boot().try_load(thread, &name)
}

fn find_loaded(thread: &mut Thread, loader: Handle, name: Option<Handle>) -> Result<Option<ClassRef>> {
    let Some(name) = name.map(|name| string::to_internal_name(thread, name)) else { return Ok(None) };
    let (loader, is_array) = (Loader::of(thread, Some(loader)), name.as_bytes().starts_with(b"["));
    match if is_array { loader.find_loaded_type(FieldType::new(&name)) } else { loader.find_loaded(&name) } {
        None if !is_array && loader.is_builtin() && is_loading(thread) => loader.anticipate(thread, &name),
        found => Ok(found),
    }
}

/// Whether one of the JDK's own loaders is calling `findLoadedClass`, and would go on to load the class.
fn is_loading(thread: &Thread) -> bool {
    let caller = exec::frames(thread).nth(2).map(|frame| frame.method);
    caller.is_some_and(|method| method.holder().loader.is_boot() && method.name() == "loadClassOrNull")
}

fn assertion_directives(thread: &mut Thread) -> Result<Handle> {
    let (assertions, object) = (&vm().options.assertions, DIRECTIVES.allocate(thread)?);
    let scopes =
        [(AssertionScope::Class, &CLASSES, &CLASS_ENABLED), (AssertionScope::Package, &PACKAGES, &PACKAGE_ENABLED)];
    for (scope, names_field, enabled_field) in scopes {
        let directives = assertions.directives.iter().filter(|directive| directive.scope == scope);
        let (names, enabled): (Vec<_>, Vec<_>) = directives.map(|it| (&it.name, u8::from(it.enabled))).unzip();
        names_field.set(object, strings(thread, &names)?);
        enabled_field.set(object, allocate::primitive_array(thread, Kind::Boolean, &enabled)?);
    }
    DEFAULT.set(object, assertions.user_default.into());
    Ok(object)
}

fn boot_packages(thread: &mut Thread) -> Result<Handle> {
    let names = Loader::boot().package_names(|package| package.location.get().is_some());
    allocate::array_from(thread, known::STRING.loaded(), names, |thread, name| string::from_mutf8(thread, &name))
}

fn boot_package_location(thread: &mut Thread, name: Handle) -> Result<Option<Handle>> {
    let package = Loader::boot().find_package(&string::to_mutf8(thread, name));
    package.and_then(|package| package.location.get()).map(|location| string::new(thread, location)).transpose()
}

/// Lends the class library the VM's mapping of `lib/modules`. Mapping the file itself would take it many times longer.
fn mapped_image(thread: &mut Thread, path: Handle) -> Result<Option<Handle>> {
    let (bytes, is_ours) = (vm().boot_classes.image_bytes(), vm().jdk.image() == string::to_rust(thread, path));
    is_ours.then(|| crate::jni::buffers::wrap(thread, bytes.as_ptr() as usize, bytes.len() as i64)).transpose()
}

fn set_boot_unnamed_module(_: &mut Thread, module: Handle) -> Result<()> {
    Loader::boot().unnamed_module().attach(Loader::boot(), module);
    Ok(())
}

fn define_module(
    thread: &mut Thread,
    object: Handle,
    is_open: bool,
    version: Option<Handle>,
    location: Option<Handle>,
    packages: Option<Handle>,
) -> Result<()> {
    let Some(name) = MODULE_NAME.get(thread, object).map(|name| string::to_rust(thread, name)) else {
        return errors::ILLEGAL_ARGUMENT.throw(thread, "Module name cannot be null");
    };
    let packages = packages.into_iter().flat_map(|array| array.references(thread)).flatten();
    let packages: Vec<Box<Mutf8>> = packages.map(|package| string::to_internal_name(thread, package)).collect();
    let loader = Module::of(thread, object).1;
    let is_reserved = |package: &Mutf8| package.as_bytes().split(|&byte| byte == b'/').next() == Some(b"java");
    if let Some(package) = packages.iter().find(|it| is_reserved(it)).filter(|_| !loader.is_privileged) {
        let (loader, package) = (loader.describe(thread), package.dotted());
        let message =
            format!("Class loader (instance of): {loader} tried to define prohibited package name: {package}");
        return errors::ILLEGAL_ARGUMENT.throw(thread, message);
    }
    let defined = loader.define_module(object, name, is_open, &packages);
    let module = defined.or_else(|reason| errors::ILLEGAL_STATE.throw(thread, reason))?;
    for (cell, text) in [(&module.version, version), (&module.location, location)] {
        text.map(|text| cell.get_or_init(|| string::to_rust(thread, text)));
    }
    Ok(())
}

fn add_reads(thread: &mut Thread, from: Handle, to: Option<Handle>) -> Result<()> {
    Module::of(thread, from).0.add_reads(to.map(|to| Module::of(thread, to).0));
    Ok(())
}

fn export(thread: &mut Thread, from: Handle, package: Handle, audience: Audience) -> Result<()> {
    let ((module, loader), name) = (Module::of(thread, from), string::to_internal_name(thread, package));
    match (loader.find_package(&name).filter(|package| package.module == module), &module.name) {
        (Some(package), _) => package.export(audience),
        (None, Some(module)) => {
            return errors::ILLEGAL_ARGUMENT
                .throw(thread, format_args!("Package {name} not found in from_module {module}"));
        }
        (None, None) => {}
    }
    Ok(())
}
