//! Handlers for arrays, fields, allocation, type tests and locks.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I32, I64};
use cranelift_codegen::ir::{Block, InstBuilder, Value};
use tubruk_abi::{ClassHead, Fault, Helper, MethodHead};
use tubruk_emit::{Address, Kind, TRUSTED};

use crate::arithmetic::{A, B, C};
use crate::builder::{Builder, kind};
use crate::format::frame::Service;
use crate::format::handler::{Access, Handler, Owner, Storage, TypeTest};
use crate::format::operands::{
    DESTINATION, Field, Linked, MANY_CLASSES, NewArray, NewMultiArray, Slots, Static, StoreByte, Test,
};

/// The operands of a type test. `element` is where an `aastore` stores.
struct Tested {
    object: Value,
    array: Option<Value>,
    element: Option<Address>,
}

impl Builder<'_> {
    pub fn length(&mut self) {
        let array = self.get_non_null(B);
        let length = self.array_length(array);
        self.produce::<Slots>(length);
    }

    /// The array and the place of the element that two operands name.
    fn checked_element(&mut self, kind: Kind, array: usize, index: usize) -> (Value, Address) {
        let array = self.get_non_null(array);
        let index = self.get(I32, index);
        let length = self.array_length(array);
        let outside = self.out_of_bounds(index, length);
        let fault = self.fault(Fault::IndexOutOfBounds, &[index, length]);
        self.branch_if(outside, fault);
        (array, self.element(kind, array, index))
    }

    pub fn load_element(&mut self, storage: Storage) {
        let (_, element) = self.checked_element(kind(storage), B, C);
        let value = self.load(kind(storage), element);
        self.produce::<Slots>(value);
    }

    pub fn store_element(&mut self, storage: Storage) {
        let (array, element) = self.checked_element(kind(storage), B, C);
        let value = self.get(kind(storage).value_type(), A);
        if storage != Storage::Byte {
            self.store(kind(storage), element, value);
            return self.next::<Slots>();
        }
        let class = self.class_of(array);
        let (class, boolean) = (self.element_class(class), self.word_operand(offset_of!(StoreByte, boolean_class)));
        let bit = self.narrow(Kind::Boolean, value);
        let is_boolean = self.ins().icmp(IntCC::Equal, class, boolean);
        let value = self.ins().select(is_boolean, bit, value);
        self.store(Kind::Byte, element, value);
        self.next::<StoreByte>();
    }

    fn instance_field(&mut self) -> Address {
        self.acquire_operands();
        let object = self.get_non_null(offset_of!(Field, object));
        let offset = self.word_operand(offset_of!(Field, offset));
        self.field(object, offset)
    }

    fn static_field(&mut self) -> Address {
        self.acquire_operands();
        let class = self.word_operand(offset_of!(Static, class));
        let mirror = self.load_metadata(I64, class, offset_of!(ClassHead, mirror));
        let offset = self.word_operand(offset_of!(Static, offset));
        self.field(mirror, offset)
    }

    fn read<T>(&mut self, storage: Storage, access: Access, field: Address) {
        let value = match access {
            Access::Plain => self.load(kind(storage), field),
            Access::Volatile => self.load_volatile(kind(storage), field),
        };
        // A referent is read as if it were volatile.
        if (storage, access) == (Storage::Reference, Access::Volatile) {
            self.keep_alive(value);
        }
        self.produce::<T>(value);
    }

    fn write<T>(&mut self, storage: Storage, access: Access, field: Address) {
        let value = self.get(kind(storage).value_type(), offset_of!(Linked, value));
        match access {
            Access::Plain => self.store(kind(storage), field, value),
            Access::Volatile => self.store_volatile(kind(storage), field, value),
        }
        self.next::<T>();
    }

    pub fn get_field(&mut self, storage: Storage, access: Access) {
        let field = self.instance_field();
        self.read::<Field>(storage, access, field);
    }

    pub fn put_field(&mut self, storage: Storage, access: Access) {
        let field = self.instance_field();
        self.write::<Field>(storage, access, field);
    }

    pub fn get_static(&mut self, storage: Storage, access: Access) {
        let field = self.static_field();
        self.read::<Static>(storage, access, field);
    }

    pub fn put_static(&mut self, storage: Storage, access: Access) {
        let field = self.static_field();
        self.write::<Static>(storage, access, field);
    }

    pub fn new_instance(&mut self) {
        self.acquire_operands();
        let class = self.word_operand(offset_of!(Linked, target));
        let size = self.load_word(class, offset_of!(ClassHead, shape.instance_size));
        let slow = self.slow_path(Helper::NewInstance, &[class], size_of::<Linked>());
        let object = self.allocate_instance(class, size, slow);
        self.produce::<Linked>(object);
    }

    pub fn new_array(&mut self) {
        self.acquire_operands();
        let class = self.word_operand(offset_of!(NewArray, class));
        let length = self.get(I32, offset_of!(NewArray, length));
        let shift = self.ins().uload8(I32, TRUSTED, class, offset_of!(ClassHead, shape.element_shift) as i32);
        let slow = self.slow_path(Helper::NewArray, &[class, length], size_of::<NewArray>());
        let array = self.allocate_array(class, shift, length, slow);
        self.produce::<NewArray>(array);
    }

    pub fn new_multi_array(&mut self) {
        self.acquire_operands();
        let class = self.word_operand(offset_of!(NewMultiArray, class));
        let lengths = self.slot_named_at(self.operation, offset_of!(NewMultiArray, lengths));
        let dimensions = self.word_operand(offset_of!(NewMultiArray, dimensions));
        let service = self.int(I64, Service::NewMultiArray as i64);
        let array = self.call_for_operation(service, &[self.slots, class, lengths, dimensions]);
        self.produce::<NewMultiArray>(array);
    }

    /// Reads the operands of a test, and completes it if the object is null.
    fn tested(&mut self, test: TypeTest) -> Tested {
        let (array, element) = (test == TypeTest::ArrayStore)
            .then(|| self.checked_element(Kind::Reference, DESTINATION, offset_of!(Test, class)))
            .unzip();
        let object = self.get(I64, offset_of!(Test, object));
        let (null, present) = (self.cold_block(), self.create_block());
        self.ins().brif(object, present, &[], null, &[]);

        self.switch_to_block(null);
        let (seen, zero) = (self.int(I8, 1), self.int(I64, 0));
        self.set_operand(offset_of!(Test, null_seen), seen);
        match element {
            Some(element) => self.store(Kind::Reference, element, zero),
            None => self.set(DESTINATION, zero),
        }
        self.next::<Test>();
        self.switch_to_block(present);
        Tested { object, array, element }
    }

    fn tested_against(&mut self, tested: &Tested) -> Value {
        let Some(array) = tested.array else { return self.word_operand(offset_of!(Test, class)) };
        let class = self.class_of(array);
        self.element_class(class)
    }

    pub fn unresolved_test(&mut self, test: TypeTest) {
        self.tested(test);
        let resolve = self.exit(Handler::Resolve);
        self.go_to(resolve);
    }

    pub fn test(&mut self, test: TypeTest) {
        self.acquire_operands();
        let tested = self.tested(test);
        let class = self.class_of(tested.object);
        self.profile_class(class);
        let target = self.tested_against(&tested);
        let (yes, no) = (self.create_block(), self.failure(test, class, target));
        let search = self.exit(Handler::SearchSupertypes(test));
        self.test_subtype(class, target, yes, no, search);
        self.conclude(test, &tested, yes, no);
    }

    pub fn search_test(&mut self, test: TypeTest) {
        let tested = self.tested(test);
        let (class, target) = (self.class_of(tested.object), self.tested_against(&tested));
        let (yes, no) = (self.create_block(), self.failure(test, class, target));
        let found = self.search_supertypes(class, target);
        self.ins().brif(found, yes, &[], no, &[]);
        self.conclude(test, &tested, yes, no);
    }

    fn profile_class(&mut self, class: Value) {
        let (changed, done) = (self.cold_block(), self.create_block());
        let seen = self.word_operand(offset_of!(Test, seen));
        // Without a branch on the class, which a site that sees many would mispredict.
        let settled = self.ins().icmp_imm_u(IntCC::Equal, seen, i64::from(MANY_CLASSES));
        let expected = self.ins().select(settled, class, seen);
        let same = self.ins().icmp(IntCC::Equal, expected, class);
        self.ins().brif(same, done, &[], changed, &[]);

        self.switch_to_block(changed);
        let (many, word) = (self.int(I32, i64::from(MANY_CLASSES)), self.word_of(class));
        let seen = self.operand(I32, offset_of!(Test, seen));
        let seen = self.ins().select(seen, many, word);
        self.set_operand(offset_of!(Test, seen), seen);
        self.go_to(done);
        self.switch_to_block(done);
    }

    fn failure(&mut self, test: TypeTest, class: Value, target: Value) -> Block {
        match test {
            TypeTest::CheckCast => self.fault(Fault::ClassCast, &[class, target]),
            TypeTest::ArrayStore => self.fault(Fault::ArrayStore, &[class]),
            TypeTest::InstanceOf => self.create_block(),
        }
    }

    fn conclude(&mut self, test: TypeTest, tested: &Tested, yes: Block, no: Block) {
        if test == TypeTest::InstanceOf {
            for (block, answer) in [(yes, 1), (no, 0)] {
                self.switch_to_block(block);
                let answer = self.int(I64, answer);
                self.produce::<Test>(answer);
            }
            return;
        }
        self.switch_to_block(yes);
        // Reading the operands again frees registers during the test.
        let object = self.get(I64, offset_of!(Test, object));
        if tested.element.is_some() {
            let (array, index) = (self.get(I64, DESTINATION), self.get(I32, offset_of!(Test, class)));
            let element = self.element(Kind::Reference, array, index);
            self.store(Kind::Reference, element, object);
        } else {
            self.set(DESTINATION, object);
        }
        self.next::<Test>();
    }

    pub fn monitor_enter(&mut self) {
        let object = self.get_non_null(B);
        self.enter(object);
    }

    pub fn monitor_exit(&mut self) {
        let object = self.get_non_null(B);
        self.leave(object);
    }

    pub fn lock_method(&mut self, owner: Owner) {
        let object = match owner {
            Owner::Instance => {
                let slots = self.slots;
                self.ins().load(I64, TRUSTED, slots, 0)
            }
            Owner::Class => {
                let method = self.method();
                let class = self.load_word(method, offset_of!(MethodHead, holder));
                self.load_metadata(I64, class, offset_of!(ClassHead, mirror))
            }
        };
        self.set(B, object);
        self.enter(object);
    }

    /// The lock slot of a rebuilt frame is null if the compiled code had already unlocked.
    pub fn unlock_method(&mut self) {
        let (object, released) = (self.get(I64, B), self.cold_block());
        self.branch_unless(object, released);
        self.leave(object);
        self.switch_to_block(released);
        self.next::<Slots>();
    }

    fn enter(&mut self, object: Value) {
        let slow = self.slow_path(Helper::MonitorEnter, &[object], size_of::<Slots>());
        self.lock(object, slow);
        self.next::<Slots>();
    }

    fn leave(&mut self, object: Value) {
        let slow = self.slow_path(Helper::MonitorExit, &[object], size_of::<Slots>());
        self.unlock(object, slow);
        self.next::<Slots>();
    }

    pub fn track_monitors(&mut self) {
        let (service, object) = (self.int(I64, Service::TrackMonitors as i64), self.get(I64, B));
        self.call_for_operation(service, &[self.slots, object]);
        self.next::<Slots>();
    }
}
