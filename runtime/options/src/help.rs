//! The usage texts, made from the flag table.

use crate::flag::{Flag, Form};
use crate::table::SECTIONS;

const USAGE: &str = "\
Usage: tubruk [flags] CLASS [arguments]
       tubruk [flags] -jar FILE.jar [arguments]
       tubruk [flags] -m MODULE[/CLASS] [arguments]
       tubruk [flags] FILE.java [arguments]
";

pub(crate) fn brief() -> String {
    format!("{USAGE}\nFor the flags, run tubruk --help.\n")
}

pub(crate) fn full() -> String {
    let mut text = format!("{USAGE}\nAmong the flags, @FILE stands for the arguments in that file.\n");
    for (title, flags) in SECTIONS {
        text += &format!("\n{title}:\n");
        for flag in flags {
            text += &format!("  {}\n        {}\n", spellings(flag).join(", "), flag.help);
        }
    }
    text + "\nFlags that only tune HotSpot, such as -XX:+UseNUMA, are accepted and have no effect.\n"
}

fn spellings(flag: &Flag) -> Vec<String> {
    let spell = |name: &&str| match flag.form {
        Form::Switch => name.to_string(),
        Form::Joined(value) => format!("{name}{value}"),
        Form::Optional(separator, value) => format!("{name}[{separator}{value}]"),
        Form::Separate { value, .. } => format!("{name} {value}"),
    };
    flag.names.iter().map(spell).collect()
}

#[cfg(test)]
mod tests {
    use std::{env, fs};

    use super::*;
    use crate::{flag, tuning};

    const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/launcher.md");
    const HEADING: &str = "## Flags\n";

    fn code(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
        names.into_iter().map(|name| format!("`{}`", name.as_ref())).collect::<Vec<_>>().join(", ")
    }

    fn reference() -> String {
        let mut text = String::new();
        for (title, flags) in SECTIONS {
            text += &format!("\n### {title}\n\n| Flag | Effect |\n|---|---|\n");
            for flag in flags {
                text += &format!("| {} | {} |\n", code(spellings(flag)), flag.help.replace('*', "\\*"));
            }
        }
        text += "\n### HotSpot's other flags\n\n| Treatment | Flags |\n|---|---|\n";
        for (treatment, list) in [
            ("Ignored", tuning::IGNORED),
            ("Ignored, as `-XX:+Name` or `-XX:-Name`", tuning::IGNORED_TOGGLES),
            ("Ignored, as `-XX:Name=VALUE`", tuning::IGNORED_VALUES),
            ("Refused as unsupported", tuning::UNSUPPORTED),
        ] {
            text += &format!("| {treatment} | {} |\n", code(list.split(' ')));
        }
        text
    }

    #[test]
    fn the_manual_ends_with_the_table() {
        let page = fs::read_to_string(PAGE).unwrap();
        let (prose, listed) = page.split_once(HEADING).unwrap();
        if env::var_os("UPDATE_DOCS").is_some() {
            fs::write(PAGE, format!("{prose}{HEADING}{}", reference())).unwrap();
        } else {
            assert!(listed == reference(), "docs/launcher.md is out of date: run this test with UPDATE_DOCS=1");
        }
    }

    #[test]
    fn no_row_hides_another() {
        for row in SECTIONS.iter().flat_map(|(_, flags)| *flags) {
            for name in row.names {
                assert_eq!(flag::find(name).unwrap().flag.names, row.names);
            }
        }
    }
}
