//! C statements, and the barriers and rules of block kernels.

use std::mem;

use super::{Nesting, Writer};
use crate::error::Result;
use crate::ir::{Action, Stmt};
use crate::types::Ty;

impl Writer<'_, '_> {
    pub(super) fn function_body(&mut self, is_block_kernel: bool) -> Result<()> {
        self.statements(&self.function.body)?;
        if !is_block_kernel && !self.effects.has_phases {
            return Ok(());
        }
        if let Some(at) = &self.early_return {
            return Err(at.error("a block kernel cannot return early: give its phases a count of 0"));
        }
        match &self.effects.write {
            Some(at) => Err(at.error("every thread would make this write: put it in `block.phase(1, …)`")),
            None => Ok(()),
        }
    }

    fn statements(&mut self, body: &[Stmt]) -> Result<()> {
        body.iter().try_for_each(|statement| {
            self.at = statement.at.clone();
            self.action(&statement.action)
        })
    }

    /// Statements one level further in, which not every thread need reach.
    pub(super) fn indented(&mut self, body: &[Stmt]) -> Result<()> {
        self.nested(body, if self.nesting == Nesting::Phase { Nesting::Phase } else { Nesting::Branch })
    }

    fn nested(&mut self, body: &[Stmt], nesting: Nesting) -> Result<()> {
        let outer = mem::replace(&mut self.nesting, nesting);
        self.depth += 1;
        self.statements(body)?;
        self.depth -= 1;
        self.nesting = outer;
        Ok(())
    }

    fn action(&mut self, action: &Action) -> Result<()> {
        let last_line = match action {
            Action::Let(variable, None) => format!("{};", self.declaration(variable)?),
            Action::Let(variable, Some(value)) => {
                format!("{} = {};", self.declaration(variable)?, self.expression(value)?)
            }
            Action::Assign(place, value) => {
                format!("{} = {};", self.expression(place)?, self.expression(value)?)
            }
            Action::Call(call) => format!("{};", self.expression(call)?),
            Action::Emit(tag, numbers) => return self.debug_values(tag, numbers),
            Action::If(test, yes, no) => {
                let head = format!("if ({}) {{", self.expression(test)?);
                self.line(head);
                self.indented(yes)?;
                if !no.is_empty() {
                    self.line("} else {");
                    self.indented(no)?;
                }
                "}".into()
            }
            Action::While(test, body) => {
                let head = format!("while ({}) {{", self.loop_test(test)?);
                self.line(head);
                self.indented(body).map(|()| "}".into())?
            }
            Action::For { counter, range, body } => {
                self.for_loop(counter, range, body).map(|()| "}".into())?
            }
            Action::Scope(body) => {
                self.line("{");
                self.indented(body).map(|()| "}".into())?
            }
            Action::Break => "break;".into(),
            Action::Continue => "continue;".into(),
            Action::Goto(label) => format!("goto {label};"),
            Action::Label(label) => format!("{label}:;"),
            Action::Return(value) => {
                if self.depth > 1 {
                    self.early_return.get_or_insert(self.at.clone());
                }
                match self.function.types.settled(&self.function.result) {
                    result if result == Ty::UNIT => "return;".into(),
                    _ => format!("return {};", self.expression(value)?),
                }
            }
            Action::Phase { counter, count, body } => {
                let (i, count) = (self.expression(counter)?, self.operand(count)?);
                self.start_phases()?;
                // Unrolling by an unknown stride would cost a division, and most phases take few rounds.
                self.line(format!(
                    "PHASE_UNROLL for (u32 {i} = THREAD; {i} < OPAQUE({count}); {i} += PHASE_THREADS) {{"
                ));
                self.nested(body, Nesting::Phase)?;
                self.line("}");
                "BARRIER;".into()
            }
            Action::Repeat { body, more } => {
                self.start_phases()?;
                self.line("do {");
                self.nested(body, Nesting::Top)?;
                self.depth += 1;
                self.fence_reads();
                self.depth -= 1;
                format!("}} while ({});", self.expression(more)?)
            }
        };
        self.line(last_line);
        Ok(())
    }

    /// Comes before anything that holds barriers.
    pub(super) fn start_phases(&mut self) -> Result<()> {
        match self.nesting {
            Nesting::Top => {}
            Nesting::Phase => return Err(self.at.error("a phase cannot hold another phase")),
            Nesting::Branch => {
                let cause =
                    "a phase cannot be under a condition or in a loop: use a count of 0, or `block.repeat`";
                return Err(self.at.error(cause));
            }
        }
        self.effects.has_phases = true;
        self.fence_reads();
        Ok(())
    }

    /// Keeps a fast thread from overwriting what a slow one has yet to read between two phases.
    fn fence_reads(&mut self) {
        if mem::take(&mut self.effects.unfenced_read) {
            self.line("BARRIER;");
        }
    }
}
