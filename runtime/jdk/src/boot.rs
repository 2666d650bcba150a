//! Brings the class library up, in the order that it expects.

use std::num::NonZeroU32;

use tubruk_vm::known::{self, KnownClass};
use tubruk_vm::object::string;
use tubruk_vm::{Result, Thread, errors, exec, loader, monitor, replay, values};

use crate::{image, jni, signals, threads};

tubruk_vm::known! {
    METHOD_HANDLE_NATIVES = "java/lang/invoke/MethodHandleNatives" {}
    pub SYSTEM = "java/lang/System" {
        method PHASE_1 = "initPhase1" "()V";
        method PHASE_2 = "initPhase2" "(ZZ)I";
        method PHASE_3 = "initPhase3" "()V";
    }
    THREAD_GROUP = "java/lang/ThreadGroup" {}
    UNSAFE_CONSTANTS = "jdk/internal/misc/UnsafeConstants" {
        field ADDRESS_SIZE: i32 = "ADDRESS_SIZE0";
        field PAGE_SIZE: i32 = "PAGE_SIZE";
        field BIG_ENDIAN: u8 = "BIG_ENDIAN";
        field UNALIGNED_ACCESS: u8 = "UNALIGNED_ACCESS";
    }
    REFLECT_METHOD = "java/lang/reflect/Method" {}
}

/// The program's objects get the same identity hashes however many the boot has used.
const PROGRAM_HASH_SEED: NonZeroU32 = NonZeroU32::new(0x2545_f491).unwrap();

/// Returns false if the module system could not start. It has then said why.
pub fn boot(thread: &mut Thread) -> Result<bool> {
    loader::load_first_classes(thread)?;
    replay::start(thread);
    let missing_image = image::restore(thread)?;
    jni::start(thread)?;
    set_unsafe_constants(thread)?;
    initialize(thread, &[&known::STRING, &SYSTEM, &known::CLASS])?;
    errors::prepare(thread)?;

    let system_group = THREAD_GROUP.construct(thread, "()V", &[])?;
    let name = string::new(thread, "main")?;
    let main_group =
        THREAD_GROUP.construct(thread, "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V", values![system_group, name])?;
    threads::set_groups(system_group, main_group);
    threads::adopt(thread, Some("main"), None, false)?;

    known::METHOD_HANDLE.get(thread)?;
    known::LAMBDA_FORM.get(thread)?;
    exec::enable_method_handles(thread);
    initialize(thread, &[&known::MODULE, &REFLECT_METHOD, &known::FINALIZER])?;
    PHASE_1.call(thread, &[])?;
    // An overflowing stack must not be the first to want these.
    initialize(thread, &[&errors::NULL_POINTER, &errors::CLASS_CAST, &errors::ILLEGAL_MONITOR_STATE])?;
    signals::start(thread)?;
    initialize(thread, &[&known::METHOD_HANDLE, &known::MEMBER_NAME, &METHOD_HANDLE_NATIVES])?;
    if PHASE_2.call(thread, values![false, false])?.int() != 0 {
        return Ok(false);
    }
    replay::booted();
    missing_image.map(|key| image::save(thread, key)).transpose()?;
    monitor::seed_hashes(thread, PROGRAM_HASH_SEED);
    PHASE_3.call(thread, &[]).map(|_| true)
}

fn initialize(thread: &mut Thread, classes: &[&KnownClass]) -> Result<()> {
    classes.iter().try_for_each(|class| class.initialized(thread).map(drop))
}

fn set_unsafe_constants(thread: &mut Thread) -> Result<()> {
    let statics = UNSAFE_CONSTANTS.initialized(thread)?.mirror();
    ADDRESS_SIZE.set(statics, size_of::<usize>() as i32);
    // SAFETY: `sysconf` only reads a setting.
    PAGE_SIZE.set(statics, unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as i32);
    BIG_ENDIAN.set(statics, cfg!(target_endian = "big").into());
    UNALIGNED_ACCESS.set(statics, true.into());
    Ok(())
}
