//! `StackWalker`, which takes the current thread's frames in batches.
//!
//! Java code runs between batches and may deoptimise the frames, so a walk keeps a count and no place in the stack.
//! It reads ahead by as many frames as it has passed, which keeps the whole walk linear.

use std::cell::RefCell;
use std::collections::VecDeque;

use tubruk_abi::object::HEADER_SIZE;
use tubruk_vm::backtrace::Frame;
use tubruk_vm::class::Annotation;
use tubruk_vm::exec::continuation;
use tubruk_vm::object::string;
use tubruk_vm::{ClassRef, Handle, Method, MethodRef, Result, Thread, Value, errors, exec, known, values};

use super::trace;

known! {
    STACK_WALKER = "java/lang/StackWalker" {}
    TRAVERSER = "java/lang/StackStreamFactory$AbstractStackWalker" {
        method DO_STACK_WALK = "doStackWalk" "(JIIII)Ljava/lang/Object;";
    }
    CLASS_INFO = "java/lang/ClassFrameInfo" {
        field INFO_SUBJECT: Handle = "classOrMemberName";
        field INFO_FLAGS: i32 = "flags";
    }
    FRAME_INFO = "java/lang/StackFrameInfo" {
        field INFO_NAME: Handle = "name";
        field INFO_TYPE: Handle = "type";
        field INFO_BCI: u32 = "bci";
    }
    RESOLVED_METHOD = "java/lang/invoke/ResolvedMethodName" {
        field RESOLVED_METHOD_HOLDER: Handle = "vmholder";
    }
}

/// Where a `ResolvedMethodName` has its method's word.
const METHOD_WORD: usize = HEADER_SIZE;

mod mode {
    pub const CLASS_ONLY: i32 = 0x2;
    pub const SHOW_HIDDEN: i32 = 0x20;
    pub const LIVE_FRAMES: i32 = 0x100;
}

mod flag {
    pub const CALLER_SENSITIVE: i32 = 0x10_0000;
    pub const HIDDEN: i32 = 0x40_0000;
}

struct Walk {
    /// The native whose frame marks where each walk began.
    start: MethodRef,
    shows_hidden: bool,
    /// How many frames have been read from the stack, those in `ahead` included.
    read: usize,
    ahead: VecDeque<Frame>,
    /// The frames of the thread that the walk covers. Of a continuation that has yielded, all are in `ahead`.
    source: Source,
}

#[derive(Clone, Copy)]
enum Source {
    /// As far as the continuation of this scope.
    Thread(Option<Handle>),
    Continuation,
}

thread_local! {
    /// The walks in progress, outermost first. A walk's anchor is its position, counted from one.
    static WALKS: RefCell<Vec<Walk>> = const { RefCell::new(Vec::new()) };
}

impl Walk {
    /// `nested` is the number of walks that began after this one.
    fn next_batch(&mut self, thread: &Thread, nested: usize, size: usize) -> Vec<Frame> {
        if let Source::Thread(scope) = self.source
            && self.ahead.len() < size
        {
            let mut frames = continuation::stack_within(thread, scope).frames();
            frames.by_ref().filter(|frame| frame.method == self.start).nth(nested);
            let frames = frames.skip_while(|frame| is_walker(frame.method.holder()));
            let shown = frames.filter(|frame| self.shows_hidden || !frame.method.is_hidden());
            let before = self.ahead.len();
            self.ahead.extend(shown.skip(self.read).take(size + self.read));
            self.read += self.ahead.len() - before;
        }
        self.ahead.drain(..size.min(self.ahead.len())).collect()
    }

    /// The continuation keeps its frames' classes loaded.
    fn go_on_with(&mut self, thread: &Thread, yielded: Handle) {
        let shown = |frame: &Frame| self.shows_hidden || !frame.method.is_hidden();
        let frames = continuation::inspect(thread, yielded, |stack, _| stack.frames().filter(shown).collect());
        (self.ahead, self.source) = (frames.unwrap_or_default(), Source::Continuation);
    }
}

fn is_walker(class: ClassRef) -> bool {
    STACK_WALKER.if_loaded() == Some(class) || class.is_subtype_of(TRAVERSER.loaded())
}

pub fn set_continuation(
    thread: &mut Thread,
    _traverser: Handle,
    anchor: i64,
    _infos: Handle,
    next: Handle,
) -> Result<()> {
    WALKS.with_borrow_mut(|walks| {
        walks.get_mut((anchor as usize).wrapping_sub(1)).map(|it| it.go_on_with(thread, next))
    });
    Ok(())
}

