//! Makes the record of a finished compilation.

use cranelift_entity::EntityRef;
use tubruk_codegen::Compiled;
use tubruk_ir::{ClassId, MethodId};
use tubruk_vm::Thread;

use super::facts::{Body, Fact, Grounds, MethodName, Needs, Symbol};
use super::names::ClassName;
use crate::oracle::Symbols;

pub fn record(thread: &Thread, symbols: &mut Symbols, facts: Vec<Fact>, compiled: &Compiled) -> Vec<u8> {
    let body = Body {
        image: compiled.image.clone(),
        classes: compiled.classes.iter().map(|class| class.as_u32()).collect(),
        methods: compiled.methods.iter().map(|method| method.as_u32()).collect(),
        objects: compiled.objects.iter().map(|object| object.as_u32()).collect(),
    };
    let object_classes: Vec<_> = symbols.objects.values().map(|object| object.class()).collect();
    let objects: Vec<_> = object_classes.into_iter().map(|class| symbols.class(thread, class).as_u32()).collect();

    let (mut classes, mut methods) = (vec![None; symbols.classes.len()], vec![None; symbols.methods.len()]);
    let named_classes = body.classes.iter().chain(&objects).map(|&class| Symbol::Class(class));
    let named = named_classes.chain(body.methods.iter().map(|&method| Symbol::Method(method)));
    for symbol in named.chain(facts.iter().flat_map(|fact| fact.symbols()).flatten()) {
        let class = match symbol {
            Symbol::Class(class) => ClassId::from_u32(class),
            Symbol::Method(number) => {
                let method = symbols.methods[MethodId::from_u32(number)];
                let holder = symbols.class(thread, method.holder());
                methods[number as usize] = Some(MethodName::new(holder.as_u32(), method));
                holder
            }
        };
        classes[class.index()].get_or_insert_with(|| ClassName::of(symbols.classes[class]));
    }

    // Resolving a call site may make a hidden class. Classes lie in about the order in which they came.
    let is_awaited =
        |&id: &ClassId| classes[id.index()].is_some() && !symbols.classes[id].innermost_element().is_hidden;
    let mut awaited: Vec<_> = symbols.classes.keys().filter(is_awaited).map(|id| (id.as_u32(), false)).collect();
    for &fact in &facts {
        if let Fact::Initialized(class) = fact
            && let Ok(index) = awaited.binary_search_by_key(&class, |it| it.0)
        {
            awaited[index].1 = true;
        }
    }
    awaited.sort_by_key(|it| std::cmp::Reverse((it.1, symbols.classes[ClassId::from_u32(it.0)].word())));
    tubruk_cache::encode(&(Needs { classes, awaited }, Grounds { methods, objects, facts }, body))
}
