//! NumPy's `.npy` format.

use h5glass::datatype::definition::{
    Bits, Class, Definition, Float, Member, Normalization, Order, Padding, Text,
};
use h5glass::values::Value;

/// The elements start at a multiple of this.
const ALIGNMENT: usize = 64;

/// A type that NumPy has, and that holds every value of a stored one.
pub struct Element {
    pub ty: Definition,
    /// NumPy's description, as a Python literal, less the shape of an array.
    description: String,
    shape: Vec<usize>,
}

impl Element {
    /// Strings of variable length get room for `longest` bytes.
    pub fn of(stored: &Definition, longest: usize) -> Result<Self, String> {
        let plain = |ty: Definition, code: char| {
            let order = match order_of(&ty) {
                Some(Order::Big) if ty.size > 1 => '>',
                Some(_) if ty.size > 1 => '<',
                _ => '|',
            };
            Self { description: format!("'{order}{code}{}'", ty.size), ty, shape: Vec::new() }
        };
        let lacking = || format!("NumPy has no type for {stored}; CSV holds it");
        Ok(match &stored.class {
            Class::Integer { bits, signed } => {
                let (size, bits) = whole_bytes(stored, *bits).ok_or_else(lacking)?;
                plain(
                    Definition { size, class: Class::Integer { bits, signed: *signed } },
                    if *signed { 'i' } else { 'u' },
                )
            }
            Class::Bitfield(bits) => {
                let (size, bits) = whole_bytes(stored, *bits).ok_or_else(lacking)?;
                plain(Definition { size, class: Class::Bitfield(bits) }, 'u')
            }
            Class::Float(float) => plain(float_for(stored, float).ok_or_else(lacking)?, 'f'),
            Class::Complex(base) => match Self::of(base, longest)? {
                part if part.ty.size > 2 => plain(
                    Definition { size: 2 * part.ty.size, class: Class::Complex(Box::new(part.ty)) },
                    'c',
                ),
                _ => plain(
                    Definition { size: 8, class: Class::Complex(Box::new(Definition::ieee(4, 8))) },
                    'c',
                ),
            },
            Class::Enum { variants, .. }
                if variants
                    .iter()
                    .map(|it| (&it.name[..], &it.value[..]))
                    .eq([(&b"FALSE"[..], &[0][..]), (b"TRUE", &[1])]) =>
            {
                plain(stored.clone(), 'b')
            }
            Class::Enum { base, .. } => Self::of(base, longest)?,
            Class::String(text) | Class::VarString(text) => {
                let size = if matches!(stored.class, Class::String(_)) { stored.size } else { longest };
                plain(Definition { size, class: Class::String(Text { padding: Padding::Nul, ..*text }) }, 'S')
            }
            Class::Opaque { .. } | Class::Time { .. } => {
                Self { ty: stored.clone(), description: format!("'|V{}'", stored.size), shape: Vec::new() }
            }
            Class::Array { base, dims } => {
                let Self { ty, description, shape } = Self::of(base, longest)?;
                let size = ty.size * (stored.size / base.size);
                let shape = dims.iter().map(|&dim| dim as usize).chain(shape).collect();
                Self {
                    ty: Definition { size, class: Class::Array { base: Box::new(ty), dims: dims.clone() } },
                    description,
                    shape,
                }
            }
            Class::Compound(members) => Self::record(members, longest)?,
            Class::Sequence(_) | Class::Reference(_) => return Err(lacking()),
        })
    }

    fn record(stored: &[Member], longest: usize) -> Result<Self, String> {
        let (mut members, mut fields, mut size) = (Vec::new(), Vec::new(), 0);
        for Member { name, ty, .. } in stored {
            let Self { ty, description, shape } = Self::of(ty, longest)?;
            let shape = if shape.is_empty() { String::new() } else { format!(", {}", tuple(&shape)) };
            fields.push(format!("({}, {description}{shape})", literal(name)));
            let offset = size;
            size += ty.size;
            members.push(Member { name: name.clone(), offset, ty });
        }
        let description = match &members[..] {
            // That is how h5py stores a complex number.
            [
                Member { name: real, ty: ty @ Definition { class: Class::Float(float), size: 4.. }, .. },
                imaginary,
            ] if real == b"r" && imaginary.name == b"i" && imaginary.ty == *ty => {
                format!("'{}c{size}'", if float.bits.order == Order::Big { '>' } else { '<' })
            }
            _ => format!("[{}]", fields.join(", ")),
        };
        Ok(Self { ty: Definition { size, class: Class::Compound(members) }, description, shape: Vec::new() })
    }

