//! A failure that is remembered, to be thrown again. It holds no object, so it keeps no loader alive.

use crate::backtrace::{self, Frame};
use crate::known::{THROWABLE_CAUSE, THROWABLE_MESSAGE};
use crate::object::string;
use crate::{ClassRef, Handle, Result, Thread};

#[derive(Clone)]
pub(crate) struct SavedError {
    /// `None` stands for `ExceptionInInitializerError`.
    class: Option<ClassRef>,
    message: Option<String>,
    cause: Option<Box<SavedError>>,
    /// Where the original was thrown. Empty if the copy should show where it is thrown itself.
    frames: Vec<Frame>,
}

impl SavedError {
    /// Keeps the class and message of the exception and of its cause.
    pub fn new(thread: &Thread, exception: Handle) -> Self {
        let alone = |exception: Handle| Self {
            class: exception.class().ancestry().find(|class| !class.head.shape.unloadable),
            message: THROWABLE_MESSAGE.get(thread, exception).map(|message| string::to_rust(thread, message)),
            cause: None,
            frames: Vec::new(),
        };
        let cause = THROWABLE_CAUSE.get(thread, exception).filter(|cause| !cause.is(exception));
        Self { cause: cause.map(|cause| Box::new(alone(cause))), ..alone(exception) }
    }

    pub fn of_initializer(thread: &Thread, message: String, original: Handle) -> Self {
        let mut frames = backtrace::of_throwable(thread, original);
        frames.retain(|frame| !frame.method.holder().head.shape.unloadable);
        Self { class: None, message: Some(message), cause: None, frames }
    }

    pub fn create(&self, thread: &mut Thread) -> Result<Handle> {
        // A cause whose class has no usual constructor is left out.
        let cause = self.cause.as_ref().and_then(|cause| cause.create(thread).map_err(|it| thread.catch(it)).ok());
        let class = self.class.map_or_else(|| super::IN_INITIALIZER.get(thread), Ok)?;
        let exception = super::create(thread, class, self.message.as_deref(), cause)?;
        if !self.frames.is_empty() {
            backtrace::set(thread, exception, &self.frames)?;
        }
        Ok(exception)
    }
}
