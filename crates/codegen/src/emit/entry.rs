//! A kernel's entry: builds views from plain arguments and calls the translated function.

use super::{Program, identifier};
use crate::error::{Location, Result};
use crate::ir::{Function, Instance};
use crate::items::Definition;
use crate::types::{Shape, Ty};

/// What every GPU offers a block.
const MOST_BLOCK_BYTES: usize = 32 * 1024;

#[derive(Default)]
struct Entry {
    parameters: Vec<String>,
    before: Vec<String>,
    arguments: Vec<String>,
    after: Vec<String>,
}

/// The `N` of `#[kernel(block = N)]`.
fn block_hint(definition: &Definition) -> Result<Option<u32>> {
    let mut threads = None;
    if let Some(attribute) = definition.attribute("kernel").filter(|it| it.meta.require_list().is_ok()) {
        let read = attribute.parse_nested_meta(|meta| {
            if !meta.path.is_ident("block") {
                return Err(meta.error("expected `block = N`"));
            }
            threads = Some(meta.value()?.parse::<syn::LitInt>()?.base10_parse()?);
            Ok(())
        });
        read.map_err(|error| definition.at.error(error))?;
    }
    Ok(threads)
}

impl Program<'_> {
    /// The entry's name and text.
    pub(super) fn entry(&mut self, instance: &Instance) -> Result<(String, String)> {
        let definition = self.library.definition(instance);
        let at = &definition.at;
        if definition.all_generics().next().is_some() {
            return Err(at.error("a kernel cannot be generic"));
        }
        let function = self.library.function(instance)?;
        let mut entry = Entry { parameters: vec!["u32 count".into()], ..Entry::default() };
        let is_block = match function.parameters.first().map(|first| &first.ty) {
            Some(ty) if *ty == Ty::U32 => {
                entry.before.extend(["u32 index = ITEM;".into(), "if (index >= count) return;".into()]);
                entry.arguments.push("index".into());
                false
            }
            Some(ty) if ty.is(&["Block"]) => {
                entry.before.push("u32 index = BLOCK;".into());
                entry.arguments.push(format!("MAKE({}){{index}}", self.c_type(ty, at)?));
                true
            }
            _ => return Err(at.error("a kernel's first parameter is a `u32` or a `Block`")),
        };
        for parameter in &function.parameters[1..] {
            let ty = function.types.settled(&parameter.ty);
            self.parameter(&mut entry, parameter.name().unwrap_or_default(), &ty, is_block, at)?;
        }
        self.block_arrays(&mut entry, &function, at)?;

        let (callee, _) = self.function(instance)?;
        let name = format!("driftline_{}", identifier(&definition.name));
        let hint =
            block_hint(definition)?.map(|threads| format!("BLOCK_HINT({threads}) ")).unwrap_or_default();
        let call = format!("{callee}(\n        {});", entry.arguments.join(",\n        "));
        let body = [entry.before, vec![call], entry.after].concat().join("\n    ");
        let parameters = entry.parameters.join(",\n    ");
        let text = format!("ENTRY void {hint}{name}(\n    {parameters})\n{{\n    {body}\n}}\n");
        Ok((name, text))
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
            _ => (format!("{} {name}", self.shared_type(ty, at)?), name.into()),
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
            bytes = bytes.next_multiple_of(align) + size;
            entry.before.push(format!("BLOCK_ARRAY {} array{index}[{length}];", self.c_type(element, at)?));
            entry.arguments.push(format!("array{index}"));
        }
        if bytes > MOST_BLOCK_BYTES {
            return Err(at.error(format!("block arrays take {bytes} bytes; the limit is {MOST_BLOCK_BYTES}")));
        }
        Ok(())
    }
}
