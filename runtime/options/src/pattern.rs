//! The method patterns of `-XX:CompileCommand`: `java.lang.String::index*` or `java/lang/String.index*`.

use crate::UsageError;
use crate::error::Outcome;
use crate::flag::Found;

/// The class's name may use `.` or `/`.
#[derive(Clone, Copy)]
pub struct MethodName<'a> {
    pub class: &'a [u8],
    pub name: &'a [u8],
    pub descriptor: &'a [u8],
}

/// The methods that match any of some patterns.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MethodSet(Vec<Pattern>);

impl MethodSet {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, method: MethodName) -> bool {
        self.0.iter().any(|pattern| pattern.matches(method))
    }

    pub(crate) fn add(&mut self, pattern: &str, flag: Found) -> Outcome {
        let fault =
            || UsageError::flag(format_args!("{} needs a method pattern, such as java.util.*::get*", flag.word));
        self.0.push(Pattern::parse(pattern).ok_or_else(fault)?);
        Ok(())
    }

    /// Adds the patterns of a flag's value, which commas separate.
    pub(crate) fn add_list(&mut self, flag: Found) -> Outcome {
        flag.value.split(',').try_for_each(|pattern| self.add(pattern, flag))
    }

    /// As `add_list`, but no value means every method.
    pub(crate) fn add_list_or_all(&mut self, flag: Found) -> Outcome {
        self.add_list(Found { value: if flag.value.is_empty() { "*" } else { flag.value }, ..flag })
    }
}

#[derive(Clone, Debug, PartialEq)]
struct Pattern {
    class: String,
    name: String,
    /// How the descriptor starts.
    descriptor: String,
}

impl Pattern {
    fn parse(text: &str) -> Option<Pattern> {
        let (names, descriptor) = text.split_at(text.find('(').unwrap_or(text.len()));
        let names = names.trim_matches([',', ' ']);
        let (class, name) =
            names.split_once("::").or_else(|| names.rsplit_once([',', ' ', '.'])).unwrap_or((names, "*"));
        let is_valid = |part: &str| !part.is_empty() && !part.trim_matches('*').contains('*');
        let descriptor = descriptor.trim_end_matches(['*', ' ']).into();
        (is_valid(class) && is_valid(name)).then(|| Pattern { class: class.into(), name: name.into(), descriptor })
    }

    fn matches(&self, method: MethodName) -> bool {
        let start = method.descriptor.get(..self.descriptor.len());
        name_matches(&self.class, method.class)
            && name_matches(&self.name, method.name)
            && start.is_some_and(|start| same_name(start, self.descriptor.as_bytes()))
    }
}

/// A `*` may stand at either end of the pattern.
fn name_matches(pattern: &str, name: &[u8]) -> bool {
    let core = pattern.trim_matches('*').as_bytes();
    let Some(slack) = name.len().checked_sub(core.len()) else { return false };
    let first = if pattern.ends_with('*') { 0 } else { slack };
    let last = if pattern.starts_with('*') { slack } else { 0 };
    (first..=last).any(|start| same_name(core, &name[start..start + core.len()]))
}

/// Compares class or package names, whichever of `.` and `/` each is written with.
pub(crate) fn same_name(left: &[u8], right: &[u8]) -> bool {
    let dotted = |&byte: &u8| if byte == b'/' { b'.' } else { byte };
    left.iter().map(dotted).eq(right.iter().map(dotted))
}

#[cfg(test)]
mod tests {
    use super::{MethodName, Pattern};

    #[test]
    fn both_spellings_and_wildcards_match() {
        let method = MethodName { class: b"java/lang/String", name: b"indexOf", descriptor: b"(I)I" };
        let matches = |pattern| Pattern::parse(pattern).unwrap().matches(method);
        for pattern in ["java.lang.String::indexOf", "java/lang/String.index*", "*String::*", "*lang*::*Of(I)I", "*"] {
            assert!(matches(pattern), "{pattern}");
        }
        for pattern in ["String::indexOf", "java.lang.String::index", "*::*index", "java.util.*::*", "*::*(II)"] {
            assert!(!matches(pattern), "{pattern}");
        }
        assert_eq!(["", "String::", "::indexOf", "St*ing::*"].map(Pattern::parse), [const { None }; 4]);
    }
}
