//! Generators that return a class file, which is kept for later runs.

use tubruk_classfile::MethodDescriptor;
use tubruk_vm::cache::Kind;
use tubruk_vm::known::{KnownMethod, OBJECT};
use tubruk_vm::object::{allocate, string};
use tubruk_vm::resolve::kept::{self, Recipe};
use tubruk_vm::{Class, ClassRef, Handle, Result, Thread, Value, errors, values, vm};

tubruk_vm::known! {
    SPECIES_FACTORY = "java/lang/invoke/ClassSpecializer$Factory" {
        method WRITE_SPECIES = "generateConcreteSpeciesCodeFile"
            "(Ljava/lang/String;Ljava/lang/invoke/ClassSpecializer$SpeciesData;)[B";
    }
    BOUND_HANDLE_FACTORY = "java/lang/invoke/BoundMethodHandle$Specializer$Factory" {}
    BIND_CALLER = "java/lang/invoke/MethodHandleImpl$BindCaller" {
        method WRITE_INVOKER = "generateInvokerTemplate" "()[B";
    }
    PROXY_GENERATOR = "java/lang/reflect/ProxyGenerator" {
        method WRITE_PROXY = "generateProxyClass" "(Ljava/lang/ClassLoader;Ljava/lang/String;Ljava/util/List;I)[B";
    }
    BOOLEAN = "java/lang/Boolean" {
        method IS_PROPERTY_SET = "getBoolean" "(Ljava/lang/String;)Z";
    }
    LIST = "java/util/List" {
        method TO_ARRAY = "toArray" "()[Ljava/lang/Object;";
    }
}

/// Programs often set this one as they run.
const SAVE_PROXIES: &str = "jdk.proxy.ProxyGenerator.saveGeneratedFiles";

/// Where the constants of a class file begin.
const POOL_START: usize = 10;
const UTF8_TAG: u8 = 1;

/// The class is written for `host`. Its constants begin with the bytes of `variable`, which the recipe does not cover.
fn write_once(
    thread: &mut Thread,
    host: ClassRef,
    (recipe, variable): (&Recipe, &[u8]),
    generator: &KnownMethod,
    arguments: &[Value],
) -> Result<Value> {
    let key = recipe.key();
    if let Some((header, rest)) = kept::fetch(Kind::GeneratedClass, host, key).map(|it| it.split_at(POOL_START)) {
        let bytes = [header, variable, rest].concat();
        return allocate::primitive_array(thread, tubruk_classfile::Kind::Byte, &bytes).map(Value::from);
    }
    let written = generator.call(thread, arguments)?;
    if let Some((header, pool)) = written.reference().map(|array| array.elements::<u8>(thread).split_at(POOL_START))
        && let Some(rest) = pool.strip_prefix(variable)
    {
        kept::keep(Kind::GeneratedClass, host, key, [header, rest].concat());
    }
    Ok(written)
}

/// The name of a bound handle's species gives the types of its fields.
pub fn species(thread: &mut Thread, factory: Handle, name: Handle, data: Handle) -> Result<Value> {
    if !BOUND_HANDLE_FACTORY.has_instance(factory) {
        return WRITE_SPECIES.call(thread, values![factory, name, data]);
    }
    let mut recipe = Recipe::new("species");
    recipe.add(string::to_mutf8(thread, name).as_bytes());
    write_once(thread, factory.class(), (&recipe, &[]), &WRITE_SPECIES, values![factory, name, data])
}

pub fn injected_invoker(thread: &mut Thread) -> Result<Value> {
    write_once(thread, BIND_CALLER.loaded(), (&Recipe::new("injected invoker"), &[]), &WRITE_INVOKER, &[])
}

pub fn proxy(thread: &mut Thread, loader: Option<Handle>, name: Handle, list: Handle, flags: i32) -> Result<Value> {
    let (property, arguments) = (string::new(thread, SAVE_PROXIES)?, values![loader, name, list, flags].to_vec());
    if vm().cache.is_none() || !matches!(IS_PROPERTY_SET.call(thread, values![property])?, Value::Int(0)) {
        return WRITE_PROXY.call(thread, &arguments);
    }
    let array = TO_ARRAY.call(thread, values![list])?.reference();
    let mirrors = errors::non_null(thread, array)?.references(thread);
    let interfaces: Vec<ClassRef> = mirrors.into_iter().flatten().map(Class::of_mirror).collect();

    let mut recipe = Recipe::new("proxy");
    recipe.add_number(flags as u32);
    interfaces.iter().for_each(|interface| recipe.add(&interface.fingerprint().0));
    // The generator compares the return types and the exceptions of methods. `Proxy` has loaded them all to check them.
    let methods = interfaces.iter().flat_map(|it| it.all_interfaces()).flat_map(|it| it.methods);
    for method in methods.filter(|method| method.is_public() && !method.is_static()) {
        let holder = method.holder();
        let result = holder.loader.load_type(thread, MethodDescriptor::new(method.descriptor()).return_type())?;
        add_supertypes(&mut recipe, result.innermost_element());
        for index in method.declaration().exceptions() {
            add_supertypes(&mut recipe, holder.loader.load(thread, holder.file().class_name(index))?);
        }
    }
    // The name has a serial number, which changes with the order in which proxies are made.
    let name = string::to_internal_name(thread, name);
    let name = [&[UTF8_TAG], &(name.as_bytes().len() as u16).to_be_bytes()[..], name.as_bytes()].concat();
    let host = interfaces.iter().find(|it| !it.loader.is_privileged).or(interfaces.first());
    write_once(thread, host.copied().unwrap_or(OBJECT.loaded()), (&recipe, &name), &WRITE_PROXY, &arguments)
}

fn add_supertypes(recipe: &mut Recipe, class: ClassRef) {
    class.ancestry().chain(class.all_interfaces()).for_each(|supertype| recipe.add(supertype.name().as_bytes()));
    recipe.add(&[]);
}
