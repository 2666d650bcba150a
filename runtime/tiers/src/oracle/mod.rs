//! The compiler's view of the VM. It runs no Java code, and notes each answer that stored code would rest on.

mod contexts;
mod discretion;
pub mod lookup;
mod observer;
mod profiles;
mod symbols;
mod traits;

use std::sync::atomic::Ordering::Relaxed;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use tubruk_abi::ShapeKind;
use tubruk_abi::class::SubtypeTest;
use tubruk_classfile::{FieldType, InvokeKind, Kind, Mutf8};
use tubruk_ir::oracle::{ClassInfo, ClassKind, Dispatch, FieldInfo, FieldUse, Link, MethodInfo, Reading, TypeProfile};
use tubruk_ir::probe::Plan;
use tubruk_ir::{Assumption, ClassId, Constant, MethodId, ObjectId, Oracle, Storage, Trap};
use tubruk_options::Mode;
use tubruk_vm::{Class, ClassRef, Handle, MethodRef, Thread, Value, compiled, exec, known, resolve, vm};

use crate::contexts::Step;
use crate::stored::facts::{CallKind, Content, Fact, Target, Transcript};
use crate::stored::habits::{self, Habit};

pub use observer::Watch;
pub use symbols::Symbols;
pub use traits::{is_all_bytecode, name};

/// The compiled method is the first that the oracle hears of.
const ROOT: MethodId = MethodId::FIRST;

/// What a compilation does about the cache.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Storing {
    Never,
    /// It folds the program's data where it meets any, and is then not stored.
    IfPossible,
    /// It leaves the program's data to be loaded.
    Always,
}

/// Serves one compilation. It makes local handles, and lets collections happen as it goes.
pub struct VmOracle<'t> {
    thread: &'t mut Thread,
    watch: Watch,
    activations: contexts::Activations,
    storing: Storing,
    symbols: Symbols,
    methods: SecondaryMap<MethodId, Option<MethodInfo<'static>>>,
    classes: SecondaryMap<ClassId, Option<ClassInfo>>,
    profiles: profiles::Profiles,
    /// By the name's address.
    named_classes: FxHashMap<*const u8, Option<ClassId>>,
    unique_targets: FxHashMap<(ClassId, MethodId), Option<MethodId>>,
    assumed: Vec<Assumption>,
    inlined: Vec<MethodId>,
    transcript: Transcript,
    discretion: discretion::Discretion,
}

/// What is left of an oracle.
pub struct Findings {
    pub symbols: Symbols,
    /// The call that leads to each context after the root.
    pub steps: Vec<Step>,
    /// `None` if the code is not to be stored.
    pub facts: Option<Vec<Fact>>,
}

impl<'t> VmOracle<'t> {
    pub fn new(thread: &'t mut Thread, watch: Watch, plan: Plan, storing: Storing) -> Self {
        VmOracle {
            thread,
            watch,
            activations: contexts::Activations::new(plan),
            storing,
            symbols: Symbols::default(),
            methods: SecondaryMap::new(),
            classes: SecondaryMap::new(),
            profiles: Default::default(),
            named_classes: FxHashMap::default(),
            unique_targets: FxHashMap::default(),
            assumed: Vec::new(),
            inlined: Vec::new(),
            transcript: Transcript::default(),
            discretion: Default::default(),
        }
    }

    pub fn finish(mut self) -> Findings {
        if self.storing != Storing::Never {
            self.inlined.iter().chain([&ROOT]).for_each(|&method| self.profiles.store(self.symbols.methods[method]));
        }
        let is_stored = self.storing != Storing::Never && !self.transcript.is_private;
        let facts = is_stored.then_some(self.transcript.facts);
        Findings { symbols: self.symbols, steps: self.activations.steps(), facts }
    }

    fn note(&mut self, fact: Fact) {
        if self.storing != Storing::Never {
            self.transcript.add(fact);
        }
    }

    /// Whether an earlier run has gone through the method. This one is then likely to resolve all that it did.
    fn has_history(&mut self, method: MethodId) -> bool {
        self.profiles.earlier(self.symbols.methods[method]).is_some()
    }

    fn resolve_ahead<T>(
        &mut self,
        user: MethodId,
        work: impl FnOnce(&mut Thread) -> tubruk_vm::Result<T>,
    ) -> Option<T> {
        self.has_history(user).then(|| self.thread.ahead(work))?
    }

