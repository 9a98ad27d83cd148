//! The link, link info and group info messages. Specification: IV.A.2.g, c, k and v.

use super::header::PhaseChange;
use super::{Address, Decoder, Encoder, Sizes, width_of};
use crate::Result;

const HAS_ORDER: u8 = 0x04;
const HAS_CLASS: u8 = 0x08;
const HAS_CHARSET: u8 = 0x10;
const EXTERNAL_CLASS: u8 = 64;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Link<Name = Vec<u8>> {
    pub name: Name,
    pub utf8: bool,
    /// Its place in the order of creation, where the group tracks that.
    pub order: Option<u64>,
    pub target: Target,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    Hard(Address),
    Soft(Vec<u8>),
    External {
        file: Vec<u8>,
        path: Vec<u8>,
    },
    /// Of a class from 65 to 255.
    User {
        class: u8,
        data: Vec<u8>,
    },
}

impl Link {
    /// About how many bytes it takes in memory.
    pub fn memory_len(&self) -> usize {
        let target = match &self.target {
            Target::Hard(_) => 0,
            Target::Soft(bytes) | Target::User { data: bytes, .. } => bytes.len(),
            Target::External { file, path } => file.len() + path.len(),
        };
        size_of::<Self>() + self.name.len() + target
    }

    /// The name in a message, without decoding the rest.
    pub fn name_in(body: &[u8]) -> Result<&[u8]> {
        let mut fields = Decoder::new(body);
        fields.version(1..=1)?;
        let flags = fields.u8()?;
        let optional = [(HAS_CLASS, 1), (HAS_ORDER, 8), (HAS_CHARSET, 1)];
        fields.take(optional.iter().filter(|(flag, _)| flags & flag != 0).map(|(_, len)| len).sum())?;
        Self::take_name(&mut fields, flags)
    }

    #[inline]
    fn take_name<'a>(fields: &mut Decoder<'a>, flags: u8) -> Result<&'a [u8]> {
        match fields.uint(1 << (flags & 3))? {
            0 => Err(corrupt!("a link has no name")),
            len => fields.take(usize::try_from(len).unwrap_or(usize::MAX)),
        }
    }

    pub fn decode(body: &[u8], sizes: Sizes) -> Result<Self> {
        Link::view(body, sizes).map(|Link { name, utf8, order, target }| Self {
            name: name.into(),
            utf8,
            order,
            target,
        })
    }

    pub fn borrowed(&self) -> Link<&[u8]> {
        Link { name: &self.name, utf8: self.utf8, order: self.order, target: self.target.clone() }
    }
}

impl<'a> Link<&'a [u8]> {
    /// Decodes a message, and leaves its name there.
    pub fn view(body: &'a [u8], sizes: Sizes) -> Result<Self> {
        let mut fields = Decoder::new(body);
        fields.version(1..=1)?;
        let flags = fields.u8()?;
        let class = if flags & HAS_CLASS != 0 { fields.u8()? } else { 0 };
        let order = if flags & HAS_ORDER != 0 { Some(fields.u64()?) } else { None };
        let utf8 = flags & HAS_CHARSET != 0 && fields.u8()? == 1;
        let name = Link::take_name(&mut fields, flags)?;
        if class == 0 {
            return Ok(Self { name, utf8, order, target: Target::Hard(fields.address(sizes)?) });
        }
        let len = fields.u16()?;
        let data = fields.take(len.into())?;
        let target = match class {
            1 => Target::Soft(data.iter().copied().take_while(|&byte| byte != 0).collect()),
            EXTERNAL_CLASS => {
                let mut fields = Decoder::new(data);
                fields.version(0..=0)?;
                Target::External { file: fields.c_string()?.to_vec(), path: fields.c_string()?.to_vec() }
            }
            2..EXTERNAL_CLASS => return Err(corrupt!("link class {class} is reserved")),
            _ => Target::User { class, data: data.to_vec() },
        };
        Ok(Self { name, utf8, order, target })
    }

    pub fn encode(&self, sizes: Sizes) -> Vec<u8> {
        let (class, data) = self.target.class_and_data();
        let width = width_of(self.name.len() as u64).next_power_of_two();
        let flag = |flag, present: bool| if present { flag } else { 0 };
        let flags = flag(HAS_CLASS, class != 0)
            | flag(HAS_ORDER, self.order.is_some())
            | flag(HAS_CHARSET, self.utf8);
        let mut out = Vec::with_capacity(self.name.len() + data.len() + 32);
        out.u8(1).u8(flags | width.ilog2() as u8);
        (class != 0).then(|| out.u8(class));
        self.order.map(|order| out.u64(order));
        self.utf8.then(|| out.u8(1));
        out.uint(self.name.len() as u64, width).bytes(self.name);
        match self.target {
            Target::Hard(address) => out.address(address, sizes),
            _ => out.u16(data.len() as u16).bytes(&data),
        };
        out
    }
}

