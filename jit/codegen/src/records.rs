//! What the lowering notes about symbols, sites and frame states, and its translation into an image once Cranelift has
//! placed the code.

use std::hash::Hash;
use std::ops::RangeInclusive;

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::ir::{ExternalName, SourceLoc, StackSlot, TrapCode, UserExternalName, UserExternalNameRef};
use cranelift_codegen::isa::unwind::UnwindInst;
use cranelift_codegen::{CompiledCode, Context, FinalizedMachReloc, FinalizedRelocTarget, Reg};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use tubruk_code::{
    FieldRecord, FrameRecord, Image, Metadata, Relocation, RelocationKind, Resume, SavedRegister, SiteKind, SiteRecord,
    SlotRecord, Source, Target, Trap, VirtualRecord,
};
use tubruk_ir::graph::ObjectLayout;
use tubruk_ir::{ClassId, Constant, Graph, MethodId, ObjectId, Op, State, Ty, Value};

use crate::{Compiled, Error};

/// The trap codes of loads. Those below are for trap instructions, and those above are Cranelift's.
const NULL_CHECKS: RangeInclusive<u8> = 3..=240;

/// Numbers things in the order in which they are first met.
pub struct Table<T> {
    items: Vec<T>,
    indexes: FxHashMap<T, u16>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Table { items: Vec::new(), indexes: FxHashMap::default() }
    }
}

impl<T: Copy + Eq + Hash> Table<T> {
    /// Wraps in an oversized table, which [`Records::into_compiled`] rejects.
    pub fn index(&mut self, item: T) -> u16 {
        *self.indexes.entry(item).or_insert_with(|| {
            self.items.push(item);
            (self.items.len() - 1) as u16
        })
    }

    pub fn get(&self, index: u16) -> T {
        self.items[usize::from(index)]
    }
}

#[derive(Default)]
pub struct Records {
    pub classes: Table<ClassId>,
    pub methods: Table<MethodId>,
    pub objects: Table<ObjectId>,
    targets: Table<Target>,
    constants: Table<u64>,
    traps: Table<Trap>,
    /// The stack slot that holds the homes, and how many there are.
    pub homes: Option<(StackSlot, usize)>,
    /// By the source location of their instructions.
    sites: Vec<SiteRecord>,
    /// The sites of the loads that check for null, by their trap codes.
    null_checks: Vec<SourceLoc>,
    frames: Vec<FrameRecord>,
    frame_of_state: SecondaryMap<State, Option<u32>>,
    slots: Vec<SlotRecord>,
    references: Vec<u16>,
    last_references: usize,
    virtuals: Vec<VirtualRecord>,
    virtual_numbers: FxHashMap<Value, u16>,
    unsupported: Option<&'static str>,
}

impl Records {
    /// The name under which Cranelift reports relocations for `target`.
    pub fn name(&mut self, target: Target) -> UserExternalName {
        UserExternalName::new(0, self.targets.index(target).into())
    }

    /// The reverse of [`Records::name`].
    pub fn target(&self, context: &Context, name: UserExternalNameRef) -> Target {
        self.targets.items[context.func.params.user_named_funcs()[name].index as usize]
    }

    /// Notes a site, whose instruction must be given the location that this returns.
    pub fn site(&mut self, kind: SiteKind, frame: u32, references: &[u16], trap: Option<tubruk_ir::Trap>) -> SourceLoc {
        let same = self.references.get(self.last_references + 1..) == Some(references);
        if !same {
            self.last_references = self.references.len();
            self.references.push(references.len() as u16);
            self.references.extend(references);
        }
        let trap = trap.map_or(0, |trap| {
            let method = self.methods.index(trap.method).into();
            self.traps.index(Trap { reason: trap.reason as u8, method, bci: trap.bci })
        });
        self.sites.push(SiteRecord { return_offset: 0, frame, references: self.last_references as u32, trap, kind });
        SourceLoc::new(self.sites.len() as u32 - 1)
    }

    /// The trap code for the site that is added next, unless there is none left.
    pub fn next_null_check(&self) -> Option<TrapCode> {
        NULL_CHECKS.clone().nth(self.null_checks.len()).and_then(TrapCode::user)
    }

