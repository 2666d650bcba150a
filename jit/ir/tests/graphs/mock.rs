//! An oracle over class files alone. Every class is loaded and initialised, and no method is overridden.

use cranelift_entity::{EntityRef, PrimaryMap};
use rustc_hash::FxHashMap;
use std::path::PathBuf;
use tubruk_abi::object::HEADER_SIZE;
use tubruk_boot::{BootClasses, Jdk};
use tubruk_classfile::{
    self as classfile, Body, ClassFile, FieldType, Instruction, InvokeKind, Kind, Mutf8, ParseOptions, access,
};
use tubruk_ir::oracle::*;
use tubruk_ir::probe::{Context, Contexts, Plan, Site, Tier};
use tubruk_ir::{Assumption, ClassId, Constant, MethodId, ObjectId, Order, Storage, Trap};

/// Each field gets this many bytes.
const FIELD_SIZE: u32 = 8;

struct Class {
    file: Option<&'static ClassFile>,
    name: String,
    supertypes: Vec<ClassId>,
    info: ClassInfo,
    first_field: u32,
    is_system: bool,
}

pub struct Mock {
    boot: BootClasses,
    classes: PrimaryMap<ClassId, Class>,
    by_name: FxHashMap<String, ClassId>,
    methods: Vec<(ClassId, u16)>,
    method_ids: FxHashMap<(ClassId, u16), MethodId>,
    /// With this, profiles, failures and what is resolved are arbitrary. Without it, there are no profiles.
    pub seed: Option<u64>,
    /// Every loop makes many trips, and methods are compiled for the peak tier.
    pub has_hot_loops: bool,
}

impl Mock {
    pub fn new(class_path: &[PathBuf]) -> Mock {
        let boot = BootClasses::open(&Jdk::find(None).unwrap(), class_path, &[]).unwrap();
        let (classes, by_name, methods, method_ids) = Default::default();
        Mock { boot, classes, by_name, methods, method_ids, seed: None, has_hot_loops: false }
    }

    /// A primitive type's name is its descriptor.
    pub fn load(&mut self, name: &str) -> Option<ClassId> {
        if let Some(&class) = self.by_name.get(name) {
            return Some(class);
        }
        let info = ClassInfo {
            kind: ClassKind::Primitive,
            superclass: None,
            is_final: true,
            is_hidden: false,
            has_finalizer: false,
            display_offset: None,
        };
        let first_field = HEADER_SIZE as u32;
        let mut class =
            Class { file: None, name: name.into(), supertypes: Vec::new(), info, first_field, is_system: true };
        if let Some(element) = FieldType::new(Mutf8::new(name.as_bytes())).component() {
            let storage = Storage::of(element.kind);
            let element = self.load_name(element.class_name().unwrap_or(element.descriptor))?;
            class.info.kind = ClassKind::Array { element, storage };
            class.info.is_final = self.classes[element].info.is_final;
            class.info.superclass = self.load("java/lang/Object");
            class.supertypes.extend(class.info.superclass);
        } else if name.len() > 1 {
            self.define(&mut class)?;
        }
        let class = self.classes.push(class);
        self.by_name.insert(name.into(), class);
        Some(class)
    }

    fn load_name(&mut self, name: &Mutf8) -> Option<ClassId> {
        self.load(str::from_utf8(name.as_bytes()).ok()?)
    }

    fn define(&mut self, class: &mut Class) -> Option<()> {
        let system = self.boot.find_in_module("java.base", class.name.as_bytes());
        class.is_system = system.is_some();
        let bytes = system.or_else(|| Some(self.boot.find_appended(class.name.as_bytes())?.0))?;
        let file = ClassFile::parse(bytes.into(), ParseOptions { trusted: true, enable_preview: true }).unwrap();
        let file: &'static ClassFile = Box::leak(Box::new(file));
        for index in file.super_class().into_iter().chain(file.interfaces()) {
            class.supertypes.push(self.load_name(file.class_name(index))?);
        }
        class.file = Some(file);
        class.info.superclass = class.supertypes.first().copied();
        if let Some(superclass) = class.info.superclass.map(|superclass| &self.classes[superclass]) {
            class.first_field = superclass.first_field + FIELD_SIZE * u32::from(superclass.file?.field_count());
        }
        let size = Some(class.first_field + FIELD_SIZE * u32::from(file.field_count()));
        class.info.kind = if file.is_interface() { ClassKind::Interface } else { ClassKind::Instance { size } };
        class.info.is_final = file.flags() & access::FINAL != 0;
        class.info.display_offset = (!file.is_interface()).then_some(32);
        Some(())
    }

