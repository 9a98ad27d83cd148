//! Comma-separated values, as RFC 4180 has them but with plain line feeds.

use std::io::Write;

use h5glass::datatype::definition::{Class, Definition};
use h5glass::values::{Value, Values};

use crate::digits::AllDigits;
use crate::dump::shown;
use crate::report::Result;
use crate::walk::Targets;

pub struct Table<W> {
    out: W,
    targets: Targets,
    /// How many elements go on a line, and how many have been written.
    width: usize,
    count: usize,
    starts_line: bool,
}

impl<W: Write> Table<W> {
    /// Records get a line each, under their names. Other elements get a line for each row of the last axis.
    pub fn start(out: W, ty: &Definition, shape: &[usize], targets: Targets) -> Result<Self> {
        let mut table = Self { out, targets, width: 1, count: 0, starts_line: true };
        if ty.any(&|ty| matches!(ty.class, Class::Compound(_) | Class::Complex(_)))
            && !matches!(ty.class, Class::Sequence(_))
        {
            table.heading(ty, b"")?;
            table.end_line()?;
        } else if let [_, .., last] = shape {
            table.width = *last;
        }
        Ok(table)
    }

    fn heading(&mut self, ty: &Definition, name: &[u8]) -> Result {
        let member = |part: &[u8]| if name.is_empty() { part.to_vec() } else { [name, b".", part].concat() };
        match &ty.class {
            Class::Compound(members) => {
                members.iter().try_for_each(|it| self.heading(&it.ty, &member(&it.name)))
            }
            Class::Complex(_) => [b"r", b"i"].into_iter().try_for_each(|part| self.text(&member(part))),
            Class::Array { base, .. } => (0..ty.size / base.size)
                .try_for_each(|index| self.heading(base, &[name, format!("[{index}]").as_bytes()].concat())),
            _ => self.text(name),
        }
    }

    pub fn write(&mut self, values: &Values) -> Result {
        for value in values.iter().with_inner_nuls() {
            self.cells(value)?;
            self.count += 1;
            if self.count.is_multiple_of(self.width) {
                self.end_line()?;
            }
        }
        Ok(())
    }

    fn end_line(&mut self) -> Result {
        self.starts_line = true;
        Ok(self.out.write_all(b"\n")?)
    }

    fn next_cell(&mut self) -> Result<&mut W> {
        if !std::mem::take(&mut self.starts_line) {
            self.out.write_all(b",")?;
        }
        Ok(&mut self.out)
    }

    fn cells(&mut self, value: Value) -> Result {
        match value {
            Value::Integer(integer) | Value::Bitfield(integer) => Ok(write!(self.next_cell()?, "{integer}")?),
            Value::Float(float) => Ok(write!(self.next_cell()?, "{}", AllDigits(float))?),
            Value::Complex(real, imaginary) => {
                [real, imaginary].into_iter().try_for_each(|it| self.cells(Value::Float(it)))
            }
            Value::Compound(mut members) => members.try_for_each(|(_, member)| self.cells(member)),
            Value::Array(mut elements) => elements.try_for_each(|element| self.cells(element)),
            Value::String(text) => self.text(text),
            Value::Enum(member) => match member.name() {
                Some(name) => self.text(name),
                None => self.cells(Value::Integer(member.value())),
            },
            other => {
                let text = shown(other, &mut self.targets);
                self.text(text.as_bytes())
            }
        }
    }

    fn text(&mut self, text: &[u8]) -> Result {
        let out = self.next_cell()?;
        out.write_all(if is_formula(text) { b"\"'" } else { b"\"" })?;
        for piece in text.split_inclusive(|&byte| byte == b'"') {
            out.write_all(piece)?;
            out.write_all(if piece.ends_with(b"\"") { b"\"" } else { b"" })?;
        }
        Ok(out.write_all(b"\"")?)
    }
}

/// Whether a spreadsheet might compute it. Text that looks like a guarded formula is guarded too, so that taking one
/// apostrophe off each undoes this.
fn is_formula(text: &[u8]) -> bool {
    let text = String::from_utf8_lossy(text);
    let text = text.trim_start_matches('\'');
    let is_skipped = |character: char| character.is_whitespace() || character.is_control();
    text.starts_with(['\t', '\r'])
        || text.trim_start_matches(is_skipped).starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
}
