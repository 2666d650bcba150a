//! The method patterns of `-XX:CompileCommand`: `java.lang.String::index*` or `java/lang/String.index*`.

/// A signature after the method name is ignored, so a pattern covers every overload.
pub(crate) fn method_matches(pattern: &str, class_name: &[u8], method_name: &[u8]) -> bool {
    let pattern = pattern.split('(').next().unwrap_or(pattern).trim();
    let (class, method) =
        pattern.split_once("::").or_else(|| pattern.rsplit_once([',', ' ', '.'])).unwrap_or((pattern, "*"));
    name_matches(class, class_name) && name_matches(method, method_name)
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
    use super::method_matches;

    #[test]
    fn both_spellings_and_wildcards_match() {
        let matches = |pattern| method_matches(pattern, b"java/lang/String", b"indexOf");
        for pattern in ["java.lang.String::indexOf", "java/lang/String.index*", "*String::*", "*lang*::*Of(I)I", "*"] {
            assert!(matches(pattern), "{pattern}");
        }
        for pattern in ["String::indexOf", "java.lang.String::index", "*::*index", "java.util.*::*"] {
            assert!(!matches(pattern), "{pattern}");
        }
    }
}
