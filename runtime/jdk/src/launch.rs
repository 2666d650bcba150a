//! The life of the process: boots the VM, does what the command line asks, waits for the last thread, and exits.

use tubruk_boot::{Jdk, Library, malloc};
use tubruk_options::{Action, Launch, Options, Stream, Target};
use tubruk_vm::class::{Selection, Signature};
use tubruk_vm::object::{allocate, string};
use tubruk_vm::resolve::member;
use tubruk_vm::thread::safepoint::stop_world;
use tubruk_vm::{Class, ClassRef, Handle, Result, Thread, Value, Vm, backtrace, errors, known, thread, values, vm};

use crate::{boot, natives, threads};

tubruk_vm::known! {
    HELPER = "sun/launcher/LauncherHelper" {
        field IS_STATIC_MAIN: u8 = "isStaticMain";
        field NO_ARGUMENT_MAIN: u8 = "noArgMain";
        method LOAD_MAIN = "checkAndLoadMain" "(ZILjava/lang/String;)Ljava/lang/Class;";
        method SHOW_SETTINGS = "showSettings" "(ZLjava/lang/String;JJJ)V";
        method LIST_MODULES = "listModules" "()V";
        method DESCRIBE_MODULE = "describeModule" "(Ljava/lang/String;)V";
    }
    VERSION = "java/lang/VersionProps" {
        method PRINT_VERSION = "print" "(Z)V";
    }
    SHUTDOWN = "java/lang/Shutdown" {
        method RUN_HOOKS = "shutdown" "()V";
    }
}

/// Runs the VM until the process ends. `start_compiler` is called before any Java code.
pub fn run(options: Options, launch: Launch, jdk: Jdk, start_compiler: fn(&'static Vm)) -> ! {
    // A fault of the VM leaves it in no state to unwind through Java frames.
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        std::process::abort();
    }));
    malloc::expect_growth();
    let vm = Vm::create(options, jdk, natives::bind).unwrap_or_else(|error| fail_to_start(error));
    crate::jni::publish();
    start_compiler(vm);
    // The process's first thread has a stack of the wrong size, so it runs no Java code.
    let started = thread::spawn(None, None, 0, |_| {}, move |thread| live(thread, &launch));
    started.unwrap_or_else(|error| fail_to_start(format_args!("Could not create the main thread: {error}")));
    open_libraries_early(vm);
    if let Some(cache) = &vm.cache {
        cache.keep_saving();
    }
    loop {
        std::thread::park();
    }
}

/// Does the dynamic linker's part of loading the libraries that the main thread will ask for. Any failure recurs there.
fn open_libraries_early(vm: &Vm) {
    let has_jar = vm.options.property("java.class.path").is_some_and(|path| path.contains(".jar"));
    let names: &[&str] = if has_jar { &["java", "nio", "zip"] } else { &["java"] };
    for name in names.iter().filter(|_| vm.processor_count() > 1) {
        let _ = Library::open(&vm.jdk.library(name));
    }
}

fn fail_to_start(cause: impl std::fmt::Display) -> ! {
    Stream::Stdout.print(&format!("Error occurred during initialization of VM\n{cause}\n"));
    std::process::exit(1)
}

/// Ends the process. No Java code runs while the C library cleans up.
pub fn halt(thread: &mut Thread, status: i32) -> ! {
    if let Some(cache) = &vm().cache {
        cache.finish(thread);
    }
    stop_world(thread, |_, _| {
        vm().journal.close();
        std::process::exit(status)
    })
}

fn live(thread: &mut Thread, launch: &Launch) -> ! {
    malloc::prefault();
    match thread.scope(boot::boot) {
        Ok(true) => {}
        Ok(false) => halt(thread, 1),
        Err(thrown) => fail_to_start(describe(thread, thread.catch(thrown))),
    }
    malloc::settle();
    let status = thread.scope(|thread| act(thread, launch)).unwrap_or(1);
    threads::finish(thread);
    threads::await_last(thread);
    let _ = threads::adopt(thread, Some("DestroyJavaVM"), None, false).and_then(|()| RUN_HOOKS.call(thread, &[]));
    halt(thread, status)
}

/// An exception and its stack, for when the class library cannot print it.
fn describe(thread: &Thread, exception: Handle) -> String {
    let message =
        known::THROWABLE_MESSAGE.get(thread, exception).map(|it| format!(": {}", string::to_rust(thread, it)));
    let frames: String =
        backtrace::of_throwable(thread, exception).iter().map(|frame| format!("\n\tat {frame}")).collect();
    let cause = known::THROWABLE_CAUSE.get(thread, exception).filter(|cause| !cause.is(exception));
    let cause = cause.map_or_else(String::new, |cause| format!("\nCaused by: {}", describe(thread, cause)));
    format!("{}{}{frames}{cause}", exception.class(), message.unwrap_or_default())
}

/// Returns the exit status.
fn act(thread: &mut Thread, launch: &Launch) -> Result<i32> {
    if let Some(flag) = &launch.show_settings {
        let (flag, options) = (string::new(thread, flag)?, &vm().options);
        let [initial, max, stack] =
            [options.memory.initial_heap, options.memory.max_heap, options.stack_size].map(|it| it.unwrap_or(0));
        SHOW_SETTINGS.call(thread, values![true, flag, initial, max, stack])?;
    }
    if let Some(stream) = launch.show_version {
        PRINT_VERSION.call(thread, values![stream == Stream::Stderr])?;
    }
    match &launch.action {
        Action::Run(target) => {
            load_main(thread, target).and_then(|class| run_main(thread, class, &launch.arguments))?
        }
        Action::DryRun(target) => _ = load_main(thread, target)?,
        Action::ListModules => _ = LIST_MODULES.call(thread, &[])?,
        Action::DescribeModule(name) => {
            let name = string::new(thread, name)?;
            DESCRIBE_MODULE.call(thread, values![name])?;
        }
        Action::Print { text, stream, status } => {
            stream.print(text);
            return Ok(*status);
        }
        Action::ValidateModules | Action::Exit => {}
    }
    Ok(0)
}

fn load_main(thread: &mut Thread, target: &Target) -> Result<ClassRef> {
    let (mode, name) = target.mode_and_name();
    let name = string::new(thread, name)?;
    let mirror = LOAD_MAIN.call(thread, values![true, mode, name]).inspect_err(|_| {
        Stream::Stderr.print("Error: A JNI error has occurred, please check your installation and try again\n");
    })?;
    errors::non_null(thread, mirror.reference()).map(Class::of_mirror)
}

fn run_main(thread: &mut Thread, class: ClassRef, arguments: &[String]) -> Result<()> {
    let statics = HELPER.loaded().mirror();
    let (is_static, takes_arguments) = (IS_STATIC_MAIN.get(statics) != 0, NO_ARGUMENT_MAIN.get(statics) == 0);
    class.initialize(thread)?;
    let mut values = Vec::<Value>::new();
    if !is_static {
        values.push(known::construct(thread, class, "()V", &[])?.into());
    }
    if takes_arguments {
        let array =
            allocate::array_from(thread, known::STRING.loaded(), arguments, |thread, it| string::new(thread, it));
        values.push(array?.into());
    }
    match member::find_method(
        class,
        Signature::of("main", if takes_arguments { "([Ljava/lang/String;)V" } else { "()V" }),
    ) {
        Some(Selection::Found(main)) if main.is_static() == is_static => main.dispatch(thread, &values).map(drop),
        _ => errors::NO_SUCH_METHOD.throw(thread, "main"),
    }
}
