//! `h5glass generate`.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use h5glass_fuzz::{Features, Generator};

use crate::report::{About, Result};

/// Write a small valid file of random structure, or a folder of them, as seeds for a fuzzer.
#[derive(clap::Args)]
#[command(after_help = "\
The seed and the options decide every byte. An existing file is replaced.

Examples:
  h5glass generate --seed 7 seven.h5
  h5glass generate --count 200 corpus
  h5glass generate --count 200 --without plugin-filters,format-v110 corpus
  h5glass generate --seed 7 --only chunks,filters old.h5")]
pub struct Arguments {
    /// The file to write, or with --count the folder
    out: PathBuf,
    /// The seed of the file, or of the first one
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Write this many files, from consecutive seeds, as OUT/SEED.h5
    #[arg(long)]
    count: Option<usize>,
    /// Use only these features
    #[arg(long, value_name = "FEATURES", value_delimiter = ',', value_parser = feature())]
    only: Option<Vec<Features>>,
    /// Use none of these features
    #[arg(long, value_name = "FEATURES", value_delimiter = ',', value_parser = feature(), hide_possible_values = true)]
    without: Vec<Features>,
    /// The most datasets, groups and committed types in a file
    #[arg(long, default_value_t = 4, value_parser = clap::value_parser!(u16).range(1..))]
    max_objects: u16,
}

fn feature() -> impl TypedValueParser<Value = Features> {
    let names = Features::all().iter_names().map(|(name, _)| &*name.to_lowercase().replace('_', "-").leak());
    PossibleValuesParser::new(names.chain(["none"]))
        .map(|name| Features::from_name(&name.to_uppercase().replace('-', "_")).unwrap_or(Features::empty()))
}

pub fn run(arguments: &Arguments) -> Result {
    let union = |list: &[Features]| list.iter().copied().collect::<Features>();
    let features = arguments.only.as_deref().map_or(Features::all(), union) - union(&arguments.without);
    let generator = Generator::new().features(features).max_objects(arguments.max_objects.into());
    let write = |seed: u64, path: &PathBuf| {
        let bytes = generator.generate(seed).about(format!("seed {seed}"))?;
        std::fs::write(path, bytes).about(path.display())
    };
    let Some(count) = arguments.count else { return write(arguments.seed, &arguments.out) };
    std::fs::create_dir_all(&arguments.out).about(arguments.out.display())?;
    (arguments.seed..=u64::MAX)
        .take(count)
        .try_for_each(|seed| write(seed, &arguments.out.join(format!("{seed}.h5"))))
}
