//! Values to compile into kernels.

use bytemuck::Pod;
use driftline_codegen::Setting;

/// The bytes of some of an entry's arguments, by their positions.
pub(crate) type Fixed = Vec<(usize, Vec<u8>)>;

/// Structs that kernels are launched with together, for [`Device::specialise`](crate::Device::specialise).
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Constants {
    /// With the bare names of their types, by which kernel files know them.
    values: Vec<(&'static str, Vec<u8>)>,
}

impl Constants {
    /// Adds a struct. With several values of a type, a kernel is compiled for each combination that it can take.
    #[must_use]
    pub fn with<T: Pod>(mut self, value: T) -> Self {
        let name = std::any::type_name::<T>();
        let path = name.split_once('<').map_or(name, |(path, _)| path);
        let entry =
            (path.rsplit_once("::").map_or(path, |(_, name)| name), bytemuck::bytes_of(&value).to_vec());
        if !self.values.contains(&entry) {
            self.values.push(entry);
        }
        self
    }

    /// Every way to give `settings` these values; at least one. A setting of another type stays an argument.
    pub(crate) fn choices(&self, settings: &[Setting]) -> Vec<Fixed> {
        settings.iter().fold(vec![Fixed::new()], |choices, setting| {
            let values = self
                .values
                .iter()
                .filter(|(name, bytes)| *name == setting.type_name && bytes.len() == setting.bytes);
            let longer = values.flat_map(|(_, bytes)| {
                choices.iter().map(|fixed| [&fixed[..], &[(setting.position, bytes.clone())]].concat())
            });
            let longer: Vec<_> = longer.collect();
            if longer.is_empty() { choices } else { longer }
        })
    }
}
