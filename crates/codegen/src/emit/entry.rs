//! A kernel's entry: builds views from plain arguments and calls the translated function.

use super::{Program, Writer, identifier};
use crate::error::{Location, Result};
use crate::ir::{Function, Instance};
use crate::items::Definition;
use crate::types::{Shape, Ty};
use crate::variation::hint;
use crate::{Setting, Translation};

/// What every GPU offers a block.
const MOST_BLOCK_BYTES: usize = 32 * 1024;
/// Threads in a block of an item kernel and of a block kernel, unless the kernel asks for others.
const ITEM_THREADS: u32 = 128;
const BLOCK_THREADS: u32 = 256;

#[derive(Default)]
struct Entry {
    parameters: Vec<String>,
    /// OpenCL allows them only in the outermost scope.
    arrays: String,
    before: Vec<String>,
    arguments: Vec<String>,
    after: Vec<String>,
    has_rounds: bool,
    /// Each with its place in `arguments`.
    settings: Vec<(usize, Setting)>,
}

/// The `N` and `M` of `#[kernel(block = N, blocks = M)]`.
fn hints(definition: &Definition) -> Result<(Option<u32>, Option<u32>)> {
    let (mut threads, mut blocks) = (None, None);
    if let Some(attribute) = definition.attribute("kernel").filter(|it| it.meta.require_list().is_ok()) {
        let read = attribute.parse_nested_meta(|meta| {
            let hint = match meta.path.get_ident() {
                Some(name) if name == "block" => &mut threads,
                Some(name) if name == "blocks" => &mut blocks,
                _ => return Err(meta.error("expected `block = N` or `blocks = M`")),
            };
            *hint = Some(meta.value()?.parse::<syn::LitInt>()?.base10_parse()?);
            Ok(())
        });
        read.map_err(|error| definition.at.error(error))?;
    }
    Ok((threads, blocks))
}

