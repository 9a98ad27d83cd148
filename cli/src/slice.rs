//! The `--slice` option.

use std::str::FromStr;

use crate::slab::{Slab, Span};

/// A selection in Python's notation, with one entry for each of the first axes.
#[derive(Clone, Debug)]
pub struct Slice(Vec<Entry>);

#[derive(Clone, Copy, Debug)]
enum Entry {
    Index(i64),
    Range { start: Option<i64>, end: Option<i64>, step: usize },
}

impl FromStr for Slice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.split(',').map(parse_entry).collect::<Result<_, _>>().map(Self)
    }
}

fn parse_entry(text: &str) -> Result<Entry, String> {
    let number = |part: &str| match part.trim() {
        "" => Ok(None),
        part => part.parse::<i64>().map(Some).map_err(|_| format!("\"{part}\" is not an integer")),
    };
    match text.split(':').map(number).collect::<Result<Vec<_>, _>>()?[..] {
        [Some(index)] => Ok(Entry::Index(index)),
        [start, end] | [start, end, None] => Ok(Entry::Range { start, end, step: 1 }),
        [start, end, Some(step @ 1..)] => Ok(Entry::Range { start, end, step: step as usize }),
        _ => Err(format!("\"{text}\" is neither INDEX nor START:END:STEP with a positive step")),
    }
}

impl Slice {
    /// Unlike Python, this refuses a range that goes past an end.
    pub fn within(&self, shape: &[usize]) -> Result<Slab, String> {
        if self.0.len() > shape.len() {
            return Err(format!("the slice has {} axes, but the shape is {shape:?}", self.0.len()));
        }
        let mut slab = Slab::whole(shape);
        for (axis, (entry, span)) in self.0.iter().zip(&mut slab.0).enumerate() {
            let len = span.count;
            let place = |at: i64, may_be_end: bool| {
                let distance = at.unsigned_abs() as usize;
                let place = if at < 0 { len.checked_sub(distance) } else { Some(distance) };
                place
                    .filter(|&place| place < len || may_be_end && place == len)
                    .ok_or_else(|| format!("{at} is out of range for axis {axis} of the shape {shape:?}"))
            };
            *span = match *entry {
                Entry::Index(at) => Span { start: place(at, false)?, step: 1, count: 1 },
                Entry::Range { start, end, step } => {
                    let (start, end) =
                        (place(start.unwrap_or(0), true)?, end.map_or(Ok(len), |at| place(at, true))?);
                    Span { start, step, count: end.saturating_sub(start).div_ceil(step) }
                }
            };
        }
        Ok(slab)
    }

    /// The shape that NumPy gives `part`, which is what this selects: an index takes its axis away.
    pub fn shape_of(&self, part: &Slab) -> Vec<usize> {
        let stays = |&(axis, _): &(usize, usize)| !matches!(self.0.get(axis), Some(Entry::Index(_)));
        part.shape().into_iter().enumerate().filter(stays).map(|(_, count)| count).collect()
    }
}

#[test]
fn slices_follow_python_but_stay_in_range() {
    let within = |text: &str| text.parse::<Slice>()?.within(&[10, 20, 3]);
    let span = |start, step, count| Span { start, step, count };
    assert_eq!(within("-1, 2:-2:5"), Ok(Slab(vec![span(9, 1, 1), span(2, 5, 4), span(0, 1, 3)])));
    assert_eq!(within("7:3").map(|slab| slab.len()), Ok(0));
    for wrong in ["10", "-11", ":11", "0,0,0,0", "::0", "::-1", "a", "", "1:2:3:4"] {
        assert!(within(wrong).is_err(), "{wrong}");
    }
}
