//! Valid files, made by random calls to the engine.

mod attributes;
mod datasets;
mod dice;
mod elements;
mod features;
mod filters;
mod groups;
mod options;
mod types;

use arbitrary::{Arbitrary, Unstructured};
use h5glass::{Dataset, Datatype, File, Group, Result};

use self::dice::Dice;
pub use self::features::Features;

/// Makes small valid HDF5 files. A seed and the settings decide every byte, within one release of h5glass.
///
/// ```
/// use h5glass_fuzz::{Features, Generator};
///
/// let generator = Generator::new().features(Features::all() - Features::PLUGIN_FILTERS);
/// let bytes = generator.generate(7)?;
/// assert_eq!(bytes, generator.generate(7)?);
/// assert!(!h5glass::File::from_bytes(bytes)?.is_empty());
/// # Ok::<(), h5glass::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Generator {
    features: Features,
    max_objects: usize,
}

impl Default for Generator {
    fn default() -> Self {
        Self::new()
    }
}

impl Generator {
    /// All features, and up to 4 objects.
    pub const fn new() -> Self {
        Self { features: Features::all(), max_objects: 4 }
    }

    /// Uses only these features.
    pub const fn features(self, features: Features) -> Self {
        Self { features, ..self }
    }

    /// Makes from 1 to this many datasets, groups and committed types, besides the root and virtual sources.
    pub const fn max_objects(self, max_objects: usize) -> Self {
        Self { max_objects, ..self }
    }

    /// The file for `seed`. An error would be a fault of h5glass, or a lack of memory.
    pub fn generate(&self, seed: u64) -> Result<Vec<u8>> {
        self.make(&mut Dice::Seeded(seed))
    }

    /// The file that a fuzzer's bytes describe. Any bytes describe one, and like bytes describe like files.
    pub fn arbitrary(&self, input: &mut Unstructured<'_>) -> arbitrary::Result<GeneratedFile> {
        let mut dice = Dice::Bytes(input.peek_bytes(input.len()).unwrap_or_default());
        let bytes = self.make(&mut dice).map_err(|_| arbitrary::Error::IncorrectFormat)?;
        if let Dice::Bytes(rest) = dice {
            input.bytes(input.len() - rest.len())?;
        }
        Ok(GeneratedFile(bytes))
    }

    fn make(&self, dice: &mut Dice) -> Result<Vec<u8>> {
        let (file, driver, features) = options::create_file(dice, self.features.consistent())?;
        let mut maker = Maker {
            dice,
            features,
            groups: vec![file.as_group()?],
            file: &file,
            datasets: Vec::new(),
            committed: Vec::new(),
            names: 0,
        };
        for _ in 0..maker.dice.within(1..=self.max_objects.max(1)) {
            maker.add_object()?;
        }
        maker.finish()?;
        // Only closing writes the free-space managers.
        file.close().map(|()| driver.to_bytes())
    }
}

/// The file for `seed`, with all features.
pub fn generate(seed: u64) -> Result<Vec<u8>> {
    Generator::new().generate(seed)
}

/// The bytes of a valid HDF5 file, as the input of a fuzz target or a property test.
///
/// ```
/// use arbitrary::{Arbitrary, Unstructured};
///
/// let file = h5glass_fuzz::GeneratedFile::arbitrary(&mut Unstructured::new(b"any bytes at all"))?;
/// h5glass::File::from_bytes(file)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct GeneratedFile(Vec<u8>);

impl<'a> Arbitrary<'a> for GeneratedFile {
    fn arbitrary(input: &mut Unstructured<'a>) -> arbitrary::Result<Self> {
        Generator::new().arbitrary(input)
    }
}

impl AsRef<[u8]> for GeneratedFile {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl From<GeneratedFile> for Vec<u8> {
    fn from(file: GeneratedFile) -> Self {
        file.0
    }
}

impl std::fmt::Debug for GeneratedFile {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "GeneratedFile({} bytes)", self.0.len())
    }
}

/// One file in the making.
struct Maker<'m, 'd> {
    dice: &'m mut Dice<'d>,
    /// What this file's format allows of what the user does.
    features: Features,
    file: &'m File,
    groups: Vec<Group>,
    datasets: Vec<Dataset>,
    committed: Vec<Datatype>,
    names: usize,
}

impl Maker<'_, '_> {
    fn has(&self, features: Features) -> bool {
        self.features.contains(features)
    }

    /// Whether to use `features` this time.
    fn sometimes(&mut self, features: Features, one_in: usize) -> bool {
        self.has(features) && self.dice.one_in(one_in)
    }

    /// One of the `choices` whose features are allowed. The first must need none.
    fn choose<T: Clone>(&mut self, choices: &[(Features, T)]) -> T {
        let allowed: Vec<_> = choices.iter().filter(|(needs, _)| self.has(*needs)).collect();
        self.dice.pick(&allowed).1.clone()
    }

    /// A name that the file does not have yet. They do not come in sorted order.
    fn name(&mut self) -> String {
        self.names += 1;
        let stem = match self.dice.within(0..=15) {
            15 if self.has(Features::FORMAT_V18) => "größe",
            14 => "a name that is longer than most",
            other => ["a", "x", "data", "m"][other % 4],
        };
        format!("{stem}{}", self.names)
    }

    fn add_object(&mut self) -> Result<()> {
        let (parent, name) = (self.dice.pick(&self.groups), self.name());
        let object = match self.dice.within(0..=9) {
            7 | 8 => self.add_group(&parent, &name)?.as_location()?,
            9 if self.has(Features::COMMITTED_TYPES) => self.add_committed_type(&parent, &name)?,
            6 if self.sometimes(Features::VIRTUAL, 2) => self.add_virtual(&parent, &name)?.as_location()?,
            _ => self.add_dataset(&parent, &name)?.as_location()?,
        };
        self.decorate(&object)
    }

    fn finish(mut self) -> Result<()> {
        let root = self.file.as_location()?;
        self.decorate(&root)?;
        self.add_links()?;
        if self.sometimes(Features::EDITS, 4) {
            // Space that a commit has used is freed in another way than fresh space.
            let (parent, doomed, kept) = (self.dice.pick(&self.groups), self.name(), self.name());
            parent.new_dataset_builder().with_data(&[7_u8; 100]).create(&*doomed)?;
            parent.new_dataset_builder().with_data(&[8_u8]).create(&*kept)?;
            self.file.flush()?;
            parent.unlink(&doomed)?;
        }
        Ok(())
    }
}