impl Program<'_> {
    /// A translation whose source is the entry alone.
    pub(super) fn entry(&mut self, instance: &Instance, fixed: &[(usize, Vec<u8>)]) -> Result<Translation> {
        let definition = self.library.definition(instance);
        let at = &definition.at;
        if definition.all_generics().next().is_some() {
            return Err(at.error("a kernel cannot be generic"));
        }
        let function = self.library.function(instance)?;
        let mut entry = Entry { parameters: vec!["u32 count".into()], ..Entry::default() };
        let is_block = match function.parameters.first().map(|first| &first.ty) {
            Some(ty) if *ty == Ty::U32 => {
                entry.arguments.push("index".into());
                false
            }
            Some(ty) if ty.is(&["Block"]) => {
                entry.after.push("BLOCK_DONE;".into());
                entry.arguments.push(format!("MAKE({}){{index}}", self.c_type(ty, at)?));
                true
            }
            _ => return Err(at.error("a kernel's first parameter is a `u32` or a `Block`")),
        };
        for parameter in &function.parameters[1..] {
            let ty = function.types.settled(&parameter.ty);
            self.parameter(&mut entry, parameter.name().unwrap_or_default(), &ty, is_block, at)?;
        }
        for (position, bytes) in fixed {
            self.fix(&mut entry, &function, *position, bytes, at)?;
        }
        self.block_arrays(&mut entry, &function, at)?;
        if self.library.is_checked {
            entry.parameters.push("GLOBAL u32* probe_log".into());
            entry.before.push("Probe probe = {probe_log, index, 0, 0, 0};".into());
            entry.arguments.push("&probe".into());
            entry.after.push("REPORT(&probe);".into());
        }

        let (callee, _) = self.function(instance)?;
        let name = format!("driftline_{}", identifier(&definition.name));
        let (threads, resident_blocks) = hints(definition)?;
        let bounds = threads.map(|threads| hint(threads, resident_blocks)).unwrap_or_default();
        let call = format!("{callee}(\n            {});", entry.arguments.join(",\n            "));
        let body = [entry.before, vec![call], entry.after].concat().join("\n        ");
        let parameters = entry.parameters.join(",\n    ");
        let arrays = entry.arrays;
        let (rounds, each) = match (entry.has_rounds, is_block) {
            (true, _) => (include_str!("../prelude/rounds.h"), "EACH_IN_ROUNDS"),
            (false, true) => ("", "EACH_BLOCK"),
            (false, false) => ("", "EACH_ITEM"),
        };
        let source = format!(
            "{rounds}#ifndef BOUNDS\n#define BOUNDS {bounds}\n#endif\n\
             ENTRY void BOUNDS {name}(\n    {parameters})\n{{\n{arrays}    {each} {{\n        {body}\n    }}\n}}\n"
        );
        let threads = threads.unwrap_or(if is_block { BLOCK_THREADS } else { ITEM_THREADS });
        let settings = entry.settings.into_iter().map(|(_, setting)| setting).collect();
        Ok(Translation { source, entry: name, threads, resident_blocks, settings, sites: Vec::new() })
    }

    /// Puts a constant in place of the entry's parameter at `position`.
    fn fix(
        &mut self,
        entry: &mut Entry,
        function: &Function,
        position: usize,
        bytes: &[u8],
        at: &Location,
    ) -> Result<()> {
        let found = entry.settings.iter().find(|(_, it)| it.position == position && it.bytes == bytes.len());
        let Some(&(argument, _)) = found else {
            return Err(at.error(format!("parameter {position} is not a struct of {} bytes", bytes.len())));
        };
        let ty = function.types.settled(&function.parameters[argument].ty);
        let Some(value) = self.library.decode(&ty, bytes, at)? else { return Ok(()) };
        let has_arrays = self.library.holds(&ty, &|part| part.as_array().is_some())?;
        let mut writer = Writer::new(self, function, at);
        if has_arrays {
            entry.arguments[argument] = writer.value(&value, &ty, "setting")?;
        } else {
            entry.before.extend(writer.assignments(&entry.arguments[argument], &value, &ty)?);
        }
        Ok(())
    }

    /// The C name of a type that host and device both read.
    fn shared_type(&mut self, ty: &Ty, at: &Location) -> Result<String> {
        self.library.layout(ty, at)?;
        self.c_type(ty, at)
    }

    fn parameter(
        &mut self,
        entry: &mut Entry,
        name: &str,
        ty: &Ty,
        is_block: bool,
        at: &Location,
    ) -> Result<()> {
        let view = self.c_type(ty, at)?;
        let (parameter, argument) = match (ty, ty.as_struct()) {
            // With `const` and `RESTRICT`, reads go through the read-only cache.
            (_, Some(("In", [element]))) => (
                format!("GLOBAL const {}* RESTRICT {name}, u32 {name}len", self.shared_type(element, at)?),
                format!("MAKE({view}){{{name}, {name}len}}"),
            ),
            (_, Some(("Scatter", [element]))) => (
                format!("GLOBAL {}* {name}, u32 {name}len", self.shared_type(element, at)?),
                format!("MAKE({view}){{{name}, {name}len}}"),
            ),
            (_, Some(("Out", [element]))) => {
                let (element, offsets) = (self.shared_type(element, at)?, format!("{name}offsets"));
                // A block's threads share their segment, and `RESTRICT` would let accesses cross barriers.
                let restrict = if is_block { "" } else { " RESTRICT" };
                entry.before.extend([
                    format!("u32 {name}start = {offsets} ? {offsets}[index] : index * {name}each;"),
                    format!("u32 {name}len = {offsets} ? {offsets}[index + 1] - {name}start : {name}each;"),
                ]);
                (
                    format!(
                        "GLOBAL {element}*{restrict} {name}, GLOBAL const u32* RESTRICT {offsets}, u32 {name}each"
                    ),
                    format!("MAKE({view}){{{name} + {name}start, {name}len}}"),
                )
            }
            (_, Some(("Faults", []))) => (format!("GLOBAL u32* {name}"), format!("MAKE({view}){{{name}}}")),
            (_, Some(("Round", []))) => {
                entry.has_rounds = true;
                (
                    "GLOBAL u32* ledger, u32 items, u32 number, u32 is_cooperative".into(),
                    format!("MAKE({view}){{turn.number, turn.end, ledger + (turn.number + 1) % 3}}"),
                )
            }
            (Ty::Compound(Shape::RefMut, _), _) if is_block => {
                return Err(at.error("a block kernel cannot take `&mut`: use `Out`"));
            }
            // References point only at private memory, so the kernel works on a copy.
            (Ty::Compound(Shape::RefMut, element), _) => {
                let element = self.shared_type(&element[0], at)?;
                entry.before.push(format!("{element} {name}own = {name}[index];"));
                entry.after.push(format!("{name}[index] = {name}own;"));
                (format!("GLOBAL {element}* RESTRICT {name}"), format!("&{name}own"))
            }
            (_, named) => {
                let (bytes, _) = self.library.layout(ty, at)?;
                if let Some((type_name, _)) = named {
                    // A view is several parameters in C.
                    let position = entry.parameters.iter().map(|list| list.split(',').count()).sum();
                    let setting = Setting { position, type_name: type_name.to_string(), bytes };
                    entry.settings.push((entry.arguments.len(), setting));
                }
                (format!("{view} {name}"), name.into())
            }
        };
        entry.parameters.push(parameter);
        entry.arguments.push(argument);
        Ok(())
    }

    fn block_arrays(&mut self, entry: &mut Entry, function: &Function, at: &Location) -> Result<()> {
        let mut bytes = 0_usize;
        for (index, array) in function.block_arrays.iter().enumerate() {
            let ty = function.types.settled(&array.ty);
            let Some((_, [element, length])) = ty.as_struct() else { continue };
            let (size, align) = self.library.layout(&Ty::array(element.clone(), length.clone()), at)?;
            // So that neighbouring elements can be moved 16 bytes at a time.
            let align = if size.is_multiple_of(16) { align.max(16) } else { align };
            bytes = bytes.next_multiple_of(align) + size;
            entry.arrays += &format!(
                "    BLOCK_ARRAY {} array{index}[{length}] ALIGNED({align});\n",
                self.c_type(element, at)?
            );
            entry.arguments.push(format!("array{index}"));
        }
        if bytes > MOST_BLOCK_BYTES {
            return Err(at.error(format!("block arrays take {bytes} bytes; the limit is {MOST_BLOCK_BYTES}")));
        }
        Ok(())
    }
}