    pub fn add_null_check(&mut self, site: SourceLoc) {
        self.null_checks.push(site);
    }

    /// Encodes a state, once: a value has the same home wherever it is stored.
    pub fn frame(&mut self, graph: &Graph, state: State, home: &impl Fn(Value) -> u16) -> u32 {
        if let Some(frame) = self.frame_of_state[state] {
            return frame;
        }
        let frame = &graph[state];
        let caller = frame.parent.map_or(FrameRecord::NO_CALLER, |parent| self.frame(graph, parent, home));
        let first_slot = self.slots.len() as u32;
        for &(slot, value) in &frame.slots {
            let source = self.source(graph, value, home);
            const { assert!(tubruk_ir::FrameState::ELIDED_LOCK == SlotRecord::ELIDED_LOCK) };
            self.slots.push(SlotRecord { slot, source });
        }
        let resume = match frame.resume {
            tubruk_ir::Resume::Reexecute => Resume::Reexecute,
            tubruk_ir::Resume::AfterCall => Resume::AfterCall,
        };
        let (method, slot_count) = (self.methods.index(frame.method), frame.slots.len() as u32);
        self.frames.push(FrameRecord { method, resume, bci: frame.bci, caller, first_slot, slot_count });
        *self.frame_of_state[state].insert(self.frames.len() as u32 - 1)
    }

    fn source(&mut self, graph: &Graph, value: Value, home: &impl Fn(Value) -> u16) -> Source {
        match (graph[value].op, graph[value].ty) {
            (Op::Constant(constant), _) => self.constant_source(constant),
            (Op::Virtual(layout), _) => {
                Source::Virtual(self.virtual_object(graph, value, &graph.layouts[layout], home))
            }
            (_, Ty::Ref) => Source::HomeReference(home(value)),
            (_, Ty::Long | Ty::Double) => Source::Home64(home(value)),
            _ => Source::Home32(home(value)),
        }
    }

    fn virtual_object(
        &mut self,
        graph: &Graph,
        object: Value,
        layout: &ObjectLayout,
        home: &impl Fn(Value) -> u16,
    ) -> u16 {
        if let Some(&number) = self.virtual_numbers.get(&object) {
            return number;
        }
        let fields = layout.fields.iter().zip(&graph[object].inputs).map(|(&(offset, storage), &value)| FieldRecord {
            offset: offset as u16,
            size: 1 << storage.shift(),
            source: self.source(graph, value, home),
        });
        let (mut fields, flags): (Vec<_>, Vec<_>) =
            fields.partition(|field| u32::from(field.offset) != ObjectLayout::PRESENT);
        fields.retain(|field| field.source != Source::Immediate(0));
        let number = self.virtuals.len() as u16;
        self.virtuals.push(VirtualRecord {
            identity: layout.identity.as_u32(),
            class: self.classes.index(layout.class),
            length: layout.length,
            presence: flags.first().map_or(Source::Immediate(1), |flag| flag.source),
            cache: layout.boxing.map(|boxing| (self.objects.index(boxing.cache), boxing.low)),
            fields: fields.into(),
        });
        self.virtual_numbers.insert(object, number);
        number
    }

    fn constant_source(&mut self, constant: Constant) -> Source {
        let bits = match constant {
            Constant::Null => 0,
            Constant::Int(value) => value.into(),
            Constant::Long(value) => value,
            Constant::Float(bits) => bits.into(),
            Constant::Double(bits) => bits as i64,
            Constant::Object(object) => return Source::Object(self.objects.index(object)),
            Constant::Class(_) | Constant::Method(_) => return self.reject("metadata in a frame state"),
        };
        i16::try_from(bits).map_or_else(|_| Source::Constant(self.constants.index(bits as u64)), Source::Immediate)
    }

    fn reject(&mut self, what: &'static str) -> Source {
        self.unsupported = Some(what);
        Source::Immediate(0)
    }

