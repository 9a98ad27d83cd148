//! A file that is opened, updated and closed again and again stays as small as its content.

use std::path::Path;

use h5glass::types::VarLenUnicode;
use h5glass::{File, Result};

use crate::settings::Settings;
use crate::soundness::assert_valid;

/// An update, as `tests/scripts/growth.py` has it too.
pub struct Update {
    pub name: &'static str,
    pub rounds: usize,
    /// About how many bytes of structures and data it writes anew.
    pub rewrites: u64,
    apply: fn(&File, usize) -> Result<()>,
}

fn remove(file: &File, name: &str) -> Result<()> {
    if file.link_exists(name) { file.unlink(name) } else { Ok(()) }
}

fn append(file: &File, round: usize, len: usize, is_deflated: bool) -> Result<()> {
    if round == 0 {
        let builder = file.new_dataset::<f64>();
        if is_deflated { builder.deflate(4) } else { builder }.shape(0..).chunk(4096).create("d")?;
    }
    file.dataset("d")?.append(&Vec::from_iter((round * len..(round + 1) * len).map(|at| (at as f64).sin())))
}

fn strings(file: &File, texts: &[String]) -> Result<()> {
    remove(file, "d")?;
    file.new_dataset::<VarLenUnicode>().shape(texts.len()).create("d")?.write_strings(texts)
}

pub const UPDATES: [Update; 9] = [
    Update {
        name: "replace_dataset",
        rounds: 49,
        rewrites: 1 << 20,
        apply: |file, round| {
            remove(file, "d")?;
            file.new_dataset_builder().with_data(&vec![round as u8; 1 << 20]).create("d").map(drop)
        },
    },
    Update {
        name: "append_deflated",
        rounds: 400,
        rewrites: 30_000,
        apply: |file, round| append(file, round, 10, true),
    },
    Update {
        name: "append_plain",
        rounds: 100,
        rewrites: 2500,
        apply: |file, round| append(file, round, 4096, false),
    },
    Update {
        name: "overwrite_string",
        rounds: 200,
        rewrites: 4096,
        apply: |file, round| file.set_attr_str("note", &format!("round {round}")).map(drop),
    },
    Update {
        name: "overwrite_strings_in_turn",
        rounds: 200,
        rewrites: 4096,
        apply: |file, round| {
            let mut names = (0..50).filter(|&name| round == 0 || name == round % 50);
            names.try_for_each(|name| {
                file.set_attr_str(&format!("note {name}"), &format!("round {round}")).map(drop)
            })
        },
    },
    Update {
        name: "overwrite_element",
        rounds: 200,
        rewrites: 8192,
        apply: |file, round| {
            if round == 0 {
                file.new_dataset::<VarLenUnicode>()
                    .shape(500)
                    .chunk(100)
                    .create("d")?
                    .write_strings(&["first"; 500])?;
            }
            let (at, text) = (round * 7 % 500, format!("at {round}").parse::<VarLenUnicode>().expect("text"));
            file.dataset("d")?.write_slice(&[text], at..at + 1)
        },
    },
    Update {
        name: "replace_strings",
        rounds: 50,
        rewrites: 16_000,
        apply: |file, round| strings(file, &Vec::from_iter((0..200).map(|at| "x".repeat((at + round) % 40)))),
    },
    Update {
        name: "add_small_dataset",
        rounds: 200,
        rewrites: 2500,
        apply: |file, round| {
            file.new_dataset_builder().with_data(&[round as u64; 4]).create(&*round.to_string()).map(drop)
        },
    },
    Update {
        name: "rotate_groups",
        rounds: 200,
        rewrites: 24_000,
        apply: |file, round| {
            remove(file, &(round as i64 - 12).to_string())?;
            let group = file.create_group(&round.to_string())?;
            group
                .new_dataset_builder()
                .with_data(&vec![1u8; 10_000 + round * 37 % 10_000])
                .create("d")
                .map(drop)
        },
    },
];