impl Target {
    fn class_and_data(&self) -> (u8, Vec<u8>) {
        match self {
            Self::Hard(_) => (0, Vec::new()),
            Self::Soft(path) => (1, path.clone()),
            Self::External { file, path } => {
                (EXTERNAL_CLASS, [b"\0", &file[..], b"\0", path, b"\0"].concat())
            }
            Self::User { class, data } => (*class, data.clone()),
        }
    }

    /// Checks a target that is about to be stored.
    pub fn validate(&self) -> Result<()> {
        let is_bad = |text: &[u8]| text.is_empty() || text.contains(&0);
        match self {
            Self::Hard(_) => Ok(()),
            Self::Soft(path) if is_bad(path) => {
                Err(invalid!("a link's target cannot be empty or hold a NUL"))
            }
            Self::External { file, path } if is_bad(file) || is_bad(path) => {
                Err(invalid!("an external link's file and path cannot be empty or hold a NUL"))
            }
            Self::User { class: ..=EXTERNAL_CLASS, .. } => {
                Err(invalid!("user-defined link classes start at 65"))
            }
            _ if self.class_and_data().1.len() > 0xffff => {
                Err(invalid!("a link's target cannot exceed 65,535 bytes"))
            }
            _ => Ok(()),
        }
    }
}

/// The link info or attribute info message: where dense storage is, if there is any.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct StorageInfo {
    /// The creation order of the next item, where that is tracked.
    pub next_order: Option<u64>,
    pub heap: Address,
    pub by_name: Address,
    /// Present where creation order is indexed.
    pub by_order: Option<Address>,
}

impl StorageInfo {
    pub fn new(tracked: bool, indexed: bool) -> Self {
        Self {
            next_order: tracked.then_some(0),
            by_order: indexed.then_some(Address::NONE),
            ..Self::default()
        }
    }

    pub fn is_dense(&self) -> bool {
        !self.heap.is_none()
    }

    /// `order_width` is 8 for links and 2 for attributes.
    #[inline(always)]
    pub fn decode(body: &[u8], order_width: usize, sizes: Sizes) -> Result<Self> {
        // Nearly all objects have this one, and each access to a link or an attribute decodes it.
        if let (Some((b"\0\0", addresses)), ..=8) = (body.split_first_chunk(), sizes.offset())
            && addresses.first_chunk() == Some(&[0xff; 16])
        {
            return Ok(Self::default());
        }
        Self::decode_any(body, order_width, sizes)
    }

    #[inline(never)]
    fn decode_any(body: &[u8], order_width: usize, sizes: Sizes) -> Result<Self> {
        let mut fields = Decoder::new(body);
        fields.version(0..=0)?;
        let flags = fields.u8()?;
        Ok(Self {
            next_order: if flags & 1 != 0 { Some(fields.uint(order_width)?) } else { None },
            heap: fields.address(sizes)?,
            by_name: fields.address(sizes)?,
            by_order: if flags & 2 != 0 { Some(fields.address(sizes)?) } else { None },
        })
    }

    pub fn encode(&self, order_width: usize, sizes: Sizes) -> Vec<u8> {
        let mut out = Vec::with_capacity(40);
        out.u8(0).u8(u8::from(self.next_order.is_some()) | u8::from(self.by_order.is_some()) << 1);
        if let Some(order) = self.next_order {
            out.uint(order, order_width);
        }
        for address in [self.heap, self.by_name].into_iter().chain(self.by_order) {
            out.address(address, sizes);
        }
        out
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct GroupInfo {
    pub phase: PhaseChange,
    pub expected_links: u16,
    pub expected_name_len: u16,
}

impl Default for GroupInfo {
    fn default() -> Self {
        Self { phase: PhaseChange::default(), expected_links: 4, expected_name_len: 8 }
    }
}

impl GroupInfo {
    pub fn decode(body: &[u8]) -> Result<Self> {
        let (mut fields, mut info) = (Decoder::new(body), Self::default());
        fields.version(0..=0)?;
        let flags = fields.u8()?;
        if flags & 1 != 0 {
            info.phase = PhaseChange { max_compact: fields.u16()?, min_dense: fields.u16()? };
        }
        if flags & 2 != 0 {
            (info.expected_links, info.expected_name_len) = (fields.u16()?, fields.u16()?);
        }
        Ok(info)
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut out = vec![0, 0];
        if self.phase != PhaseChange::default() {
            out.u16(self.phase.max_compact).u16(self.phase.min_dense)[1] |= 1;
        }
        if *self != (Self { phase: self.phase, ..Self::default() }) {
            out.u16(self.expected_links).u16(self.expected_name_len)[1] |= 2;
        }
        out
    }
}
