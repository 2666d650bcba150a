//! Questions about the class hierarchy. Programs can see which classes are loaded and when, so each question loads
//! only what it must, target first.

use super::types::{Type, Types};
use super::{Hierarchy, Verified};
use crate::{MemberRef, access};

impl<H: Hierarchy> Types<'_, H> {
    #[inline]
    pub fn is_assignable(&mut self, from: Type, to: Type) -> Verified<bool, H> {
        if from == to || to == Type::Top {
            return Ok(true);
        }
        self.is_subtype(from, to)
    }

    /// Any class counts as a subtype of any interface: calls check that at run time.
    fn is_subtype(&mut self, mut from: Type, mut to: Type) -> Verified<bool, H> {
        if !from.is_object() || !to.is_object() || to == Type::Null {
            return Ok(false);
        }
        while let (Some(from_component), Some(to_component)) = (from.component(), to.component()) {
            (from, to) = (from_component, to_component);
        }
        if from == Type::Null || to == Type::OBJECT {
            return Ok(true);
        }
        let Type::Class { dimensions: 0, name } = to else { return Ok(false) };
        let target = self.load(name)?;
        let is_interface = self.hierarchy.class_file(target).is_interface();
        match from {
            Type::Class { dimensions: 0, .. } if is_interface => Ok(true),
            Type::Class { dimensions: 0, name } => {
                let source = self.load(name)?;
                Ok(self.lineage(source).any(|class| class == target))
            }
            _ => Ok(Type::ARRAY_INTERFACES.contains(&to)),
        }
    }

    /// A class and then its superclasses.
    fn lineage(&self, class: H::Class) -> impl Iterator<Item = H::Class> {
        std::iter::successors(Some(class), |&class| self.hierarchy.superclass(class))
    }

    /// The most specific type that both are assignable to.
    pub fn merge(&mut self, old: Type, new: Type) -> Verified<Type, H> {
        if let (true, Some(old), Some(new)) = (old != new, old.component(), new.component()) {
            return Ok(self.merge(old, new)?.array().unwrap_or(Type::OBJECT));
        }
        Ok(match (old, new) {
            _ if old == new => old,
            _ if !old.is_object() || !new.is_object() => Type::Top,
            (Type::Null, other) | (other, Type::Null) => other,
            (Type::OBJECT, _) | (_, Type::OBJECT) => Type::OBJECT,
            (Type::Class { dimensions: 0, name: old }, Type::Class { dimensions: 0, name: new }) => {
                let old = self.load(old)?;
                if self.hierarchy.class_file(old).is_interface() {
                    return Ok(Type::OBJECT);
                }
                let new = self.load(new)?;
                let common = self.lineage(old).find(|&class| self.lineage(new).any(|other| other == class));
                common.map_or(Type::OBJECT, |class| self.of_loaded(class))
            }
            _ => Type::OBJECT,
        })
    }

    /// Whether `member` is named through a superclass, is protected, and is declared in another run-time package.
    pub fn is_protected_elsewhere(&mut self, member: MemberRef, is_method: bool) -> Verified<bool, H> {
        let Type::Class { dimensions: 0, name } = self.class_constant(member.class) else { return Ok(false) };
        let is_named = |class| self.hierarchy.class_file(class).name() == self.text(name);
        if !self.lineage(self.hierarchy.current()).skip(1).any(is_named) {
            return Ok(false);
        }
        let named = self.load(name)?;
        let wanted = (member.name, member.descriptor);
        let declaration = self.lineage(named).find_map(|class| {
            let file = self.hierarchy.class_file(class);
            let flags = if is_method {
                file.methods().find(|method| method.name() == wanted.0 && method.descriptor() == wanted.1)?.flags()
            } else {
                file.fields().find(|field| field.name() == wanted.0 && field.descriptor() == wanted.1)?.flags()
            };
            let same_package =
                self.hierarchy.shares_loader(class) && file.name().package() == self.class.name().package();
            Some(flags & access::PROTECTED != 0 && !same_package)
        });
        Ok(declaration.unwrap_or(false))
    }

    /// Whether a protected member of a superclass may be used on `receiver`.
    pub fn may_use_protected(&mut self, receiver: Type) -> Verified<bool, H> {
        Ok(!(self.class.is_interface() && receiver == Type::OBJECT) && self.is_assignable(receiver, self.this)?)
    }
}
