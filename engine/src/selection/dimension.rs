//! Anything that lists the sizes of axes.

/// An index or a size along one axis.
pub type Ix = usize;

/// A list of axis sizes: a number, or a tuple, array, slice or vector of them.
pub trait Dimension {
    /// The number of axes.
    fn ndim(&self) -> usize;

    /// The size of each axis.
    fn dims(&self) -> Vec<Ix>;

    /// Shows the sizes to `read`, which need not allocate them.
    #[doc(hidden)]
    fn with_dims(&self, read: &mut dyn FnMut(&[Ix])) {
        read(&self.dims());
    }

    /// The number of elements, which is 1 without axes.
    fn size(&self) -> Ix {
        self.dims().into_iter().product()
    }
}

impl<T: Dimension + ?Sized> Dimension for &T {
    fn ndim(&self) -> usize {
        T::ndim(self)
    }

    fn dims(&self) -> Vec<Ix> {
        T::dims(self)
    }

    fn with_dims(&self, read: &mut dyn FnMut(&[Ix])) {
        T::with_dims(self, read);
    }
}

macro_rules! dimension {
    ([$($generics:tt)*] $list:ty, |$this:ident| $sizes:expr) => {
        impl<$($generics)*> Dimension for $list {
            fn ndim(&self) -> usize {
                let $this = self;
                <[Ix]>::len($sizes)
            }

            fn dims(&self) -> Vec<Ix> {
                let $this = self;
                <[Ix]>::to_vec($sizes)
            }

            #[inline]
            fn with_dims(&self, read: &mut dyn FnMut(&[Ix])) {
                let $this = self;
                read($sizes);
            }
        }
    };
}

dimension!([](), |_none| &[]);
dimension!([] Ix, |size| &[*size]);
dimension!([][Ix], |sizes| sizes);
dimension!([] Vec<Ix>, |sizes| sizes);
dimension!([const N: usize] [Ix; N], |sizes| sizes);

macro_rules! always_ix {
    ($_name:ident) => {
        Ix
    };
}

macro_rules! tuple_dimension {
    ($(($name:ident $at:tt))+) => {
        dimension!([] ($(always_ix!($name),)+), |sizes| &[$(sizes.$at),+]);
    };
}

for_tuples!(tuple_dimension);
