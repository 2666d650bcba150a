//! What each instruction needs of the frame and does to it (JVMS 4.10.1.9). Its operands have been checked.

use super::types::Type;
use super::{Hierarchy, Verified, Verifier, refusal};
use crate::pool::tag;
use crate::{Instruction, Kind};

impl<H: Hierarchy> Verifier<'_, '_, H> {
    #[inline]
    pub fn execute(&mut self, instruction: &Instruction) -> Verified<(), H> {
        use Instruction::*;
        match *instruction {
            Nop | Goto(_) => Ok(()),
            ConstNull => self.push(Type::Null),
            ConstInt(_) => self.push(Type::Int),
            ConstLong(_) => self.push(Type::Long),
            ConstFloat(_) => self.push(Type::Float),
            ConstDouble(_) => self.push(Type::Double),
            LoadConstant { index, .. } => {
                let constant = self.constant_type(index);
                self.push(constant)
            }
            Load { kind, index } => self.push(self.read_local(kind, index)?),
            Store { kind, index } => self.store(kind, index),
            Increment { index, .. } => self.read_local(Kind::Int, index).map(drop),
            ArrayLoad(kind) => {
                let element = self.pop_array_and_index(kind, "aload")?;
                self.push(element)
            }
            ArrayStore(kind) => {
                self.pop(Type::of_kind(kind))?;
                self.pop_array_and_index(kind, "astore").map(drop)
            }
            Shuffle(shuffle) => self.shuffle(shuffle),
            Binary { op, kind } => self.compute(&[op.right_kind(kind), kind], Type::of_kind(kind)),
            Negate(kind) => self.compute(&[kind], Type::of_kind(kind)),
            Convert { from, to } => self.compute(&[from], Type::of_kind(to)),
            Compare { kind, .. } => self.compute(&[kind, kind], Type::Int),
            If { kind, .. } => self.pop_kind(kind).map(drop),
            IfCompare { kind, .. } => self.pop_kind(kind).and_then(|_| self.pop_kind(kind)).map(drop),
            Switch(_) => self.pop(Type::Int).map(drop),
            Return(kind) => self.leave(kind),
            GetStatic(index) => self.access_static(index, false),
            PutStatic(index) => self.access_static(index, true),
            GetField(index) => self.get_field(index),
            PutField(index) => self.put_field(index),
            Invoke { kind, index } => self.invoke(kind, index),
            New(_) => self.push(Type::Uninitialized(self.bci as u16)),
            NewPrimitiveArray(kind) => self.compute(&[Kind::Int], Type::PrimitiveArray { dimensions: 1, kind }),
            NewReferenceArray(index) => {
                let array = self.types.class_constant(index).array();
                self.compute(&[Kind::Int], array.unwrap_or(Type::Top))
            }
            NewMultiArray { index, dimensions } => {
                let array = self.types.class_constant(index);
                self.compute(&[Kind::Int; 255][..dimensions.into()], array)
            }
            ArrayLength => {
                let array = self.pop_kind(Kind::Reference)?;
                require!(array == Type::Null || array.dimensions() > 0, "Bad type on operand stack in arraylength");
                self.push(Type::Int)
            }
            Throw => self.pop(Type::THROWABLE).map(drop),
            CheckCast(index) => {
                let class = self.types.class_constant(index);
                self.compute(&[Kind::Reference], class)
            }
            InstanceOf(_) => self.compute(&[Kind::Reference], Type::Int),
            MonitorEnter | MonitorExit => self.pop_kind(Kind::Reference).map(drop),
            Illegal => Err(refusal(format_args!("Bad instruction"))),
        }
    }

    /// Pops the operands, topmost first, and pushes the result.
    fn compute(&mut self, operands: &[Kind], result: Type) -> Verified<(), H> {
        for &kind in operands {
            self.pop(Type::of_kind(kind))?;
        }
        self.push(result)
    }

    pub fn constant_type(&mut self, index: u16) -> Type {
        match self.class.tag(index) {
            tag::INTEGER => Type::Int,
            tag::FLOAT => Type::Float,
            tag::LONG => Type::Long,
            tag::DOUBLE => Type::Double,
            tag::STRING => Type::STRING,
            tag::CLASS => Type::CLASS,
            tag::METHOD_HANDLE => Type::METHOD_HANDLE,
            tag::METHOD_TYPE => Type::METHOD_TYPE,
            _ => self.value_type(index),
        }
    }

    fn store(&mut self, kind: Kind, index: u16) -> Verified<(), H> {
        let value = match self.frame.stack.last() {
            Some(Type::ReturnAddress) if kind == Kind::Reference => self.pop(Type::ReturnAddress)?,
            _ => self.pop_kind(kind)?,
        };
        self.write_local(index, value);
        Ok(())
    }

    /// Returns the type of the elements.
    fn pop_array_and_index(&mut self, kind: Kind, operation: &str) -> Verified<Type, H> {
        self.pop(Type::Int)?;
        let element = match self.pop_kind(Kind::Reference)? {
            Type::Null if kind == Kind::Reference => Some(Type::Null),
            Type::Null => Some(Type::of_kind(kind)),
            array if kind == Kind::Reference => array.component(),
            Type::PrimitiveArray { dimensions: 1, kind: found } => {
                (found == kind || (found, kind) == (Kind::Boolean, Kind::Byte)).then(|| Type::of_kind(kind))
            }
            _ => None,
        };
        element.ok_or_else(|| {
            let prefix = if kind == Kind::Reference { "a" } else { &kind.name()[..1] };
            refusal(format_args!("Bad type on operand stack in {prefix}{operation}"))
        })
    }

    fn leave(&mut self, kind: Kind) -> Verified<(), H> {
        if kind == Kind::Void {
            require!(self.result.is_none(), "Method expects a return value");
            let unfinished = self.frame.this_uninitialized && self.method.name() == "<init>";
            require!(!unfinished, "Constructor must call super() or this() before return");
            return Ok(());
        }
        let found = self.pop_kind(kind)?;
        match self.result {
            None => Err(refusal(format_args!("Method does not expect a return value"))),
            Some(wanted) if self.types.is_assignable(found, wanted)? => Ok(()),
            wanted => Err(self.mismatch("Bad return type", found, wanted)),
        }
    }
}