    /// A method that has never run has no profile, and little of it is resolved.
    fn is_compilable(&mut self, id: MethodId) -> bool {
        let method = self.symbols.methods[id];
        traits::is_all_bytecode(method)
            && (exec::has_started(method) || self.resolve_ahead(id, |thread| method.holder().link(thread)).is_some())
            && !exec::code(method).tracks_monitors()
    }

    pub fn method_id(&mut self, method: MethodRef) -> MethodId {
        self.symbols.method(self.thread, method)
    }

    fn class_id(&mut self, class: ClassRef) -> ClassId {
        self.symbols.class(self.thread, class)
    }

    fn object_id(&mut self, object: Handle) -> ObjectId {
        self.symbols.object(self.thread, object)
    }

    fn holder(&self, method: MethodId) -> ClassRef {
        self.symbols.methods[method].holder()
    }

    fn constant(&mut self, value: Value) -> (Constant, Content) {
        let bits = Content::Bits(value.to_slot());
        match (value, value.reference().map(|object| self.object_id(object))) {
            (Value::Int(number), _) => (Constant::Int(number), bits),
            (Value::Long(number), _) => (Constant::Long(number), bits),
            (Value::Float(number), _) => (Constant::Float(number.to_bits()), bits),
            (Value::Double(number), _) => (Constant::Double(number.to_bits()), bits),
            (_, Some(object)) => (Constant::Object(object), Content::Object(object.as_u32())),
            (_, None) => (Constant::Null, Content::Null),
        }
    }

    fn target(&mut self, call: resolve::Call) -> Target {
        Target { method: self.method_id(call.method).as_u32(), slot: call.dispatch.into() }
    }

    fn dispatch(&mut self, call: resolve::Call) -> Dispatch {
        match call.dispatch {
            resolve::Dispatch::Direct => Dispatch::Direct,
            resolve::Dispatch::Virtual { slot } => Dispatch::Virtual { slot },
            resolve::Dispatch::Interface { slot } => {
                Dispatch::Interface { interface: self.class_id(call.method.holder()), slot }
            }
        }
    }

    /// Under `-Xcomp` the interpreter sees too little for its counts to mean anything.
    fn habit(&mut self, method: MethodId, bci: u32) -> Option<Habit<ClassRef>> {
        self.profiles.at(self.symbols.methods[method], bci).filter(|_| vm().options.mode != Mode::CompileAll)
    }

    /// For classes, with their counts, that have been read from a profile since the last poll.
    fn profile_of(&mut self, seen: impl Iterator<Item = (ClassRef, u32)>, others: u32) -> TypeProfile {
        let mut profile = TypeProfile { others: others as f32, ..TypeProfile::default() };
        profile.classes.extend(seen.map(|(class, count)| (self.class_id(class), count.max(1) as f32)));
        profile.classes.sort_by(|a, b| b.1.total_cmp(&a.1));
        profile
    }

    fn describe_field(&mut self, field: tubruk_vm::FieldRef) -> FieldInfo {
        FieldInfo {
            holder: self.class_id(field.holder()),
            offset: field.offset,
            order: traits::order(field),
            is_final: field.is_final(),
            constancy: traits::constancy(field),
        }
    }

    fn describe_class(&mut self, class: ClassRef) -> ClassInfo {
        let kind = match class.element() {
            Some(element) => ClassKind::Array { element: self.class_id(element), storage: Storage::of(element.kind) },
            None if class.is_primitive() => ClassKind::Primitive,
            None if class.is_interface() => ClassKind::Interface,
            None => {
                let is_plain = class.is_instantiable() && class.head.shape.kind != ShapeKind::Mirror;
                ClassKind::Instance { size: is_plain.then_some(class.head.shape.instance_size) }
            }
        };
        ClassInfo {
            kind,
            superclass: class.superclass.map(|superclass| self.class_id(superclass)),
            is_final: class.innermost_element().is_primitive() || class.innermost_element().is_final(),
            is_hidden: class.is_hidden,
            has_finalizer: class.head.has_finalizer,
            display_offset: (class.head.subtype_test == SubtypeTest::Display).then_some(class.head.display_offset),
        }
    }
}

