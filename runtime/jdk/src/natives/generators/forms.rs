//! The bytecode of a `LambdaForm`, kept under the form's structure.
//!
//! A spun class gets the objects that it uses as class data. The record says where in the form each is found.

use serde::{Deserialize, Serialize};
use tubruk_classfile::Mutf8;
use tubruk_vm::cache::{self, Kind};
use tubruk_vm::known::{CLASS, CLASS_DATA, LAMBDA_FORM, MEMBER_NAME, STRING};
use tubruk_vm::loader::{self, Hidden, Source};
use tubruk_vm::object::{allocate, boxes, string};
use tubruk_vm::resolve::kept::{self, Recipe};
use tubruk_vm::{Class, Handle, Loader, MethodRef, Result, Thread, Value, errors, resolve, values, vm};

use crate::natives::invoke;

tubruk_vm::known! {
    GENERATOR = "java/lang/invoke/InvokerBytecodeGenerator" {
        method GENERATE = "generateCustomizedCode"
            "(Ljava/lang/invoke/LambdaForm;Ljava/lang/invoke/MethodType;)Ljava/lang/invoke/MemberName;";
    }
    LAMBDA_FORM {
        field ARITY: u32 = "arity";
        field RESULT: u32 = "result";
        field FORCE_INLINE: u8 = "forceInline";
        field CUSTOMIZED: Handle = "customized";
        field NAMES: Handle = "names";
        field KIND: Handle = "kind";
    }
    NAME = "java/lang/invoke/LambdaForm$Name" {
        field BASIC_TYPE: Handle = "type";
        field INDEX: u16 = "index";
        field FUNCTION: Handle = "function";
        field CONSTRAINT: Handle = "constraint";
        field ARGUMENTS: Handle = "arguments";
    }
    NAMED_FUNCTION = "java/lang/invoke/LambdaForm$NamedFunction" {
        field MEMBER: Handle = "member";
        field HANDLE_IF_RESOLVED: Handle = "resolvedHandle";
        method FUNCTION_TYPE = "methodType" "()Ljava/lang/invoke/MethodType;";
        method HANDLE = "resolvedHandle" "()Ljava/lang/invoke/MethodHandle;";
    }
    MEMBER_NAME {
        method MEMBER_OWN_NAME = "getName" "()Ljava/lang/String;";
        method MEMBER_TYPE = "getMethodOrFieldType" "()Ljava/lang/invoke/MethodType;";
    }
    INTRINSIC_HANDLE = "java/lang/invoke/MethodHandleImpl$IntrinsicMethodHandle" {
        field INTRINSIC: Handle = "intrinsicName";
        field INTRINSIC_DATA: Handle = "intrinsicData";
    }
    SPECIES = "java/lang/invoke/ClassSpecializer$SpeciesData" {
        field SPECIES_CLASS: Handle = "speciesCode";
    }
    ENUM = "java/lang/Enum" {
        field ORDINAL: u32 = "ordinal";
    }
    LIST = "java/util/List" {
        method LIST_OF = "of" "([Ljava/lang/Object;)Ljava/util/List;";
    }
}