    pub fn into_compiled(self, graph: &Graph, context: &Context) -> Result<Compiled, Error> {
        let code = context.compiled_code().expect("the function was compiled");
        let (slot, homes) = self.homes.expect("the lowering made the homes");
        if let Some(what) = self.unsupported {
            return Err(Error::new(what));
        }
        let symbols = self.targets.items.len() + self.methods.items.len() + self.objects.items.len();
        if (symbols + self.constants.items.len()).max(self.traps.items.len()).max(homes).max(self.virtuals.len())
            > u16::MAX.into()
        {
            return Err(Error::new("the method is too large"));
        }
        let relocations =
            code.buffer.relocs().iter().map(|found| self.relocation(context, found)).collect::<Result<_, _>>()?;
        let listing = crate::listing::listing(context, &self);
        let layout = code.buffer.frame_layout().ok_or_else(|| Error::new("no frame layout"))?;
        let metadata = Metadata {
            loop_entry: graph.loop_entry,
            tier: graph.tier as u8,
            loops_over_dispatch: graph.loops_over_dispatch,
            homes: layout.stackslots[slot].offset as i32 - layout.frame_to_fp_offset as i32,
            saved_registers: saved_registers(code),
            sites: self.placed_sites(code),
            frames: self.frames.into(),
            slots: self.slots.into(),
            references: self.references.into(),
            constants: self.constants.items.into(),
            traps: self.traps.items.into(),
            virtuals: self.virtuals.into(),
        };
        let image = Image { bytes: code.code_buffer().to_vec(), relocations, metadata };
        Ok(Compiled {
            image,
            classes: self.classes.items,
            methods: self.methods.items,
            objects: self.objects.items,
            listing,
        })
    }

    fn relocation(&self, context: &Context, found: &FinalizedMachReloc) -> Result<Relocation, Error> {
        let FinalizedRelocTarget::ExternalName(ExternalName::User(name)) = found.target else {
            return Err(Error::new(format_args!("the processor lacks an instruction for {:?}", found.target)));
        };
        let kind = match found.kind {
            Reloc::Abs8 => RelocationKind::Absolute,
            Reloc::X86PCRel4 | Reloc::X86CallPCRel4 => RelocationKind::Relative,
            Reloc::Arm64Call => RelocationKind::Branch26,
            Reloc::Aarch64AdrPrelPgHi21 => RelocationKind::Page21,
            Reloc::Aarch64AddAbsLo12Nc => RelocationKind::Low12,
            other => return Err(Error::new(format_args!("unknown relocation {other}"))),
        };
        let target = self.target(context, name);
        Ok(Relocation { offset: found.offset, kind, target, addend: found.addend })
    }

    /// Finds each site's call or trap instruction by its source location.
    fn placed_sites(&self, code: &CompiledCode) -> Box<[SiteRecord]> {
        let locations = code.buffer.get_srclocs_sorted();
        let locate = |return_offset| {
            let range = locations.get(locations.partition_point(|range| range.end < return_offset))?;
            (range.start < return_offset).then_some(range.loc)
        };
        let calls = code.buffer.call_sites().map(|call| (call.ret_addr, locate(call.ret_addr)));
        let traps = code.buffer.traps().iter().map(|trap| {
            let check = trap.code.as_raw().get().checked_sub(*NULL_CHECKS.start());
            let check = check.and_then(|index| self.null_checks.get(usize::from(index)));
            (trap.offset + 1, check.copied().or_else(|| locate(trap.offset + 1)))
        });
        let site = |(return_offset, location): (u32, Option<SourceLoc>)| {
            Some(SiteRecord { return_offset, ..*self.sites.get(location?.bits() as usize)? })
        };
        let mut sites: Vec<SiteRecord> = calls.chain(traps).filter_map(site).collect();
        sites.sort_by_key(|site| site.return_offset);
        sites.into()
    }
}

fn saved_registers(code: &CompiledCode) -> Box<[SavedRegister]> {
    let mut area = 0;
    let mut saved = Vec::new();
    for (_, step) in &code.buffer.unwind_info {
        match *step {
            UnwindInst::DefineNewFrame { offset_downward_to_clobbers, .. } => {
                area = -(offset_downward_to_clobbers as i32)
            }
            UnwindInst::SaveReg { clobber_offset, reg } => saved.push(SavedRegister {
                encoding: reg.hw_enc(),
                is_float: Reg::from(reg).class() != cranelift_codegen::RegClass::Int,
                offset: area + clobber_offset as i32,
            }),
            _ => {}
        }
    }
    saved.into()
}
