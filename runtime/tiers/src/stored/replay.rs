//! Checks the facts of stored code against this run, and so finds what its symbols stand for here.
//!
//! It works [ahead](Thread::ahead) of the program, so it resolves what it can and leaves the rest to be waited for.

use std::sync::Arc;

use tubruk_abi::{Fault, ShapeKind};
use tubruk_cache::Digest;
use tubruk_classfile::Kind;
use tubruk_code::Image;
use tubruk_vm::compiled::{Assumption, Bindings};
use tubruk_vm::{Class, ClassRef, Handle, MethodRef, Thread, Value, errors, resolve};

use super::facts::{Body, Content, Fact, Grounds, MethodName, Needs, Target};
use super::facts::{ClassNumber, MethodNumber, ObjectNumber};
use crate::oracle::lookup;

/// Why stored code cannot run.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Obstacle {
    /// There is no class with this fingerprint yet.
    Undefined(Digest),
    Uninitialized(ClassRef),
    /// Something that may change without notice, such as a call site that is not linked or a field that is still null.
    Unsettled(&'static str),
    /// It never will in this run.
    Contradicted(&'static str),
}

impl Obstacle {
    pub fn describe(self) -> &'static str {
        match self {
            Obstacle::Undefined(_) => "a class that it uses has changed or was not loaded",
            Obstacle::Uninitialized(_) => "a class that it uses was not initialised",
            Obstacle::Unsettled(why) | Obstacle::Contradicted(why) => why,
        }
    }
}

type Checked<T = ()> = Result<T, Obstacle>;

const DAMAGED: Obstacle = Obstacle::Contradicted("its record is damaged");
const UNRESOLVED: Obstacle = Obstacle::Unsettled("something that it uses was not resolved");
const OTHER_CLASS: Obstacle = Obstacle::Contradicted("a class that it uses has changed");
const OTHER_OBJECT: Obstacle = Obstacle::Unsettled("a constant that it uses differs");

struct Replay<'a> {
    thread: &'a mut Thread,
    needs: Needs,
    grounds: Grounds,
    root: MethodRef,
    classes: Vec<Option<ClassRef>>,
    methods: Vec<Option<MethodRef>>,
    objects: Vec<Option<Handle>>,
    assumptions: Vec<Assumption>,
}

/// Makes local handles, and may collect. The caller supplies the routines.
pub fn check(thread: &mut Thread, root: MethodRef, record: &[u8]) -> Checked<(Image, Bindings<'static>)> {
    let (needs, rest): (Needs, _) = tubruk_cache::decode_first(record).ok_or(DAMAGED)?;
    for &(class, must_be_initialized) in &needs.awaited {
        let name = needs.classes[class as usize].ok_or(DAMAGED)?;
        let class = name.load(thread, root.holder().loader).ok_or(Obstacle::Undefined(name.fingerprint))?;
        if must_be_initialized {
            class.initialize_ahead(thread).map_err(Obstacle::Uninitialized)?;
        }
    }
    require(!root.holder().is_latent(), Obstacle::Undefined(root.holder().fingerprint()))?;
    let (mut grounds, rest): (Grounds, _) = tubruk_cache::decode_first(rest).ok_or(DAMAGED)?;
    let (classes, methods) = (vec![None; needs.classes.len()], vec![None; grounds.methods.len()]);
    let (objects, facts) = (vec![None; grounds.objects.len()], std::mem::take(&mut grounds.facts));
    let mut replay = Replay { thread, needs, grounds, root, classes, methods, objects, assumptions: Vec::new() };
    replay.bind_method(0, root)?;
    facts.into_iter().try_for_each(|fact| replay.check(fact))?;

    let Body { image, classes, methods, objects } = tubruk_cache::decode(rest).ok_or(DAMAGED)?;
    let bindings = Bindings {
        classes: classes.into_iter().map(|class| replay.class(class)).collect::<Checked<_>>()?,
        methods: methods.into_iter().map(|method| replay.method(method)).collect::<Checked<_>>()?,
        objects: objects.into_iter().map(|object| replay.object(object)).collect::<Checked<_>>()?,
        routines: &[],
        counters: Arc::default(),
        assumptions: replay.assumptions,
    };
    Ok((image, bindings))
}

