//! Splits the text of an argument file or an environment variable into arguments.

use std::iter::Peekable;
use std::mem::take;
use std::str::Chars;

const BLANKS: [char; 5] = [' ', '\t', '\n', '\r', '\x0c'];
const LINE_ENDS: [char; 2] = ['\n', '\r'];

/// Quotes group and there are no escapes. `None` if a quote is left open.
pub(crate) fn of_variable(text: &str) -> Option<Vec<String>> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut rest = text;
    while let Some(next) = rest.chars().next() {
        rest = &rest[next.len_utf8()..];
        match next {
            '"' | '\'' => {
                let (quoted, after) = rest.split_once(next)?;
                word.get_or_insert_default().push_str(quoted);
                rest = after;
            }
            _ if BLANKS.contains(&next) => words.extend(word.take()),
            _ => word.get_or_insert_default().push(next),
        }
    }
    words.extend(word);
    Some(words)
}

/// Adds `#` comments, and escapes and continued lines inside quotes.
pub(crate) fn of_file(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut word = String::new();
    let mut in_word = false;
    // A comment that touches a word swallows the word back to its last quote, as in `java`.
    let mut quoted_length = 0;
    let mut chars = text.chars().peekable();
    while let Some(next) = chars.next() {
        match next {
            '#' => {
                while chars.next_if(|it| !LINE_ENDS.contains(it)).is_some() {}
                word.truncate(quoted_length);
                in_word = false;
            }
            '"' | '\'' => {
                read_quoted(&mut chars, next, &mut word);
                (in_word, quoted_length) = (true, word.len());
            }
            _ if !BLANKS.contains(&next) => {
                word.push(next);
                in_word = true;
            }
            _ if in_word => {
                words.push(take(&mut word));
                (in_word, quoted_length) = (false, 0);
            }
            _ => {}
        }
    }
    words.extend((in_word && !word.is_empty()).then_some(word));
    words
}

/// The end of the line closes an open quote. A file that ends inside an escape loses the word, as in `java`.
fn read_quoted(chars: &mut Peekable<Chars>, quote: char, word: &mut String) {
    while let Some(next) = chars.next_if(|it| !LINE_ENDS.contains(it)).filter(|&it| it != quote) {
        if next != '\\' {
            word.push(next);
            continue;
        }
        match chars.next() {
            Some('\n' | '\r') => while chars.next_if(|it| BLANKS.contains(it)).is_some() {},
            Some('n') => word.push('\n'),
            Some('r') => word.push('\r'),
            Some('t') => word.push('\t'),
            Some('f') => word.push('\x0c'),
            Some(other) => word.push(other),
            None => word.clear(),
        }
    }
}
