//! Lambdas and method references. `LambdaMetafactory` makes the class, and a bridge makes its instances.

use tubruk_classfile::Constant;

use super::spun::{self, Origin};
use super::{Attempt, ByJdk, Site, Stop, require};
use crate::cache::Digest;
use crate::object::allocate;
use crate::resolve::bridge::{Bridge, op};
use crate::resolve::dynamic::handle_target;
use crate::resolve::kept::Recipe;
use crate::resolve::{self, Call, access};
use crate::{ClassRef, MethodRef, Result, Thread, known};

pub(super) fn link(thread: &mut Thread, site: &Site, bootstrap: &str, by_jdk: ByJdk) -> Attempt<Call> {
    let key = recipe(thread, site, bootstrap)?.key();
    let is_plain = |class: ClassRef| !class.head.has_finalizer && class.fields.iter().all(|field| !field.is_static());
    match spun::obtain(thread, site.host, key, is_plain, by_jdk)? {
        Origin::Class(class) => Ok(Call::direct(factory(thread, site, key, class)?)),
        Origin::Unusual(call) => Ok(call),
    }
}

/// Resolves what the JDK would, in its order. Its checks and the class that it writes depend on the site's text, the
/// method that was found, and how the classes involved are related.
fn recipe(thread: &mut Thread, site: &Site, bootstrap: &str) -> Attempt<Recipe> {
    let (host, mut recipe) = (site.host, spun::recipe(site, bootstrap)?);
    let mut classes = site.types(thread, site.descriptor)?;
    for (constant, &index) in site.constants().zip(&site.arguments) {
        match constant {
            Constant::Integer(_) => {}
            Constant::Class(_) => classes.push(resolve::class(thread, host, index)?),
            Constant::MethodType(descriptor) => classes.extend(site.types(thread, descriptor)?),
            Constant::MethodHandle { kind, member } => {
                let reference = host.file().member_ref(member);
                let named = resolve::class(thread, host, reference.class)?;
                require(!kind.is_field() && named.is_interface() == reference.is_interface)?;
                classes.extend(site.types(thread, reference.descriptor)?);
                let method = handle_target(thread, host, named, kind, reference)?;
                require(!method.is_signature_polymorphic())?;
                recipe.add_number(method.flags.into());
                classes.extend([named, method.holder()]);
            }
            _ => return Err(Stop::Declined),
        }
    }
    classes.extend([host, known::SERIALIZABLE.loaded()]);
    let mut distinct = Vec::new();
    for class in classes.into_iter().filter(|class| !class.is_primitive()) {
        if !distinct.contains(&class) {
            distinct.push(class);
        }
    }
    for class in &distinct {
        let traits = [class.is_interface(), class.shares_package_with(host), access::can_access_class(host, class)];
        let facts = traits.into_iter().chain(distinct.iter().map(|other| class.is_subtype_of(other)));
        recipe.add(class.name().as_bytes());
        recipe.add(&facts.map(u8::from).collect::<Vec<_>>());
    }
    Ok(recipe)
}

/// A lambda that captures nothing has one instance for each site.
fn factory(thread: &mut Thread, site: &Site, key: Digest, class: ClassRef) -> Result<MethodRef> {
    let mut bridge = Bridge::new(site.host, site.descriptor);
    bridge.distinguish(key);
    if bridge.parameters.is_empty() {
        bridge.get_own_field().op(op::ARETURN);
        let (method, instance) = (bridge.define(thread, site.host)?, allocate::instance(thread, class)?);
        method.holder().fields[0].set(method.holder().mirror(), instance.into());
        return Ok(method);
    }
    bridge.with_class(op::NEW, class).op(op::DUP).load_parameters();
    let constructor = class.methods.iter().find(|method| method.is_constructor());
    bridge.call(constructor.expect("a lambda's class has a constructor")).op(op::ARETURN);
    bridge.define(thread, site.host)
}