fn require(holds: bool, obstacle: Obstacle) -> Checked {
    if holds { Ok(()) } else { Err(obstacle) }
}

impl Replay<'_> {
    fn check(&mut self, fact: Fact) -> Checked {
        match fact {
            Fact::Superclass { class, superclass } => {
                let found = self.class(class)?.superclass.ok_or(DAMAGED)?;
                self.bind_class(superclass, found)
            }
            Fact::Element { array, element } => {
                let found = self.class(array)?.element().ok_or(DAMAGED)?;
                self.bind_class(element, found)
            }
            Fact::ArrayOf { element, array } => {
                let element = self.class(element)?;
                let found = self.ahead(|thread| element.array_class(thread))?;
                self.bind_class(array, found)
            }
            Fact::Subtype { class, target, holds } => {
                require(self.class(class)?.is_subtype_of(self.class(target)?) == holds, OTHER_CLASS)
            }
            Fact::Initialized(class) => {
                self.class(class)?.initialize_ahead(self.thread).map_err(Obstacle::Uninitialized)
            }
            Fact::Named { context, class } => {
                let (loader, namesake) = (self.class(context)?.loader, self.guess_class(class)?);
                let found = self.ahead(|thread| loader.load(thread, namesake.name()))?;
                self.bind_class(class, found)
            }
            Fact::Class { user, index, class } => {
                let from = self.method(user)?.holder();
                let found = self.ahead(|thread| resolve::class(thread, from, index))?;
                self.bind_class(class, found)
            }
            Fact::Constant { user, index, value } => {
                let from = self.method(user)?.holder();
                let found = self.ahead(|thread| resolve::constant(thread, from, index))?;
                self.bind_content(value, found)
            }
            Fact::Field { user, index, is_static, writes, holder } => {
                let (user, usage) = (self.method(user)?, resolve::FieldUse { is_static, is_write: writes });
                let found = self.ahead(|thread| resolve::field(thread, user, index, usage))?;
                self.bind_class(holder, found.holder())
            }
            Fact::Link { user, index, site, target, named, appendix } => {
                let (user, (kind, bci)) = (self.method(user)?, site.kind_and_position());
                let (call, found) = lookup::link(self.thread, user, bci, kind, index, true).ok_or(UNRESOLVED)?;
                self.bind_class(named, found)?;
                self.bind_target(target, call)?;
                self.bind_content(appendix, call.appendix.into())
            }
            Fact::Select { class, method, selected } => {
                let found = self.class(class)?.foresee_dispatch(self.method(method)?).ok_or(OTHER_CLASS)?;
                self.bind_method(selected, found)
            }
            Fact::Mirror { class, mirror } => {
                let found = self.class(class)?.mirror();
                self.bind_object(mirror, found)
            }
            Fact::Mirrored { mirror, class } => {
                let mirror = self.object(mirror)?;
                require(mirror.class().head.shape.kind == ShapeKind::Mirror, DAMAGED)?;
                self.bind_class(class, Class::of_mirror(mirror)).or(Err(OTHER_OBJECT))
            }
            Fact::StandIn { fault, object } => {
                let (fault, class) =
                    (Fault::ALL[usize::from(fault)], self.class(self.grounds.objects[object as usize])?);
                class.initialize_ahead(self.thread).map_err(Obstacle::Uninitialized)?;
                let found = self.ahead(|thread| errors::make_stand_in(thread, fault, class))?;
                self.bind_object(object, found)
            }
            Fact::Read { object, offset, kind, value } => {
                let (object, kind) = (self.object(object)?, Kind::from_letter(kind).ok_or(DAMAGED)?);
                // SAFETY: the object has the class that it had when the compiler read there. Earlier facts have checked
                // the length of an array, and the class that a mirror stands for.
                let found = unsafe { object.read_value(self.thread, offset as usize, kind) };
                self.bind_content(value, found)
            }
            Fact::HandleEntry { handle, method } => {
                let found = lookup::handle_entry(self.thread, self.object(handle)?).ok_or(UNRESOLVED)?;
                self.bind_method(method, found).or(Err(OTHER_OBJECT))
            }
            Fact::MemberTarget { member, target } => {
                let call = lookup::member_target(self.object(member)?).ok_or(UNRESOLVED)?;
                self.bind_target(target, call).or(Err(OTHER_OBJECT))
            }
            Fact::UniqueTarget { class, method, target } => {
                let (class, method, target) = (self.class(class)?, self.method(method)?, self.method(target)?);
                self.assumptions.push(Assumption::UniqueTarget { class, method, target });
                Ok(())
            }
            Fact::CallSiteTarget { site, target } => {
                let (site, target) = (self.object(site)?, self.object(target)?);
                self.assumptions.push(Assumption::CallSiteTarget { site, target });
                Ok(())
            }
        }
    }

    fn ahead<T>(&mut self, work: impl FnOnce(&mut Thread) -> tubruk_vm::Result<T>) -> Checked<T> {
        self.thread.ahead(work).ok_or(UNRESOLVED)
    }

    /// A class that fits the name, which no fact may have led to yet.
    fn guess_class(&mut self, number: ClassNumber) -> Checked<ClassRef> {
        if let Some(class) = self.classes[number as usize] {
            return Ok(class);
        }
        let name = self.needs.classes[number as usize].ok_or(DAMAGED)?;
        name.load(self.thread, self.root.holder().loader).ok_or(Obstacle::Undefined(name.fingerprint))
    }

    fn class(&mut self, number: ClassNumber) -> Checked<ClassRef> {
        let class = self.guess_class(number)?;
        self.bind_class(number, class).map(|()| class)
    }

    /// The optimiser took two symbols to be two things, so no thing may serve for both.
    fn bind_class(&mut self, number: ClassNumber, class: ClassRef) -> Checked {
        if let Some(bound) = self.classes[number as usize] {
            return require(bound == class, OTHER_CLASS);
        }
        let fits = self.needs.classes[number as usize].is_some_and(|name| name.fits(class));
        require(fits && !self.classes.contains(&Some(class)), OTHER_CLASS)?;
        self.thread.keep(class);
        self.classes[number as usize] = Some(class);
        Ok(())
    }

    fn method(&mut self, number: MethodNumber) -> Checked<MethodRef> {
        if let Some(method) = self.methods[number as usize] {
            return Ok(method);
        }
        let name = self.grounds.methods[number as usize].ok_or(DAMAGED)?;
        let method = self.class(name.holder)?.methods.get(usize::from(name.index)).ok_or(DAMAGED)?;
        self.bind_method(number, method).map(|()| method)
    }

    fn bind_method(&mut self, number: MethodNumber, method: MethodRef) -> Checked {
        let name = self.grounds.methods[number as usize].ok_or(DAMAGED)?;
        self.bind_class(name.holder, method.holder())?;
        let bound = *self.methods[number as usize].get_or_insert(method);
        require(bound == method && name == MethodName::new(name.holder, method), OTHER_CLASS)
    }

    fn bind_target(&mut self, target: Target, call: resolve::Call) -> Checked {
        require(target.slot == call.dispatch.into(), OTHER_CLASS)?;
        self.bind_method(target.method, call.method)
    }

    fn object(&self, number: ObjectNumber) -> Checked<Handle> {
        self.objects[number as usize].ok_or(DAMAGED)
    }

    fn bind_object(&mut self, number: ObjectNumber, object: Handle) -> Checked {
        if let Some(bound) = self.objects[number as usize] {
            return require(bound.is(object), OTHER_OBJECT);
        }
        self.bind_class(self.grounds.objects[number as usize], object.class()).or(Err(OTHER_OBJECT))?;
        require(!self.objects.iter().flatten().any(|other| other.is(object)), OTHER_OBJECT)?;
        self.objects[number as usize] = Some(self.thread.local(object));
        Ok(())
    }

    fn bind_content(&mut self, content: Content, found: Value) -> Checked {
        match (content, found.reference()) {
            (Content::Object(number), Some(object)) => self.bind_object(number, object),
            (Content::Null, None) => Ok(()),
            (Content::Bits(bits), None) => require(bits == found.to_slot(), OTHER_OBJECT),
            _ => Err(OTHER_OBJECT),
        }
    }
}
