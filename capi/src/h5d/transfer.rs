//! Reading and writing elements.

use h5glass::{Dataset, Dataspace, Datatype, Reader, Selected, Writer};

use super::Transform;
use crate::c::Opaque;
use crate::h5t::Elements;
use crate::prelude::*;
use crate::{h5p, h5s, h5t};

/// What stands for a dataspace: `H5S_ALL`, and `H5S_BLOCK` for elements that lie end to end in memory.
const ALL: Id = Id(0);
const BLOCK: Id = Id(1);

/// The checked arguments of one read or write.
struct Transfer {
    dataset: Dataset,
    datatype: Datatype,
    in_memory: Option<Dataspace>,
    in_file: Option<Dataspace>,
    count: usize,
    list: Id,
    transform: Option<Transform>,
    buffer: Opaque,
}

impl Transfer {
    fn new([dataset, datatype, in_memory, in_file]: [Id; 4], list: Id, buffer: Opaque) -> Result<Self> {
        let dataset = super::get(dataset)?;
        let transform = h5p::check(list, h5p::H5P_CLS_DATASET_XFER_ID_g)?
            .and_then(|list| list.section::<h5p::Transfer>().transform.clone());
        let in_file = (in_file != ALL).then(|| h5s::get(in_file)).transpose()?;
        let in_memory = match in_memory {
            ALL => in_file.clone(),
            BLOCK => None,
            id => Some(h5s::get(id)?),
        };
        // Programs pass all of any shape that has as many elements, such as a scalar for an array of one.
        let is_whole = |all: &Dataspace| {
            all.selected() == Selected::Everything
                && all.ndim() != dataset.ndim()
                && dataset.element_count().is_ok_and(|count| count == all.size())
        };
        let in_file = in_file.filter(|selected| !is_whole(selected));
        let count = match in_memory.as_ref().or(in_file.as_ref()) {
            Some(selected) => selected.selection_size(),
            None => dataset.element_count()?,
        };
        if buffer.0.is_null() && count > 0 {
            return Err(failure!(Args, BadValue, "the buffer is null"));
        }
        Ok(Self {
            dataset,
            datatype: h5t::get(datatype)?,
            in_memory,
            in_file,
            count,
            list,
            transform,
            buffer,
        })
    }

    /// One for each dataset, all checked before any is made.
    fn several(count: usize, ids: [Array<Id>; 4], list: Id, buffers: Array<Opaque>) -> Result<Vec<Self>> {
        let [a, b, c, d] = ids.map(|ids| ids.get(count, "array of ids"));
        let (ids, buffers) = ([a?, b?, c?, d?], buffers.get(count, "array of buffers")?);
        (0..count).map(|at| Self::new(ids.map(|ids| ids[at]), list, buffers[at])).collect()
    }

    fn elements(&self) -> Elements<'_> {
        let (buffer, selected) = (self.buffer.0.cast(), self.in_memory.as_ref());
        Elements { datatype: &self.datatype, buffer, selected, count: self.count }
    }

    fn read(&self) -> Result<()> {
        let Some(transform) = &self.transform else { return self.read_as_stored() };
        transform.apply(&self.datatype, &mut [])?;
        self.read_as_stored()?;
        let elements = self.elements();
        // SAFETY: the read has just filled these. A point that is selected twice must not be transformed twice.
        unsafe {
            if let Some(run) = elements.as_run()? {
                return transform.apply(&self.datatype, &mut *run);
            }
            let mut packed = elements.gather()?;
            transform.apply(&self.datatype, &mut packed)?;
            elements.scatter(&packed, std::slice::from_ref(&(0..self.datatype.size())))
        }
    }

    fn read_as_stored(&self) -> Result<()> {
        h5p::transferring(self.list, |collective| {
            let reader = collective.into_iter().fold(self.dataset.as_reader(), Reader::transfer);
            // SAFETY: the caller's buffer has room for the selected elements, and so has any that stands in for it.
            unsafe {
                h5t::read_into(&self.dataset, self.elements(), self.list, |to| {
                    reader.read_untyped(to.datatype, to.buffer, to.selected, self.in_file.as_ref())
                })
            }
        })
    }

    fn write(&self) -> Result<()> {
        let Some(transform) = &self.transform else { return self.write_from(self.elements()) };
        // SAFETY: the caller's buffer has these.
        let mut packed = unsafe { self.elements().gather() }?;
        transform.apply(&self.datatype, &mut packed)?;
        self.write_from(Elements { buffer: packed.as_mut_ptr(), selected: None, ..self.elements() })
    }

    fn write_from(&self, elements: Elements) -> Result<()> {
        h5p::transferring(self.list, |collective| {
            let writer = collective.into_iter().fold(self.dataset.as_writer(), Writer::transfer);
            // SAFETY: the caller's buffer has the selected elements, and so has any that stands in for it.
            unsafe {
                h5t::write_from(&self.dataset, elements, self.list, |from| {
                    writer.write_untyped(from.datatype, from.buffer, from.selected, self.in_file.as_ref())
                })
            }
        })
    }
}

macro_rules! directions {
    ($($one:ident $several:ident: $minor:ident, $run:path;)+) => {$(
        #[api(Dataset, $minor, asynchronous)]
        fn $one(id: Id, datatype: Id, in_memory: Id, in_file: Id, list: Id, buffer: Opaque) -> Result<()> {
            $run(&Transfer::new([id, datatype, in_memory, in_file], list, buffer)?)
        }

        #[api(Dataset, $minor, asynchronous)]
        fn $several(
            count: usize, ids: Array<Id>, datatypes: Array<Id>, in_memory: Array<Id>, in_file: Array<Id>, list: Id, buffers: Array<Opaque>,
        ) -> Result<()> {
            Transfer::several(count, [ids, datatypes, in_memory, in_file], list, buffers)?.iter().try_for_each($run)
        }
    )+};
}

directions! {
    H5Dread H5Dread_multi: ReadError, Transfer::read;
    H5Dwrite H5Dwrite_multi: WriteError, Transfer::write;
}
