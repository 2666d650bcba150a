//! Which boot image suits the command line.

use tubruk_cache::Digest;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Effect {
    /// The property has no effect on what is saved.
    None,
    /// It adds to the modules of a finished layer, and does so again in a restored run.
    Adjusts,
    /// It chooses which of the JDK's modules are in the layer.
    Selects,
    /// An image may be used, but one made now would hold a trace of it.
    Taints,
    /// The layer depends on files outside the JDK, or making it has an effect that the user asked for.
    Excludes,
}

fn effect(property: &str) -> Effect {
    match property.strip_prefix("jdk.module.").map(|name| name.trim_end_matches(|it: char| it.is_ascii_digit())) {
        Some("enable.native.access." | "illegal.native.access") => Effect::None,
        Some("addexports." | "addopens." | "addreads.") => Effect::Adjusts,
        Some("addmods." | "main") => Effect::Selects,
        Some(_) => Effect::Excludes,
        None if property == "jdk.system.module.finder.disableFastPath" => Effect::Excludes,
        None if property == "java.lang.Integer.IntegerCache.high" => Effect::Taints,
        None => Effect::None,
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct Keys {
    /// Of the image with these modules and no adjustments.
    pub plain: Digest,
    /// Of the image that this run would make.
    pub exact: Digest,
    pub may_save: bool,
    /// The modules are not the default ones.
    pub is_selected: bool,
}

/// Fails with the name of a property that rules out any image.
pub fn keys(properties: &[(String, String)], is_wide: bool) -> Result<Keys, &str> {
    let with = |wanted: Effect| properties.iter().filter(move |(name, _)| effect(name) == wanted);
    if let Some((name, _)) = with(Effect::Excludes).next() {
        return Err(name);
    }
    let key = |effects: &[Effect]| {
        let parts =
            effects.iter().flat_map(|&it| with(it)).flat_map(|(name, value)| [name.as_bytes(), value.as_bytes()]);
        Digest::of_parts([&[u8::from(is_wide)][..]].into_iter().chain(parts))
    };
    Ok(Keys {
        plain: key(&[Effect::Selects]),
        exact: key(&[Effect::Selects, Effect::Adjusts]),
        may_save: with(Effect::Taints).next().is_none(),
        is_selected: with(Effect::Selects).next().is_some(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keys_for(name: &str) -> Option<Keys> {
        keys(&[(name.into(), "value".into())], false).ok()
    }

    #[test]
    fn only_module_flags_and_the_width_change_the_keys() {
        let default = keys(&[], false).unwrap();
        assert_eq!(keys_for("user.dir").as_ref(), Some(&default));
        assert_eq!(keys_for("jdk.module.enable.native.access.0").as_ref(), Some(&default));
        assert_ne!(keys(&[], true).unwrap().plain, default.plain);
        assert_ne!(keys_for("jdk.module.addmods.12").unwrap().plain, default.plain);
        let opened = keys_for("jdk.module.addopens.0").unwrap();
        assert!(opened.plain == default.plain && opened.exact != default.exact);
    }

    #[test]
    fn a_layer_from_other_files_has_no_image() {
        for name in ["path", "upgrade.path", "patch.0", "limitmods", "validation", "showModuleResolution"] {
            assert_eq!(keys_for(&format!("jdk.module.{name}")), None);
        }
    }
}
