//! From [`crate::ir`] to C. The targets differ only in their preludes.

mod checks;
mod entry;
mod expressions;
mod loops;
mod statements;
mod types;
mod values;

use std::collections::{HashMap, HashSet};

use crate::checks::Site;
use crate::error::{Location, Result};
use crate::evaluate::Evaluator;
use crate::ir::{Expr, Function, Instance};
use crate::types::Ty;
use crate::{Library, Target, Translation};

/// The parts of a program, each in the order of first use, so that nothing needs declaring ahead.
struct Program<'a> {
    library: &'a Library,
    types: String,
    tables: String,
    functions: String,
    names: HashSet<String>,
    type_names: HashMap<Ty, String>,
    /// By their type and contents.
    table_names: HashMap<(String, String), String>,
    emitted: HashMap<Instance, (String, Effects)>,
    sites: Vec<Site>,
}

/// What a function does outside any phase of its own.
#[derive(Clone, Default)]
struct Effects {
    /// Whether it has read changeable memory since its last barrier.
    unfenced_read: bool,
    write: Option<Location>,
    has_phases: bool,
    /// A rough count of operations, once inlined and unrolled.
    size: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Nesting {
    /// Every thread of a block gets here.
    Top,
    Branch,
    Phase,
}

/// The body of one function, as it is being written.
struct Writer<'p, 'a> {
    program: &'p mut Program<'a>,
    function: &'p Function,
    text: String,
    depth: usize,
    at: Location,
    nesting: Nesting,
    effects: Effects,
    early_return: Option<Location>,
    /// The counters of the enclosing loops that are short enough to unroll.
    short_counters: Vec<String>,
    /// How often an array has been indexed with something other than a constant.
    computed_indices: usize,
}

pub(crate) fn kernel(
    library: &Library,
    instance: &Instance,
    target: Target,
    fixed: &[(usize, Vec<u8>)],
) -> Result<Translation> {
    let (types, tables, functions, names, type_names, table_names, emitted, sites) = Default::default();
    let mut program =
        Program { library, types, tables, functions, names, type_names, table_names, emitted, sites };
    let entry = program.entry(instance, fixed)?;
    let prelude = match target {
        Target::Cuda => concat!(include_str!("../prelude/cxx.h"), include_str!("../prelude/cuda.h")),
        Target::Hip => concat!(include_str!("../prelude/cxx.h"), include_str!("../prelude/hip.h")),
        Target::OpenCl => include_str!("../prelude/opencl.h"),
    };
    let (variation, checks) = (include_str!("../prelude/variation.h"), program.checks_prelude());
    let Program { types, tables, functions, sites, .. } = program;
    let source = format!("{prelude}\n{variation}\n{checks}{types}{tables}\n{functions}{}", entry.source);
    Ok(Translation { source, sites, ..entry })
}

/// Text reduced to what a C name may hold.
pub(crate) fn identifier(text: &str) -> String {
    let spell = |letter: char| match letter {
        '_' | '0'..='9' | 'a'..='z' | 'A'..='Z' => letter.to_string(),
        ',' | ';' | '<' => "_".into(),
        '&' => "ref_".into(),
        '(' => "Tuple_".into(),
        '[' => "Array_".into(),
        _ if letter.is_ascii() => String::new(),
        _ => format!("u{:x}", u32::from(letter)),
    };
    text.chars().map(spell).collect()
}

impl Program<'_> {
    /// A name that is new in the program.
    fn unique(&mut self, stem: &str, suffix: &str) -> String {
        let stem = identifier(stem);
        let mut name = format!("{stem}{suffix}");
        for count in 2.. {
            if self.names.insert(name.clone()) {
                break;
            }
            name = format!("{stem}{count}{suffix}");
        }
        name
    }

    /// Emits a function unless that has been done, and gives its name and effects.
    fn function(&mut self, instance: &Instance) -> Result<(String, Effects)> {
        if let Some(emitted) = self.emitted.get(instance) {
            return Ok(emitted.clone());
        }
        let library = self.library;
        let (definition, function) = (library.definition(instance), library.function(instance)?);
        let mut writer = Writer::new(self, &function, &definition.at);
        let parameters = function.parameters.iter().chain(&function.block_arrays);
        let mut parameters =
            parameters.map(|parameter| writer.declaration(parameter)).collect::<Result<Vec<_>>>()?;
        let result = match function.types.settled(&function.result) {
            ty if ty == Ty::UNIT => "void".into(),
            ty => writer.c_type(&ty)?,
        };
        if let Some(body) = definition.c_body() {
            writer.guard_access(definition)?;
            writer.line(body);
            writer.effects.size = 1;
            writer.effects.unfenced_read = definition.attribute("reads").is_some();
            writer.effects.write = definition.attribute("writes").map(|_| definition.at.clone());
        } else {
            let is_block_kernel = definition.attribute("kernel").is_some()
                && function.parameters.first().is_some_and(|first| first.ty.is(&["Block"]));
            library.within(instance, || writer.function_body(is_block_kernel))?;
            writer.close_checked()?;
        }
        let Writer { text, effects, .. } = writer;

        let owner = function.parameters.first().filter(|first| first.name() == Some("self_"));
        let stem = match owner {
            Some(owner) => format!("{}_{}", function.types.settled(&owner.ty).referent(), definition.name),
            None => instance.generics.iter().fold(definition.name.clone(), |stem, ty| format!("{stem}_{ty}")),
        };
        let name = self.unique(&stem, "_fn");
        if !definition.is_builtin() {
            self.functions += &format!("// {:?}, line {}\n", definition.at.path, definition.at.line);
        }
        parameters.extend(self.checks_parameters(definition).iter().map(ToString::to_string));
        let parameters = if parameters.is_empty() { "void".into() } else { parameters.join(", ") };
        self.functions += &format!("FUNCTION {result} {name}({parameters}) {{\n{text}}}\n\n");
        self.emitted.insert(instance.clone(), (name.clone(), effects.clone()));
        Ok((name, effects))
    }
}

impl<'p, 'a> Writer<'p, 'a> {
    fn new(program: &'p mut Program<'a>, function: &'p Function, at: &Location) -> Self {
        Self {
            program,
            function,
            text: String::new(),
            depth: 1,
            at: at.clone(),
            nesting: Nesting::Top,
            effects: Effects::default(),
            early_return: None,
            short_counters: Vec::new(),
            computed_indices: 0,
        }
    }

    fn line(&mut self, line: impl AsRef<str>) {
        self.text += &format!("{}{}\n", "    ".repeat(self.depth), line.as_ref());
    }

    fn type_of(&self, expr: &Expr) -> Ty {
        self.function.types.settled(&expr.ty)
    }

    fn c_type(&mut self, ty: &Ty) -> Result<String> {
        self.program.c_type(&self.function.types.settled(ty), &self.at)
    }

    fn declaration(&mut self, variable: &Expr) -> Result<String> {
        Ok(format!("{} {}", self.c_type(&variable.ty)?, variable.name().unwrap_or_default()))
    }

    fn evaluator(&self) -> Evaluator<'_> {
        Evaluator::new(self.program.library, &self.function.types, &self.at)
    }
}
