//! The compiler's view of the VM. It only looks: it loads nothing and runs no Java code.

mod contexts;
mod observer;
mod symbols;
mod traits;

use std::sync::atomic::Ordering::Relaxed;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use tubruk_abi::ShapeKind;
use tubruk_abi::class::SubtypeTest;
use tubruk_classfile::{FieldType, InvokeKind, Kind, Mutf8};
use tubruk_interpreter::{Profile, SeenClasses};
use tubruk_ir::oracle::{ClassInfo, ClassKind, Dispatch, FieldInfo, FieldUse, Link, MethodInfo, TypeProfile};
use tubruk_ir::probe::Plan;
use tubruk_ir::{Assumption, ClassId, Constant, MethodId, ObjectId, Oracle, Storage, Trap};
use tubruk_options::Mode;
use tubruk_vm::{Class, ClassRef, Handle, MethodRef, Thread, Value, compiled, exec, known, resolve, vm};

use crate::contexts::Step;

pub use observer::Watch;
pub use symbols::Symbols;
pub use traits::{is_all_bytecode, name};

/// Serves one compilation. It makes local handles, and lets collections happen as it goes.
pub struct VmOracle<'t> {
    thread: &'t mut Thread,
    watch: Watch,
    activations: contexts::Activations,
    symbols: Symbols,
    methods: SecondaryMap<MethodId, Option<MethodInfo<'static>>>,
    classes: SecondaryMap<ClassId, Option<ClassInfo>>,
    profiles: FxHashMap<MethodId, Option<Profile<'static>>>,
    /// By the name's address.
    named_classes: FxHashMap<*const u8, Option<ClassId>>,
    unique_targets: FxHashMap<(ClassId, MethodId), Option<MethodId>>,
    assumed: Vec<Assumption>,
}

impl<'t> VmOracle<'t> {
    pub fn new(thread: &'t mut Thread, watch: Watch, plan: Plan) -> Self {
        let activations = contexts::Activations::new(plan);
        let (symbols, methods, classes, profiles, named_classes, unique_targets, assumed) = Default::default();
        VmOracle {
            thread,
            watch,
            activations,
            symbols,
            methods,
            classes,
            profiles,
            named_classes,
            unique_targets,
            assumed,
        }
    }

    /// Also gives the call that leads to each context after the root.
    pub fn finish(self) -> (Symbols, Vec<Step>) {
        (self.symbols, self.activations.steps())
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

    fn constant(&mut self, value: Value) -> Constant {
        match value {
            Value::Int(number) => Constant::Int(number),
            Value::Long(number) => Constant::Long(number),
            Value::Float(number) => Constant::Float(number.to_bits()),
            Value::Double(number) => Constant::Double(number.to_bits()),
            _ => value.reference().map_or(Constant::Null, |object| Constant::Object(self.object_id(object))),
        }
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

    fn profile(&mut self, method: MethodId) -> Option<&Profile<'static>> {
        let read = || exec::existing_code(self.symbols.methods[method]).map(|code| code.profile());
        self.profiles.entry(method).or_insert_with(read).as_ref()
    }

    /// Under `-Xcomp` the interpreter sees too little for its counts to mean anything.
    fn counts(&mut self, method: MethodId) -> Option<&Profile<'static>> {
        self.profile(method).filter(|_| vm().options.mode != Mode::CompileAll)
    }

