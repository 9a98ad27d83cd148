//! Mutants that every HDF5 library accepts, and so hands on to the application's own logic.

mod shapes;
#[cfg(test)]
mod tests;
mod types;
mod values;

use std::fmt;

use h5glass::observe::Escaped;
use h5glass::values::Values;
use h5glass::{Extents, Result};

use crate::edit::{Editor, Holder, Table};
use crate::random::Random;

/// How often to try again when a change does not suit its target, or leaves the file as it was.
const ATTEMPTS: usize = 32;

/// What a [`Variation`] has changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Aspect {
    /// Some elements have other values: near ones, extreme ones, or text of another length.
    Values,
    /// An axis has another length, or the rank differs.
    Shape,
    /// The elements, or a member of each, have another type.
    Type,
    /// The attribute is new.
    Added,
    /// The attribute or the object is gone.
    Removed,
}

/// The change that [`mutate_valid`] made.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Variation {
    /// What was done.
    pub aspect: Aspect,
    /// A path of the object.
    pub path: String,
    /// The attribute of that object, if it was done to one.
    pub attribute: Option<String>,
}

impl fmt::Display for Variation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let done = match self.aspect {
            Aspect::Values => "changed values of",
            Aspect::Shape => "changed the shape of",
            Aspect::Type => "changed the type of",
            Aspect::Added => "added",
            Aspect::Removed => "removed",
        };
        write!(f, "{done} {}", Escaped(self.path.as_bytes()))?;
        self.attribute.iter().try_for_each(|name| write!(f, "@{}", Escaped(name.as_bytes())))
    }
}

/// Changes one dataset or attribute of a valid file, and returns a file that is valid too.
///
/// All else keeps its name and its values, so the result gets as far into an application as the original does.
/// It depends on the bytes and the seed alone: times in headers are set to zero. No other file is opened.
///
/// # Errors
///
/// `file` is too damaged to be opened for writing and listed.
///
/// ```
/// let file = h5glass::File::in_memory()?;
/// file.new_dataset_builder().with_data(&[1.5, 2.5]).create("speeds")?;
/// let original = file.to_bytes()?;
/// for seed in 0..20 {
///     let (mutant, variation) = h5glass_fuzz::mutate_valid(&original, seed)?;
///     assert_ne!(mutant, original, "{variation}");
///     assert_eq!(h5glass::inspect::check_bytes(&mutant)?.error_count(), 0);
/// }
/// # Ok::<(), h5glass::Error>(())
/// ```
pub fn mutate_valid(file: &[u8], seed: u64) -> Result<(Vec<u8>, Variation)> {
    let (mut random, mut attempts) = (Random::new(seed), 0);
    loop {
        // A change that fails half way may have poisoned the copy.
        let mut editor = Editor::open(file)?;
        let mutant = vary(&mut editor, &mut random).and_then(|variation| Ok((editor.finish()?, variation)));
        attempts += 1;
        if mutant.is_ok() || attempts == ATTEMPTS {
            return mutant;
        }
    }
}

fn vary(editor: &mut Editor, random: &mut Random) -> Result<Variation> {
    use Aspect::{Added, Removed, Shape, Type, Values};
    let holders = editor.holders();
    let mut aspect =
        random.pick(&[Values, Values, Values, Values, Shape, Shape, Shape, Type, Type, Added, Removed]);
    // Datasets are few beside attributes, and matter more.
    let wants_attribute = random.one_in(2);
    let like = holders.iter().filter(|it| it.attribute.is_some() == wants_attribute);
    let chosen = random.one_of(like).or_else(|| random.one_of(holders.iter())).cloned();
    let any_object = Holder { object: random.below(editor.objects.len()), attribute: None };
    let holder = match (chosen, aspect) {
        (chosen @ None, _) | (chosen, Added) => {
            aspect = Added;
            add_attribute(editor, any_object.object, chosen.filter(|it| it.attribute.is_some()), random)?
        }
        (_, Removed) if any_object.object > 0 && !wants_attribute => any_object,
        (Some(holder), _) => holder,
    };
    let text = |bytes: &Vec<u8>| String::from_utf8_lossy(bytes).into_owned();
    let (path, attribute) = (text(&editor.objects[holder.object].path), holder.attribute.as_ref().map(text));
    match aspect {
        Values => values::change(&editor.container(&holder)?, random)?,
        Shape => shapes::change(editor, &holder, random)?,
        Type => {
            let source = editor.container(&holder)?;
            let table =
                Table { extents: source.space()?.extents()?, values: types::retyped(&source, random)? };
            drop(source);
            editor.replace(&holder, table)?;
        }
        Added => {}
        Removed => editor.remove(&[holder])?,
    }
    Ok(Variation { aspect, path, attribute })
}

/// Gives `object` the attribute `model` of another, whose name the application knows, or else one of the usual names.
fn add_attribute(
    editor: &Editor,
    object: usize,
    model: Option<Holder>,
    random: &mut Random,
) -> Result<Holder> {
    const NAMES: [&str; 8] =
        ["units", "_FillValue", "scale_factor", "add_offset", "NX_class", "CLASS", "version", "name"];
    let target = &editor.objects[object];
    let name = match model
        .filter(|it| it.attribute.as_ref().is_some_and(|it| !target.attributes.contains(it)))
    {
        Some(model) => {
            let (source, name) = (editor.container(&model)?, model.attribute.unwrap_or_default());
            target.location.set_attr_values(&name, source.space()?.extents()?, &source.read_values(..)?)?;
            name
        }
        None => {
            let mut name = Vec::from(random.pick(&NAMES));
            while target.attributes.contains(&name) {
                name.push(b'_');
            }
            let zero = Values::zeroed(&types::any(random)?, 1)?;
            let values = values::varied(&zero, random)?.unwrap_or(zero);
            target.location.set_attr_values(&name, Extents::Scalar, &values)?;
            name
        }
    };
    Ok(Holder { object, attribute: Some(name) })
}
