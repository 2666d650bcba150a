//! Objects, classes and references.

use super::Expansion;
use crate::analysis::fold::Test;
use crate::build::calls::Call;
use crate::build::checks::RARE;
use crate::build::{Builder, Step};
use crate::oracle::ClassKind;
use crate::{Access, Address, Binary, ClassId, Op, Order, Reason, Relation, Storage, Ty, Value};
use std::mem::offset_of;
use tubruk_abi::object::{MARK, mark, mirror, reference};
use tubruk_abi::{ClassHead, Shape, ShapeKind};

#[derive(Clone, Copy)]
pub enum Object {
    Construct,
    GetClass,
    IdentityHash,
    Clone,
    IsInstance,
    Cast,
    IsAssignableFrom,
    Superclass,
    IsHidden,
    NewArray,
    NewPrimitiveArray,
    ArrayLength,
    AllocateInstance,
    RefersTo,
    KeepAlive,
    CallerClass,
    GetChar,
    PutChar,
}

pub fn find(class: &[u8], name: &[u8]) -> Option<Object> {
    Some(match (class, name) {
        (b"java/lang/Object", b"<init>") => Object::Construct,
        (b"java/lang/Object", b"getClass") => Object::GetClass,
        (b"java/lang/Object", b"hashCode") | (b"java/lang/System", b"identityHashCode") => Object::IdentityHash,
        (b"java/lang/Object", b"clone") => Object::Clone,
        (b"java/lang/Class", b"isInstance") => Object::IsInstance,
        (b"java/lang/Class", b"cast") => Object::Cast,
        (b"java/lang/Class", b"isAssignableFrom") => Object::IsAssignableFrom,
        (b"java/lang/Class", b"getSuperclass") => Object::Superclass,
        (b"java/lang/Class", b"isHidden") => Object::IsHidden,
        (b"java/lang/reflect/Array", b"newArray") => Object::NewArray,
        (b"java/lang/reflect/Array", b"getLength") => Object::ArrayLength,
        (b"jdk/internal/misc/Unsafe", b"allocateInstance") => Object::AllocateInstance,
        (b"jdk/internal/misc/Unsafe", b"allocateUninitializedArray") => Object::NewPrimitiveArray,
        (b"java/lang/ref/Reference" | b"java/lang/ref/PhantomReference", b"refersTo0") => Object::RefersTo,
        (b"java/lang/ref/Reference", b"reachabilityFence") => Object::KeepAlive,
        (b"jdk/internal/reflect/Reflection", b"getCallerClass") => Object::CallerClass,
        (b"java/lang/StringUTF16", b"getChar") => Object::GetChar,
        (b"java/lang/StringUTF16", b"putChar") => Object::PutChar,
        _ => return None,
    })
}

/// A `char` in the `byte[]` of a string.
const STRING_CHAR: Access = Access { storage: Storage::U16, ..Access::element(Storage::I8) };

