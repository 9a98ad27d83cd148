//! Dimension scales: datasets that give the coordinates along other datasets' axes.

use super::iteration::text;
use crate::ranks::Arguments;
use crate::{Dataset, Location, Result};

/// Dimension scales.
///
/// ```
/// # let file = h5glass::File::in_memory()?;
/// let depth = file.new_dataset_builder().with_data(&[0.0, 5.0, 10.0]).create("depth")?;
/// let temperature = file.new_dataset_builder().with_data(&[18.1, 16.4, 9.9]).create("temperature")?;
/// depth.make_scale("depth")?;
/// temperature.attach_scale(0, &depth)?;
/// assert_eq!(temperature.scales(0)?[0].name(), "/depth");
/// # Ok::<(), h5glass::Error>(())
/// ```
impl Dataset {
    /// Marks this dataset as a scale. An empty `name` gives it none.
    pub fn make_scale(&self, name: &str) -> Result<()> {
        let arguments = |arguments: &mut Arguments| _ = arguments.add("name", name);
        self.change("make_scale", None, &arguments, || self.node().make_scale(name.as_bytes()))
    }

    /// Whether this dataset is a scale.
    pub fn is_scale(&self) -> bool {
        self.enforcing(|| self.node().is_scale())
    }

    /// The name that this scale was given, if any.
    pub fn scale_name(&self) -> Result<Option<String>> {
        Ok(self.call("scale_name", || self.node().scale_name())?.map(text))
    }

    /// The scales of `axis`, in the order in which they were attached.
    pub fn scales(&self, axis: usize) -> Result<Vec<Self>> {
        let nodes = self.call("scales", || self.node().scales(axis))?;
        nodes.into_iter().map(|node| Location::of_node(node, self.nameless(), None)?.as_dataset()).collect()
    }

    /// Makes `scale`, a dataset of the same file, a scale of `axis`. Nothing happens if it is one already.
    pub fn attach_scale(&self, axis: usize, scale: &Self) -> Result<()> {
        let arguments = |arguments: &mut Arguments| scale.site().add_to(arguments.add("axis", &axis));
        self.change("attach_scale", None, &arguments, || self.node().attach_scale(axis, scale.node()))
    }

    /// Undoes [`attach_scale`](Self::attach_scale).
    pub fn detach_scale(&self, axis: usize, scale: &Self) -> Result<()> {
        let arguments = |arguments: &mut Arguments| scale.site().add_to(arguments.add("axis", &axis));
        self.change("detach_scale", None, &arguments, || self.node().detach_scale(axis, scale.node()))
    }

    /// The label of `axis`, which is empty if it has none.
    pub fn axis_label(&self, axis: usize) -> Result<String> {
        self.call("axis_label", || self.node().axis_label(axis))
    }

    /// Gives `axis` a label.
    pub fn set_axis_label(&self, axis: usize, label: &str) -> Result<()> {
        let arguments = |arguments: &mut Arguments| _ = arguments.add("axis", &axis).add("label", label);
        self.change("set_axis_label", None, &arguments, || self.node().set_axis_label(axis, label))
    }
}