impl Oracle<'static> for VmOracle<'_> {
    fn assume(&mut self, assumption: Assumption) {
        if self.assumed.contains(&assumption) {
            return;
        }
        self.assumed.push(assumption);
        self.note(match assumption {
            Assumption::UniqueTarget { class, method, target } => {
                Fact::UniqueTarget { class: class.as_u32(), method: method.as_u32(), target: target.as_u32() }
            }
            Assumption::CallSiteTarget { site, target } => {
                Fact::CallSiteTarget { site: site.as_u32(), target: target.as_u32() }
            }
        });
        let Symbols { classes, methods, objects, assumptions, .. } = &mut self.symbols;
        assumptions.push(match assumption {
            Assumption::UniqueTarget { class, method, target } => compiled::Assumption::UniqueTarget {
                class: classes[class],
                method: methods[method],
                target: methods[target],
            },
            Assumption::CallSiteTarget { site, target } => {
                compiled::Assumption::CallSiteTarget { site: objects[site], target: objects[target] }
            }
        });
    }

    fn method(&mut self, id: MethodId) -> MethodInfo<'static> {
        if let Some(info) = self.methods[id] {
            return info;
        }
        self.thread.poll();
        let method = self.symbols.methods[id];
        let info = MethodInfo {
            declaration: method.declaration(),
            holder: self.class_id(method.holder()),
            compilable: self.is_compilable(id),
            inlining: traits::inlining(method),
            is_system: method.holder().loader.is_boot(),
            is_reflection: traits::is_reflection_frame(method),
            kernel: tubruk_vm::exec::kernel(method).map(|kernel| kernel.call),
            compiled_size: method.existing_state().map_or(0, |state| state.compiled.first_size.load(Relaxed)),
        };
        *self.methods[id].insert(info)
    }

    fn class(&mut self, id: ClassId) -> ClassInfo {
        self.classes[id].unwrap_or_else(|| {
            let info = self.describe_class(self.symbols.classes[id]);
            if let Some(superclass) = info.superclass {
                self.note(Fact::Superclass { class: id.as_u32(), superclass: superclass.as_u32() });
            }
            if let ClassKind::Array { element, .. } = info.kind {
                self.note(Fact::Element { array: id.as_u32(), element: element.as_u32() });
            }
            *self.classes[id].insert(info)
        })
    }

    fn is_initialized(&mut self, id: ClassId) -> bool {
        let class = self.symbols.classes[id];
        let is_initialized =
            class.is_initialized() || self.has_history(ROOT) && class.initialize_ahead(self.thread).is_ok();
        if is_initialized {
            self.note(Fact::Initialized(id.as_u32()));
        }
        is_initialized
    }

    fn is_subtype(&mut self, class: ClassId, target: ClassId) -> bool {
        let holds = self.symbols.classes[class].is_subtype_of(self.symbols.classes[target]);
        if class != target {
            self.note(Fact::Subtype { class: class.as_u32(), target: target.as_u32(), holds });
        }
        holds
    }

    fn find_class(&mut self, context: ClassId, name: &'static Mutf8) -> Option<ClassId> {
        let (key, loader) = (name.as_bytes().as_ptr(), self.symbols.classes[context].loader);
        if let Some(&class) = self.named_classes.get(&key) {
            return class;
        }
        let is_array = name.as_bytes().starts_with(b"[");
        let class = if is_array { loader.find_loaded_type(FieldType::new(name)) } else { loader.find_loaded(name) };
        let class = class.map(|class| self.class_id(class));
        class.inspect(|class| self.note(Fact::Named { context: context.as_u32(), class: class.as_u32() }));
        self.named_classes.insert(key, class);
        class
    }

    fn array_of(&mut self, element: ClassId) -> Option<ClassId> {
        let class = self.symbols.classes[element];
        let array = class.existing_array_class().or_else(|| {
            // `void` has no arrays.
            (!class.is_primitive()).then(|| self.resolve_ahead(ROOT, |thread| class.array_class(thread)))?
        })?;
        let array = self.class_id(array);
        self.note(Fact::ArrayOf { element: element.as_u32(), array: array.as_u32() });
        Some(array)
    }

    fn primitive_array(&mut self, element: Kind) -> Option<ClassId> {
        Class::primitive(element).existing_array_class().map(|class| self.class_id(class))
    }

    fn constant_at(&mut self, method: MethodId, index: u16) -> Option<Constant> {
        let from = self.holder(method);
        let value = resolve::resolved_constant(from, index)
            .or_else(|| self.resolve_ahead(method, |thread| resolve::constant(thread, from, index)))?;
        let (constant, value) = self.constant(value);
        match (from.file().constant(index), constant) {
            (tubruk_classfile::Constant::String(_), Constant::Object(string)) => self.discretion.add_literal(string),
            (_, Constant::Object(_) | Constant::Null) => {}
            (tubruk_classfile::Constant::Dynamic { .. }, _) => self.transcript.is_private = true,
            _ => return Some(constant),
        }
        self.note(Fact::Constant { user: method.as_u32(), index, value });
        Some(constant)
    }

    fn class_at(&mut self, method: MethodId, index: u16) -> Option<ClassId> {
        let from = self.holder(method);
        let class = resolve::resolved_class(from, index)
            .or_else(|| self.resolve_ahead(method, |thread| resolve::class(thread, from, index)))?;
        let class = self.class_id(class);
        self.note(Fact::Class { user: method.as_u32(), index, class: class.as_u32() });
        Some(class)
    }

    fn field_at(
        &mut self,
        method: MethodId,
        index: u16,
        FieldUse { is_static, writes }: FieldUse,
    ) -> Option<FieldInfo> {
        let (user, usage) = (self.symbols.methods[method], resolve::FieldUse { is_static, is_write: writes });
        let field = resolve::resolved_field(user, index, usage)
            .or_else(|| self.resolve_ahead(method, |thread| resolve::field(thread, user, index, usage)))?;
        let field = self.describe_field(field);
        self.note(Fact::Field { user: method.as_u32(), index, is_static, writes, holder: field.holder.as_u32() });
        Some(field)
    }

    fn instance_fields(&mut self, class: ClassId) -> Option<Vec<(FieldInfo, Storage)>> {
        let class = self.symbols.classes[class];
        let fields = || class.ancestry().flat_map(|class| class.fields.iter()).filter(|field| !field.is_static());
        // Hidden fields come first.
        let first = fields().map(|field| field.offset).min().unwrap_or(class.head.shape.instance_size);
        let is_plain = class.head.shape.kind == ShapeKind::Instance && !class.head.has_finalizer;
        (is_plain && first as usize == tubruk_abi::object::HEADER_SIZE)
            .then(|| fields().map(|field| (self.describe_field(field), Storage::of(field.kind))).collect())
    }

    fn field_at_offset(
        &mut self,
        class: ClassId,
        is_static: bool,
        offset: u32,
    ) -> Option<(FieldInfo, FieldType<'static>)> {
        let field = lookup::field_at_offset(self.symbols.classes[class], is_static, offset)?;
        let info = self.describe_field(field);
        self.is_subtype(class, info.holder);
        Some((info, FieldType::new(field.descriptor())))
    }

    fn link_at(&mut self, method: MethodId, bci: u32, kind: InvokeKind, index: u16) -> Option<Link> {
        let (user, resolves) = (self.symbols.methods[method], self.has_history(method));
        let (call, named) = lookup::link(self.thread, user, bci, kind, index, resolves)?;
        let (from, named) = (user.holder(), self.class_id(named));
        let (target, appendix) = (self.target(call), self.constant(call.appendix.into()).1);
        let site = CallKind::new(kind, bci);
        self.note(Fact::Link { user: method.as_u32(), index, site, target, named: named.as_u32(), appendix });
        let is_own_interface = kind == InvokeKind::Special && from.is_interface() && !call.method.is_constructor();
        Some(Link {
            method: self.method_id(call.method),
            dispatch: self.dispatch(call),
            named,
            required: call.required_interface.or(is_own_interface.then_some(from)).map(|class| self.class_id(class)),
            appendix: call.appendix.map(|appendix| self.object_id(appendix)),
        })
    }

    fn select(&mut self, class: ClassId, method: MethodId) -> Option<MethodId> {
        let selected = self.symbols.classes[class].foresee_dispatch(self.symbols.methods[method])?;
        let selected = self.method_id(selected);
        self.note(Fact::Select { class: class.as_u32(), method: method.as_u32(), selected: selected.as_u32() });
        Some(selected)
    }

    fn unique_target(&mut self, class: ClassId, method: MethodId) -> Option<MethodId> {
        if let Some(&target) = self.unique_targets.get(&(class, method)) {
            return target;
        }
        let (receiver, called) = (self.symbols.classes[class], self.symbols.methods[method]);
        let target = match compiled::targets(receiver, called) {
            _ if habits::was_overridden(receiver, called) => None,
            compiled::Targets::One(target) => Some(self.method_id(target)),
            compiled::Targets::Several => {
                habits::store_override(receiver, called);
                None
            }
            compiled::Targets::Unknown => None,
        };
        self.unique_targets.insert((class, method), target);
        target
    }

    fn mirror(&mut self, class: ClassId) -> ObjectId {
        let mirror = self.object_id(self.symbols.classes[class].mirror());
        self.note(Fact::Mirror { class: class.as_u32(), mirror: mirror.as_u32() });
        mirror
    }

    fn stand_in(&mut self, fault: tubruk_abi::Fault) -> Option<ObjectId> {
        let object = self.object_id(tubruk_vm::errors::stand_in(fault)?);
        self.note(Fact::StandIn { fault: fault as u8, object: object.as_u32() });
        Some(object)
    }

    fn mirrored(&mut self, mirror: ObjectId) -> Option<ClassId> {
        let object = Some(self.symbols.objects[mirror]).filter(|it| it.class().head.shape.kind == ShapeKind::Mirror)?;
        let class = self.class_id(Class::of_mirror(object));
        self.note(Fact::Mirrored { mirror: mirror.as_u32(), class: class.as_u32() });
        Some(class)
    }

    fn class_of(&mut self, object: ObjectId) -> ClassId {
        self.class_id(self.symbols.objects[object].class())
    }

    fn read(&mut self, id: ObjectId, offset: u32, kind: Kind, reading: Reading) -> Option<Constant> {
        let object = self.symbols.objects[id];
        // SAFETY: the compiler asks only for a field of the object's class, or an element within its length.
        let value = unsafe { object.read_value(self.thread, offset as usize, kind) };
        let (constant, value) = self.constant(value);
        if reading == Reading::Stable && constant == Constant::zero(constant.ty()) {
            return None;
        }
        // A literal's hash is the same in each run, but may not have been worked out yet.
        let is_hash = reading == Reading::Stable && kind == Kind::Int && self.discretion.is_literal(id);
        if self.storing == Storing::Never || reading == Reading::Hint || is_hash {
            return Some(constant);
        }
        if let Constant::Object(found) = constant {
            self.discretion.follow(id, object, offset, found);
        } else if reading != Reading::Setting && !self.discretion.allows(id, object, offset, kind) {
            self.transcript.is_private |= self.storing == Storing::IfPossible;
            return self.transcript.is_private.then_some(constant);
        }
        self.note(Fact::Read { object: id.as_u32(), offset, kind: kind.letter(), value });
        Some(constant)
    }

    fn handle_entry(&mut self, handle: ObjectId) -> Option<MethodId> {
        let method = self.method_id(lookup::handle_entry(self.thread, self.symbols.objects[handle])?);
        self.note(Fact::HandleEntry { handle: handle.as_u32(), method: method.as_u32() });
        Some(method)
    }

    fn handle_entry_fields(&mut self) -> [FieldInfo; 2] {
        [known::METHOD_HANDLE_FORM.field(), known::LAMBDA_FORM_ENTRY.field()].map(|field| self.describe_field(field))
    }

    fn member_target(&mut self, member: ObjectId) -> Option<(MethodId, Dispatch)> {
        let call = lookup::member_target(self.symbols.objects[member])?;
        let target = self.target(call);
        self.note(Fact::MemberTarget { member: member.as_u32(), target });
        Some((self.method_id(call.method), self.dispatch(call)))
    }

    fn branch_counts(&mut self, method: MethodId, bci: u32) -> Option<[u32; 2]> {
        self.habit(method, bci)?.counts.try_into().ok()
    }

    fn switch_counts(&mut self, method: MethodId, bci: u32) -> Option<Vec<u32>> {
        Some(self.habit(method, bci)?.counts).filter(|counts| !counts.is_empty())
    }

    fn type_profile(&mut self, method: MethodId, bci: u32) -> Option<TypeProfile> {
        self.profiles.load_classes(self.thread, self.symbols.methods[method], bci);
        let Habit { classes, other_classes, null_seen, .. } = self.habit(method, bci)?;
        Some(TypeProfile { null_seen, ..self.profile_of(classes?.into_iter(), other_classes) })
    }

    fn has_thrown(&mut self, method: MethodId, bci: u32) -> bool {
        self.profiles.has_thrown(self.symbols.methods[method], bci)
    }

    fn failures(&mut self, Trap { method, bci, reason }: Trap) -> u32 {
        let (method, reason) = (self.symbols.methods[method], reason as u8);
        let has_failed_before = self.profiles.earlier(method).is_some_and(|habits| habits.has_failed(bci, reason));
        method.state().compiled.failures(bci, reason) + u32::from(has_failed_before)
    }

    fn deoptimizations(&mut self, method: MethodId) -> u32 {
        self.symbols.methods[method].state().compiled.discards()
    }
}