    pub fn methods_of(&mut self, class: ClassId) -> Vec<MethodId> {
        (0..self.classes[class].file.unwrap().method_count()).map(|index| self.method_id(class, index)).collect()
    }

    fn method_id(&mut self, class: ClassId, index: u16) -> MethodId {
        *self.method_ids.entry((class, index)).or_insert_with(|| {
            self.methods.push((class, index));
            MethodId::new(self.methods.len() - 1)
        })
    }

    /// The text with each symbol replaced by a name.
    pub fn with_names(&mut self, text: &str) -> String {
        let mut text = text.to_owned();
        for method in (0..self.methods.len()).rev().map(MethodId::new) {
            text = text.replace(&method.to_string(), &self.method(method).declaration.name().dotted());
        }
        for (class, data) in self.classes.iter().rev() {
            text = text.replace(&class.to_string(), &data.name);
            text = text.replace(&ObjectId::new(class.index() + 1).to_string(), &format!("{}.class", data.name));
        }
        text
    }

    fn file(&self, method: MethodId) -> &'static ClassFile {
        self.classes[self.methods[method.index()].0].file.unwrap()
    }

    /// Searches a class and then its supertypes.
    fn search<T>(&self, class: ClassId, find: &impl Fn(&'static ClassFile) -> Option<T>) -> Option<(ClassId, T)> {
        let own = self.classes[class].file.and_then(find).map(|found| (class, found));
        own.or_else(|| self.classes[class].supertypes.iter().find_map(|&supertype| self.search(supertype, find)))
    }

    fn find_method(&mut self, class: ClassId, name: &Mutf8, descriptor: &Mutf8) -> Option<MethodId> {
        let find = |file: &'static ClassFile| {
            file.methods().find(|method| method.name() == name && method.descriptor() == descriptor)
        };
        let (holder, method) = self.search(class, &find)?;
        Some(self.method_id(holder, method.index()))
    }

    fn describe_field(&self, holder: ClassId, field: classfile::Field) -> FieldInfo {
        FieldInfo {
            holder,
            offset: self.classes[holder].first_field + FIELD_SIZE * u32::from(field.index()),
            order: if field.flags() & access::VOLATILE != 0 { Order::Volatile } else { Order::Plain },
            is_final: field.flags() & access::FINAL != 0,
            constancy: Constancy::Variable,
        }
    }

    /// The same question always gets the same dice.
    fn dice(&self, method: MethodId, question: u32) -> Option<fastrand::Rng> {
        self.seed.map(|seed| fastrand::Rng::with_seed(seed ^ (method.index() as u64) << 24 ^ u64::from(question)))
    }

    fn one_in(&self, odds: u32, method: MethodId, question: u32) -> bool {
        self.dice(method, question).is_some_and(|mut dice| dice.u32(..odds) == 0)
    }
}

fn count(dice: &mut fastrand::Rng) -> u32 {
    if dice.u32(..6) == 0 { 0 } else { dice.u32(1..1000) }
}

