//! Which classes have `assert` enabled, from `-ea`, `-da`, `-esa` and `-dsa`.

use crate::pattern::same_name;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AssertionScope {
    Class,
    /// A package with its subpackages.
    Package,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AssertionDirective {
    pub scope: AssertionScope,
    /// Written with dots; empty for the unnamed package.
    pub name: String,
    pub enabled: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Assertions {
    /// In command-line order.
    pub directives: Vec<AssertionDirective>,
    pub user_default: bool,
    /// The default for classes of the boot loader.
    pub system_default: bool,
}

impl Assertions {
    /// The most specific directive decides, and the last among equals. The class name may use `.` or `/`.
    pub fn enabled_for(&self, class_name: impl AsRef<[u8]>, is_system: bool) -> bool {
        let class_name = class_name.as_ref();
        let package_ends = (0..class_name.len()).rev().filter(|&at| matches!(class_name[at], b'.' | b'/'));
        let in_unnamed_package = package_ends.clone().next().is_none();
        let mut packages = package_ends.chain(in_unnamed_package.then_some(0)).map(|end| &class_name[..end]);
        self.last_directive(AssertionScope::Class, class_name)
            .or_else(|| packages.find_map(|package| self.last_directive(AssertionScope::Package, package)))
            .unwrap_or(if is_system { self.system_default } else { self.user_default })
    }

    fn last_directive(&self, scope: AssertionScope, name: &[u8]) -> Option<bool> {
        let applies = |it: &&AssertionDirective| it.scope == scope && same_name(it.name.as_bytes(), name);
        self.directives.iter().rfind(applies).map(|directive| directive.enabled)
    }
}
