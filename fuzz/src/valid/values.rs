//! Other values.

use h5glass::datatype::{Converter, StringPadding, TypeClass};
use h5glass::values::{Value, Values};
use h5glass::{Container, Datatype, Result};

use crate::edit::Table;
use crate::random::Random;

/// Changes a run of elements in place.
pub(super) fn change(container: &Container, random: &mut Random) -> Result<()> {
    let (shape, size) = (container.shape(), container.size());
    let count = random.pick(&[1, 1, 1, 2, 16, 4096]).min(size);
    // Applications often look at no more than the ends.
    let first = [0, size - count, random.below(size - count + 1)][random.below(3)];
    let run = |first| Table::points(&shape, &Vec::from_iter(first..first + count));
    if count == 0 {
        return Err("it has no elements".into());
    }
    let old = container.read_values(run(first))?;
    let new = match varied(&old, random)? {
        Some(new) => new,
        None if random.one_in(2) => container.read_values(run(random.below(size - count + 1)))?,
        None => Values::zeroed(old.datatype(), count)?,
    };
    container.write_values(&new, run(first))?;
    // A conversion or a filter's range may have undone it. A NaN is unequal to itself, but its bytes are not.
    let now = container.read_values(run(first))?;
    let is_same = old
        .as_bytes()
        .map_or_else(|| format!("{old:?}") == format!("{now:?}"), |it| Some(it) == now.as_bytes());
    if is_same { Err("the values are as they were".into()) } else { Ok(()) }
}

/// `None` for sequences and references, and for what holds any variable-length data.
pub(super) fn varied(old: &Values, random: &mut Random) -> Result<Option<Values>> {
    let datatype = old.datatype();
    if let Some(bytes) = old.as_bytes() {
        let (mut bytes, seed) = (bytes.to_vec(), random.word());
        for element in bytes.chunks_exact_mut(datatype.size()) {
            // The same is done to each, as in a column that is all zeros or all negative.
            vary_element(datatype, element, &mut Random::new(seed))?;
        }
        return Values::from_bytes(datatype, bytes).map(Some);
    }
    let Some(Value::String(text)) = old.get(0) else { return Ok(None) };
    let text = other_text(&String::from_utf8_lossy(text), random);
    // Many copies of a long text would make a large file.
    let is_kept = |at: usize| at * text.len() < 8 << 10;
    of_texts(
        datatype,
        (0..old.len()).map(|at| if is_kept(at) { text.clone() } else { String::new() }).collect(),
    )
    .map(Some)
}

/// Each is cut to what the type can hold.
pub(super) fn of_texts(datatype: &Datatype, mut texts: Vec<String>) -> Result<Values> {
    let room = match datatype.is_variable_length() {
        true => usize::MAX,
        false => datatype.size() - usize::from(datatype.string_padding()? == StringPadding::NullTerminated),
    };
    for text in &mut texts {
        text.retain(|letter| letter != '\0' && (letter.is_ascii() || datatype.is_unicode()));
        text.truncate(text.floor_char_boundary(room));
    }
    Values::from_strings(datatype, &texts)
}

fn other_text(old: &str, random: &mut Random) -> String {
    const ODD: [&str; 10] =
        ["", " ", "0", "-1", "1e999", "nan", "%s%n%s", "../../x", "a,\"b\"\n", "größe \u{1f321}"];
    let cut = old.floor_char_boundary(random.below(old.len() + 1));
    match random.below(6) {
        0 => old[..cut].into(),
        1 => format!("{}{}{}", &old[..cut], random.pick(&ODD), &old[cut..]),
        2 => format!("{old}{}", "A".repeat(random.pick(&[1, 16, 64, 256, 1024, 5000]))),
        3 => old.to_uppercase(),
        _ => random.pick(&ODD).into(),
    }
}

fn vary_element(datatype: &Datatype, element: &mut [u8], random: &mut Random) -> Result<()> {
    match datatype.class() {
        TypeClass::Integer => {
            let wide = Datatype::from_type::<i64>()?;
            let old = i64::from_ne_bytes(converted(datatype, &wide, element)?);
            // A conversion clips, so the extremes become those of the stored type.
            let bits = random.below(63);
            let choices = [0, 1, -1, i64::MAX, i64::MIN, 1 << bits, (1 << bits) - 1, old.saturating_neg()];
            let near = [
                old.saturating_add(1),
                old.saturating_sub(1),
                old.saturating_mul(2),
                random.below(300) as i64,
            ];
            let new = if random.one_in(2) { random.pick(&choices) } else { random.pick(&near) };
            element.copy_from_slice(&Converter::new(&wide, datatype)?.convert(&new.to_ne_bytes())?);
        }
        TypeClass::Float => {
            let wide = Datatype::from_type::<f64>()?;
            let old = f64::from_ne_bytes(converted(datatype, &wide, element)?);
            let extremes =
                [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, f64::MAX, f32::MAX.into(), 5e-324, 1e-45];
            let near = [0.0, -0.0, -1.0, -old, old + 1.0, old * 1e6, old / 1e6, 4_294_967_296.5];
            let new = if random.one_in(2) { random.pick(&extremes) } else { random.pick(&near) };
            element.copy_from_slice(&Converter::new(&wide, datatype)?.convert(&new.to_ne_bytes())?);
        }
        TypeClass::String => {
            let old = String::from_utf8_lossy(element.split(|&byte| byte == 0).next().unwrap_or_default());
            let new = of_texts(datatype, vec![other_text(old.trim_end(), random)])?;
            element.copy_from_slice(new.as_bytes().unwrap_or_default());
        }
        // HDF5 allows a value that no member has.
        TypeClass::Enum => vary_element(&datatype.base()?, element, random)?,
        TypeClass::Compound => {
            if let Some(member) = random.one_of(datatype.compound_members()?.iter()) {
                vary_element(
                    &member.datatype,
                    &mut element[member.offset..][..member.datatype.size()],
                    random,
                )?;
            }
        }
        TypeClass::Array | TypeClass::Complex => {
            let base = datatype.base()?;
            let at = random.below(element.len() / base.size()) * base.size();
            vary_element(&base, &mut element[at..][..base.size()], random)?;
        }
        _ => element.fill(random.pick(&[0, 1, 0x80, 0xff])),
    }
    Ok(())
}

fn converted(from: &Datatype, to: &Datatype, element: &[u8]) -> Result<[u8; 8]> {
    Ok(Converter::new(from, to)?.convert(element)?.try_into().unwrap_or_default())
}
