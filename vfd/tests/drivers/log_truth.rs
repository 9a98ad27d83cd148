//! The log says exactly what the driver beneath it saw.

use std::io;
use std::sync::{Arc, Mutex};

use h5glass_vfd::{Cause, Core, Driver, Flavor, Label, Log, LogFlags, Notice, ReadRequest, WriteRequest};
use proptest::collection::vec;
use proptest::prelude::*;

use super::{DATA, Text, seeded};

/// The first byte, the size, the flavor's name and the verb.
type Access = (usize, usize, String, String);

#[derive(Debug, Default)]
struct Recorder {
    file: Core,
    seen: Mutex<Vec<Access>>,
}

impl Recorder {
    fn note(&self, at: u64, len: usize, label: Label, verb: &str) {
        self.seen.lock().unwrap().push((at as usize, len, label.flavor.name().into(), verb.into()));
    }
}

impl Driver for Recorder {
    fn read_at(&self, at: u64, buf: &mut [u8], label: Label) -> io::Result<()> {
        self.note(at, buf.len(), label, "Read");
        self.file.read_at(at, buf, label)
    }

    fn write_at(&self, at: u64, buf: &[u8], label: Label) -> io::Result<()> {
        self.note(at, buf.len(), label, "Written");
        self.file.write_at(at, buf, label)
    }

    fn len(&self) -> io::Result<u64> {
        self.file.len()
    }

    fn set_len(&self, len: u64) -> io::Result<()> {
        self.file.set_len(len)
    }
}

/// The first byte, the size and the words after them.
fn parse(line: &str) -> (usize, usize, Vec<&str>) {
    let words: Vec<_> = line
        .trim_start_matches("\tAddr")
        .split([' ', '-', '(', ')'])
        .filter(|word| !word.is_empty())
        .collect();
    let [first, last, size] = [0, 1, 2].map(|index| words[index].parse::<usize>().unwrap());
    assert_eq!(last + 1 - first, size);
    (first, size, words[4..].to_vec())
}

/// The count of each byte according to a dump, whose runs must be maximal and leave no gap.
fn dumped_counts(text: &str, verb: &str) -> Vec<usize> {
    let mut counts = Vec::new();
    for (first, size, words) in text.lines().filter(|line| line.contains(verb)).map(parse) {
        let count = words[2].parse().unwrap();
        assert!(first == counts.len() && counts.last() != Some(&count));
        counts.resize(first + size, count);
    }
    counts
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_log_equals_a_recording(calls in vec((0..5, 0..300u64, 1..80usize, 0..7usize), 1..60)) {
        let (recorder, text) = (Arc::new(Recorder::default()), Text::default());
        let log = Log::new(recorder.clone(), LogFlags::LOC_IO | LogFlags::FILE_IO, Box::new(text.clone()));
        log.notice(Notice::Allocated { at: 0, len: 400, flavor: Flavor::Default });
        for (call, at, len, flavor) in calls {
            let label = Label::new(Flavor::ALL[flavor], None, Cause::UserData);
            let (mut one, mut two) = (vec![0; len], [0; 3]);
            match call {
                0 => log.write_at(at, &one, label),
                1 => log.read_at(at, &mut one, label),
                2 => log.write_batch(&[WriteRequest::unhurried(at, &one, label), WriteRequest::unhurried(at + len as u64, &two, DATA)]),
                3 => log.write_batch(&[WriteRequest::new(at, &one, label), WriteRequest::new(7, &two, label)]),
                _ => log.read_batch(&[ReadRequest::new(at, &mut one, label), ReadRequest::new(7, &mut two, label)]),
            }
            .unwrap();
        }
        log.close().unwrap();

        let (text, seen) = (text.get(), recorder.seen.lock().unwrap().clone());
        let lines = text.lines().take_while(|line| !line.starts_with("Dumping")).map(parse);
        let logged: Vec<Access> = lines.map(|(at, len, words)| (at, len, words[0].into(), words[1].into())).collect();
        prop_assert_eq!(&logged, &seen);
        for (verb, dumped_verb) in [("Read", "read from"), ("Written", "written to")] {
            let count = |byte| seen.iter().filter(|(at, len, _, done)| done == verb && (*at..at + len).contains(&byte)).count();
            prop_assert_eq!(dumped_counts(&text, dumped_verb), (0..400).map(count).collect::<Vec<_>>());
        }
    }
}
