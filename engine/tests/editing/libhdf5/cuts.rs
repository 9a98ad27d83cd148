//! A writer stops at each of its writes in turn. libhdf5 must then refuse the file, or read it whole and edit it.

use std::cell::{Cell, RefCell};
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Stdio};

use h5glass::{File, Result};

use super::kills::Logger;
use super::{output_of, python};
use crate::crashes::{Crash, Run};
use crate::disk::Disk;
use crate::engine::Session;
use crate::growth::UPDATES;
use crate::model::View;
use crate::settings::Settings;
use crate::steps::Value;
use crate::unmarked::{assert_between, has_record, is_marked};
use crate::{for_sequences, variable};

/// What libhdf5 finds before and after it has added to each object, unless it refuses the file.
fn views(judge: &mut Child, path: &Path) -> Option<[View; 2]> {
    writeln!(judge.stdin.as_mut().expect("a pipe"), "{}", path.display()).expect("Python reads");
    let mut line = String::new();
    BufReader::new(judge.stdout.as_mut().expect("a pipe")).read_line(&mut line).expect("Python writes");
    serde_json::from_str(&line).expect("libhdf5 reads and edits what it opens")
}

#[test]
fn libhdf5_refuses_a_half_applied_commit_or_goes_on_from_it() {
    let judge = RefCell::new(python("cuts.py").stderr(Stdio::inherit()).spawn().unwrap());
    let (refused, read) = (Cell::new(0), Cell::new(0));
    for_sequences(6, 40, |settings, choices| {
        // libhdf5 overruns its own buffer when it resizes a dataset whose dataspace is shared.
        let (folder, settings) =
            (tempfile::tempdir().unwrap(), Settings { shared_messages: false, ..settings });
        let path = folder.path().join("cut.h5");
        Run::new(settings, Crash::KillBetweenPages, choices, folder.path(), None).for_each_kill(
            |bytes, moments| {
                if !has_record(bytes) {
                    return;
                }
                std::fs::write(&path, bytes).unwrap();
                let Some([before, after]) = views(&mut judge.borrow_mut(), &path) else {
                    assert!(is_marked(bytes, settings) && std::fs::read(&path).unwrap() == bytes);
                    return refused.set(refused.get() + 1);
                };
                assert_between(moments, &before);
                for (name, old) in &before.0 {
                    let (kept, added) = after.0[name].elements.split_at(old.elements.len());
                    assert_eq!(kept, old.elements, "{name}");
                    assert!(
                        added.iter().all(|it| [Value::Number(7), Value::Text("7".into())].contains(it)),
                        "{name}"
                    );
                }
                let report = h5glass::inspect::check(&path).unwrap();
                // A new chunk precedes its array's count, and so is lost to libhdf5.
                let uncounted =
                    report.problems().iter().filter(|it| it.message.contains("and has set number"));
                assert_eq!(report.error_count(), uncounted.count() as u64, "{:#?}", report.problems());
                after.assert_same(
                    &Session::new(settings.builder().open(&path).unwrap()).view().unwrap(),
                    &"libhdf5's edit",
                );
                read.set(read.get() + 1);
            },
        );
    });
    output_of(judge.into_inner());
    println!("libhdf5 refused {} states with a record, and read and edited {}", refused.get(), read.get());
    assert!(refused.get() > 10 && read.get() > 10);
}

#[test]
fn few_of_a_loggers_writes_are_under_the_mark() -> Result<()> {
    for low_bound in [0, 1, 5] {
        for adds_groups in [false, true] {
            let (folder, disk, settings) = (
                tempfile::tempdir()?,
                Disk::holding(Vec::new()),
                Settings { low_bound, ..Settings::default() },
            );
            disk.state().has_pages = true;
            let logger = Logger::new(
                settings.builder().with_fapl(|it| it.custom_driver(disk.clone())).create("disk")?,
                adds_groups,
            )?;
            let mut ends = Vec::new();
            for step in 0..(25 * variable("H5GLASS_TEST_SCALE", 1)) as usize {
                logger.log(step)?;
                ends.push(disk.state().events.len());
            }
            let (mut bytes, mut trials, mut count) = (Vec::new(), String::new(), 0);
            for (number, event) in disk.state().events.iter().enumerate() {
                if let Some(flushed) = ends.partition_point(|&end| end <= number).checked_sub(1) {
                    let path = folder.path().join(format!("{number}.h5"));
                    std::fs::write(path.with_extension("untouched"), &bytes)?;
                    std::fs::write(&path, &bytes)?;
                    File::recover(&path)?;
                    (trials, count) = (trials + &format!("{flushed} {}\n", path.display()), count + 1);
                }
                event.apply(&mut bytes);
            }
            let refused = super::kills::refusals(&trials)?;
            println!(
                "low bound {low_bound}, groups {adds_groups}: libhdf5 refuses {refused} of {count} states"
            );
            assert!(refused * 20 < count);
        }
    }
    Ok(())
}

#[test]
fn updates_take_no_more_than_libhdf5s_space_and_twice_what_they_rewrite() -> Result<()> {
    let folder = tempfile::tempdir()?;
    for update in &UPDATES {
        let [own, other] =
            ["own", "other"].map(|whose| folder.path().join(format!("{}-{whose}.h5", update.name)));
        let judge = python("growth.py").arg(other).args([update.name, &update.rounds.to_string()]).spawn()?;
        let ours = update.longest(Settings { low_bound: 1, ..Settings::default() }, &own)?;
        let theirs: u64 = output_of(judge).trim().parse().expect("a length");
        println!("{}: {ours} bytes against {theirs}", update.name);
        assert!(ours <= theirs + 2 * update.rewrites);
    }
    Ok(())
}