    /// For class words, with their counts, that have been read from a profile since the last poll.
    fn profile_of(&mut self, seen: impl Iterator<Item = (u32, u32)>, total: u32) -> TypeProfile {
        let (mut profile, mut others) = (TypeProfile::default(), total);
        for (word, count) in seen {
            // SAFETY: a collection takes the classes that it unloads out of the profiles.
            profile.classes.push((self.class_id(unsafe { Class::from_word(word) }), count.max(1) as f32));
            others = others.saturating_sub(count);
        }
        profile.classes.sort_by(|a, b| b.1.total_cmp(&a.1));
        profile.others = others as f32;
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
            is_initialized: class.is_initialized(),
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
            compilable: traits::is_compilable(method),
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
            *self.classes[id].insert(info)
        })
    }

    fn is_subtype(&mut self, class: ClassId, target: ClassId) -> bool {
        self.symbols.classes[class].is_subtype_of(self.symbols.classes[target])
    }

    fn find_class(&mut self, context: ClassId, name: &'static Mutf8) -> Option<ClassId> {
        let (key, loader) = (name.as_bytes().as_ptr(), self.symbols.classes[context].loader);
        if let Some(&class) = self.named_classes.get(&key) {
            return class;
        }
        let is_array = name.as_bytes().starts_with(b"[");
        let class = if is_array { loader.find_loaded_type(FieldType::new(name)) } else { loader.find_loaded(name) };
        let class = class.map(|class| self.class_id(class));
        self.named_classes.insert(key, class);
        class
    }

    fn array_of(&mut self, element: ClassId) -> Option<ClassId> {
        self.symbols.classes[element].existing_array_class().map(|class| self.class_id(class))
    }

    fn primitive_array(&mut self, element: Kind) -> Option<ClassId> {
        Class::primitive(element).existing_array_class().map(|class| self.class_id(class))
    }

    fn constant_at(&mut self, method: MethodId, index: u16) -> Option<Constant> {
        resolve::resolved_constant(self.holder(method), index).map(|value| self.constant(value))
    }

    fn class_at(&mut self, method: MethodId, index: u16) -> Option<ClassId> {
        resolve::resolved_class(self.holder(method), index).map(|class| self.class_id(class))
    }

    fn field_at(&mut self, method: MethodId, index: u16, usage: FieldUse) -> Option<FieldInfo> {
        let usage = resolve::FieldUse { is_static: usage.is_static, is_write: usage.writes };
        let field = resolve::resolved_field(self.symbols.methods[method], index, usage)?;
        Some(self.describe_field(field))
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
        let holders = self.symbols.classes[class].ancestry().take(if is_static { 1 } else { usize::MAX });
        let mut fields = holders.flat_map(|holder| holder.fields.iter());
        let field = fields.find(|field| field.is_static() == is_static && field.offset == offset)?;
        Some((self.describe_field(field), FieldType::new(field.descriptor())))
    }

    fn link_at(&mut self, method: MethodId, bci: u32, kind: InvokeKind, index: u16) -> Option<Link> {
        let from = self.holder(method);
        let (call, named) = match kind {
            InvokeKind::Dynamic => (resolve::resolved_call_site(self.symbols.methods[method], bci, index)?, from),
            _ => (
                resolve::resolved_call(from, index, kind)?,
                resolve::resolved_class(from, from.file().member_ref(index).class)?,
            ),
        };
        let is_own_interface = kind == InvokeKind::Special && from.is_interface() && !call.method.is_constructor();
        Some(Link {
            method: self.method_id(call.method),
            dispatch: self.dispatch(call),
            named: self.class_id(named),
            required: call.required_interface.or(is_own_interface.then_some(from)).map(|class| self.class_id(class)),
            appendix: call.appendix.map(|appendix| self.object_id(appendix)),
        })
    }

    fn select(&mut self, class: ClassId, method: MethodId) -> Option<MethodId> {
        let class = Some(self.symbols.classes[class]).filter(|class| class.is_linked())?;
        class.dispatch(self.symbols.methods[method]).map(|selected| self.method_id(selected))
    }

    fn unique_target(&mut self, class: ClassId, method: MethodId) -> Option<MethodId> {
        if let Some(&target) = self.unique_targets.get(&(class, method)) {
            return target;
        }
        let target = compiled::unique_target(self.symbols.classes[class], self.symbols.methods[method]);
        let target = target.map(|target| self.method_id(target));
        self.unique_targets.insert((class, method), target);
        target
    }

    fn mirror(&mut self, class: ClassId) -> ObjectId {
        self.object_id(self.symbols.classes[class].mirror())
    }

    fn stand_in(&mut self, fault: tubruk_abi::Fault) -> Option<ObjectId> {
        tubruk_vm::errors::stand_in(fault).map(|exception| self.object_id(exception))
    }

    fn mirrored(&mut self, object: ObjectId) -> Option<ClassId> {
        let object = self.symbols.objects[object];
        (object.class().head.shape.kind == ShapeKind::Mirror).then(|| self.class_id(Class::of_mirror(object)))
    }

    fn class_of(&mut self, object: ObjectId) -> ClassId {
        self.class_id(self.symbols.objects[object].class())
    }

    fn read(&mut self, object: ObjectId, offset: u32, kind: Kind) -> Constant {
        // SAFETY: the compiler asks only for a field of the object's class, or an element within its length.
        let value = unsafe { self.symbols.objects[object].read_value(self.thread, offset as usize, kind) };
        self.constant(value)
    }

    fn handle_entry(&mut self, handle: ObjectId) -> Option<MethodId> {
        let handle = Some(self.symbols.objects[handle]).filter(|&it| known::METHOD_HANDLE.has_instance(it))?;
        let member = known::LAMBDA_FORM_ENTRY.get(self.thread, known::METHOD_HANDLE_FORM.get(self.thread, handle)?)?;
        resolve::method_of_member_name(member).map(|method| self.method_id(method))
    }

    fn handle_entry_fields(&mut self) -> [FieldInfo; 2] {
        [known::METHOD_HANDLE_FORM.field(), known::LAMBDA_FORM_ENTRY.field()].map(|field| self.describe_field(field))
    }

    fn member_target(&mut self, member: ObjectId) -> Option<(MethodId, Dispatch)> {
        let member = Some(self.symbols.objects[member]).filter(|&it| known::MEMBER_NAME.has_instance(it))?;
        let method = resolve::method_of_member_name(member)?;
        let call = resolve::member::virtual_call(method.holder(), method);
        Some((self.method_id(method), self.dispatch(call)))
    }

    fn branch_counts(&mut self, method: MethodId, bci: u32) -> Option<[u32; 2]> {
        self.counts(method)?.branch(bci).map(|branch| [branch.taken, branch.not_taken])
    }

    fn switch_counts(&mut self, method: MethodId, bci: u32) -> Option<Vec<u32>> {
        self.counts(method)?.switch(bci)
    }

    fn type_profile(&mut self, method: MethodId, bci: u32) -> Option<TypeProfile> {
        let profile = self.counts(method)?;
        let (seen, total, null_seen) = match (profile.call(bci), profile.types(bci)) {
            (Some(call), _) => (call.receivers, call.count, false),
            (_, Some(test)) => match test.classes {
                SeenClasses::One(class) => ([(class, 1)].into_iter().collect(), 1, test.null_seen),
                seen => (Default::default(), u32::from(seen == SeenClasses::Many), test.null_seen),
            },
            _ => return None,
        };
        Some(TypeProfile { null_seen, ..self.profile_of(seen.into_iter(), total) })
    }

    fn has_thrown(&mut self, method: MethodId, bci: u32) -> bool {
        self.profile(method).is_some_and(|profile| profile.has_thrown(bci))
    }

    fn failures(&mut self, trap: Trap) -> u32 {
        self.symbols.methods[trap.method].state().compiled.failures(trap.bci, trap.reason as u8)
    }

    fn deoptimizations(&mut self, method: MethodId) -> u32 {
        self.symbols.methods[method].state().compiled.discards()
    }
}
