//! Generates the interpreter's handlers with Cranelift, as an assembly file of named byte sequences.

mod aarch64;
mod arithmetic;
mod assembly;
mod builder;
mod calls;
mod control;
#[allow(dead_code, reason = "the translator uses the rest")]
#[path = "../src/format/mod.rs"]
mod format;
mod linkers;
mod objects;
mod runtime;
mod x86_64;

use std::{env, fs, path::PathBuf};

use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::isa::{self, TargetIsa};
use cranelift_codegen::settings::Flags;
use cranelift_frontend::FunctionBuilderContext;
use tubruk_abi::Format;

use builder::Builder;
use format::handler::{Comparison, Handler, Number, Operator, Storage, TypeTest};
use format::pairs::{FIRSTS, SECONDS};

fn main() {
    println!("cargo::rerun-if-changed=build");
    println!("cargo::rerun-if-changed=src/format");
    let target = env::var("TARGET").expect("Cargo names the target");
    let flags = tubruk_emit::flags();
    let isa = isa::lookup_by_name(&target).expect("Cranelift supports the target");
    let isa = isa.finish(Flags::new(flags)).expect("the settings are valid");

    let mut output = assembly::Output::new(&*isa);
    let singles = Handler::all().into_iter().map(|handler| vec![handler]);
    let pairs = FIRSTS.iter().flat_map(|&first| SECONDS.iter().map(move |&second| vec![first, second]));
    let all: Vec<_> = singles.chain(pairs).collect();
    for handlers in &all {
        if is_used(handlers[0]) {
            output.add(handlers, Format::default(), &compile(&*isa, handlers, Format::default()));
        } else {
            output.skip();
        }
    }
    // The other formats get handlers of their own only where the code differs.
    let mut variants = String::new();
    for (wide, snapshot) in [(false, true), (true, false), (true, true)] {
        let format = Format { wide, snapshot };
        for (index, handlers) in all.iter().enumerate().filter(|(_, handlers)| is_used(handlers[0])) {
            if build(&*isa, handlers, format, false).func != build(&*isa, handlers, Format::default(), false).func {
                output.add(handlers, format, &compile(&*isa, handlers, format));
                variants += &format!("({format:?}, {index}),\n");
            }
        }
    }
    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo names the output directory"));
    for (name, text) in [("handlers.s", output.finish()), ("variants.rs", format!("&[{variants}]"))] {
        fs::write(folder.join(name), text).expect("the output directory is writable");
    }
}

/// One handler, or a pair.
fn build(isa: &dyn TargetIsa, handlers: &[Handler], format: Format, has_frame: bool) -> Context {
    format.select();
    let (mut context, mut scratch) = (Context::new(), FunctionBuilderContext::new());
    let mut builder = Builder::new(handlers[0], &mut context.func, &mut scratch, isa);
    builder.has_frame = has_frame;
    match *handlers {
        [first, second] => builder.pair(|b| define(b, first), |b| define(b, second)),
        _ => define(&mut builder, handlers[0]),
    }
    builder.finish();
    context
}

/// Only compiling shows whether a handler needs a frame, and one that does must return in another way.
fn compile(isa: &dyn TargetIsa, handlers: &[Handler], format: Format) -> Context {
    let attempt = |has_frame| {
        let mut context = build(isa, handlers, format, has_frame);
        if let Err(error) = context.compile(isa, &mut ControlPlane::default()) {
            panic!("{handlers:?}: {:?}", error.inner);
        }
        context
    };
    let context = attempt(false);
    if assembly::needs_frame(&context) && assembly::returns(&context) { attempt(true) } else { context }
}

/// Whether the combination of parameters means anything.
fn is_used(handler: Handler) -> bool {
    let integral = |number| matches!(number, Number::Int | Number::Long);
    match handler {
        Handler::Binary(number, operator) => integral(number) || operator as u8 <= Operator::Remainder as u8,
        Handler::BinaryImmediate(number, _) => integral(number),
        Handler::Convert(from, to) => from != to,
        Handler::Narrow(storage) => matches!(storage, Storage::Byte | Storage::Char | Storage::Short),
        Handler::Compare(comparison) => {
            !matches!(comparison, Comparison::Int | Comparison::IntImmediate | Comparison::LongImmediate)
        }
        Handler::Return(storage) => !matches!(storage, Storage::Int | Storage::Reference),
        Handler::LoadElement(storage) => storage != Storage::Boolean,
        Handler::StoreElement(storage) => !matches!(storage, Storage::Boolean | Storage::Reference),
        Handler::UnresolvedTest(test) => test != TypeTest::ArrayStore,
        _ => true,
    }
}

fn define(b: &mut Builder, handler: Handler) {
    match handler {
        Handler::Move => b.copy(),
        Handler::Constant => b.constant(),
        Handler::WideConstant => b.wide_constant(),
        Handler::Root => b.root(),
        Handler::Binary(number, operator) => b.binary(number, operator),
        Handler::BinaryImmediate(number, operator) => b.binary_immediate(number, operator),
        Handler::Negate(number) => b.negate(number),
        Handler::Convert(from, to) => b.convert(from, to),
        Handler::Narrow(storage) => b.narrow_int(storage),
        Handler::Compare(comparison) => b.compare(comparison),

        Handler::Branch(comparison, relation, direction) => b.branch(comparison, relation, direction),
        Handler::Jump(direction) => b.jump(direction),
        Handler::IncrementAndLoop => b.increment_and_loop(),
        Handler::TableSwitch => b.table_switch(),
        Handler::LookupSwitch => b.lookup_switch(),
        Handler::Return(storage) => b.return_value(storage),
        Handler::ReturnConstant => b.return_constant(),
        Handler::Throw => b.throw(),

        Handler::ArrayLength => b.length(),
        Handler::LoadElement(storage) => b.load_element(storage),
        Handler::StoreElement(storage) => b.store_element(storage),
        Handler::GetField(storage, access) => b.get_field(storage, access),
        Handler::PutField(storage, access) => b.put_field(storage, access),
        Handler::GetStatic(storage, access) => b.get_static(storage, access),
        Handler::PutStatic(storage, access) => b.put_static(storage, access),
        Handler::New => b.new_instance(),
        Handler::NewArray => b.new_array(),
        Handler::NewMultiArray => b.new_multi_array(),
        Handler::Test(test) => b.test(test),
        Handler::UnresolvedTest(test) => b.unresolved_test(test),
        Handler::SearchSupertypes(test) => b.search_test(test),
        Handler::MonitorEnter => b.monitor_enter(),
        Handler::MonitorExit => b.monitor_exit(),
        Handler::LockMethod(owner) => b.lock_method(owner),
        Handler::UnlockMethod => b.unlock_method(),
        Handler::TrackMonitors => b.track_monitors(),

        Handler::Call(dispatch, arity) => b.call(dispatch, arity),
        Handler::InitializeObject => b.initialize_object(),
        Handler::RegisterFinalizer => b.register_finalizer(),
        Handler::Native => b.native(),
        Handler::LockedNative => b.locked_native(),

        Handler::Resolve => b.resolve(),
        Handler::GuardClass => b.guard_class(),
        Handler::GuardMethod => b.guard_method(),
        Handler::GuardReceiver => b.guard_receiver(),
        Handler::Fault => b.raise_fault(),
        Handler::SlowPath => b.complete_in_runtime(),
        Handler::Unwind => b.unwind(),
        Handler::Leave => b.return_arguments(),
        Handler::SlowEntry => b.slow_entry(),
        Handler::SlowLoop => b.slow_loop(),
        Handler::Resume => b.resume(),
        Handler::Link(linker) => b.link(linker),
    }
}
