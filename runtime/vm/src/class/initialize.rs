//! Initialisation (JVMS 5.5).

use std::sync::atomic::Ordering::{Relaxed, Release};

use parking_lot::{Condvar, Mutex};

use super::{Class, Signature, State};
use crate::errors::{self, SavedError};
use crate::object::string;
use crate::resolve::cache::Key;
use crate::{ClassRef, Handle, MethodRef, Result, Thread, exec, known, resolve, values};

/// Guards each class's `initializer`. One lock serves all, as threads rarely wait here.
static LOCK: Mutex<()> = Mutex::new(());
static FINISHED: Condvar = Condvar::new();

impl Class {
    /// Returns once the class is initialised, or at once if this thread is initialising it.
    #[inline]
    pub fn initialize(&'static self, thread: &mut Thread) -> Result<()> {
        if self.is_initialized() || self.head.initializer.load(Relaxed) == thread.address() {
            return Ok(());
        }
        thread.scope(|thread| self.initialize_now(thread))
    }

    /// Initialises the class [ahead](Thread::ahead) of the program, if that runs no code. Or else gives the class, or
    /// the supertype, that the program must initialise first.
    pub fn initialize_ahead(&'static self, thread: &mut Thread) -> Result<(), ClassRef> {
        if self.is_initialized() {
            return Ok(());
        } else if self.initializer().is_some() || self.head.initializer.load(Relaxed) != 0 {
            return Err(self);
        }
        // Nothing may be left to fail once the initialisation has begun, as the class would stay unusable.
        self.supertypes_to_initialize().try_for_each(|supertype| supertype.initialize_ahead(thread))?;
        let initialize = |thread: &mut Thread| {
            let mut constants = self.fields.iter().filter_map(|field| field.declaration().constant_value());
            constants.try_for_each(|index| resolve::literal(thread, self, index).map(drop))?;
            self.initialize(thread)
        };
        thread.scope(|thread| thread.ahead(initialize)).ok_or(self)
    }

    fn initialize_now(&'static self, thread: &mut Thread) -> Result<()> {
        thread.keep(self);
        exec::check_stack(thread)?;
        // Thrown within the initialiser, that error would leave an unrelated class unusable.
        thread.check_access_fault()?;
        if thread.is_ahead.get() && !self.is_ready_ahead() {
            thread.refuse_if_ahead()?;
        }
        self.link(thread)?;
        let me = thread.address();
        let state = thread.blocking(|| {
            let mut guard = LOCK.lock();
            FINISHED.wait_while(&mut guard, |()| self.head.initializer.load(Relaxed) != 0);
            if self.state() == State::Linked {
                self.head.initializer.store(me, Relaxed);
            }
            self.state()
        });
        match state {
            State::Initialized => return Ok(()),
            State::Failed => return self.fail_again(thread),
            State::Loaded | State::Linked => {}
        }

        let prepared = self.set_constant_fields(thread).and_then(|()| self.initialize_supertypes(thread));
        let failure = prepared.and_then(|()| self.run_initializer(thread)).err().map(|thrown| thread.catch(thrown));
        if let Some(exception) = failure {
            self.constants.save_error(Key::INITIALIZATION, summarize(thread, exception));
        }
        {
            let _guard = LOCK.lock();
            self.state.store(if failure.is_some() { State::Failed } else { State::Initialized } as u8, Release);
            self.head.initialized.store(failure.is_none(), Release);
            self.head.initializer.store(0, Relaxed);
        }
        FINISHED.notify_all();
        crate::vm().compiler.get().inspect(|compiler| compiler.class_initialized(self));

        let Some(exception) = failure else { return Ok(()) };
        if exception.is_instance_of(known::ERROR.loaded()) {
            return Err(thread.throw(exception));
        }
        let wrapped = errors::IN_INITIALIZER.construct(thread, "(Ljava/lang/Throwable;)V", values![exception])?;
        Err(thread.throw(wrapped))
    }

    fn set_constant_fields(&'static self, thread: &mut Thread) -> Result<()> {
        for field in self.fields.iter().filter(|field| field.is_static()) {
            if let Some(index) = field.declaration().constant_value() {
                thread.scope(|thread| resolve::literal(thread, self, index).map(|it| field.set(self.mirror(), it)))?;
            }
        }
        Ok(())
    }

    fn initialize_supertypes(&'static self, thread: &mut Thread) -> Result<()> {
        if self.is_interface() {
            return Ok(());
        }
        self.superclass.map_or(Ok(()), |superclass| superclass.initialize(thread))?;
        self.initialize_interfaces_with_code(thread, &mut Vec::new())
    }

    fn initialize_interfaces_with_code(&self, thread: &mut Thread, visited: &mut Vec<u32>) -> Result<()> {
        for interface in self.interfaces {
            if !visited.contains(&interface.word()) {
                visited.push(interface.word());
                interface.initialize_interfaces_with_code(thread, visited)?;
                if interface.has_defaults() {
                    interface.initialize(thread)?;
                }
            }
        }
        Ok(())
    }

    fn supertypes_to_initialize(&'static self) -> impl Iterator<Item = ClassRef> {
        let interfaces = self.all_interfaces().filter(|it| it.has_defaults());
        self.superclass.into_iter().chain(interfaces).filter(|_| !self.is_interface())
    }

    fn is_ready_ahead(&'static self) -> bool {
        self.initializer().is_none() && self.supertypes_to_initialize().all(Class::is_initialized)
    }

    fn has_defaults(&self) -> bool {
        self.methods.iter().any(|method| !method.is_abstract() && !method.is_static())
    }

    pub fn initializer(&self) -> Option<MethodRef> {
        self.find_method(Signature::of("<clinit>", "()V")).filter(|method| method.is_static())
    }

    fn run_initializer(&'static self, thread: &mut Thread) -> Result<()> {
        let Some(method) = self.initializer() else { return Ok(()) };
        crate::archive::constants::initialize(thread, self, |thread| method.invoke(thread, &[]).map(drop))
    }

    fn fail_again(&self, thread: &mut Thread) -> Result<()> {
        let cause = self.constants.saved_error(Key::INITIALIZATION).map(|saved| saved.create(thread)).transpose()?;
        errors::NO_CLASS_DEF.throw_with_cause(thread, format_args!("Could not initialize class {self}"), cause)
    }
}

/// What later uses of a class are told about the failure of its initialiser.
fn summarize(thread: &Thread, exception: Handle) -> SavedError {
    let text = |string: Option<Handle>| string.map(|string| string::to_rust(thread, string));
    let detail = text(known::THROWABLE_MESSAGE.get(thread, exception)).map_or_else(String::new, |it| format!(": {it}"));
    let name = text(thread.current_object().and_then(|it| known::THREAD_NAME.get(thread, it))).unwrap_or_default();
    let message = format!("Exception {}{detail} [in thread \"{name}\"]", exception.class());
    SavedError::of_initializer(thread, message, exception)
}