#[derive(Serialize, Deserialize)]
enum Compiled<'a> {
    /// The JDK ships the method.
    Shipped { class: &'a [u8], method: u16 },
    /// The class data are indexes of [`Outline::places`].
    Spun { file: &'a [u8], method: u16, class_data: Vec<u16> },
}

pub fn compile(thread: &mut Thread, form: Handle, invoker_type: Handle) -> Result<Value> {
    let outline = if vm().cache.is_some() { Outline::of(thread, form)? } else { None };
    let Some(outline) = outline else { return GENERATE.call(thread, values![form, invoker_type]) };
    let (host, key) = (LAMBDA_FORM.loaded(), outline.recipe.key());
    if let Some(compiled) = kept::fetch(Kind::Form, host, key).and_then(cache::decode) {
        let method = outline.restore(thread, compiled)?;
        method.holder().initialize(thread)?;
        return invoke::static_member(thread, method, invoker_type).map(Value::from);
    }
    let member = GENERATE.call(thread, values![form, invoker_type])?;
    let method = member.reference().and_then(resolve::method_of_member_name);
    if let Some(compiled) = method.and_then(|method| outline.describe(thread, method)) {
        kept::keep(Kind::Form, host, key, cache::encode(&compiled));
    }
    Ok(member)
}

/// Where the generator can find an object that it puts in the class data.
#[derive(Clone, Copy)]
enum Place {
    Object(Handle),
    /// The handle of a `NamedFunction`, which is made on demand.
    HandleOf(Handle),
}

/// All that the generator reads of a form. The form's type follows from it.
struct Outline {
    recipe: Recipe,
    places: Vec<Place>,
    /// False if the recipe cannot tell the form from others, or would hold something of the program's.
    is_general: bool,
}

impl Outline {
    fn of(thread: &mut Thread, form: Handle) -> Result<Option<Self>> {
        let mut outline = Self { recipe: Recipe::new("form"), places: vec![Place::Object(form)], is_general: true };
        for number in [ARITY.get(form), RESULT.get(form), FORCE_INLINE.get(form).into()] {
            outline.recipe.add_number(number);
        }
        outline.add_enum(KIND.get(thread, form));
        outline.add_operand(thread, CUSTOMIZED.get(thread, form));
        for name in elements(thread, NAMES.get(thread, form)).into_iter().flatten() {
            outline.add_enum(BASIC_TYPE.get(thread, name));
            let species = CONSTRAINT.get(thread, name).filter(|&it| SPECIES.has_instance(it));
            outline.add_class(species.and_then(|species| SPECIES_CLASS.get(thread, species)));
            let arguments = elements(thread, ARGUMENTS.get(thread, name));
            outline.recipe.add_number(arguments.len() as u32);
            arguments.into_iter().for_each(|argument| outline.add_operand(thread, argument));
            if let Some(function) = FUNCTION.get(thread, name) {
                outline.add_function(thread, function)?;
            }
        }
        Ok(outline.is_general.then_some(outline))
    }

    fn add_enum(&mut self, constant: Option<Handle>) {
        self.recipe.add_number(constant.map_or(u32::MAX, |constant| ORDINAL.get(constant)));
    }

    /// An object that occurs twice has one place, so the recipe says which are the same.
    fn add_place(&mut self, place: Place) {
        let is_same = |other: &Place| match (place, *other) {
            (Place::Object(one), Place::Object(other)) | (Place::HandleOf(one), Place::HandleOf(other)) => {
                one.is(other)
            }
            _ => false,
        };
        let index = self.places.iter().position(is_same).unwrap_or(self.places.len());
        if index == self.places.len() {
            self.places.push(place);
        }
        self.recipe.add_number(index as u32);
    }

    fn add_class(&mut self, mirror: Option<Handle>) {
        let Some(mirror) = mirror else { return self.recipe.add(&[]) };
        let class = Class::of_mirror(mirror);
        self.is_general &= class.loader.is_boot() && !class.innermost_element().is_hidden;
        self.recipe.add(class.name().as_bytes());
        self.add_place(Place::Object(mirror));
    }

    fn add_method_type(&mut self, thread: &mut Thread, method_type: Value) -> Result<()> {
        let method_type = errors::non_null(thread, method_type.reference())?;
        self.add_class(invoke::RETURN_TYPE.get(thread, method_type));
        elements(thread, invoke::PARAMETER_TYPES.get(thread, method_type))
            .into_iter()
            .for_each(|it| self.add_class(it));
        self.add_class(None);
        Ok(())
    }

    fn add_operand(&mut self, thread: &Thread, operand: Option<Handle>) {
        let Some(operand) = operand else { return self.recipe.add(b"null") };
        if NAME.has_instance(operand) {
            self.recipe.add(b"name");
            return self.recipe.add_number(INDEX.get(operand).into());
        }
        // The generator reads arrays, and writes strings and numbers into the code.
        self.is_general &= !operand.class().is_array() && !STRING.has_instance(operand);
        if let Some((kind, value)) = boxes::unwrap(thread, operand) {
            self.recipe.add(kind.name().as_bytes());
            self.recipe.add(&value.to_slot().to_le_bytes());
        } else {
            self.recipe.add(if CLASS.has_instance(operand) { b"class" } else { b"other" });
        }
        self.add_place(Place::Object(operand));
    }

    fn add_function(&mut self, thread: &mut Thread, function: Handle) -> Result<()> {
        self.add_place(Place::HandleOf(function));
        let function_type = FUNCTION_TYPE.call(thread, values![function])?;
        self.add_method_type(thread, function_type)?;
        let intrinsic = HANDLE_IF_RESOLVED.get(thread, function).filter(|&it| INTRINSIC_HANDLE.has_instance(it));
        self.add_enum(intrinsic.and_then(|handle| INTRINSIC.get(thread, handle)));
        self.add_operand(thread, intrinsic.and_then(|handle| INTRINSIC_DATA.get(thread, handle)));

        let member = MEMBER.get(thread, function);
        self.add_class(member.and_then(|member| invoke::HOLDER.get(thread, member)));
        let Some(member) = member else { return Ok(()) };
        self.recipe.add_number(invoke::FLAGS.get(member));
        let name = MEMBER_OWN_NAME.call(thread, values![member])?.reference();
        let name = errors::non_null(thread, name)?;
        string::with_mutf8(thread, name, |name| self.recipe.add(name.as_bytes()));
        let member_type = MEMBER_TYPE.call(thread, values![member])?;
        self.add_method_type(thread, member_type)
    }

    /// `None` unless each object of the class data is in exactly one place.
    fn describe(&self, thread: &Thread, method: MethodRef) -> Option<Compiled<'static>> {
        let class = method.holder();
        if !class.is_hidden {
            return Some(Compiled::Shipped { class: class.name().as_bytes(), method: method.index });
        }
        let locate = |object: Handle| {
            let mut found = self.places.iter().enumerate().filter(|(_, place)| match **place {
                Place::Object(other) => other.is(object),
                Place::HandleOf(function) => HANDLE_IF_RESOLVED.get(thread, function).is_some_and(|it| it.is(object)),
            });
            found.next().filter(|_| found.next().is_none()).map(|(index, _)| index as u16)
        };
        // The class's initialiser has copied the data to its fields, in order.
        let data = class.fields.iter().map(|field| locate(field.get(thread, class.mirror()).reference()?));
        let class_data = data.collect::<Option<_>>().filter(|_| CLASS_DATA.get(thread, class.mirror()).is_some())?;
        Some(Compiled::Spun { file: class.file().bytes(), method: method.index, class_data })
    }

    fn restore(&self, thread: &mut Thread, compiled: Compiled<'static>) -> Result<MethodRef> {
        let (class, method) = match compiled {
            Compiled::Shipped { class, method } => (Loader::boot().load(thread, Mutf8::new(class))?, method),
            Compiled::Spun { file, method, class_data } => {
                let hidden = Hidden { class_data: self.class_data(thread, &class_data)?, ..Hidden::default() };
                let location = Some("java.lang.invoke.LambdaForm");
                let source = Source { location, hidden: Some(hidden), ..Source::default() };
                (loader::define(thread, Loader::boot(), file.to_vec(), source)?, method)
            }
        };
        Ok(&class.methods[usize::from(method)])
    }

    /// One object stands for itself, and more are a list.
    fn class_data(&self, thread: &mut Thread, indexes: &[u16]) -> Result<Option<Handle>> {
        let fetch = |&index: &u16| match self.places[usize::from(index)] {
            Place::Object(object) => Ok(Some(object)),
            Place::HandleOf(function) => HANDLE.call(thread, values![function]).map(Value::reference),
        };
        match indexes.iter().map(fetch).collect::<Result<Vec<_>>>()?[..] {
            [only] => Ok(only),
            ref objects => {
                let array = allocate::object_array(thread, objects)?;
                LIST_OF.call(thread, values![array]).map(Value::reference)
            }
        }
    }
}

fn elements(thread: &Thread, array: Option<Handle>) -> Vec<Option<Handle>> {
    array.map_or_else(Vec::new, |array| array.references(thread))
}
