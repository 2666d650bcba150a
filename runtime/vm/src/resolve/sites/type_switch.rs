//! A `switch` on patterns calls the method that `SwitchBootstraps` writes for it.

use tubruk_classfile::{Constant, Kind, MethodDescriptor};

use super::spun::{self, Origin};
use super::{Attempt, ByJdk, Site, require};
use crate::class::Signature;
use crate::resolve::{self, Call};
use crate::{ClassRef, Thread};

pub(super) fn link(thread: &mut Thread, site: &Site, by_jdk: ByJdk) -> Attempt<Call> {
    // The JDK wraps the method in handles to box a selector, or to look up enum constants.
    let selector = MethodDescriptor::new(site.descriptor).parameters().next();
    require(selector.is_some_and(|it| it.kind == Kind::Reference))?;
    require(site.constants().all(|it| matches!(it, Constant::Class(_) | Constant::String(_) | Constant::Integer(_))))?;
    let key = spun::recipe(site, "typeSwitch")?.key();
    site.types(thread, site.descriptor)?;
    for (_, &index) in site.constants().zip(&site.arguments).filter(|(it, _)| matches!(it, Constant::Class(_))) {
        resolve::class(thread, site.host, index)?;
    }
    let method = |class: ClassRef| class.find_method(Signature::of("typeSwitch", "(Ljava/lang/Object;I)I"));
    match spun::obtain(thread, site.host, key, |class| method(class).is_some(), by_jdk)? {
        Origin::Class(class) => Ok(Call::direct(method(class).expect("the class is plain"))),
        Origin::Unusual(call) => Ok(call),
    }
}