impl Update {
    /// The longest that the file is after any round.
    pub fn longest(&self, settings: Settings, path: &Path) -> Result<u64> {
        let mut longest = 0;
        for round in 0..self.rounds {
            let file = settings.builder().append(path)?;
            (self.apply)(&file, round)?;
            file.close()?;
            longest = longest.max(path.metadata()?.len());
        }
        assert_valid(&std::fs::read(path)?, &self.name);
        Ok(longest)
    }
}

/// The longest that the file is if it is closed after each round, and if it is only flushed.
fn longest_closed_and_flushed(update: &Update, settings: Settings) -> Result<(u64, u64)> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("updated.h5");
    let closed = update.longest(settings, &path)?;
    let file = settings.builder().create(&path)?;
    let mut flushed = 0;
    for round in 0..update.rounds {
        (update.apply)(&file, round)?;
        file.flush()?;
        flushed = flushed.max(file.size());
    }
    Ok((closed, flushed))
}

#[test]
fn closing_between_updates_costs_no_more_than_flushing() -> Result<()> {
    for (low_bound, strategy) in [(0, 0), (1, 0), (2, 1), (3, 2), (5, 3)] {
        let settings = Settings { low_bound, strategy, ..Settings::default() };
        // Without managers, the first close forgets the ends of two pages.
        let forgotten = if strategy == 3 { 2 * 4096 } else { 0 };
        for update in &UPDATES {
            let (closed, flushed) = longest_closed_and_flushed(update, settings)?;
            assert!(
                closed <= flushed + forgotten + 2 * update.rewrites.max(4096),
                "{} with bound {low_bound}: {closed} against {flushed}",
                update.name
            );
        }
    }
    Ok(())
}

#[test]
fn overwriting_all_strings_does_not_double_a_long_file() -> Result<()> {
    const MIB: u64 = 1 << 20;
    for chunk in [None, Some(10)] {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("strings.h5");
        let texts = |letter: &str| vec![letter.repeat(100_000).parse::<VarLenUnicode>().expect("no NUL"); 10];
        let fill = |file: File, letter| {
            let (dataset, texts) = (file.dataset("d")?, texts(letter));
            (0..100).try_for_each(|row| dataset.write_slice(&texts, 10 * row..10 * row + 10))?;
            drop(dataset);
            file.close()
        };
        let file = File::create(&path)?;
        let builder = file.new_dataset::<VarLenUnicode>();
        if let Some(chunk) = chunk { builder.chunk(chunk) } else { builder }.shape(1000).create("d")?;
        fill(file, "a")?;
        let before = path.metadata()?.len();
        fill(File::open_rw(&path)?, "b")?;
        let growth = path.metadata()?.len().saturating_sub(before);
        assert!(before > 95 * MIB && growth < 40 * MIB, "{growth} more than {before}");
        assert!(
            File::open(&path)?
                .dataset("d")?
                .read_raw()?
                .chunks(10)
                .all(|row: &[VarLenUnicode]| row == texts("b"))
        );
    }
    Ok(())
}

#[test]
fn a_growing_list_of_free_space_does_not_take_a_page_at_each_close() -> Result<()> {
    let update = UPDATES.into_iter().find(|it| it.name == "add_small_dataset").expect("an update");
    let settings = Settings { low_bound: 3, strategy: 2, ..Settings::default() };
    let (closed, flushed) = longest_closed_and_flushed(&Update { rounds: 1000, ..update }, settings)?;
    assert!(closed <= flushed + 2 * 4096, "{closed} against {flushed}");
    Ok(())
}

#[test]
fn a_file_of_no_bytes_opens_for_writing_as_a_new_one() -> Result<()> {
    for open in [File::append, File::open_rw] {
        let path = tempfile::NamedTempFile::new()?.into_temp_path().keep().map_err(std::io::Error::from)?;
        assert!(File::open(&path).is_err() && File::recover(&path).is_err());
        open(path.clone())?.set_attr("kept", &[1])?;
        assert_eq!(open(path.clone())?.attr_names()?, ["kept"]);
        std::fs::remove_file(path)?;
    }
    Ok(())
}
