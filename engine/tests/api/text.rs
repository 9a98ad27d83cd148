//! Text that is not what its mark says.

use h5glass::types::{FixedAscii, FixedUnicode, OwnedDynValue, VarLenArray, VarLenAscii, VarLenUnicode};
use h5glass::values::Values;
use h5glass::{Dataset, Datatype, File, H5Type, Result};

use crate::assert_fails;

/// What is stored, and what `as_str` and `to_string` make of it.
const CELLS: [(&[u8], &str, &str); 4] = [
    (b"K", "K", "K"),
    (b"\xc2\xb0C", "°C", "°C"),
    (b"\xb0C", "\u{fffd}", "\u{fffd}C"),
    (b"ab\0\xff\xfe", "ab", "ab"),
];

/// A dataset of `T` that holds the cells in 8 bytes each, each after `gap` zeros.
fn stored<T: H5Type>(file: &File, gap: usize) -> Result<Dataset> {
    let bytes = CELLS.map(|(cell, ..)| [&vec![0; gap], cell, &[0; 8][cell.len()..]].concat()).concat();
    let dataset = file.new_dataset::<T>().shape(bytes.len() / size_of::<T>()).create(None)?;
    dataset.write_values(&Values::from_bytes(&Datatype::from_type::<T>()?, bytes)?, ..)?;
    Ok(dataset)
}

macro_rules! assert_cells {
    ($texts:expr, $count:expr) => {
        assert_eq!($texts.len(), $count);
        for (text, (bytes, as_str, shown)) in $texts.iter().zip(CELLS) {
            assert_eq!((text.as_bytes(), text.as_str(), &**text), (bytes, as_str, as_str));
            assert_eq!([text.to_string(), String::from(text.clone())], [shown; 2]);
            assert_eq!([text.to_str().is_ok(), *text == as_str], [as_str == shown; 2]);
        }
    };
}

#[test]
fn strings_keep_the_stored_bytes() -> Result<()> {
    let file = File::in_memory()?;
    let fixed = stored::<FixedAscii<8>>(&file, 0)?.read_raw::<FixedAscii<8>>()?;
    let unicode = stored::<FixedUnicode<8>>(&file, 0)?.read_raw::<FixedUnicode<8>>()?;
    let variable = stored::<FixedAscii<8>>(&file, 0)?.read_raw::<VarLenAscii>()?;
    let variable_unicode = stored::<FixedUnicode<8>>(&file, 0)?.read_raw::<VarLenUnicode>()?;
    assert_cells!(fixed, 4);
    assert_cells!(unicode, 4);
    assert_eq!(variable[3].as_bytes(), b"ab");
    assert_cells!(file.set_attr("fixed", &fixed)?.read_raw::<FixedAscii<8>>()?, 4);
    assert_cells!(file.set_attr("variable", &variable[..3])?.read_raw::<VarLenAscii>()?, 3);
    assert_cells!(file.attr("variable")?.read_raw::<VarLenUnicode>()?, 3);
    assert_cells!(file.set_attr("unicode", &variable_unicode[..3])?.read_raw::<VarLenUnicode>()?, 3);
    assert_eq!(format!("{:?}", fixed[2]), r#""\xb0C""#);
    assert_eq!(OwnedDynValue::new(fixed[2]).to_string(), "\"\u{fffd}C\"");
    Ok(())
}

#[test]
fn one_cell_does_not_fail_a_table() -> Result<()> {
    #[derive(Clone, Copy, H5Type)]
    #[repr(C)]
    struct Row {
        flag: u8,
        units: FixedAscii<8>,
    }
    let file = File::in_memory()?;
    let rows = stored::<Row>(&file, 1)?.read_raw::<Row>()?;
    assert_cells!(Vec::from_iter(rows.iter().map(|row| row.units)), 4);
    let array = stored::<[FixedAscii<8>; 4]>(&file, 0)?.read_raw::<[FixedAscii<8>; 4]>()?[0];
    assert_cells!(array, 4);
    let sequence = file.set_attr("sequence", &[VarLenArray::from_slice(&array)])?;
    assert_cells!(sequence.read_raw::<VarLenArray<FixedAscii<8>>>()?[0], 4);
    Ok(())
}

#[test]
fn text_never_gets_a_new_mark_that_is_false() -> Result<()> {
    let file = File::in_memory()?;
    let cells = stored::<FixedAscii<8>>(&file, 0)?.read_raw::<VarLenAscii>()?;
    let unicode = file.new_attr::<VarLenUnicode>().create("unicode")?;
    unicode.write_scalar(&cells[1])?;
    assert_fails!(unicode.write_scalar(&cells[2]), "not valid UTF-8");
    assert_fails!(unicode.read_scalar::<VarLenAscii>(), "not ASCII");
    Ok(())
}
