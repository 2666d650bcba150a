//! Random nests of loops, `break`, `catch` and `finally`, compiled with subroutines as old compilers did.

use crate::builder::*;
use crate::loader::verified;

#[derive(Clone, Copy)]
enum Scope {
    /// A loop, with the label after it.
    Loop(usize),
    /// The body of a `try`, with the label of its subroutine.
    Finally(usize),
}

struct Generator {
    random: fastrand::Rng,
    code: Vec<u8>,
    handlers: Vec<[u16; 4]>,
    labels: Vec<u16>,
    jumps: Vec<(usize, usize)>,
    scopes: Vec<Scope>,
    locals: u8,
}

impl Generator {
    fn here(&self) -> u16 {
        self.code.len() as u16
    }

    fn label(&mut self) -> usize {
        self.labels.push(self.here());
        self.labels.len() - 1
    }

    fn bind(&mut self, label: usize) {
        self.labels[label] = self.here();
    }

    fn jump(&mut self, opcode: u8, label: usize) {
        if opcode == IFEQ {
            self.code.push(ICONST_0);
        }
        self.jumps.push((self.code.len(), label));
        self.code.extend([opcode, 0, 0]);
    }

    fn block(&mut self, depth: u8, scope: Option<Scope>) {
        self.scopes.extend(scope);
        self.code.push(NOP);
        (0..self.random.u8(1..=2)).for_each(|_| self.statement(depth));
        self.scopes.truncate(self.scopes.len() - usize::from(scope.is_some()));
    }

    /// Leaves the innermost loop, or else the method.
    fn leave(&mut self) {
        for scope in self.scopes.clone().into_iter().rev() {
            match scope {
                Scope::Finally(subroutine) => self.jump(JSR, subroutine),
                Scope::Loop(exit) => return self.jump(GOTO, exit),
            }
        }
        self.code.push(RETURN);
    }

    fn statement(&mut self, depth: u8) {
        let (start, end, other) = (self.here(), self.label(), self.label());
        match self.random.u8(..if depth < 4 { 6 } else { 2 }) {
            0 => {}
            1 => {
                self.jump(IFEQ, end);
                self.leave();
            }
            2 => {
                self.block(depth + 1, Some(Scope::Loop(end)));
                self.jump(IFEQ, other);
            }
            3 => {
                self.block(depth + 1, None);
                self.jump(GOTO, end);
                self.handlers.push([start, self.here(), self.here(), 0]);
                self.code.push(POP);
            }
            _ => {
                self.block(depth + 1, Some(Scope::Finally(other)));
                self.jump(JSR, other);
                self.jump(GOTO, end);
                self.handlers.push([start, self.here(), self.here(), 0]);
                self.code.push(POP);
                self.jump(JSR, other);
                self.code.extend([ACONST_NULL, ATHROW]);
                self.bind(other);
                let local = self.locals;
                self.locals += 1;
                self.code.extend([ASTORE, local]);
                self.block(depth + 1, None);
                if self.random.u8(..5) == 0 { self.leave() } else { self.code.extend([RET, local]) }
            }
        }
        self.bind(end);
    }
}

#[test]
fn every_nest_is_inlined_and_verifies() {
    for seed in 0..1000 {
        let random = fastrand::Rng::with_seed(seed);
        let mut generator = Generator {
            random,
            code: Vec::new(),
            handlers: Vec::new(),
            labels: Vec::new(),
            jumps: Vec::new(),
            scopes: Vec::new(),
            locals: 0,
        };
        generator.block(0, None);
        let Generator { mut code, handlers, labels, jumps, locals, .. } = generator;
        code.push(RETURN);
        for (at, label) in jumps {
            code[at + 1..at + 3].copy_from_slice(&labels[label].wrapping_sub(at as u16).to_be_bytes());
        }
        let mut builder = Builder::new(46);
        (builder.handlers, builder.max_locals) = (handlers, locals.into());
        assert_eq!(verified(&builder.run("()V", &code)), Ok(()), "seed {seed}");
    }
}
