//! Tables by name, wherever they are.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::RecordBatch;

use crate::read::normalise;
use crate::{Columns, Error, Reader, Recipe, find_table, is_root, root_library, table_files, table_name};

/// Tables by name: in memory, in a folder or in one file.
#[derive(Clone, Default)]
pub struct Tables {
    /// The folder or file; none for memory.
    home: Option<PathBuf>,
    /// In memory or in a ROOT file, with the names that they were given.
    held: Vec<(String, Arc<dyn Columns>)>,
    recipes: BTreeMap<String, Recipe>,
}

/// What a table in memory is called that was given alone. It stands for any source.
const UNNAMED: &str = "table";

enum Entry<'a> {
    File(PathBuf),
    Held(&'a str, &'a Arc<dyn Columns>),
}

impl Tables {
    /// Those of a folder or a file. None is read yet.
    pub fn at(path: &Path) -> Result<Self, Error> {
        fs::metadata(path).map_err(|cause| Error::new(path, cause))?;
        let trees = || root_library(path)?.trees(path).map_err(|cause| Error::new(path, cause));
        let held = if is_root(path) { trees()? } else { Vec::new() };
        Ok(Self { home: Some(path.into()), held, recipes: BTreeMap::new() })
    }

    /// Adds a table in memory, in place of any of that name. Its columns are shared, not copied.
    pub fn insert(&mut self, name: &str, batches: Vec<RecordBatch>) {
        self.insert_columns(name, Arc::new(batches));
    }
}

/// For Driftline's own crates; these may change in any release.
#[doc(hidden)]
impl Tables {
    pub fn insert_columns(&mut self, name: &str, columns: Arc<dyn Columns>) {
        self.held.retain(|(known, _)| known != name);
        self.held.push((name.to_owned(), columns));
    }

    /// With these tables made from others.
    pub fn with_recipes(self, recipes: &BTreeMap<String, Recipe>) -> Self {
        Self { recipes: self.recipes.into_iter().chain(recipes.clone()).collect(), ..self }
    }

    pub fn has_recipes(&self) -> bool {
        !self.recipes.is_empty()
    }

    /// What messages call all of them.
    pub fn label(&self) -> &Path {
        self.home.as_deref().unwrap_or(Path::new("<tables>"))
    }

    /// Their folder, if they are its files.
    pub fn folder(&self) -> Option<&Path> {
        self.home.as_deref().filter(|path| path.is_dir())
    }

    /// The names that they have, before any recipe.
    pub fn names(&self) -> Result<Vec<String>, Error> {
        let files = self.folder().map_or_else(|| Ok(Vec::from_iter(self.home.clone())), table_files)?;
        let held = self.held.iter().map(|(name, _)| name.clone());
        Ok(held.chain(files.iter().filter_map(|file| table_name(file))).collect())
    }

    /// What messages call this table, if there is one.
    pub fn locate(&self, table: &str) -> Result<Option<PathBuf>, Error> {
        Ok(self.find(table)?.map(|entry| match entry {
            Entry::File(file) => file,
            Entry::Held(name, _) => self.label_of(name),
        }))
    }

    /// Reads a table's header. `known` is as for [`Reader::open`].
    pub fn open(&self, table: &str, known: &[&str]) -> Result<Option<Reader>, Error> {
        let recipe = self.recipes.get(table).cloned().unwrap_or_default();
        let open = |entry| match entry {
            Entry::File(file) => Reader::of_file(&file, known, recipe),
            Entry::Held(name, columns) => {
                let file = self.home.clone().filter(|home| is_root(home));
                Reader::of_columns(self.label_of(name), file, columns.clone(), known, recipe)
            }
        };
        self.find(table)?.map(open).transpose()
    }

    fn label_of(&self, name: &str) -> PathBuf {
        match self.home.as_ref().filter(|home| is_root(home)) {
            Some(file) => format!("{}:{name}", file.display()).into(),
            None => format!("<{name}>").into(),
        }
    }

    fn find(&self, table: &str) -> Result<Option<Entry<'_>>, Error> {
        let Some(recipe) = self.recipes.get(table) else { return self.named(table) };
        let names = self.names()?;
        let found = match (&recipe.source, &names[..]) {
            (None, [only]) => self.named(only)?,
            (_, [only]) if self.home.is_none() && only == UNNAMED => self.named(only)?,
            (source, _) => self.named(source.as_deref().unwrap_or(table))?,
        };
        found.map(Some).ok_or_else(|| {
            let wanted = recipe.source.as_ref().map_or_else(
                || format!("the mapping of `{table}` needs a `source`"),
                |source| format!("there is no `{source}`, the mapping's source of `{table}`"),
            );
            Error::new(self.label(), format!("{wanted} (found: {})", names.join(", ")))
        })
    }

    fn named(&self, name: &str) -> Result<Option<Entry<'_>>, Error> {
        let mut held = self.held.iter().filter(|(known, _)| normalise(known) == normalise(name));
        match (held.next(), held.next()) {
            (Some((one, _)), Some((other, _))) => {
                return Err(Error::new(self.label(), format!("has both `{one}` and `{other}`; keep one")));
            }
            (Some((name, columns)), None) => return Ok(Some(Entry::Held(name, columns))),
            (None, _) => {}
        }
        let name = table_name(Path::new(name)).unwrap_or_else(|| name.to_lowercase());
        let own = || self.home.clone().filter(|file| table_name(file).as_ref() == Some(&name));
        Ok(self.folder().map_or_else(|| Ok(own()), |folder| find_table(folder, &name))?.map(Entry::File))
    }
}