impl<'a> Builder<'a, '_> {
    pub(super) fn expand_object(&mut self, object: Object, call: &mut Call<'a>) -> Step<Expansion> {
        let arguments = call.arguments.clone();
        let class = arguments.first().and_then(|&first| self.mirrored(first));
        Ok(Expansion::from(match (object, &arguments[..], class) {
            (Object::Construct, &[object], _) => return self.construct(object),
            (Object::GetClass, &[object], _) => match self.exact_class(object) {
                Some(class) => self.mirror(class),
                None => {
                    let class = self.class_of(object);
                    self.mirror_of(class, call)
                }
            },
            (Object::IdentityHash, &[object], _) => {
                return self.with_fast_path(call, |builder, slow| builder.assigned_hash(object, slow));
            }
            (Object::Clone, &[object], _) if self.array_type(object).is_none() => return self.clone_instance(object),
            (Object::Clone, &[array], _) => return self.clone_array(array),
            (Object::IsInstance, &[_, object], Some(class)) => {
                let edges = self.instance_of(object, class, false);
                call.returns.extend(edges);
                return Ok(Expansion::Complete);
            }
            (Object::IsInstance, &[mirror, object], None) => {
                let (mut edges, test) = (Vec::new(), self.zero_test(object, Relation::Ne));
                let present = self.continue_if(test, 1.0 - RARE, &mut edges);
                edges.iter_mut().for_each(|edge| edge.values[0] = Some(self.int(0)));
                call.returns.extend(edges);
                present?;
                let (class, target) = (self.class_of(object), self.class_in(mirror));
                let test = self.subtype_test(class, target);
                self.compare(test)
            }
            (Object::Cast, &[_, object], Some(class)) => {
                if self.is_instance(object, class) != Some(true) {
                    self.unless_null(object, |builder| {
                        let test = builder.instance_test(object, class);
                        builder.guard(test, Reason::Intrinsic)
                    })?;
                    self.refine(object, class, false);
                }
                object
            }
            (Object::IsAssignableFrom, &[target, source], _) => {
                self.guard_non_null(source)?;
                let (source, target) = (self.class_in(source), self.class_in(target));
                let test = self.subtype_test(source, target);
                self.compare(test)
            }
            (Object::Superclass, _, Some(class)) => {
                let info = self.oracle.class(class);
                match info.superclass.filter(|_| info.kind != ClassKind::Interface) {
                    Some(superclass) => self.mirror(superclass),
                    None => self.null(),
                }
            }
            (Object::Superclass, &[mirror], None) => return self.superclass_in_display(call, mirror),
            (Object::IsHidden, _, Some(class)) => {
                let hidden = self.oracle.class(class).is_hidden;
                self.int(hidden.into())
            }
            (Object::NewArray, &[element, length], _) => {
                return self.with_fast_path(call, |builder, slow| builder.reflect_new_array(element, length, slow));
            }
            (Object::NewPrimitiveArray, &[_, element, length], _) => {
                let class = self.mirrored(element).and_then(|element| self.oracle.array_of(element));
                match class.map(|class| (class, self.oracle.class(class).kind)) {
                    Some((class, ClassKind::Array { storage, .. })) if storage != Storage::Ref => {
                        let test = self.zero_test(length, Relation::Ge);
                        self.guard(test, Reason::Intrinsic)?;
                        self.new_array(class, storage, length)
                    }
                    _ => return Ok(Expansion::Declined),
                }
            }
            (Object::ArrayLength, &[array], _) => {
                self.guard_non_null(array)?;
                if self.array_type(array).is_none() {
                    let class = self.class_of(array);
                    let test = self.array_test(class);
                    self.guard(test, Reason::Intrinsic)?;
                }
                self.length_of(array)
            }
            (Object::AllocateInstance, &[_, mirror], _) => match self.mirrored(mirror) {
                Some(class) if matches!(self.oracle.class(class).kind, ClassKind::Instance { size: Some(_) }) => {
                    self.new_instance(class)?
                }
                _ => return Ok(Expansion::Declined),
            },
            (Object::RefersTo, &[holder, object], _) => {
                let access = Access::unaliased(Address::Field(reference::REFERENT as u32), Storage::Ref);
                let referent = self.load(access, &[holder]);
                self.compare(Test::new(referent, Relation::Eq, object))
            }
            (Object::KeepAlive, ..) => {
                self.append(Op::KeepAlive, Ty::Void, &arguments, None);
                return Ok(Expansion::Result(None));
            }
            (Object::CallerClass, ..) => match self.callers.last().filter(|frame| !frame.info.is_reflection) {
                Some(caller) => self.mirror(caller.info.holder),
                None => return Ok(Expansion::Declined),
            },
            (Object::GetChar, &[bytes, index], _) => {
                self.guard_non_null(bytes)?;
                self.load(STRING_CHAR, &[bytes, index])
            }
            (Object::PutChar, &[bytes, index, value], _) => {
                self.guard_non_null(bytes)?;
                self.store(STRING_CHAR, &[bytes, index], value);
                return Ok(Expansion::Result(None));
            }
            _ => return Ok(Expansion::Declined),
        }))
    }

    pub(super) fn guard_non_null(&mut self, object: Value) -> Step {
        let test = self.zero_test(object, Relation::Ne);
        self.guard(test, Reason::Intrinsic)
    }

    /// Runs a fast path that gives a result, and leaves the call to the paths that it turns away.
    fn with_fast_path(
        &mut self,
        call: &mut Call,
        fast: impl FnOnce(&mut Self, &mut Edges) -> Step<Value>,
    ) -> Step<Expansion> {
        let mut slow = Vec::new();
        if let Ok(result) = fast(self, &mut slow) {
            call.returns.push(self.leave_with(Some(result)));
        }
        self.merge(slow).map(|_| Expansion::Declined)
    }

    fn mirrored(&mut self, value: Value) -> Option<ClassId> {
        self.oracle.mirrored(self.as_object(value)?)
    }

    /// The class word of the class that a mirror stands for.
    pub(super) fn class_in(&mut self, value: Value) -> Value {
        match self.mirrored(value) {
            Some(class) => self.class_word(class),
            None => self.load(Access::immutable(Address::Field(mirror::CLASS as u32), Storage::I32), &[value]),
        }
    }

    /// `Object.<init>` does nothing, unless the object needs finalising.
    fn construct(&mut self, object: Value) -> Step<Expansion> {
        match self.exact_class(object) {
            Some(class) if self.oracle.class(class).has_finalizer => return Ok(Expansion::Declined),
            Some(_) => {}
            None => {
                let class = self.class_of(object);
                let flag = self.load_metadata(class, offset_of!(ClassHead, has_finalizer), Storage::U8);
                let test = self.zero_test(flag, Relation::Eq);
                self.guard(test, Reason::Intrinsic)?;
            }
        }
        Ok(Expansion::Result(None))
    }

    fn assigned_hash(&mut self, object: Value, slow: &mut Edges) -> Step<Value> {
        self.continue_if_nonzero(object, slow)?;
        let word = self.load(Access::unaliased(Address::Field(MARK as u32), Storage::I32), &[object]);
        let inflated = self.immediate(Binary::And, word, mark::INFLATED as i32);
        let test = self.zero_test(inflated, Relation::Eq);
        self.continue_if(test, 1.0 - RARE, slow)?;
        let hash = self.immediate(Binary::UShr, word, mark::PAYLOAD_SHIFT as i32);
        self.continue_if_nonzero(hash, slow)?;
        Ok(hash)
    }

    fn continue_if_nonzero(&mut self, value: Value, slow: &mut Edges) -> Step {
        let test = self.zero_test(value, Relation::Ne);
        self.continue_if(test, 1.0 - RARE, slow)
    }

    fn clone_array(&mut self, array: Value) -> Step<Expansion> {
        let (Some(stamp), Some((_, storage))) = (self.stamp(array), self.array_type(array)) else {
            return Ok(Expansion::Declined);
        };
        let (class, length, zero) = (self.class_of(array), self.length_of(array), self.int(0));
        let copy = self.new_array_of(class, storage, length);
        self.refine(copy, stamp.class, stamp.exact);
        self.copy_elements((copy, zero), (array, zero), length, [storage; 2]);
        Ok(copy.into())
    }

    fn reflect_new_array(&mut self, element: Value, length: Value, slow: &mut Edges) -> Step<Value> {
        if let Some(class) = self.mirrored(element).and_then(|element| self.oracle.array_of(element))
            && let ClassKind::Array { storage, .. } = self.oracle.class(class).kind
        {
            return Ok(self.new_array(class, storage, length));
        }
        self.continue_if_nonzero(element, slow)?;
        let element = self.class_in(element);
        let access = Access::unaliased(Address::Metadata(offset_of!(ClassHead, array_class) as u32), Storage::I32);
        let class = self.load(Access { order: Order::AcquireRelease, ..access }, &[element]);
        self.continue_if_nonzero(class, slow)?;
        let kind = self.load_metadata(class, offset_of!(ClassHead, shape) + offset_of!(Shape, kind), Storage::U8);
        let test = Test::new(kind, Relation::Eq, self.int(ShapeKind::ReferenceArray as i32));
        self.continue_if(test, 1.0 - RARE, slow)?;
        Ok(self.new_array_of(class, Storage::Ref, length))
    }
}

type Edges = Vec<crate::build::merge::Edge>;
