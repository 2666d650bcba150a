//! Stack traces of exceptions and of threads, as `StackTraceElement`s.

use tubruk_classfile::Mutf8;
use tubruk_vm::backtrace::{self, Frame};
use tubruk_vm::exec::Stack;
use tubruk_vm::known::CLASS_LOADER;
use tubruk_vm::monitor::virtual_thread::VIRTUAL_THREAD;
use tubruk_vm::object::{allocate, string};
use tubruk_vm::thread::safepoint::stop_world;
use tubruk_vm::{Handle, Result, Thread, errors, known, vm};

use crate::natives::reflect::class_name;
use crate::threads;

known! {
    ELEMENT = "java/lang/StackTraceElement" {
        field ELEMENT_CLASS: Handle = "declaringClassObject";
        field ELEMENT_CLASS_NAME: Handle = "declaringClass";
        field ELEMENT_LOADER_NAME: Handle = "classLoaderName";
        field ELEMENT_MODULE_NAME: Handle = "moduleName";
        field ELEMENT_MODULE_VERSION: Handle = "moduleVersion";
        field ELEMENT_METHOD_NAME: Handle = "methodName";
        field ELEMENT_FILE_NAME: Handle = "fileName";
        field ELEMENT_LINE: i32 = "lineNumber";
    }
    CLASS_LOADER {
        field LOADER_NAME: Handle = "name";
    }
}

const NO_LINE: i32 = -1;
const NATIVE_LINE: i32 = -2;

pub fn fill_in(thread: &mut Thread, throwable: Handle) -> Result<Handle> {
    backtrace::fill(thread, throwable).map(|()| throwable)
}

pub fn null_pointer_message(thread: &mut Thread, exception: Handle) -> Result<Option<Handle>> {
    let site = backtrace::origin(thread, exception).filter(|it| vm().options.show_code_details && it.method.has_code());
    let explain =
        |it: Frame| tubruk_classfile::null_pointer_message(it.method.holder().file(), it.method.index, it.bci);
    site.and_then(explain).map(|message| string::new(thread, &message)).transpose()
}

/// Fills in a `StackTraceElement`.
pub(super) fn describe(thread: &mut Thread, element: Handle, Frame { method, bci }: Frame) -> Result<()> {
    let holder = method.holder();
    ELEMENT_CLASS.set(element, holder.mirror());
    ELEMENT_CLASS_NAME.set(element, class_name(thread, holder)?);
    ELEMENT_LOADER_NAME.set(element, holder.loader.object().and_then(|loader| LOADER_NAME.get(thread, loader)));
    let module = holder.module();
    let [name, version] = [module.name.as_ref(), module.version.get()].map(|text| text.map(|it| Mutf8::encode(it)));
    for (field, text) in [
        (&ELEMENT_MODULE_NAME, name.as_deref()),
        (&ELEMENT_MODULE_VERSION, version.as_deref()),
        (&ELEMENT_METHOD_NAME, Some(method.name())),
        (&ELEMENT_FILE_NAME, holder.file().source_file()),
    ] {
        field.set(element, text.map(|text| string::intern_mutf8(thread, text)).transpose()?);
    }
    let line = || method.declaration().code().and_then(|code| code.line_at(bci)).map_or(NO_LINE, i32::from);
    ELEMENT_LINE.set(element, if method.is_native() { NATIVE_LINE } else { line() });
    Ok(())
}

pub fn describe_backtrace(thread: &mut Thread, elements: Handle, backtrace: Handle) -> Result<()> {
    let frames = backtrace::frames(thread, backtrace);
    if frames.len() != elements.length() {
        return errors::INDEX_OUT_OF_BOUNDS.throw_plain(thread);
    }
    frames.into_iter().enumerate().try_for_each(|(index, frame)| {
        thread.scope(|thread| {
            let element = errors::non_null(thread, elements.element(thread, index))?;
            describe(thread, element, frame)
        })
    })
}

/// A `StackTraceElement[]`. The caller keeps the frames' classes loaded, as [`snapshot`] does.
pub fn elements(thread: &mut Thread, frames: &[Frame]) -> Result<Handle> {
    let class = ELEMENT.initialized(thread)?;
    allocate::array_from(thread, class, frames, |thread, &frame| {
        let element = allocate::instance(thread, class)?;
        describe(thread, element, frame).map(|()| element)
    })
}

/// The frames of this thread or a stopped one, hidden ones included, as thread dumps show them. Their classes stay
/// loaded until the current scope ends.
pub fn snapshot(thread: &Thread, stack: Stack, limit: usize) -> Vec<Frame> {
    stack.frames().take(limit).inspect(|frame| thread.keep(frame.method.holder())).collect()
}

/// The stacks of some `Thread` objects at one moment. A thread that is not alive, or not mounted, has none.
fn snapshots(thread: &mut Thread, objects: &[Option<Handle>]) -> Vec<Option<Vec<Frame>>> {
    stop_world(thread, |thread, _| {
        let stack = |object| match VIRTUAL_THREAD.has_instance(object) {
            true => threads::carrier_of(thread, object).map(Stack::current),
            false => threads::data_of(object).map(Stack::platform),
        };
        objects.iter().map(|object| object.and_then(stack).map(|it| snapshot(thread, it, usize::MAX))).collect()
    })
}

pub fn of_thread(thread: &mut Thread, object: Handle) -> Result<Option<Handle>> {
    let Some(mut frames) = snapshots(thread, &[Some(object)]).pop().flatten() else { return Ok(None) };
    frames.retain(|frame| !frame.method.is_hidden());
    frames.truncate(backtrace::MAX_DEPTH);
    elements(thread, &frames).map(Some)
}

pub fn of_threads(thread: &mut Thread, objects: Handle) -> Result<Handle> {
    let objects = objects.references(thread);
    let stacks = snapshots(thread, &objects);
    let trace_class = ELEMENT.get(thread)?.array_class(thread)?;
    allocate::array_from(thread, trace_class, stacks, |thread, frames| {
        frames.map(|frames| elements(thread, &frames)).transpose()
    })
}