    /// All that comes before the elements of an array of `shape`.
    pub fn header(&self, shape: &[usize]) -> Vec<u8> {
        let shape = tuple(&[shape, &self.shape].concat());
        let text = format!("{{'descr': {}, 'fortran_order': False, 'shape': {shape}, }}", self.description);
        let (version, width) = if text.len() + ALIGNMENT <= u16::MAX.into() { (1, 2) } else { (2, 4) };
        let len = (8 + width + text.len() + 1).next_multiple_of(ALIGNMENT) - 8 - width;
        let padded = text.bytes().chain(std::iter::repeat(b' ')).take(len - 1).chain(*b"\n");
        [b"\x93NUMPY", &[version, 0][..], &len.to_le_bytes()[..width], &Vec::from_iter(padded)].concat()
    }
}

fn order_of(ty: &Definition) -> Option<Order> {
    ty.bits().map(|bits| bits.order).or_else(|| order_of(ty.children().next()?))
}

/// The size and bits of the smallest machine integer that holds a stored one, and is no smaller.
fn whole_bytes(stored: &Definition, bits: Bits) -> Option<(usize, Bits)> {
    let size = stored.size.next_power_of_two().min(8);
    (usize::from(bits.precision) <= 8 * size)
        .then(|| (size, Bits { order: bits.order, ..Bits::filling(size) }))
}

fn float_for(stored: &Definition, float: &Float) -> Option<Definition> {
    let fields = |it: &Float| {
        (it.sign_at, it.exponent_at, it.exponent_bits, it.mantissa_at, it.mantissa_bits, it.bias)
    };
    let is_ieee = [(2, 5), (4, 8), (8, 11)].into_iter().any(|(size, exponent_bits)| {
        (stored.size, fields(float), float.normalization)
            == (size, fields(&Float::ieee(size, exponent_bits)), Normalization::Implied)
    });
    // NumPy's `<f16` is whatever the machine's `long double` is.
    let long_double =
        if cfg!(target_arch = "x86_64") { (79, 64, 15, 0, 64, 16383) } else { fields(&Float::ieee(16, 15)) };
    if float.bits.order != Order::Vax && (is_ieee || (stored.size, fields(float)) == (16, long_double)) {
        return Some(stored.clone());
    }
    (float.exponent_bits <= 10 && float.mantissa_bits <= 52).then(|| Definition::ieee(8, 11))
}

fn tuple(shape: &[usize]) -> String {
    format!("({}{})", crate::text::listed(shape), if shape.len() == 1 { "," } else { "" })
}

/// A Python string in ASCII. A byte that is not UTF-8 becomes a lone surrogate, as in Python's own file names.
fn literal(name: &[u8]) -> String {
    let codes = name.utf8_chunks().flat_map(|chunk| {
        chunk
            .valid()
            .chars()
            .map(u32::from)
            .chain(chunk.invalid().iter().map(|&byte| 0xdc00 + u32::from(byte)))
    });
    let escaped = codes.map(|code| match char::from_u32(code) {
        Some(plain @ ' '..='~') if !"'\\".contains(plain) => plain.to_string(),
        _ => format!("\\U{code:08x}"),
    });
    format!("'{}'", String::from_iter(escaped))
}

pub fn longest_string(value: Value) -> usize {
    match value {
        Value::String(text) => text.len(),
        Value::Compound(members) => members.map(|(_, member)| longest_string(member)).fold(0, usize::max),
        Value::Array(elements) => elements.map(longest_string).fold(0, usize::max),
        _ => 0,
    }
}