#[expect(clippy::too_many_arguments, reason = "the parameters are those of the Java method")]
pub fn walk(
    thread: &mut Thread,
    traverser: Handle,
    mode: i32,
    skipped: i32,
    scope: Option<Handle>,
    yielded: Option<Handle>,
    end: i32,
    start: i32,
    infos: Handle,
) -> Result<Value> {
    if mode & mode::LIVE_FRAMES != 0 {
        return errors::UNSUPPORTED_OPERATION.throw(thread, "This VM does not show the locals of live frames");
    }
    let own = exec::frames(thread).next().expect("a native method has a frame");
    let shows_hidden = mode & mode::SHOW_HIDDEN != 0;
    let (read, source) = (skipped as usize, Source::Thread(scope));
    let mut walk = Walk { start: own.method, shows_hidden, read, ahead: VecDeque::new(), source };
    yielded.inspect(|&yielded| walk.go_on_with(thread, yielded));
    let anchor = WALKS.with_borrow_mut(|walks| {
        walks.push(walk);
        walks.len() as i64
    });
    let result = fetch(thread, traverser, mode, anchor, 0, end, start, infos)
        .and_then(|count| DO_STACK_WALK.call(thread, values![traverser, anchor, skipped, count, start, start + count]));
    WALKS.with_borrow_mut(Vec::pop);
    result
}

/// Fills `infos[start..end]` as far as there are frames, and returns their number.
#[expect(clippy::too_many_arguments, reason = "the parameters are those of the Java method")]
pub fn fetch(
    thread: &mut Thread,
    _traverser: Handle,
    mode: i32,
    anchor: i64,
    _last_count: i32,
    end: i32,
    start: i32,
    infos: Handle,
) -> Result<i32> {
    let places = start as usize..infos.length().min(end as usize);
    let batch = WALKS.with_borrow_mut(|walks| {
        let nested = walks.len().checked_sub(anchor as usize)?;
        Some(walks.iter_mut().nth_back(nested)?.next_batch(thread, nested, places.len()))
    });
    let Some(batch) = batch else { return errors::INTERNAL.throw(thread, "doStackWalk: corrupted buffers") };
    for (index, &frame) in places.zip(&batch) {
        thread.scope(|thread| {
            let info = errors::non_null(thread, infos.element(thread, index))?;
            fill(thread, info, frame, mode & mode::CLASS_ONLY != 0)
        })?;
    }
    Ok(batch.len() as i32)
}

fn fill(thread: &mut Thread, info: Handle, Frame { method, bci }: Frame, class_only: bool) -> Result<()> {
    let sensitive = if method.has(Annotation::CallerSensitive) { flag::CALLER_SENSITIVE } else { 0 };
    let hidden = if method.is_hidden() { flag::HIDDEN } else { 0 };
    INFO_FLAGS.set(info, INFO_FLAGS.get(info) | i32::from(method.flags) | sensitive | hidden);
    if class_only {
        INFO_SUBJECT.set(info, method.holder().mirror());
        return Ok(());
    }
    let resolved = RESOLVED_METHOD.allocate(thread)?;
    RESOLVED_METHOD_HOLDER.set(resolved, method.holder().mirror());
    // SAFETY: a `ResolvedMethodName` has the hidden field.
    unsafe { resolved.write(METHOD_WORD, method.word()) };
    INFO_SUBJECT.set(info, resolved);
    INFO_BCI.set(info, bci);
    Ok(())
}

fn frame_of(thread: &mut Thread, info: Handle) -> Result<Frame> {
    let resolved = INFO_SUBJECT.get(thread, info).filter(|&subject| RESOLVED_METHOD.has_instance(subject));
    let resolved = errors::non_null(thread, resolved)?;
    // SAFETY: `fill` wrote the word, and the object keeps the method's class loaded.
    Ok(Frame { method: unsafe { Method::from_word(resolved.read(METHOD_WORD)) }, bci: INFO_BCI.get(info) })
}

pub fn expand(thread: &mut Thread, info: Handle) -> Result<()> {
    let method = frame_of(thread, info)?.method;
    INFO_NAME.set(info, string::intern_mutf8(thread, method.name())?);
    if INFO_TYPE.get(thread, info).is_none() {
        INFO_TYPE.set(info, string::from_mutf8(thread, method.descriptor())?);
    }
    Ok(())
}

pub fn describe_frame(thread: &mut Thread, element: Handle, info: Handle) -> Result<()> {
    let frame = frame_of(thread, info)?;
    trace::describe(thread, element, frame)
}
