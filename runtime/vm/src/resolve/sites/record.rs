//! A record's `equals`, `hashCode` and `toString`, as bridges that do what `ObjectMethods` composes of handles.

use tubruk_classfile::{Constant, FieldType, HandleKind, Kind, Mutf8};

use super::{Attempt, Site, Stop, concat, require};
use crate::class::Signature;
use crate::object::boxes;
use crate::resolve::Call;
use crate::resolve::bridge::{Bridge, Local, declared, op};
use crate::resolve::dynamic::accessible_type;
use crate::{ClassRef, FieldRef, Result, Thread};

crate::known! {
    OBJECTS = "java/util/Objects" {
        method EQUALS = "equals" "(Ljava/lang/Object;Ljava/lang/Object;)Z";
        method HASH_CODE = "hashCode" "(Ljava/lang/Object;)I";
    }
}

/// A constructor can take no more.
const MAX_COMPONENTS: usize = 255;
const HASH_FACTOR: u32 = 31;

pub(super) fn link(thread: &mut Thread, site: &Site) -> Attempt<Call> {
    let (record, constants) = (site.host, site.constants().collect::<Vec<_>>());
    let [Constant::Class(class), Constant::String(names), ref getters @ ..] = constants[..] else {
        return Err(Stop::Declined);
    };
    require(class == record.name() && getters.len() <= MAX_COMPONENTS)?;
    let fields = getters.iter().map(|&getter| own_field(record, getter)).collect::<Option<Vec<_>>>();
    let fields = fields.ok_or(Stop::Declined)?;
    let rest = site.descriptor.as_bytes()[1..].strip_prefix(&record.descriptor()[..]).ok_or(Stop::Declined)?;

    site.types(thread, site.descriptor)?;
    for field in &fields {
        accessible_type(thread, record, FieldType::new(field.descriptor()))?;
    }
    let mut bridge = Bridge::new(record, site.descriptor);
    bridge.set_size(fields.len());
    match (site.name.as_bytes(), rest) {
        (b"equals", b"Ljava/lang/Object;)Z") => write_equals(thread, &mut bridge, record, &fields)?,
        (b"hashCode", b")I") => write_hash_code(thread, &mut bridge, &fields)?,
        (b"toString", b")Ljava/lang/String;") => write_to_string(thread, &mut bridge, record, names, &fields)?,
        _ => return Err(Stop::Declined),
    }
    Ok(Call::direct(bridge.define(thread, record)?))
}

fn own_field(record: ClassRef, getter: Constant) -> Option<FieldRef> {
    let Constant::MethodHandle { kind: HandleKind::GetField, member } = getter else { return None };
    let reference = record.file().member_ref(member);
    let field = record.find_field(Signature::new(reference.name, reference.descriptor))?;
    (record.file().class_name(reference.class) == record.name() && !field.is_static() && field.is_final())
        .then_some(field)
}

fn write_equals(thread: &mut Thread, bridge: &mut Bridge, record: ClassRef, fields: &[FieldRef]) -> Result<()> {
    let (this, other) = (bridge.parameters[0], bridge.parameters[1]);
    bridge.load(this).load(other).return_unless(op::IF_ACMPNE, op::ICONST_1);
    bridge.load(other).with_class(op::INSTANCEOF, record).return_unless(op::IFNE, op::ICONST_0);
    let other = bridge.load(other).with_class(op::CHECKCAST, record).store(Kind::Reference);
    // The JDK starts with the last component.
    for &field in fields.iter().rev() {
        bridge.load(this).get_field(field).load(other).get_field(field);
        let (bridge, if_equal) = match field.kind {
            Kind::Reference => (bridge.call_known(thread, &EQUALS)?, op::IFNE),
            Kind::Long => (bridge.op(op::LCMP), op::IFEQ),
            Kind::Float | Kind::Double => {
                let descriptor = format!("({0}{0})I", field.descriptor());
                (bridge.call(declared(boxes::class_for(thread, field.kind)?, "compare", &descriptor)), op::IFEQ)
            }
            _ => (&mut *bridge, op::IF_ICMPEQ),
        };
        bridge.return_unless(if_equal, op::ICONST_0);
    }
    bridge.op(op::ICONST_1).op(op::IRETURN);
    Ok(())
}

fn write_hash_code(thread: &mut Thread, bridge: &mut Bridge, fields: &[FieldRef]) -> Result<()> {
    let this = bridge.parameters[0];
    bridge.op(op::ICONST_0);
    for &field in fields {
        let hash = match field.kind {
            Kind::Reference => HASH_CODE.get(thread)?,
            kind => declared(boxes::class_for(thread, kind)?, "hashCode", &format!("({})I", field.descriptor())),
        };
        bridge.int(HASH_FACTOR).op(op::IMUL).load(this).get_field(field).call(hash).op(op::IADD);
    }
    bridge.op(op::IRETURN);
    Ok(())
}

fn write_to_string(
    thread: &mut Thread,
    bridge: &mut Bridge,
    record: ClassRef,
    names: &Mutf8,
    fields: &[FieldRef],
) -> Attempt<()> {
    let own_names: Vec<_> = fields.iter().map(|field| field.name().as_bytes()).collect();
    let opening = [simple_name(record).ok_or(Stop::Declined)?, b"["].concat();
    let mut pieces: Vec<_> = own_names.iter().map(|name| [b", ", *name, b"="].concat()).collect();
    pieces.push(b"]".to_vec());
    pieces[0].splice(..if fields.is_empty() { 0 } else { ", ".len() }, opening);
    // The JDK puts the names into a recipe, where control characters have a meaning.
    let is_plain = |piece: &Vec<u8>| piece.len() <= u16::MAX.into() && !piece.iter().any(u8::is_ascii_control);
    require(names.as_bytes() == own_names.join(&b';') && pieces.iter().all(is_plain))?;
    if fields.is_empty() {
        bridge.text(Mutf8::new(&pieces[0])).op(op::ARETURN);
        return Ok(());
    }
    let this = bridge.parameters[0];
    let values: Vec<Local> = fields.iter().map(|&field| bridge.load(this).get_field(field).store(field.kind)).collect();
    Ok(concat::write(thread, bridge, &pieces, &values)?)
}

/// As `Class.getSimpleName` has it, for a top-level, member or local class.
fn simple_name(class: ClassRef) -> Option<&'static [u8]> {
    let file = class.file();
    match file.inner_classes().find(|row| file.class_name(row.inner) == file.name()) {
        Some(row) => row.name.filter(|_| row.outer.is_some() || file.enclosing_method().is_some()).map(Mutf8::as_bytes),
        None if file.enclosing_method().is_some() => None,
        None => file.name().as_bytes().rsplit(|&byte| byte == b'/').next(),
    }
}
