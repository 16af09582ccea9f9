//! What a checked kernel has more. Every function takes the thread's `probe`, and a built-in one its caller's `site`.

use super::{Nesting, Program, Writer};
use crate::Number;
use crate::checks::{RECORD_WORDS, RECORDS, REPORTS, Site};
use crate::error::Result;
use crate::ir::Expr;
use crate::items::{BUILTINS, Definition};
use crate::types::Ty;

impl Program<'_> {
    pub(super) fn checks_prelude(&self) -> String {
        if !self.library.is_checked {
            return String::new();
        }
        let sizes = format!(
            "#define REPORTS {REPORTS}\n#define RECORDS {RECORDS}\n#define RECORD_WORDS {RECORD_WORDS}"
        );
        format!("{sizes}\n{}\n", include_str!("../prelude/checked.h"))
    }

    pub(super) fn checks_parameters(&self, definition: &Definition) -> &'static [&'static str] {
        match (self.library.is_checked, definition.is_builtin()) {
            (false, _) => &[],
            (true, false) => &["Probe* probe"],
            (true, true) => &["Probe* probe", "u32 site"],
        }
    }
}

impl Writer<'_, '_> {
    pub(super) fn is_checked(&self) -> bool {
        self.program.library.is_checked
    }

    /// The number of the present line.
    fn site(&mut self, emits: Option<(String, Vec<Number>)>) -> String {
        if *self.at.path == *BUILTINS {
            return "site".into();
        }
        let (site, sites) = (Site { place: self.at.to_string(), emits }, &mut self.program.sites);
        let position = sites.iter().position(|known| *known == site).unwrap_or_else(|| {
            sites.push(site);
            sites.len() - 1
        });
        format!("{}u", position + 1)
    }

    pub(super) fn checks_arguments(&mut self, callee: &Definition) -> Vec<String> {
        match (self.is_checked(), callee.is_builtin()) {
            (false, _) => Vec::new(),
            (true, false) => vec!["probe".into()],
            (true, true) => vec!["probe".into(), self.site(None)],
        }
    }

    /// An index into a private array or a table.
    pub(super) fn array_index(&mut self, array: &Expr, index: &Expr) -> Result<String> {
        let text = self.expression(index)?;
        Ok(match self.type_of(array).as_array() {
            Some((_, len)) if self.is_checked() => {
                format!("BOUNDED(probe, {}, {text}, {len}u)", self.site(None))
            }
            _ => text,
        })
    }

    /// Starts a method in C that reaches into a view or a block array.
    pub(super) fn guard_access(&mut self, definition: &Definition) -> Result<()> {
        let [owner, index, ..] = &self.function.parameters[..] else { return Ok(()) };
        if !self.is_checked() || index.name() != Some("index_") || definition.name == "prefetch" {
            return Ok(());
        }
        let len = match self.type_of(owner).as_struct() {
            Some(("Local", [_, len])) => len.to_string(),
            _ => "self_.len_".into(),
        };
        let leave = self.return_zero()?;
        self.line(format!("if (!IS_WITHIN(probe, site, index_, {len})) {leave}"));
        Ok(())
    }

    /// A search for a value could go on for ever among the zeros past the end.
    pub(super) fn loop_test(&mut self, test: &Expr) -> Result<String> {
        Ok(if self.is_checked() {
            format!("!probe->site && {}", self.operand(test)?)
        } else {
            self.expression(test)?
        })
    }

    /// Ends a function, as a loop that was cut short may have held its only `return`.
    pub(super) fn close_checked(&mut self) -> Result<()> {
        if self.is_checked() {
            let leave = self.return_zero()?;
            self.line(leave);
        }
        Ok(())
    }

    fn return_zero(&mut self) -> Result<String> {
        Ok(match self.function.types.settled(&self.function.result) {
            result if result == Ty::UNIT => "return;".into(),
            result => format!("return {};", self.zero(&result)?),
        })
    }

    pub(super) fn debug_values(&mut self, tag: &str, numbers: &[Expr]) -> Result<()> {
        if self.nesting != Nesting::Phase {
            self.effects.write.get_or_insert(self.at.clone());
        }
        if !self.is_checked() {
            return Ok(());
        }
        let (mut kinds, mut puts) = (Vec::new(), String::new());
        for (position, number) in numbers.iter().enumerate() {
            let kind = Number::of(&self.type_of(number));
            let kind = kind.ok_or_else(|| self.at.error("`debug_values!` takes only numbers"))?;
            let cast = match kind {
                Number::Float => "TO_BITS",
                Number::Signed => "(i64)",
                Number::Unsigned => "",
            };
            puts += &format!(
                " PUT(probe, record + {}, (u64){cast}({}));",
                2 * position,
                self.expression(number)?
            );
            kinds.push(kind);
        }
        let site = self.site(Some((tag.into(), kinds)));
        self.line(format!("{{ u32 record = RECORD(probe, {site}); if (record) {{{puts} }} }}"));
        Ok(())
    }
}