impl Oracle<'static> for Mock {
    fn assume(&mut self, _: Assumption) {}

    fn method(&mut self, method: MethodId) -> MethodInfo<'static> {
        let (holder, index) = self.methods[method.index()];
        let declaration = self.file(method).method(index);
        let (compilable, is_system) = (declaration.code().is_some(), self.classes[holder].is_system);
        MethodInfo {
            declaration,
            holder,
            compilable,
            inlining: Inlining::Allowed,
            is_system,
            is_reflection: false,
            compiled_size: 0,
            kernel: None,
        }
    }

    fn class(&mut self, class: ClassId) -> ClassInfo {
        self.classes[class].info
    }

    fn is_subtype(&mut self, class: ClassId, target: ClassId) -> bool {
        match (self.classes[class].info.kind, self.classes[target].info.kind) {
            (ClassKind::Array { element, .. }, ClassKind::Array { element: wanted, .. }) => {
                self.is_subtype(element, wanted)
            }
            _ => {
                class == target
                    || self.classes[class].supertypes.clone().iter().any(|&above| self.is_subtype(above, target))
            }
        }
    }

    fn find_class(&mut self, _: ClassId, name: &Mutf8) -> Option<ClassId> {
        self.load_name(name)
    }

    fn array_of(&mut self, element: ClassId) -> Option<ClassId> {
        let Class { name, file, .. } = &self.classes[element];
        self.load(&if file.is_some() { format!("[L{name};") } else { format!("[{name}") })
    }

    fn primitive_array(&mut self, element: Kind) -> Option<ClassId> {
        self.load(&format!("[{}", element.letter() as char))
    }

    fn constant_at(&mut self, method: MethodId, index: u16) -> Option<Constant> {
        Some(match self.file(method).constant(index) {
            classfile::Constant::Integer(number) => Constant::Int(number),
            classfile::Constant::Long(number) => Constant::Long(number),
            classfile::Constant::Float(number) => Constant::Float(number.to_bits()),
            classfile::Constant::Double(number) => Constant::Double(number.to_bits()),
            classfile::Constant::Class(name) => Constant::Object(self.load_name(name).map(|class| self.mirror(class))?),
            classfile::Constant::String(_) => Constant::Object(ObjectId::new(0)),
            _ => return None,
        })
    }

    fn class_at(&mut self, method: MethodId, index: u16) -> Option<ClassId> {
        self.load_name(self.file(method).class_name(index)).filter(|_| !self.one_in(40, method, index.into()))
    }

    fn field_at(&mut self, method: MethodId, index: u16, _: FieldUse) -> Option<FieldInfo> {
        let member = self.file(method).member_ref(index);
        let class = self.class_at(method, member.class)?;
        let (holder, field) = self.search(class, &|file| file.fields().find(|field| field.name() == member.name))?;
        Some(self.describe_field(holder, field))
    }

    fn instance_fields(&mut self, class: ClassId) -> Option<Vec<(FieldInfo, Storage)>> {
        let mut fields = self.classes[class].info.superclass.map_or(Some(Vec::new()), |it| self.instance_fields(it))?;
        for field in self.classes[class].file?.fields().filter(|field| field.flags() & access::STATIC == 0) {
            fields.push((self.describe_field(class, field), Storage::of(FieldType::new(field.descriptor()).kind)));
        }
        Some(fields)
    }

    fn link_at(&mut self, method: MethodId, _: u32, kind: InvokeKind, index: u16) -> Option<Link> {
        let member = Some(self.file(method).member_ref(index)).filter(|_| kind != InvokeKind::Dynamic)?;
        let named = self.class_at(method, member.class)?;
        let method = self.find_method(named, member.name, member.descriptor)?;
        let declaration = self.method(method).declaration;
        let is_final = (declaration.flags() | declaration.class().flags()) & access::FINAL != 0
            || declaration.flags() & access::PRIVATE != 0;
        let dispatch = match kind {
            InvokeKind::Virtual if !is_final => Dispatch::Virtual { slot: 256 },
            InvokeKind::Interface => Dispatch::Interface { interface: named, slot: 0 },
            _ => Dispatch::Direct,
        };
        Some(Link {
            method,
            dispatch,
            named,
            required: (kind == InvokeKind::Interface).then_some(named),
            appendix: None,
        })
    }

    fn select(&mut self, class: ClassId, method: MethodId) -> Option<MethodId> {
        let declaration = self.method(method).declaration;
        let selected = self.find_method(class, declaration.name(), declaration.descriptor())?;
        (self.method(selected).declaration.flags() & access::ABSTRACT == 0).then_some(selected)
    }

    fn unique_target(&mut self, class: ClassId, method: MethodId) -> Option<MethodId> {
        self.select(class, method).filter(|_| !self.one_in(3, method, 0))
    }

    /// Object 0 stands for every string, and the rest are mirrors.
    fn mirror(&mut self, class: ClassId) -> ObjectId {
        ObjectId::new(class.index() + 1)
    }

    fn mirrored(&mut self, object: ObjectId) -> Option<ClassId> {
        object.index().checked_sub(1).map(ClassId::new)
    }

    fn class_of(&mut self, object: ObjectId) -> ClassId {
        self.load(if object.index() == 0 { "java/lang/String" } else { "java/lang/Class" }).unwrap()
    }

    /// Only the caches of boxes are ever read.
    fn is_initialized(&mut self, _: ClassId) -> bool {
        true
    }

    fn read(&mut self, _: ObjectId, _: u32, kind: Kind, _: tubruk_ir::oracle::Reading) -> Option<Constant> {
        Some(if kind == Kind::Reference { Constant::Object(ObjectId::new(0)) } else { Constant::Int(256) })
    }

    fn handle_entry(&mut self, _: ObjectId) -> Option<MethodId> {
        None
    }

    fn handle_entry_fields(&mut self) -> [FieldInfo; 2] {
        ["java/lang/invoke/MethodHandle", "java/lang/invoke/LambdaForm"].map(|name| FieldInfo {
            holder: self.load(name).unwrap(),
            offset: FIELD_SIZE,
            order: Order::Plain,
            is_final: false,
            constancy: Constancy::Variable,
        })
    }

    fn member_target(&mut self, _: ObjectId) -> Option<(MethodId, Dispatch)> {
        None
    }

    fn branch_counts(&mut self, method: MethodId, bci: u32) -> Option<[u32; 2]> {
        if self.has_hot_loops {
            // A loop's test jumps to just after its back edge.
            let body = Body::new(self.file(method), self.methods[method.index()].1)?;
            let (Instruction::If { target, .. } | Instruction::IfCompare { target, .. }) = body.at(bci).0 else {
                return None;
            };
            let leaves = target > bci
                && matches!(body.range(bci, target).last(), Some((_, Instruction::Goto(head))) if head <= bci);
            return Some(if leaves { [10, 990] } else { [500, 500] });
        }
        self.dice(method, bci).map(|mut dice| [count(&mut dice), count(&mut dice)])
    }

    fn switch_counts(&mut self, method: MethodId, bci: u32) -> Option<Vec<u32>> {
        let (mut dice, body) = (self.dice(method, bci)?, Body::new(self.file(method), self.methods[method.index()].1)?);
        let Instruction::Switch(switch) = body.at(bci).0 else { return None };
        Some((0..=switch.cases().len()).map(|_| count(&mut dice)).collect())
    }

    fn type_profile(&mut self, method: MethodId, bci: u32) -> Option<TypeProfile> {
        let mut dice = self.dice(method, bci)?;
        let mut names = ["java/lang/String", "java/lang/Integer", "java/util/ArrayList", "java/util/HashMap"];
        dice.shuffle(&mut names);
        let classes = names[..dice.usize(..3)].iter().map(|name| (self.load(name).unwrap(), 500.0)).collect();
        Some(TypeProfile { classes, others: f32::from(dice.bool()) * 300.0, null_seen: dice.bool() })
    }

    fn has_thrown(&mut self, method: MethodId, bci: u32) -> bool {
        self.one_in(4, method, bci | 1 << 16)
    }

    fn failures(&mut self, trap: Trap) -> u32 {
        if trap.reason == tubruk_ir::Reason::LoopPredicate
            && self.method(trap.method).declaration.name() == "testPeeling"
        {
            return 1;
        }
        self.one_in(8, trap.method, trap.bci | (2 + trap.reason as u32) << 16).into()
    }

    fn deoptimizations(&mut self, method: MethodId) -> u32 {
        if self.one_in(10, method, 1 << 23) { 100 } else { 0 }
    }
}

/// The seed picks the tier. A context is its method's number.
impl Contexts for Mock {
    fn plan(&self) -> Plan {
        let tier = [Tier::First, Tier::Probing, Tier::Peak][self.seed.unwrap_or(0) as usize % 3];
        let tier = if self.has_hot_loops { Tier::Peak } else { tier };
        Plan { tier, entry_rate: 100.0, has_seen_all: true, rounds: 1, may_probe: false, trusts_contexts: true }
    }

    fn root_context(&mut self, method: MethodId) -> Context {
        Context::new(method.index())
    }

    fn inlined_context(&mut self, _: Site, callee: MethodId) -> Context {
        Context::new(callee.index())
    }

    fn leads_to_dispatch(&self, _: Site, _: MethodId) -> bool {
        false
    }

    fn was_probed(&self, _: Site) -> bool {
        true
    }

    fn context_counts(&mut self, site: Site) -> Option<Vec<u32>> {
        self.branch_counts(MethodId::new(site.context.index()), site.bci | 1 << 30).map(Vec::from)
    }

    fn context_classes(&mut self, site: Site) -> Option<TypeProfile> {
        self.type_profile(MethodId::new(site.context.index()), site.bci | 1 << 30)
    }
}
